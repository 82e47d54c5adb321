/** The second step of a tick. It collects evidence, reruns failures beside their controls, and ejects culprits. */
import type {Ports} from '../ports.js'
import type {TrainEvent} from '../state/schema.js'
import {isFailure} from '../train/attempts.js'
import type {Attempt} from '../train/model.js'
import {publish, updateBoard} from './board/publish.js'
import {dryRunPorts} from './dry-run.js'
import {recover} from './landing/recover.js'
import {settlePartialSpan} from './landing/spans.js'
import {Queue, recordReadiness} from './queue/queue.js'
import {planRuns} from './runs/plan.js'
import {followReruns} from './runs/reruns.js'
import {applySchedule} from './runs/start.js'
import {waitForResults} from './runs/wait.js'
import {idleOutcome, Tick, type Outcome, type StepOptions} from './tick.js'

/** Events that are shown at once, even if `land` is about to show the train again. */
const URGENT: TrainEvent['type'][] = ['ejected', 'left', 'landed', 'base-red', 'frozen']

export interface VerdictOptions extends StepOptions {
  /** How long to wait for a run to end. */
  waitMs: number
  /** How much longer the job can afford to wait, if it has a time limit. */
  waitLeftMs?: () => Promise<number>
  /** Is given each sleep between two polls, for a caller that has other trains to serve. False ends the wait. */
  pause?: (sleep: () => Promise<void>) => Promise<boolean>
}

/** `failures` are those from before this step. Someone may have rerun one while it waited. */
async function actOnResults(tick: Tick, failures: readonly Attempt[]): Promise<void> {
  const {state} = tick
  await tick.followBase()
  const queue = await Queue.read(tick)
  await followReruns(tick, failures)
  const current = await queue.applyEjections()
  if (current.hasChanged) tick.needAnotherTick('line-changed')
  const runs = await planRuns(tick, current)
  // New prefixes are left to build-train, unless there is a rerun: its control must start at the same time.
  const isRerun = (key: string): boolean => state.attempts.some(attempt => attempt.key === key && isFailure(attempt))
  await applySchedule(tick, current, runs.start.some(isRerun) ? runs : {start: [], cancel: runs.cancel})
  const started = await queue.evaluate()
  await settlePartialSpan(tick, started)
  recordReadiness(tick, started)
  updateBoard(tick, started)
  if (!state.checkpoint.tick.ready || tick.events.some(({type}) => URGENT.includes(type))) await publish(tick)
}

export async function verdict(realPorts: Ports, options: VerdictOptions): Promise<Outcome> {
  const ports = options.dryRun ? dryRunPorts(realPorts) : realPorts
  const tick = await Tick.resume(ports, options)
  if (!tick) return idleOutcome()
  const {checkpoint} = tick.state
  await ports.store.claim()
  checkpoint.tick.waits = options.waitMs > 0
  await recover(tick)
  const failures = tick.state.attempts.filter(isFailure)
  if (await waitForResults(tick, options.dryRun ? 0 : options.waitMs, options)) await actOnResults(tick, failures)
  await tick.save()
  return tick.outcome({landable: checkpoint.tick.ready})
}
