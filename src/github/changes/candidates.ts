import {z} from 'zod'
import type {Policy} from '../../policy/policy.js'
import type {RequestedChange, Context} from '../../ports.js'
import type {Declared} from '../../train/admission/depends-on.js'
import {verifyHeadByPushLog, headByName} from './verify-head.js'
import {Dependencies, hasLanded, type ResolvedDependencies} from '../dependencies/resolve.js'
import {CheckWaivers, withPassing} from './check-waivers.js'
import {declaredBy, repositoryName} from '../dependencies/linked-pulls.js'
import {JOB_LOGIN, headHistory, movesInComments, movesInNotes} from '../dependencies/stacks.js'
import {sha256} from '../names.js'
import type {Authorizer} from '../pulls/authority.js'
import type {PullReader} from '../pulls/reader.js'
import type {PullSummary, Pull} from '../pulls/queries.js'
import {blockerOf, fetchRules} from '../pulls/readiness.js'
import type {Session} from '../session.js'
import {
  toRequestEvents,
  replayRequests,
  type Authority,
  type Identity,
  type ActiveRequest,
  type RequestHistory
} from '../pulls/request-history.js'

/** Dating a head costs a request, so a flood of new entries is spread over several ticks. */
const DATINGS_MAX = 25

/** What has been found out about a pull request, and cannot change. */
const memoSchema = z.object({
  /** By event: whether its actor was a writer when it was first seen. */
  writers: z.record(z.string(), z.boolean()),
  dated: z.object({request: z.string(), head: z.string(), headStatus: z.enum(['older', 'writer-push'])}).optional(),
  /** For a pull request in one of GitHub's stacks: the last head that the request was found to cover. */
  covered: z.object({request: z.string(), head: z.string()}).optional(),
  /** The dependencies that a writer stands behind. */
  declared: z.object({request: z.string(), list: z.string()}).optional()
})
type Memo = z.infer<typeof memoSchema>

export const memoKey = (number: number): string => `pull ${number}`

