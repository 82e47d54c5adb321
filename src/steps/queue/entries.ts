/** Keeps the state's list of entries in step with the requests: who has joined, who asks again, and who has left. */
import type {ChangeList, Removal} from '../../ports.js'
import {addCulprit} from '../../state/history.js'
import {newEntryState} from '../../state/state.js'
import {refusalOf, type Candidate} from '../../train/admission/admit.js'
import {failingStreak, groupBy, isFailure, isRed} from '../../train/attempts.js'
import {parseEntryRef} from '../../train/model.js'
import {noteEjection, withLandedCauses} from '../board/ejections.js'
import type {Tick} from '../tick.js'

/**
 * Lets a failing base be run again now. Its back-off grows with its failures, so all but the last are forgotten. That
 * one is still needed to excuse the entries that failed in the same way.
 */
function endBaseBackOff({state}: Tick): void {
  const onBases = state.attempts.filter(attempt => attempt.members.length === 0).map(({key}) => key)
  const byKey = groupBy(state.attempts, attempt => attempt.key)
  const older = new Set(onBases.flatMap(key => failingStreak(byKey.get(key) ?? []).slice(0, -1)))
  state.attempts = state.attempts.filter(attempt => !older.has(attempt) || attempt.owesCancel)
}

function syncEntry(tick: Tick, {id, head, request, askedBy}: Candidate): void {
  const {state} = tick
  const known = tick.tracked(id)
  if (known?.head === head) {
    // Asking again while in the train lifts holds. It never wipes failures, or a broken head could stay for ever.
    if (known.request !== request.id && askedBy === 'writer') {
      Object.assign(known, {hold: undefined, minutes: 0})
      endBaseBackOff(tick)
    }
    known.request = request.id
    return
  }
  const others = state.entries.filter(other => other !== known)
  state.entries = [...others, newEntryState({id, head, request: request.id})]
  for (const attempt of state.attempts.filter(isFailure))
    if (attempt.members.some(each => parseEntryRef(each).id === id))
      attempt.state = isRed(attempt) ? 'forgiven' : 'dropped'
  tick.emit({type: 'queued', id, commit: head})
}

export function syncEntries(tick: Tick, candidates: readonly Candidate[], changeList: ChangeList): void {
  const present = new Set(candidates.map(({id}) => id))
  for (const {id, head} of tick.state.entries.filter(entry => !present.has(entry.id))) {
    const reason = changeList.departed.find(other => other.id === id)?.reason ?? {code: 'withdrawn'}
    tick.emit({type: 'left', id, commit: head, reason})
  }
  tick.state.entries = tick.state.entries.filter(({id}) => present.has(id))
  const valid = candidates.filter(candidate => !refusalOf(candidate, tick.policy))
  valid.sort((a, b) => a.request.atMs - b.request.atMs || a.request.order - b.request.order)
  for (const candidate of valid) syncEntry(tick, candidate)
}

/** Ends the hold of an entry that was taken out of a span, once those ahead of it have all gone. */
export function liftRestackHolds(tick: Tick): void {
  const isInLine = (id: string): boolean =>
    tick.tracked(id) !== undefined && !tick.isHeld(id) && !tick.state.board.waiting.some(waiting => waiting.id === id)
  for (const entry of tick.state.entries) {
    const reason = entry.hold?.reason
    if (reason?.code === 'restack-waiting' && !reason.ids?.some(id => tick.tracked(id))) entry.hold = undefined
    if (reason?.code === 'left-out-of-batch' && !reason.ids?.some(isInLine)) entry.hold = undefined
  }
}

/**
 * Ends a request, and returns whether that worked. The host's notice on the change is the record of it. If that cannot
 * be written, the entry stays, and the next tick decides the same again.
 */
export async function removeEntry(tick: Tick, decided: Removal): Promise<boolean> {
  const removal = await withLandedCauses(tick, decided)
  const {entry, reason, blame} = removal
  if (!(await tick.bestEffort(`put ${entry.id} out of the train`, () => tick.ports.notifier.remove(removal, tick))))
    return false

  tick.state.entries = tick.state.entries.filter(({id}) => id !== entry.id)
  if (blame) addCulprit(tick.state, blame.proof)
  noteEjection(tick, removal)
  tick.emit({
    type: ['already-landed', 'withdrawn'].includes(reason.code) ? 'left' : 'ejected',
    id: entry.id,
    commit: entry.head,
    reason,
    gate: blame?.gate,
    cases: blame?.proof.cases.map(({id}) => id),
    url: blame?.proof.failures.at(-1)?.run?.url
  })
  return true
}
