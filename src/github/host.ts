/** The `Host` port on a GitHub repository: its base, its policy, the checks of its setup, and dispatches. */
import {closest} from 'fastest-levenshtein'
import {z} from 'zod'
import {hasCode, TrainError, type Problem} from '../errors.js'
import {plainQuote} from '../messages/events.js'
import {explain} from '../messages/reasons.js'
import {timeOf} from '../messages/text.js'
import {describeNextTick} from '../messages/ticks.js'
import {gatesOfKind, WORKFLOWS_FOLDER, type Policy} from '../policy/policy.js'
import type {Context, Host} from '../ports.js'
import type {TickReason} from '../state/schema.js'
import type {ReadonlyState} from '../state/state.js'
import type {Reason} from '../train/model.js'
import {firesOn} from '../workflow/filters.js'
import type {Workflow} from '../workflow/parse.js'
import {ApiError} from './api/errors.js'
import {checkBases} from './bases/find-bases.js'
import type {DispatchInputs} from './changes/dispatch-inputs.js'
import {fetchPolicy, type Configs} from './config/files.js'
import {probeMissingPermissions} from './config/token-permissions.js'
import {needsAppToken, wrongToken} from './gates/checks/checks-gate.js'
import {withRequiredChecks} from './gates/checks/required.js'
import {branchFilterProblems} from './gates/checks/triggers.js'
import {checkDispatch} from './gates/dispatch-check.js'
import {checkWorkflows, gateWorkflows} from './gates/drivers.js'
import {sha256} from './names.js'
import {JOB_LOGIN} from './pulls/identity.js'
import type {PullReader} from './pulls/reader.js'
import type {MergeRules} from './rules/merge-rules.js'
import type {Session} from './session.js'
import type {Cache} from './store/cache.js'
import type {Continuity} from './store/continuity.js'

const TICK_DELAYS_MS = [2000, 10_000]

/** Runs a check. A permission that it lacks is one more problem to report, and no reason to stop looking. */
async function gathered(check: () => Promise<Problem[]>): Promise<Problem[]> {
  try {
    return await check()
  } catch (error) {
    if (hasCode(error, 'permission-missing')) return error.problems
    throw error
  }
}

export class GitHubHost implements Host {
  readonly base: string

  constructor(
    private readonly session: Session,
    private readonly configs: Configs,
    private readonly pulls: PullReader,
    private readonly manual: DispatchInputs,
    private readonly cache: Cache,
    private readonly continuity: Continuity,
    private readonly rules: MergeRules
  ) {
    this.base = session.base
  }

  async baseTip(): Promise<string> {
    const ref = `refs/heads/${this.base}`
    const tip = (await this.session.remote.list(ref)).get(ref)
    if (tip) return (this.continuity.tip = tip)
    throw new TrainError({
      code: 'base-missing',
      message: `There is no branch "${this.base}".`,
      hint: 'Correct the "base" input.'
    })
  }

  async policyAt(commit: string): Promise<Policy> {
    await this.session.repo.fetch([commit])
    return withRequiredChecks(await this.configs.policy(commit), this.session, this.cache)
  }

  async check(baseCommit: string, state?: ReadonlyState): Promise<Problem[]> {
    if (state) await this.session.repo.fetch([baseCommit])
    const {policy, problems: own} = state
      ? await this.configs.read(baseCommit)
      : await fetchPolicy(this.session.api, baseCommit)
    const problems = [...own, ...(await gathered(() => this.manual.problems(policy)))]
    problems.push(...(await gathered(() => this.methodProblems(policy))))
    if (state && policy) problems.push(...(await gathered(() => this.checksProblems(policy))))
    const readWorkflow = (file: string): Promise<Workflow> => this.configs.workflow(baseCommit, file)
    for (const gate of state && own.length === 0 ? gatesOfKind(policy?.gates ?? [], 'checks') : [])
      problems.push(...(await branchFilterProblems(gate, this.base, readWorkflow)))
    // The costlier checks are made when the train wakes, and when its setup changes.
    const setup = sha256(JSON.stringify([policy, this.session.run.workflow])).slice(0, 16)
    if (!state || state.checkpoint.idle || this.cache.checkedSetup !== setup || problems.length > 0) {
      const isKnown = own.some(({code}) => code === 'workflow-unknown')
      if (policy && !isKnown) problems.push(...(await gathered(() => this.registryProblems(policy))))
      const [pull] = this.pulls.known.keys()
      if (state) problems.push(...(await probeMissingPermissions(this.session, baseCommit, pull)))
    }
    if (state) this.cache.checkedSetup = setup
    return [...new Map(problems.map(problem => [problem.message, problem])).values()]
  }

  async checkChange(
    commit: string,
    next: Policy,
    context: Context
  ): Promise<Record<'underTest' | 'afterLanding', Problem[]>> {
    const {policy, baseCommit} = context
    const ofGates = await checkWorkflows({...policy, afterLand: []}, path => this.configs.file(commit, path))
    // What is wrong already is not this commit's doing.
    const found = await this.problemsAsBase(commit, next, policy)
    const known = found.length > 0 ? await this.problemsAsBase(baseCommit, policy, policy) : []
    const prohibition = await this.rules.findProhibition({policy: next, state: context.state, baseCommit: commit})
    if (prohibition) {
      const {why, next: hint} = explain(prohibition, plainQuote)
      found.push({code: prohibition.code, message: why, hint})
    }
    return {
      // A command starts without its secret, and may not need it any more.
      underTest: ofGates.filter(({code}) => code !== 'workflow-secret-unlisted'),
      afterLanding: found.filter(({message}) => !known.some(other => other.message === message))
    }
  }

