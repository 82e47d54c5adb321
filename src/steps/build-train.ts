/**
 * The first step of a tick. It admits entries, builds their prefixes, and starts the runs that are needed. Run again
 * after `land`, it starts those that a landing has made room for, and ends the tick as `land` does.
 */
import {TrainError, type Problem} from '../errors.js'
import type {OpenedState, Ports} from '../ports.js'
import {publish, updateBoard} from './board/publish.js'
import {dryRunPorts} from './dry-run.js'
import {dispatchAfterLand} from './landing/after-land.js'
import {recover} from './landing/recover.js'
import {settlePartialSpan} from './landing/spans.js'
import {handOver, noteUncheckedRequests, reasonsForNextTick} from './next-tick.js'
import {processCommands} from './queue/commands.js'
import {Queue, recordReadiness} from './queue/queue.js'
import {planRuns} from './runs/plan.js'
import {pruneRefs} from './runs/prune.js'
import {followReruns} from './runs/reruns.js'
import {applySchedule} from './runs/start.js'
import {idleOutcome, Tick, type Outcome, type StepOptions} from './tick.js'

/**
 * Opens the state, unless the train is idle and nothing is asked of it. Damaged state and missing permissions are
 * returned, to be reported together with the other problems of the setup.
 */
async function openIfNeeded({store, changes}: Ports): Promise<{opened?: OpenedState; problems: Problem[]}> {
  try {
    const checkpoint = await store.peek()
    const isIdle = (checkpoint?.idle ?? true) && !(await changes.hasRequests(checkpoint))
    return {opened: isIdle ? undefined : await store.open(), problems: []}
  } catch (error) {
    const isSetup = error instanceof TrainError && error.problems.every(({code}) => /^(state|permission)-/.test(code))
    if (isSetup) return {problems: error.problems}
    throw error
  }
}

export interface BuildOptions extends StepOptions {
  /** The ports are of one tick alone, so a train that they have released means that `land` has run in this tick. */
  mayFollowLand?: boolean
}

export async function buildTrain(realPorts: Ports, {dryRun, mayFollowLand}: BuildOptions): Promise<Outcome> {
  const ports = dryRun ? dryRunPorts(realPorts) : realPorts
  const {opened, problems} = await openIfNeeded(ports)
  const baseCommit = await ports.host.baseTip()
  problems.push(...(await ports.host.check(baseCommit, opened?.state)))
  if (problems.length > 0) throw new TrainError(problems)
  if (!opened) return idleOutcome()

  const followsLand = mayFollowLand && ports.store.isReleased()
  const reasonsOfLand = opened.state.checkpoint.tick.reasons
  const tick = await Tick.begin(ports, opened, baseCommit, dryRun)
  await ports.store.claim()
  await recover(tick)
  await dispatchAfterLand(tick)
  await processCommands(tick)

  const queue = await Queue.read(tick)
  await followReruns(tick)
  // This step goes on to start the runs of the changed line, so an ejection here needs no further tick.
  const current = await queue.applyEjections()
  await applySchedule(tick, current, await planRuns(tick, current))
  const started = await queue.evaluate()
  await pruneRefs(tick, started)
  await settlePartialSpan(tick, started)
  recordReadiness(tick, started)
  updateBoard(tick, started)
  noteUncheckedRequests(tick, started)
  tick.problems.push(...((await ports.gates.checkQuota?.(tick)) ?? []))
  await publish(tick)
  // The tick that `land` has dispatched may have come and gone while this step had the train.
  if (followsLand) await handOver(tick, [...new Set([...reasonsOfLand, ...reasonsForNextTick(tick)])])
  else await tick.save()
  return tick.outcome({landable: started.landable.length > 0})
}
