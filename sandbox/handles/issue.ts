import {demand} from '../core/access.js'
import {addReview} from '../core/admin.js'
import {pullEvent} from '../core/events.js'
import type {Files} from '../core/git.js'
import {
  addComment,
  addLabel,
  deleteComment,
  demandEdit,
  editComment,
  editIssue,
  record,
  removeLabel
} from '../core/issues.js'
import {mergePull} from '../core/merge.js'
import type {Comment, Issue, MergeMethod, Pull, Review, Status, Thread, Token} from '../core/model.js'
import {retarget, setState} from '../core/pulls.js'
import {acting, type As} from './person.js'
import type {CommitOptions, RepoHandle} from './repo.js'

export class IssueHandle<T extends Issue = Issue> {
  constructor(
    readonly repo: RepoHandle,
    readonly model: T
  ) {}

  get number(): number {
    return this.model.number
  }

  get title(): string {
    return this.model.title
  }

  get body(): string {
    return this.model.body
  }

  get state(): 'open' | 'closed' | 'merged' {
    return 'merged' in this.model ? 'merged' : this.model.state
  }

  get labels(): string[] {
    return this.model.labels.map(label => label.name)
  }

  /** Oldest first; all, or one author's. */
  comments(login?: string): Comment[] {
    return this.model.comments.filter(({author}) => (login ?? author.login) === author.login)
  }

  label(name: string, options: As = {}): this {
    addLabel(this.model, this.acting(options), name)
    return this
  }

  unlabel(name: string, options: As = {}): this {
    removeLabel(this.model, this.acting(options), name)
    return this
  }

  comment(body: string, options: As = {}): Comment {
    return addComment(this.model, this.acting(options), body)
  }

  editComment(comment: Comment, body: string, {as = comment.author.login}: As = {}): void {
    editComment(this.model, comment, this.acting({as}), body)
  }

  deleteComment(comment: Comment, options: As = {}): void {
    deleteComment(this.model, comment, this.acting(options))
  }

  edit(texts: {title?: string; body?: string}, options: As = {}): void {
    editIssue(this.model, this.editing(options), texts)
  }

  close(options: As = {}): void {
    setState(this.model, this.editing(options), 'closed')
  }

  reopen(options: As = {}): void {
    setState(this.model, this.editing(options), 'open')
  }

  protected acting({as}: As): Token {
    return acting(this.model.repo.hub, as)
  }

  protected editing(options: As): Token {
    const by = this.acting(options)
    demandEdit(this.model, by)
    return by
  }
}

export class PullHandle extends IssueHandle<Pull> {
  get head(): string {
    return this.model.head
  }

  get base(): string {
    return this.model.base
  }

  get headSha(): string {
    return this.model.headSha
  }

  get mergeSha(): string | undefined {
    return this.model.merged?.sha
  }

  statuses(): Record<string, Status> {
    return this.repo.statuses(this.headSha)
  }

  /** Pushes a commit to the head branch, as the author by default. */
  commit(files: Files, options: CommitOptions = {}): string {
    return this.repo.github
      .repo(this.model.headRepo.fullName)
      .commit(this.head, files, {as: this.model.author.login, ...options})
  }

  retarget(base: string, options: As = {}): void {
    retarget(this.model, this.editing(options), base)
  }

  setDraft(draft: boolean, options: As = {}): void {
    const by = this.editing(options)
    this.model.draft = draft
    record(this.model, by, draft ? 'convert_to_draft' : 'ready_for_review')
    pullEvent(this.model, by, draft ? 'converted_to_draft' : 'ready_for_review')
  }

  review(state: Exclude<Review['state'], 'DISMISSED'> = 'APPROVED', {as = 'reviewer'}: As = {}): Review {
    return addReview(this.model, this.acting({as}), state)
  }

  dismiss(review: Review, options: As = {}): void {
    const by = this.acting(options)
    demand(by, this.model.repo, 'pull-requests', 'write')
    review.state = 'DISMISSED'
    this.model.updatedAt = this.model.repo.hub.now()
    pullEvent(this.model, by, 'dismissed', {review: {state: 'dismissed'}}, 'pull_request_review')
  }

  /** Starts a review conversation. */
  openThread({as = 'reviewer'}: As = {}): Thread {
    const thread = {id: this.review('COMMENTED', {as}).id, isResolved: false}
    this.model.threads.push(thread)
    return thread
  }

  /** No workflow can listen for this. */
  resolveThread(thread: Thread, options: As = {}): void {
    this.editing(options)
    thread.isResolved = true
  }

  /** Only the flag: the stand-in never merges by itself. */
  setAutoMerge(enabled: boolean, options: As = {}): void {
    const by = this.acting(options)
    demand(by, this.model.repo, 'contents', 'write')
    this.model.updatedAt = this.model.repo.hub.now()
    this.model.autoMerge = enabled ? {by: by.account, at: this.model.updatedAt} : undefined
    pullEvent(this.model, by, enabled ? 'auto_merge_enabled' : 'auto_merge_disabled')
  }

  merge(method: MergeMethod = 'merge', options: As = {}): string {
    return mergePull(this.model, this.acting(options), {method})
  }
}
