/** The `Lander` port on GitHub: its merge API, or a push with a lease. */
import {z} from 'zod'
import {statuses} from '../messages/statuses.js'
import type {Policy} from '../policy/policy.js'
import type {Context, Lander, Merged, Unmergeable} from '../ports.js'
import type {Landed} from '../state/schema.js'
import type {Change} from '../train/admission/shared-commits.js'
import type {Entry, Prefix} from '../train/model.js'
import {ApiError, ifRefused, isStatus, PermissionError, permissionMissing} from './api/errors.js'
import {isWorkflowRefusal} from './gates/prefix-branches.js'
import {deleteBranch} from './landing/delete-branch.js'
import {findUnmergeable} from './landing/mergeability.js'
import {SquashMessages} from './landing/squash-message.js'
import type {Parents} from './pulls/parents.js'
import type {Pull} from './pulls/queries.js'
import type {PullReader} from './pulls/reader.js'
import type {PullWriter} from './pulls/writer.js'
import {isUnmetRule, withoutOwnStatus} from './rules/demands.js'
import type {Session} from './session.js'

/** Four minutes in all. After that the status is taken back, which fails the merge where it is required. */
const ASYNC_POLL_DELAYS_MS = [0, 1000, 2000, 4000, 8000, 15_000, ...Array<number>(7).fill(30_000)]

const asyncMerge = z.object({
  status: z.string(),
  details: z.object({message: z.string(), uuid: z.string().optional(), sha: z.string().optional()})
})

/** A push that a rule refuses would not pass once the pull request met that rule, so it is never `rule-unmet`. */
function refusal(detail: string, isPush = false): Merged {
  if (/(base|head) branch was modified/i.test(detail)) return {kind: 'raced'}
  if (!isPush && !isWorkflowRefusal(detail) && isUnmetRule(detail))
    return {kind: 'refused', reason: {code: 'rule-unmet', detail: withoutOwnStatus(detail)}}
  const code = isWorkflowRefusal(detail) ? 'push-refused' : 'merge-delayed'
  return {kind: 'refused', reason: {code, detail}, awaitsStatus: /status check/i.test(detail)}
}

