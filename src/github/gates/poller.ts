import {workflowOf, type Gate} from '../../policy/policy.js'
import type {Context, Progress} from '../../ports.js'
import {incomplete} from '../../train/evidence.js'
import type {Attempt, Evidence, Run} from '../../train/model.js'
import {ApiError, isStatus} from '../api/errors.js'
import {commandEvidence} from './command-gate.js'
import type {Configs} from '../config/files.js'
import {firstFailureMs, workflowEvidence} from './workflow-gate.js'
import {APPEAR_MS, fetchJobs, minutesOf, runSchema, runsSchema, type WorkflowRun} from './runs.js'
import type {Session} from '../session.js'

/** How long a run may sit with no job. */
const START_MS = 5 * 60_000
/** A run's jobs change with every step, so reading them always costs a request. One run is read this often. */
const JOBS_EVERY_MS = 60_000
/** From this many runs on, one list is cheaper than a request for each. */
const LIST_FROM = 2

export const handleOf = ({id, run_attempt: attempt, html_url: url}: WorkflowRun): Run => ({
  id: String(id),
  attempt,
  url: `${url}/attempts/${attempt}`
})

/** Follows gate runs. A run is adopted by the id that its dispatch returned or by its branch, never by its commit. */
export class Poller {
  private jobsReadAtMs = -Infinity

  constructor(
    private readonly session: Session,
    private readonly configs: Configs
  ) {}

  async poll(attempts: readonly Attempt[], context: Context): Promise<Progress[]> {
    const gateOf = (attempt: Attempt): Gate => context.policy.gates.find(({name}) => name === attempt.gate) as Gate
    const lists = new Map<string, WorkflowRun[]>()
    const watched = await this.nextToWatch(attempts, context)
    const progress: Progress[] = []
    for (const attempt of attempts) {
      const gate = gateOf(attempt)
      const workflow = workflowOf(gate)
      try {
        const isListed =
          !attempt.run || attempts.filter(other => workflowOf(gateOf(other)) === workflow).length >= LIST_FROM
        if (isListed && !lists.has(workflow)) lists.set(workflow, await this.runsOf(workflow, {per_page: 50}))
        const run = await this.find(attempt, gate, lists.get(workflow) ?? [])
        progress.push(await this.progressOf(attempt, gate, run, attempt === watched))
      } catch (error) {
        // An outage of the API is no verdict. The gate's timeout bounds the wait.
        if (!(error instanceof ApiError)) throw error
        this.session.log.warn(error.message)
        progress.push({kind: 'running'})
      }
    }
    return progress
  }

  /** The attempt whose jobs are read in this poll, to learn of a failure before its run ends. They take turns. */
  private async nextToWatch(attempts: readonly Attempt[], {policy, baseCommit}: Context): Promise<Attempt | undefined> {
    const {api} = this.session
    if (api.nowMs() - this.jobsReadAtMs < JOBS_EVERY_MS || api.quotaLowUntilMs()) return undefined
    this.jobsReadAtMs = api.nowMs()
    const several: string[] = []
    for (const gate of policy.gates)
      if (!(await this.configs.workflow(baseCommit, workflowOf(gate))).isSingleJob) several.push(gate.name)
    const open = attempts.filter(({gate, failedAtMs}) => failedAtMs === undefined && several.includes(gate))
    return open[Math.floor(api.nowMs() / JOBS_EVERY_MS) % open.length]
  }

  private runsOf(workflow: string, params: Record<string, unknown>): Promise<WorkflowRun[]> {
    return this.session.api.get(
      'GET /actions/workflows/{workflow_id}/runs',
      {workflow_id: workflow, ...params},
      runsSchema
    )
  }

  /** Absence from a list proves nothing, and a list may be stale, so it only saves requests. */
  private async find(attempt: Attempt, gate: Gate, listed: WorkflowRun[]): Promise<WorkflowRun | undefined> {
    const {api} = this.session
    if (!attempt.run) {
      const isOwn = (run: WorkflowRun): boolean => run.event === 'workflow_dispatch' && run.head_branch === attempt.ref
      return listed.findLast(isOwn) ?? (await this.runsOf(workflowOf(gate), {branch: attempt.ref})).findLast(isOwn)
    }
    const {id, attempt: number} = attempt.run
    const seen = listed.find(run => String(run.id) === id && run.run_attempt === number)
    if (seen && api.nowMs() - attempt.requestedAtMs <= gate.timeoutMs) return seen
    return api.get('GET /actions/runs/{run_id}', {run_id: Number(id)}, runSchema).catch((error: unknown) => {
      if (isStatus(error, 404)) return undefined
      throw error
    })
  }

  private async progressOf(
    attempt: Attempt,
    gate: Gate,
    run: WorkflowRun | undefined,
    isWatched: boolean
  ): Promise<Progress> {
    const {api} = this.session
    const ageMs = api.nowMs() - attempt.requestedAtMs
    const expected = attempt.run?.attempt ?? 1
    // Just after a rerun, a read can still show the attempt before it.
    if (!run || run.run_attempt < expected) return ageMs > APPEAR_MS ? {kind: 'lost'} : {kind: 'running'}
    // Someone else has rerun it, which mixes or erases its records.
    if (run.run_attempt > expected) return {kind: 'lost'}
    const handle = handleOf(run)
    const ended = (evidence: Evidence, minutes = 0, failedAtMs?: number): Progress => {
      const endedAtMs = run.status === 'completed' ? run.updated_at : api.nowMs()
      return {
        kind: 'ended',
        run: handle,
        evidence,
        endedAtMs,
        failedAtMs,
        minutes,
        stillRunning: run.status !== 'completed'
      }
    }
    if (run.event !== 'workflow_dispatch' || run.head_sha !== attempt.commit || run.head_branch !== attempt.ref) {
      return ended(incomplete('wrong-content', `the run is for ${run.head_sha}`))
    }
    const isOverdue = ageMs > gate.timeoutMs
    const isStuck = ageMs > START_MS && (run.status === 'queued' || run.status === 'requested')
    if (run.status !== 'completed' && !isOverdue && !isStuck && !(isWatched && run.status === 'in_progress')) {
      return {kind: 'running', run: handle}
    }
    const jobs = await fetchJobs(api, run)
    const failedAtMs = gate.command ? undefined : firstFailureMs(gate, run, jobs)
    if (isStuck && jobs.length === 0) return ended(incomplete('not-started', 'the run has no job'))
    if (run.status !== 'completed' && !(isOverdue && failedAtMs !== undefined))
      return {kind: 'running', run: handle, failedAtMs}
    const evidence = gate.command
      ? await commandEvidence(api, gate, attempt, run)
      : await workflowEvidence(api, gate, run, jobs)
    return evidence ? ended(evidence, minutesOf(jobs, run, api.nowMs()), failedAtMs) : {kind: 'lost'}
  }
}
