/** The last step of a tick. It lands what is proved, in order, and asks for the next tick if one is needed. */
import type {Ports} from '../ports.js'
import type {TickReason} from '../state/schema.js'
import type {State} from '../state/state.js'
import {isPending} from '../train/attempts.js'
import {publish, updateBoard} from './board/publish.js'
import {dryRunPorts} from './dry-run.js'
import {dispatchAfterLand} from './landing/after-land.js'
import {landProved} from './landing/merge.js'
import {recover, syncFreeze} from './landing/recover.js'
import {processCommands} from './queue/commands.js'
import {Queue} from './queue/queue.js'
import {idleOutcome, Tick, type Outcome, type StepOptions} from './tick.js'

function isIdle({entries, attempts, outbox, board, checkpoint}: State): boolean {
  const {landing, pendingMerges, pendingDispatches, freeze, gateBase, tick} = checkpoint
  const hasRuns = attempts.some(attempt => isPending(attempt) || attempt.owesCancel || attempt.ref)
  const isEmpty = [entries, outbox, pendingMerges, pendingDispatches, tick.reasons].every(list => list.length === 0)
  return isEmpty && !hasRuns && !board.hold && !landing && !freeze && !gateBase && !tick.retryOwed
}

/** What the steps have noted, and what the next `verdict` would wait for if it is one that waits. */
function reasonsForNextTick(tick: Tick): TickReason[] {
  const {checkpoint, attempts, board} = tick.state
  const reasons = new Set(checkpoint.tick.reasons)
  if (checkpoint.tick.waits) {
    if (attempts.some(isPending)) reasons.add('runs-pending')
    if (board.hold?.code === 'rate-limit') reasons.add('quota-low')
    if (tick.holdEndsAtMs() !== undefined) reasons.add('hold-ending')
  }
  return [...reasons]
}

async function landReady(tick: Tick): Promise<void> {
  const {checkpoint} = tick.state
  await tick.followBase()
  // A freeze may have been asked for while verdict waited.
  await processCommands(tick)
  // An entry whose ejection could not be written is still asked for, and must not stand in the way.
  const current = await (await Queue.read(tick)).applyEjections()
  if (current.hasChanged) tick.needAnotherTick('line-changed')
  if (current.landable.length === 0) tick.needAnotherTick('landing-called-off')
  await landProved(tick, current)
  await syncFreeze(tick)
  // `current` is from before the merges, but the entries that are left keep their trees and runs.
  updateBoard(tick, {...current, freeze: checkpoint.freeze?.reason ?? current.freeze})
  checkpoint.tick.ready = false
}

export async function land(realPorts: Ports, options: StepOptions): Promise<Outcome> {
  const ports = options.dryRun ? dryRunPorts(realPorts) : realPorts
  const tick = await Tick.resume(ports, options)
  if (!tick) return idleOutcome()
  const {state} = tick
  const {checkpoint} = state
  const isReady = checkpoint.tick.ready
  // The step has been run twice in one tick.
  if (ports.store.isReleased() && !isReady) return tick.outcome()
  await ports.store.claim()
  await recover(tick)
  if (isReady) await landReady(tick)
  await dispatchAfterLand(tick)
  if (isReady || tick.events.length > 0) await publish(tick)

  const reasons = reasonsForNextTick(tick)
  let nextTick = false
  // Asked for before the release: if this tick dies in between, the next one finds its run ended and takes over.
  if (reasons.length > 0) {
    await tick.bestEffort('dispatch the next tick', async () => (nextTick = await ports.host.requestTick(reasons)))
  }
  checkpoint.idle = isIdle(state)
  const outcome = tick.outcome({nextTick})
  checkpoint.tick.events = 0
  await ports.store.release(state)
  return outcome
}
