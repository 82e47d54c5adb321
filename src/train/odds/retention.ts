/** Tells which past attempts the odds of the entries in the train rest on. */
import {isGreen} from '../attempts.js'
import type {Attempt} from '../model.js'
import {symptomsOf} from './symptoms.js'

/**
 * The runs that hold one of these entries and have shown anything, even if they were cancelled. With them come the runs
 * of entries that have left, while they can explain a failure of a run that holds one of these.
 */
export function bearingOnOdds(attempts: readonly Attempt[], isPresent: (member: string) => boolean): Set<Attempt> {
  const hasFailed = (attempt: Attempt): boolean => symptomsOf(attempt).length > 0
  const telling = attempts.filter(run => isGreen(run) || hasFailed(run) || (run.jobs?.passed.length ?? 0) > 0)
  const own = new Set(telling.filter(({members}) => members.findLast(isPresent) !== undefined))
  const failures = [...own].filter(hasFailed)
  for (const run of telling) {
    if (!own.has(run) && failures.some(({members}) => members.includes(run.members.at(-1) ?? ''))) own.add(run)
  }
  return own
}
