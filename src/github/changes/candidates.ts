/** Turns a labelled pull request into a requested change: who asked, for which head, and what stands in its way. */
import type {Policy} from '../../policy/policy.js'
import type {Context, RequestedChange} from '../../ports.js'
import type {Entry} from '../../train/model.js'
import {declaredBy, repositoryName} from '../dependencies/linked-pulls.js'
import {Dependencies, hasLanded, type ResolvedDependencies} from '../dependencies/resolve.js'
import {headHistory, movesInComments} from '../dependencies/stacks.js'
import {sha256} from '../names.js'
import {findApproval, isCarriedOver, type Approval} from '../pulls/approvals.js'
import type {Authorizer} from '../pulls/authority.js'
import type {Pull, PullSummary} from '../pulls/queries.js'
import type {PullReader} from '../pulls/reader.js'
import {
  replayRequests,
  toRequestEvents,
  type ActiveRequest,
  type Authority,
  type RequestHistory
} from '../pulls/request-history.js'
import {followsParent, isAnnounced, isRetarget, toRetarget} from '../pulls/retargets.js'
import type {MergeRules, Readiness} from '../rules/merge-rules.js'
import type {Session} from '../session.js'
import type {Cache, PullFacts} from '../store/cache.js'
import {findBlockLabel, findLapse} from './auto-add-rules.js'
import {CheckWaivers, withPassing} from './check-waivers.js'
import {ForcePushes} from './force-pushes.js'
import {headByName, verifyHeadByPushLog} from './verify-head.js'

/** Checking a head against the log of pushes costs a request, so a flood of new entries is spread over several ticks. */
const PUSH_LOGS_MAX = {usual: 25, lowQuota: 2}
/** A head that the log does not show is looked up again after half the time that it has waited, and at most this long. */
const RECHECK_MAX_MS = 30 * 60_000

