/** Follows dispatched workflow runs until they end, with as few requests as possible. */
import type {Gate} from '../../policy/policy.js'
import type {Progress} from '../../ports.js'
import {noResult, type Observation} from '../../train/evidence.js'
import type {Attempt} from '../../train/model.js'
import {mayBeOverdue, overrunOf} from '../../train/time-limits.js'
import {mayCancelOthers} from '../../workflow/concurrency.js'
import {ApiError, isStatus} from '../api/errors.js'
import {ReserveReached} from '../api/quota.js'
import type {Configs} from '../config/files.js'
import type {Session} from '../session.js'
import {FEW_ARTIFACTS} from './report-downloads.js'
import {fetchExecution, fetchRerunAfter} from './reruns.js'
import {fetchRuns, RunLists} from './run-lists.js'
import {needsApproval, ranMsOf, START_MS, waitOf} from './run-waits.js'
import {APPEAR_MS, fetchJobs, minutesOf, runSchema, toRun, type Job, type WorkflowRun} from './runs.js'

/** A running run's jobs change with every step, so reading them is never a free 304. One page of them is read this often. */
const JOBS_EVERY_MS = 60_000

/** A pending attempt, and how its driver reads its run. */
export interface PolledRun {
  attempt: Attempt
  workflow: string
  gate: Gate
  /** Whether a job can fail while the run goes on, which makes it worthwhile to read the jobs early. */
  canFailEarly: boolean
  /** Whether the gate's runs are known to leave more than a few artifacts with reports. */
  hasManyReports?(): boolean
  /** When the first job that counts failed, if one has. */
  firstFailureMs(run: WorkflowRun, jobs: readonly Job[]): number | undefined
  /** Reads the run's result. Undefined if the run cannot be used, and must be started again. */
  observe(run: WorkflowRun, jobs: readonly Job[]): Promise<Observation | undefined>
}

/** An attempt's run is identified by the id that its dispatch returned or by its branch, never by its commit. */
export class Poller {
  private jobsReadAtMs = -Infinity

  constructor(
    private readonly session: Session,
    private readonly configs: Configs
  ) {}

