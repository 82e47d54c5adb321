import {z} from 'zod'
import type {Policy} from '../policy/policy.js'
import type {Asked, Context} from '../ports.js'
import {headByDate, headByName} from './dating.js'
import type {People} from './people.js'
import type {Pulls} from './pulls.js'
import type {Brief, Pull} from './queries.js'
import {obstacleOf, rulesOf} from './readiness.js'
import type {Session} from './session.js'
import {happeningsOf, storyOf, type Authority, type Identity, type Standing, type Story} from './timeline.js'

/** Dating a head costs a request, so a flood of new entries is spread over several ticks. */
const DATINGS_MAX = 25

/** What has been found out about a pull request, and cannot change. */
const memoSchema = z.object({
  /** By event: whether its actor was a writer when it was first seen. */
  writers: z.record(z.string(), z.boolean()),
  dated: z.object({request: z.string(), head: z.string(), headIs: z.enum(['older', 'writer-push'])}).optional()
})
type Memo = z.infer<typeof memoSchema>

export const memoKey = (number: number): string => `pull ${number}`

/** Turns pull requests into what the train admits. */
export class Requests {
  private datings = 0

  constructor(
    private readonly session: Session,
    private readonly pulls: Pulls,
    private readonly people: People
  ) {}

  async storyOf(pull: Pull, policy: Policy, memo: Memo = {writers: {}}): Promise<Story> {
    const {viewer} = await this.pulls.last()
    const identity: Identity = {
      isOwn: login => this.pulls.isOwn(login),
      isTrusted: login => login === viewer || login === 'github-actions[bot]'
    }
    const happenings = happeningsOf(pull.timelineItems.nodes, identity)
    const authorities = new Map<string, Authority>()
    for (const {id, by} of happenings.flatMap(happening => ('by' in happening ? [happening] : []))) {
      const known = memo.writers[id]
      const authority = known === undefined ? await this.people.authorityOf(by, policy) : known ? 'writer' : 'other'
      if (!by.endsWith('[bot]')) memo.writers[id] = authority === 'writer'
      authorities.set(id, authority)
    }
    return storyOf(happenings, ({id}) => authorities.get(id) ?? 'other')
  }

  /** `below` are the pull requests that this one is stacked on. */
  async asked(pull: Pull, below: readonly Brief[], {policy, state}: Context): Promise<Asked> {
    const key = memoKey(pull.number)
    const memo = memoSchema.safeParse(JSON.parse(state.notes[key] ?? 'null')).data ?? {writers: {}}
    const {standing, ended, ejections} = await this.storyOf(pull, policy, memo)
    const isValid = standing !== undefined && standing.askedBy !== 'other'
    const headIs = isValid ? await this.headIs(pull, standing, memo, policy) : 'unchecked'
    state.notes[key] = JSON.stringify(memo)
    const {number, title, headRefName} = pull
    return {
      id: String(number),
      head: pull.headRefOid,
      title,
      url: pull.url,
      message:
        policy.mergeMethod === 'squash'
          ? `${title} (#${number})`
          : `Merge pull request #${number} from ${headRefName}\n\n${title}`,
      // Pull requests that are labelled together go by their numbers.
      request: standing
        ? {...standing.request, order: standing.request.order || number}
        : {id: 'none', by: '', atMs: 0, order: 0, priority: false, fixesBase: false},
      after: below.slice(0, 1).map(parent => String(parent.number)),
      askedBy: standing?.askedBy ?? 'other',
      headIs,
      fork: pull.isCrossRepository,
      ejections: ejections.get(pull.headRefOid) ?? 0,
      voided: standing ? undefined : (ended ?? {code: 'no-request'}),
      obstacle: obstacleOf(pull, await rulesOf(this.session, state))
    }
  }

  private async headIs(pull: Pull, standing: Standing, memo: Memo, policy: Policy): Promise<Asked['headIs']> {
    const byName = headByName(pull, standing, policy)
    if (byName) return byName
    const dated = memo.dated?.request === standing.request.id ? memo.dated : undefined
    if (dated?.head === pull.headRefOid) return dated.headIs
    if (dated && !policy.readmit) return 'changed'
    if (this.datings++ >= DATINGS_MAX) return 'unchecked'
    const headIs = await headByDate(this.session.api, this.people, pull, standing, policy)
    if (headIs === 'older' || headIs === 'writer-push')
      memo.dated = {request: standing.request.id, head: pull.headRefOid, headIs}
    return headIs
  }
}
