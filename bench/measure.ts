/** Runs one queue policy on one workload over several seeds, and computes its row of figures. */
import {PEERS} from './peers.js'
import {product} from './product.js'
import {arrivals, MINUTE_MS, type Workload} from './workloads.js'
import {World, type Queue} from './world.js'

export interface Row {
  workload: string
  policy: string
  meanMin: number
  p95Min: number
  runsPerLanded: number
  wronglyEjectedPer1000: number
}

export interface Sample {
  firstSeed: number
  seeds: number
  changes: number
}

export const POLICIES: Record<string, (world: World) => Queue> = {
  ...PEERS,
  each: product({verify: 'each'}),
  batch: product({verify: 'batch'}),
  'each-paths': product({verify: 'each', paths: true}),
  'batch-paths': product({verify: 'batch', paths: true})
}

const rounded = (value: number): number => Math.round(value * 1000) / 1000

/** Pools the good changes of all seeds. */
export function measure(workload: Workload, policy: string, {firstSeed, seeds, changes}: Sample): Row {
  const queueIn = POLICIES[policy]
  if (!queueIn) throw new Error(`There is no policy named ${policy}.`)
  const tallies = Array.from({length: seeds}, (_, index) => {
    const world = new World(policy === 'oracle' ? {...workload, flaky: 0} : workload, firstSeed + index)
    return world.play(arrivals(workload, firstSeed + index, changes), queueIn(world))
  })
  const waits = tallies.flatMap(({waitsMs}) => waitsMs.map(ms => ms / MINUTE_MS)).sort((a, b) => a - b)
  const perLanded = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / waits.length
  return {
    workload: workload.name,
    policy,
    meanMin: rounded(perLanded(waits)),
    p95Min: rounded(waits[Math.floor(0.95 * waits.length)] ?? NaN),
    runsPerLanded: rounded(perLanded(tallies.map(({runs}) => runs))),
    wronglyEjectedPer1000: rounded(1000 * perLanded(tallies.map(({wronglyEjected}) => wronglyEjected)))
  }
}
