import type {RequestedChange, ChangeList} from '../../ports.js'
import {FAREWELL} from '../../state/schema.js'
import {refusalOf, type Candidate} from '../../train/admission/admit.js'
import {failingStreak, groupBy, isFailure} from '../../train/attempts.js'
import {parseEntryRef, type Reason} from '../../train/model.js'
import {StackGraph} from './stacks.js'
import type {Tick} from '../tick.js'

/** A host marks a change as merged some time after it has landed. */
const MARKING_MS = 10 * 60_000

/** Adds what git knows to the changes that are asked for: whose commits they hold, and whether they have landed. */
export async function candidatesOf(tick: Tick, changeList: ChangeList): Promise<Candidate[]> {
  const {landed} = tick.state
  const landingOf = ({id, request}: RequestedChange): number | undefined =>
    landed.findLast(other => other.id === id && other.request === request.id)?.atMs
  const asked = changeList.asked.filter(change => tick.nowMs - (landingOf(change) ?? -Infinity) > MARKING_MS)
  const stackGraph = await StackGraph.of(tick, asked, changeList.open)
  const candidates: Candidate[] = []
  for (const change of asked) {
    const isLanded = landingOf(change) !== undefined || stackGraph.isOnBase(change)
    candidates.push({
      ...(await stackGraph.followed(change)),
      ...(await stackGraph.sharedCommitsOf(change)),
      rejection: change.rejection ?? (isLanded ? {code: 'already-landed'} : undefined),
      blocker: stackGraph.missing.has(change.head) ? {code: 'head-missing'} : change.blocker,
      reorders: []
    })
  }
  return candidates
}

/** Keeps one failure of each failing base, which ends its back-off and still excuses the entries that failed with it. */
function endBaseBackOff({state}: Tick): void {
  const onBases = state.attempts.filter(attempt => attempt.members.length === 0).map(({key}) => key)
  const byKey = groupBy(state.attempts, attempt => attempt.key)
  const older = new Set(onBases.flatMap(key => failingStreak(byKey.get(key) ?? []).slice(0, -1)))
  state.attempts = state.attempts.filter(attempt => !older.has(attempt) || attempt.owesCancel)
}

function trackOne(tick: Tick, {id, head, request, askedBy}: Candidate): void {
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
  state.entries = [...others, {id, head, request: request.id, seats: [], holds: 0, minutes: 0}]
  state.attempts = state.attempts.filter(
    attempt => !isFailure(attempt) || attempt.owesCancel || !attempt.members.some(each => parseEntryRef(each).id === id)
  )
  tick.emit({type: 'queued', id, commit: head})
}

/** Brings the state's entries into step with the requests that stand. */
export function track(tick: Tick, candidates: readonly Candidate[], changeList: ChangeList): void {
  const present = new Set(candidates.map(({id}) => id))
  for (const {id, head} of tick.state.entries.filter(entry => !present.has(entry.id))) {
    const reason = changeList.departed.find(other => other.id === id)?.reason ?? {code: 'withdrawn'}
    tick.emit({type: 'left', id, commit: head, reason})
    // The state may be saved without the entry before it is told, and the step may end in between.
    tick.state.notes[FAREWELL + id] = JSON.stringify(tick.events.at(-1))
  }
  tick.state.entries = tick.state.entries.filter(({id}) => present.has(id))
  const entryStatus = candidates.filter(candidate => !refusalOf(candidate, tick.policy))
  entryStatus.sort((a, b) => a.request.atMs - b.request.atMs || a.request.order - b.request.order)
  for (const candidate of entryStatus) trackOne(tick, candidate)
}

/** Why a change that this one needs is in the train no more. */
function lossOf(tick: Tick, {after}: Candidate): Reason | undefined {
  for (const id of after.filter(other => !tick.tracked(other))) {
    const {type, reason} = tick.state.events.findLast(event => event.id === id) ?? {}
    if (type === 'left' || type === 'ejected') return {code: 'dependency-left', ids: [id], detail: reason?.code}
  }
  return undefined
}

/** Adds what the state knows: moves and holds. */
export function withHistory(tick: Tick, candidate: Candidate): Candidate {
  const tracked = tick.tracked(candidate.id)
  const waited = tracked?.hold?.reason
  // The hold is removed, not just ignored, because no run is started for an entry that has one.
  if (tracked && waited?.code === 'restack-waiting' && !waited.ids?.some(id => tick.tracked(id))) delete tracked.hold
  const {seats = [], hold} = tracked ?? {}
  const held = hold && hold.untilMs > tick.nowMs ? hold.reason : undefined
  return {...candidate, reorders: seats, blocker: candidate.blocker ?? held ?? lossOf(tick, candidate)}
}
