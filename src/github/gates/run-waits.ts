/** Tells from a run's jobs for how long it has executed, and what it waits for. */
import type {RunWait} from '../../train/model.js'
import {isCarriedOver, type Job, type WorkflowRun} from './runs.js'

/** A wait for a runner that is shorter than this is usual, and is not looked into. */
export const START_MS = 5 * 60_000

/** A protected environment holds a run as `waiting`. A run that may not even start without approval reads as ended. */
export function needsApproval({status, conclusion}: WorkflowRun): boolean {
  return status === 'waiting' || status === 'action_required' || conclusion === 'action_required'
}

/** The time during which at least one job was executing. A job that waits has a start time too, which means nothing. */
export function ranMsOf(jobs: readonly Job[], run: WorkflowRun, nowMs: number): number {
  const spans = jobs
    .filter(job => ['in_progress', 'completed'].includes(job.status) && !isCarriedOver(job, run))
    .map(job => ({fromMs: job.started_at ?? nowMs, toMs: job.completed_at ?? nowMs}))
    .sort((a, b) => a.fromMs - b.fromMs)
  let [ranMs, reachedMs] = [0, run.run_started_at]
  for (const {fromMs, toMs} of spans) {
    ranMs += Math.max(0, toMs - Math.max(fromMs, reachedMs))
    reachedMs = Math.max(reachedMs, toMs)
  }
  return ranMs
}

export function waitOf(jobs: readonly Job[], run: WorkflowRun, nowMs: number): RunWait | undefined {
  const has = (status: string): boolean => jobs.some(job => job.status === status)
  if (needsApproval(run) || has('waiting')) return 'approval'
  const activeAtMs = Math.max(run.run_started_at, ...jobs.map(job => job.completed_at ?? 0))
  if (has('in_progress') || nowMs - activeAtMs <= START_MS) return undefined
  if (has('queued')) return 'runner'
  return run.status === 'pending' || has('pending') ? 'turn' : undefined
}
