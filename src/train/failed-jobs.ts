/** The failed jobs of an attempt, for people to read. */
import type {Attempt, JobFailure} from './model.js'

/** As they were noted while the run went on or, failing that, as its evidence has them. */
export function failedJobsOf({jobs, failedJobs = []}: Attempt): Omit<JobFailure, 'atMs' | 'signature'>[] {
  if (jobs?.failed.length) return jobs.failed.map(({job, step, tests, isFromLog}) => ({job, step, tests, isFromLog}))
  return failedJobs.map(({id, job = id, step}) => ({job, step, tests: []}))
}
