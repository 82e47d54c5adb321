/** Follows dispatched workflow runs until they end, with as few requests as possible. */
import type {Gate} from '../../policy/policy.js'
import type {Progress} from '../../ports.js'
import {noResult, type JobsSoFar, type Observation, type SoFar} from '../../train/evidence.js'
import type {Attempt} from '../../train/model.js'
import {mayBeOverdue, overrunOf} from '../../train/time-limits.js'
import {mayCancelOthers} from '../../workflow/concurrency.js'
import {ApiError, ifFailed, isStatus} from '../api/errors.js'
import {ReserveReached, unlessPutOff} from '../api/quota.js'
import type {Configs} from '../config/files.js'
import type {Session} from '../session.js'
import {JobWatch, type OpenRun} from './job-watch.js'
import {FEW_ARTIFACTS} from './report-downloads.js'
import {fetchExecution, fetchRerunAfter} from './reruns.js'
import {fetchRuns, RunLists} from './run-lists.js'
import {needsApproval, ranMsOf, START_MS, waitOf} from './run-waits.js'
import {APPEAR_MS, fetchJobs, minutesOf, resultOf, runSchema, toRun, type Job, type WorkflowRun} from './runs.js'

/** A pending attempt, and how its driver reads its run. */
export interface PolledRun {
  attempt: Attempt
  workflow: string
  gate: Gate
  /** Infinity if it is not known. */
  jobCount: number
  /** Whether the gate's runs are known to leave more than a few artifacts with reports. */
  hasManyReports?(): boolean
  /** When the first job that counts failed, if one has. */
  firstFailureMs(run: WorkflowRun, jobs: readonly Job[]): number | undefined
  /** Reads the run's result. Undefined if the run cannot be used, and must be started again. */
  observe(run: WorkflowRun, jobs: readonly Job[]): Promise<Observation | undefined>
  /** Reads the jobs that have ended in a run that goes on, and why those that failed did. */
  observeSoFar?(run: WorkflowRun, jobs: readonly Job[]): Promise<JobsSoFar>
}

/** The last job ends with its run, so it is not worth watching. */
function isOnLastJob({attempt: {jobs}, jobCount}: PolledRun): boolean {
  return jobCount - (jobs ? jobs.passed.length + jobs.failed.length : 0) <= 1
}

/** An attempt's run is identified by the id that its dispatch returned or by its branch, never by its commit. */
export class Poller {
  readonly watch: JobWatch

  constructor(
    private readonly session: Session,
    private readonly configs: Configs
  ) {
    this.watch = new JobWatch(session)
  }

  /** Give the runs in the order in which their results are needed. */
  async poll(pending: readonly PolledRun[]): Promise<Progress[]> {
    const {api} = this.session
    const lists = new RunLists(api, pending)
    const downloads = api.downloads
    // After one large run the steps decide first, which may make the others needless.
    const mayReadMany = (): boolean => api.quota.allows('work') && api.downloads - downloads <= FEW_ARTIFACTS
    const progress: Progress[] = []
    const open: (OpenRun & {polled: PolledRun; index: number})[] = []
    for (const [index, polled] of pending.entries()) {
      const {gate, attempt} = polled
      let hasEnded = false
      try {
        if (!api.quota.allows('results') && index === 0) await api.refreshQuota()
        if (!api.quota.allows('results')) throw new ReserveReached()
        const run = await this.findRun(polled, await lists.listFor(polled))
        hasEnded = run?.status === 'completed' && !needsApproval(run)
        if (run?.status === 'completed' && polled.hasManyReports?.() && !mayReadMany()) throw new ReserveReached()
        const own = await this.fetchProgress(polled, run)
        progress.push(own)
        const isUnwatched = own.kind === 'running' && own.run && !own.soFar && !isOnLastJob(polled)
        if (run && isUnwatched) open.push({gate, attempt, run, polled, index})
      } catch (error) {
        progress.push(this.progressAfter(error, hasEnded))
      }
    }
    for (const [{polled, run, index}, sighting] of await this.watch.look(open)) {
      if (sighting !== 'read') progress[index] = {kind: 'running', run: toRun(run), soFar: {passed: sighting}}
      else if (mayReadMany())
        progress[index] = await this.readExecution(polled, run, true).catch((error: unknown) =>
          this.progressAfter(error, false)
        )
    }
    return progress
  }

