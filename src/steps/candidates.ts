import type {Asked, View} from '../ports.js'
import {refusalOf, type Candidate} from '../train/admit.js'
import {failingStreak, groupBy, isFailure} from '../train/attempts.js'
import {kinshipIn} from '../train/kinship.js'
import {splitMember} from '../train/model.js'
import type {Tick} from './tick.js'

/** A host marks a change as merged some time after it has landed. */
const MARKING_MS = 10 * 60_000

/** Adds what git knows to the changes that are asked for: whose commits they hold, and whether they have landed. */
export async function candidatesOf(tick: Tick, view: View): Promise<Candidate[]> {
  const {repo} = tick.ports
  const {landed} = tick.state
  const landingOf = ({id, request}: Asked): number | undefined =>
    landed.findLast(other => other.id === id && other.request === request.id)?.atMs
  const asked = view.asked.filter(change => tick.nowMs - (landingOf(change) ?? -Infinity) > MARKING_MS)
  const heads = asked.length === 0 ? [] : [...asked, ...view.open].map(({head}) => head)
  const missing = new Set(await repo.fetch([tick.baseCommit, ...heads]))
  const graph = await repo.graph(
    tick.baseCommit,
    heads.filter(head => !missing.has(head))
  )
  const kinshipOf = kinshipIn(
    graph,
    view.open,
    landed.map(({head}) => head)
  )
  return asked.map(change => {
    const isLanded = landingOf(change) !== undefined || (!missing.has(change.head) && !graph.has(change.head))
    return {
      ...change,
      ...kinshipOf(change),
      voided: change.voided ?? (isLanded ? {code: 'already-landed'} : undefined),
      obstacle: missing.has(change.head) ? {code: 'head-missing'} : change.obstacle,
      seats: []
    }
  })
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
    attempt => !isFailure(attempt) || attempt.owesCancel || !attempt.members.some(each => splitMember(each).id === id)
  )
  tick.record({type: 'queued', id, commit: head})
}

/** Brings the state's entries into step with the requests that stand. */
export function track(tick: Tick, candidates: readonly Candidate[], view: View): void {
  const present = new Set(candidates.map(({id}) => id))
  for (const {id, head} of tick.state.entries.filter(entry => !present.has(entry.id))) {
    const reason = view.departed.find(other => other.id === id)?.reason ?? {code: 'withdrawn'}
    tick.record({type: 'left', id, commit: head, reason})
  }
  tick.state.entries = tick.state.entries.filter(({id}) => present.has(id))
  const standing = candidates.filter(candidate => !refusalOf(candidate, tick.policy))
  standing.sort((a, b) => a.request.atMs - b.request.atMs || a.request.order - b.request.order)
  for (const candidate of standing) trackOne(tick, candidate)
}

/** Adds what the state knows: moves and holds. */
export function withHistory(tick: Tick, candidate: Candidate): Candidate {
  const {seats = [], hold} = tick.tracked(candidate.id) ?? {}
  const held = hold && hold.untilMs > tick.nowMs ? hold.reason : undefined
  return {...candidate, seats, obstacle: candidate.obstacle ?? held}
}
