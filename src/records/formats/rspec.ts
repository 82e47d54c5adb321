/** Reads RSpec's JSON reports. */
import {count, fields, listAt, text, type Fields} from '../json.js'
import {joinNames, outsideTests, statusTable, withUnlistedFailure, type TestCase} from '../report.js'

const statusOf = statusTable({passed: ['passed'], skipped: ['pending']})

export function readRspec(report: Fields): TestCase[] {
  // RSpec's own id is a position in the file, which moves when an example is added above.
  const cases = listAt(report, 'examples').map((example): TestCase => ({
    id: joinNames([text(example.file_path).replace(/^\.\//, ''), text(example.full_description)]),
    status: statusOf(example.status),
    message: text(fields(example.exception).message)
  }))
  const summary = fields(report.summary)
  if (count(summary.errors_outside_of_examples_count) > 0) cases.push(outsideTests('', text(report.messages)))
  return withUnlistedFailure(cases, count(summary.failure_count) > 0)
}
