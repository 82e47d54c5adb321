import {z} from 'zod'
import type {Policy} from '../../policy/policy.js'
import type {Asked, Context} from '../../ports.js'
import type {Declared} from '../../train/admission/depends-on.js'
import {headByDate, headByName} from './verify-head.js'
import {Dependencies, hasLanded, type Needs} from '../dependencies/resolve.js'
import {Excuses, withPassing} from './check-waivers.js'
import {declaredBy, homeOf} from '../dependencies/linked-pulls.js'
import {JOB_LOGIN, lineageOf, movesInComments, movesInNotes} from '../dependencies/stacks.js'
import {sha256} from '../names.js'
import type {People} from '../pulls/authority.js'
import type {Pulls} from '../pulls/reader.js'
import type {Brief, Pull} from '../pulls/queries.js'
import {obstacleOf, rulesOf} from '../pulls/readiness.js'
import type {Session} from '../session.js'
import {happeningsOf, storyOf, type Authority, type Identity, type Standing, type Story} from '../pulls/request-history.js'

/** Dating a head costs a request, so a flood of new entries is spread over several ticks. */
const DATINGS_MAX = 25

/** What has been found out about a pull request, and cannot change. */
const memoSchema = z.object({
  /** By event: whether its actor was a writer when it was first seen. */
  writers: z.record(z.string(), z.boolean()),
  dated: z.object({request: z.string(), head: z.string(), headIs: z.enum(['older', 'writer-push'])}).optional(),
  /** For a pull request in one of GitHub's stacks: the last head that the request was found to cover. */
  covered: z.object({request: z.string(), head: z.string()}).optional(),
  /** The dependencies that a writer stands behind. */
  declared: z.object({request: z.string(), list: z.string()}).optional()
})
type Memo = z.infer<typeof memoSchema>

export const memoKey = (number: number): string => `pull ${number}`

/** Turns pull requests into what the train admits. */
export class Requests {
  readonly excuses: Excuses
  private readonly dependencies: Dependencies
  private datings = 0

  constructor(
    private readonly session: Session,
    private readonly pulls: Pulls,
    private readonly people: People
  ) {
    this.excuses = new Excuses(session, pulls)
    this.dependencies = new Dependencies(session, pulls)
  }

  async storyOf(pull: Pull, policy: Policy, memo: Memo = {writers: {}}): Promise<Story & {goAheads: string[]}> {
    const {viewer} = await this.pulls.last()
    const identity: Identity = {
      isOwn: login => this.pulls.isOwn(login),
      isTrusted: login => login === viewer || login === JOB_LOGIN
    }
    const happenings = happeningsOf(pull.timelineItems.nodes, identity)
    const authorities = new Map<string, Authority>()
    for (const {id, by} of happenings.flatMap(happening => ('by' in happening ? [happening] : []))) {
      const known = memo.writers[id]
      const authority = known === undefined ? await this.people.authorityOf(by, policy) : known ? 'writer' : 'other'
      if (!by.endsWith('[bot]')) memo.writers[id] = authority === 'writer'
      authorities.set(id, authority)
    }
    const goAheads = happenings.flatMap(each =>
      'set' in each && each.set && authorities.get(each.id) === 'writer' ? [each.set] : []
    )
    return {...storyOf(happenings, ({id}) => authorities.get(id) ?? 'other'), goAheads}
  }

