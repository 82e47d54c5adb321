/** `merge-train records`: shows how test reports are read. */
import {sep} from 'node:path'
import type {Command} from 'commander'
import type {Report, TestCase} from '../records/index.js'
import {examples, EXIT, print, printJson} from './output.js'

const MESSAGE_LINES = 5

export function registerRecords(program: Command): void {
  program
    .command('records')
    .summary('read test reports as the train would')
    .description('Read test reports as the train would. Exits with 0 only if every one is green.')
    .argument('<file...>', 'test reports, in any supported format')
    .option('--json', 'print one line of JSON for each file')
    .addHelpText('after', examples('merge-train records junit.xml', 'merge-train records --json reports/*.xml'))
    .action(showRecords)
}

async function showRecords(files: string[], options: {json?: boolean}): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const {readFileReport} = await import(/* webpackMode: "eager" */ '../records/index.js')
  const here = process.cwd() + sep
  for (const file of files) {
    const report = await readFileReport(file, file, [here])
    if (options.json) printJson(summarise(report))
    else print(describe(report))
    if (report.verdict !== 'green') process.exitCode = EXIT.badResult
  }
}

function withStatus(report: Report, status: TestCase['status']): TestCase[] {
  return report.cases.filter(test => test.status === status)
}

function totalsOf(report: Report): Record<string, number> {
  const skipped = withStatus(report, 'skipped').length
  return {
    executed: report.cases.length - skipped,
    failed: withStatus(report, 'failed').length,
    skipped,
    flaky: withStatus(report, 'flaky').length
  }
}

function summarise(report: Report): object {
  const {file, verdict, format, problem, foreign} = report
  const failedCases = withStatus(report, 'failed').map(test => test.id)
  const flakyCases = withStatus(report, 'flaky').map(test => test.id)
  return {file, verdict, format, ...totalsOf(report), failedCases, flakyCases, problem, foreign}
}

function describe(report: Report): string {
  const heading = `${report.file}: ${report.verdict}${report.format ? ` (${report.format})` : ''}`
  if (report.verdict === 'unreadable') return `${heading}\n  ${report.problem}`
  const totals = Object.entries(totalsOf(report)).map(([name, count]) => `${count} ${name}`)
  const failures = withStatus(report, 'failed').flatMap(({id, message = ''}) => {
    const lines = message.split('\n').filter(line => line.trim() !== '')
    return [`  failed  ${id}`, ...lines.slice(0, MESSAGE_LINES).map(line => `          | ${line}`)]
  })
  const flakes = withStatus(report, 'flaky').map(({id}) => `  flaky   ${id}`)
  return [`${heading}, ${totals.join(', ')}`, ...failures, ...flakes].join('\n')
}
