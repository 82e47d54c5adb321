/** A merge that the host makes in the background cannot be called off, and can come long after the step that asked. */
import {nameOf} from '../messages/text.js'
import type {Change} from '../train/kinship.js'
import type {Entry} from '../train/model.js'
import type {Tick} from './tick.js'

/** For how long such a merge is looked for, and for how long no other entry lands in its way. */
const AWAITED_MS = 2 * 3_600_000
const RIGHT_OF_WAY_MS = 5 * 60_000
/** After this many ticks in a row with no outcome, the entry is held, so that the others can go on. */
const DOUBTS_MAX = 5

/** Whether to keep the intent to land this change. Without it, a late merge would be neither checked nor entered. */
export async function isAwaited(tick: Tick, change: Change): Promise<boolean> {
  const {notes} = tick.state
  if (!(await tick.ports.links?.mergesLate(change))) return false
  notes.awaited ??= String(tick.nowMs)
  return tick.nowMs - Number(notes.awaited) < AWAITED_MS
}

/** Holds an entry if another's merge may still come, which would then go on top of it untested. */
export function yieldsToAwaited(tick: Tick, entry: Entry): boolean {
  const {durable, notes} = tick.state
  const [awaited] = durable.landing?.entries ?? []
  const untilMs = Number(notes.awaited ?? -Infinity) + RIGHT_OF_WAY_MS
  if (!awaited || awaited.id === entry.id || tick.nowMs >= untilMs) return false
  tick.hold(entry.id, {code: 'merge-delayed', detail: `GitHub may still be merging ${nameOf(awaited.id)}.`}, untilMs)
  return true
}

export async function holdIfUnconfirmed(tick: Tick, doubts: number): Promise<void> {
  const [awaited] = tick.state.durable.landing?.entries ?? []
  if (awaited && doubts >= DOUBTS_MAX && (await tick.ports.links?.mergesLate(awaited)))
    tick.hold(awaited.id, {code: 'merge-delayed', detail: 'GitHub does not finish the merge.'})
}
