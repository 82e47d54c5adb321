/** The `Notifier` port on GitHub: a comment and a status on each pull request, the dashboard, and the webhook. */
import {z} from 'zod'
import {hasCode, type Problem} from '../../errors.js'
import {freezePassed, partialSpanComment, stalledComment} from '../../messages/comments.js'
import {dashboardIssue} from '../../messages/dashboard.js'
import {plainQuote} from '../../messages/events.js'
import {removalComment} from '../../messages/removal-comment.js'
import {explain} from '../../messages/reasons.js'
import {statuses} from '../../messages/statuses.js'
import {code, paragraphs} from '../../messages/text.js'
import type {Context, Notifier, Publication, Published, Removal} from '../../ports.js'
import type {PartialSpan, TrainEvent} from '../../state/schema.js'
import type {Reason} from '../../train/model.js'
import {ApiError, ifFailed, isStatus, OVERSIZED} from '../api/errors.js'
import type {Backlog} from '../changes/backlog.js'
import type {Requests} from '../changes/candidates.js'
import type {Labels} from '../changes/labels.js'
import {ownIssues, type Identity} from '../pulls/identity.js'
import {markerIn} from '../pulls/marker.js'
import type {Pull, TimelineItem} from '../pulls/queries.js'
import type {PullReader} from '../pulls/reader.js'
import {bodyOf, type PullWriter} from '../pulls/writer.js'
import type {Session} from '../session.js'
import {noticesFor, viewOf, type Wording} from './notices.js'
import {mergesGiveTree} from './reproduction.js'
import {announce} from './webhook.js'

/** GitHub limits how fast content is written. What is over this waits for the next tick. */
const NOTICES_MAX = {usual: 20, lowQuota: 2}

/** How many edits go in one request, tried in turn. */
const BATCH_SIZES = [NOTICES_MAX.usual + 1, 5, 1]

type Edit = {mutation: 'addComment' | 'updateIssueComment' | 'updateIssue'; input: Record<string, string>}

const capitalized = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1)

