/** The writes to pull requests and issues that several ports make: comments, labels, statuses and the freeze issue. */
import {z} from 'zod'
import {TrainError} from '../../errors.js'
import {freezeIssue, retargetComment} from '../../messages/comments.js'
import {shorten} from '../../messages/text.js'
import {isStatus} from '../api/errors.js'
import {LABEL, STATUS_CONTEXT} from '../names.js'
import type {Session} from '../session.js'
import {ownIssues} from './identity.js'
import {marked, type Marker} from './marker.js'
import {ISSUE_LABELS, type IssueKind} from './own-issues.js'
import {checksOf, type PullReader} from './reader.js'
import {FOLLOWS_MERGE_MS, isAnnounced, mergedParent} from './retargets.js'

const COMMENT_LENGTH_MAX = 65_000
const DESCRIPTION_LENGTH_MAX = 140

export interface Status {
  state: 'pending' | 'success' | 'failure' | 'error'
  description: string
  url?: string
}

export const bodyOf = (marker: Marker, text: string): string => shorten(marked(marker, text), COMMENT_LENGTH_MAX)

export class PullWriter {
  private readonly statuses = new Map<string, string | undefined>()
  private readonly unlabelled: number[] = []

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader
  ) {}

  /** Returns the comment's address. */
  async comment(number: number, marker: Marker, text: string): Promise<string> {
    const params = {issue_number: number, body: bodyOf(marker, text)}
    const reply = await this.session.api.write(
      'POST /issues/{issue_number}/comments',
      params,
      z.object({html_url: z.string()})
    )
    return reply.html_url
  }

  async label(number: number): Promise<void> {
    await this.session.api.write('POST /issues/{issue_number}/labels', {issue_number: number, labels: [LABEL]})
    this.pulls.expect([number])
  }

  async unlabel(number: number): Promise<void> {
    try {
      await this.session.api.write('DELETE /issues/{issue_number}/labels/{name}', {issue_number: number, name: LABEL})
      this.unlabelled.push(number)
    } catch (error) {
      if (isStatus(error, 404)) return
      // A request that failed may still have taken effect.
      this.unlabelled.push(number)
      throw error
    }
  }

  /** The pull requests from which the label has, or may have, been taken since this was last called. */
  takeUnlabelled(): number[] {
    return this.unlabelled.splice(0)
  }

  /**
   * Points a stacked pull request at the base. Every retarget by the train goes through here, so that the request
   * survives it. One that closely follows its own merge of the parent is recognized as it is. Any other is announced first.
   */
  async retarget(number: number): Promise<void> {
    const {api, base} = this.session
    const {open, identity} = await this.pulls.cachedSnapshot()
    const pull = this.pulls.known.get(number)
    const from = (pull ?? open.find(other => other.number === number))?.baseRefName ?? base
    const retarget = {by: identity.viewer, from, to: base, atMs: api.nowMs()}
    const followsOwnMerge = async (): Promise<boolean> => {
      const parent = mergedParent(retarget, await this.pulls.fetchBranchInfo(from), FOLLOWS_MERGE_MS / 2)
      return parent !== undefined && identity.isTrain(parent.mergedBy)
    }
    const isRecognized =
      from === base || isAnnounced(retarget, pull?.timelineItems.nodes ?? [], identity) || (await followsOwnMerge())
    if (!isRecognized) await this.comment(number, {kind: 'retarget', from, to: base}, retargetComment(from, base))
    await api.write('PATCH /pulls/{pull_number}', {pull_number: number, base})
  }

  /** Whether a head is known to show this status already. */
  shows(head: string, {state, description}: Status): boolean {
    const pull = [...this.pulls.known.values()].find(({headRefOid}) => headRefOid === head)
    const check = pull && checksOf(pull).findLast(({name, state}) => state && name.toLowerCase() === STATUS_CONTEXT)
    const shown = this.statuses.has(head)
      ? this.statuses.get(head)
      : check && `${check.state?.toLowerCase()} ${check.description}`
    return shown === `${state} ${descriptionOf(description)}`
  }

  async setStatus(head: string, status: Status, deadlineMs?: number): Promise<void> {
    if (this.shows(head, status)) return
    const description = descriptionOf(status.description)
    // If the write fails, what the head shows is unknown.
    this.statuses.set(head, undefined)
    const params = {sha: head, state: status.state, context: STATUS_CONTEXT, description, target_url: status.url}
    await this.session.api.write('POST /statuses/{sha}', params, z.unknown(), deadlineMs)
    this.statuses.set(head, `${status.state} ${description}`)
  }

  /**
   * Opens the issue that is a freeze, unless one is open. Returns its number. A person's freeze never shares the issue
   * of an automatic one, since it may stop more and last longer.
   */
  async freeze(reason: string, explanation: string, isAutomatic = false): Promise<number> {
    const {base, defaultBranch} = this.session
    const {freezes, hasIssuesEnabled, identity} = await this.pulls.snapshot()
    const open = ownIssues(freezes, 'freeze', identity).find(({marker}) => isAutomatic || !marker.isAutomatic)
    if (open) return open.number
    if (!hasIssuesEnabled) {
      const message = 'A freeze is an issue, and this repository has issues turned off.'
      throw new TrainError({code: 'issues-disabled', message, hint: 'Turn them on, or use "freeze-windows".'})
    }
    const {title, body} = freezeIssue(base, explanation)
    const marker = {kind: 'freeze', base, reason, isDefault: base === defaultBranch, isAutomatic} as const
    return this.openIssue('freezes', title, bodyOf(marker, body))
  }

  /** Returns its number. */
  async openIssue(kind: IssueKind, title: string, body: string): Promise<number> {
    const {api} = this.session
    const {identity} = await this.pulls.cachedSnapshot()
    const params = {title, body, labels: [ISSUE_LABELS[kind]]}
    const schema = z.object({number: z.number(), node_id: z.string()})
    const createdAt = api.nowMs()
    const {number, node_id: id} = await api.write('POST /issues', params, schema)
    this.pulls.noteIssue(kind, {id, number, body, state: 'OPEN', createdAt, actor: identity.viewer})
    return number
  }

  async unfreeze(): Promise<void> {
    const {freezes, identity} = await this.pulls.snapshot()
    for (const issue of ownIssues(freezes, 'freeze', identity)) {
      await this.session.api.write('PATCH /issues/{issue_number}', {issue_number: issue.number, state: 'closed'})
      this.pulls.noteIssue('freezes', {...issue, state: 'CLOSED'})
    }
  }
}

/** GitHub refuses four-byte characters here. */
function descriptionOf(text: string): string {
  return shorten(text.replace(/[\u{10000}-\u{10FFFF}]/gu, '?'), DESCRIPTION_LENGTH_MAX)
}
