/** The last step of a tick. It lands what is proved, in order, and asks for the next tick if one is needed. */
import type {Ports} from '../ports.js'
import {eventsOfTick} from '../state/history.js'
import type {TickReason} from '../state/schema.js'
import {publish, updateBoard} from './board/publish.js'
import {dryRunPorts} from './dry-run.js'
import {dispatchAfterLand} from './landing/after-land.js'
import {landProved} from './landing/merge.js'
import {recover, syncFreeze} from './landing/recover.js'
import {handOver, reasonsForNextTick} from './next-tick.js'
import {processCommands} from './queue/commands.js'
import {Queue} from './queue/queue.js'
import {throttleReason} from './runs/budget.js'
import {planRuns} from './runs/plan.js'
import {idleOutcome, Tick, type Outcome, type StepOptions} from './tick.js'

/** With these reasons the line or the base is no longer the one that the runs were planned for. */
const REPLANNING: TickReason[] = ['line-changed', 'base-moved']

/** Returns whether runs may be waiting to be started. `verdict` has left them, so that the landing need not wait. */
async function landReady(tick: Tick): Promise<boolean> {
  const {checkpoint} = tick.state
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
  if (throttleReason(tick)) return false
  if (checkpoint.gateBase || checkpoint.tick.reasons.some(reason => REPLANNING.includes(reason))) return true
  return (await planRuns(tick, current)).start.length > 0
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
  const runsWanted = isReady && (await landReady(tick))
  await dispatchAfterLand(tick)
  if (isReady || tick.events.length > 0) await publish(tick)

  const tickEvents = eventsOfTick(state)
  checkpoint.tick.events = 0
  const nextTick = await handOver(tick, reasonsForNextTick(tick))
  return tick.outcome({tickEvents, nextTick, runsWanted})
}