  /** `below` are the pull requests that this one is stacked on. */
  async asked(pull: Pull, below: readonly Brief[], context: Context): Promise<Asked> {
    const {policy, state} = context
    const key = memoKey(pull.number)
    const memo = memoSchema.safeParse(JSON.parse(state.notes[key] ?? 'null')).data ?? {writers: {}}
    const {standing, ended, ejections, goAheads} = await this.storyOf(pull, policy, memo)
    const isValid = standing !== undefined && standing.askedBy !== 'other'
    const headIs = isValid ? await this.headIs(pull, standing, memo, context) : 'unchecked'
    const covered = memo.covered?.request === standing?.request.id ? memo.covered?.head : undefined
    if (pull.stack && isValid && ['named', 'older'].includes(headIs))
      memo.covered = {request: standing.request.id, head: pull.headRefOid}
    const needs = isValid ? await this.needsOf(pull, standing, goAheads, memo, context) : undefined
    const excuse = await this.excuses.standing(pull, context)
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
      request: standing
        ? {...standing.request, order: standing.request.order || number}
        : {id: 'none', by: '', atMs: 0, order: 0, priority: false, fixesBase: false},
      after: [...new Set([...after, ...(excuse?.isAhead ? [excuse.fixer] : [])])],
      upstreams: needs?.upstreams,
      excused: excuse && {fixer: excuse.fixer, checks: excuse.checks},
      rebasedFrom: headIs === 'changed' && covered !== pull.headRefOid ? covered : undefined,
      askedBy: standing?.askedBy ?? 'other',
      headIs,
      fork: pull.isCrossRepository,
      ejections: ejections.get(pull.headRefOid) ?? 0,
      voided: standing ? needs?.voided : (ended ?? {code: 'no-request'}),
      obstacle:
        needs?.obstacle ?? (await this.obstacleOf(excuse ? withPassing(pull, excuse.checks) : pull, below, context))
    }
  }

  private async obstacleOf(pull: Pull, below: readonly Brief[], {policy, state}: Context): Promise<Asked['obstacle']> {
    if (pull.stack && policy.landVia === 'push') return {code: 'native-stack'}
    // A stacked pull request lands on the base, so the base's protection is what it must meet.
    const {baseRef} = this.pulls.known.get(below.at(-1)?.number ?? pull.number) ?? pull
    return obstacleOf({...pull, baseRef}, await rulesOf(this.session, state))
  }

  private async needsOf(
    pull: Pull,
    standing: Standing,
    goAheads: string[],
    memo: Memo,
    context: Context
  ): Promise<Needs> {
    const declared = declaredBy(pull, homeOf(this.session.api))
    if (await this.isVouchedFor(declared, pull, standing, memo, context.policy))
      return this.dependencies.resolve(pull, declared, goAheads, context)
    return {after: [], voided: {code: 'dependencies-changed', detail: pull.editor}}
  }

  /** An author may edit a description at any time, and need not be a writer. A request covers it as it was. */
  private async isVouchedFor(
    declared: Declared,
    pull: Pull,
    standing: Standing,
    memo: Memo,
    policy: Policy
  ): Promise<boolean> {
    const seen = {request: standing.request.id, list: sha256(JSON.stringify(declared)).slice(0, 20)}
    const isAsAsked =
      (pull.lastEditedAt ?? -Infinity) < standing.askedAtMs ||
      (memo.declared?.request === seen.request && memo.declared.list === seen.list)
    if (!isAsAsked && (await this.people.authorityOf(pull.editor, policy)) === 'other') return false
    memo.declared = seen
    return true
  }

  /** Whether the train has noted that the request covers this head. */
  private async wasMoved(pull: Pull, {request, sha}: Standing, {state}: Context): Promise<boolean> {
    const {viewer} = await this.pulls.last()
    const told = movesInComments(pull.timelineItems.nodes, login => login === viewer || login === JOB_LOGIN)
    const moves = [...told, ...movesInNotes(state.notes).filter(({number}) => number === pull.number)]
    const [head, ...former] = lineageOf(pull.headRefOid, moves)
    // A retry names the commit that the request before it named.
    const isNamed = sha !== undefined && former.some(each => each.startsWith(sha))
    return !pull.isCrossRepository && (isNamed || moves.some(move => move.request === request.id && move.to === head))
  }

  private async headIs(pull: Pull, standing: Standing, memo: Memo, context: Context): Promise<Asked['headIs']> {
    const {policy} = context
    if (await this.wasMoved(pull, standing, context)) return 'named'
    const byName = headByName(pull, standing, policy)
    if (byName) return byName
    const dated = memo.dated?.request === standing.request.id ? memo.dated : undefined
    if (dated?.head === pull.headRefOid) return dated.headIs
    if (dated && !policy.readmit) return 'changed'
    if (this.datings++ >= DATINGS_MAX) return 'unchecked'
    const headIs = await headByDate(this.session.api, this.people, pull, standing, policy)
    if (headIs === 'older' || headIs === 'writer-push')
      memo.dated = {request: standing.request.id, head: pull.headRefOid, headIs}
    return headIs
  }
}
