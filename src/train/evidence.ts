/** Judges what a host observed of a run: green, red, or incomplete. */
import {matchesJob} from '../policy/patterns.js'
import type {Gate, WorkflowGate} from '../policy/policy.js'
import {clip} from '../text/shorten.js'
import type {Evidence, FailedCase, IncompleteReason} from './model.js'
import {hintsFor} from './report-hints.js'
import {caseId, isFailed, patternProblem, reportProblem, withExcuses, type ReportResult} from './reports.js'

export {caseId, type ReportResult}

/** Bounds on what an attempt keeps, so that a run with thousands of failures cannot swell the state. */
export const CASES_MAX = 50
const FAILED_JOBS_MAX = 10
const MESSAGES_MAX = 10
const MESSAGE_LENGTH_MAX = 600

export interface JobResult {
  name: string
  /** The host's id, by which its log can be had. */
  id?: number
  startedAtMs?: number
  endedAtMs?: number
  /** `aborted`: cancelled, timed out, or failed without running a step. */
  outcome: 'success' | 'failure' | 'skipped' | 'aborted'
  failedStep?: string
  /** When that step began. */
  failedStepAtMs?: number
  /** What the log of a failed job says. A pull request writes its own log, so no verdict may rest on this. */
  log?: {tests: readonly string[]; signature?: string}
  /** Why it was aborted. */
  gap?: IncompleteReason['code']
  /** A job that it needs failed too, which fails a summary job. */
  followsFailure?: boolean
  /** For a skipped job of a gate that compares skips: whether it is skipped on the entries' own heads too. */
  skip?: 'usual' | 'unusual'
  steps?: {name: string; outcome: 'success' | 'skipped'}[]
}

/** What it takes to read a job's log, and what was read there. */
export type LoggedJob = Pick<JobResult, 'id' | 'failedStepAtMs' | 'log'>

/** Patterns for the names of the jobs and steps that run only after a failure or a cache miss. */
interface FailureHandlers {
  jobs: string[]
  steps: {job: string; step: string}[]
}

/** A run that consists of jobs. */
export interface JobsObservation {
  kind: 'jobs'
  jobs: JobResult[]
  /** Without those of `may-fail` jobs. */
  reports: ReportResult[]
  artifacts?: {
    /** The gate's patterns that must each hold an executed test: all but those for `may-fail` jobs. */
    required: string[]
    /** The artifacts that were not read, since `may-fail` jobs uploaded them. */
    leftOut: string[]
  }
  failureHandlers?: FailureHandlers
  /** A reason to doubt the run that only the host can see. A failed job or test still makes the run red. */
  gap?: IncompleteReason
}

/** The jobs that have ended in a run that goes on, with the reports of those that failed. */
export interface JobsSoFar extends JobsObservation {
  /** The run's end may give these failures other names, or show that the run cannot be used. */
  isProvisional?: boolean
}

/** What a host has seen of a run that goes on: all that has ended, or only some jobs that have passed. */
export type SoFar = {ended: JobsSoFar} | {passed: JobResult[]}

/** What a host saw of a finished run. `evidenceOf` judges it. */
export type Observation =
  | JobsObservation
  /** A command that ended by itself. */
  | {kind: 'exit'; exitCode: number; reports: ReportResult[]; job?: LoggedJob}
  /** The run left nothing that can be judged. */
  | {kind: 'no-result'; gap: IncompleteReason}

export function noResult(code: IncompleteReason['code'], detail?: string): Observation {
  return {kind: 'no-result', gap: {code, detail}}
}

type JobRules = Pick<WorkflowGate, 'maySkip' | 'mayFail'> & {jobs?: string[]}
const EVERY_JOB_COUNTS: JobRules = {maySkip: [], mayFail: []}

export function incomplete(code: IncompleteReason['code'], detail?: string): Evidence {
  return {state: 'incomplete', cases: [], flaky: [], gap: {code, detail: detail && clip(detail, MESSAGE_LENGTH_MAX)}}
}

const listed = (patterns: string[], job: JobResult): boolean => patterns.some(pattern => matchesJob(pattern, job.name))

/** The reports of a run that count for or against it, with the gate's excuses applied. */
export function countedReports(gate: Gate, observation: Observation): ReportResult[] {
  return observation.kind === 'no-result' ? [] : observation.reports.map(report => withExcuses(gate, report))
}

function bounded(cases: FailedCase[], most = CASES_MAX): FailedCase[] {
  const distinct = new Map(cases.map(each => [caseId(each.id), each]))
  return [...distinct]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .slice(0, most)
    .map(([id, {message, job, step}], index) => ({
      id,
      message: index < MESSAGES_MAX ? message && clip(message, MESSAGE_LENGTH_MAX) : undefined,
      job: job && caseId(job),
      step: step && caseId(step)
    }))
}

/** The id of the case that stands for a job, or for one of its steps. */
export const stepCaseId = (job: string, step: string | undefined): string => (step ? `${job}: ${step}` : job)

/** A run's jobs. A command counts as one. */
export function jobsOf(gate: Gate, observation: Observation): JobResult[] {
  if (observation.kind === 'exit')
    return [{name: gate.name, outcome: observation.exitCode === 0 ? 'success' : 'failure', log: observation.job?.log}]
  return observation.kind === 'jobs' ? observation.jobs : []
}