export class GitHubLander implements Lander {
  private readonly squashMessages: SquashMessages

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly parents: Parents,
    private readonly writer: PullWriter
  ) {
    this.squashMessages = new SquashMessages(session)
  }

  mode({landVia}: Policy): 'move' | 'merge' {
    return landVia === 'push' ? 'move' : 'merge'
  }

  findUnmergeable(entries: readonly Entry[]): Promise<Unmergeable[]> {
    return findUnmergeable(this.session, this.pulls, this.writer, entries)
  }

  async land(entries: readonly Entry[], prefix: Prefix, from: string, {policy}: Context): Promise<Merged> {
    const pulls = await this.pulls.getOrFetch(entries.map(({id}) => Number(id)))
    // GitHub retargets and rebases its own stacks, a moment after the pull request below has merged.
    if (pulls.some(({stack, baseRefName}) => stack && baseRefName !== this.session.base)) return {kind: 'raced'}
    try {
      // A stacked pull request would be merged into its parent's branch, or never be marked as merged.
      for (const {number, baseRefName} of pulls) if (baseRefName !== this.session.base) await this.retarget(number)
      if (policy.landVia === 'push') return await this.push(prefix.commit, from)
      return await this.merge(pulls[0] as Pull, entries[0] as Entry, from, policy)
    } catch (error) {
      if (!(error instanceof ApiError)) throw error
      return error.isTransient ? {kind: 'unknown', detail: error.detail} : refusal(error.detail)
    }
  }

  async mergedAs({id}: Change): Promise<string | undefined> {
    const [pull] = await this.pulls.fetch([Number(id)])
    return pull?.state === 'MERGED' ? pull.mergeCommit?.oid : undefined
  }

  /** A status cannot be deleted, and a success would let anyone merge past the train. */
  retract({head}: Change): Promise<void> {
    // A commit takes 1,000 statuses of one name. Beyond that GitHub refuses for good, and trying again would stop the train.
    return this.writer
      .setStatus(head, statuses.retracted)
      .catch(ifRefused(({message}) => this.session.log.warn(message)))
  }

  async finish({id, head}: Landed, {policy}: Context): Promise<void> {
    const {defaultBranch} = this.session
    const {open, asked} = await this.pulls.cachedSnapshot()
    const [pull] = await this.pulls.getOrFetch([Number(id)])
    if (!pull || pull.isCrossRepository || pull.headRefName === defaultBranch) return
    const children = open.filter(({baseRefName}) => baseRefName === pull.headRefName)
    if (pull.stack || (children.length === 0 && !policy.deleteBranches)) return
    if (await this.parents.isDestination(pull.headRefName)) return
    // These are to land on the base next, whatever becomes of the branch.
    const inTrain = children.map(({number}) => number).filter(number => asked.some(other => other.number === number))
    for (const number of inTrain) await this.retarget(number)
    // After a push GitHub must first see the merge.
    if (policy.deleteBranches && (policy.landVia === 'api' || (await this.mergedAs({id, head})) !== undefined))
      await deleteBranch(this.session, this.writer, pull, head, inTrain)
  }

  private async retarget(number: number): Promise<void> {
    await this.writer.retarget(number)
  }

  private async push(commit: string, from: string): Promise<Merged> {
    const [outcome] = await this.session.remote.push(
      [{ref: `refs/heads/${this.session.base}`, to: commit, expect: from}],
      {once: true}
    )
    if (!outcome || outcome.kind === 'stale') return {kind: 'raced'}
    if (outcome.kind === 'denied') throw permissionMissing('contents: write')
    if (outcome.kind === 'done') return {kind: 'merged', commit}
    return outcome.kind === 'unknown' ? {kind: 'unknown', detail: outcome.detail} : refusal(outcome.detail, true)
  }

  private async merge(pull: Pull, entry: Entry, from: string, policy: Policy): Promise<Merged> {
    const {api} = this.session
    const {head} = entry
    const deadlineMs = api.deadlineMs()
    const message = await this.squashMessages.paramsFor(pull, entry, from, policy)
    // A required status counts only on the pull request's own head.
    await this.writer.setStatus(head, statuses.passed, deadlineMs)
    const params = {
      pull_number: pull.number,
      sha: head,
      merge_method: policy.mergeMethod,
      ...message
    }
    try {
      if (pull.stack) return await this.mergeStacked(params, deadlineMs)
      const {sha} = await api.write('PUT /pulls/{pull_number}/merge', params, z.object({sha: z.string()}), deadlineMs)
      return {kind: 'merged', commit: sha}
    } catch (error) {
      // 409: an earlier request is still being carried out. Holding the entry would let others land under that merge.
      if (pull.stack && isStatus(error, 409)) return {kind: 'unknown', detail: error.detail}
      // The token was found to have this permission. GitHub gives the same refusal for a pull request that edits a workflow.
      if (!(error instanceof PermissionError && error.permissions.includes('contents: write'))) throw error
      return {kind: 'refused', reason: {code: 'push-refused', detail: 'Resource not accessible by integration'}}
    }
  }

  /** GitHub's own stacks merge only in the background. The pull request targets the base, so none below it goes along. */
  private async mergeStacked(params: {pull_number: number}, deadlineMs: number): Promise<Merged> {
    const {api} = this.session
    let reply = await api.write(
      'PUT /pulls/{pull_number}/merge-async',
      {...params, merge_action: 'direct_merge'},
      asyncMerge,
      deadlineMs
    )
    const {uuid} = reply.details
    for (const delayMs of ASYNC_POLL_DELAYS_MS) {
      if (reply.status !== 'pending') break
      await api.sleep(delayMs)
      try {
        reply = await api.get(
          'GET /pulls/{pull_number}/merge-async/{uuid}',
          {pull_number: params.pull_number, uuid},
          asyncMerge
        )
      } catch (error) {
        // GitHub has accepted the merge. A refusal to report on it does not stop it.
        if (error instanceof ApiError) return {kind: 'unknown', detail: error.detail}
        throw error
      }
    }
    const {sha, message} = reply.details
    if (reply.status === 'merged' && sha) return {kind: 'merged', commit: sha}
    return reply.status === 'failed' ? refusal(message) : {kind: 'unknown', detail: message}
  }
}
