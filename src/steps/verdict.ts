import type {Ports} from '../ports.js'
import {isFailure, isPending} from '../train/attempts.js'
import {advance, plan} from './runs/start.js'
import {publish, redraw} from './board/board.js'
import {collect} from './runs/collect.js'
import {Look} from './queue/queue.js'
import {rehearsal} from './dry-run.js'
import {settle} from './landing/recover.js'
import {idleOutcome, Tick, type Outcome, type StepOptions} from './tick.js'

export interface VerdictOptions extends StepOptions {
  waitMs: number
}

/** Waits until a run has news, which it returns as true, or until there is some other reason for a tick. */
async function watch(tick: Tick, waitMs: number): Promise<boolean> {
  const {gates, changes, host} = tick.ports
  const hints = tick.state.durable.tick
  const deadlineMs = tick.nowMs + waitMs
  for (let round = 0; ; round++) {
    if (await collect(tick)) return true
    const holdEndsAtMs = tick.holdEndsAtMs()
    if (holdEndsAtMs !== undefined && tick.nowMs >= holdEndsAtMs) tick.progressed()
    const hasWork = hints.ready || hints.progress
    const isBraked = tick.state.board.hold?.code === 'rate-limit' && host.throttle() !== undefined
    const isWorthWaiting = isBraked || holdEndsAtMs !== undefined || tick.state.attempts.some(isPending)
    if (hasWork || tick.nowMs >= deadlineMs || !isWorthWaiting) return false
    const isAsked = !host.throttle() && (await changes.hasNews(tick))
    if (isAsked || (round > 0 && (await host.baseTip()) !== tick.baseCommit)) {
      tick.progressed()
      return false
    }
    await gates.pause(deadlineMs - tick.nowMs)
  }
}

/** Collects evidence, repeats failures beside their controls, and ejects the entries that are proved at fault. */
export async function verdict(realPorts: Ports, options: VerdictOptions): Promise<Outcome> {
  const ports = options.dryRun ? rehearsal(realPorts) : realPorts
  const tick = await Tick.resume(ports, options)
  if (!tick) return idleOutcome()
  const {state} = tick
  await ports.store.claim()
  state.durable.tick.waits = options.waitMs > 0
  await settle(tick)
  if (await watch(tick, options.dryRun ? 0 : options.waitMs)) {
    await tick.followBase()
    const look = await Look.take(tick)
    const planned = await look.enforce()
    const runs = await plan(tick, planned)
    // New prefixes are for build-train, unless they go with a rerun: then they are its control and its way around.
    const isRerun = (key: string): boolean => state.attempts.some(attempt => attempt.key === key && isFailure(attempt))
    await advance(tick, planned, runs.start.some(isRerun) ? runs : {start: [], cancel: runs.cancel})
    redraw(tick, await look.picture())
    // What is ready is shown by land in a moment, as landed.
    const isUrgent = tick.events.some(({type}) => ['ejected', 'left', 'landed', 'base-red', 'frozen'].includes(type))
    if (isUrgent || !state.durable.tick.ready) await publish(tick)
  }
  await tick.save()
  return tick.outcome({landable: state.durable.tick.ready})
}
