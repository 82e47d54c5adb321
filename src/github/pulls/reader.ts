/** Reads pull requests through GraphQL, and keeps the last reading of each for the rest of the step. */
import {z} from 'zod'
import {ApiError, ifFailed, isStatus, OVERSIZED, UNANSWERED_MAX} from '../api/errors.js'
import {LABEL} from '../names.js'
import type {Session} from '../session.js'
import type {Cache} from '../store/cache.js'
import {addLogins, type Continuity} from '../store/continuity.js'
import {fetchBranchInfo, type BranchInfo} from './branch-pulls.js'
import {identityOf, type Identity} from './identity.js'
import {extendPulls} from './last-updated.js'
import {LISTS, OpenPulls} from './open-pulls.js'
import {OwnIssues, type IssueKind} from './own-issues.js'
import {
  ISSUE_COMMENTS,
  MORE_CHECKS,
  OLDER_TIMELINE,
  pullsQuery,
  pullsSchema,
  rollupSchema,
  SNAPSHOT,
  snapshotSchema,
  timelineSchema,
  type Check,
  type Issue,
  type Pull,
  type PullSummary,
  type TimelineItem
} from './queries.js'

const PAGES_MAX = 100
const EXTRA_PAGES_MAX = 10
/** Page sizes, tried in turn. A query that GitHub finds too large fails however often it is sent, and a smaller may not. */
const PAGE_SIZES = [50, 15, 5, 1]
const TIMEOUT_SIZE_MIN = 5
/** A snapshot of this many pull requests costs one point, and one of fifty costs three. */
const ONE_POINT_SIZE = 20

type Reply = z.output<typeof snapshotSchema>
type Repository = Reply['repository']

export interface Snapshot extends Omit<Repository, 'asked' | 'labelled' | 'count' | 'page' | 'newest' | 'recent'> {
  identity: Identity
  /** The open pull requests with the label, whatever their base. */
  asked: Pull[]
  /** The others with the label: those in the backlog that have not changed since they were read. */
  unread: number[]
  open: PullSummary[]
  /** `open` has only the oldest hundred. */
  isPartial: boolean
}

export const isLabel = (name: string | undefined): boolean => name?.toLowerCase() === LABEL
export const hasLabel = (pull: Pick<Pull, 'labels'>): boolean => pull.labels.some(({name}) => isLabel(name))
export const isAsked = (pull: Pick<Pull, 'labels'> & {state: string}): boolean =>
  pull.state.toUpperCase() === 'OPEN' && hasLabel(pull)

export const labelledIn = ({asked, unread}: Snapshot): number[] => [...asked.map(({number}) => number), ...unread]

/** The checks on the head. GitHub orders a pull request's commits by date, so the last is not always the head. */
export function checksOf(pull: Pull): Check[] {
  const commit = pull.commits[0]?.commit
  return commit?.oid === pull.headRefOid ? (commit.statusCheckRollup?.contexts.nodes ?? []) : []
}

const lacksOpen = ({isPartial, asked}: Snapshot): boolean => isPartial && asked.length > 0

export class PullReader {
  /** The last reading of each pull request that has been read in full. */
  readonly known = new Map<number, Pull>()
  /** Why GitHub does not give the further pages of a reading, which is therefore not whole. */
  readonly refusals = new WeakMap<Pull, ApiError>()
  /** By number: those whose further pages got no answer. Each try takes half a minute, so a step makes only one. */
  private readonly unanswered = new Map<number, ApiError>()
  private cached: {snapshot: Snapshot; writes: number; atMs: number} | undefined
  private sizes = PAGE_SIZES
  private readonly branchInfo = new Map<string, BranchInfo>()
  private readonly expected = new Set<number>()
  private readonly issues: OwnIssues
  private readonly openPulls: OpenPulls

  constructor(
    private readonly session: Session,
    private readonly continuity: Continuity,
    private readonly cache: Cache
  ) {
    this.issues = new OwnIssues(session.api, cache)
    this.openPulls = new OpenPulls(session, cache)
  }

  /**
   * Refetches, unless the last snapshot is under 10 s old and nothing has been written since. A glance is for before
   * the state is opened, and does not page through the open pull requests.
   */
  async snapshot({isGlance = false} = {}): Promise<Snapshot> {
    const {api} = this.session
    if (!isGlance && this.cached && lacksOpen(this.cached.snapshot)) this.outdateSnapshot()
    if (this.cached?.writes === api.writes && api.nowMs() - this.cached.atMs < 10_000) return this.cached.snapshot
    const snapshot = await this.readSnapshot(isGlance)
    this.branchInfo.clear()
    this.cached = {snapshot, writes: api.writes, atMs: api.nowMs()}
    return snapshot
  }

  /** The last snapshot, however old. */
  async cachedSnapshot(): Promise<Snapshot> {
    return this.cached && !lacksOpen(this.cached.snapshot) ? this.cached.snapshot : this.snapshot()
  }

