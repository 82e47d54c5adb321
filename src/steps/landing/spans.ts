/**
 * The host merges a span one entry at a time, and only its last tree was tested. This keeps a span from being cut
 * short, and tells the people concerned when one was and left the base red.
 */
import type {Checkpoint, LandingEntry} from '../../state/schema.js'
import {BASE_ID, type Entry} from '../../train/model.js'
import type {QueueState} from '../queue/queue.js'
import type {Tick} from '../tick.js'

/** The entries of an intent up to the end of its first span. */
export function firstSpanOf(entries: readonly LandingEntry[]): LandingEntry[] {
  return entries.slice(0, entries.findIndex(({endsSpan}) => endsSpan) + 1)
}

/**
 * Holds the entries that the host may refuse in the middle of a span, and returns whether there are any. The host's
 * view can be wrong, so they wait only until they can be first. A refusal of the first entry leaves the base as it was.
 */
export async function holdUnmergeable(tick: Tick, span: readonly Entry[]): Promise<boolean> {
  const found = (await tick.ports.lander.findUnmergeable?.(span.slice(1))) ?? []
  // If those ahead cannot land without it, as on a red base, the host is asked again once their runs have had time.
  const untilMs = tick.nowMs + tick.policy.gates.reduce((sum, {timeoutMs}) => sum + timeoutMs, 0)
  for (const {entry, detail} of found) {
    const ids = span.slice(0, span.indexOf(entry)).map(({id}) => id)
    tick.hold(entry.id, {code: 'left-out-of-batch', ids, detail}, untilMs)
  }
  return found.length > 0
}

/** The ids of the entries that are to follow the first of an intent in its span. Undefined if there are none. */
export function followersIn(entries: readonly LandingEntry[]): string[] | undefined {
  const [, ...rest] = firstSpanOf(entries)
  return rest.length > 0 ? rest.map(({id}) => id) : undefined
}

/** Notes that an entry has landed as tested, with `followers` of its span yet to come. */
export function trackSpan(checkpoint: Checkpoint, id: string, followers: readonly string[] | undefined): void {
  checkpoint.partialSpan = followers && {landed: [...(checkpoint.partialSpan?.landed ?? []), id], missing: followers}
}

/** Once the base that a partial span has left is judged, tells those concerned if it is red, and forgets the span. */
export async function settlePartialSpan(tick: Tick, {verdicts}: QueueState): Promise<void> {
  const {checkpoint} = tick.state
  const span = checkpoint.partialSpan
  if (!span) return
  const onBase = verdicts.filter(({prefix}) => prefix.id === BASE_ID)
  const red = onBase.find(({verdict}) => verdict.kind === 'broken' && !verdict.last.gap)
  const isSettled = red
    ? await tick.bestEffort('tell of the batch that was cut short', async () =>
        tick.ports.notifier.reportPartialSpan?.(span, red.gate)
      )
    : onBase.every(({verdict}) => verdict.kind === 'green')
  if (isSettled) checkpoint.partialSpan = undefined
}
