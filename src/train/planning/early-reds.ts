/**
 * Decides when a run in which a job has failed is cancelled and counted as red, without waiting for its other jobs.
 * GitHub reruns nothing while a run goes on, so waiting puts off the next try.
 */
import {isPending} from '../attempts.js'
import type {Evaluation} from '../evaluate.js'
import {parseEntryRef, type Attempt, type History} from '../model.js'
import {experienceOf} from '../odds/experience.js'

/** From this guilt on, the rest of the run will probably land nothing. */
const GUILT_MIN = 0.8
/** Cancelling throws away what the other jobs have done, so it must save this share of a usual run. */
const SAVING_MIN = 0.2
/** A run that has taken this many times as long as usual is taken to hang. */
const OVERDUE = 2
/** What is taken for usual until the gate has been green. */
const UNKNOWN_RUN_MS = 30 * 60_000

/** Whether the run goes on, and is red whatever its other jobs do. A revert is judged only once it has ended. */
export function isFailing(attempt: Attempt): boolean {
  return isPending(attempt) && attempt.cases.length > 0 && attempt.revertOf === undefined
}

/**
 * Waiting costs the rest of the run and then the failed job. A new run costs a whole run. So cancelling saves the time
 * by which the job failed sooner than it usually ends.
 */
function savesTime({gate, jobs, requestedAtMs, waitedMs = 0}: Attempt, history: History, nowMs: number): boolean {
  const {jobs: usual, runMs = UNKNOWN_RUN_MS} = experienceOf(history.experience, gate)
  const ranMs = nowMs - requestedAtMs - waitedMs
  const failed = usual.filter(({job}) => jobs?.failed.some(other => other.job === job))
  return ranMs > OVERDUE * runMs || failed.some(({ms}) => ms - ranMs > SAVING_MIN * runMs)
}

export function earlyReds({odds}: Evaluation, history: History, nowMs: number): Attempt[] {
  return history.attempts.filter(
    attempt =>
      isFailing(attempt) &&
      (odds.guilt(parseEntryRef(attempt.members.at(-1) ?? '@').id) >= GUILT_MIN || savesTime(attempt, history, nowMs))
  )
}
