/** The simulated world in which a queue runs: a virtual clock, a CI service with flakes, and the score. */
import {MINUTE_MS, randomFrom, type Change, type Workload} from './workloads.js'

/** A good change that was ejected is asked for again after this long. */
const RETURN_MS = 30 * MINUTE_MS
const FLAKY_TESTS = 10
/** Run times are log-normal, with this standard deviation of their logarithm. */
const SPREAD = 0.2
/** A queue that needs more events than this for each change is going round in circles. */
const EVENTS_A_CHANGE_MAX = 2000

/** A merge queue, as the world sees it: the function that takes each change as it arrives. */
export type Queue = (change: Change) => void

export interface Job {
  cancel(): void
}

export interface Tally {
  waitsMs: number[]
  /** A cancelled run counts for the share of it that was used. */
  runs: number
  wronglyEjected: number
  good: number
}

export class World {
  nowMs = 0
  private readonly tally: Tally = {waitsMs: [], runs: 0, wronglyEjected: 0, good: 0}
  /** Latest first. */
  private readonly events: {atMs: number; happen: () => void}[] = []
  private readonly random: () => number
  private queue: Queue = () => undefined

  constructor(
    readonly workload: Workload,
    seed: number
  ) {
    this.random = randomFrom(2 * seed + 1)
  }

  after(delayMs: number, happen: () => void): void {
    const atMs = this.nowMs + delayMs
    this.events.splice(this.events.findLastIndex(event => event.atMs > atMs) + 1, 0, {atMs, happen})
  }

  /** Runs a gate on the base plus `changes`, and tells which tests failed. */
  start(changes: readonly Change[], gate: number, delayMs: number, onEnd: (failed: string[]) => void): Job {
    const {ciMinutes, flaky, anonymous} = this.workload
    // The Box–Muller transform: two uniform numbers give a standard normal one.
    const normal = Math.sqrt(-2 * Math.log(1 - this.random())) * Math.cos(2 * Math.PI * this.random())
    const lengthMs = Math.round((ciMinutes[gate] ?? 0) * MINUTE_MS * Math.exp(SPREAD * normal))
    const failed = changes.filter(({breaks}) => breaks === gate).map(({id}) => `test of ${id}`)
    if (this.random() < flaky) failed.push(`flaky ${gate}.${Math.floor(this.random() * FLAKY_TESTS)}`)
    const beginsAtMs = this.nowMs + delayMs
    let live = true
    const stop = (): void => {
      if (live) this.tally.runs += Math.max(0, this.nowMs - beginsAtMs) / lengthMs
      live = false
    }
    this.after(delayMs + lengthMs, () => {
      if (!live) return
      stop()
      onEnd(anonymous ? failed.slice(0, 1).map(() => `job ${gate}`) : failed)
    })
    return {cancel: stop}
  }

  land(change: Change, delayMs: number): void {
    if (change.breaks !== undefined) throw new Error(`The defective change ${change.id} landed.`)
    this.tally.waitsMs.push(this.nowMs + delayMs - change.arrivesAtMs)
  }

  eject(change: Change): void {
    if (change.breaks !== undefined) return
    this.tally.wronglyEjected++
    this.after(RETURN_MS, () => this.queue(change))
  }

  /** Plays until nothing is left to happen. Every good change must have landed by then. */
  play(changes: readonly Change[], queue: Queue): Tally {
    this.queue = queue
    for (const change of changes.toReversed()) this.after(change.arrivesAtMs, () => queue(change))
    for (let left = changes.length * EVENTS_A_CHANGE_MAX; left > 0; left--) {
      const event = this.events.pop()
      if (!event) break
      this.nowMs = event.atMs
      event.happen()
    }
    const good = changes.filter(({breaks}) => breaks === undefined).length
    const landed = this.tally.waitsMs.length
    if (landed !== good || this.events.length > 0)
      throw new Error(`Stuck, with ${landed} of ${good} good changes landed.`)
    return {...this.tally, good}
  }
}
