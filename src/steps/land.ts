import type {Ports} from '../ports.js'
import type {State} from '../state/state.js'
import {isPending} from '../train/attempts.js'
import {publish, updateBoard} from './board/board.js'
import {landProved} from './landing/merge.js'
import {Queue} from './queue/queue.js'
import {dryRunPorts} from './dry-run.js'
import {dispatchAfterLand, recover, settleFreeze} from './landing/recover.js'
import {idleOutcome, Tick, type Outcome, type StepOptions} from './tick.js'

function isIdle({entries, attempts, notes, board, durable}: State): boolean {
  const hasRuns = attempts.some(attempt => isPending(attempt) || attempt.owesCancel || attempt.ref)
  const hasDebts = durable.owed.length > 0 || durable.landing || durable.freeze || durable.gateBase
  return entries.length === 0 && !board.hold && !hasRuns && !hasDebts && !notes.unfinished && !durable.tick.progress
}

async function landAndShow(tick: Tick): Promise<void> {
  // A freeze may have been asked for while verdict waited.
  await tick.ports.changes.processCommands(tick)
  // An entry whose ejection could not be written is still asked for, and must not stand in the way.
  const queueState = await (await Queue.read(tick)).applyEjections()
  // What was ready is no longer, so the train has to be built again.
  if (queueState.landable.length === 0) tick.needAnotherTick()
  await landProved(tick, queueState)
  await settleFreeze(tick)
  // The entries that are left keep their trees and runs, so the picture holds for them.
  const {durable} = tick.state
  const {gateBase} = durable
  updateBoard(tick, {...queueState, freeze: durable.freeze?.reason ?? queueState.freeze})
  // Its base, however, is the old one, whose green says nothing of the new.
  durable.gateBase = gateBase
  durable.tick.ready = false
}

/** Lands what is proved, in order, and ends the tick. */
export async function land(realPorts: Ports, options: StepOptions): Promise<Outcome> {
  const ports = options.dryRun ? dryRunPorts(realPorts) : realPorts
  const tick = await Tick.resume(ports, options)
  if (!tick) return idleOutcome()
  const {state} = tick
  const {durable} = state
  const isRepeat = ports.store.isReleased()
  if (isRepeat && !durable.tick.ready) return tick.outcome()
  await ports.store.claim()
  await recover(tick)
  const isReady = durable.tick.ready
  if (isReady) {
    await tick.followBase()
    await landAndShow(tick)
  }
  await dispatchAfterLand(tick)
  if (isReady || tick.events.length > 0) await publish(tick)

  const isThrottled = state.board.hold?.code === 'rate-limit'
  const isWatched =
    durable.tick.waits && (state.attempts.some(isPending) || isThrottled || tick.holdEndsAtMs() !== undefined)
  let nextTick = false
  // Asked for before the release: if this tick dies in between, the next one finds its run ended and takes over.
  if (durable.tick.progress || isWatched) {
    await tick.bestEffort('dispatch the next tick', async () => (nextTick = await ports.host.requestTick()))
  }
  durable.idle = isIdle(state)
  const outcome = tick.outcome({nextTick})
  durable.tick.events = 0
  await ports.store.release(state)
  return outcome
}
