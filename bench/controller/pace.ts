/** Reports what the real steps make of the benchmark's world: their requests, and their time to land beside the benchmark's. */
import {groupBy} from '../../src/train/attempts.js'
import {playSeed} from '../measure.js'
import {MINUTE_MS, WORKLOADS, type Workload} from '../workloads.js'
import {playWorld, type Play, type Played} from './world.js'

type Options = Omit<Play, 'workload'>

const workloadNamed = (name: string): Workload => WORKLOADS.find(workload => workload.name === name) as Workload
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0)
const mean = (values: readonly number[]): number => sum(values) / values.length
const tenths = (value: number): number => Math.round(10 * value) / 10

/** What counts against the rate limits for each landing: REST requests and GraphQL points, waiting included. */
function costOf({requests, wakeJobs, landed, ticks}: Played): object {
  const byRoute = [...groupBy(requests, ({route}) => route.replace('/repos/{owner}/{repo}', ''))]
    .map(([route, own]): [string, number] => [route, sum(own.map(({points}) => points))])
    .concat([['the dispatch of the job "wake"', wakeJobs]])
    .sort(([, a], [, b]) => b - a)
  return {
    landed,
    requestsPerLanded: tenths(sum(byRoute.map(([, points]) => points)) / landed),
    ticksPerLanded: tenths(ticks / landed),
    byRoute: Object.fromEntries(byRoute.map(([route, points]) => [route, tenths(points / landed)]))
  }
}

/** The cost of the `agents` workload. */
export async function pace(options: Options): Promise<object> {
  return costOf(await playWorld({...options, workload: workloadNamed('agents')}))
}

/** The same changes with the same luck, through the real steps and in the benchmark. */
export async function compare(name: string, options: Options): Promise<object> {
  const workload = workloadNamed(name)
  const {verify, seed, prs} = options
  const played = await playWorld({...options, workload})
  const [realMs, benchmarkMs] = [mean(played.waitsMs), mean(playSeed(workload, verify, seed, prs).waitsMs)]
  return {
    meanMin: tenths(realMs / MINUTE_MS),
    benchmarkMeanMin: tenths(benchmarkMs / MINUTE_MS),
    gapPercent: tenths(100 * (realMs / benchmarkMs - 1)),
    wronglyEjected: played.wronglyEjected,
    startsPerLanded: tenths(played.runs / played.landed),
    requestToStartSeconds: tenths(mean(played.startDelaysMs) / 1000),
    greenToMergeSeconds: tenths(mean(played.landDelaysMs) / 1000),
    ...costOf(played)
  }
}
