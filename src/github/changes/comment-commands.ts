/** Finds the `/train` commands in the repository's comments, and carries them out. */

import {hasCode, TrainError} from '../../errors.js'
import {frozenBy, noTrainComment, replies} from '../../messages/comments.js'
import type {CommandResults, Context} from '../../ports.js'
import type {Cursor} from '../../state/schema.js'
import {ApiError} from '../api/errors.js'
import {isLead} from '../bases/group.js'
import type {OtherBases} from '../bases/other-bases.js'
import type {Authorizer} from '../pulls/authority.js'
import {findObeyedRemove, lastWriterOf, repliesTo, restIdOf} from '../pulls/edits.js'
import {markerIn} from '../pulls/marker.js'
import type {Parents} from '../pulls/parents.js'
import type {Command} from '../pulls/parse-command.js'
import type {TimelineItem} from '../pulls/queries.js'
import {hasLabel, type PullReader} from '../pulls/reader.js'
import type {PullWriter} from '../pulls/writer.js'
import {viewOf} from '../notifier/notices.js'
import type {Session} from '../session.js'
import {fetchPage, resumeAt, type Comment} from './comment-list.js'
import type {Labels} from './labels.js'

/** How far back a train with no cursor reads. So turning `auto-add` on does not land what was approved and forgotten. */
export const FIRST_LOOK_MS = 24 * 3_600_000
/** How late a comment may turn up in the list. */
const OVERLAP_MS = 5 * 60_000
const PAGES_MAX = 10
const COMMANDS_MAX = 20
/** With a low quota, only so many are carried out beside those that stop something. */
const LOW_QUOTA_COMMANDS_MAX = 2
/** If GitHub answers for none of more commands than this, it is an outage. */
const FAILED_MAX = 3

/** Names one text of a comment, so that each edit is read once. */
const versionOf = ({id, createdAtMs, atMs}: Comment): string => (atMs === createdAtMs ? String(id) : `${id}@${atMs}`)

/** `unfreeze` is among them so that it keeps its order with `freeze`. */
const isStop = ({command}: Comment): boolean => ['remove', 'freeze', 'unfreeze'].includes(command?.verb ?? '')

const withoutFailed = (cursor: Cursor | undefined): Cursor | undefined =>
  cursor && {...cursor, seen: [...cursor.seen, ...(cursor.failed ?? [])]}

/** A writer ends a freeze that the state holds. The step must save that before the writer is told. */
type UnfreezeFirst = 'unfreeze-first'

interface Answer {
  /** Absent where a reaction says enough. */
  reply?: string
  obeyed: boolean
}

/**
 * Comments are found by time, since the event that announced one may have been dropped. For a request, this only adds
 * the label: the request itself is read from the pull request's history.
 */
export class CommentCommands {
  constructor(
    private readonly session: Session,
    private readonly parts: {
      pulls: PullReader
      authorizer: Authorizer
      labels: Labels
      writer: PullWriter
      parents: Parents
      otherBases: OtherBases
    }
  ) {}

  /** Also true if the first page is full of other comments, so that a tick runs and moves the cursor past them. */
  async hasUnread(saved: Cursor | undefined): Promise<boolean> {
    const cursor = this.resume(saved)
    const {comments, next} = await resumeAt(this.session.api, cursor)
    return next !== undefined || unread(comments, cursor).length > 0
  }

  /** As `hasUnread`, but for the commands that a tick has tried in vain. */
  hasNew(saved: Cursor | undefined): Promise<boolean> {
    return this.hasUnread(withoutFailed(saved))
  }

  /** Whether someone has asked for a landing not to happen. */
  async hasUnreadStop(saved: Cursor | undefined): Promise<boolean> {
    const cursor = this.resume(withoutFailed(saved))
    return unread((await resumeAt(this.session.api, cursor)).comments, cursor).some(isStop)
  }

