import {matchesJob, matchesName} from '../policy/patterns.js'
import {declaresReports, type Gate} from '../policy/policy.js'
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

/** What a host saw of a finished run. */
export interface Observation {
  jobs: JobResult[]
  records: ReportResult[]
  /** A reason to doubt the run that only the host can see. A red outranks it. */
  gap?: IncompleteReason
}

export function incomplete(code: IncompleteReason['code'], detail?: string): Evidence {
  return {state: 'incomplete', cases: [], flaky: [], gap: {code, detail: detail?.slice(0, MESSAGE_LENGTH_MAX)}}
}

const listed = (patterns: string[], job: JobResult): boolean => patterns.some(pattern => matchesJob(pattern, job.name))

function bounded(cases: FailedCase[]): FailedCase[] {
  const distinct = new Map(cases.map(({id, message}) => [id.slice(0, ID_LENGTH_MAX), message]))
  return [...distinct.keys()]
    .sort()
    .slice(0, CASES_MAX)
    .map((id, index) => ({
      id,
      message: index < MESSAGES_MAX ? distinct.get(id)?.slice(0, MESSAGE_LENGTH_MAX) : undefined
    }))
}

function jobProblem(gate: Gate, all: JobResult[], counted: JobResult[]): IncompleteReason | undefined {
  if (all.length === 0) return {code: 'no-steps'}
  const aborted = counted.find(job => job.outcome === 'aborted')
  if (aborted) return {code: aborted.gap ?? 'cancelled', detail: aborted.name}
  const skipped = counted.find(job => job.outcome === 'skipped' && !listed(gate.maySkip, job))
  if (skipped) return {code: 'job-skipped', detail: skipped.name}
  const missing = gate.jobs.find(pattern => !all.some(job => matchesJob(pattern, job.name)))
  if (missing !== undefined) return {code: 'job-missing', detail: missing}
  // Allowances for every job there is must not add up to a green that nothing earned.
  if (!all.some(job => job.outcome === 'success')) return {code: 'job-skipped', detail: all[0]?.name}
  return undefined
}

export function reportProblem(gate: Gate, records: ReportResult[]): IncompleteReason | undefined {
  if (!declaresReports(gate)) return undefined
  const damaged = records.find(record => record.verdict === 'unreadable')
  if (damaged) return {code: 'record-damaged', detail: `${damaged.file}: ${damaged.problem ?? 'unreadable'}`}
  if (records.length === 0) return {code: 'record-missing', detail: [...gate.artifacts, ...gate.records].join(', ')}
  // One file of skipped tests among others is normal, as runners write a file for each suite.
  if (records.every(record => record.verdict === 'empty')) return {code: 'record-empty', detail: records[0]?.file}
  const ran = (pattern: string): boolean =>
    records.some(record => record.cases.some(({id, status}) => status !== 'skipped' && matchesName(pattern, id)))
  const absent = gate.mustRun.find(pattern => !ran(pattern))
  return absent === undefined ? undefined : {code: 'test-missing', detail: absent}
}

/** Green must be proved. A record can veto a green job, and never overrules a red one. */
export function evidenceOf(gate: Gate, {jobs, records, gap: hostProblem}: Observation): Evidence {
  const counted = jobs.filter(job => !listed(gate.mayFail, job))
  const cases = records.flatMap(record => record.cases)
  const failedTests = cases.filter(({status}) => status === 'failed')
  const failedJobs = counted.filter(job => job.outcome === 'failure')
  const flaky = bounded(cases.filter(({status}) => status === 'flaky')).map(({id}) => id)
  const redReports = records.filter(record => record.verdict === 'red')
  if (failedJobs.length + redReports.length + failedTests.length > 0) {
    const jobCases = failedJobs.map(({name, failedStep}) => ({id: failedStep ? `${name}: ${failedStep}` : name}))
    const named = [failedTests, jobCases, redReports.map(({file}) => ({id: file}))].find(list => list.length > 0)
    return {state: 'red', cases: bounded(named ?? []), flaky}
  }
  const gap = jobProblem(gate, jobs, counted) ?? hostProblem ?? reportProblem(gate, records)
  return gap ? incomplete(gap.code, gap.detail) : {state: 'green', cases: [], flaky}
}

/** The evidence of a command that ended by itself. */
export function evidenceOfCommand(gate: Gate, exitCode: number, records: ReportResult[]): Evidence {
  if (gate.incompleteExitCodes.includes(exitCode)) return incomplete('could-not-measure', `exit code ${exitCode}`)
  const job: JobResult = {name: gate.name, outcome: exitCode === 0 ? 'success' : 'failure'}
  return evidenceOf(gate, {jobs: [job], records})
}
