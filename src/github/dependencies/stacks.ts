/** The `Stacks` port on GitHub: moves the heads of pull requests, and records that their requests still hold. */
import {z} from 'zod'
import {moveComment} from '../../messages/annotations.js'
import type {Moved, Stacks} from '../../ports.js'
import type {Change} from '../../train/admission/shared-commits.js'
import type {Entry} from '../../train/model.js'
import {ApiError, isStatus} from '../api/errors.js'
import {isInGroup} from '../bases/group.js'
import {JOB_LOGIN} from '../pulls/identity.js'
import {markerIn} from '../pulls/marker.js'
import type {Pull, TimelineItem} from '../pulls/queries.js'
import type {PullReader} from '../pulls/reader.js'
import {blockerOf, fetchRules} from '../pulls/readiness.js'
import type {PullWriter} from '../pulls/writer.js'
import type {Session} from '../session.js'
import type {Cache} from '../store/cache.js'

const UPDATES_KEPT = 50

/** The train's record that a request for the head `from` also covers `to`, which is the same change on a later base. */
export type HeadUpdate = Omit<Cache['headUpdates'][number], 'number'>

export function movesInComments(
  comments: readonly Pick<TimelineItem, 'actor' | 'body' | 'lastEditedAt'>[],
  isTrusted: (login: string) => boolean
): HeadUpdate[] {
  return comments.flatMap(({actor, body = '', lastEditedAt}) => {
    const marker = markerIn(body)
    return marker?.kind === 'moved' && !lastEditedAt && isTrusted(actor) ? [marker] : []
  })
}

/** A head, and those that it was moved from, newest first. */
export function headHistory(head: string, moves: readonly HeadUpdate[]): string[] {
  const heads = new Set([head])
  for (const at of heads) for (const {from, to} of moves) if (to === at) heads.add(from)
  return [...heads]
}

export class GitHubStacks implements Stacks {
  private readonly comparisons = new Map<string, boolean>()

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly writer: PullWriter,
    private readonly cache: Cache
  ) {}

  async moveHead(entry: Entry, to: string, why: 'restack' | 'pin'): Promise<Moved> {
    const [pull] = (await this.pulls.getOrFetch([Number(entry.id)])) as [Pull]
    // The record goes first. Without it, a tick that died after the push would leave a head that nobody asked for.
    try {
      await this.recordUpdate(pull, {request: entry.request.id, from: entry.head, to}, why)
    } catch (error) {
      if (error instanceof ApiError && error.isTransient) return {kind: 'delayed', detail: error.detail}
      throw error
    }
    const [outcome] = await this.session.remote.push([{ref: `refs/heads/${pull.headRefName}`, to, expect: entry.head}])
    if (outcome?.kind === 'done') return {kind: 'moved'}
    if (!outcome || outcome.kind === 'stale') return {kind: 'delayed', detail: 'Its branch was being pushed to.'}
    const isWorthRepeating = outcome.kind === 'unknown' || (outcome.kind === 'refused' && outcome.mayPass)
    return {kind: isWorthRepeating ? 'delayed' : 'refused', detail: outcome.detail}
  }

  async followHead(entry: Pick<Entry, 'id' | 'head' | 'request'>, from: string): Promise<void> {
    const [pull] = (await this.pulls.getOrFetch([Number(entry.id)])) as [Pull]
    await this.recordUpdate(pull, {request: entry.request.id, from, to: entry.head}, 'rebased')
  }

  async mergesLate({id}: Change): Promise<boolean> {
    const [pull] = await this.pulls.getOrFetch([Number(id)])
    return Boolean(pull?.stack)
  }

  formerHeads(head: string): string[] {
    return headHistory(head, this.cache.headUpdates).slice(1)
  }

  async upstreamContains(repository: string, commit: string, ancestor: string): Promise<boolean | undefined> {
    const [owner, repo] = repository.split('/')
    const basehead = `${ancestor}...${commit}`
    const contains =
      this.comparisons.get(basehead) ??
      (await this.session.api
        .get('GET /compare/{basehead}', {owner, repo, basehead, per_page: 1}, z.object({status: z.string()}))
        .then(
          ({status}) => status === 'ahead' || status === 'identical',
          (error: unknown) => {
            if (isStatus(error, 404)) return false
            if (isStatus(error, 422)) return undefined
            throw error
          }
        ))
    if (contains !== undefined) this.comparisons.set(basehead, contains)
    return contains
  }

  async pushBlocker({id}: Entry): Promise<string | undefined> {
    const [pull] = (await this.pulls.getOrFetch([Number(id)])) as [Pull]
    if (pull.isCrossRepository) return 'its branch is in a fork'
    if (pull.stack) return "it is in one of GitHub's own stacks"
    if (pull.headRefName === this.session.defaultBranch) return 'its branch is the default branch'
    if (isInGroup(this.session, pull.headRefName)) return 'its branch has a train of its own'
    if ((await this.pulls.cachedSnapshot()).identity.viewer !== JOB_LOGIN) return undefined
    const unchecked = blockerOf({...pull, commits: []}, await fetchRules(this.session, this.cache))
    return unchecked?.code === 'checks-pending'
      ? 'a push with GITHUB_TOKEN would not start its required checks'
      : undefined
  }

  private async recordUpdate(pull: Pull, update: HeadUpdate, why: 'restack' | 'pin' | 'rebased'): Promise<void> {
    const {identity} = await this.pulls.cachedSnapshot()
    const isSame = ({request, to}: HeadUpdate): boolean => request === update.request && to === update.to
    const told = movesInComments(pull.timelineItems.nodes, login => identity.isOwn(login))
    if (!told.some(isSame)) await this.writer.comment(pull.number, {kind: 'moved', ...update}, moveComment(why, update))
    const others = this.cache.headUpdates.filter(other => other.number !== pull.number || !isSame(other))
    this.cache.headUpdates = [...others, {number: pull.number, ...update}].slice(-UPDATES_KEPT)
  }
}
