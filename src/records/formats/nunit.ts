/** Reads NUnit's XML reports. */
import {isFailed, outsideTests, statusTable, type TestCase} from '../report.js'
import type {Element} from '../xml.js'

const statusOf = statusTable({passed: ['Passed', 'Warning'], skipped: ['Skipped', 'Inconclusive']})

/** NUnit 3 and later. The run and its suites have one shape. */
export function readNunit(suite: Element): TestCase[] {
  const cases = suite.children().flatMap(child => {
    if (child.name === 'test-suite') return readNunit(child)
    return child.name === 'test-case' ? [readCase(child)] : []
  })
  const failed = suite.attribute('result')?.startsWith('Failed') || isInvalid(suite) || suite.count('failed') > 0
  if (!failed || cases.some(isFailed)) return cases
  // An assembly's full name is its absolute path.
  const scope = suite.attribute(suite.attribute('type') === 'Assembly' ? 'name' : 'fullname') ?? ''
  return [...cases, outsideTests(scope, messageIn(suite) ?? 'The suite failed, but lists no failed test.')]
}

function readCase(test: Element): TestCase {
  const id = test.attribute('fullname') ?? test.attribute('name') ?? ''
  return {id, status: isInvalid(test) ? 'failed' : statusOf(test.attribute('result')), message: messageIn(test)}
}

function isInvalid(element: Element): boolean {
  return element.attribute('label') === 'Invalid'
}

function messageIn(element: Element): string | undefined {
  return (element.find('failure', 'message') ?? element.find('reason', 'message'))?.text()
}
