import {setImmediate as drained} from 'node:timers/promises'
import type {Clock} from '../core/hub.js'

export const SECOND = 1000
export const MINUTE = 60 * SECOND
export const HOUR = 60 * MINUTE

/** Asynchronous work that takes virtual time. */
export interface Task {
  /** Resolves when the time has passed, unless the task has ended by then. */
  wait(ms: number): Promise<void>
}

/**
 * Runs one thing at a time, in the order of the virtual clock. A task runs until it waits or ends, so steps overlap
 * call by call, and in the same way for the same seed.
 */
export class Agenda {
  private readonly due: {atMs: number; act: () => void}[] = []
  private readonly running = new Set<Task>()
  private yielded = (): void => undefined
  private failure?: {error: unknown}

  constructor(private readonly clock: Clock) {}

  after(delayMs: number, act: () => void): void {
    const atMs = this.clock.now() + delayMs
    this.due.splice(this.due.findLastIndex(other => other.atMs <= atMs) + 1, 0, {atMs, act})
  }

  spawn<T>(work: (task: Task) => Promise<T>, then: (result: T) => void): void {
    let hasEnded = false
    const rest = (): void => {
      this.running.delete(task)
      this.yielded()
    }
    const task: Task = {
      wait: ms =>
        new Promise(resolve => {
          this.after(ms, () => {
            if (hasEnded) return
            this.running.add(task)
            resolve()
          })
          rest()
        })
    }
    this.running.add(task)
    void work(task)
      .then(result => this.after(0, () => then(result)))
      .catch((error: unknown) => (this.failure = {error}))
      .finally(() => {
        hasEnded = true
        rest()
      })
  }

  /** Does the next thing. False if nothing is due by that time, to which the clock is then set. */
  async step(untilMs: number): Promise<boolean> {
    const next = (this.due[0]?.atMs ?? Infinity) <= untilMs ? this.due.shift() : undefined
    this.clock.advance(Math.max(0, (next?.atMs ?? untilMs) - this.clock.now()))
    next?.act()
    // What was done may have killed a task, which must notice before anything else happens.
    await drained()
    while (this.running.size > 0) await new Promise<void>(resolve => (this.yielded = resolve))
    if (this.failure) throw this.failure.error
    return next !== undefined
  }
}
