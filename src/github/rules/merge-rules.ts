/** Finds out, before any run is spent on it, which of the base's rules would keep a pull request from being merged. */
import type {Context, RequestedChange} from '../../ports.js'
import type {Reason} from '../../train/model.js'
import type {Configs} from '../config/files.js'
import {mayBypass, type Demand} from '../config/rulesets.js'
import {JOB_LOGIN} from '../pulls/identity.js'
import type {Pull} from '../pulls/queries.js'
import {checksOf, type PullReader} from '../pulls/reader.js'
import {blockerOf, currentChecks, fetchRules, requiredChecks, type Rules} from '../pulls/readiness.js'
import type {Session} from '../session.js'
import type {Cache, PullFacts} from '../store/cache.js'
import type {Continuity} from '../store/continuity.js'
import {classicDemands, describeUnreadable, isOwnStatus, prohibitionBy} from './demands.js'
import {RuleFactsReader, type Wanted} from './rule-facts.js'

/** Rules that stop the train are read again this soon, so that whoever changes them sees it move. */
const STOPPING_FRESH_MS = 60_000
/** When a required check that has not reported counts as missing. While another check runs, it may be waiting for that. */
const MISSING_AFTER_MS = {quiet: 30 * 60_000, busy: 6 * 3_600_000}

export type Readiness = Pick<RequestedChange, 'blocker' | 'mustBeUpToDate'>

