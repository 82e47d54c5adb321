/** Recognizes the passing cases that runners write for a file or a parent test in which nothing ran. */
import {LIMITS} from './limits.js'
import {isExecuted, type TestCase} from './report.js'

const SCRIPT = /\.[cm]?[jt]sx?$/
const ABSOLUTE = /^(?:[A-Za-z]:)?[\\/]/
const TEST_FILE = /(?:^|[\\/._-])(?:test|spec)s?[\\/._-]/
const GO_SUBTEST = /(?:^|\.)(?:Test|Fuzz|Benchmark)[^\s./]*\//

/** Whether a name is a script's path, as opposed to a sentence that ends in one. */
export const isScriptPath = (name: string): boolean =>
  SCRIPT.test(name) && (ABSOLUTE.test(name) || !/^[^\\/]*\s/.test(name))

/** node:test reports a file in which no test ran as a passing test, named by the file's path. */
export const isTestFilePath = (name: string): boolean =>
  isScriptPath(name) && (ABSOLUTE.test(name) || TEST_FILE.test(name))

export const asSkipped = (test: TestCase): TestCase => (test.status === 'passed' ? {...test, status: 'skipped'} : test)

/** `pkg.TestA` and `pkg.TestA/b` for `pkg.TestA/b/c`. */
function goParents({id}: TestCase): string[] {
  const match = id.includes('/') ? GO_SUBTEST.exec(id) : null
  const parents: string[] = []
  let end = match ? match.index + match[0].length - 1 : -1
  for (; end >= 0 && parents.length < LIMITS.depth; end = id.indexOf('/', end + 1)) parents.push(id.slice(0, end))
  return parents
}

/** Go passes a test whose subtests were all skipped. It counts as skipped too. */
export function skipIdleGoParents(cases: TestCase[]): TestCase[] {
  const idle = new Set(cases.filter(test => !isExecuted(test)).flatMap(goParents))
  if (idle.size === 0) return cases
  const executed = cases.filter(test => test.status === 'failed' || (isExecuted(test) && !idle.has(test.id)))
  for (const test of executed) for (const parent of goParents(test)) idle.delete(parent)
  return cases.map(test => (idle.has(test.id) ? asSkipped(test) : test))
}
