/** Reads Visual Studio's TRX reports. */
import {isFailed, joinNames, statusTable, UnreadableReportError, withUnlistedFailure, type TestCase} from '../report.js'
import type {Element} from '../xml.js'

const statusOf = statusTable({passed: ['Passed', 'Warning', 'Completed'], skipped: ['NotExecuted', 'Inconclusive']})
const FAILURE_COUNTERS = ['failed', 'error', 'timeout', 'aborted']

/** Visual Studio's format, written by `dotnet test --logger trx`. */
export function readTrx(run: Element): TestCase[] {
  const summary = run.find('resultsummary')
  if (!summary) throw new UnreadableReportError('The run has no ResultSummary, so it did not finish.')
  const definitions = run.find('testdefinitions')?.children() ?? []
  const classes = new Map(definitions.map(test => [test.attribute('id'), classOf(test)]))
  const cases = run.children('results').flatMap(results => readResults(results, classes))
  const counted = FAILURE_COUNTERS.some(name => summary.find('counters')?.count(name))
  // A crashed test host shows only here.
  const errors = summary.find('runinfos')?.children('runinfo') ?? []
  const error = errors.find(info => info.attribute('outcome') === 'Error')
  return withUnlistedFailure(
    cases,
    counted || statusOf(summary.attribute('outcome')) === 'failed',
    error?.find('text')?.text()
  )
}

function classOf(definition: Element): string {
  // Older versions add the assembly and its version after a comma.
  return definition.find('testmethod')?.attribute('className')?.split(',')[0] ?? ''
}

function readResults(results: Element | undefined, classes: Map<string | undefined, string>): TestCase[] {
  const elements = results?.children().filter(child => child.name !== '#comment') ?? []
  return elements.flatMap(result => {
    const [name, owner] = [result.attribute('testName') ?? '', classes.get(result.attribute('testId')) ?? '']
    const own: TestCase = {
      id: name.startsWith(`${owner}.`) ? name : joinNames([owner, name], '.'),
      status: statusOf(result.attribute('outcome')),
      message: result.find('output', 'errorinfo', 'message')?.text()
    }
    // The rows of a data-driven test sit inside a result that sums them up.
    const rows = readResults(result.find('innerresults'), classes)
    return rows.length === 0 || (isFailed(own) && !rows.some(isFailed)) ? [...rows, own] : rows
  })
}
