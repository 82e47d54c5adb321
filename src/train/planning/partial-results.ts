/** Tells which results change no decision yet, so that the train need not spend a tick on each. */
import type {Policy} from '../../policy/policy.js'
import {endOf, isFailure, isGreen, isPending} from '../attempts.js'
import {formatEntryRef, parseEntryRef, type Attempt, type EntryRef, type JobResults} from '../model.js'

/** A run that starts up to this long after another has ended can still show whether an outage failed that one. */
const SAME_TIME_MS = 5 * 60_000

/** Where a member of a prefix is now. */
export type Standing = 'queued' | 'landed' | 'left'

export function standingIn(train: {
  entries: readonly EntryRef[]
  landed: readonly {id: string}[]
}): (member: string) => Standing {
  return member => {
    if (train.entries.some(entry => formatEntryRef(entry) === member)) return 'queued'
    return train.landed.some(({id}) => id === parseEntryRef(member).id) ? 'landed' : 'left'
  }
}

const hasPassed = (jobs: JobResults | undefined, name: string): boolean =>
  jobs?.passed.some(({job}) => job === name) ?? false
const hasFailed = (jobs: JobResults | undefined, name: string): boolean =>
  jobs?.failed.some(({job}) => job === name) ?? false

/**
 * Whether a job that has ended in `attempt`, since its results were `before`, calls for a decision now. A failure always
 * does. A pass does if the job has failed in another run, that failure is still open, and either the runs share a queued
 * entry, or this is the first pass from about the same time. A failure is open while its run holds a queued entry and
 * none that has left, and the job has not passed on the same content since.
 */
export function hasDecisiveJobs(
  attempt: Attempt,
  before: JobResults | undefined,
  attempts: readonly Attempt[],
  standingOf: (member: string) => Standing
): boolean {
  const {passed = [], failed = []} = attempt.jobs ?? {}
  if (failed.some(({job}) => !hasFailed(before, job))) return true
  const passes = passed.filter(({job}) => !hasPassed(before, job))
  const others = passes.length > 0 ? attempts.filter(other => other !== attempt && other.gate === attempt.gate) : []
  const isQueued = (member: string): boolean => standingOf(member) === 'queued'
  const untilOf = (run: Attempt): number => (isPending(run) ? Infinity : endOf(run) + SAME_TIME_MS)
  const overlap = (a: Attempt, b: Attempt): boolean => a.requestedAtMs <= untilOf(b) && b.requestedAtMs <= untilOf(a)

  function bearsOn(red: Attempt, job: string): boolean {
    const {members, key} = red
    const passing = others.filter(other => hasPassed(other.jobs, job))
    const isOpen =
      (members.length === 0 || members.some(isQueued)) &&
      !members.some(member => standingOf(member) === 'left') &&
      !passing.some(other => other.key === key && other.requestedAtMs >= red.requestedAtMs)
    const isShared = key === attempt.key || members.some(member => isQueued(member) && attempt.members.includes(member))
    const isFirstSince = !passing.some(other => other.requestedAtMs >= red.requestedAtMs && overlap(other, red))
    return isOpen && (isShared || (overlap(attempt, red) && isFirstSince))
  }
  return passes.some(({job}) => others.some(other => hasFailed(other.jobs, job) && bearsOn(other, job)))
}

/**
 * Whether an attempt that has just ended is a green that lands nothing, frees no place and clears or blames nobody:
 * another gate still runs on its prefix, no run waits for this one, and nothing has failed on its gate for its entries.
 */
export function decidesNothing(
  ended: Attempt,
  attempts: readonly Attempt[],
  {gates}: Policy,
  serialGates: ReadonlySet<string>
): boolean {
  const {gate, members} = ended
  const isSibling = (other: Attempt): boolean => isPending(other) && other.members.join() === members.join()
  const isInQuestion = (other: Attempt): boolean =>
    other.gate === gate &&
    (isFailure(other) || other.failedAtMs !== undefined) &&
    (other.members.length === 0 ? other.base === ended.base : other.members.some(member => members.includes(member)))
  const isAwaited = serialGates.has(gate) || gates.some(({needs}) => needs.includes(gate))
  return isGreen(ended) && members.length > 0 && !isAwaited && attempts.some(isSibling) && !attempts.some(isInQuestion)
}
