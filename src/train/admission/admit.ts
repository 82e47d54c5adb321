/** Decides which requests take a slot in the line, which wait outside it, and which are refused. */
import type {Policy} from '../../policy/policy.js'
import type {Chain, Entry, Exclusion, Reason, Reorder} from '../model.js'
import {cycleThrough, order} from './order.js'
import {unlessFixerNeedsIt} from './inherited-failures.js'

/** How often one head may be ejected before asking again needs a new commit. */
const EJECTIONS_MAX = {bot: 2, writer: 5}

/** A change that someone has asked to land, with the facts that decide whether it may. */
export interface Candidate extends Entry {
  /** `bot` is one that the policy names. */
  askedBy: 'writer' | 'bot' | 'other'
  /**
   * How the head relates to the request. `named`: the request names it. `older`: the host dates it before the request.
   * `writer-push`: it is newer, and only writers have pushed since. `changed`: it is newer or other than the one named.
   * `backlog`: it is too far from its turn to be checked. `unreadable`: the host will not show the request, and `blocker` says why.
   */
  headStatus: 'named' | 'older' | 'writer-push' | 'changed' | 'undated' | 'unchecked' | 'backlog' | 'unreadable'
  fork: boolean
  /** How often this head has been ejected. */
  ejections: number
  /** Open changes whose unlanded commits are inside this one. */
  contains: string[]
  /** Why the host's adapter has already found the request invalid. */
  rejection?: Reason
  /** Why it cannot land yet: a draft, a missing review, a hold. */
  blocker?: Reason
  reorders: readonly Reorder[]
  /** It has lost its place, and stands in line as if it had been asked for at this time. */
  returnedAtMs?: number
}

export interface Admission {
  line: Chain
  waiting: Exclusion[]
  /** Invalid requests. They end, and must be made again. */
  refused: Exclusion[]
}

/** Why a request gives no authority to land this head. */
export function refusalOf(candidate: Candidate, policy: Policy): Reason | undefined {
  const {askedBy, headStatus, fork} = candidate
  if (headStatus === 'unreadable') return undefined
  if (candidate.rejection) return candidate.rejection
  if (askedBy === 'other') return {code: 'not-a-writer', detail: candidate.request.by}
  if (fork && !policy.forks) return {code: 'fork-not-allowed'}
  if (headStatus === 'changed' || (headStatus === 'writer-push' && !policy.readmit)) return {code: 'head-changed'}
  // Gates run with the repository's secrets, so a writer must have named this exact commit.
  if (fork && (headStatus !== 'named' || askedBy !== 'writer')) return {code: 'fork-needs-sha'}
  return undefined
}

/** Why a valid request must wait outside the line. */
export function blockerOf(candidate: Candidate): Reason | undefined {
  if (candidate.headStatus === 'unchecked' || candidate.headStatus === 'backlog') return {code: candidate.headStatus}
  if (candidate.headStatus === 'undated') return {code: 'head-undated'}
  const limit = candidate.askedBy === 'bot' ? EJECTIONS_MAX.bot : EJECTIONS_MAX.writer
  return candidate.ejections >= limit ? {code: 'asked-too-often'} : candidate.blocker
}

/** Decides who is in the line, and in what order. */
export function admit(candidates: readonly Candidate[], policy: Policy): Admission {
  const withContained = candidates.map(each => ({...each, after: [...new Set([...each.after, ...each.contains])]}))
  const entries = withContained.map(each => unlessFixerNeedsIt(each, withContained))
  // An invalid request is no part of a cycle. Otherwise anyone who may edit a description could get others refused.
  const valid = entries.filter(each => !refusalOf(each, policy))
  const refused: Exclusion[] = []
  const waiting: Exclusion[] = []
  const ready = new Map<string, Candidate>()
  for (const entry of entries) {
    const cycle = cycleThrough(entry, valid)
    const refusal = refusalOf(entry, policy) ?? (cycle && {code: 'dependency-cycle' as const, ids: cycle})
    const blocker = blockerOf(entry)
    if (refusal) refused.push({entry, reason: refusal})
    else if (blocker) waiting.push({entry, reason: blocker})
    else ready.set(entry.id, entry)
  }
  // An entry that needs one outside the line waits too. Repeat, because others may need that entry in turn.
  for (let size = -1; size !== ready.size;) {
    size = ready.size
    for (const entry of ready.values()) {
      const ids = entry.after.filter(id => !ready.has(id))
      if (ids.length === 0) continue
      const declared = candidates.find(other => other.id === entry.id)?.after ?? []
      const hasUndeclared = ids.some(id => !declared.includes(id))
      waiting.push({entry, reason: {code: hasUndeclared ? 'contains-other' : 'dependency-waiting', ids}})
      ready.delete(entry.id)
    }
  }
  const ordered = order([...ready.values()])
  // Whichever lands first puts the others behind the base, so their runs would be wasted.
  const line = ordered.some(({mustBeUpToDate}) => mustBeUpToDate) ? ordered.slice(0, 1) : ordered
  for (const entry of ordered.slice(line.length))
    waiting.push({entry, reason: {code: 'rule-up-to-date', ids: line.map(({id}) => id)}})
  return {line, waiting, refused}
}
