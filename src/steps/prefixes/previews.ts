/**
 * A preview runs the gates on a downstream against its open upstream's head. Its keys are like no prefix's, and its entry
 * is not in the line, so it can neither land nor blame anything.
 */
import {backOffMs, endOf, isPending} from '../../train/attempts.js'
import type {Attempt, Entry, Exclusion, GateVerdict, Prefix} from '../../train/model.js'
import type {Schedule} from '../../train/planning/schedule.js'
import type {Tick} from '../tick.js'
import type {PrefixBuilder} from './builder.js'
import {pinsOf} from './pins.js'

/** A preview that gives no result is sent this often in all, with longer and longer pauses. */
const RUNS_MAX = 4

function isDue(runs: readonly Attempt[], nowMs: number): boolean {
  const ended = runs.filter(({state}) => state !== 'dropped')
  const last = ended.at(-1)
  if (!last) return true
  const hasResult = ended.some(({state}) => state === 'green' || state === 'red')
  return !hasResult && ended.length < RUNS_MAX && nowMs >= endOf(last) + backOffMs(ended.length - 1)
}

/** A preview's evidence key. It names the heads and not the base, so a base that moves starts no new run. */
export function previewKey({id, head, upstreams = []}: Entry, gate: string): string {
  return `preview:${gate}:${id}@${head}:${upstreams.map(({commit}) => commit).join(',')}`
}

/**
 * Whether a waiting entry gets a preview. Never against a fork's head, since gates have secrets. Nor against two open
 * pull requests of one repository, since no commit contains both.
 */
export function isPreviewed(tick: Tick, {entry, reason}: Exclusion): boolean {
  const open = (entry.upstreams ?? []).filter(({merged}) => !merged)
  const allows = (repository: string): boolean =>
    tick.policy.upstreams.some(config => config.repository === repository && config.preview)
  return (
    reason.code === 'upstream-waiting' &&
    entry.after.length === 0 &&
    open.every(({repository, fork}) => allows(repository) && !fork) &&
    pinsOf(tick, entry).every(
      ({repository, commits}) => commits.length === 1 || !open.some(each => each.repository === repository)
    )
  )
}

/** The previews that are running or due. They have the shape of verdicts, but blame and the planner never see them. */
export async function buildPreviews(
  tick: Tick,
  builder: PrefixBuilder,
  base: Prefix,
  waiting: readonly Exclusion[]
): Promise<GateVerdict[]> {
  const previews: GateVerdict[] = []
  for (const {entry} of waiting.filter(each => isPreviewed(tick, each))) {
    const runsOf = (gate: string): Tick['state']['attempts'] =>
      tick.state.attempts.filter(({key}) => key === previewKey(entry, gate))
    const gates = tick.policy.gates.filter(({name, needs}) => {
      const runs = runsOf(name)

      return (
        runs.some(isPending) ||
        (isDue(runs, tick.nowMs) && needs.every(need => runsOf(need).some(({state}) => state === 'green')))
      )
    })
    const built = gates.length > 0 ? await builder.extend({onto: base, entry}) : undefined
    if (!built || 'reason' in built) continue
    // With no parent, a failure here is never counted against the entry.
    const prefix = {...built, parent: undefined}
    for (const {name: gate} of gates)
      previews.push({prefix, gate, key: previewKey(entry, gate), verdict: {kind: 'untested'}})
  }
  return previews
}

/** Gives previews the room that the line leaves. A gate that runs one prefix at a time has none to spare. */
export function withPreviews(
  {state, policy}: Tick,
  {start, cancel}: Schedule,
  queueState: {verdicts: readonly GateVerdict[]; previews: readonly GateVerdict[]},
  serialGates: ReadonlySet<string>
): Schedule {
  const running = state.attempts.filter(isPending).map(({key}) => key)
  const kept = new Set([...start, ...running.filter(key => !cancel.includes(key))])
  const underTest = new Set([...kept].map(key => queueState.verdicts.find(each => each.key === key)?.prefix.id))
  const wanted: string[] = []
  for (const {prefix, gate, key} of queueState.previews) {
    const hasRoom = underTest.has(prefix.id) || underTest.size < policy.maxPrefixes
    if (serialGates.has(gate) || !(hasRoom || running.includes(key))) continue
    underTest.add(prefix.id)
    wanted.push(key)
  }
  return {
    start: [...start, ...wanted.filter(key => !running.includes(key))],
    cancel: cancel.filter(key => !wanted.includes(key))
  }
}