  /** Give the runs in the order in which their results are needed. */
  async poll(pending: readonly PolledRun[]): Promise<Progress[]> {
    const {api, log} = this.session
    const lists = new RunLists(api, pending)
    const watched = this.takeTurnToReadJobs(pending)
    const downloads = api.downloads
    const progress: Progress[] = []
    for (const polled of pending) {
      let hasEnded = false
      try {
        if (!api.quota.allows('results') && polled === pending[0]) await api.refreshQuota()
        if (!api.quota.allows('results')) throw new ReserveReached()
        const run = await this.findRun(polled, await lists.listFor(polled))
        hasEnded = run?.status === 'completed' && !needsApproval(run)
        // After one large run the steps decide first, which may make the others needless.
        const mayReadMany = api.quota.allows('work') && api.downloads - downloads <= FEW_ARTIFACTS
        if (run?.status === 'completed' && polled.hasManyReports?.() && !mayReadMany) throw new ReserveReached()
        progress.push(await this.fetchProgress(polled, run, polled === watched))
      } catch (error) {
        // An outage of the API is no verdict. The time limits bound the wait.
        if (error instanceof ApiError) log.warn(error.message)
        else if (!(error instanceof ReserveReached)) throw error
        progress.push({kind: error instanceof ApiError ? (hasEnded ? 'unreadable' : 'running') : 'unread'})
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

  /** `listed` only saves requests. It may be stale or cut short, so a run that is absent or overdue is asked for. */
  private async findRun(polled: PolledRun, listed: WorkflowRun[]): Promise<WorkflowRun | undefined> {
    const {api} = this.session
    const {attempt, workflow, gate} = polled
    if (!attempt.run) {
      const isOwn = (run: WorkflowRun): boolean => run.event === 'workflow_dispatch' && run.head_branch === attempt.ref
      return listed.findLast(isOwn) ?? (await fetchRuns(api, workflow, {branch: attempt.ref})).findLast(isOwn)
    }
    const {id, attempt: number} = attempt.run
    const seen = listed.find(run => String(run.id) === id && run.run_attempt === number)
    if (seen && !mayBeOverdue(gate, attempt, api.nowMs())) return seen
    return api.get('GET /actions/runs/{run_id}', {run_id: Number(id)}, runSchema).catch((error: unknown) => {
      if (isStatus(error, 404)) return undefined
      throw error
    })
  }

  private async fetchProgress(
    polled: PolledRun,
    latest: WorkflowRun | undefined,
    isWatched: boolean
  ): Promise<Progress> {
    const {api} = this.session
    const {attempt} = polled
    const expected = attempt.run?.attempt ?? 1
    // Just after a rerun, GitHub can still show the previous execution.
    if (!latest || latest.run_attempt < expected)
      return api.nowMs() - attempt.requestedAtMs > APPEAR_MS ? {kind: 'lost'} : {kind: 'running'}
    const rerun = await fetchRerunAfter(api, latest, expected)
    if (!rerun) return this.readExecution(polled, latest, isWatched)
    const run = {...(await fetchExecution(api, latest, expected)), rerunAtMs: rerun.startedAtMs}
    const progress = await this.readExecution(polled, run, false)
    return progress.kind === 'ended' ? {...progress, rerun} : progress
  }

  private async readExecution(polled: PolledRun, run: WorkflowRun, isWatched: boolean): Promise<Progress> {
    const {api} = this.session
    const {attempt, gate} = polled
    const stillRunning = run.rerunAtMs === undefined && (run.status !== 'completed' || needsApproval(run))
    const ended = (observation: Observation, more: Partial<Progress & {kind: 'ended'}> = {}): Progress => {
      const endedAtMs = stillRunning ? api.nowMs() : Math.min(run.updated_at, run.rerunAtMs ?? Infinity)
      return {kind: 'ended', run: toRun(run), observation, endedAtMs, minutes: 0, stillRunning, ...more}
    }
    if (run.event !== 'workflow_dispatch' || run.head_sha !== attempt.commit || run.head_branch !== attempt.ref) {
      return ended(noResult('wrong-content', `the run is for ${run.head_sha}`))
    }
    const isLate = api.nowMs() - attempt.requestedAtMs > START_MS
    const mayWait = attempt.waitsFor !== undefined || needsApproval(run)
    const isWorthReading = run.status === 'in_progress' ? isWatched : isLate
    if (stillRunning && !mayWait && !isWorthReading && !mayBeOverdue(gate, attempt, api.nowMs()))
      return {kind: 'running', run: toRun(run)}
    const jobs = await fetchJobs(api, run)
    if (isWatched && stillRunning) this.jobsReadAtMs += Math.floor(jobs.length / 100) * JOBS_EVERY_MS
    const nowMs = api.nowMs()
    const found = {failedAtMs: polled.firstFailureMs(run, jobs), ranMs: ranMsOf(jobs, run, nowMs)}
    if (isLate && jobs.length === 0 && (run.status === 'queued' || run.status === 'requested'))
      return ended(noResult('not-started', 'the run has no job'))
    // An overdue run in which a job has failed is observed as it stands, so that it is red and not merely late.
    if (stillRunning && !(found.failedAtMs !== undefined && overrunOf(gate, attempt, found.ranMs, nowMs)))
      return {kind: 'running', run: toRun(run), ...found, waitsFor: waitOf(jobs, run, nowMs)}
    // A run that a concurrency group cancels before its turn has no jobs.
    const isEmpty = jobs.length === 0 && run.conclusion === 'cancelled'
    const observation = isEmpty ? noResult('cancelled') : await polled.observe(run, jobs)
    if (!observation) return {kind: 'lost'}
    const wasCancelled = found.failedAtMs === undefined && [run, ...jobs].some(each => each.conclusion === 'cancelled')
    const isUngrouped = wasCancelled ? await this.isUngrouped(polled) : undefined
    return ended(observation, {...found, minutes: minutesOf(jobs, run, nowMs), isUngrouped})
  }

  /** Goes by the workflow as the run had it, since an entry can add a concurrency group. */
  private async isUngrouped({attempt: {commit}, workflow}: PolledRun): Promise<boolean> {
    const isReadable = (await this.session.repo.fetch([commit])).length === 0
    return isReadable && !mayCancelOthers(await this.configs.workflow(commit, workflow))
  }
}
