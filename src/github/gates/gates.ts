/** The `Gates` port on GitHub. It gives each attempt a branch, and leaves the rest to the driver of the gate's kind. */
import type {Problem} from '../../errors.js'
import type {Gate} from '../../policy/policy.js'
import type {Context, Gates, Progress, Rerun, ReusableRun, Started} from '../../ports.js'
import {isPending} from '../../train/attempts.js'
import {parseEntryRef, type Attempt, type Prefix, type Run} from '../../train/model.js'
import {ifFailed} from '../api/errors.js'
import type {Configs} from '../config/files.js'
import {CHECKS_PART, isChecksBranch, prefixFolder, sideBranchOf} from '../names.js'
import type {PullReader} from '../pulls/reader.js'
import type {Session} from '../session.js'
import type {Continuity} from '../store/continuity.js'
import {checkAffordable} from './affordability.js'
import {findOpenRuns} from './checks/checks-gate.js'
import type {DriverContext} from './driver.js'
import {driverFor} from './drivers.js'
import {JobLogs} from './job-logs.js'
import {PollPace} from './poll-pace.js'
import {Poller} from './poller.js'
import {isWorkflowRefusal, PrefixBranches} from './prefix-branches.js'
import {findRerun} from './reruns.js'

/** The steps start, poll and retry only the attempts of gates that are in the policy. */
const gateOf = (attempt: Attempt, {policy}: Context): Gate =>
  policy.gates.find(({name}) => name === attempt.gate) as Gate

export class GitHubGates implements Gates {
  private readonly branches: PrefixBranches
  private readonly poller: Poller
  private readonly pace: PollPace
  private readonly logs: JobLogs

  constructor(
    private readonly session: Session,
    private readonly configs: Configs,
    private readonly pulls: PullReader,
    private readonly continuity: Continuity,
    private readonly kept: Pick<DriverContext, 'cache' | 'reports'>
  ) {
    this.branches = new PrefixBranches(session)
    this.poller = new Poller(session, configs)
    this.pace = new PollPace(session.api)
    this.logs = new JobLogs(session.api)
  }

  async serialGates(context: Context): Promise<Set<string>> {
    const names = new Set<string>()
    for (const gate of context.policy.gates)
      if (await driverFor(gate.kind).isSerial(gate, this.driverContext(context))) names.add(gate.name)
    return names
  }

  async checkQuota(context: Context): Promise<Problem[]> {
    const hourly = this.session.api.quota.hourlyRequests
    return hourly === undefined ? [] : checkAffordable(hourly, context, this.configs, this.kept.cache)
  }

  /** The name contains the nonce, so a run can be found by its branch even if the workflow declares no input. */
  refFor(attempt: Attempt, context: Context): string {
    const {members, nonce} = attempt
    const last = members.at(-1)
    const gate = gateOf(attempt, context).kind === 'checks' ? CHECKS_PART : attempt.gate
    return `${prefixFolder(this.session.base)}${last ? `pr-${parseEntryRef(last).id}` : 'base'}-${gate}-${nonce}`
  }

  async start(all: readonly Attempt[], context: Context): Promise<Started[]> {
    const attempts = all.filter((attempt, index) => all.findIndex(({ref}) => ref === attempt.ref) === index)
    const pushed = await this.branches.create(attempts.map(({ref = '', commit}) => ({branch: ref, commit})))
    const results: Started[] = []
    for (const [index, attempt] of attempts.entries()) {
      const gate = gateOf(attempt, context)
      const outcome = pushed[index]
      const detail = outcome && 'detail' in outcome ? outcome.detail : 'its branch exists already'
      if (outcome?.kind === 'done')
        results.push(await driverFor(gate.kind).start(gate, attempt, this.driverContext(context)))
      // The push may have failed, so nothing is started. A poll will report the attempt as lost, which blames nobody.
      else if (outcome?.kind === 'unknown') results.push({kind: 'started'})
      else results.push({kind: isWorkflowRefusal(detail) ? 'forbidden' : 'refused', detail})
    }
    return all.map(attempt => results[attempts.findIndex(({ref}) => ref === attempt.ref)] as Started)
  }

  canRetry(failed: Attempt, context: Context): boolean {
    return driverFor(gateOf(failed, context).kind).canRetry(failed)
  }

  retry(attempt: Attempt, context: Context): Promise<Run | undefined> {
    return driverFor(gateOf(attempt, context).kind).retry(attempt, this.driverContext(context))
  }

  async findRerun({run}: Attempt): Promise<Rerun | undefined> {
    return run && !run.parts ? findRerun(this.session.api, run) : undefined
  }

  reusePullRun(gate: Gate, prefix: Prefix, context: Context): Promise<ReusableRun | undefined> {
    return driverFor(gate.kind)
      .reusePullRun(gate, prefix, this.driverContext(context))
      .catch(ifFailed(() => undefined))
  }

  async poll(attempts: readonly Attempt[], context: Context): Promise<Progress[]> {
    // The shortest prefix lands first, unless a longer one can land it along.
    const direction = context.policy.verify === 'batch' ? -1 : 1
    const pending = attempts
      .toSorted((a, b) => direction * (a.members.length - b.members.length))
      .map(attempt => ({attempt, gate: gateOf(attempt, context)}))
    const progress = new Map<Attempt, Progress | undefined>()
    for (const kind of new Set(pending.map(({gate}) => gate.kind))) {
      const ofKind = pending.filter(({gate}) => gate.kind === kind)
      const results = await driverFor(kind).poll(ofKind, this.driverContext(context))
      ofKind.forEach(({attempt}, index) => progress.set(attempt, results[index]))
    }
    for (const [attempt, seen] of progress) if (seen) await this.logs.addTo(seen, gateOf(attempt, context), attempt)
    return attempts.map(attempt => progress.get(attempt) ?? {kind: 'running'})
  }

  pause(maxMs: number): Promise<void> {
    return this.session.api.sleep(Math.min(maxMs, this.pace.nextPauseMs()))
  }

  /** Needs no driver, as the gate may have left the policy. A run whose id is unknown is cancelled by `prune`. */
  async cancel({run, ref = '', commit}: Attempt, {state}: Context): Promise<void> {
    if (run && !run.parts) return this.branches.cancel(Number(run.id))
    const isShared = state.attempts.some(other => isPending(other) && other.commit === commit)
    if (!isChecksBranch(ref) || isShared) return
    for (const id of await findOpenRuns(commit, this.session)) await this.branches.cancel(id)
  }

  async prune(keep: readonly Attempt[]): Promise<void> {
    const branches = await this.branches.listWithFormer(this.continuity.formerBases.map(({name}) => name))
    for (const {ref = ''} of keep) for (const branch of [ref, sideBranchOf(ref)]) branches.delete(branch)
    await this.branches.remove(branches)
  }

  private driverContext({baseCommit, policy, state}: Context): DriverContext {
    const {session, configs, pulls, poller} = this
    return {session, configs, pulls, poller, baseCommit, policy, state, ...this.kept}
  }
}