  async run(context: Context): Promise<CommandResults> {
    const {api} = this.session
    const saved = context.state.checkpoint.cursor
    const startMs = api.nowMs()
    const cursor = this.resume(saved)
    let page = await resumeAt(api, cursor)
    const start = page.at
    let {comments} = page
    let pages = 1
    for (
      ;
      page.next && pages < PAGES_MAX && this.affordable(unread(comments, cursor)).length <= COMMANDS_MAX;
      pages++
    ) {
      page = await fetchPage(api, page.next)
      comments = [...new Map([...comments, ...page.comments].map(each => [each.id, each])).values()]
    }

    const found = unread(comments, cursor)
    const all = this.affordable(found)
    const hasPutOff = all.length < found.length
    if (hasPutOff) this.session.log.warn('The rate limit is nearly spent, so some commands wait until it is renewed.')
    const taken = all.slice(0, COMMANDS_MAX)
    await this.parts.pulls.fetch([...new Set(taken.filter(({isOnPull}) => isOnPull).map(({number}) => number))])
    const postponed = await this.findPostponed(taken)
    const failed: string[] = []
    let unfreeze = false
    for (const comment of taken.filter(each => !postponed.includes(each))) {
      try {
        unfreeze ||= (await this.handleComment(comment, context)) === 'unfreeze-first'
        if (unfreeze) postponed.push(comment)
      } catch (error) {
        // A failed command holds the cursor back, and polls read only the cursor's own page.
        const mayWait = this.mayWait(comment) && failed.length < FAILED_MAX && pages === 1 && !page.next
        if (!(error instanceof ApiError) || !mayWait) throw error
        this.session.log.warn(`A command on #${comment.number} is left for a later tick: ${error.message}`)
        failed.push(versionOf(comment))
      }
    }
    const due = taken.filter(comment => !postponed.includes(comment))

    const left = taken.find(comment => postponed.includes(comment)) ?? all[COMMANDS_MAX]
    const hasNewFailure = failed.some(version => !cursor.failed?.includes(version))
    const hasMore = left !== undefined || hasNewFailure || (page.next !== undefined && !hasPutOff)
    const overlapMs = Math.min(left?.atMs ?? Infinity, startMs - OVERLAP_MS)
    // With nothing read, the cursor stays, so that a step which has nothing to do changes nothing.
    if (saved && pages === 1 && due.length === 0 && comments.length < 50 && overlapMs - cursor.sinceMs < FIRST_LOOK_MS)
      return {cursor, unfreeze, hasMore}
    // Earlier pages are never read again, even within the overlap, or a flood of comments would hold the cursor back.
    const reached = page.next || overlapMs <= page.at.sinceMs + 1000 ? page.at : {sinceMs: overlapMs}
    const position = postponed.length > 0 || failed.length > 0 || hasPutOff ? start : reached
    const done = new Set([...cursor.seen, ...due.map(versionOf).filter(version => !failed.includes(version))])
    const seen = comments.filter(each => each.atMs >= position.sinceMs && done.has(versionOf(each))).map(versionOf)
    return {cursor: {...position, seen, failed: failed.length > 0 ? failed : undefined}, unfreeze, hasMore}
  }

  /** Whether landings may go on while a command is undone. A `remove` that was never edited counts as it stands. */
  private mayWait(comment: Comment): boolean {
    if (comment.command?.verb !== 'remove') return !isStop(comment)
    const item = this.parts.pulls.known
      .get(comment.number)
      ?.timelineItems.nodes.find(each => restIdOf(each) === comment.id)
    return item !== undefined && !item.lastEditedAt
  }

  /** The commands that the quota allows. Its reserve is for those that stop something. */
  private affordable(comments: Comment[]): Comment[] {
    const {quota} = this.session.api
    if (quota.allows('work')) return comments
    const others = comments.filter(each => !isStop(each)).slice(0, quota.allows('results') ? LOW_QUOTA_COMMANDS_MAX : 0)
    return comments.filter(each => isStop(each) || others.includes(each))
  }