  /** As `cachedSnapshot`, but content with a glance, whose list of open pull requests may be partial. */
  async lastSnapshot(): Promise<Snapshot> {
    return this.cached?.snapshot ?? this.snapshot({isGlance: true})
  }

  /** Reads these pull requests afresh. One that does not exist is left out. */
  async fetch(numbers: readonly number[]): Promise<Pull[]> {
    const found: Pull[] = []
    for (let from = 0; from < numbers.length;) {
      const {batch, repository} = await this.withSmallerPages(numbers.length - from, async size => {
        const batch = numbers.slice(from, from + size)
        const variables = Object.fromEntries(batch.map((number, index) => [`p${index}`, number]))
        return {batch, ...(await this.session.api.query(pullsQuery(batch.length), variables, pullsSchema))}
      })
      from += batch.length
      if (this.cached)
        this.cached.snapshot.freezes = await this.issues.findOpen('freezes', repository.freezes, repository.newest)
      for (const pull of batch.flatMap((_, index) => repository[`p${index}`] ?? []))
        found.push(await this.complete(pull))
    }
    return found
  }

  /** The last reading of each, made now if there is none. */
  async getOrFetch(numbers: readonly number[]): Promise<Pull[]> {
    await this.fetch(numbers.filter(number => !this.known.has(number)))
    return numbers.flatMap(number => this.known.get(number) ?? [])
  }

  /** Kept until the next snapshot is fetched. */
  async fetchBranchInfo(branch: string): Promise<BranchInfo> {
    const branchInfo = this.branchInfo.get(branch) ?? (await fetchBranchInfo(this.session.api, branch))
    this.branchInfo.set(branch, branchInfo)
    return branchInfo
  }

  /** The latest comments on an issue, oldest first. */
  async fetchIssueComments(number: number): Promise<TimelineItem[]> {
    const schema = z.object({repository: z.object({issue: z.object({comments: timelineSchema}).nullable()})})
    const comments: TimelineItem[] = []
    let cursor: string | null = null
    for (let page = 0; page <= EXTRA_PAGES_MAX; page++) {
      const {repository}: z.output<typeof schema> = await this.session.api.query(
        ISSUE_COMMENTS,
        {number, cursor},
        schema
      )
      comments.unshift(...(repository.issue?.comments.nodes ?? []))
      if (!repository.issue?.comments.pageInfo.more) break
      cursor = repository.issue.comments.pageInfo.cursor
    }
    return comments
  }

  /** Makes every later reading show an issue that this step has opened or closed. */
  noteIssue(kind: IssueKind, issue: Issue): void {
    const open = this.issues.note(kind, issue, this.cached?.snapshot[kind] ?? [])
    if (this.cached) this.cached.snapshot[kind] = open
  }

  /** Has every later snapshot look for these pull requests by number, if the list by label lacks them. */
  expect(numbers: readonly number[]): void {
    const asked = new Set(this.cached && labelledIn(this.cached.snapshot))
    if (numbers.some(number => !asked.has(number) && !this.expected.has(number))) this.outdateSnapshot()
    for (const number of numbers) this.expected.add(number)
  }

  outdateSnapshot(): void {
    if (this.cached) this.cached.atMs = -Infinity
  }

  /** The labelled pull requests that the list by label does not show yet. `recent` has passed through no filter. */
  private async fetchUnlisted(listed: ReadonlySet<number>, recent: Repository['recent']): Promise<Pull[]> {
    for (const number of this.cache.labelled) this.expected.add(number)
    const asked = [...this.known.values()].filter(isAsked).map(({number}) => number)
    const wanted = new Set([...this.expected, ...asked])
    // With any request the train stays awake, and a later reading finds what this one misses.
    for (const pull of asked.length > 0 ? recent : await extendPulls(this.session.api, recent)) {
      if (isAsked(pull)) wanted.add(pull.number)
      else wanted.delete(pull.number)
    }
    return (await this.fetch([...wanted].filter(number => !listed.has(number)))).filter(isAsked)
  }

  /** Asks for fewer pull requests at a time after a timeout or a partial reply, for the rest of the step. `wanted` is how many there are. */
  private async withSmallerPages<T>(wanted: number, query: (size: number) => Promise<T>): Promise<T> {
    for (;;) {
      const [size = 1] = this.sizes
      try {
        return await query(size)
      } catch (error) {
        // An outage looks like a timeout, and each size costs it another round of retries.
        const smallest = isStatus(error, OVERSIZED) ? 1 : TIMEOUT_SIZE_MIN
        const tried = Math.min(size, wanted)
        if (!isStatus(error, 502, 504, OVERSIZED) || tried <= smallest) throw error
        this.sizes = this.sizes.filter(each => each < tried)
      }
    }
  }

