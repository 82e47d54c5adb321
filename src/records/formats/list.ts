/** Reads merge-train's own JSON list of tests. */
import {listAt, text, type Fields} from '../json.js'
import {statusTable, UnreadableReportError, type TestCase} from '../report.js'

const statusOf = statusTable({passed: ['pass', 'passed'], skipped: ['skip', 'skipped']})

/** merge-train's own format, for scripts: `{"tests": [{"id", "status", "message"}]}`. */
export function readList(report: Fields): TestCase[] {
  return listAt(report, 'tests').map((test, index) => {
    const id = text(test.id) || text(test.name)
    if (id === '') throw new UnreadableReportError(`Item ${index + 1} of "tests" has no "id".`)
    const word = text(test.status)
    const unknown = /^fail(?:ed)?$/.test(word) ? '' : `The status "${word}" is not pass, passed, skip or skipped.`
    return {id, status: statusOf(test.status), message: text(test.message) || unknown}
  })
}
