/** The simulated world in which a queue runs: a virtual clock, a CI service, and the score. */
import {Luck, type JobOrder, type JobOutcome} from './luck.js'
import {MINUTE_MS, type Change, type Workload} from './workloads.js'

/** A good change that was ejected is asked for again after this long. */
const RETURN_MS = 30 * MINUTE_MS
/** A queue that needs more events than this for each change is going round in circles. */
const EVENTS_A_CHANGE_MAX = 2000

/** A merge queue, as the world sees it: the function that takes each change as it arrives. */
export type Queue = (change: Change) => void

export interface Job {
  cancel(): void
}

export interface Tally {
  /** Of the good changes. */
  waitsMs: number[]
  /** Job time, in whole runs of the median length. A cancelled job counts for the time that it used. */
  runs: number
  wronglyEjected: number
  defects: number
  escaped: number
}

export class World {
  nowMs = 0
  readonly luck: Luck
  private readonly tally: Tally = {waitsMs: [], runs: 0, wronglyEjected: 0, defects: 0, escaped: 0}
  /** Latest first. */
  private readonly events: {atMs: number; happen: () => void}[] = []
  private readonly escaped = new Set<Change>()
  private queue: Queue = () => undefined

  /** `changes` are in the order of their arrival. */
  constructor(
    readonly workload: Workload,
    seed: number,
    private readonly changes: readonly Change[]
  ) {
    this.luck = new Luck(workload, seed, changes.at(-1)?.arrivesAtMs ?? 0)
  }

  after(delayMs: number, happen: () => void): void {
    const atMs = this.nowMs + delayMs
    this.events.splice(this.events.findLastIndex(event => event.atMs > atMs) + 1, 0, {atMs, happen})
  }

  /** Runs one job on the base plus `changes`. A defect that has landed fails nothing any more. */
  start(order: Omit<JobOrder, 'last'>, onEnd: (outcome: JobOutcome) => void): Job {
    const {changes, gate, startsAtMs} = order
    const defective = changes.filter(change => change.defect && !this.escaped.has(change))
    const outcome = this.luck.draw({...order, changes: defective, last: changes.at(-1)})
    const {ciMinutes, jobs} = this.workload
    const wholeRunMs = (ciMinutes[gate] ?? 0) * MINUTE_MS * jobs.reduce((sum, share) => sum + share, 0)
    let isLive = true
    const stop = (): void => {
      if (isLive) this.tally.runs += Math.max(0, this.nowMs - startsAtMs) / wholeRunMs
      isLive = false
    }
    this.after(startsAtMs + outcome.lengthMs - this.nowMs, () => {
      if (!isLive) return
      stop()
      onEnd(outcome)
    })
    return {cancel: stop}
  }

  land(change: Change, delayMs: number): void {
    if (change.defect) this.escaped.add(change)
    else this.tally.waitsMs.push(this.nowMs + delayMs - change.arrivesAtMs)
  }

  eject(change: Change): void {
    if (change.defect) return
    this.tally.wronglyEjected++
    this.after(RETURN_MS, () => this.queue(change))
  }

  /** Plays until nothing is left to happen. Every good change must have landed by then. */
  play(queue: Queue): Tally {
    const {changes} = this
    this.queue = queue
    for (const change of changes.toReversed()) this.after(change.arrivesAtMs, () => queue(change))
    for (let left = changes.length * EVENTS_A_CHANGE_MAX; left > 0; left--) {
      const event = this.events.pop()
      if (!event) break
      this.nowMs = event.atMs
      event.happen()
    }
    const defects = changes.filter(({defect}) => defect).length
    const [good, landed] = [changes.length - defects, this.tally.waitsMs.length]
    if (landed !== good || this.events.length > 0)
      throw new Error(`Stuck, with ${landed} of ${good} good changes landed.`)
    return {...this.tally, defects, escaped: this.escaped.size}
  }
}
