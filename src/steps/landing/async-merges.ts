/** A merge that the host makes in the background cannot be called off, and can come long after the step that asked. */
import {nameOf} from '../../messages/text.js'
import type {Change} from '../../train/admission/shared-commits.js'
import {formatEntryRef, parseEntryRef, type Entry} from '../../train/model.js'
import type {Tick} from '../tick.js'

/** For how long such a merge is looked for, and for how long no other entry lands in its way. */
const AWAITED_MS = 2 * 3_600_000
const RIGHT_OF_WAY_MS = 5 * 60_000
/** After this many ticks in a row with no outcome, the entry is held, so that the others can go on. */
const DOUBTS_MAX = 5
/** Starts the note of when an entry's merge was first awaited, once another entry has landed in its way. */
const OVERTAKEN = 'overtaken '

/** Whether to keep the intent to land this change. Without it, a late merge would be neither checked nor entered. */
export async function isAwaited(tick: Tick, change: Change): Promise<boolean> {
  const {notes} = tick.state
  if (!(await tick.ports.stacks?.mergesLate(change))) return false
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

/** Notes the merge that is awaited, if this entry's landing is about to take the place of its intent. */
export function overtake({state: {durable, notes}}: Tick, entry: Entry): void {
  const [awaited] = durable.landing?.entries ?? []
  if (awaited && awaited.id !== entry.id && notes.awaited) notes[OVERTAKEN + formatEntryRef(awaited)] = notes.awaited
  delete notes.awaited
}

/** An overtaken merge that still comes goes on top of a base that it was not tested with, which freezes the train. */
export async function settleOvertaken(tick: Tick): Promise<void> {
  const {durable, notes, landed} = tick.state
  for (const key of Object.keys(notes).filter(name => name.startsWith(OVERTAKEN))) {
    const change = parseEntryRef(key.slice(OVERTAKEN.length))
    const commit = await tick.ports.lander.mergedAs(change)
    // While the train is asking for it again, that intent judges it.
    const isOpen = commit === undefined || durable.landing?.entries[0]?.id === change.id
    if (isOpen && tick.nowMs - Number(notes[key]) < AWAITED_MS) notes.unfinished = 'await a merge'
    else delete notes[key]
    if (isOpen || landed.some(({id}) => id === change.id)) continue
    durable.freeze ??= {reason: {code: 'tree-mismatch', ids: [change.id], detail: commit}}
    durable.gateBase = true
    tick.needAnotherTick()
  }
}

export async function holdIfUnconfirmed(tick: Tick, doubts: number): Promise<void> {
  const [awaited] = tick.state.durable.landing?.entries ?? []
  if (awaited && doubts >= DOUBTS_MAX && (await tick.ports.stacks?.mergesLate(awaited)))
    tick.hold(awaited.id, {code: 'merge-delayed', detail: 'GitHub does not finish the merge.'})
}
