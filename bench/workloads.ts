/** The benchmark's workloads, and the seeded stream of changes that each produces. */
export const MINUTE_MS = 60_000

export interface Workload {
  name: string
  perHour: number
  /** The median run time of each gate. */
  ciMinutes: number[]
  /** How many prefixes may be under test at once. */
  atOnce: number
  /** The share of changes that break a gate. */
  defective: number
  /** The share of runs in which a flaky test fails. */
  flaky: number
  /** No test report: every failure has the same name, that of its job. */
  anonymous?: boolean
}

export const WORKLOADS: Workload[] = [
  {name: 'team', perHour: 4, ciMinutes: [20], atOnce: 5, defective: 0.05, flaky: 0.05},
  {name: 'flaky', perHour: 6, ciMinutes: [20], atOnce: 5, defective: 0.05, flaky: 0.2},
  {name: 'agents', perHour: 12, ciMinutes: [15], atOnce: 10, defective: 0.12, flaky: 0.09},
  {name: 'overload', perHour: 30, ciMinutes: [20], atOnce: 8, defective: 0.03, flaky: 0.05}
]

export const MONOREPO: Workload = {
  name: 'monorepo',
  perHour: 6,
  ciMinutes: [5, 10, 20, 30],
  atOnce: 8,
  defective: 0.05,
  flaky: 0.03
}

export interface Change {
  id: string
  arrivesAtMs: number
  /** Random. The sum of the marks of some changes names their tree, whatever their order. */
  mark: number
  /** The gates whose files it edits. */
  touches: number[]
  /** The gate that it breaks. */
  breaks?: number
}

/** Uniform in [0, 1): a Weyl sequence through MurmurHash3's finalizer. */
export function randomFrom(seed: number): () => number {
  const mix = (value: number): number => {
    const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b)
    const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35)
    return (second ^ (second >>> 16)) >>> 0
  }
  let state = mix(seed)
  return () => mix((state = (state + 0x9e3779b9) >>> 0)) / 2 ** 32
}

/** Eight changes in ten edit one gate's files, one edits two gates', and one a file that all gates read. */
function gatesTouched(gates: number, random: () => number): number[] {
  const all = Array.from({length: gates}, (_, gate) => gate)
  if (gates === 1) return all
  const [kind, first] = [random(), Math.floor(random() * gates)]
  if (kind < 0.8) return [first]
  return kind < 0.9 ? [first, (first + 1 + Math.floor(random() * (gates - 1))) % gates] : all
}

/** Changes arrive as a Poisson process, so the gaps between them are exponential. */
export function arrivals(workload: Workload, seed: number, count: number): Change[] {
  const random = randomFrom(2 * seed)
  let atMs = 0
  return Array.from({length: count}, (_, index) => {
    atMs -= (Math.log(1 - random()) * 60 * MINUTE_MS) / workload.perHour
    const touches = gatesTouched(workload.ciMinutes.length, random)
    const breaks = random() < workload.defective ? touches[Math.floor(random() * touches.length)] : undefined
    const mark = Math.floor(random() * 2 ** 20) * 2 ** 20 + Math.floor(random() * 2 ** 20)
    return {id: String(index + 1), arrivesAtMs: Math.round(atMs), mark, touches, breaks}
  })
}
