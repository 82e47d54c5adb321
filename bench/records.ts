/** Times `merge-train records` on generated reports, as a whole process. See docs/records.md. */
import {spawnSync} from 'node:child_process'
import {mkdtempSync, rmSync, statSync, writeFileSync} from 'node:fs'
import {cpus, loadavg, tmpdir} from 'node:os'
import {join} from 'node:path'

const CLI = join(process.env.MERGE_TRAIN_DIST ?? 'dist', 'cli', 'index.js')
const [SMALL, LARGE] = [10_000, 100_000]
const RUNS = 5
const CASES_A_SUITE = 100
/** Growth is the large report's CPU time over the small one's. Ten times the cases may cost ten times as much. */
const TARGET = {seconds: 3, peakMb: 450, growth: LARGE / SMALL}
const PROBE = `process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`

interface Measure {
  seconds: number
  cpuSeconds: number
  peakMb: number
}

/** The first case of each suite fails. */
function fails(index: number): boolean {
  return index % CASES_A_SUITE === 0
}

function junitCase(index: number): string {
  const name = `totals &quot;order ${index}&quot; when tax &lt; price &amp; stock &gt; 0`
  const failure = fails(index) ? `<failure message="expected 1 to be 2">at total (cart.ts:${index})</failure>` : ''
  const output = ['opened', 'priced', 'closed'].map(
    verb => `2026-01-01T00:00:00.000Z INFO shop.cart ${verb} order &quot;${index}&quot; for a guest`
  )
  const attributes = `classname="shop.cart.Suite${Math.floor(index / CASES_A_SUITE)}" name="${name}" time="0.012"`
  return `<testcase ${attributes}>${failure}<system-out>${output.join('\n')}</system-out></testcase>\n`
}

function jestCase(index: number): object {
  const title = `totals "order ${index}" when tax < price & stock > 0, for a guest who pays by card`
  return {
    ancestorTitles: ['shop', 'cart'],
    duration: 12,
    failureDetails: [],
    failureMessages: fails(index) ? ['expected 1 to be 2'] : [],
    fullName: `shop cart ${title}`,
    invocations: 1,
    location: null,
    numPassingAsserts: 1,
    retryReasons: [],
    status: fails(index) ? 'failed' : 'passed',
    title
  }
}

function suitesOf(cases: number): number[][] {
  const range = (length: number): number[] => Array.from({length}, (_, index) => index)
  return range(cases / CASES_A_SUITE).map(suite => range(CASES_A_SUITE).map(index => suite * CASES_A_SUITE + index))
}

const FORMATS: Record<string, (cases: number) => string> = {
  'JUnit XML': cases => {
    const suites = suitesOf(cases).map(
      suite => `<testsuite failures="1">\n${suite.map(junitCase).join('')}</testsuite>`
    )
    return `<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>${suites.join('\n')}</testsuites>\n`
  },
  'Jest JSON': cases => {
    const testResults = suitesOf(cases).map((suite, index) => ({
      name: `/home/runner/work/shop/shop/test/cart${index}.test.ts`,
      status: 'failed',
      assertionResults: suite.map(jestCase)
    }))
    return JSON.stringify({success: false, testResults})
  }
}

function measureOnce(file: string, cases: number): Measure {
  const start = performance.now()
  const args = ['--import', `data:text/javascript,${PROBE}`, CLI, 'records', '--json', file]
  const run = spawnSync(process.execPath, args, {encoding: 'utf8'})
  const seconds = (performance.now() - start) / 1000
  const answer = JSON.parse(run.stdout || '{}') as {executed?: number; failed?: number}
  if (answer.executed !== cases || answer.failed !== cases / CASES_A_SUITE) {
    throw new Error(`The report was misread: ${run.stdout.slice(0, 300)}${run.stderr}`)
  }
  const usage = JSON.parse(run.stderr) as NodeJS.ResourceUsage
  return {seconds, cpuSeconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6, peakMb: (usage.maxRSS * 1024) / 1e6}
}

function measure(folder: string, format: string, report: string, cases: number): Measure {
  const file = join(folder, 'report')
  writeFileSync(file, report)
  const runs = Array.from({length: RUNS}, () => measureOnce(file, cases))
  const sorted = (key: keyof Measure): number[] => runs.map(run => run[key]).sort((a, b) => a - b)
  const median = (key: keyof Measure): number => sorted(key)[Math.floor(RUNS / 2)] ?? NaN
  const result = {seconds: median('seconds'), cpuSeconds: median('cpuSeconds'), peakMb: Math.max(...sorted('peakMb'))}
  const cells = [
    format,
    cases.toLocaleString('en-US'),
    `${(statSync(file).size / 1e6).toFixed(1)} MB`,
    `${result.seconds.toFixed(2)} s`,
    `${result.cpuSeconds.toFixed(2)} s`,
    `${result.peakMb.toFixed(0)} MB`
  ]
  console.log(`| ${cells.join(' | ')} |`)
  return result
}

const folder = mkdtempSync(join(tmpdir(), 'merge-train-bench-'))
const misses: string[] = []
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}\n`)
console.log('| Format | Cases | Size | Time | CPU time | Peak memory |\n| --- | --- | --- | --- | --- | --- |')
try {
  for (const [format, write] of Object.entries(FORMATS)) {
    const small = measure(folder, format, write(SMALL), SMALL)
    const large = measure(folder, format, write(LARGE), LARGE)
    const found = {...large, growth: large.cpuSeconds / small.cpuSeconds}
    for (const key of ['seconds', 'peakMb', 'growth'] as const) {
      if (found[key] > TARGET[key]) misses.push(`${format}: ${key} is ${found[key].toFixed(2)}, over ${TARGET[key]}`)
    }
  }
} finally {
  rmSync(folder, {recursive: true})
}
console.log(`\n${misses.join('\n') || 'Every target is met.'}`)
process.exitCode = misses.length > 0 ? 1 : 0
