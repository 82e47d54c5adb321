import {z} from 'zod'
import {workflowOf, type Gate} from '../../policy/policy.js'
import type {Context, Gates, Progress, Started} from '../../ports.js'
import {parseEntryRef, type Attempt, type Prefix, type Run} from '../../train/model.js'
import {ApiError} from '../api/errors.js'
import {reusePullRun} from './reuse-pr-run.js'
import {isWorkflowRefusal, PrefixBranches} from './prefix-branches.js'
import {runnerInputs} from './command-gate.js'
import type {Configs} from '../config/files.js'
import {prefixFolder} from '../names.js'
import {Poller} from './poller.js'
import type {PullReader} from '../pulls/reader.js'
import type {Session} from '../session.js'
import {isSerial} from '../config/workflow-file.js'

const PAUSE_MS = {first: 500, most: 15_000, scarce: 60_000}

const dispatched = z.object({workflow_run_id: z.number(), html_url: z.string()})

/** The `Gates` port on dispatched workflow runs. */
export class GitHubGates implements Gates {
  private readonly branches: PrefixBranches
  private readonly poller: Poller
  private pauseMs = PAUSE_MS.first

  constructor(
    private readonly session: Session,
    private readonly configs: Configs,
    private readonly pulls: PullReader
  ) {
    this.branches = new PrefixBranches(session)
    this.poller = new Poller(session, configs)
  }

  async serialGates({policy, baseCommit}: Context): Promise<Set<string>> {
    const names = new Set<string>()
    for (const gate of policy.gates)
      if (isSerial(await this.configs.workflow(baseCommit, workflowOf(gate)))) names.add(gate.name)
    return names
  }

  /** A branch for each attempt. Its name holds the nonce, so the workflow needs no input to be found again. */
  refFor({members, gate, nonce}: Attempt): string {
    const last = members.at(-1)
    return `${prefixFolder(this.session.base)}${last ? `pr-${parseEntryRef(last).id}` : 'base'}-${gate}-${nonce}`
  }

  async start(attempts: readonly Attempt[], context: Context): Promise<Started[]> {
    const pushed = await this.branches.create(attempts.map(({ref = '', commit}) => ({branch: ref, commit})))
    const results: Started[] = []
    for (const [index, attempt] of attempts.entries()) {
      const outcome = pushed[index]
      const detail = outcome && 'detail' in outcome ? outcome.detail : 'its branch exists already'
      if (outcome?.kind === 'done') results.push(await this.dispatch(attempt, context))
      // With no run, the attempt is found to be lost, which counts against nobody.
      else if (outcome?.kind === 'unknown') results.push({kind: 'started'})
      else results.push({kind: isWorkflowRefusal(detail) ? 'forbidden' : 'refused', detail})
    }
    return results
  }

  /** Only once, and only for a plain red: with more attempts, their records are hard to tell apart. */
  canRetry({ref, run, state, failedAtMs}: Attempt): boolean {
    return ref !== undefined && run?.attempt === 1 && state === 'red' && failedAtMs !== undefined
  }

  async retry({run}: Attempt): Promise<boolean> {
    if (run) run.url = run.url.replace(/\/attempts\/\d+$/, `/attempts/${run.attempt}`)
    try {
      await this.session.api.write('POST /actions/runs/{run_id}/rerun-failed-jobs', {run_id: Number(run?.id)})
      return true
    } catch (error) {
      if (!(error instanceof ApiError)) throw error
      // With no clear reply it may have started. If it has not, it is found to be lost.
      return error.isTransient
    }
  }

  reusePullRun(gate: Gate, prefix: Prefix, {baseCommit}: Context): Promise<{run: Run; endedAtMs: number} | undefined> {
    return reusePullRun(this.session, this.pulls, gate, prefix, baseCommit)
  }

  poll(attempts: readonly Attempt[], context: Context): Promise<Progress[]> {
    return this.poller.poll(attempts, context)
  }

  async pause(maxMs: number): Promise<void> {
    const {api} = this.session
    await api.sleep(Math.min(maxMs, api.quotaLowUntilMs() ? PAUSE_MS.scarce : this.pauseMs))
    this.pauseMs = Math.min(PAUSE_MS.most, this.pauseMs * 1.5)
  }

  /** A run whose id is unknown is cancelled when its branch is removed. */
  async cancel({run}: Attempt): Promise<void> {
    if (run) await this.branches.cancel(Number(run.id))
  }

  async prune(keep: readonly Attempt[]): Promise<void> {
    const branches = await this.branches.list()
    for (const {ref} of keep) branches.delete(ref ?? '')
    await this.branches.remove(branches)
  }

  private async dispatch(attempt: Attempt, {policy, baseCommit}: Context): Promise<Started> {
    const gate = policy.gates.find(({name}) => name === attempt.gate) as Gate
    const workflow = workflowOf(gate)
    // The copy of the workflow that runs is the prefix's. An undeclared input would be refused.
    const declared = (await this.configs.workflow(attempt.commit, workflow)).inputs ?? {}
    const optional = Object.entries({nonce: attempt.nonce, 'base-sha': baseCommit}).filter(([name]) => name in declared)
    const inputs = {...Object.fromEntries(optional), ...(gate.command ? runnerInputs(gate, attempt) : gate.inputs)}
    try {
      const params = {workflow_id: workflow, ref: attempt.ref, inputs, return_run_details: true}
      const reply = await this.session.api.write('POST /actions/workflows/{workflow_id}/dispatches', params, dispatched)
      return {
        kind: 'started',
        run: {id: String(reply.workflow_run_id), attempt: 1, url: `${reply.html_url}/attempts/1`}
      }
    } catch (error) {
      if (!(error instanceof ApiError)) throw error
      // A dispatch has no idempotency key, so it is never sent twice: the run is looked for by its branch.
      return error.isTransient ? {kind: 'started'} : {kind: 'failed', detail: error.detail}
    }
  }
}