  /** An outage of the API is no verdict. The time limits bound the wait. */
  private progressAfter(error: unknown, hasEnded: boolean): Progress {
    if (error instanceof ReserveReached) return {kind: 'unread'}
    if (!(error instanceof ApiError)) throw error
    this.session.log.warn(error.message)
    return {kind: hasEnded ? 'unreadable' : 'running'}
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

  private async fetchProgress(polled: PolledRun, latest: WorkflowRun | undefined): Promise<Progress> {
    const {api} = this.session
    const {attempt} = polled
    const expected = attempt.run?.attempt ?? 1
    // Just after a rerun, GitHub can still show the previous execution.
    if (!latest || latest.run_attempt < expected)
      return api.nowMs() - attempt.requestedAtMs > APPEAR_MS ? {kind: 'lost'} : {kind: 'running'}
    const rerun = await fetchRerunAfter(api, latest, expected)
    if (!rerun) return this.readExecution(polled, latest, false)
    const run = {...(await fetchExecution(api, latest, expected)), rerunAtMs: rerun.startedAtMs}
    const progress = await this.readExecution(polled, run, false)
    return progress.kind === 'ended' ? {...progress, rerun} : progress
  }

  private async readExecution(polled: PolledRun, run: WorkflowRun, mustReadJobs: boolean): Promise<Progress> {
    const {api} = this.session
    const {attempt, gate} = polled
    const stillRunning = run.rerunAtMs === undefined && (run.status !== 'completed' || needsApproval(run))
    const ended = (observation: Observation, more: Partial<Progress & {kind: 'ended'}> = {}): Progress => {
      const endedAtMs = stillRunning ? api.nowMs() : Math.min(run.updated_at, run.rerunAtMs ?? Infinity)
      const times = {endedAtMs, rerunBeganAtMs: run.run_attempt > 1 ? run.run_started_at : undefined}
      return {kind: 'ended', run: toRun(run), observation, ...times, minutes: 0, stillRunning, ...more}
    }
    if (run.event !== 'workflow_dispatch' || run.head_sha !== attempt.commit || run.head_branch !== attempt.ref) {
      return ended(noResult('wrong-content', `the run is for ${run.head_sha}`))
    }
    const isLate = api.nowMs() - attempt.requestedAtMs > START_MS
    const mayWait = attempt.waitsFor !== undefined || needsApproval(run)
    const isWorthReading = mustReadJobs || (run.status !== 'in_progress' && isLate)
    if (stillRunning && !mayWait && !isWorthReading && !mayBeOverdue(gate, attempt, api.nowMs()))
      return {kind: 'running', run: toRun(run)}
    const jobs = await fetchJobs(api, run)
    if (mustReadJobs) this.watch.noteJobsRead(jobs.length)
    const nowMs = api.nowMs()
    const found = {failedAtMs: polled.firstFailureMs(run, jobs), ranMs: ranMsOf(jobs, run, nowMs)}
    if (isLate && jobs.length === 0 && (run.status === 'queued' || run.status === 'requested'))
      return ended(noResult('not-started', 'the run has no job'))
    // An overdue run in which a job has failed is observed as it stands, so that it is red and not merely late.
    if (stillRunning && !(found.failedAtMs !== undefined && overrunOf(gate, attempt, found.ranMs, nowMs))) {
      const soFar = await this.readSoFar(polled, run, jobs)
      return {kind: 'running', run: toRun(run), ...found, waitsFor: waitOf(jobs, run, nowMs), soFar}
    }
    // A run that a concurrency group cancels before its turn has no jobs.
    const isEmpty = jobs.length === 0 && run.conclusion === 'cancelled'
    const observation = isEmpty ? noResult('cancelled') : await polled.observe(run, jobs)
    if (!observation) return {kind: 'lost'}
    const wasCancelled = found.failedAtMs === undefined && [run, ...jobs].some(each => each.conclusion === 'cancelled')
    const isUngrouped = wasCancelled ? await this.isUngrouped(polled) : undefined
    return ended(observation, {...found, minutes: minutesOf(jobs, run, nowMs), isUngrouped})
  }

  private async readSoFar(polled: PolledRun, run: WorkflowRun, jobs: readonly Job[]): Promise<SoFar | undefined> {
    if (!polled.observeSoFar) return undefined
    const failed = jobs.filter(({conclusion}) => conclusion === 'failure').map(({name}) => name)
    const isNew = this.watch.hasNewFailure(polled, failed)
    // Reports that cannot be had now are asked for again at the next look.
    const reading = isNew ? polled.observeSoFar(run, jobs).catch(ifFailed(() => undefined)) : undefined
    const ended = await reading?.catch(unlessPutOff)
    if (!ended) return {passed: jobs.map(job => resultOf(job, jobs, run)).filter(({outcome}) => outcome === 'success')}
    this.watch.noteFailuresRead(polled.attempt, failed)
    return {ended}
  }

  /** Goes by the workflow as the run had it, since an entry can add a concurrency group. */
  private async isUngrouped({attempt: {commit}, workflow}: PolledRun): Promise<boolean> {
    const isReadable = (await this.session.repo.fetch([commit])).length === 0
    return isReadable && !mayCancelOthers(await this.configs.workflow(commit, workflow))
  }
}
