import {z} from 'zod'
import {ApiError, isStatus} from '../api/errors.js'
import {markerIn, type Marker} from './marker.js'
import {LABEL, stateRefName} from '../names.js'
import {DEPTH_MAX, hasProtectingRuleset, fetchBranchInfo, type PullFromBranch, type BranchInfo} from './branch-pulls.js'
import {MORE_CHECKS, OLDER_TIMELINE, pullsQuery, pullsSchema, rollupSchema, SNAPSHOT} from './queries.js'
import {snapshotSchema, timelineSchema, type PullSummary, type Check, type Issue, type Pull} from './queries.js'
import type {Session} from '../session.js'

const PAGES_MAX = 100
const EXTRA_PAGES_MAX = 10
/** GitHub gives up on a query that takes it too long, every time. A smaller one may do. */
const PULLS_A_QUERY = [50, 15, 5]

type Repository = z.output<typeof snapshotSchema>['repository']

export interface Snapshot extends Omit<Repository, 'asked' | 'open'> {
  /** The login that the token acts as. */
  viewer: string
  /** The open pull requests with the label, whatever their base. */
  asked: Pull[]
  open: PullSummary[]
}

export const isLabel = (name: string | undefined): boolean => name?.toLowerCase() === LABEL
export const hasLabel = (pull: Pull): boolean => pull.labels.some(({name}) => isLabel(name))

/** The checks on the head. GitHub orders a pull request's commits by date, so the last is not always the head. */
export function checksOf(pull: Pull): Check[] {
  const commit = pull.commits[0]?.commit
  return commit?.oid === pull.headRefOid ? (commit.statusCheckRollup?.contexts.nodes ?? []) : []
}

/** Reads pull requests, and keeps the last reading of each for the rest of the step. */
export class PullReader {
  readonly known = new Map<number, Pull>()
  private cached: {snapshot: Snapshot; writes: number; atMs: number} | undefined
  private readonly sizes = [...PULLS_A_QUERY]
  private readonly branchInfo = new Map<string, BranchInfo>()
  private readonly ruled = new Map<string, boolean>()
  private trains: Promise<Map<string, string>> | undefined

  constructor(private readonly session: Session) {}

  /** A reading from just now, before which the step has written nothing since. */
  async snapshot(): Promise<Snapshot> {
    const {api} = this.session
    if (this.cached?.writes === api.writes && api.nowMs() - this.cached.atMs < 10_000) return this.cached.snapshot
    const snapshot = await this.readSnapshot()
    this.branchInfo.clear()
    this.cached = {snapshot, writes: api.writes, atMs: api.nowMs()}
    return snapshot
  }