  /** The requests that stay unread, since the label has been taken off and the timeline does not yet say when. */
  private async findPostponed(comments: readonly Comment[]): Promise<Comment[]> {
    const {labels} = this.parts
    const requests = comments.filter(
      ({isOnPull, command}) => isOnPull && ['add', 'retry'].includes(command?.verb ?? 'add')
    )
    const numbers = [...new Set(requests.map(({number}) => number))]
    const left = await labels.waitForTimelines(numbers, pull => !hasLabel(pull) && labels.isBehind(pull))
    return requests.filter(({number}) => left.includes(number))
  }

  private resume(saved: Cursor | undefined): Cursor {
    const {api, commandsSinceMs} = this.session
    if (saved && saved.sinceMs >= (commandsSinceMs ?? 0)) return saved
    return {sinceMs: commandsSinceMs ?? api.nowMs() - FIRST_LOOK_MS, seen: saved?.seen ?? []}
  }

  /** Whether a comment speaks to this train and not to that of another branch. */
  private async isOurs({isOnPull, number}: Comment): Promise<boolean> {
    const {pulls, parents} = this.parts
    const {open, freezes, dashboards, identity} = await pulls.cachedSnapshot()
    const pull = pulls.known.get(number)
    // A closed pull request keeps the name that the base had then.
    if (pull && pull.state !== 'OPEN' && identity.isBase({base: pull.baseRefName}, 0)) return true
    if (isOnPull) return Boolean(pull && ((await parents.open(pull, open)) ?? (await parents.all(pull))))
    const issue = [...freezes, ...dashboards].find(each => each.number === number)
    const marker = markerIn(issue?.body ?? '')
    return issue && marker && 'base' in marker ? identity.isBase(marker, issue.createdAt) : isLead(this.session)
  }

  /** The lead's part in a command for another branch. It passes it on to that branch's train, or says that there is none. */
  private async passOn(comment: Comment, context: Context): Promise<void> {
    const {pulls, parents, otherBases, labels, writer} = this.parts
    const {open, freezes, dashboards, identity} = await pulls.cachedSnapshot()
    const {id, number, atMs, command} = comment
    const pull = pulls.known.get(number)
    const marker = markerIn([...freezes, ...dashboards].find(each => each.number === number)?.body ?? '')
    const base = pull ? await parents.destination(pull, open) : marker && 'base' in marker ? marker.base : undefined
    const isSibling = base !== undefined && otherBases.isSibling(base, context.policy)
    if (isSibling) otherBases.handOver({base, comment: versionOf(comment), atMs})
    if (base === undefined || pull?.state !== 'OPEN') return
    const service = await otherBases.serviceOf(base, context.policy)
    // The label keeps a request in view, until its train takes it or it is clear that none will.
    if (service.kind === 'unsure' || (service.kind === 'served' && isSibling)) await labels.ensure(number, context)
    if (service.kind !== 'none' || !command) return
    const isRequest = command.verb === 'add' || command.verb === 'retry'
    if (isRequest && (await otherBases.endRequest(number, service.reason, context.policy)))
      return void (await pulls.fetch([number]))
    if (repliesTo(id, pull.timelineItems.nodes, identity).length === 0)
      await writer.comment(
        number,
        {kind: 'reply', to: id, verb: command.verb, obeyed: false},
        noTrainComment(service.reason)
      )
  }

  private async handleComment(comment: Comment, context: Context): Promise<UnfreezeFirst | undefined> {
    const {id, number, isOnPull, command} = comment
    const {pulls, writer} = this.parts
    const isOurs = await this.isOurs(comment)
    try {
      if (!isOurs) return void (isLead(this.session) && (await this.passOn(comment, context)))
      if (!command) return void (await this.parts.labels.ensure(number, context))
      // Only GraphQL says for certain whether a comment was edited, and by whom.
      const items = isOnPull
        ? (pulls.known.get(number)?.timelineItems.nodes ?? [])
        : await pulls.fetchIssueComments(number)
      const item = items.find(each => restIdOf(each) === id)
      const answer = await this.answer(command, comment, item, items, context)
      if (typeof answer !== 'object') return answer
      const {verb} = command
      const {reply, obeyed} = answer
      const editedAtMs = item?.lastEditedAt ?? undefined
      if (reply) await writer.comment(number, {kind: 'reply', to: id, verb, obeyed, editedAtMs}, reply)
      else await this.session.api.write('POST /issues/comments/{comment_id}/reactions', {comment_id: id, content: '+1'})
    } catch (error) {
      // A locked or deleted conversation must not stand in the way of every later command.
      if (!(error instanceof ApiError) || error.isTransient) throw error
      this.session.log.warn(`A command on #${number} could not be answered: ${error.message}`)
    }
    return undefined
  }

