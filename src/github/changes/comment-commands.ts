import {z} from 'zod'
import {hasCode, TrainError} from '../../errors.js'
import {frozenBy, replies} from '../../messages/comments.js'
import type {Context} from '../../ports.js'
import type {Checkpoint} from '../../state/schema.js'
import {ApiError} from '../api/errors.js'
import {commandIn, type Command} from '../pulls/parse-command.js'
import type {PullWriter} from '../pulls/writer.js'
import type {DispatchInputs} from './dispatch-inputs.js'
import {markerIn} from '../pulls/marker.js'
import type {Authorizer} from '../pulls/authority.js'
import {hasLabel, type PullReader} from '../pulls/reader.js'
import type {Pull} from '../pulls/queries.js'
import type {Requests} from './candidates.js'
import type {Session} from '../session.js'

/** How far back a train with no state reads, and how late a comment may turn up in the list. */
const FIRST_LOOK_MS = 24 * 3_600_000
const OVERLAP_MS = 5 * 60_000
const PAGES_MAX = 10
const COMMANDS_MAX = 20

const commentSchema = z
  .object({
    id: z.number(),
    body: z.string().default(''),
    user: z.object({login: z.string()}).nullable(),
    html_url: z.string(),
    issue_url: z.string(),
    created_at: z.string(),
    updated_at: z.string()
  })
  .transform(comment => ({
    id: comment.id,
    by: comment.user?.login ?? 'ghost',
    number: Number(comment.issue_url.split('/').at(-1)),
    isOnPull: /\/pull\/\d+#/.test(comment.html_url),
    atMs: Date.parse(comment.created_at),
    marker: markerIn(comment.body),
    command: comment.created_at === comment.updated_at && !markerIn(comment.body) ? commandIn(comment.body) : undefined
  }))
type Comment = z.output<typeof commentSchema>

/**
 * Reads commands from the repository's comments. The event that announced one may have been dropped, so they are found
 * by time. A request needs only the label from here: the pull request's own history is what it is read from.
 */
export class CommentCommands {
  constructor(
    private readonly session: Session,
    private readonly parts: {
      pulls: PullReader
      authorizer: Authorizer
      requests: Requests
      writer: PullWriter
      manual: DispatchInputs
    }
  ) {}

  /** A full page counts too, so that a tick moves the cursor past it. */
  async hasUnread(durable: Checkpoint | undefined): Promise<boolean> {
    const cursor = this.cursorOf(durable)
    const comments = await this.page(cursor.sinceMs, 1)
    return comments.length === 100 || unread(comments, cursor).length > 0
  }

  simulateRequests(): Promise<Pull[]> {
    return this.parts.manual.simulateRequests()
  }

  async run(context: Context): Promise<void> {
    if (context.dryRun) return
    const {durable} = context.state
    const startMs = this.session.api.nowMs()
    if ((await this.parts.manual.record())?.verb === 'unfreeze') durable.freeze = undefined
    const cursor = this.cursorOf(durable)
    const comments: Comment[] = []
    let page = 1
    do comments.push(...(await this.page(cursor.sinceMs, page)))
    while (comments.length === 100 * page && page++ < PAGES_MAX)

    const all = unread(comments, cursor)
    const due = all.slice(0, COMMANDS_MAX)
    await this.parts.pulls.fetch([...new Set(due.filter(({isOnPull}) => isOnPull).map(({number}) => number))])
    for (const comment of due) await this.handleComment(comment, context)

    const left = all[COMMANDS_MAX] ?? (page > PAGES_MAX ? comments.at(-1) : undefined)
    if (left) durable.tick.progress = true
    const sinceMs = Math.max(cursor.sinceMs, Math.min(left?.atMs ?? Infinity, startMs - OVERLAP_MS))
    // With nothing read, the cursor stays, so that a step which has nothing to do changes nothing.
    if (durable.cursor && due.length === 0 && comments.length < 50 && sinceMs - cursor.sinceMs < FIRST_LOOK_MS) return
    const done = new Set([...cursor.seen, ...due.map(({id}) => String(id))])
    const seen = comments.filter(({id, atMs}) => atMs >= sinceMs && done.has(String(id))).map(({id}) => String(id))
    durable.cursor = {sinceMs, seen}
  }

