import {fork} from 'node:child_process'
import {once} from 'node:events'
import {availableParallelism} from 'node:os'
import {text} from 'node:stream/consumers'
import {Command, InvalidArgumentError, Option} from 'commander'
import {dearest, type Cost} from './check-cost.js'
import {commandLine, wholeNumber} from './options.js'
import {simulate} from './simulate.js'
import type {Mode, Violation} from './world.js'

/** A process takes about as long to warm up as this many seeds take. */
const SEEDS_A_JOB_MIN = 25

interface Options extends Mode {
  seeds: number
  firstSeed: number
  jobs: number

  json?: boolean
  trace?: boolean
  bail?: boolean
}

export interface Report {
  seeds: number
  faults: number
  landed: number
  violations: Violation[]
  ticks: number
  requests: number
  /** The most that one landing has cost. */
  worst: Cost
  faultsByKind: Record<string, number>
}

function pattern(source: string): RegExp {
  try {
    return new RegExp(source)
  } catch {
    throw new InvalidArgumentError('Use a regular expression.')
  }
}

function sum(parts: Report[]): Report {
  const total = (key: 'seeds' | 'faults' | 'landed' | 'ticks' | 'requests'): number =>
    parts.reduce((count, part) => count + part[key], 0)
  const kinds: Record<string, number> = {}
  for (const [kind, count] of parts.flatMap(part => Object.entries(part.faultsByKind)).sort())
    kinds[kind] = (kinds[kind] ?? 0) + count
  return {
    seeds: total('seeds'),
    faults: total('faults'),
    landed: total('landed'),
    violations: parts.flatMap(part => part.violations),
    ticks: total('ticks'),
    requests: total('requests'),
    worst: dearest(parts.map(({worst}) => worst)),
    faultsByKind: kinds
  }
}

async function playHere({
  seeds,
  firstSeed,
  faults,
  loseState,
  gates,
  trace: traces,
  bail,
  json
}: Options): Promise<Report[]> {
  const parts: Report[] = []
  for (let seed = firstSeed; seed < firstSeed + seeds; seed++) {
    const {trace, faults: faultsByKind, ...played} = await simulate(seed, {faults, loseState, gates})
    parts.push({...played, seeds: 1, faults: Object.values(faultsByKind).reduce((a, b) => a + b, 0), faultsByKind})
    if (traces) console.error(trace.join('\n'))
    if (!json) played.violations.forEach(show)
    if (bail && played.violations.length > 0) break
  }
  return parts
}

async function playElsewhere(options: Options, job: number, jobs: number): Promise<Report> {
  const [from = 0, to = 0] = [job, job + 1].map(share => Math.floor((options.seeds * share) / jobs))
  const args = ['--seeds', to - from, '--first-seed', options.firstSeed + from, '--jobs', 1, '--json']
  if (options.faults) args.push('--faults', options.faults.source)
  if (options.gates) args.push('--gates', options.gates)
  if (options.loseState) args.push('--lose-state')
  const child = fork(process.argv[1] ?? '', args.map(String), {stdio: ['ignore', 'pipe', 'inherit', 'ipc']})
  const [output] = await Promise.all([child.stdout && text(child.stdout), once(child, 'close')])
  const report = JSON.parse(output ?? '') as Report
  if (!options.json) report.violations.forEach(show)
  return report
}

function show({seed, rule, detail}: Violation): void {
  console.log(`seed ${seed}: ${rule}: ${detail}`)
}

const options = commandLine<Options>(
  new Command('simulate')
    .description('Plays the real steps against a faulty GitHub, and checks the promises. A seed replays exactly.')
    .option('--seeds <count>', 'how many seeds to play', wholeNumber(1), 100)
    .option('--first-seed <seed>', 'the seed to start with', wholeNumber(0), 1)
    .option('--jobs <count>', 'how many processes share the seeds', wholeNumber(1), availableParallelism())
    .option('--faults <pattern>', 'inject these kinds in every seed, and no others', pattern)
    .option('--lose-state', "delete the state's artifacts before every tick, and check safety only")
    .addOption(
      new Option('--gates <kind>', 'play this kind of gate in every seed').choices(['workflow', 'branch', 'draft'])
    )
    .option('--json', 'print the result as JSON')
    .option('--trace', 'print all that happens, on standard error')
    .option('--bail', 'stop at the first seed with a violation')
)
const jobs = options.trace || options.bail ? 1 : Math.min(options.jobs, Math.floor(options.seeds / SEEDS_A_JOB_MIN))
const shares = jobs > 1 ? Array.from({length: jobs}, (_, job) => playElsewhere(options, job, jobs)) : undefined
const report = sum(shares ? await Promise.all(shares) : await playHere(options))

const {seeds, faults, landed, violations, ticks, requests, worst} = report
if (options.json) console.log(JSON.stringify(report))
else {
  console.log(`${seeds} seeds, ${ticks} ticks, ${requests} requests, ${faults} faults, ${landed} landed.`)
  console.log(`At most ${worst.ticks} ticks, ${worst.runs} gate runs and ${worst.requests} requests for one landing.`)
  const replay = `To replay one, run again with --seeds 1 --first-seed ${violations[0]?.seed} --trace.`
  console.log(violations.length === 0 ? 'No violation.' : `Violations: ${violations.length}. ${replay}`)
}
if (violations.length > 0) process.exitCode = 1
