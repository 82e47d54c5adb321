/** Turns what a host has seen of a run into the results of its single jobs, as an attempt stores them. */
import type {Gate} from '../policy/policy.js'
import {countedReports, evidenceOf, jobsOf, type JobResult, type Observation} from './evidence.js'
import type {Attempt, JobFailure, JobResults} from './model.js'
import {caseId, isFailed, mayFail, type ReportResult} from './reports.js'

/** Bounds on what an attempt keeps, so that a large matrix cannot swell the state. */
export const JOBS_MAX = {passed: 50, failed: 10, testsEach: 10}

const NONE: JobResults = {passed: [], failed: []}

export interface JobFacts {
  gate: Gate
  /** The attempt whose run this is, with the results that it has so far. */
  attempt: Pick<Attempt, 'jobs' | 'requestedAtMs' | 'waitedMs'>
  /** All stored attempts. */
  attempts: readonly Attempt[]
  /** When the run ended, or the present if it goes on. It stands in for a job's end where the host gives none. */
  atMs: number
}

const byName = (a: {job: string}, b: {job: string}): number => (a.job < b.job ? -1 : 1)

function passOf(job: JobResult, {attempt, atMs}: JobFacts): JobResults['passed'][number] {
  const {startedAtMs = attempt.requestedAtMs + (attempt.waitedMs ?? 0), endedAtMs = atMs} = job
  return {job: caseId(job.name), ms: Math.max(0, Math.round(endedAtMs - startedAtMs))}
}

/** First the jobs that have failed in other runs, since their passes are evidence. Then the longest. */
function boundedPasses(passes: JobResults['passed'], {gate, attempts}: JobFacts): JobResults['passed'] {
  const failedElsewhere = new Set(
    attempts.flatMap(other => (other.gate === gate.name ? (other.jobs?.failed ?? []) : [])).map(({job}) => job)
  )
  const rank = ({job}: {job: string}): number => Number(failedElsewhere.has(job))
  return [...new Map(passes.map(pass => [pass.job, pass])).values()]
    .sort((a, b) => rank(b) - rank(a) || b.ms - a.ms || byName(a, b))
    .slice(0, JOBS_MAX.passed)
}

/** The jobs of which one wrote a red report: those that failed or, if it is from none of them, those that passed. */
function writersOf(report: ReportResult, jobs: readonly JobResult[]): JobResult[] {
  const possible = jobs.filter(({name}) => report.jobs?.includes(name) ?? true)
  const failed = possible.filter(({outcome, followsFailure}) => outcome === 'failure' && !followsFailure)
  return failed.length > 0 ? failed : possible.filter(({outcome}) => outcome === 'success')
}

/** A log is read only once, so what an earlier look found there is kept until a report says more. */
function failureOf(job: JobResult, reports: readonly ReportResult[], {attempt, atMs}: JobFacts): JobFailure {
  const about = {job: caseId(job.name), step: job.failedStep && caseId(job.failedStep), atMs: job.endedAtMs ?? atMs}
  const bounded = (ids: readonly string[]): string[] =>
    [...new Set(ids.map(caseId))].sort().slice(0, JOBS_MAX.testsEach)
  const reported = reports.flatMap(({cases}) => cases.filter(isFailed)).map(({id}) => id)
  const logged = job.log ?? attempt.jobs?.failed.find(known => known.job === about.job && known.isFromLog)
  if (reported.length > 0 || !logged) return {...about, tests: bounded(reported)}
  return {...about, tests: bounded(logged.tests), signature: logged.signature, isFromLog: true}
}

/**
 * The results of all the jobs that have ended. A job that passed with a red report has failed. A report that several
 * jobs may have written is given to none of them, and none of them has passed.
 */
export function jobResultsOf(observation: Observation, facts: JobFacts): JobResults {
  const {gate, attempt} = facts
  if (observation.kind === 'no-result') return attempt.jobs ?? NONE
  if (observation.kind === 'exit' && evidenceOf(gate, observation).gap?.code === 'could-not-measure') return NONE
  const jobs = jobsOf(gate, observation).filter(({name}) => !mayFail(gate, name))
  const reds = countedReports(gate, observation)
    .filter(({verdict}) => verdict === 'red')
    .map(report => ({report, writers: writersOf(report, jobs)}))
  const failed = jobs.flatMap(job => {
    const own = reds.filter(({writers}) => writers.length === 1 && writers[0] === job).map(({report}) => report)
    return own.length > 0 || (job.outcome === 'failure' && !job.followsFailure) ? failureOf(job, own, facts) : []
  })
  // Two jobs can have one name.
  const inDoubt = new Set(
    [...jobs.filter(({outcome}) => outcome === 'failure'), ...reds.flatMap(({writers}) => writers)].map(job => job.name)
  )
  const passed = jobs.filter(({name, outcome}) => outcome === 'success' && !inDoubt.has(name))
  return {
    passed: boundedPasses(
      passed.map(job => passOf(job, facts)),
      facts
    ),
    failed: failed.sort((a, b) => a.atMs - b.atMs || byName(a, b)).slice(0, JOBS_MAX.failed)
  }
}

/** The attempt's results with these jobs added, of which the host knows only that they have passed. */
export function withPasses(jobs: readonly JobResult[], facts: JobFacts): JobResults {
  const {passed, failed} = facts.attempt.jobs ?? NONE
  const added = jobs
    .filter(({name}) => !mayFail(facts.gate, name) && !failed.some(({job}) => job === caseId(name)))
    .map(job => passOf(job, facts))
  return {passed: boundedPasses([...passed, ...added], facts), failed}
}
