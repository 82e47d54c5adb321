/**
 * Keeps the requests that are far from their turn in a backlog. Those are not checked, and are read again only when
 * their pull requests change, so that hundreds of requests cost the train little more than the ones that it can test.
 */
import type {Policy} from '../../policy/policy.js'
import type {Context, RequestedChange} from '../../ports.js'
import type {Request} from '../../train/model.js'
import {ifRefused} from '../api/errors.js'
import type {Pull} from '../pulls/queries.js'
import {isAsked, type PullReader, type Snapshot} from '../pulls/reader.js'
import type {Session} from '../session.js'
import type {Backlogged, Cache} from '../store/cache.js'
import type {Requests} from './candidates.js'

/** A reading this soon after a change may lack part of it, and a further change may get the same date. */
const SETTLED_MS = 10_000
/** GitHub allows 500 new comments, statuses and merges an hour, so a flood must not be answered at once. */
const NOTICES_MAX = 10

/** How many requests are ahead of the backlog, not counting those that wait. It is more than the planner looks at. */
const frontLength = ({verify, maxPrefixes}: Policy): number => Math.max(40, maxPrefixes * (verify === 'batch' ? 10 : 4))

const rankOf = ({fixesBase, priority}: Request): number => (fixesBase ? 0 : priority ? 1 : 2)

function byTurn([, {request: a}]: [number, Backlogged], [, {request: b}]: [number, Backlogged]): number {
  return rankOf(a) - rankOf(b) || a.atMs - b.atMs || a.order - b.order
}

/** The status `backlog` keeps it out of the line, so what is yet to be checked can be left at its mildest. */
function changeOf([number, {head, title, url, request, askedBy}]: [number, Backlogged]): RequestedChange {
  const unchecked = {after: [], fork: false, ejections: 0, message: title}
  return {id: String(number), head, title, url, request, askedBy, headStatus: 'backlog', ...unchecked}
}

/** The requests that are not among the first. The last board says which wait, and which others need. */
function pickBacklog(requests: Map<number, Backlogged>, {policy, state: {board}}: Context): [number, Backlogged][] {
  const length = frontLength(policy)
  const blocked = board.waiting.filter(({reason}) => reason?.code !== 'backlog' && reason?.code !== 'unchecked')
  const needed = new Set([
    ...board.line.slice(0, 2 * length).map(({id}) => id),
    ...blocked.flatMap(({reason}) => reason?.ids ?? [])
  ])
  const blockedIds = new Set(blocked.map(({id}) => id))
  let ahead = 0
  return [...requests].sort(byTurn).filter(([number]) => {
    if (ahead >= length) return !needed.has(String(number))
    if (!blockedIds.has(String(number))) ahead++
    return false
  })
}

export class Backlog {
  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly requests: Requests,
    private readonly cache: Cache
  ) {}

  /** Divides the labelled pull requests into those to be checked now, which it reads if need be, and the backlog. */
  async divide(
    labelled: readonly Pull[],
    snapshot: Snapshot,
    context: Context
  ): Promise<{front: Pull[]; backlog: RequestedChange[]}> {
    const requests = new Map<number, Backlogged>()
    for (const number of snapshot.unread) {
      const known = this.cache.backlog[number]
      if (known) requests.set(number, known)
    }
    for (const pull of requests.size > 0 || labelled.length > frontLength(context.policy) ? labelled : []) {
      const request = await this.summarize(pull, context).catch(ifRefused(() => undefined))
      if (request) requests.set(pull.number, request)
      else requests.delete(pull.number)
    }
    const backlog = pickBacklog(requests, context)
    this.cache.backlog = Object.fromEntries(backlog)
    const isInFront = (number: number): boolean => !(number in this.cache.backlog)
    const due = snapshot.unread.filter(number => isInFront(number) && !labelled.some(pull => pull.number === number))
    const read = (await this.pulls.fetch(due)).filter(isAsked)
    snapshot.unread = snapshot.unread.filter(number => !due.includes(number))
    const front = [...labelled.filter(({number}) => isInFront(number)), ...read]
    snapshot.asked = [...snapshot.asked, ...read]
    return {front, backlog: backlog.map(changeOf)}
  }

  /** The first few in the backlog whose pull requests do not say so yet. Telling them can wait, so it may be none. */
  findUntold(): string[] {
    const untold = Object.entries(this.cache.backlog).flatMap(([id, {isTold}]) => (isTold ? [] : id))
    return this.session.api.quota.allows('courtesy') ? untold.slice(0, NOTICES_MAX) : []
  }

  noteTold(ids: readonly string[]): void {
    for (const known of ids.flatMap(id => this.cache.backlog[id] ?? [])) known.isTold = true
  }

  /** Undefined for a request that has to be answered now, or is part of a stack, whose branches need looking after. */
  private async summarize(pull: Pull, {policy}: Context): Promise<Backlogged | undefined> {
    const {api, base} = this.session
    const {number, headRefOid: head, title, url, updatedAt} = pull
    if (pull.baseRefName !== base || pull.stack || this.pulls.refusals.has(pull)) return undefined
    const {active} = await this.requests.fetchHistory(pull, policy, (this.cache.pulls[number] ??= {writers: {}}))
    if (!active || active.askedBy === 'other') return undefined
    const request = {...active.request, order: active.request.order || number}
    const known = this.cache.backlog[number]
    const isTold = known?.request.id === request.id && known.isTold
    const readAs = api.nowMs() - updatedAt >= SETTLED_MS ? updatedAt : undefined
    return {head, title: title.slice(0, 120), url, request, askedBy: active.askedBy, updatedAt: readAs, isTold}
  }
}
