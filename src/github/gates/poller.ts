/** Follows dispatched workflow runs until they end, with as few requests as possible. */
import type {Progress} from '../../ports.js'
import {noResult, type Observation} from '../../train/evidence.js'
import type {Attempt} from '../../train/model.js'
import {ApiError, isStatus} from '../api/errors.js'
import type {Session} from '../session.js'
import {APPEAR_MS, fetchJobs, minutesOf, runSchema, runsSchema, toRun, type Job, type WorkflowRun} from './runs.js'

/** How long a run may stay queued with no job. */
const START_MS = 5 * 60_000
/** A running run's jobs change with every step, so reading them is never a free 304. One run is read this often. */
const JOBS_EVERY_MS = 60_000
/** With this many pending runs of a workflow, one list is cheaper than a request for each. */
const LIST_FROM = 2

/** A pending attempt, and how its driver reads its run. */
export interface PolledRun {
  attempt: Attempt
  workflow: string
  timeoutMs: number
  /** Whether a job can fail while the run goes on, which makes it worthwhile to read the jobs early. */
  canFailEarly: boolean
  /** When the first job that counts failed, if one has. */
  firstFailureMs(run: WorkflowRun, jobs: readonly Job[]): number | undefined
  /** Reads the run's result. Undefined if the run cannot be used, and must be started again. */
  observe(run: WorkflowRun, jobs: readonly Job[]): Promise<Observation | undefined>
}

/** An attempt's run is identified by the id that its dispatch returned or by its branch, never by its commit. */
export class Poller {
  private jobsReadAtMs = -Infinity

  constructor(private readonly session: Session) {}

  async poll(pending: readonly PolledRun[]): Promise<Progress[]> {
    const lists = new Map<string, WorkflowRun[]>()
    const watched = this.takeTurnToReadJobs(pending)
    const progress: Progress[] = []
    for (const polled of pending) {
      const {attempt, workflow} = polled
      try {
        const needsList = !attempt.run || pending.filter(other => other.workflow === workflow).length >= LIST_FROM
        if (needsList && !lists.has(workflow)) lists.set(workflow, await this.fetchRuns(workflow, {per_page: 50}))
        const run = await this.findRun(polled, lists.get(workflow) ?? [])
        progress.push(await this.fetchProgress(polled, run, polled === watched))
      } catch (error) {
        // An outage of the API is no verdict. The gate's timeout bounds the wait.
        if (!(error instanceof ApiError)) throw error
        this.session.log.warn(error.message)
        progress.push({kind: 'running'})
      }
    }
    return progress
  }

  /** Picks the run whose jobs this poll reads, to learn of a failure before the run ends. The runs take turns. */
  private takeTurnToReadJobs(pending: readonly PolledRun[]): PolledRun | undefined {
    const {api} = this.session
    const open = pending.filter(({attempt, canFailEarly}) => canFailEarly && attempt.failedAtMs === undefined)
    if (open.length === 0 || api.nowMs() - this.jobsReadAtMs < JOBS_EVERY_MS || api.quotaLowUntilMs()) return undefined
    this.jobsReadAtMs = api.nowMs()
    return open[Math.floor(api.nowMs() / JOBS_EVERY_MS) % open.length]
  }

  private fetchRuns(workflow: string, filter: Record<string, unknown>): Promise<WorkflowRun[]> {
    const params = {workflow_id: workflow, ...filter}
    return this.session.api.get('GET /actions/workflows/{workflow_id}/runs', params, runsSchema)
  }

  /** `listed` only saves requests. It may be stale or cut short, so a run that is absent or overdue is asked for. */
  private async findRun(polled: PolledRun, listed: WorkflowRun[]): Promise<WorkflowRun | undefined> {
    const {api} = this.session
    const {attempt, workflow, timeoutMs} = polled
    if (!attempt.run) {
      const isOwn = (run: WorkflowRun): boolean => run.event === 'workflow_dispatch' && run.head_branch === attempt.ref
      return listed.findLast(isOwn) ?? (await this.fetchRuns(workflow, {branch: attempt.ref})).findLast(isOwn)
    }
    const {id, attempt: number} = attempt.run
    const seen = listed.find(run => String(run.id) === id && run.run_attempt === number)
    if (seen && api.nowMs() - attempt.requestedAtMs <= timeoutMs) return seen
    return api.get('GET /actions/runs/{run_id}', {run_id: Number(id)}, runSchema).catch((error: unknown) => {
      if (isStatus(error, 404)) return undefined
      throw error
    })
  }

  private async fetchProgress(polled: PolledRun, run: WorkflowRun | undefined, isWatched: boolean): Promise<Progress> {
    const {api} = this.session
    const {attempt} = polled
    const ageMs = api.nowMs() - attempt.requestedAtMs
    const expected = attempt.run?.attempt ?? 1
    // Just after a rerun, GitHub can still show the previous execution.
    if (!run || run.run_attempt < expected) return ageMs > APPEAR_MS ? {kind: 'lost'} : {kind: 'running'}
    // Someone else has rerun the run, which mixes up or erases its reports.
    if (run.run_attempt > expected) return {kind: 'lost'}
    const stillRunning = run.status !== 'completed'
    const ended = (observation: Observation, minutes = 0, failedAtMs?: number): Progress => {
      const endedAtMs = stillRunning ? api.nowMs() : run.updated_at
      return {kind: 'ended', run: toRun(run), observation, endedAtMs, failedAtMs, minutes, stillRunning}
    }
    if (run.event !== 'workflow_dispatch' || run.head_sha !== attempt.commit || run.head_branch !== attempt.ref) {
      return ended(noResult('wrong-content', `the run is for ${run.head_sha}`))
    }
    const isOverdue = ageMs > polled.timeoutMs
    const isStuck = ageMs > START_MS && (run.status === 'queued' || run.status === 'requested')
    if (stillRunning && !isOverdue && !isStuck && !(isWatched && run.status === 'in_progress')) {
      return {kind: 'running', run: toRun(run)}
    }
    const jobs = await fetchJobs(api, run)
    const failedAtMs = polled.firstFailureMs(run, jobs)
    if (isStuck && jobs.length === 0) return ended(noResult('not-started', 'the run has no job'))
    // An overdue run in which a job has failed is observed as it stands, so that it is red and not merely late.
    if (stillRunning && !(isOverdue && failedAtMs !== undefined)) return {kind: 'running', run: toRun(run), failedAtMs}
    const observation = await polled.observe(run, jobs)
    return observation ? ended(observation, minutesOf(jobs, run, api.nowMs()), failedAtMs) : {kind: 'lost'}
  }
}
