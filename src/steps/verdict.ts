/**
 * The second step of a tick. It waits for results and requests, ejects culprits, and starts the runs that follow, so that
 * they need not wait for the runner of the next tick.
 */
import {TrainError} from '../errors.js'
import type {Ports} from '../ports.js'
import type {TickReason, TrainEvent} from '../state/schema.js'
import {isFailure, isPending} from '../train/attempts.js'
import type {Attempt} from '../train/model.js'
import {isFailing} from '../train/planning/early-reds.js'
import {publish, updateBoard} from './board/publish.js'
import {dryRunPorts} from './dry-run.js'
import {recover} from './landing/recover.js'
import {settlePartialSpan} from './landing/spans.js'
import {noteUncheckedRequests} from './next-tick.js'
import {processCommands} from './queue/commands.js'
import {Queue, recordReadiness} from './queue/queue.js'
import {planRuns} from './runs/plan.js'
import {followReruns} from './runs/reruns.js'
import {applySchedule} from './runs/start.js'
import {waitForResults} from './runs/wait.js'
import {idleOutcome, Tick, type Outcome, type StepOptions} from './tick.js'

/** Events that are shown at once, even if `land` is about to show the train again. */
const URGENT: TrainEvent['type'][] = ['ejected', 'left', 'landed', 'base-red', 'frozen']
/** What ends a wait, beside the news of runs. */
const WAKING: TickReason[] = ['new-activity', 'base-moved', 'hold-ending']
/** What needs no other tick, once this step has acted on it. */
const SETTLED: TickReason[] = [...WAKING, 'run-ended', 'run-failing', 'job-passed', 'run-lost']

export interface VerdictOptions extends StepOptions {
  /** How long to wait for a run to end. */
  waitMs: number
  /** How much longer the job can afford to wait, if it has a time limit. */
  waitLeftMs?: () => Promise<number>
  /** Is given each sleep between two polls, for a caller that has other trains to serve. False ends the wait. */
  pause?: (sleep: () => Promise<void>) => Promise<boolean>
  /** The caller runs the step again, on new ports, if its outcome `waitsOn`. That saves a tick. */
  isRepeatable?: boolean
}

/** A new base can bring a setup that `build-train` has not checked. */
async function followAndCheckBase(tick: Tick): Promise<void> {
  const checked = tick.baseCommit
  await tick.followBase()
  const problems = tick.baseCommit === checked ? [] : await tick.ports.host.check(tick.baseCommit, tick.state)
  if (problems.length > 0) throw new TrainError(problems)
}

/** Ejects, moves, cancels and starts. Returns whether it has changed the line. */
async function followPlan(tick: Tick, queue: Queue): Promise<boolean> {
  const {state} = tick
  const hints = state.checkpoint.tick
  const isRerun = (key: string): boolean => state.attempts.some(attempt => attempt.key === key && isFailure(attempt))
  let hasChanged = false
  // A failing run that is cancelled becomes a red, which calls for another plan. Those are few, and none is added here.
  for (;;) {
    const current = await queue.applyEjections()
    hasChanged ||= current.hasChanged
    hints.reasons = hints.reasons.filter(reason => !SETTLED.includes(reason))
    const runs = await planRuns(tick, current)
    const failing = state.attempts.filter(isFailing)
    // A landing goes first, and new prefixes are left to the `build-train` after it. But `land` may await an approval,
    // so a rerun starts now, and with it its control, which must start at the same time.
    const mayStart = current.landable.length === 0 || runs.start.some(isRerun)
    await applySchedule(tick, current, mayStart ? runs : {...runs, start: []})
    if (failing.every(isPending)) return hasChanged
  }
}

/**
 * Returns whether it has changed the line. `failures` are those from before this step. Someone may have rerun one while
 * it waited.
 */
async function act(tick: Tick, failures: readonly Attempt[]): Promise<boolean> {
  const {state} = tick
  await followAndCheckBase(tick)
  if (state.checkpoint.tick.waits && !tick.ports.host.throttle()) await processCommands(tick)
  const queue = await Queue.read(tick)
  await followReruns(tick, failures)
  const hasChanged = await followPlan(tick, queue)
  const started = await queue.evaluate()
  await settlePartialSpan(tick, started)
  recordReadiness(tick, started)
  updateBoard(tick, started)
  noteUncheckedRequests(tick, started)
  if (!state.checkpoint.tick.ready || tick.events.some(({type}) => URGENT.includes(type))) await publish(tick)
  return hasChanged
}

/**
 * Whether nothing is left to do but to wait for runs. An ejection and a hold of the train are outputs, on which the
 * workflow's next steps may act. Activity that has changed nothing could end every wait at once, so it is left to the
 * next tick.
 */
function isOnlyWaiting({state, events}: Tick, hadResults: boolean): boolean {
  const {ready, reasons} = state.checkpoint.tick
  const hasProgress = hadResults || events.length > 0
  const hasOutput = state.board.hold !== undefined || events.some(({type}) => type === 'ejected')
  return hasProgress && !hasOutput && !ready && reasons.length === 0 && state.attempts.some(isPending)
}

export async function verdict(realPorts: Ports, options: VerdictOptions): Promise<Outcome> {
  const ports = options.dryRun ? dryRunPorts(realPorts) : realPorts
  const tick = await Tick.resume(ports, options)
  if (!tick) return idleOutcome()
  const hints = tick.state.checkpoint.tick
  await ports.store.claim()
  hints.waits = options.waitMs > 0
  await recover(tick)
  const failures = tick.state.attempts.filter(isFailure)
  const waitMs = options.dryRun ? 0 : options.waitMs
  const deadlineMs = tick.nowMs + waitMs
  const earlier = hints.reasons
  const hasResults = await waitForResults(tick, waitMs, options)
  const noted = [...hints.reasons]
  let waitsOn = false
  // With a low quota no run would start, so the next tick may as well act.
  const isWoken = !ports.host.throttle() && noted.some(reason => WAKING.includes(reason) && !earlier.includes(reason))
  if (hasResults || isWoken) {
    if (await act(tick, failures)) noted.push('line-changed')
    waitsOn = options.isRepeatable === true && tick.nowMs < deadlineMs && isOnlyWaiting(tick, hasResults)
    // The next tick removes old branches, and serves any other train that the activity was for.
    if (!waitsOn) hints.reasons = [...new Set([...noted, ...hints.reasons])]
  }
  await tick.save()
  return tick.outcome({landable: hints.ready, waitsOn})
}
