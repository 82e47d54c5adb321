/** Compares the train with models of its peers. See docs/performance.md. */
import {writeFileSync} from 'node:fs'
import {Command, InvalidArgumentError} from 'commander'
import {chartOf} from './chart.js'
import {measure} from './measure.js'
import {PEERS} from './peers.js'
import {reportOf} from './report.js'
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
  .option('--no-reports', 'name every failure after its job, as a gate without test reports does')
  .option('--chart <file>', 'also draw the mean times as SVG')
  .exitOverride(({exitCode}) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts<Options>()

const plan: [Workload, string[]][] = [
  ...WORKLOADS.map((workload): [Workload, string[]] => [workload, [...Object.keys(PEERS), 'each', 'batch']]),
  [MONOREPO, ['each', 'each-paths', 'batch', 'batch-paths']]
]
const rows = plan.flatMap(([workload, policies]) => {
  if (process.stderr.isTTY) console.error(`Simulating ${workload.name}`)
  // With a run for each of its gates, a seed of the monorepo is as much work as that many of the others.
  const seeds = Math.ceil(options.seeds / workload.ciMinutes.length)
  return policies.map(policy => measure({...workload, anonymous: !options.reports}, policy, {...options, seeds}))
})
if (options.chart) writeFileSync(options.chart, chartOf(rows))
console.log(options.json ? JSON.stringify(rows, undefined, 2) : reportOf(rows))