  private cursorOf(durable: Checkpoint | undefined): NonNullable<Checkpoint['cursor']> {
    return durable?.cursor ?? {sinceMs: this.session.api.nowMs() - FIRST_LOOK_MS, seen: []}
  }

  private async page(sinceMs: number, page: number): Promise<Comment[]> {
    const since = new Date(sinceMs).toISOString().replace(/\.\d+Z$/, 'Z')
    const params = {since, sort: 'created', direction: 'asc', per_page: 100, page}
    return this.session.api.get('GET /issues/comments', params, z.array(commentSchema))
  }

  /** Whether a comment speaks to this train and not to that of another branch. */
  private async isOurs({isOnPull, number}: Comment): Promise<boolean> {
    const {pulls} = this.parts
    const {open, freezes, dashboards} = await pulls.cachedSnapshot()
    const pull = pulls.known.get(number)
    if (isOnPull) return Boolean(pull && ((await pulls.openParents(pull, open)) ?? (await pulls.allParents(pull))))
    const marker = markerIn([...freezes, ...dashboards].find(issue => issue.number === number)?.body ?? '')
    return this.session.base === (marker && 'base' in marker ? marker.base : this.session.defaultBranch)
  }

  private async handleComment(comment: Comment, context: Context): Promise<void> {
    const {id, by, number, command} = comment
    if (!(await this.isOurs(comment))) return
    try {
      if (!command) return await this.ensureLabel(number, context)
      const isAllowed = (await this.parts.authorizer.authorityOf(by, context.policy)) !== 'other'
      const reply = isAllowed ? await this.executeCommand(command, comment, context) : replies.notAWriter(by)
      if (reply) await this.parts.writer.comment(number, {kind: 'reply', to: id}, reply)
      else await this.session.api.write('POST /issues/comments/{comment_id}/reactions', {comment_id: id, content: '+1'})
    } catch (error) {
      // A locked or deleted conversation must not stand in the way of every later command.
      if (!(error instanceof ApiError) || error.isTransient) throw error
      this.session.log.warn(`A command on #${number} could not be answered: ${error.message}`)
    }
  }

  /** Returns the reply, or nothing where a reaction says enough. */
  private async executeCommand(
    command: Command,
    {by, number, isOnPull}: Comment,
    context: Context
  ): Promise<string | undefined> {
    const {writer, pulls} = this.parts
    switch (command.verb) {
      case 'unknown':
        return replies.notUnderstood(command.word)
      case 'help':
        return replies.help()
      case 'status':
        return replies.status(context.state.board, isOnPull ? String(number) : undefined)
      case 'freeze':
        return writer
          .freeze(command.reason || 'no reason given', frozenBy(by, command.reason))
          .then(replies.frozen, (error: unknown) => {
            if (error instanceof TrainError && hasCode(error, 'issues-disabled')) return error.message
            throw error
          })
      case 'unfreeze':
        await writer.unfreeze()
        context.state.durable.freeze = undefined
        return replies.unfrozen()
      default:
        if (!isOnPull || pulls.known.get(number)?.state !== 'OPEN') return replies.notAnOpenPull(command.verb)
        await this.ensureLabel(number, context)
        return undefined
    }
  }

  private async ensureLabel(number: number, {policy}: Context): Promise<void> {
    const pull = this.parts.pulls.known.get(number)
    if (pull?.state !== 'OPEN' || hasLabel(pull)) return
    const {active} = await this.parts.requests.fetchHistory(pull, policy)
    if (active && active.askedBy !== 'other') await this.parts.writer.label(number)
  }
}

/** Commands and manual requests that are neither marked as done nor answered. */
function unread(comments: Comment[], {sinceMs, seen}: NonNullable<Checkpoint['cursor']>): Comment[] {
  const answered = new Set(
    comments.flatMap(({marker, by}) => (marker?.kind === 'reply' && by.endsWith('[bot]') ? [marker.to] : []))
  )
  return comments.filter(
    ({id, atMs, command, marker}) =>
      (command ?? marker?.kind === 'request') && atMs >= sinceMs && !seen.includes(String(id)) && !answered.has(id)
  )
}
