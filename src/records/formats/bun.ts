/** Reads the console output of `bun test`. */
import {checkLimit} from '../limits.js'
import {
  joinNames,
  outsideTests,
  statusTable,
  UnreadableReportError,
  withUnlistedFailure,
  type TestCase
} from '../report.js'

/** With colours on, symbols stand in for the words. */
const ROW = /^(?:\((pass|fail|skip|todo)\)|([✓✗»✎])) (.*)$/
const statusOf = statusTable({passed: ['pass', '✓'], skipped: ['skip', 'todo', '»', '✎']})
const BANNER = /^bun test v\d/
const FILE = /^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$/
const RECAP = /^\d+ tests? (?:failed|skipped|todo):$/
const TOTAL = /^ *(\d+) (pass|fail|errors?)$/
const END = /^Ran \d+ tests? across \d+ files?\./
const MESSAGE_LINES = 12

export function isBunLog(text: string): boolean {
  return /^(?:bun test v\d|Ran \d+ tests? across \d+ files?\.|\((?:pass|fail)\) )/m.test(text)
}

/** What `bun test` prints. The log may hold several runs, and each must reach its summary. */
export function readBunLog(lines: string[]): TestCase[] {
  const runs: TestCase[][] = []
  let start = 0
  let total = 0
  lines.forEach((line, index) => {
    if (!END.test(line)) return
    const run = readRun(lines.slice(start, index))
    total += run.length
    checkLimit('cases', total, 'The number of test cases')
    runs.push(run)
    start = index + 1
  })
  const unfinished = lines.slice(start).some(line => BANNER.test(line) || ROW.test(line) || FILE.test(line))
  if (runs.length === 0 || unfinished)
    throw new UnreadableReportError('The log is cut short: it has no closing "Ran" line.')
  return runs.flat()
}

function readRun(lines: string[]): TestCase[] {
  if (lines.filter(line => BANNER.test(line)).length > 1)
    throw new UnreadableReportError('A run in the log never ends.')
  const totals = new Map<string | undefined, number>()
  for (const match of lines.map(line => TOTAL.exec(line))) if (match) totals.set(match[2], Number(match[1]))
  if (!totals.has('pass') || !totals.has('fail')) throw new UnreadableReportError('The log has no totals.')
  const cases = readRows(lines)
  // The quieter reporters print no row for a pass.
  const unlisted = (totals.get('pass') ?? 0) - cases.filter(test => ['passed', 'flaky'].includes(test.status)).length
  checkLimit('cases', unlisted, 'The number of test cases')
  for (let index = 0; index < unlisted; index++) cases.push({id: '(unlisted)', status: 'passed'})
  return withUnlistedFailure(
    cases,
    ['fail', 'error', 'errors'].some(key => totals.get(key))
  )
}

function readRows(lines: string[]): TestCase[] {
  const cases: TestCase[] = []
  let [file, from, inRecap] = ['', 0, false]
  for (const [index, line] of lines.entries()) {
    const [row, heading] = [ROW.exec(line), FILE.exec(line)]
    if (row && !inRecap) {
      const [status, title] = [statusOf(row[1] ?? row[2]), row[3] ?? '']
      const name = title.replace(/(?: \(attempt \d+\)| \[[\d.]+m?s\]){1,2}$/, '')
      const retried = title.includes('(attempt ', name.length)
      const message = status === 'failed' ? messageBetween(lines, from, index) : undefined
      cases.push({id: joinNames([file, name]), status: status === 'passed' && retried ? 'flaky' : status, message})
    } else if (heading && !row) [file, inRecap] = [heading[1] ?? '', false]
    else if (line === '# Unhandled error between tests') {
      cases.push(outsideTests(file, lines.slice(index, index + MESSAGE_LINES).find(isErrorLine) ?? line))
    }
    // A long run ends by listing its skips and failures again.
    else if (RECAP.test(line)) inRecap = true
    if (row || heading) from = index + 1
  }
  return cases
}

/** An error comes before its row, after an excerpt of the source. A timeout is noted below the row. */
function messageBetween(lines: string[], from: number, row: number): string {
  const below = lines[row + 1] ?? ''
  if (below.startsWith('  ^ ')) return below.slice(4)
  const above = lines.slice(from, row)
  const start = Math.max(0, above.findIndex(isErrorLine))
  return above.slice(start, start + MESSAGE_LINES).join('\n')
}

function isErrorLine(line: string): boolean {
  return /^(?:error|\w*Error):/.test(line)
}
