/** Completes the host's requests with what git and the state know of them, so that they can be admitted. */
import type {ChangeList, RequestedChange} from '../../ports.js'
import {type Candidate} from '../../train/admission/admit.js'
import {type Reason} from '../../train/model.js'
import type {Tick} from '../tick.js'
import {StackGraph} from './stacks.js'

/** A host can list a change as open for this long after it has landed. */
const MERGED_LAG_MS = 10 * 60_000

/** Adds what git knows to the changes that are asked for: whose commits they hold, and whether they have landed. */
export async function loadCandidates(tick: Tick, changeList: ChangeList): Promise<Candidate[]> {
  const {landed} = tick.state
  const landingOf = ({id, request}: RequestedChange): number | undefined =>
    landed.findLast(other => other.id === id && other.request === request.id)?.atMs
  const asked = changeList.asked.filter(change => tick.nowMs - (landingOf(change) ?? -Infinity) > MERGED_LAG_MS)
  const stackGraph = await StackGraph.load(tick, asked, changeList.open)
  const candidates: Candidate[] = []
  for (const change of asked) {
    const isLanded = landingOf(change) !== undefined || stackGraph.isOnBase(change)
    const behind: Reason | undefined =
      change.mustBeUpToDate && !stackGraph.containsBase(change) ? {code: 'rule-up-to-date'} : undefined
    const followed = await stackGraph.followRebase(change)
    candidates.push({
      ...followed,
      ...(await stackGraph.findShared(change)),
      rejection: change.rejection ?? (isLanded ? {code: 'already-landed'} : undefined),
      blocker: stackGraph.missing.has(change.head) ? {code: 'head-missing'} : (followed.blocker ?? behind),
      reorders: []
    })
  }
  return candidates
}

/** The blocker of a change whose dependency has left the train, which says why that one left. */
function departedDependency(tick: Tick, {after}: Candidate): Reason | undefined {
  for (const id of after.filter(other => !tick.tracked(other))) {
    const {type, reason} = tick.state.events.findLast(event => event.id === id) ?? {}
    if (type === 'left' || type === 'ejected') return {code: 'dependency-left', ids: [id], detail: reason?.code}
  }
  return undefined
}

/** Adds what the state knows: moves and holds. */
export function withHistory(tick: Tick, candidate: Candidate): Candidate {
  const {reorders = [], hold} = tick.tracked(candidate.id) ?? {}
  const held = hold && hold.untilMs > tick.nowMs ? hold.reason : undefined
  // A try that may well be refused again must not cost the runs of the entries that were behind it.
  const returnedAtMs = hold?.reason.code === 'rule-unmet' ? hold.untilMs : undefined
  return {
    ...candidate,
    reorders,
    returnedAtMs,
    blocker: candidate.blocker ?? held ?? departedDependency(tick, candidate)
  }
}