export class MergeRules {
  private readonly ruleFacts: RuleFactsReader

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly configs: Configs,
    private readonly cache: Cache,
    private readonly continuity: Continuity
  ) {
    this.ruleFacts = new RuleFactsReader(session, pulls)
  }

  /** `pull` has the protection of the base as its `baseRef`. With `isWaived`, a check that failed is shown as passed. */
  async judge(pull: Pull, isWaived: boolean, context: Context): Promise<Readiness> {
    const stops = (demand: Demand): boolean => demand.type === 'up_to_date' || !!prohibitionBy(demand, context.policy)
    let rules = await fetchRules(this.session, this.cache)
    if ((await this.findBinding(pull, rules, context)).some(stops))
      rules = await fetchRules(this.session, this.cache, STOPPING_FRESH_MS)
    const binding = await this.findBinding(pull, rules, context)
    const [prohibition] = binding.flatMap(demand => prohibitionBy(demand, context.policy) ?? [])
    const facts = (this.cache.pulls[pull.number] ??= {writers: {}})
    const usual = blockerOf(pull, rules)
    const missing = usual?.code === 'checks-pending' ? this.findMissingChecks(pull, rules, facts) : undefined
    return {
      blocker:
        prohibition ?? missing ?? usual ?? (await this.findUnmet(pull, {rules, binding, isWaived}, facts, context)),
      mustBeUpToDate: binding.some(({type}) => type === 'up_to_date') || undefined
    }
  }

  /** Why no pull request could land under the context's policy, which need not be the base's. */
  async findProhibition(context: Context): Promise<Reason | undefined> {
    // GitHub shows the base's classic protection on any pull request into it.
    const pull = [...this.pulls.known.values()].find(({baseRefName}) => baseRefName === this.session.base)
    const binding = pull ? await this.findBinding(pull, await fetchRules(this.session, this.cache), context) : []
    return binding.flatMap(demand => prohibitionBy(demand, context.policy) ?? [])[0]
  }

  /** The rules that matter under the policy, and that the token which lands is known to have no way around. */
  private async findBinding(pull: Pull, rules: Rules, context: Context): Promise<Demand[]> {
    const matters = (demand: Demand): boolean =>
      !!prohibitionBy(demand, context.policy) ||
      !!describeUnreadable(demand) ||
      demand.type === 'required_signatures' ||
      (context.policy.landVia === 'api' &&
        (demand.type === 'up_to_date' || (demand.type === 'required_status_checks' && demand.ruleset === undefined)))
    const demands = [...(rules.demands ?? []), ...classicDemands(pull)].filter(matters)
    if (demands.length === 0) return demands
    const isJobToken = (await this.pulls.cachedSnapshot()).identity.viewer === JOB_LOGIN
    if (isJobToken && !(await this.mayLandAsApp(context))) return demands
    // The answers are kept with the rules, so that steps with different tokens come to the same line.
    const bypassed = (rules.bypassed ??= {})
    for (const {ruleset} of isJobToken ? [] : demands)
      if (ruleset !== undefined) bypassed[ruleset] ??= await mayBypass(this.session.api, ruleset)
    return demands.filter(({ruleset}) => ruleset !== undefined && bypassed[ruleset] === false)
  }

  /** GITHUB_TOKEN can bypass no rule, but `land` may have another token than this step. */
  private async mayLandAsApp({baseCommit}: Context): Promise<boolean> {
    if (this.continuity.logins.some(login => login !== JOB_LOGIN)) return true
    const {jobs} = await this.configs.workflow(baseCommit, this.session.run.workflow)
    const isOther = (token?: string): boolean => !!token && !/github\.token|secrets\.GITHUB_TOKEN/i.test(token)
    return Object.values(jobs).some(({steps}) => steps.some(step => isOther(step.with.token)))
  }

  private findMissingChecks(pull: Pull, rules: Rules, facts: PullFacts): Reason | undefined {
    const checks = checksOf(pull)
    const names = requiredChecks(pull, rules).filter(name => currentChecks(name, checks).length === 0)
    if (names.length === 0) return undefined
    const nowMs = this.session.api.nowMs()
    if (facts.unreported?.head !== pull.headRefOid) facts.unreported = {head: pull.headRefOid, sinceMs: nowMs}
    const isBusy = checks.some(({__typename, conclusion}) => __typename === 'CheckRun' && !conclusion)
    const isLate = nowMs - facts.unreported.sinceMs >= MISSING_AFTER_MS[isBusy ? 'busy' : 'quiet']
    return isLate ? {code: 'checks-missing', detail: names.join(', ')} : undefined
  }

  private async findUnmet(
    pull: Pull,
    {rules, binding, isWaived}: {rules: Rules; binding: Demand[]; isWaived: boolean},
    facts: PullFacts,
    {state}: Context
  ): Promise<Reason | undefined> {
    const classic = pull.baseRef?.refUpdateRule
    // Where the train's own status is required, every entry reads as blocked until it lands.
    const isAlwaysBlocked = [...rules.checks, ...(classic?.requiredStatusCheckContexts ?? [])].some(name =>
      isOwnStatus(name ?? '')
    )
    const unreadable = isAlwaysBlocked ? [] : binding.flatMap(demand => describeUnreadable(demand) ?? [])
    // Classic protection hides its "up to date". It shows only on a pull request that is behind.
    const mayBeStrict = binding.some(({type}) => type === 'required_status_checks')
    const stateOf = ({number, headRefOid}: Pull): string | undefined => {
      const known = this.cache.pulls[number]?.mergeState
      return known?.head === headRefOid ? known.state : undefined
    }
    const isInDoubt = (each: Pull): boolean =>
      (stateOf(each) ?? 'BEHIND') === 'BEHIND' || state.entries.some(({id, hold}) => id === String(each.number) && hold)
    const wantedOf = (each: Pull): Wanted => ({
      threads: !!rules.conversations || !!classic?.requiresConversationResolution,
      signatures: binding.some(({type}) => type === 'required_signatures'),
      // The state of a stacked pull request is about a merge into its parent's branch.
      state: each.baseRefName === this.session.base && (unreadable.length > 0 || (mayBeStrict && isInDoubt(each)))
    })
    const {reviewThreads, commits, mergeStateStatus = 'UNKNOWN'} = (await this.ruleFacts.read(pull, wantedOf)) ?? {}
    if (wantedOf(pull).state && mergeStateStatus !== 'UNKNOWN')
      facts.mergeState = {head: pull.headRefOid, state: mergeStateStatus}
    if (mayBeStrict && stateOf(pull) === 'BEHIND') return {code: 'rule-up-to-date'}
    if (reviewThreads?.some(({isResolved}) => !isResolved)) return {code: 'conversation-open'}
    const unsigned = commits?.find(({commit}) => !commit.signature?.isValid)
    if (unsigned) return {code: 'commits-unsigned', detail: unsigned.commit.oid.slice(0, 7)}
    const isBlocked = unreadable.length > 0 && !isWaived && stateOf(pull) === 'BLOCKED'
    return isBlocked ? {code: 'rule-unmet', detail: `the base requires ${unreadable.join(' and ')}`} : undefined
  }
}
