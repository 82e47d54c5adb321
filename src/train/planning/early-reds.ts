/**
 * Decides when a run in which a job has failed is cancelled and counted as red, without waiting for its other jobs.
 * GitHub reruns nothing while a run goes on, so waiting puts off the next try.
 */
import {isPending} from '../attempts.js'
import {parseEntryRef, type Attempt, type History} from '../model.js'
import {experienceOf} from '../odds/experience.js'
import type {Odds} from '../odds/odds.js'

/** From this guilt on, the rest of the run will probably land nothing. */
const GUILT_MIN = 0.9
/** Cancelling throws away what the other jobs have done, so it must save this share of a usual run. */
const SAVING_MIN = 0.2
/** A run that has taken this many times as long as usual is taken to hang. */
const OVERDUE = 2
/** Until a gate's usual time is known, its other jobs get this long after a failure, or as long again as they have had. */
const GRACE_MS = 5 * 60_000

/** Whether the run goes on, and is red whatever its other jobs do. A revert is judged only once it has ended. */
export function isFailing(attempt: Attempt): boolean {
  return isPending(attempt) && attempt.cases.length > 0 && attempt.revertOf === undefined
}

/**
 * Waiting costs the rest of the run and then the failed job. A new run costs a whole run. So cancelling saves the time
 * by which the job failed sooner than it usually ends.
 */
function savesTime(attempt: Attempt, history: History, nowMs: number): boolean {
  const {gate, jobs, requestedAtMs, waitedMs = 0, failedAtMs = nowMs} = attempt
  const {jobs: usual, runMs} = experienceOf(history.experience, gate)
  if (runMs === undefined) return nowMs - failedAtMs >= Math.max(GRACE_MS, failedAtMs - requestedAtMs - waitedMs)
  const ranMs = nowMs - requestedAtMs - waitedMs
  const failed = usual.filter(({job}) => jobs?.failed.some(other => other.job === job))
  return ranMs > OVERDUE * runMs || failed.some(({ms}) => ms - ranMs > SAVING_MIN * runMs)
}

export function earlyReds(odds: Odds, history: History, nowMs: number): Attempt[] {
  return history.attempts.filter(
    attempt =>
      isFailing(attempt) &&
      (odds.guilt(parseEntryRef(attempt.members.at(-1) ?? '@').id) >= GUILT_MIN || savesTime(attempt, history, nowMs))
  )
}
