/** Runs a train's workflow in virtual time, in which runners are slow to start and every request takes a while. */
import type {LoggedRequest} from '../../sandbox/index.js'
import type {Rig} from './rig.js'

const LATENCY_MS = {runnerStart: 20_000, request: 300, git: 1200}
const HOUR_MS = 3_600_000

/** A call of git sends several requests, and is charged for the one that opens it. In memory, a fetch is only one. */
function latencyOf({kind, route}: LoggedRequest, inMemory: boolean): number {
  if (kind !== 'git') return LATENCY_MS.request
  return route === 'git refs' || (inMemory && route === 'git fetch') ? LATENCY_MS.git : 0
}

export class Timeline {
  ticks = 0
  /** Each has spent a request on its dispatch. */
  wakeJobs = 0
  /** Latest first. */
  private readonly events: {atMs: number; happen: () => void}[] = []
  private isWoken = false

  constructor(
    private readonly rig: Rig,
    inMemory: boolean
  ) {
    const {github} = rig
    github.quirks.personStepMs = 0
    rig.pass = ms => this.passUntil(this.nowMs + ms)
    github.intercept(() => true, {times: Infinity, before: request => rig.pass(latencyOf(request, inMemory))})
  }

  get nowMs(): number {
    return this.rig.github.clock.now()
  }

  after(delayMs: number, happen: () => void): void {
    const atMs = this.nowMs + delayMs
    this.events.splice(this.events.findLastIndex(event => event.atMs > atMs) + 1, 0, {atMs, happen})
  }

  /** A label's event starts the job `wake`, which dispatches a tick. */
  wake(): void {
    this.wakeJobs++
    this.after(LATENCY_MS.runnerStart, () => (this.isWoken = true))
  }

  /** Runs one tick at a time, as the concurrency group does, until `isOver` and no tick is due. */
  async play(isOver: () => boolean, afterTick = (): void => undefined): Promise<void> {
    const {rig} = this
    let scheduledAtMs = this.nowMs + HOUR_MS
    for (;;) {
      if (this.isWoken || rig.dispatched() || this.nowMs >= scheduledAtMs) {
        this.isWoken = false
        while (scheduledAtMs <= this.nowMs) scheduledAtMs += HOUR_MS
        rig.pass(LATENCY_MS.runnerStart)
        this.ticks++
        await rig.tick('10m')
        afterTick()
      } else if (isOver()) return
      else this.passUntil(Math.min(scheduledAtMs, this.events.at(-1)?.atMs ?? Infinity))
    }
  }

  private passUntil(untilMs: number): void {
    const {clock} = this.rig.github
    for (let event; (event = this.events.at(-1)) && event.atMs <= untilMs;) {
      this.events.pop()
      clock.advance(Math.max(0, event.atMs - this.nowMs))
      event.happen()
    }
    clock.advance(Math.max(0, untilMs - this.nowMs))
  }
}
