/** The benchmark's workloads, and the seeded stream of changes that each produces. */
import {randomFrom, pickBy} from './random.js'

export {randomFrom}

export const MINUTE_MS = 60_000

export interface Workload {
  name: string
  perHour: number
  /** For each gate, the median time of its longest job. */
  ciMinutes: number[]
  /** The parallel jobs of a run, each as a share of that time. */
  jobs: number[]
  /** How many prefixes may be under test at once. */
  atOnce: number
  /** The share of changes that break a gate. */
  defective: number
  /** The share of runs that flake. */
  flaky: number
}

const jobs = [0.25, 0.5, 0.75, 1]

export const WORKLOADS: Workload[] = [
  {name: 'team', perHour: 4, ciMinutes: [20], jobs, atOnce: 5, defective: 0.05, flaky: 0.05},
  {name: 'flaky', perHour: 6, ciMinutes: [20], jobs, atOnce: 5, defective: 0.05, flaky: 0.2},
  {name: 'agents', perHour: 12, ciMinutes: [15], jobs, atOnce: 10, defective: 0.12, flaky: 0.09},
  {name: 'overload', perHour: 30, ciMinutes: [20], jobs, atOnce: 8, defective: 0.03, flaky: 0.05}
]

export const MONOREPO: Workload = {
  name: 'monorepo',
  perHour: 6,
  ciMinutes: [5, 10, 20, 30],
  jobs: [1],
  atOnce: 8,
  defective: 0.05,
  flaky: 0.03
}

/** The weight of each hour of the working day. Nothing arrives in the other fourteen. */
const DAY = [0.4, 0.8, 1.3, 1.3, 0.7, 1, 1.4, 1.5, 1.1, 0.5]
const WORKING_DAY_MS = DAY.length * 60 * MINUTE_MS
/** This share of arrivals brings this many changes, a minute apart. */
const BURST = {share: 0.1, size: 3}
/** `among-others` fails only when the whole job runs, and `sometimes` in half of the runs. */
const DEFECT_KINDS = {setup: 0.15, 'among-others': 0.05, sometimes: 0.05, plain: 0.75}
/** The share of defects in tests that show on a chronic test. */
const ON_CHRONIC_TEST = 0.1
/** The share of tests whose failure can be recognized in the log. */
export const LOGGED = 0.7
export const CHRONIC_TESTS = 10

/** What fails in a job: its setup, one of its ten chronically flaky tests, or a test that has never failed. */
export type Fault = {kind: 'setup'} | {kind: 'chronic'; rank: number} | {kind: 'new'; name: string; isLogged: boolean}

export interface Defect {
  gate: number
  job: number
  kind: keyof typeof DEFECT_KINDS
  fault: Fault
}

export interface Change {
  /** A number, from 1. */
  id: string
  arrivesAtMs: number
  /** Random. The sum of the marks of some changes names their tree, whatever their order. */
  mark: number
  /** The gates whose files it edits. */
  touches: number[]
  defect?: Defect
}

/** The time on the clock, for a time counted in working hours alone. */
export function clockTimeOf(workingMs: number): number {
  return Math.round(Math.floor(workingMs / WORKING_DAY_MS) * 24 * 60 * MINUTE_MS + (workingMs % WORKING_DAY_MS))
}

/** Eight changes in ten edit one gate's files, one edits two gates', and one a file that all gates read. */
function gatesTouched(gates: number, random: () => number): number[] {
  const all = Array.from({length: gates}, (_, gate) => gate)
  if (gates === 1) return all
  const [kind, first] = [random(), Math.floor(random() * gates)]
  if (kind < 0.8) return [first]
  return kind < 0.9 ? [first, (first + 1 + Math.floor(random() * (gates - 1))) % gates] : all
}

function drawDefect(workload: Workload, id: string, touches: number[], random: () => number): Defect {
  const gate = touches[Math.floor(random() * touches.length)] ?? 0
  const job = pickBy(workload.jobs, random())
  const kind = Object.keys(DEFECT_KINDS)[pickBy(Object.values(DEFECT_KINDS), random())] as Defect['kind']
  if (kind === 'setup') return {gate, job, kind, fault: {kind}}
  const fault: Fault =
    random() < ON_CHRONIC_TEST
      ? {kind: 'chronic', rank: Math.floor(random() * CHRONIC_TESTS)}
      : {kind: 'new', name: `test of ${id}`, isLogged: random() < LOGGED}
  return {gate, job, kind, fault}
}

/** A Poisson process at the busiest hour's rate, thinned to the weight of each hour. */
export function arrivals(workload: Workload, seed: number, count: number): Change[] {
  const random = randomFrom(2 * seed)
  const peak = Math.max(...DAY)
  const meanGapMs = (60 * MINUTE_MS * (1 + BURST.share * (BURST.size - 1))) / (workload.perHour * peak)
  const changes: Change[] = []
  for (let workingMs = 0; changes.length < count;) {
    workingMs -= Math.log(1 - random()) * meanGapMs
    const hour = Math.floor((workingMs % WORKING_DAY_MS) / (60 * MINUTE_MS))
    if (random() * peak > (DAY[hour] ?? 0)) continue
    const size = random() < BURST.share ? BURST.size : 1
    for (let place = 0; place < size && changes.length < count; place++) {
      const id = String(changes.length + 1)
      const touches = gatesTouched(workload.ciMinutes.length, random)
      const defect = random() < workload.defective ? drawDefect(workload, id, touches, random) : undefined
      const mark = Math.floor(random() * 2 ** 20) * 2 ** 20 + Math.floor(random() * 2 ** 20)
      changes.push({id, arrivesAtMs: clockTimeOf(workingMs) + place * MINUTE_MS, mark, touches, defect})
    }
  }
  return changes.sort((a, b) => a.arrivesAtMs - b.arrivesAtMs)
}
