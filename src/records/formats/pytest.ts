/** Reads pytest's JSON reports. */
import {count, fields, optionalListAt, text, type Fields} from '../json.js'
import {outsideTests, StoppedEarlyError, statusTable, withUnlistedFailure, type TestCase} from '../report.js'

const statusOf = statusTable({passed: ['passed', 'xpassed'], flaky: ['rerun'], skipped: ['skipped', 'xfailed']})
const EXIT = {passed: 0, failed: 1, noTests: 5}

/** The format of the pytest-json-report plugin. */
export function readPytest(report: Fields): TestCase[] {
  const uncollected = optionalListAt(report, 'collectors').flatMap(uncollectedCases)
  const cases = [...optionalListAt(report, 'tests').map(caseOf), ...uncollected]
  // An interrupted test is listed as passed: only the exit code shows the interruption.
  if (!Object.values<unknown>(EXIT).includes(report.exitcode)) {
    throw new StoppedEarlyError(`pytest stopped early, with exit code ${text(report.exitcode)}.`, cases)
  }
  const summary = fields(report.summary)
  return withUnlistedFailure(cases, report.exitcode === EXIT.failed || count(summary.failed) + count(summary.error) > 0)
}

/** A module that failed or was skipped at collection is not among the tests. */
function uncollectedCases({nodeid, outcome, longrepr}: Fields): TestCase[] {
  if (outcome === 'failed') return [outsideTests(text(nodeid), text(longrepr))]
  return outcome === 'skipped' ? [{id: text(nodeid), status: 'skipped'}] : []
}

function caseOf(test: Fields): TestCase {
  const failure = [test.setup, test.call, test.teardown].map(fields).find(stage => stage.outcome === 'failed')
  return {
    id: text(test.nodeid),
    // The outcome stays `rerun` however the last attempt ended, so the stages decide.
    status: failure ? 'failed' : statusOf(test.outcome),
    message: text(fields(failure?.crash).message) || text(failure?.longrepr)
  }
}