  private async readSnapshot(isGlance: boolean): Promise<Snapshot> {
    const {api} = this.session
    const [list, atMs] = [this.openPulls.wanted, api.nowMs()]
    const pages = await this.fetchPages(LISTS[list])
    const [{viewer, repository: first}, {repository}] = [pages[0] as Reply, pages.at(-1) as Reply]
    const asked: Pull[] = []
    const unread: number[] = []
    const listed = new Set<number>()
    // If the list shifts between two pages, a pull request can be on both.
    const paged = new Map(pages.flatMap(page => page.repository.asked?.nodes ?? []).map(pull => [pull.number, pull]))
    for (const pull of paged.values()) {
      listed.add(pull.number)
      // The list can also go on showing one that has been closed, or has lost its label.
      if (isAsked(await this.complete(pull))) asked.push(pull)
    }
    for (const {number, updatedAt} of pages.flatMap(page => page.repository.labelled?.nodes ?? [])) {
      if (this.cache.backlog[number]?.updatedAt === updatedAt) unread.push(number)
      else this.expected.add(number)
    }
    asked.push(...(await this.fetchUnlisted(new Set([...listed, ...unread]), repository.recent)))
    asked.sort((a, b) => a.number - b.number)

    const {count, page} = first
    if (!count || !page) throw new ApiError('POST /graphql', 0, 'the reply lacks the open pull requests')
    // The other pull requests matter only to those that are asked for.
    const isPartial = list === 'open' && page.pageInfo.more && (isGlance || asked.length + unread.length === 0)
    const open = isPartial ? page.nodes : await this.openPulls.list({list, atMs, count, page}, asked)
    addLogins(this.continuity, [viewer.login])
    const identity = identityOf(viewer.login, this.session, this.continuity)
    const freezes = await this.issues.findOpen('freezes', repository.freezes, repository.newest)
    const dashboards = await this.issues.findOpen('dashboards', repository.dashboards, repository.newest)
    return {...repository, freezes, dashboards, identity, asked, unread, open, isPartial}
  }

  /** A page costs points by its size, however few it finds. With a backlog, only those that have changed are read in full. */
  private async fetchPages(openList: object): Promise<Reply[]> {
    const inFull = Object.keys(this.cache.backlog).length === 0
    const pages: Reply[] = []
    for (let cursor: string | null = null; pages.length < PAGES_MAX;) {
      const isFirst = pages.length === 0
      const wanted = isFirst && this.cache.labelled.length <= ONE_POINT_SIZE ? ONE_POINT_SIZE : Infinity
      const reply: Reply = await this.withSmallerPages(wanted, size => {
        const variables = {...openList, inFull, isFirst, cursor, size: Math.min(size, wanted)}
        return this.session.api.query(SNAPSHOT, variables, snapshotSchema)
      })
      pages.push(reply)
      const {pageInfo} = reply.repository.asked ?? reply.repository.labelled ?? {}
      if (!pageInfo?.more) return pages
      cursor = pageInfo.cursor
    }
    throw new ApiError('POST /graphql', 0, `there are more than ${PAGES_MAX} pages of labelled pull requests`)
  }

  private async complete(pull: Pull): Promise<Pull> {
    const error = this.unanswered.get(pull.number) ?? (await this.addPages(pull).catch(ifFailed(failure => failure)))
    if (error) this.refusals.set(pull, error)
    if (error?.isTransient && this.unanswered.set(pull.number, error).size > UNANSWERED_MAX) throw error
    this.known.set(pull.number, pull)
    return pull
  }

  /** Adds the pages that one query cannot hold: older events, and further checks. */
  private async addPages(pull: Pull): Promise<void> {
    const {api} = this.session
    const timeline = pull.timelineItems
    for (let page = 0; timeline.pageInfo.more && page < EXTRA_PAGES_MAX; page++) {
      const schema = z.object({repository: z.object({pullRequest: z.object({timelineItems: timelineSchema})})})
      const older = await api.query(OLDER_TIMELINE, {number: pull.number, cursor: timeline.pageInfo.cursor}, schema)
      timeline.nodes.unshift(...older.repository.pullRequest.timelineItems.nodes)
      timeline.pageInfo = older.repository.pullRequest.timelineItems.pageInfo
    }
    const checksAfter = async (cursor: string | null): Promise<z.output<typeof rollupSchema>> => {
      const schema = z.object({repository: z.object({object: rollupSchema})})
      return (await api.query(MORE_CHECKS, {oid: pull.headRefOid, cursor}, schema)).repository.object
    }
    if (pull.state === 'OPEN' && pull.commits[0]?.commit.oid !== pull.headRefOid) {
      pull.commits = [{commit: {oid: pull.headRefOid, ...(await checksAfter(null))}}]
    }
    const contexts = pull.commits[0]?.commit.statusCheckRollup?.contexts
    for (let page = 0; contexts?.pageInfo.more && page < EXTRA_PAGES_MAX; page++) {
      const more = (await checksAfter(contexts.pageInfo.cursor)).statusCheckRollup?.contexts
      contexts.nodes.push(...(more?.nodes ?? []))
      contexts.pageInfo = more?.pageInfo ?? {more: false, cursor: null}
    }
  }
}
