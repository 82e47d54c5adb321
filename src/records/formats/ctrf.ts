/** Reads reports in the Common Test Report Format (CTRF). */
import {count, fields, listAt, text, type Fields} from '../json.js'
import {joinNames, statusTable, withUnlistedFailure, type TestCase} from '../report.js'

const statusOf = statusTable({passed: ['passed'], skipped: ['skipped', 'pending']})
/** The status `other` has no fixed meaning, so it is a failure unless the runner's own word is a known one. */
const otherStatusOf = statusTable({skipped: ['todo', 'skipped', 'pending', 'disabled', 'xfailed']})

export function readCtrf(report: Fields): TestCase[] {
  const results = fields(report.results)
  const cases = listAt(results, 'tests').map((test): TestCase => {
    const status = test.status === 'other' ? otherStatusOf(test.rawStatus) : statusOf(test.status)
    const retried = test.flaky === true || count(test.retries) > 0
    return {
      id: joinNames([...[test.suite].flat().map(text), text(test.name)]),
      status: status === 'passed' && retried ? 'flaky' : status,
      message: text(test.message) || text(test.trace)
    }
  })
  return withUnlistedFailure(cases, count(fields(results.summary).failed) > 0)
}
