/** Plays large repositories against the quota of GITHUB_TOKEN, in memory. A step that fails ends the measurement. */
import type {JobResult, LoggedRequest, RunHandle} from '../../sandbox/index.js'
import {groupBy} from '../../src/train/attempts.js'
import {MINUTE_MS} from '../workloads.js'
import {apiRequests, Rig, workflow, type RigOptions} from './rig.js'

/** From a tick's dispatch to its first step. */
const RUNNER_START_MS = 15_000
const HOUR_MS = 60 * MINUTE_MS
const REPORT = {'report.xml': '<testsuite><testcase name="ok"/></testsuite>'}

interface Load extends Partial<Pick<RigOptions, 'policy' | 'extraFiles'>> {
  /** The minutes at which a pull request is opened and labelled. */
  arrivals: number[]
  /** It ends sooner if all have landed. */
  hours: number
  /** How long a run takes. By default, 20. */
  minutes?: (run: RunHandle) => number
  jobs?: JobResult[]
  prepare?: (rig: Rig) => void
}

interface Played {
  /** The minute of each landing. */
  landings: number[]
  /** The API requests of each tick. */
  ticks: LoggedRequest[][]
  /** The problems that the ticks reported, each with the minute at which it first was. */
  warnings: Record<string, number>
}

const tenths = (number: number): number => Math.round(10 * number) / 10
const range = (length: number): number[] => Array.from({length}, (_, index) => index)
const median = (numbers: number[]): number | undefined => numbers.toSorted((a, b) => a - b)[numbers.length >> 1]
const pointsOf = (requests: LoggedRequest[], kind?: string): number =>
  requests.reduce((sum, request) => sum + (request.kind === (kind ?? request.kind) ? request.points : 0), 0)

/** The stand-in moves its clock for each act of a person and each job. These are to happen at one moment. */
function atOnce({github: {clock}}: Rig, acts: () => void): void {
  const advance = clock.advance.bind(clock)
  clock.advance = () => undefined
  acts()
  clock.advance = advance
}

function play(load: Load): Promise<Played> {
  const {policy = {}, extraFiles, minutes = () => 20, jobs = [{name: 'test', artifacts: {junit: REPORT}}]} = load
  return Rig.use({inMemory: true, files: 2500, policy, extraFiles}, async rig => {
    const {clock, quirks} = rig.github
    quirks.terse = true
    atOnce(rig, () => load.prepare?.(rig))
    clock.advance(HOUR_MS)
    const startMs = clock.now()
    const minute = (): number => (clock.now() - startMs) / MINUTE_MS
    const coming = [...load.arrivals]
    const endings = new Map<number, number>()
    const played: Played = {landings: [], ticks: [], warnings: {}}
    let isWoken = false
    const catchUp = (): void =>
      atOnce(rig, () => {
        for (; (coming[0] ?? Infinity) <= minute(); coming.shift()) isWoken = Boolean(rig.ask())
        for (const run of rig.gateRuns()) {
          if (!endings.has(run.id)) for (const {name} of jobs) run.startJob({name})
          if (!endings.has(run.id)) endings.set(run.id, minute() + minutes(run))
          if (minute() >= (endings.get(run.id) ?? 0)) run.finish({jobs})
        }
      })
    rig.github.intercept(/\/merge$/, {times: Infinity, after: () => played.landings.push(tenths(minute()))})
    rig.github.intercept(/dispatches$/, {times: Infinity, after: catchUp})
    rig.pass = ms => {
      clock.advance(ms)
      catchUp()
    }
    catchUp()
    for (let hourly = 60; minute() < 60 * load.hours && played.landings.length < load.arrivals.length;) {
      rig.pass(RUNNER_START_MS)
      if (!isWoken && !rig.dispatched() && minute() < hourly) continue
      if (minute() >= hourly) hourly += 60
      isWoken = false
      const fromMinute = tenths(minute())
      const {requests, problems} = await rig.tick('10m')
      played.ticks.push(apiRequests(requests))
      for (const code of problems) played.warnings[code] ??= fromMinute
    }
    return played
  })
}

function figures({landings, ticks, warnings}: Played): object {
  const all = ticks.flat()
  const routes = groupBy(all, ({route}) => route.replace('/repos/{owner}/{repo}', ''))
  return {
    landed: landings.length,
    firstMinute: landings[0],
    lastMinute: landings.at(-1),
    ticks: ticks.length,
    rest: pointsOf(all, 'rest'),
    graphqlPoints: pointsOf(all, 'graphql'),
    perLanded: tenths(pointsOf(all) / landings.length),
    warnings,
    byRoute: Object.fromEntries([...routes].map(([route, requests]) => [route, pointsOf(requests)]))
  }
}

/** Ten pull requests, and a gate of 256 jobs that each upload a report. */
export async function matrix(): Promise<object> {
  const shards = range(256)
  const played = await play({
    policy: {gates: {test: {workflow: 'ci.yml', artifacts: 'junit-*'}}},
    extraFiles: {'.github/workflows/ci.yml': workflow({test: {strategy: {matrix: {shard: shards}}}})},
    jobs: shards.map(shard => ({name: `test (${shard})`, artifacts: {[`junit-${shard}`]: REPORT}})),
    minutes: run => 18 + (run.id % 5),
    arrivals: range(10).map(() => 0),
    hours: 6
  })
  return figures(played)
}

/** Ten pull requests, this many minutes apart, and ten gates of 4 to 24 minutes with a report each. */
export async function manyGates(minutesApart: number): Promise<object> {
  const names = range(10).map(index => `g${index}`)
  const played = await play({
    policy: {gates: Object.fromEntries(names.map(name => [name, {workflow: `${name}.yml`, artifacts: 'junit'}]))},
    extraFiles: Object.fromEntries(names.map(name => [`.github/workflows/${name}.yml`, workflow({test: {}})])),
    minutes: run => 4 + 2 * Number(run.workflow[1]) + (run.id % 5) * 0.4,
    arrivals: range(10).map(index => index * minutesApart),
    hours: 4
  })
  return figures(played)
}

/** Two hours in which twenty pull requests an hour are labelled, beside this many that nobody asks for. */
export async function openPulls(count: number): Promise<object> {
  const played = await play({
    prepare({repo}) {
      for (const index of range(count)) repo.openPull({head: `idle-${index}`, files: {[`idle/${index}`]: ''}})
    },
    arrivals: range(40).map(index => 3 * index),
    hours: 2
  })
  const [first, ...later] = played.ticks.map(tick => pointsOf(tick))
  return {firstTick: first, medianTick: median(later), largestLaterTick: Math.max(...later), ...figures(played)}
}

/** The first three hours after 500 pull requests are labelled at once. */
export async function flood(): Promise<object> {
  return figures(await play({arrivals: range(500).map(() => 0), hours: 3}))
}