function jobCase({name, failedStep}: JobResult): FailedCase {
  return {id: stepCaseId(name, failedStep), job: name, step: failedStep}
}

/**
 * The failed jobs that no failed test accounts for. A red report accounts for a job only if no other failed job can have
 * written it. A summary job is left out: it fails with any test, and would make different failures look alike.
 */
function jobsWithoutTests(failedJobs: JobResult[], reports: ReportResult[]): JobResult[] {
  const suspects = failedJobs.filter(job => !job.followsFailure)
  const explained = reports
    .filter(report => report.cases.some(isFailed))
    .map(({jobs}) => suspects.filter(({name}) => jobs?.includes(name) ?? true))
    .flatMap(writers => (writers.length === 1 ? writers : []))
  return suspects.filter(job => !explained.includes(job))
}

/** The failed tests, and then the jobs that failed without one. With neither, the red reports. */
function failedCases(failedJobs: JobResult[], reports: ReportResult[]): FailedCase[] {
  const tests = reports.flatMap(report => report.cases.filter(isFailed))
  if (tests.length > 0) {
    const jobs = bounded(
      jobsWithoutTests(failedJobs, reports).map(jobCase),
      CASES_MAX - Math.min(tests.length, CASES_MAX / 2)
    )
    return [...bounded(tests, CASES_MAX - jobs.length), ...jobs]
  }
  const causes = jobsWithoutTests(failedJobs, [])
  if (failedJobs.length > 0) return bounded((causes.length > 0 ? causes : failedJobs).map(jobCase))
  return bounded(reports.filter(({verdict}) => verdict === 'red').map(({file}) => ({id: file})))
}

function jobProblem(rules: JobRules, all: JobResult[], counted: JobResult[]): IncompleteReason | undefined {
  if (all.length === 0) return {code: 'no-steps'}
  const aborted = counted.find(job => job.outcome === 'aborted')
  if (aborted) return {code: aborted.gap ?? 'cancelled', detail: aborted.name}
  const skipped = counted.find(job => job.outcome === 'skipped' && job.skip !== 'usual' && !listed(rules.maySkip, job))
  if (skipped) return {code: 'job-skipped', detail: skipped.name}
  const missing = rules.jobs?.find(pattern => !all.some(job => matchesJob(pattern, job.name)))
  if (missing !== undefined) return {code: 'job-missing', detail: missing}
  // Allowances for every job there is must not add up to a green that nothing earned.
  if (!all.some(job => job.outcome === 'success')) return {code: 'job-skipped', detail: all[0]?.name}
  return undefined
}

/** Green must be proved. A report can veto a green job, and never overrules a red one. */
function evidenceOfJobs(gate: Gate, observation: JobsObservation): Evidence {
  const {jobs, artifacts, gap: hostProblem} = observation
  const rules = 'maySkip' in gate ? gate : EVERY_JOB_COUNTS
  const counted = jobs.filter(job => !listed(rules.mayFail, job))
  const reports = countedReports(gate, observation)
  const tests = reports.flatMap(report => report.cases)
  const idsOf = (status: string): string[] => bounded(tests.filter(test => test.status === status)).map(({id}) => id)
  const quarantined = idsOf('quarantined')
  const excused = {flaky: idsOf('flaky'), quarantined: quarantined.length > 0 ? quarantined : undefined}
  const failedJobs = counted.filter(job => job.outcome === 'failure')
  const cases = failedCases(failedJobs, reports)
  if (cases.length > 0) {
    const causes = bounded(failedJobs.filter(job => !job.followsFailure).map(jobCase), FAILED_JOBS_MAX)
    return {state: 'red', cases, failedJobs: causes, ...excused, hints: hintsFor(gate, observation, reports)}
  }
  // The CI has nothing to do for this content, just as for the entries' own pull requests.
  const isIdle = gate.kind === 'checks' && counted.length > 0 && counted.every(({skip}) => skip === 'usual')
  if (isIdle && !hostProblem) return {state: 'green', cases: [], flaky: []}
  const reportGap = patternProblem(artifacts?.required ?? [], reports) ?? reportProblem(gate, reports)
  const gap = jobProblem(rules, jobs, counted) ?? hostProblem ?? reportGap
  if (gap) return {...incomplete(gap.code, gap.detail), hints: hintsFor(gate, observation, reports, gap)}
  return {state: 'green', cases: [], ...excused}
}

export function evidenceOf(gate: Gate, observation: Observation): Evidence {
  switch (observation.kind) {
    case 'jobs':
      return evidenceOfJobs(gate, observation)
    case 'exit': {
      const {exitCode, reports} = observation
      if ('incompleteExitCodes' in gate && gate.incompleteExitCodes.includes(exitCode))
        return incomplete('could-not-measure', `exit code ${exitCode}`)

      return evidenceOfJobs(gate, {kind: 'jobs', jobs: jobsOf(gate, observation), reports})
    }
    case 'no-result':
      return incomplete(observation.gap.code, observation.gap.detail)
  }
}
