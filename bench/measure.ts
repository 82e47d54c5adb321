/** Runs one queue policy on one workload over several seeds, and computes its row of figures. */
import {PEERS} from './peers.js'
import {product, type Setup} from './product.js'
import {arrivals, MINUTE_MS, type Workload} from './workloads.js'
import {World, type Tally} from './world.js'

export interface Row {
  workload: string
  policy: string
  meanMin: number
  p95Min: number
  runsPerLanded: number
  wronglyEjectedPer1000: number
  escapedPercent: number
}

export interface Sample {
  firstSeed: number
  seeds: number
  changes: number
  /** The product has neither reports nor logs, unless its policy's name says otherwise. */
  isBlind?: boolean
}

const SETUPS: Record<string, Setup> = {
  each: {verify: 'each'},
  batch: {verify: 'batch'},
  'batch-no-reports': {verify: 'batch', names: 'logs'},
  'each-paths': {verify: 'each', paths: true},
  'batch-paths': {verify: 'batch', paths: true}
}

export const POLICIES = [...Object.keys(PEERS), ...Object.keys(SETUPS)]

const rounded = (value: number): number => Math.round(value * 1000) / 1000

export function playSeed(workload: Workload, policy: string, seed: number, changes: number, isBlind = false): Tally {
  const setup = SETUPS[policy]
  const queueIn = setup ? product({names: isBlind ? 'jobs' : 'reports', ...setup}) : PEERS[policy]
  if (!queueIn) throw new Error(`There is no policy named ${policy}.`)
  const isOracle = policy.startsWith('oracle')
  const world = new World(isOracle ? {...workload, flaky: 0} : workload, seed, arrivals(workload, seed, changes))
  if (isOracle) world.luck.outages = []
  return world.play(queueIn(world))
}

/** Pools the changes of all seeds. */
export function measure(workload: Workload, policy: string, {firstSeed, seeds, changes, isBlind}: Sample): Row {
  const tallies = Array.from({length: seeds}, (_, index) =>
    playSeed(workload, policy, firstSeed + index, changes, isBlind)
  )
  const waits = tallies.flatMap(({waitsMs}) => waitsMs.map(ms => ms / MINUTE_MS)).sort((a, b) => a - b)
  const total = (count: Exclude<keyof Tally, 'waitsMs'>): number => tallies.reduce((sum, each) => sum + each[count], 0)
  return {
    workload: workload.name,
    policy,
    meanMin: rounded(waits.reduce((sum, wait) => sum + wait, 0) / waits.length),
    p95Min: rounded(waits[Math.floor(0.95 * waits.length)] ?? NaN),
    runsPerLanded: rounded(total('runs') / waits.length),
    wronglyEjectedPer1000: rounded((1000 * total('wronglyEjected')) / waits.length),
    escapedPercent: rounded((100 * total('escaped')) / Math.max(1, total('defects')))
  }
}
