/** The types of a parsed report, and the helpers that the formats' readers share. */

export type Status = 'passed' | 'failed' | 'skipped' | 'flaky'

export interface TestCase {
  /** The same from run to run, but not unique: tests may share a name. */
  id: string
  /** `flaky` means that the test passed after a retry that the report marks as one. */
  status: Status
  /** Only for failed cases. */
  message?: string
}

export interface Report {
  file: string
  verdict: 'green' | 'red' | 'empty' | 'unreadable'
  format?: string
  cases: TestCase[]
  /** Why the verdict is `unreadable`. */
  problem?: string
  /** Why a `red` report may lack tests. Without its failures it would be `unreadable`. */
  stoppedEarly?: string
  /** The file is certainly not a report: it is coverage or an image, say. Never set for a damaged report. */
  foreign?: boolean
}

/** The file may be a report, and cannot be trusted. */
export class UnreadableReportError extends Error {}

/** The file is certainly not a report. */
export class NotAReportError extends UnreadableReportError {}

/** The run stopped early. Its failures count, but without any the report is unreadable and not green. */
export class StoppedEarlyError extends UnreadableReportError {
  constructor(
    problem: string,
    readonly cases: TestCase[]
  ) {
    super(problem)
  }
}

export function isFailed(test: TestCase): boolean {
  return test.status === 'failed'
}

export function isExecuted(test: TestCase): boolean {
  return test.status !== 'skipped'
}

/** A synthetic failed case, for a failure outside any test: in a suite, a file or, with no scope, the whole run. */
export function outsideTests(scope: string, message: string): TestCase {
  return {id: `${scope} (outside any test)`.trim(), status: 'failed', message}
}

/** Adds a failed case if the report's own totals claim a failure and no case shows one. */
export function withUnlistedFailure(cases: TestCase[], claimsFailure: boolean, message?: string): TestCase[] {
  if (!claimsFailure || cases.some(isFailed)) return cases
  return [...cases, outsideTests('', message || 'The report says that the run failed, but lists no failed test.')]
}

/** Looks up a format's word for an outcome. A word that is not listed is a failure. */
export function statusTable(words: Partial<Record<Status, string[]>>): (word: unknown) => Status {
  const table = new Map<unknown, Status>()
  for (const [status, list] of Object.entries(words)) for (const word of list) table.set(word, status as Status)
  return word => table.get(word) ?? 'failed'
}

export function joinNames(names: (string | undefined)[], separator = ' > '): string {
  return names.filter(Boolean).join(separator)
}