export class GitHubNotifier implements Notifier {
  /** The ids of the pull requests whose request this step has ended by a comment. */
  private readonly answered = new Set<string>()

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly requests: Requests,
    private readonly writer: PullWriter,
    private readonly labels: Labels,
    private readonly backlog: Backlog
  ) {}

  async remove(removal: Removal, {policy}: Context): Promise<void> {
    const {entry, reason, blame} = removal
    const number = Number(entry.id)
    const [pull] = await this.pulls.getOrFetch([number])
    const {isAnswered, stop} = (pull && (await this.requests.fetchHistory(pull, policy))) ?? {}
    // The comment ends the request, so the status goes first: a tick that dies in between would not come back for it.
    if (!isAnswered) {
      await this.unlessRefused(this.writer.setStatus(entry.head, statuses.removed(reason)))
      const cases = blame?.proof.cases.map(({id}) => id)
      const outcome = {
        request: entry.request.id,
        head: entry.head,
        reason: reason.code,
        gate: blame?.gate,
        cases,
        files: reason.files,
        stop
      }
      const {base, repo} = this.session
      const failed = blame?.proof.failures.at(-1)
      const text = removalComment(removal, {
        base,
        isFork: pull?.isCrossRepository === true,
        mergesGiveTree: failed !== undefined && (await mergesGiveTree(repo, failed))
      })
      const comment = this.writer.comment(number, {kind: 'outcome', ...outcome}, text)
      await this.unlessRefused(comment.then(() => this.answered.add(entry.id)))
    }
    await this.writer.unlabel(number)
  }

  async freeze(reason: Reason): Promise<string | undefined> {
    const {why, next} = explain(reason, code)
    try {
      return String(await this.writer.freeze(explain(reason, plainQuote).why, paragraphs(why, next), true))
    } catch (error) {
      // The freeze holds all the same, and the pull requests say so.
      if (hasCode(error, 'issues-disabled')) return undefined
      throw error
    }
  }

  async isLifted(handle: string): Promise<boolean> {
    try {
      const params = {issue_number: Number(handle)}
      return (
        (await this.session.api.get('GET /issues/{issue_number}', params, z.object({state: z.string()}))).state ===
        'closed'
      )
    } catch (error) {
      if (isStatus(error, 404, 410)) return true
      throw error
    }
  }

  /** Each gets a new comment, so that GitHub notifies people whose pull request has long been merged. */
  async reportPartialSpan(span: PartialSpan, gate: string): Promise<void> {
    const {identity} = await this.pulls.cachedSnapshot()
    const {landed, missing} = span
    const isReport = ({actor, body = ''}: TimelineItem): boolean => {
      const marker = markerIn(body)
      return marker?.kind === 'partial-span' && marker.landed.join() === landed.join() && identity.isOwn(actor)
    }
    for (const {number, timelineItems} of await this.pulls.fetch([...landed, ...missing].map(Number))) {
      if (timelineItems.nodes.some(isReport)) continue
      await this.unlessRefused(
        this.writer.comment(number, {kind: 'partial-span', landed}, partialSpanComment(span, gate))
      )
    }
  }

  async publish({board, outbox, events}: Publication, context: Context): Promise<Published> {
    const {api} = this.session
    await announce(this.session, events)
    const isRestored = await this.labels.restore(context)
    const {identity} = await this.pulls.cachedSnapshot()
    const all = noticesFor(viewOf(this.session, board), outbox)
    const inBacklog = new Set(board.waiting.filter(({reason}) => reason?.code === 'backlog').map(({id}) => id))
    const notices = all.filter(({id}) => !inBacklog.has(id))
    // The backlog gets only comments, which share a request. Nothing waits for them, so they ask for no tick.
    const untold = this.backlog.findUntold()
    const courtesies = all.filter(({id}) => inBacklog.has(id) && untold.includes(id))
    await this.pulls.getOrFetch([...notices, ...courtesies].map(({id}) => Number(id)))
    await this.recordFixers(outbox, context)
    const due = notices.filter(
      notice => this.editFor(notice, identity) ?? !this.writer.shows(notice.head, notice.status)
    )
    const now = due.slice(0, api.quotaLowUntilMs() ? NOTICES_MAX.lowQuota : NOTICES_MAX.usual)
    // A head whose status fails does not keep the other pull requests from being told.
    const failures: ApiError[] = []
    for (const {head, status} of now)
      await this.unlessRefused(this.writer.setStatus(head, status)).catch(ifFailed(error => failures.push(error)))
    const dashboard = await this.prepareDashboard(context)
    // The writes above can wait minutes for a rate limit, and an estimate may have passed meanwhile.
    const fresh = noticesFor(viewOf(this.session, board), outbox)
    const reworded = [...now, ...courtesies].map(notice => fresh[all.indexOf(notice)] ?? notice)
    await this.unlessRefused(this.edit(reworded, dashboard, identity))
    this.backlog.noteTold(untold)
    if (failures[0]) throw failures[0]
    const left = due.slice(now.length)
    return {
      delivered: outbox.flatMap(({id = ''}) => (left.some(notice => notice.isFinal && notice.id === id) ? [] : [id])),
      rest: isRestored ? 'next-tick' : left.length === 0 ? undefined : api.quotaLowUntilMs() ? 'later' : 'next-tick'
    }
  }

  /** Tells the first labelled pull requests why their train cannot run. Its next publication replaces that. */
  async showFailure(problems: readonly Problem[]): Promise<void> {
    const {base} = this.session
    const {asked, identity} = await this.pulls.lastSnapshot()
    const text = stalledComment(base, problems)
    const own = asked.filter(({baseRefName}) => baseRefName === base).slice(0, NOTICES_MAX.usual)
    await this.edit(
      own.map(({number}) => ({id: String(number), text, isFinal: false})),
      [],
      identity
    )
  }

  /** Says on a person's freeze issue which fixers have landed while it was open, once for each. */
  private async recordFixers(outbox: readonly TrainEvent[], {policy}: Context): Promise<void> {
    const {freezes, identity} = await this.pulls.cachedSnapshot()
    for (const issue of ownIssues(freezes, 'freeze', identity).filter(({marker}) => !marker.isAutomatic)) {
      for (const {type, id = '', commit = '', atMs} of outbox) {
        const pull = type === 'landed' && atMs >= issue.createdAt ? this.pulls.known.get(Number(id)) : undefined
        const request = pull && (await this.requests.fetchHistory(pull, policy)).last?.request
        if (!request?.fixesBase) continue
        const isRecorded = (await this.pulls.fetchIssueComments(issue.number)).some(({actor, body = ''}) => {
          const marker = markerIn(body)
          return marker?.kind === 'passed' && marker.id === id && identity.isTrain(actor)
        })
        if (isRecorded) continue
        const text = freezePassed(id, commit, request.by)
        await this.unlessRefused(this.writer.comment(issue.number, {kind: 'passed', id}, text))
      }
    }
  }

  /** A locked conversation refuses every comment, for good. Taking the label off still ends a request. */
  private async unlessRefused(notice: Promise<unknown>): Promise<void> {
    try {
      await notice
    } catch (error) {
      if (!(error instanceof ApiError) || error.isTransient) throw error
      this.session.log.warn(error.message)
    }
  }

  /** After an outcome a new request gets a new comment, so that the conversation reads in order. */
  private commentToEdit({timelineItems}: Pull, isFinal: boolean, identity: Identity): TimelineItem | undefined {
    const own = timelineItems.nodes.filter(({actor, body}) => body !== undefined && identity.isOwn(actor))
    const kinds = isFinal ? ['status'] : ['status', 'outcome']
    const last = own.findLast(({body}) => kinds.includes(markerIn(body ?? '')?.kind ?? ''))
    return markerIn(last?.body ?? '')?.kind === 'status' ? last : undefined
  }

  /** Whether a comment below this one has said why the request ended. */
  private isAnsweredBelow(comment: TimelineItem, {number, timelineItems: {nodes}}: Pull, identity: Identity): boolean {
    const isOutcome = ({actor, body = ''}: TimelineItem): boolean =>
      markerIn(body)?.kind === 'outcome' && identity.isOwn(actor)
    return this.answered.has(String(number)) || nodes.slice(nodes.indexOf(comment)).some(isOutcome)
  }

  private editFor({id, text, textIfAnswered, isFinal}: Wording, identity: Identity): Edit | undefined {
    const pull = this.pulls.known.get(Number(id))
    const comment = pull && this.commentToEdit(pull, isFinal, identity)
    const isAnswered = textIfAnswered !== undefined && comment && this.isAnsweredBelow(comment, pull, identity)
    const body = bodyOf({kind: 'status'}, isAnswered ? textIfAnswered : text)
    if (comment)
      return comment.body === body ? undefined : {mutation: 'updateIssueComment', input: {id: comment.id, body}}
    return pull && !isFinal ? {mutation: 'addComment', input: {subjectId: pull.id, body}} : undefined
  }

  /** Opens the dashboard issue if there is none. Otherwise returns the edit that it needs, if any. */
  private async prepareDashboard({policy, state}: Context): Promise<Edit[]> {
    const {base} = this.session
    const {dashboards, hasIssuesEnabled, identity} = await this.pulls.cachedSnapshot()
    if (!policy.dashboard || !hasIssuesEnabled) return []
    const {title, body: text} = dashboardIssue(state)
    const body = bodyOf({kind: 'dashboard', base}, text)
    const [issue] = ownIssues(dashboards, 'dashboard', identity)
    if (issue) return issue.body === body ? [] : [{mutation: 'updateIssue', input: {id: issue.id, body}}]
    await this.writer.openIssue('dashboards', title, body)
    return []
  }

  /** All edits go in one request. If GitHub makes only some, the comments are read again and the rest go in smaller ones. */
  private async edit(notices: readonly Wording[], others: readonly Edit[], identity: Identity): Promise<void> {
    for (const size of BATCH_SIZES) {
      const edits = [...notices.flatMap(notice => this.editFor(notice, identity) ?? []), ...others]
      try {
        for (let from = 0; from < edits.length; from += size) await this.apply(edits.slice(from, from + size))
        return
      } catch (error) {
        if (!isStatus(error, OVERSIZED) || size === 1) throw error
        await this.pulls.fetch(notices.map(({id}) => Number(id)))
      }
    }
  }

  private async apply(edits: Edit[]): Promise<void> {
    const inputs = edits.map(({mutation}, index) => `$e${index}: ${capitalized(mutation)}Input!`)
    const calls = edits.map(({mutation}, index) => `e${index}: ${mutation}(input: $e${index}) { clientMutationId }`)
    const variables = Object.fromEntries(edits.map(({input}, index) => [`e${index}`, input]))
    await this.session.api.mutate(`mutation Show(${inputs.join(', ')}) { ${calls.join(' ')} }`, variables)
  }
}
