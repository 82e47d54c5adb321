/** Reads Playwright's JSON reports. */
import {count, fields, listAt, optionalListAt, text, type Fields} from '../json.js'
import {checkLimit} from '../limits.js'
import {joinNames, outsideTests, StoppedEarlyError, statusTable, withUnlistedFailure, type TestCase} from '../report.js'

const statusOf = statusTable({passed: ['expected'], flaky: ['flaky'], skipped: ['skipped']})

interface Located {
  titles: string[]
  test: Fields
}

export function readPlaywright(report: Fields): TestCase[] {
  const tests = listAt(report, 'suites').flatMap(suite => testsIn(suite, []))
  // These errors are the only sign that a spec failed to load, or that the global setup or teardown threw.
  const errors = optionalListAt(report, 'errors').map(error => {
    return outsideTests(text(fields(error.location).file), text(error.message))
  })
  const cases = withUnlistedFailure([...tests.map(caseOf), ...errors], count(fields(report.stats).unexpected) > 0)
  if (tests.some(({test}) => lastResult(test).status === 'interrupted')) {
    throw new StoppedEarlyError('The run was interrupted.', cases)
  }
  return cases
}

function testsIn(suite: Fields, outer: string[]): Located[] {
  const titles = [...outer, text(suite.title)]
  checkLimit('depth', titles.length, 'The depth of the suites')
  const own = optionalListAt(suite, 'specs').flatMap(spec => {
    return listAt(spec, 'tests').map(test => ({titles: [...titles, text(spec.title)], test}))
  })
  return [...own, ...optionalListAt(suite, 'suites').flatMap(inner => testsIn(inner, titles))]
}

/** The test's status decides, not its results: a failure may be expected, and a pass may not be. */
function caseOf({titles, test}: Located): TestCase {
  const project = text(test.projectName)
  const expectedFailure = test.status === 'expected' && test.expectedStatus !== 'passed' && 'expectedStatus' in test
  const result = lastResult(test)
  const outcome = `Expected the outcome "${text(test.expectedStatus)}", but it was "${text(result.status)}".`
  return {
    id: joinNames([project && `[${project}]`, ...titles]),
    status: expectedFailure ? 'skipped' : statusOf(test.status),
    message: text(fields(result.error).message) || outcome
  }
}

function lastResult(test: Fields): Fields {
  return optionalListAt(test, 'results').at(-1) ?? {}
}