/** Turns pull requests into what the train admits. */
export class Requests {
  readonly waivers: CheckWaivers
  private readonly dependencies: Dependencies
  private datings = 0

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly authorizer: Authorizer
  ) {
    this.waivers = new CheckWaivers(session, pulls)
    this.dependencies = new Dependencies(session, pulls)
  }

  async fetchHistory(
    pull: Pull,
    policy: Policy,
    memo: Memo = {writers: {}}
  ): Promise<RequestHistory & {goAheads: string[]}> {
    const {viewer} = await this.pulls.cachedSnapshot()
    const identity: Identity = {
      isOwn: login => this.pulls.isOwn(login),
      isTrusted: login => login === viewer || login === JOB_LOGIN
    }
    const events = toRequestEvents(pull.timelineItems.nodes, identity)
    const authorities = new Map<string, Authority>()
    for (const {id, by} of events.flatMap(event => ('by' in event ? [event] : []))) {
      const known = memo.writers[id]
      const authority = known === undefined ? await this.authorizer.authorityOf(by, policy) : known ? 'writer' : 'other'
      if (!by.endsWith('[bot]')) memo.writers[id] = authority === 'writer'
      authorities.set(id, authority)
    }
    const goAheads = events.flatMap(each =>
      'set' in each && each.set && authorities.get(each.id) === 'writer' ? [each.set] : []
    )
    return {...replayRequests(events, ({id}) => authorities.get(id) ?? 'other'), goAheads}
  }

  /** `below` are the pull requests that this one is stacked on. */
  async asked(pull: Pull, below: readonly PullSummary[], context: Context): Promise<RequestedChange> {
    const {policy, state} = context
    const key = memoKey(pull.number)
    const memo = memoSchema.safeParse(JSON.parse(state.notes[key] ?? 'null')).data ?? {writers: {}}
    const {active, ended, ejections, goAheads} = await this.fetchHistory(pull, policy, memo)
    const isValid = active !== undefined && active.askedBy !== 'other'
    const headStatus = isValid ? await this.headStatus(pull, active, memo, context) : 'unchecked'
    const covered = memo.covered?.request === active?.request.id ? memo.covered?.head : undefined
    if (pull.stack && isValid && ['named', 'older'].includes(headStatus))
      memo.covered = {request: active.request.id, head: pull.headRefOid}
    const needs = isValid ? await this.needsOf(pull, active, goAheads, memo, context) : undefined
    const waiver = await this.waivers.active(pull, context)
    const parents = below.slice(0, 1).filter(parent => !hasLanded(parent, state))
    const after = [...parents.map(parent => String(parent.number)), ...(needs?.after ?? [])]
    state.notes[key] = JSON.stringify(memo)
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
      askedBy: active?.askedBy ?? 'other',
      headStatus,
      fork: pull.isCrossRepository,
      ejections: ejections.get(pull.headRefOid) ?? 0,
      rejection: active ? needs?.rejection : (ended ?? {code: 'no-request'}),
      blocker:
        needs?.blocker ?? (await this.blockerOf(waiver ? withPassing(pull, waiver.checks) : pull, below, context))
    }
  }

  private async blockerOf(
    pull: Pull,
    below: readonly PullSummary[],
    {policy, state}: Context
  ): Promise<RequestedChange['blocker']> {
    if (pull.stack && policy.landVia === 'push') return {code: 'native-stack'}
    // A stacked pull request lands on the base, so the base's protection is what it must meet.
    const {baseRef} = this.pulls.known.get(below.at(-1)?.number ?? pull.number) ?? pull
    return blockerOf({...pull, baseRef}, await fetchRules(this.session, state))
  }

  private async needsOf(
    pull: Pull,
    active: ActiveRequest,
    goAheads: string[],
    memo: Memo,
    context: Context
  ): Promise<ResolvedDependencies> {
    const declared = declaredBy(pull, repositoryName(this.session.api))
    if (await this.dependenciesApproved(declared, pull, active, memo, context.policy))
      return this.dependencies.resolve(pull, declared, goAheads, context)
    return {after: [], rejection: {code: 'dependencies-changed', detail: pull.editor}}
  }

  /** An author may edit a description at any time, and need not be a writer. A request covers it as it was. */
  private async dependenciesApproved(
    declared: Declared,
    pull: Pull,
    active: ActiveRequest,
    memo: Memo,
    policy: Policy
  ): Promise<boolean> {
    const seen = {request: active.request.id, list: sha256(JSON.stringify(declared)).slice(0, 20)}
    const isAsAsked =
      (pull.lastEditedAt ?? -Infinity) < active.askedAtMs ||
      (memo.declared?.request === seen.request && memo.declared.list === seen.list)
    if (!isAsAsked && (await this.authorizer.authorityOf(pull.editor, policy)) === 'other') return false
    memo.declared = seen
    return true
  }

  /** Whether the train has noted that the request covers this head. */
  private async wasMoved(pull: Pull, {request, sha}: ActiveRequest, {state}: Context): Promise<boolean> {
    const {viewer} = await this.pulls.cachedSnapshot()
    const told = movesInComments(pull.timelineItems.nodes, login => login === viewer || login === JOB_LOGIN)
    const moves = [...told, ...movesInNotes(state.notes).filter(({number}) => number === pull.number)]
    const [head, ...former] = headHistory(pull.headRefOid, moves)
    // A retry names the commit that the request before it named.
    const isNamed = sha !== undefined && former.some(each => each.startsWith(sha))
    return !pull.isCrossRepository && (isNamed || moves.some(move => move.request === request.id && move.to === head))
  }

  private async headStatus(
    pull: Pull,
    active: ActiveRequest,
    memo: Memo,
    context: Context
  ): Promise<RequestedChange['headStatus']> {
    const {policy} = context
    if (await this.wasMoved(pull, active, context)) return 'named'
    const byName = headByName(pull, active, policy)
    if (byName) return byName
    const dated = memo.dated?.request === active.request.id ? memo.dated : undefined
    if (dated?.head === pull.headRefOid) return dated.headStatus
    if (dated && !policy.readmit) return 'changed'
    if (this.datings++ >= DATINGS_MAX) return 'unchecked'
    const headStatus = await verifyHeadByPushLog(this.session.api, this.authorizer, pull, active, policy)
    if (headStatus === 'older' || headStatus === 'writer-push')
      memo.dated = {request: active.request.id, head: pull.headRefOid, headStatus}
    return headStatus
  }
}
