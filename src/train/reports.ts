/** Reads a run's test reports by the gate's rules: which failures are excused, and whether enough tests executed. */
import {matchesJob, matchesName} from '../policy/patterns.js'
import {declaresReports, reportPatterns, type Gate} from '../policy/policy.js'
import {shortenId} from '../text/shorten.js'
import type {IncompleteReason} from './model.js'

const ID_LENGTH_MAX = 300
/** How the id of a failure of a suite, a file or a run ends. */
const OUTSIDE_TESTS = '(outside any test)'

export interface ReportCase {
  id: string
  /** `quarantined`: it failed, and the gate excuses that. No report says so itself. */
  status: 'passed' | 'failed' | 'skipped' | 'flaky' | 'quarantined'
  message?: string
}

export interface ReportResult {
  file: string
  verdict: 'green' | 'red' | 'empty' | 'unreadable'
  cases: readonly ReportCase[]
  problem?: string
  /** Why a red report may lack tests. */
  stoppedEarly?: string
  /** The artifact that held it. */
  artifact?: string
  /** The jobs of which one ran its tests. Absent if it could be any. */
  jobs?: readonly string[]
}

/** A test's id or a job's name as evidence spells it: short enough to store, and different for different ids. */
export const caseId = (rawId: string): string => shortenId(rawId, ID_LENGTH_MAX)

export const mayFail = (gate: Gate, job: string): boolean =>
  'mayFail' in gate && gate.mayFail.some(pattern => matchesJob(pattern, job))

/** Whether an artifact from one of these jobs is certain not to count. With no job known, it counts. */
export const areAllMayFail = (gate: Gate, jobs: readonly string[]): boolean =>
  jobs.length > 0 && jobs.every(job => mayFail(gate, job))

export const isFailed = ({status}: ReportCase): boolean => status === 'failed'

/**
 * The tests that fail in a report and whose last execution in it passes. Other reports are no evidence of a retry: the
 * same test can fail on one platform and pass on another.
 */
export function retriedIds({cases}: ReportResult): Set<string> {
  const lastPassed = new Map<string, boolean>()
  for (const {id, status} of cases) {
    if (status === 'failed') lastPassed.set(id, false)
    else if (status !== 'skipped' && lastPassed.has(id)) lastPassed.set(id, true)
  }
  return new Set([...lastPassed].filter(([, passed]) => passed).map(([id]) => id))
}

/** A pattern may also be an id as the train shows it, shortened. */
const isQuarantined = ({quarantine = []}: Gate, id: string): boolean =>
  !id.endsWith(OUTSIDE_TESTS) && quarantine.some(pattern => matchesName(pattern, id) || pattern === caseId(id))

/** The report with `retries-in-report` and `quarantine` applied. */
export function withExcuses(gate: Gate, report: ReportResult): ReportResult {
  if ((!gate.retriesInReport && !gate.quarantine) || !report.cases.some(isFailed)) return report
  const retried = gate.retriesInReport ? retriedIds(report) : new Set<string>()
  const cases = report.cases.map((test): ReportCase => {
    if (!isFailed(test)) return test
    if (retried.has(test.id)) return {id: test.id, status: 'flaky'}
    return isQuarantined(gate, test.id) ? {id: test.id, status: 'quarantined'} : test
  })
  if (cases.some(isFailed)) return {...report, cases}
  const problem = report.stoppedEarly
  return problem ? {...report, cases, verdict: 'unreadable', problem} : {...report, cases, verdict: 'green'}
}

/** Why these reports cannot prove a green, apart from the failures in them. */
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

/** The first of these artifact patterns that holds no executed test. */
export function patternProblem(patterns: readonly string[], reports: ReportResult[]): IncompleteReason | undefined {
  for (const pattern of patterns) {
    const own = reports.filter(({artifact = ''}) => matchesName(pattern, artifact))
    if (own.length === 0) return {code: 'record-missing', detail: pattern}
    if (own.every(({verdict}) => verdict === 'empty')) return {code: 'record-empty', detail: pattern}
  }
  return undefined
}
