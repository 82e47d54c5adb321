/** Reads JUnit XML, in the dialects of many test runners. */
import {asSkipped, isTestFilePath, skipIdleGoParents} from '../placeholders.js'
import {isExecuted, isFailed, joinNames, outsideTests, StoppedEarlyError, withUnlistedFailure} from '../report.js'
import type {Status, TestCase} from '../report.js'
import type {Element} from '../xml.js'

const FAILURES = new Set(['failure', 'error', 'rerunfailure', 'rerunerror'])
const RETRIES = new Set(['flakyfailure', 'flakyerror'])
const UNREAD = new Set(['properties', 'system-out', 'system-err', '#comment'])
const FAILED_STATUS = /^(?:fail|error|timeout|timedout|abort|broken|crash)/i
const SKIPPED_STATUS = /^(?:notrun|disabled|skip|ignored|pending|suppressed)/i
/** CTest fails the run for these, yet writes them as skips. */
const COULD_NOT_START = /^(?:Unable to find executable|Required Files Missing|Fixture dependency failed|Failed to )/

interface Tally {
  cases: TestCase[]
  failed: number
  /** Elements that a header may have counted as failures although their case did not fail. */
  tolerated: number
  nameless: boolean
  /** node:test wrote the report. */
  isNode: boolean
  /** How many passes stood for a file in which nothing ran. */
  idleFiles: number
}

export function readJunit(root: Element): TestCase[] {
  const comments = root.children('#comment').map(comment => comment.text().trim())
  const passes = comments.find(comment => /^pass \d+$/.test(comment))
  const tally: Tally = {cases: [], failed: 0, tolerated: 0, nameless: false, isNode: passes !== undefined, idleFiles: 0}
  readSuite(root, tally)
  // node:test writes an empty suite as a passing case, and leaves it out of the count in its closing comments.
  const found = passes === `pass ${tally.idleFiles}` ? tally.cases.map(asSkipped) : skipIdleGoParents(tally.cases)
  // It shows a parent that failed after its subtests passed only in those comments.
  const cases = withUnlistedFailure(
    found,
    comments.some(comment => /^(?:fail|cancelled) [1-9]\d*$/.test(comment))
  )
  if (tally.nameless)
    throw new StoppedEarlyError('A test case has no name, which is how an interrupted run ends.', cases)
  return cases
}

function readSuite(suite: Element, tally: Tally): void {
  const before = {failed: tally.failed, tolerated: tally.tolerated}
  const scope = suite.name === 'testsuite' ? (suite.attribute('name') ?? '') : ''
  const countsNothing = suite.attribute('tests') === '0'
  for (const child of suite.children()) {
    if (child.name === 'testcase') readCase(child, countsNothing, tally)
    else if (FAILURES.has(child.name)) add(outsideTests(scope, describe(child)), tally)
    else if (!UNREAD.has(child.name)) readSuite(child, tally)
  }
  // A suite's totals can be too high or too low, so they are used only to reveal a failure that no case shows.
  const claimed = suite.count('failures') + suite.count('errors')
  if (tally.failed === before.failed && claimed > tally.tolerated - before.tolerated) {
    add(outsideTests(scope, `The suite counts ${claimed} failed, but lists no failed test.`), tally)
  }
}

function readCase(element: Element, uncounted: boolean, tally: Tally): void {
  const children = element.children()
  // Bun leaves the class name empty outside a `describe`, and the file is then all that tells tests apart.
  const owner = element.attribute('classname') === '' ? element.attribute('file') : element.attribute('classname')
  const id = joinNames([owner?.trim(), element.attribute('name')?.trim()], '.')
  const failures = children.filter(child => FAILURES.has(child.name))
  const retries = children.filter(child => RETRIES.has(child.name)).length
  const skip = children.find(child => child.name === 'skipped')
  let status = statusOf(element, failures.length > 0, skip)
  if (status === 'passed' && retries > 0) status = 'flaky'
  // jest-junit writes a todo as a pass that took no time, and leaves it out of the header.
  if (status === 'passed' && uncounted && element.attribute('time') === '0') status = 'skipped'
  if (status === 'passed' && tally.isNode && standsForFile(element)) {
    status = 'skipped'
    tally.idleFiles++
  }
  if (status !== 'failed') tally.tolerated += failures.length + retries
  if (id === '') tally.nameless = true
  const cause = status === 'failed' ? (failures[0] ?? skip) : undefined
  const index = tally.cases.length
  const test = {id, status, message: cause && describe(cause)}
  add(test, tally)
  for (const child of children) {
    if (child.name === 'testcase') readCase(child, false, tally)
    if (child.name === 'testsuite') readSuite(child, tally)
  }
  const nested = tally.cases.slice(index + 1)
  if (nested.length > 0 && !nested.some(isExecuted)) tally.cases[index] = asSkipped(test)
}

/** Newer versions of node:test give each case's file, which settles whether its name is that file's. */
function standsForFile(element: Element): boolean {
  const [name = '', file] = ['name', 'file'].map(key => element.attribute(key)?.replaceAll('\\', '/'))
  return file === undefined ? isTestFilePath(name) : `/${file}`.endsWith(`/${name.replace(/^(?:\.{0,2}\/)+/, '')}`)
}

function statusOf(element: Element, hasFailure: boolean, skip: Element | undefined): Status {
  const reason = skip?.attribute('message') ?? ''
  // node:test's todo and Catch2's [!mayfail] are allowed to fail. Any other failure outranks a skip.
  if (skip?.attribute('type') === 'todo' || reason.endsWith('!mayfail')) return 'skipped'
  const words = [element.attribute('status') ?? '', element.attribute('result') ?? '']
  if (hasFailure || words.some(word => FAILED_STATUS.test(word))) return 'failed'
  if (words[0] === 'notrun' && COULD_NOT_START.test(reason)) return 'failed'
  return skip || words.some(word => SKIPPED_STATUS.test(word)) ? 'skipped' : 'passed'
}

function add(test: TestCase, tally: Tally): void {
  tally.cases.push(test)
  if (isFailed(test)) tally.failed++
}

function describe(failure: Element): string {
  const [summary, detail] = [failure.attribute('message')?.trim() ?? '', failure.text().trim()]
  return detail.includes(summary) ? detail : joinNames([summary, detail], '\n')
}