  /** The last reading, however old. */
  async cachedSnapshot(): Promise<Snapshot> {
    return this.cached?.snapshot ?? this.snapshot()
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
      if (this.cached) this.cached.snapshot.freezes = repository.freezes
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

  /** Whether a login may be the train's own: the token can differ from step to step. */
  isOwn(login: string): boolean {
    return login.endsWith('[bot]') || login === this.cached?.snapshot.viewer
  }

  /** The train's own issues of a kind, for this base. */
  ownIssues<K extends 'freeze' | 'dashboard'>(issues: Issue[], kind: K): (Issue & {marker: Marker & {kind: K}})[] {
    return issues.flatMap(issue => {
      const marker = markerIn(issue.body)
      const isOwn =
        marker?.kind === kind && 'base' in marker && marker.base === this.session.base && this.isOwn(issue.actor)
      return isOwn ? [{...issue, marker: marker as Marker & {kind: K}}] : []
    })
  }

  /**
   * The pull requests between one and the base, nearest first: none if it targets the base, and undefined if it is not
   * for this train. A branch that is protected or has a train of its own is a destination, never a step on the way.
   */
  async openParents(pull: PullSummary, open: readonly PullSummary[]): Promise<PullSummary[] | undefined> {
    const {base, defaultBranch} = this.session
    const below: PullSummary[] = []
    for (let at = pull; at.baseRefName !== base;) {
      const branch = at.baseRefName
      const parent = open.find(other => other.headRefName === branch && !other.isCrossRepository)
      const isProtected = this.known.get(at.number)?.baseRef?.refUpdateRule
      if (!parent || below.includes(parent) || branch === defaultBranch || isProtected) return undefined
      // Only a pull request that has been read in full can land, so the others are not worth a request.
      if ((await this.hasTrain(branch)) || (this.known.has(at.number) && (await this.hasProtectingRuleset(branch))))
        return undefined
      below.push((at = parent))
    }
    return below
  }

  /** As `openParents`, but also through pull requests that are closed or merged. It asks GitHub about every branch. */
  async allParents(pull: Pull): Promise<PullFromBranch[] | undefined> {
    const below: PullFromBranch[] = []
    for (let branch = pull.baseRefName; branch !== this.session.base;) {
      if (pull.baseRef?.refUpdateRule || below.length === DEPTH_MAX || (await this.isDestination(branch)))
        return undefined
      const {pulls} = await this.fetchBranchInfo(branch)
      const parent = pulls.find(({state}) => state === 'OPEN') ?? pulls.at(-1)
      if (!parent) return undefined
      below.push(parent)
      branch = parent.baseRefName
    }
    return below
  }

  /** Read once for each reading of the open pull requests. */
  async fetchBranchInfo(branch: string): Promise<BranchInfo> {
    const branchInfo = this.branchInfo.get(branch) ?? (await fetchBranchInfo(this.session.api, branch))
    this.branchInfo.set(branch, branchInfo)
    return branchInfo
  }

  async isDestination(branch: string): Promise<boolean> {
    if (branch === this.session.defaultBranch || (await this.hasTrain(branch))) return true
    return (await this.fetchBranchInfo(branch)).isProtected
  }

  private async hasProtectingRuleset(branch: string): Promise<boolean> {
    const answer = this.ruled.get(branch) ?? (await hasProtectingRuleset(this.session.api, branch))
    this.ruled.set(branch, answer)
    return answer
  }

  private async hasTrain(branch: string): Promise<boolean> {
    return (await (this.trains ??= this.session.remote.list('refs/merge-train/state/*'))).has(stateRefName(branch))
  }

  /** Asks for fewer pull requests at a time after a timeout, for the rest of the step. `wanted` is how many there are. */
  private async withSmallerPages<T>(wanted: number, query: (size: number) => Promise<T>): Promise<T> {
    for (;;) {
      const [size = 1] = this.sizes
      try {
        return await query(size)
      } catch (error) {
        if (!isStatus(error, 502, 504) || (this.sizes.at(-1) ?? size) >= Math.min(size, wanted)) throw error
        this.sizes.shift()
      }
    }
  }

  private async readSnapshot(): Promise<Snapshot> {
    const [asked, open]: [Pull[], PullSummary[]] = [[], []]
    let variables = {wantAsked: true, wantOpen: true, asked: null as string | null, open: null as string | null}
    for (let page = 0; page < PAGES_MAX; page++) {
      const {viewer, repository} = await this.withSmallerPages(Infinity, size =>
        this.session.api.query(SNAPSHOT, {...variables, size}, snapshotSchema)
      )
      for (const pull of repository.asked?.nodes ?? []) asked.push(await this.complete(pull))
      open.push(...(repository.open?.nodes ?? []))
      const wantAsked = repository.asked?.pageInfo.more ?? false
      // The other pull requests matter only to those that are asked for.
      const wantOpen = (repository.open?.pageInfo.more ?? false) && asked.length > 0
      if (!wantAsked && !wantOpen) return {...repository, viewer: viewer.login, asked, open}
      variables = {
        wantAsked,
        wantOpen,
        asked: repository.asked?.pageInfo.cursor ?? null,
        open: repository.open?.pageInfo.cursor ?? null
      }
    }
    throw new ApiError('POST /graphql', 0, `there are more than ${open.length} open pull requests`)
  }

  /** Adds the pages that one query cannot hold: older events, and further checks. */
  private async complete(pull: Pull): Promise<Pull> {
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
    this.known.set(pull.number, pull)
    return pull
  }
}
