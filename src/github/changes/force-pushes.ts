/** Finds the requests that would put back on the base a commit which a force push has removed since they were made. */
import {z} from 'zod'
import type {Commit, Context} from '../../ports.js'
import type {Reason} from '../../train/model.js'
import type {Graph} from '../../train/admission/shared-commits.js'
import type {PullReader} from '../pulls/reader.js'
import type {ActiveRequest} from '../pulls/request-history.js'
import type {Session} from '../session.js'
import type {PullFacts} from '../store/cache.js'

const forcePushesSchema = z.array(z.object({before: z.string(), timestamp: z.string().transform(Date.parse)}))

export interface PurgeCheck {
  head: string
  active: ActiveRequest
  /** The reason for which the train ended the request before this one. */
  lastOutcome: string | undefined
  /** A landing follows, so no earlier result will do. */
  isLastLook: boolean
}

/**
 * GitHub's log of pushes is the record, since a commit can come and go between two ticks. It is read for a new request,
 * when someone else has moved the base, and before a landing.
 */
export class ForcePushes {
  /** By the tip of the base at which the log was read. */
  private readonly logs = new Map<string, z.output<typeof forcePushesSchema>>()
  private readonly ranges = new Map<string, Commit[] | undefined>()
  /** Whether each could be fetched. */
  private readonly heads = new Map<string, boolean>()

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader
  ) {}

  /** Returns `base-rewritten`, or `head-missing` if that cannot be told yet. */
  async findPurged(check: PurgeCheck, facts: PullFacts, {baseCommit, state}: Context): Promise<Reason | undefined> {
    const {head, active, lastOutcome, isLastLook} = check
    const {repo} = this.session
    const checked = facts.intact?.request === active.request.id ? facts.intact : undefined
    // In the middle of a landing, the latest is ahead of `baseCommit`.
    const landing = isLastLook
      ? undefined
      : state.events.findLast(({type, atMs}) => type === 'landed' && atMs >= active.askedAtMs)?.commit
    // The log can lag, so the tips that the train has seen count too.
    const gone: string[] = []
    for (const tip of new Set([checked?.base, landing]))
      if (tip && !(await this.fetchCommitsSince(tip, baseCommit))) gone.push(tip)
    const since = checked?.head === head ? await this.fetchCommitsSince(checked.base, baseCommit) : undefined
    const hasOnlyLanded = since?.every(({id}) => state.landed.some(({commit}) => commit === id)) ?? false
    if (isLastLook || !hasOnlyLanded || gone.length > 0 || checked?.isInDoubt) {
      if (!(await this.fetchHead(head))) return {code: 'head-missing'}
      const held = await repo.graph(baseCommit, [head])
      // Within one second the order is unknown, unless the request follows the train's own word of the force push.
      const fromMs = active.askedAtMs + (lastOutcome === 'base-rewritten' ? 1 : 0)
      // A head with one commit of its own would have been marked as merged, so for that the last look is enough.
      const log = isLastLook || checked?.isInDoubt || held.size > 1 ? await this.fetchLog(baseCommit) : []
      const logged = log.filter(({timestamp}) => timestamp >= fromMs)
      const formerTips = [...logged.map(({before}) => before), ...gone]
      const isUnknown = (await repo.fetch(formerTips)).length > 0
      const purged = isUnknown ? undefined : await this.findRemoved(held, formerTips, baseCommit)
      if (checked) checked.isInDoubt = true
      if (isUnknown || purged) return {code: 'base-rewritten', detail: purged}
    }
    facts.intact = {request: active.request.id, head, base: baseCommit}
    return undefined
  }

  /** One of the `held` commits that a former tip had, and that the base has lost. */
  private async findRemoved(held: Graph, formerTips: string[], baseCommit: string): Promise<string | undefined> {
    const {repo, remote, base} = this.session
    const lostBy = async (tip: string): Promise<string | undefined> =>
      [...(await repo.graph(tip, formerTips)).keys()].find(commit => held.has(commit))
    const suspect = await lostBy(baseCommit)
    if (!suspect) return undefined
    // The log is newer than `baseCommit`, so the base may have gained that commit since, and have it still.
    const ref = `refs/heads/${base}`
    const tip = (await remote.list(ref)).get(ref)
    return !tip || (await repo.fetch([tip])).length > 0 ? suspect : lostBy(tip)
  }

  /** Undefined if the base no longer descends from `tip`. */
  private async fetchCommitsSince(tip: string, baseCommit: string): Promise<Commit[] | undefined> {
    if (tip === baseCommit) return []
    const key = `${tip} ${baseCommit}`
    if (!this.ranges.has(key)) this.ranges.set(key, await this.session.repo.firstParents(baseCommit, tip))
    return this.ranges.get(key)
  }

  /** Returns whether the head can be had. Those of all labelled pull requests come along, since each fetch is a request. */
  private async fetchHead(head: string): Promise<boolean> {
    if (!this.heads.has(head)) {
      const {asked} = await this.pulls.cachedSnapshot()
      const wanted = [head, ...asked.map(({headRefOid}) => headRefOid)].filter(each => !this.heads.has(each))
      const missing = await this.session.repo.fetch(wanted)
      for (const each of wanted) this.heads.set(each, !missing.includes(each))
    }
    return this.heads.get(head) === true
  }

  private async fetchLog(baseCommit: string): Promise<z.output<typeof forcePushesSchema>> {
    const {api, base} = this.session
    const params = {ref: `refs/heads/${base}`, activity_type: 'force_push', per_page: 100}
    const log = this.logs.get(baseCommit) ?? (await api.get('GET /activity', params, forcePushesSchema))
    this.logs.set(baseCommit, log)
    return log
  }
}
