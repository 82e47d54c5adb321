import type {Ports} from '../ports.js'
import {isFailure, isPending} from '../train/attempts.js'
import {applySchedule, planRuns} from './runs/start.js'
import {publish, updateBoard} from './board/board.js'
import {collectResults} from './runs/collect.js'
import {Queue} from './queue/queue.js'
import {dryRunPorts} from './dry-run.js'
import {recover} from './landing/recover.js'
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
    if (await collectResults(tick)) return true
    const holdEndsAtMs = tick.holdEndsAtMs()
    if (holdEndsAtMs !== undefined && tick.nowMs >= holdEndsAtMs) tick.needAnotherTick()
    const hasWork = hints.ready || hints.progress
    const isThrottled = tick.state.board.hold?.code === 'rate-limit' && host.throttle() !== undefined
    const isWorthWaiting = isThrottled || holdEndsAtMs !== undefined || tick.state.attempts.some(isPending)
    if (hasWork || tick.nowMs >= deadlineMs || !isWorthWaiting) return false
    const isAsked = !host.throttle() && (await changes.hasNewActivity(tick))
    if (isAsked || (round > 0 && (await host.baseTip()) !== tick.baseCommit)) {
      tick.needAnotherTick()
      return false
    }
    await gates.pause(deadlineMs - tick.nowMs)
  }
}

/** Collects evidence, repeats failures beside their controls, and ejects the entries that are proved at fault. */
export async function verdict(realPorts: Ports, options: VerdictOptions): Promise<Outcome> {
  const ports = options.dryRun ? dryRunPorts(realPorts) : realPorts
  const tick = await Tick.resume(ports, options)
  if (!tick) return idleOutcome()
  const {state} = tick
  await ports.store.claim()
  state.durable.tick.waits = options.waitMs > 0
  await recover(tick)
  if (await watch(tick, options.dryRun ? 0 : options.waitMs)) {
    await tick.followBase()
    const queue = await Queue.read(tick)
    const planned = await queue.applyEjections()
    const runs = await planRuns(tick, planned)
    // New prefixes are for build-train, unless they go with a rerun: then they are its control and its way around.
    const isRerun = (key: string): boolean => state.attempts.some(attempt => attempt.key === key && isFailure(attempt))
    await applySchedule(tick, planned, runs.start.some(isRerun) ? runs : {start: [], cancel: runs.cancel})
    updateBoard(tick, await queue.evaluate())
    // What is ready is shown by land in a moment, as landed.
    const isUrgent = tick.events.some(({type}) => ['ejected', 'left', 'landed', 'base-red', 'frozen'].includes(type))
    if (isUrgent || !state.durable.tick.ready) await publish(tick)
  }
  await tick.save()
  return tick.outcome({landable: state.durable.tick.ready})
}
