/** Reads Mocha's JSON reports. */
import {count, fields, listAt, optionalListAt, text, type Fields} from '../json.js'
import {withUnlistedFailure, type Status, type TestCase} from '../report.js'

/** Reads the lists by outcome and not `tests`, which leaves out failed hooks. */
export function readMocha(report: Fields): TestCase[] {
  const cases = [
    ...listAt(report, 'passes').map(test => caseOf(test, count(test.currentRetry) > 0 ? 'flaky' : 'passed')),
    ...listAt(report, 'failures').map(test => caseOf(test, 'failed')),
    ...optionalListAt(report, 'pending').map(test => caseOf(test, 'skipped'))
  ]
  return withUnlistedFailure(cases, count(fields(report.stats).failures) > 0)
}

function caseOf(test: Fields, status: Status): TestCase {
  return {id: text(test.fullTitle) || text(test.title), status, message: text(fields(test.err).message)}
}
