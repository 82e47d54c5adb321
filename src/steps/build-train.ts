import {TrainError, type Problem} from '../errors.js'
import type {Ports} from '../ports.js'
import type {State} from '../state/state.js'
import {applySchedule, planRuns, pruneRefs} from './runs/start.js'
import {publish, updateBoard} from './board/board.js'
import {Queue, type QueueState} from './queue/queue.js'
import {dryRunPorts} from './dry-run.js'
import {dispatchAfterLand, recover} from './landing/recover.js'
import {idleOutcome, Tick, type Outcome, type StepOptions} from './tick.js'

/** For this long after a request, the host may simply be late in showing its head. */
const HOST_LAG_MS = 3 * 60_000

interface Opening {
  /** Absent if the train is idle and nothing is asked of it, or if it cannot be opened. */
  opened?: {state: State; rebuilt: boolean}
  problems: Problem[]
}

/** Damaged state and missing permissions are returned, to be reported together with the other problems of the setup. */
async function open({store, changes}: Ports): Promise<Opening> {
  try {
    const durable = await store.peek()
    const isIdle = (durable?.idle ?? true) && !(await changes.hasRequests(durable))
    return {opened: isIdle ? undefined : await store.open(), problems: []}
  } catch (error) {
    const isSetup = error instanceof TrainError && error.problems.every(({code}) => /^(state|permission)-/.test(code))
    if (isSetup) return {problems: error.problems}
    throw error
  }
}

function needsAnotherLook({waiting}: QueueState, nowMs: number): boolean {
  return waiting.some(({entry, reason: {code}}) => {
    const isLagging = (code === 'head-undated' || code === 'head-missing') && nowMs - entry.request.atMs < HOST_LAG_MS
    return code === 'unchecked' || isLagging
  })
}

/** Admits entries, builds their prefixes, and starts the runs that are needed. It begins a tick. */
export async function buildTrain(realPorts: Ports, {dryRun}: StepOptions): Promise<Outcome> {
  const ports = dryRun ? dryRunPorts(realPorts) : realPorts
  const {opened, problems} = await open(ports)
  const baseCommit = await ports.host.baseTip()
  problems.push(...(await ports.host.check(baseCommit, opened?.state)))
  if (problems.length > 0) throw new TrainError(problems)
  if (!opened) return idleOutcome()

  const {durable, notes} = opened.state
  durable.idle = false
  durable.tick = {...durable.tick, ready: false, progress: false}
  delete notes.unfinished
  const tick = await Tick.at(ports, opened, baseCommit, dryRun)
  await ports.store.claim()
  await recover(tick)
  await tick.followBase()
  await dispatchAfterLand(tick)
  await ports.changes.processCommands(tick)
  // What this step ejects or moves it also refills, so only a backlog of commands is work for another tick so far.
  const hasBacklog = durable.tick.progress
  const queue = await Queue.read(tick)
  const planned = await queue.applyEjections()
  durable.tick.progress = hasBacklog
  await applySchedule(tick, planned, await planRuns(tick, planned))
  const queueState = await queue.evaluate()
  await pruneRefs(tick, queueState)
  updateBoard(tick, queueState)
  if (needsAnotherLook(queueState, tick.nowMs)) tick.needAnotherTick()
  await publish(tick)
  await tick.save()
  return tick.outcome({landable: queueState.landable.length > 0})
}
