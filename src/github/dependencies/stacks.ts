import {z} from 'zod'
import {moveComment} from '../../messages/annotations.js'
import type {Context, Stacks, Moved} from '../../ports.js'
import type {Change} from '../../train/admission/shared-commits.js'
import type {Entry} from '../../train/model.js'
import {isStatus} from '../api/errors.js'
import type {PullWriter} from '../pulls/writer.js'
import {markerIn} from '../pulls/marker.js'
import type {PullReader} from '../pulls/reader.js'
import type {Pull, TimelineItem} from '../pulls/queries.js'
import {blockerOf, fetchRules} from '../pulls/readiness.js'
import type {Session} from '../session.js'

export const JOB_LOGIN = 'github-actions[bot]'
const MOVES_KEPT = 50

const moveSchema = z.object({request: z.string(), from: z.string(), to: z.string()})
const notedMoves = z.array(moveSchema.extend({number: z.number()}))

/** The train's word that a request for one head covers another, which has the same change on a later base. */
export type HeadUpdate = z.infer<typeof moveSchema>

export function movesInComments(
  comments: readonly Pick<TimelineItem, 'actor' | 'body' | 'lastEditedAt'>[],
  isTrusted: (login: string) => boolean
): HeadUpdate[] {
  return comments.flatMap(({actor, body = '', lastEditedAt}) => {
    const marker = markerIn(body)
    return marker?.kind === 'moved' && !lastEditedAt && isTrusted(actor) ? [marker] : []
  })
}

/** The state has them too, because a step trusts no comment that another step wrote with another App's token. */
export function movesInNotes(notes: Record<string, string>): (HeadUpdate & {number: number})[] {
  return notedMoves.safeParse(JSON.parse(notes.moves ?? '[]')).data ?? []
}

/** A head, and those that it was moved from, newest first. */
export function headHistory(head: string, moves: readonly HeadUpdate[]): string[] {
  const heads = new Set([head])
  for (const at of heads) for (const {from, to} of moves) if (to === at) heads.add(from)
  return [...heads]
}

/** The `Stacks` port on GitHub. */
export class GitHubStacks implements Stacks {
  private readonly holds = new Map<string, boolean>()

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly writer: PullWriter
  ) {}

  async moveHead(entry: Entry, to: string, why: 'restack' | 'pin', context: Context): Promise<Moved> {
    const [pull] = (await this.pulls.getOrFetch([Number(entry.id)])) as [Pull]
    const bar = await this.pushBlocker(pull, context)
    if (bar) return {kind: 'refused', detail: bar}
    if (context.dryRun) return {kind: 'moved'}
    // The note goes first. Without it, a tick that died after the push would leave a head that nobody asked for.
    await this.note(pull, {request: entry.request.id, from: entry.head, to}, why, context)
    const [outcome] = await this.session.remote.push([{ref: `refs/heads/${pull.headRefName}`, to, expect: entry.head}])
    if (outcome?.kind === 'done') return {kind: 'moved'}
    if (!outcome || outcome.kind === 'stale') return {kind: 'delayed', detail: 'Its branch was being pushed to.'}
    return {kind: outcome.kind === 'unknown' ? 'delayed' : 'refused', detail: outcome.detail}
  }

  async followHead(entry: Pick<Entry, 'id' | 'head' | 'request'>, from: string, context: Context): Promise<void> {
    const [pull] = (await this.pulls.getOrFetch([Number(entry.id)])) as [Pull]
    await this.note(pull, {request: entry.request.id, from, to: entry.head}, 'rebased', context)
  }

  async mergesLate({id}: Change): Promise<boolean> {
    const [pull] = await this.pulls.getOrFetch([Number(id)])
    return Boolean(pull?.stack)
  }

  formerHeads(head: string, {state}: Context): string[] {
    return headHistory(head, movesInNotes(state.notes)).slice(1)
  }

  async upstreamContains(repository: string, commit: string, ancestor: string): Promise<boolean | undefined> {
    const [owner, repo] = repository.split('/')
    const basehead = `${ancestor}...${commit}`
    const holds =
      this.holds.get(basehead) ??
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
    if (holds !== undefined) this.holds.set(basehead, holds)
    return holds
  }

  /** Why a push would fail, or leave the pull request worse off. */
  private async pushBlocker(pull: Pull, {state}: Context): Promise<string | undefined> {
    if (pull.isCrossRepository) return 'its branch is in a fork'
    if (pull.stack) return "it is in one of GitHub's own stacks"
    if (pull.headRefName === this.session.defaultBranch) return 'its branch is the default branch'
    if ((await this.pulls.cachedSnapshot()).viewer !== JOB_LOGIN) return undefined
    const unchecked = blockerOf({...pull, commits: []}, await fetchRules(this.session, state))
    return unchecked?.code === 'checks-pending'
      ? 'a push with GITHUB_TOKEN would not start its required checks'
      : undefined
  }

  private async note(
    pull: Pull,
    move: HeadUpdate,
    why: 'restack' | 'pin' | 'rebased',
    context: Context
  ): Promise<void> {
    const {notes} = context.state
    const isSame = ({request, to}: HeadUpdate): boolean => request === move.request && to === move.to
    const told = movesInComments(pull.timelineItems.nodes, login => this.pulls.isOwn(login))
    if (!context.dryRun && !told.some(isSame))
      await this.writer.comment(pull.number, {kind: 'moved', ...move}, moveComment(why, move))
    const others = movesInNotes(notes).filter(other => other.number !== pull.number || !isSame(other))
    notes.moves = JSON.stringify([...others, {number: pull.number, ...move}].slice(-MOVES_KEPT))
  }
}
