/** Compares the train with models of its peers. See docs/performance.md. */
import {fork} from 'node:child_process'
import {once} from 'node:events'
import {writeFileSync} from 'node:fs'
import {availableParallelism} from 'node:os'
import {Command, InvalidArgumentError} from 'commander'
import {chartOf} from './chart.js'
import type {Row} from './measure.js'
import {PEERS} from './peers.js'
import {reportOf} from './report.js'
import type {Task} from './worker.js'
import {MONOREPO, WORKLOADS, type Workload} from './workloads.js'

interface Options {
  json?: boolean
  firstSeed: number
  seeds: number
  changes: number
  reports: boolean
  chart?: string
}

const atLeast = (least: number) => (text: string) => {
  if (!/^\d{1,9}$/.test(text) || Number(text) < least)
    throw new InvalidArgumentError(`Give a whole number from ${least}.`)
  return Number(text)
}

const options = new Command('npm run -s bench --')
  .option('--json', 'print the rows as JSON')
  .option('--first-seed <number>', 'the first of the seeds', atLeast(0), 1)
  .option('--seeds <number>', 'how many seeds to pool', atLeast(1), 20)
  .option('--changes <number>', 'pull requests for each seed', atLeast(10), 1000)
  .option('--no-reports', 'give `each` and `batch` neither reports nor logs, so that a failure shows only its job')
  .option('--chart <file>', 'also draw the mean times as SVG')
  .exitOverride(({exitCode}) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts<Options>()

const plan: [Workload, string[]][] = [
  ...WORKLOADS.map((each): [Workload, string[]] => [
    each,
    [...Object.keys(PEERS), 'each', 'batch', 'batch-no-reports']
  ]),
  [MONOREPO, ['each', 'each-paths', 'batch', 'batch-paths']]
]
const tasks = plan.flatMap(([workload, policies]) => {
  // With a run for each of its gates, a seed of the monorepo is as much work as that many of the others.
  const seeds = Math.ceil(options.seeds / workload.ciMinutes.length)
  const {firstSeed, changes, reports} = options
  return policies.map((policy): Task => ({workload, policy, sample: {firstSeed, seeds, changes, isBlind: !reports}}))
})

const rows: Row[] = []
const waiting = [...tasks.entries()]

/** The slowest tasks are the last, so they are taken first. */
async function work(): Promise<void> {
  const worker = fork(new URL('worker.ts', import.meta.url))
  worker.on('exit', code => code && process.exit(code))
  for (let next; (next = waiting.pop());) {
    const [index, task] = next
    if (process.stderr.isTTY) console.error(`Simulating ${task.policy} on ${task.workload.name}`)
    worker.send(task)
    rows[index] = (await once(worker, 'message'))[0] as Row
  }
  worker.disconnect()
}

await Promise.all(Array.from({length: availableParallelism()}, work))
if (options.chart) writeFileSync(options.chart, chartOf(rows))
console.log(options.json ? JSON.stringify(rows, undefined, 2) : reportOf(rows))