export class Requests {
  readonly waivers: CheckWaivers
  private readonly dependencies: Dependencies
  private readonly forcePushes: ForcePushes
  private pushLogsRead = 0
  private pushLogsReread = 0

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly authorizer: Authorizer,
    private readonly cache: Cache,
    private readonly rules: MergeRules
  ) {
    this.waivers = new CheckWaivers(session, pulls, cache)
    this.dependencies = new Dependencies(session, pulls)
    this.forcePushes = new ForcePushes(session, pulls)
  }

  async fetchHistory(
    pull: Pull,
    policy: Policy,
    facts: PullFacts = {writers: {}}
  ): Promise<RequestHistory & {goAheads: string[]}> {
    const refusal = this.pulls.refusals.get(pull)
    if (refusal) throw refusal
    const {identity} = await this.pulls.cachedSnapshot()
    const events = toRequestEvents(pull.timelineItems.nodes, identity, await this.findUpheldRetargets(pull, facts))
    const authorities = new Map<string, Authority>()
    for (const event of events.filter(each => 'by' in each)) {
      const {id, by, auto} = event
      // A bot that `auto-add` names need not be among those that may ask.
      if (by.endsWith('[bot]')) authorities.set(id, auto ? 'bot' : await this.authorizer.fetchAuthority(by, policy))
      else authorities.set(id, (await this.authorizer.wasWriter(event, facts.writers)) ? 'writer' : 'other')
    }
    const goAheads = events.flatMap(each =>
      'set' in each && each.set && authorities.get(each.id) === 'writer' ? [each.set] : []
    )
    return {...replayRequests(events, ({id}) => authorities.get(id) ?? 'other'), goAheads}
  }

  /** As `fetchHistory`, with what earlier steps have found out about a labelled pull request. */
  recallHistory(pull: Pull, policy: Policy): Promise<RequestHistory> {
    return this.fetchHistory(pull, policy, (this.cache.pulls[pull.number] ??= {writers: {}}))
  }

  /** `below` are the pull requests that this one is stacked on. `isLastLook`: a landing follows. */
  async toChange(
    pull: Pull,
    below: readonly PullSummary[],
    context: Context,
    isLastLook = false
  ): Promise<RequestedChange> {
    const {policy, state} = context
    const facts = (this.cache.pulls[pull.number] ??= {writers: {}})
    const history = await this.fetchHistory(pull, policy, facts)
    const {active, ended, ejections, goAheads, lastOutcome} = history
    const isValid = active !== undefined && active.askedBy !== 'other'
    const headStatus = isValid ? await this.verifyHead(pull, active, facts, context) : 'unchecked'
    const covered = facts.covered?.request === active?.request.id ? facts.covered?.head : undefined
    if (pull.stack && isValid && ['named', 'older'].includes(headStatus))
      facts.covered = {request: active.request.id, head: pull.headRefOid}
    const needs = isValid ? await this.resolveDependencies(pull, active, goAheads, facts, context) : undefined
    const purged = isValid
      ? await this.forcePushes.findPurged({head: pull.headRefOid, active, lastOutcome, isLastLook}, facts, context)
      : undefined
    const waiver = await this.waivers.findActive(pull, context)
    const parents = below.slice(0, 1).filter(parent => !hasLanded(parent, state))
    const after = [...parents.map(parent => String(parent.number)), ...(needs?.after ?? [])]
    const blocker = purged ?? findBlockLabel(pull, policy) ?? needs?.blocker
    const lapse =
      headStatus === 'named'
        ? await findLapse(pull, history, policy, by => this.authorizer.wasWriter(by, facts.writers))
        : undefined
    const isBots = policy.readmit && !pull.isCrossRepository && pull.author.endsWith('[bot]')

    const {number, title, headRefName} = pull
    return {
      id: String(number),
      head: pull.headRefOid,
      title,
      url: pull.url,
      message:
        policy.mergeMethod === 'squash'
          ? `${title} (#${number})`
          : `Merge pull request #${number} from ${headRefName}\n\n${title}`,
      // Pull requests that are labelled together go by their numbers.
      request: active
        ? {...active.request, order: active.request.order || number}
        : {id: 'none', by: '', atMs: 0, order: 0, priority: false, fixesBase: false},
      after: [...new Set([...after, ...(waiver?.isAhead ? [waiver.fixer] : [])])],
      upstreams: needs?.upstreams,
      waiver: waiver && {fixer: waiver.fixer, checks: waiver.checks},
      rebasedFrom: headStatus === 'changed' && covered !== pull.headRefOid ? covered : undefined,
      rebasedBy:
        isBots && (await this.authorizer.fetchAuthority(pull.author, policy)) === 'bot' ? pull.author : undefined,
      askedBy: active?.askedBy ?? 'other',
      headStatus,
      fork: pull.isCrossRepository,
      ejections: ejections.get(pull.headRefOid) ?? 0,
      rejection: active
        ? purged?.code === 'base-rewritten'
          ? purged
          : (lapse ?? needs?.rejection)
        : (ended ?? {code: 'no-request'}),
      ...(blocker ? {blocker} : await this.judgeReadiness(pull, below, waiver, context))
    }
  }

  /** The ids of the retargets that were the train's own, or GitHub's for a stack. */
  private async findUpheldRetargets(pull: Pull, facts: PullFacts): Promise<Set<string>> {
    const {identity} = await this.pulls.cachedSnapshot()
    const items = pull.timelineItems.nodes
    const upheld = new Set(facts.followed)
    // An earlier retarget has no request to end.
    const first = items.findIndex(({label, body}) => label !== undefined || /train/i.test(body ?? ''))
    for (const [index, item] of items.entries()) {
      if (!isRetarget(item) || index < first || upheld.has(item.id)) continue
      const retarget = toRetarget(item)
      if (isAnnounced(retarget, items.slice(0, index), identity)) {
        upheld.add(item.id)
      } else if (followsParent(retarget, pull, await this.pulls.fetchBranchInfo(retarget.from), identity)) {
        upheld.add(item.id)
        facts.followed = [...(facts.followed ?? []), item.id]
      }
    }
    return upheld
  }

  private async judgeReadiness(
    pull: Pull,
    below: readonly PullSummary[],
    waiver: Entry['waiver'],
    context: Context
  ): Promise<Readiness> {
    if (pull.stack && context.policy.landVia === 'push') return {blocker: {code: 'native-stack'}}
    // A stacked pull request lands on the base, so the base's protection is what it must meet.
    const {baseRef} = below.at(-1) ?? pull
    return this.rules.judge({...(waiver ? withPassing(pull, waiver.checks) : pull), baseRef}, !!waiver, context)
  }

  private async resolveDependencies(
    pull: Pull,
    active: ActiveRequest,
    goAheads: string[],
    facts: PullFacts,
    context: Context
  ): Promise<ResolvedDependencies> {
    const declared = declaredBy(pull, repositoryName(this.session.api))
    const seen = {request: active.request.id, list: sha256(JSON.stringify(declared)).slice(0, 20)}
    // An author may edit a description at any time, and need not be a writer. A request covers it as it was.
    const isAsAsked =
      (pull.lastEditedAt ?? -Infinity) < active.askedAtMs ||
      (facts.declared?.request === seen.request && facts.declared.list === seen.list)
    // Bots rewrite their descriptions as they push.
    const isByAddedBot = active.auto !== undefined && pull.editor === pull.author && pull.editor === active.auto.push.by
    if (!isAsAsked && !isByAddedBot && (await this.authorizer.fetchAuthority(pull.editor, context.policy)) === 'other')
      return {after: [], rejection: {code: 'dependencies-changed', detail: pull.editor}}
    facts.declared = seen
    return this.dependencies.resolve(pull, declared, goAheads, context)
  }

  /** The heads from which the train made this one, and whether it has noted that the request covers it. */
  async findMoves(pull: Pull, {request, sha}: ActiveRequest): Promise<{former: string[]; isCovered: boolean}> {
    if (pull.isCrossRepository) return {former: [], isCovered: false}
    const {identity} = await this.pulls.cachedSnapshot()
    const told = movesInComments(pull.timelineItems.nodes, login => identity.isTrusted(login))
    const moves = [...told, ...this.cache.headUpdates.filter(({number}) => number === pull.number)]
    const [head, ...former] = headHistory(pull.headRefOid, moves)
    // A retry names the commit that the request before it named.
    const isNamed = sha !== undefined && former.some(each => each.startsWith(sha))
    return {former, isCovered: isNamed || moves.some(move => move.request === request.id && move.to === head)}
  }

  /** A writer's approval names a fork's head if the request came after it. Within one second the order is unknown. */
  private async verifyHeadByReview(
    pull: Pull,
    active: ActiveRequest,
    facts: PullFacts
  ): Promise<RequestedChange['headStatus']> {
    const head = pull.headRefOid
    const named = facts.reviewed?.request === active.request.id ? facts.reviewed.head : undefined
    if (named && named !== head) return 'changed'
    // GitHub shows only each reviewer's latest review, so approving again must not undo what the first approval did.
    const counts = (review: Approval): boolean =>
      named === head || (review.atMs < active.askedAtMs && !isCarriedOver(review, pull))
    if (!(await findApproval(pull, [head], counts, by => this.authorizer.wasWriter(by, facts.writers))))
      return 'undated'
    facts.reviewed = {request: active.request.id, head}
    return 'named'
  }

  private async verifyHead(
    pull: Pull,
    active: ActiveRequest,
    facts: PullFacts,
    context: Context
  ): Promise<RequestedChange['headStatus']> {
    const {policy} = context
    const {former, isCovered} = await this.findMoves(pull, active)
    if (isCovered) return 'named'
    const byName = headByName(pull, active, policy)
    if (byName === 'undated' && pull.isCrossRepository) return this.verifyHeadByReview(pull, active, facts)
    if (byName) return byName
    const dated = facts.dated?.request === active.request.id ? facts.dated : undefined
    if (dated?.head === pull.headRefOid) return dated.headStatus
    if (dated && !policy.readmit && !former.includes(dated.head)) return 'changed'
    const {quota} = this.session.api
    const most = quota.allows('work') ? PUSH_LOGS_MAX.usual : quota.allows('results') ? PUSH_LOGS_MAX.lowQuota : 0
    const nowMs = this.session.api.nowMs()
    const subject = {request: active.request.id, head: pull.headRefOid}
    const {undated} = facts
    // Looking again has a budget of its own, so heads that stay undated never keep a new request unchecked.
    if (undated?.request === subject.request && undated.head === subject.head) {
      const pauseMs = Math.min((undated.atMs - active.askedAtMs) / 2, RECHECK_MAX_MS)
      if (nowMs < undated.atMs + pauseMs || this.pushLogsReread++ >= most) return 'undated'
    } else if (this.pushLogsRead++ >= most) return 'unchecked'
    const headStatus = await verifyHeadByPushLog(this.session.api, this.authorizer, {pull, former}, active, policy)
    if (headStatus === 'older' || headStatus === 'writer-push') facts.dated = {...subject, headStatus}
    facts.undated = headStatus === 'undated' ? {...subject, atMs: nowMs} : undefined
    return headStatus
  }
}