  /**
   * Carries out a command if it counts. `item` is its comment among the conversation's `items`, unless GitHub is late in
   * showing it there. Undefined if all has been said already.
   */
  private async answer(
    command: Command,
    comment: Comment,
    item: TimelineItem | undefined,
    items: readonly TimelineItem[],
    context: Context
  ): Promise<Answer | UnfreezeFirst | undefined> {
    const {identity} = await this.parts.pulls.cachedSnapshot()
    const {verb} = command
    const earlier = repliesTo(comment.id, items, identity)
    const editedAtMs = item?.lastEditedAt ?? undefined
    if (earlier.some(reply => reply.editedAtMs === editedAtMs)) return undefined
    // An unedited comment's two times can differ by a second.
    const isEdited = item ? editedAtMs !== undefined : comment.atMs - comment.createdAtMs > 1000
    // A bot that keeps rewriting its comment is told once.
    const wasRefused = isEdited && earlier.some(reply => reply.verb === verb && reply.editedAtMs && !reply.obeyed)
    const refuse = (reply: string): Answer | undefined => (wasRefused ? undefined : {reply, obeyed: false})
    if (isEdited && (!item || (verb !== 'remove' && verb !== 'freeze'))) return refuse(replies.edited())
    const by = item ? lastWriterOf(item) : comment.by
    if ((await this.parts.authorizer.fetchAuthority(by, context.policy)) === 'other')
      return refuse(replies.notAWriter(by))
    const removed = item && verb === 'remove' ? findObeyedRemove(item, items, identity) : undefined
    const wasObeyed = removed ? removed.atMs !== editedAtMs : earlier.some(each => each.verb === verb && each.obeyed)
    if (isEdited && wasObeyed) return refuse(replies.obeyedBefore(verb))
    if (verb === 'unfreeze' && context.state.checkpoint.freeze) return 'unfreeze-first'
    try {
      const reply = await this.executeCommand(command, {...comment, by}, context)
      return {reply: reply ?? (isEdited ? replies.removed() : undefined), obeyed: true}
    } catch (error) {
      if (error instanceof TrainError && hasCode(error, 'issues-disabled')) return refuse(error.message)
      throw error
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
        return replies.status(viewOf(this.session, context.state.board), isOnPull ? String(number) : undefined)
      case 'freeze':
        return replies.frozen(await writer.freeze(command.reason || 'no reason given', frozenBy(by, command.reason)))
      case 'unfreeze':
        await writer.unfreeze()
        return replies.unfrozen()
      default:
        if (!isOnPull || pulls.known.get(number)?.state !== 'OPEN') return replies.notAnOpenPull(command.verb)
        await this.parts.labels.ensure(number, context)
        return undefined
    }
  }
}

/** Commands and manual requests that are neither marked as done nor answered, in the order in which they were written. */
function unread(comments: Comment[], {sinceMs, seen}: Cursor): Comment[] {
  const answered = comments.flatMap(({marker, by}) =>
    marker?.kind === 'reply' && by.endsWith('[bot]')
      ? `${marker.to}${marker.editedAtMs ? `@${marker.editedAtMs}` : ''}`
      : []
  )
  const done = new Set([...seen, ...answered])
  return comments
    .filter(
      each => (each.command ?? each.marker?.kind === 'request') && each.atMs >= sinceMs && !done.has(versionOf(each))
    )
    .sort((a, b) => a.atMs - b.atMs)
}
