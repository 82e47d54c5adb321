/** Workflow runs and jobs as the API returns them, and what their fields mean to the train. */
import {z} from 'zod'
import type {JobResult} from '../../train/evidence.js'
import type {Run} from '../../train/model.js'
import type {Api} from '../api/client.js'

/** How long a new run or a rerun may take to appear in the API. */
export const APPEAR_MS = 2 * 60_000

const time = z.string().transform(Date.parse)

export const runSchema = z.object({
  id: z.number(),
  check_suite_node_id: z.string().optional(),
  event: z.string(),
  status: z.string().nullable(),
  conclusion: z.string().nullable(),
  head_branch: z.string().nullable(),
  head_sha: z.string(),
  html_url: z.string(),
  run_attempt: z.number(),
  run_started_at: time,
  updated_at: time,
  pull_requests: z.array(z.object({number: z.number(), base: z.object({ref: z.string()})})).nullable()
})
export const runsSchema = z.object({workflow_runs: z.array(runSchema)}).transform(({workflow_runs: runs}) => runs)

const jobSchema = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  conclusion: z.string().nullable(),
  started_at: time.nullable(),
  completed_at: time.nullable(),
  steps: z
    .array(z.object({name: z.string(), conclusion: z.string().nullable(), started_at: time.nullish()}))
    .default([])
})

/** `rerunAtMs` is set on an execution that is not the latest: when the next one began. */
export type WorkflowRun = z.output<typeof runSchema> & {rerunAtMs?: number}
export type Job = z.output<typeof jobSchema>

export function toRun({id, run_attempt: attempt, html_url: url}: WorkflowRun): Run {
  return {id: String(id), attempt, url: `${url}/attempts/${attempt}`}
}

/** After a rerun of the failed jobs, this also lists the jobs that were not rerun, with their old times. */
export function fetchJobs(api: Api, run: WorkflowRun): Promise<Job[]> {
  const params = {run_id: run.id, attempt_number: run.run_attempt}
  return api.list('GET /actions/runs/{run_id}/attempts/{attempt_number}/jobs', params, jobSchema, 'jobs')
}

function outcomeOf(job: Job, all: readonly Job[], run: WorkflowRun): JobResult {
  const {name, conclusion} = job
  if (conclusion === 'success') {
    // A step that failed in a job that passed has `continue-on-error`, and counts as neither.
    const steps = job.steps.flatMap(({name, conclusion: outcome}) =>
      outcome === 'success' || outcome === 'skipped' ? ({name, outcome} as const) : []
    )
    return {name, outcome: 'success', steps}
  }
  if (conclusion === 'skipped' || conclusion === 'neutral') return {name, outcome: 'skipped'}
  if (conclusion !== 'failure')
    return {name, outcome: 'aborted', gap: conclusion === 'cancelled' ? 'cancelled' : 'timeout'}
  // A failed job in which none of the workflow's steps failed never got a runner, or lost it.
  const step = job.steps.find(each => each.conclusion === 'failure' && each.name !== 'Set up job')
  if (!step) return {name, outcome: 'aborted', gap: 'no-steps'}
  // A summary job under always() fails because the others were cancelled, which says nothing of the tree.
  const followsCancel = (other: Job): boolean =>
    other.conclusion === 'cancelled' && (other.completed_at ?? Infinity) <= (job.started_at ?? 0)
  if (run.conclusion === 'cancelled' && all.some(followsCancel)) return {name, outcome: 'aborted', gap: 'cancelled'}
  return {name, outcome: 'failure', failedStep: step.name, failedStepAtMs: step.started_at ?? undefined}
}

export function resultOf(job: Job, all: readonly Job[], run: WorkflowRun): JobResult {
  const times = {startedAtMs: job.started_at ?? undefined, endedAtMs: job.completed_at ?? undefined}
  return {...outcomeOf(job, all, run), id: job.id, ...times}
}

/** Whether a rerun kept this job's earlier result instead of running it again. */
export function isCarriedOver(job: Job, run: WorkflowRun): boolean {
  return run.run_attempt > 1 && job.conclusion !== 'skipped' && (job.started_at ?? Infinity) < run.run_started_at
}

/** GitHub bills each job in whole minutes. */
export function minutesOf(jobs: readonly Job[], run: WorkflowRun, nowMs: number): number {
  const executed = jobs.filter(job => job.conclusion !== 'skipped' && !isCarriedOver(job, run))
  const spans = executed.map(({started_at: from, completed_at: to}) => (to ?? nowMs) - (from ?? nowMs))
  return spans.reduce((sum, spanMs) => sum + Math.max(1, Math.ceil(spanMs / 60_000)), 0)
}