  throttle(): Reason | undefined {
    const untilMs = this.session.api.quotaLowUntilMs()
    return untilMs === undefined ? undefined : {code: 'rate-limit', detail: timeOf(untilMs)}
  }

  /** A branch inherits `after-land` when it is cut, and the default branch's deployment must not run from it. */
  async isForOtherBase(workflow: string, baseCommit: string): Promise<boolean> {
    const {group, defaultBranch, log} = this.session
    if (!group || this.base === defaultBranch) return false
    const {push} = (await this.configs.workflow(baseCommit, workflow)).on
    if (!firesOn(push, defaultBranch) || firesOn(push, this.base)) return false
    log.info(`${workflow} is not dispatched, since its "push" trigger leaves out ${this.base}.`)
    return true
  }

  async dispatchAfterLand(workflow: string): Promise<void> {
    await this.session.api.write('POST /actions/workflows/{workflow_id}/dispatches', {
      workflow_id: workflow,
      ref: this.base
    })
  }

  /** A tick too many does no harm, so this is the one write that is sent again after a lost reply. */
  async requestTick(reasons: readonly TickReason[]): Promise<boolean> {
    const {api, run, defaultBranch, group, log} = this.session
    if (group?.hasRequestedTick) return true
    for (let tries = 0; ; tries++) {
      try {
        await api.write('POST /actions/workflows/{workflow_id}/dispatches', {
          workflow_id: run.workflow,
          ref: defaultBranch
        })
        log.info(describeNextTick(reasons))
        if (group) group.hasRequestedTick = true
        return true
      } catch (error) {
        const delayMs = TICK_DELAYS_MS[tries]
        if (!(error instanceof ApiError && error.isTransient) || delayMs === undefined) throw error
        await api.sleep(delayMs)
      }
    }
  }

  /** What would stop the train with this commit as its base, beyond what the policy's own files show. */
  private async problemsAsBase(commit: string, policy: Policy, today: Policy): Promise<Problem[]> {
    const {run, defaultBranch} = this.session
    const named = (each: Policy): string[] => [...gateWorkflows(each.gates), ...each.afterLand]
    const namesNew = named(policy).some(name => !named(today).includes(name))
    const problems = [
      ...(await this.methodProblems(policy)),
      ...(await this.checksProblems(policy)),
      ...(namesNew ? await this.registryProblems(policy) : [])
    ]
    if (this.base !== defaultBranch) return problems
    const own = {
      sender: 'The train',
      workflow: run.workflow,
      hintIfMissing: 'To remove or rename the workflow of the train itself, merge this by hand.'
    }
    return [
      // GitHub learns of a workflow when it lands on the default branch.
      ...problems.filter(({code}) => code !== 'workflow-unknown'),
      ...(await checkBases(this.session, policy)),
      ...(await checkDispatch(own, path => this.configs.file(commit, path)))
    ]
  }

  /** What keeps the gates that go by checks from ever getting one. */
  private async checksProblems(policy: Policy): Promise<Problem[]> {
    try {
      const gates = gatesOfKind((await withRequiredChecks(policy, this.session, this.cache)).gates, 'checks').filter(
        needsAppToken
      )
      const isJobToken = gates.length > 0 && (await this.pulls.snapshot({isGlance: true})).identity.viewer === JOB_LOGIN
      return isJobToken ? gates.map(wrongToken) : []
    } catch (error) {
      if (hasCode(error, 'required-checks-empty') || hasCode(error, 'required-checks-unreadable')) return error.problems
      throw error
    }
  }

  private async methodProblems(policy: Policy | undefined): Promise<Problem[]> {
    const {mergeCommitAllowed, squashMergeAllowed, rebaseMergeAllowed} = await this.pulls.snapshot({isGlance: true})
    const allowed = {merge: mergeCommitAllowed, squash: squashMergeAllowed, rebase: rebaseMergeAllowed}
    if (!policy || policy.landVia === 'push' || allowed[policy.mergeMethod]) return []
    const others = Object.entries(allowed).flatMap(([method, isAllowed]) => (isAllowed ? [method] : []))
    const hint = `Allow it in the repository's settings, or set "merge-method" to ${others.join(' or ')}.`
    return [
      {
        code: 'merge-method-disabled',
        message: `The repository does not allow the method "${policy.mergeMethod}".`,
        hint
      }
    ]
  }

  /** GitHub dispatches only workflows that it knows from the default branch, and that are enabled. */
  private async registryProblems(policy: Policy): Promise<Problem[]> {
    const schema = z.object({path: z.string(), state: z.string()})
    const workflows = await this.session.api.list('GET /actions/workflows', {}, schema, 'workflows')
    const states = new Map(workflows.map(({path, state}) => [path.replace(`${WORKFLOWS_FOLDER}/`, ''), state]))
    return [...new Set([...gateWorkflows(policy.gates), ...policy.afterLand])].flatMap((name): Problem[] => {
      const state = states.get(name)
      if (state === 'active') return []
      if (state)
        return [
          {
            code: 'workflow-disabled',
            message: `The workflow ${name} is disabled.`,
            hint: 'Enable it on the Actions tab.'
          }
        ]
      const hint = `Add it to the default branch.${states.size > 0 ? ` Or did you mean "${closest(name, [...states.keys()])}"?` : ''}`
      return [
        {code: 'workflow-unknown', message: `The policy needs the workflow ${name}, which GitHub does not know.`, hint}
      ]
    })
  }
}
