/** Reads the JSON reports of Jest and Vitest. */
import {count, listAt, text, type Fields} from '../json.js'
import {
  isExecuted,
  isFailed,
  joinNames,
  outsideTests,
  StoppedEarlyError,
  statusTable,
  withUnlistedFailure
} from '../report.js'
import type {TestCase} from '../report.js'

const statusOf = statusTable({passed: ['passed'], skipped: ['pending', 'skipped', 'todo', 'disabled']})

/** Jest's `--json`, and Vitest's imitation of it. */
export function readJest(report: Fields): TestCase[] {
  const cases = listAt(report, 'testResults').flatMap(readFile)
  if (report.wasInterrupted === true) throw new StoppedEarlyError('The run was interrupted.', cases)
  const totals = ['numFailedTests', 'numFailedTestSuites', 'numRuntimeErrorTestSuites']
  // `success` is also false when no tests were found. That report is empty, not red.
  const unsuccessful = report.success === false && cases.some(isExecuted)
  return withUnlistedFailure(cases, unsuccessful || totals.some(key => count(report[key]) > 0))
}

function readFile(file: Fields): TestCase[] {
  const path = text(file.name)
  const cases = listAt(file, 'assertionResults').map((test): TestCase => {
    const [status, message] = [statusOf(test.status), text(test.failureMessages)]
    // Jest counts the attempts; Vitest keeps the messages of those that failed.
    const retried = count(test.invocations) > 1 || message !== ''
    const id = joinNames([path, text(test.fullName).trim() || text(test.title)])
    return {id, status: status === 'passed' && retried ? 'flaky' : status, message}
  })
  if (file.status !== 'failed' || cases.some(isFailed)) return cases
  return [...cases, outsideTests(path, text(file.message) || 'The file failed to load, or one of its hooks threw.')]
}
