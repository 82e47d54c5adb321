/** Judges what a host observed of a run: green, red, or incomplete. */
import {matchesJob, matchesName} from '../policy/patterns.js'
import {declaresReports, reportPatterns, type Gate, type WorkflowGate} from '../policy/policy.js'
import {clip, shortenId} from '../text/shorten.js'
import type {Evidence, FailedCase, IncompleteReason} from './model.js'

/** Bounds on what an attempt keeps, so that a run with thousands of failures cannot swell the state. */
const CASES_MAX = 50
const MESSAGES_MAX = 10
const ID_LENGTH_MAX = 300
const MESSAGE_LENGTH_MAX = 600

export interface JobResult {
  name: string
  /** `aborted`: cancelled, timed out, or failed without running a step. */
  outcome: 'success' | 'failure' | 'skipped' | 'aborted'
  failedStep?: string
  /** Why it was aborted. */
  gap?: IncompleteReason['code']
}

export interface ReportResult {
  file: string
  verdict: 'green' | 'red' | 'empty' | 'unreadable'
  cases: readonly {id: string; status: 'passed' | 'failed' | 'skipped' | 'flaky'; message?: string}[]
  problem?: string
}

/** A run that consists of jobs. */
export interface JobsObservation {
  kind: 'jobs'
  jobs: JobResult[]
  reports: ReportResult[]
  /** A reason to doubt the run that only the host can see. A failed job or test still makes the run red. */
  gap?: IncompleteReason
}

/** What a host saw of a finished run. `evidenceOf` judges it. */
export type Observation =
  | JobsObservation
  /** A command that ended by itself. */
  | {kind: 'exit'; exitCode: number; reports: ReportResult[]}
  /** The run left nothing that can be judged. */
  | {kind: 'no-result'; gap: IncompleteReason}

export function noResult(code: IncompleteReason['code'], detail?: string): Observation {
  return {kind: 'no-result', gap: {code, detail}}
}

type JobRules = Pick<WorkflowGate, 'jobs' | 'maySkip' | 'mayFail'>
const EVERY_JOB_COUNTS: JobRules = {jobs: [], maySkip: [], mayFail: []}

export function incomplete(code: IncompleteReason['code'], detail?: string): Evidence {
  return {state: 'incomplete', cases: [], flaky: [], gap: {code, detail: detail && clip(detail, MESSAGE_LENGTH_MAX)}}
}

const listed = (patterns: string[], job: JobResult): boolean => patterns.some(pattern => matchesJob(pattern, job.name))

/** A test's id or a job's name as evidence spells it: short enough to store, and different for different ids. */
export const caseId = (rawId: string): string => shortenId(rawId, ID_LENGTH_MAX)

/** The reports of a run that count for or against it. */
export function countedReports(_gate: Gate, observation: Observation): ReportResult[] {
  return observation.kind === 'no-result' ? [] : observation.reports
}

function bounded(cases: FailedCase[]): FailedCase[] {
  const distinct = new Map(cases.map(each => [caseId(each.id), each]))
  return [...distinct]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .slice(0, CASES_MAX)
    .map(([id, {message, job, step}], index) => ({
      id,
      message: index < MESSAGES_MAX ? message && clip(message, MESSAGE_LENGTH_MAX) : undefined,
      job: job && caseId(job),
      step: step && caseId(step)
    }))
}

function jobCase({name, failedStep}: JobResult): FailedCase {
  return {id: failedStep ? `${name}: ${failedStep}` : name, job: name, step: failedStep}
}

function jobProblem(rules: JobRules, all: JobResult[], counted: JobResult[]): IncompleteReason | undefined {
  if (all.length === 0) return {code: 'no-steps'}
  const aborted = counted.find(job => job.outcome === 'aborted')
  if (aborted) return {code: aborted.gap ?? 'cancelled', detail: aborted.name}
  const skipped = counted.find(job => job.outcome === 'skipped' && !listed(rules.maySkip, job))
  if (skipped) return {code: 'job-skipped', detail: skipped.name}
  const missing = rules.jobs.find(pattern => !all.some(job => matchesJob(pattern, job.name)))
  if (missing !== undefined) return {code: 'job-missing', detail: missing}
  // Allowances for every job there is must not add up to a green that nothing earned.
  if (!all.some(job => job.outcome === 'success')) return {code: 'job-skipped', detail: all[0]?.name}
  return undefined
}

export function reportProblem(gate: Gate, reports: ReportResult[]): IncompleteReason | undefined {
  if (!declaresReports(gate)) return undefined
  const damaged = reports.find(report => report.verdict === 'unreadable')
  if (damaged) return {code: 'record-damaged', detail: `${damaged.file}: ${damaged.problem ?? 'unreadable'}`}
  if (reports.length === 0) return {code: 'record-missing', detail: reportPatterns(gate).join(', ')}
  // One file of skipped tests among others is normal, as runners write a file for each suite.
  if (reports.every(report => report.verdict === 'empty')) return {code: 'record-empty', detail: reports[0]?.file}
  const ran = (pattern: string): boolean =>
    reports.some(report => report.cases.some(({id, status}) => status !== 'skipped' && matchesName(pattern, id)))
  const absent = gate.mustRun.find(pattern => !ran(pattern))
  return absent === undefined ? undefined : {code: 'test-missing', detail: absent}
}

/** Green must be proved. A report can veto a green job, and never overrules a red one. */
function evidenceOfJobs(gate: Gate, {jobs, reports, gap: hostProblem}: JobsObservation): Evidence {
  const rules = 'jobs' in gate ? gate : EVERY_JOB_COUNTS
  const counted = jobs.filter(job => !listed(rules.mayFail, job))
  const cases = reports.flatMap(report => report.cases)
  const failedTests = cases.filter(({status}) => status === 'failed')
  const failedJobs = counted.filter(job => job.outcome === 'failure')
  const flaky = bounded(cases.filter(({status}) => status === 'flaky')).map(({id}) => id)
  const redReports = reports.filter(report => report.verdict === 'red')
  if (failedJobs.length + redReports.length + failedTests.length > 0) {
    const jobCases = failedJobs.map(jobCase)
    const named = [failedTests, jobCases, redReports.map(({file}) => ({id: file}))].find(list => list.length > 0)
    return {state: 'red', cases: bounded(named ?? []), flaky}
  }
  const gap = jobProblem(rules, jobs, counted) ?? hostProblem ?? reportProblem(gate, reports)
  return gap ? incomplete(gap.code, gap.detail) : {state: 'green', cases: [], flaky}
}

export function evidenceOf(gate: Gate, observation: Observation): Evidence {
  switch (observation.kind) {
    case 'jobs':
      return evidenceOfJobs(gate, observation)
    case 'exit': {
      const {exitCode, reports} = observation
      if ('incompleteExitCodes' in gate && gate.incompleteExitCodes.includes(exitCode))
        return incomplete('could-not-measure', `exit code ${exitCode}`)
      const job: JobResult = {name: gate.name, outcome: exitCode === 0 ? 'success' : 'failure'}
      return evidenceOfJobs(gate, {kind: 'jobs', jobs: [job], reports})
    }
    case 'no-result':
      return incomplete(observation.gap.code, observation.gap.detail)
  }
}
