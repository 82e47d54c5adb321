/**
 * Lists every open pull request, since an entry may hold the commits of any. More than a page of them are remembered in
 * the cache, and then only those that have changed are read, so that a reading costs the same however many are open.
 */
import {z} from 'zod'
import {ApiError} from '../api/errors.js'
import {isUnderPrefixes} from '../names.js'
import type {Session} from '../session.js'
import type {Cache, OpenIndex} from '../store/cache.js'
import {OPEN_PAGE, openPageSchema, type OpenPage, type PullSummary} from './queries.js'

const PAGES_MAX = 100
/** How late a change may show in the order by time of change. */
const OVERLAP_MS = 2 * 60_000
/** All are listed anew after this long, and sooner if their number is not GitHub's: a deleted one shows no change. */
const RELIST_MS = {always: 24 * 3_600_000, ifMiscounted: 15 * 60_000}

/** The variables that choose a list: the open pull requests, or all of them with the last changed first. */
export const LISTS = {
  open: {states: ['OPEN'], order: {field: 'CREATED_AT', direction: 'ASC'}},
  changed: {states: ['OPEN', 'CLOSED', 'MERGED'], order: {field: 'UPDATED_AT', direction: 'DESC'}}
}
type List = keyof typeof LISTS
type FirstPage = OpenPage & {list: List; atMs: number}

function enter({pulls, baseRefs}: OpenIndex, {nodes}: OpenPage['page']): void {
  for (const {number, state, headRefOid, headRefName, baseRefName, isCrossRepository, baseRef, author} of nodes) {
    if (state !== 'OPEN') delete pulls[number]
    else pulls[number] = [headRefOid, headRefName, baseRefName, isCrossRepository]
    if (state === 'OPEN' && isUnderPrefixes(headRefName)) pulls[number]?.push(author ?? '')
    if (state === 'OPEN') baseRefs[baseRefName] = baseRef
  }
}

function summariesIn({pulls, baseRefs}: OpenIndex): PullSummary[] {
  return Object.entries(pulls).map(([number, [headRefOid, headRefName, baseRefName, isCrossRepository, author]]) => {
    const baseRef = baseRefs[baseRefName] ?? null
    return {number: Number(number), headRefOid, headRefName, baseRefName, isCrossRepository, baseRef, author}
  })
}

export class OpenPulls {
  private hasReadRefs = false

  constructor(
    private readonly session: Session,
    private readonly cache: Cache
  ) {}

  /** The list whose first page `list` needs. A rename of the base changes pull requests without dating them. */
  get wanted(): List {
    const {api, base} = this.session
    const index = this.cache.open
    return index?.base === base && api.nowMs() - index.listedAtMs < RELIST_MS.always ? 'changed' : 'open'
  }

  /** `first` is the first page of the list that `wanted` named, read at `atMs`. `fresh` have just been read. */
  async list(first: FirstPage, fresh: readonly PullSummary[]): Promise<PullSummary[]> {
    const known = this.cache.open
    const isUpdated = known && first.list === 'changed' && (await this.update(known, first))
    const all = summariesIn(isUpdated ? known : await this.listAll(first))
    return [...new Map([...all, ...fresh].map(pull => [pull.number, pull])).values()]
  }

  private async listAll(first: FirstPage): Promise<OpenIndex> {
    const {atMs} = first
    const index: OpenIndex = {base: this.session.base, listedAtMs: atMs, readAtMs: atMs, pulls: {}, baseRefs: {}}
    let {page} = first.list === 'open' ? first : await this.fetchPage('open', null)
    this.cache.open = undefined
    const isLong = page.pageInfo.more
    enter(index, page)
    for (let pages = 1; page.pageInfo.more; pages++) {
      if (pages === PAGES_MAX)
        throw new ApiError('POST /graphql', 0, `there are more than ${100 * pages} open pull requests`)
      ;({page} = await this.fetchPage('open', page.pageInfo.cursor))
      enter(index, page)
    }
    if (isLong) this.cache.open = index
    this.hasReadRefs = true
    return index
  }

  /** Enters what has changed since the last reading. Returns false if all must be listed anew, or that is cheaper. */
  private async update(index: OpenIndex, first: FirstPage): Promise<boolean> {
    const {atMs} = first
    await this.followRefs(index)
    const before = JSON.stringify(index.pulls)
    const sinceMs = index.readAtMs - OVERLAP_MS
    let {page} = first
    let pages = 1
    enter(index, page)
    for (; page.pageInfo.more && (page.nodes.at(-1)?.updatedAt ?? 0) >= sinceMs; pages++) {
      if (pages > first.count.totalCount / 100) return false
      ;({page} = await this.fetchPage('changed', page.pageInfo.cursor))
      enter(index, page)
    }
    // The time stays if it can, so that a step which finds nothing new has nothing to save.
    if (pages > 1 || JSON.stringify(index.pulls) !== before) index.readAtMs = atMs
    const isMiscounted = Object.keys(index.pulls).length !== first.count.totalCount
    return !isMiscounted || atMs - index.listedAtMs < RELIST_MS.ifMiscounted
  }

  /** GitHub does not promise that a push dates a pull request, so each step takes the heads from git, which costs no quota. */
  private async followRefs({pulls}: OpenIndex): Promise<void> {
    if (this.hasReadRefs) return
    const refs = await this.session.remote.list('refs/pull/*')
    for (const [number, pull] of Object.entries(pulls)) pull[0] = refs.get(`refs/pull/${number}/head`) ?? pull[0]
    this.hasReadRefs = true
  }

  private async fetchPage(list: List, cursor: string | null): Promise<OpenPage> {
    const schema = z.object({repository: openPageSchema})
    return (await this.session.api.query(OPEN_PAGE, {...LISTS[list], cursor}, schema)).repository
  }
}
