/** Waits for GitHub, and compares what it does with what we assume. */
import {setTimeout as sleep} from 'node:timers/promises'
import {ifRefused} from '../../src/github/api/errors.js'
import type {Finding} from './findings.js'
import type {Scratch} from './scratch.js'

const POLL_MS = {first: 200, most: 5000}
/** The longest wait for one thing, even while runs go on. It is above the train's first hold and its `wait`. */
const WAIT_MAX_MS = 15 * 60_000
/** A lag is followed this far, which is well beyond every bound. */
const LAG_MAX_MS = 2 * 60_000

/** Ends a row whose last finding makes the rest of it pointless. */
export class RowEnded extends Error {}

export class Observer {
  constructor(
    private readonly scratch: Scratch,
    /** With no run under way for this long, nothing more is going to happen. */
    readonly settleMs: number,
    private readonly signal: AbortSignal,
    readonly report: (finding: Finding) => void
  ) {}

  /** `seen` may add GitHub's own words after a colon. */
  compare(what: string, assumed: string | string[], seen: string): boolean {
    const isSame = fits(assumed, seen)
    this.report({result: isSame ? 'same' : 'DIFFERS', what, assumed: [assumed].flat().join(', or '), seen})
    return isSame
  }

  note(what: string, seen: string): void {
    this.report({result: 'noted', what, seen})
  }

  skip(what: string, why: string): void {
    this.report({result: 'skipped', what, seen: why})
  }

  /** Waits for `read` to give what is assumed. If it never does, the row ends. */
  async expect(what: string, assumed: string | string[], read: () => Promise<string>): Promise<void> {
    if (!this.compare(what, assumed, await this.poll(read, seen => fits(assumed, seen)))) throw new RowEnded()
  }

  /** For what a row needs in order to go on, and does not report. */
  async until<T>(what: string, read: () => Promise<T | undefined | false>): Promise<T> {
    const found = await this.poll(read, Boolean)
    if (!found) throw new Error(`It waited in vain for ${what}.`)
    return found
  }

  /** Waits until no run has been under way for a while, and returns whether that came about. */
  async rest(): Promise<boolean> {
    await this.poll(
      () => Promise.resolve(),
      () => false
    )
    return !(await this.isBusy())
  }

  /** How long a write stays unseen. It counts up to the start of the last read that missed it, so it is never too long. */
  async lagMs(isSeen: () => Promise<boolean>, startMs: number): Promise<number> {
    for (let lagMs = 0; ; await this.pause(500)) {
      const elapsedMs = Date.now() - startMs
      if (lagMs > LAG_MAX_MS || (await isSeen())) return lagMs
      lagMs = elapsedMs
    }
  }

  /** Repeats a request that GitHub refuses until it has caught up. The last refusal is thrown. */
  async insist<T>(send: () => Promise<T>): Promise<T> {
    return (await this.poll(() => send().catch(ifRefused(() => undefined)), Boolean)) ?? send()
  }

  /** Throws once the run has been interrupted. */
  async pause(ms = 0): Promise<void> {
    await sleep(ms, undefined, {signal: this.signal})
  }

  /** The last reading: one that is accepted, or the one with which GitHub came to rest. */
  private async poll<T>(read: () => Promise<T>, accepts: (seen: T) => boolean): Promise<T> {
    const startMs = Date.now()
    for (let [busyAtMs, pauseMs] = [startMs, POLL_MS.first]; ; pauseMs *= 1.3) {
      const seen = await read()
      if (accepts(seen)) return seen
      if (await this.isBusy()) busyAtMs = Date.now()
      if (Date.now() - busyAtMs > this.settleMs || Date.now() - startMs > WAIT_MAX_MS) return read()
      await this.pause(Math.min(pauseMs, POLL_MS.most, this.settleMs / 4))
    }
  }

  private async isBusy(): Promise<boolean> {
    return (await this.scratch.runs()).some(({status}) => status !== 'completed')
  }
}

function fits(assumed: string | string[], seen: string): boolean {
  return [assumed].flat().some(each => seen === each || seen.startsWith(`${each}: `))
}
