import {z} from 'zod'
import {hasCode} from '../../errors.js'
import type {RequestedChange, Changes, Context, ChangeList} from '../../ports.js'
import type {Checkpoint} from '../../state/schema.js'
import {blockerOf, refusalOf, type Candidate} from '../../train/admission/admit.js'
import type {Entry, Reason} from '../../train/model.js'
import {ApiError} from '../api/errors.js'
import {waiverKey} from './check-waivers.js'
import type {CommentCommands} from './comment-commands.js'
import {LABEL} from '../names.js'
import {hasLabel, type PullReader, type Snapshot} from '../pulls/reader.js'
import type {Pull} from '../pulls/queries.js'
import {memoKey, type Requests} from './candidates.js'
import type {Session} from '../session.js'

const labelled = z.array(z.object({number: z.number(), updated_at: z.string(), pull_request: z.unknown().optional()}))

function departureOf(pull: Pull | undefined): Reason {
  if (pull?.state === 'MERGED') return {code: 'already-landed'}
  if (pull?.state !== 'OPEN') return {code: 'closed'}
  if (!hasLabel(pull)) return {code: 'withdrawn'}
  const wasRetargeted = pull.timelineItems.nodes.some(({__typename}) => __typename === 'BaseRefChangedEvent')
  return wasRetargeted ? {code: 'retargeted'} : {code: 'stack-broken', detail: pull.baseRefName}
}

function stranded(asked: RequestedChange, {baseRefName}: Pull): RequestedChange {
  return {...asked, rejection: asked.rejection ?? {code: 'stack-broken', detail: baseRefName}}
}

const candidateOf = (asked: RequestedChange): Candidate => ({...asked, contains: [], alreadyApplied: [], reorders: []})

/** The `Changes` port on pull requests. */
export class GitHubChanges implements Changes {
  private firstProbe: string | undefined

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly requests: Requests,
    private readonly commands: CommentCommands
  ) {}

  async hasRequests(durable: Checkpoint | undefined): Promise<boolean> {
    if (this.session.manual) return true
    try {
      const {asked, open} = await this.pulls.snapshot()
      for (const pull of asked)
        if ((await this.pulls.openParents(pull, open)) ?? (await this.hasClosedParent(pull))) return true
      return await this.commands.hasUnread(durable)
    } catch (error) {
      // The full check of the setup then reports this together with all else that is wrong.
      if (hasCode(error, 'permission-missing')) return true
      throw error
    }
  }

  async processCommands(context: Context): Promise<void> {
    await this.commands.run(context)
    if (!context.dryRun) await this.retargetOrphans(context)
  }

  async read(context: Context): Promise<ChangeList> {
    const {notes, entries} = context.state
    const snapshot = await this.pulls.snapshot()
    const simulated = context.dryRun ? await this.commands.simulateRequests() : []
    const asked: RequestedChange[] = []
    for (const pull of [
      ...snapshot.asked.filter(({number}) => !simulated.some(other => other.number === number)),
      ...simulated
    ]) {
      const below = await this.pulls.openParents(pull, snapshot.open)
      if (below) asked.push(await this.requests.asked(pull, below, context))
      else if (await this.hasClosedParent(pull))
        asked.push(stranded(await this.requests.asked(pull, [], context), pull))
    }
    if (context.policy.rideBehindFixerMs !== undefined) await this.waiver(asked, snapshot, context)
    const open: ChangeList['open'] = []
    for (const pull of asked.length > 0 ? snapshot.open.toSorted((a, b) => a.number - b.number) : []) {
      const below = await this.pulls.openParents(pull, snapshot.open)
      if (below)
        open.push({id: String(pull.number), head: pull.headRefOid, after: below.map(({number}) => String(number))})
    }
    const absent = entries.filter(({id}) => !asked.some(other => other.id === id)).map(({id}) => Number(id))
    await this.pulls.fetch(absent)
    const departed: ChangeList['departed'] = []
    for (const number of absent) {
      const pull = this.pulls.known.get(number)
      // A tick may have put it out, and died before it could save that.
      const history = pull?.state === 'OPEN' ? await this.requests.fetchHistory(pull, context.policy) : undefined
      departed.push({id: String(number), reason: (history?.isAnswered && history.ended) || departureOf(pull)})
    }

    const memos = new Set(asked.flatMap(({id}) => [memoKey(Number(id)), waiverKey(Number(id))]))
    for (const key of Object.keys(notes)) if (/^(pull|excuse) /.test(key) && !memos.has(key)) delete notes[key]
    notes.labelled = snapshot.asked.map(({number}) => number).join(' ')
    return {asked, open, departed, freeze: this.freezeIn(snapshot)}
  }

  async confirm(entries: readonly Entry[], context: Context): Promise<{id: string; reason: Reason} | undefined> {
    const snapshot = await this.pulls.cachedSnapshot()
    const pulls = await this.pulls.fetch(entries.map(({id}) => Number(id)))
    for (const entry of entries) {
      const reason = await this.objectionTo(
        entry,
        pulls.find(({number}) => String(number) === entry.id),
        snapshot,
        context
      )
      if (reason) return {id: entry.id, reason}
    }
    return undefined
  }

  async hasNewActivity({state}: Context): Promise<boolean> {
    const params = {labels: LABEL, state: 'open', sort: 'updated', direction: 'desc', per_page: 100}
    const listed = await this.session.api.get('GET /issues', params, labelled)
    const pulls = listed.filter(issue => issue.pull_request)
    const probe = JSON.stringify(pulls.map(({number, updated_at: at}) => [number, at]))
    if (probe !== (this.firstProbe ??= probe)) return true
    const numbers = pulls.map(({number}) => String(number))
    const known = (state.notes.labelled ?? '').split(' ')
    if (numbers.some(number => !known.includes(number))) return true
    if (listed.length < 100 && state.entries.some(({id}) => !numbers.includes(id))) return true
    return this.commands.hasUnread(state.durable)
  }

  /** Whether a pull request on its way to the base is merged or closed. GitHub mends its own stacks. */
  private async hasClosedParent(pull: Pull): Promise<boolean> {
    const trail = pull.stack ? undefined : await this.pulls.allParents(pull)
    return trail?.some(({state}) => state !== 'OPEN') ?? false
  }

  /** Catches up on the entries that could not be retargeted when the train landed their parent. */
  private async retargetOrphans({state, policy}: Context): Promise<void> {
    if (state.entries.length === 0 || state.landed.length === 0) return
    const {api, base, log} = this.session
    const {asked, open} = await this.pulls.snapshot()
    for (const pull of asked) {
      const isEntry = state.entries.some(({id}) => id === String(pull.number))
      if (!isEntry || pull.stack || (await this.pulls.openParents(pull, open))) continue
      const [parent] = (await this.pulls.allParents(pull)) ?? []
      const isOrphan = parent?.state === 'MERGED' && state.landed.some(({id}) => id === String(parent.number))
      if (!isOrphan || !(await this.requests.fetchHistory(pull, policy)).active) continue
      await api.write('PATCH /pulls/{pull_number}', {pull_number: pull.number, base}).catch((error: unknown) => {
        if (!(error instanceof ApiError) || error.isTransient) throw error
        log.warn(`#${pull.number} could not be retargeted: ${error.message}`)
      })
    }
  }

  /** Replaces, in place, those that may ride behind a declared fixer. */
  private async waiver(asked: RequestedChange[], {open}: Snapshot, context: Context): Promise<void> {
    const fixer = asked.find(each => {
      const candidate = candidateOf(each)
      const isReady = !refusalOf(candidate, context.policy) && !blockerOf(candidate)
      return each.request.fixesBase && each.after.length === 0 && !each.waiver && isReady
    })
    for (const [index, waived] of fixer ? asked.entries() : []) {
      const pull = this.pulls.known.get(Number(waived.id))
      if (!fixer || !pull || waived.blocker?.code !== 'checks-failed') continue
      if (await this.requests.waivers.consider(pull, fixer, context))
        asked[index] = await this.requests.asked(pull, (await this.pulls.openParents(pull, open)) ?? [], context)
    }
  }

  private freezeIn({freezes}: Snapshot): Reason | undefined {
    const [issue] = this.pulls.ownIssues(freezes, 'freeze')
    return issue && {code: 'frozen', ids: [String(issue.number)], detail: issue.marker.reason}
  }

  private async objectionTo(
    entry: Entry,
    pull: Pull | undefined,
    snapshot: Snapshot,
    context: Context
  ): Promise<Reason | undefined> {
    const below = pull && (await this.pulls.openParents(pull, snapshot.open))
    if (pull?.state !== 'OPEN' || !hasLabel(pull) || !below) return departureOf(pull)
    if (pull.headRefOid !== entry.head) return {code: 'head-changed'}
    const candidate = candidateOf(await this.requests.asked(pull, below, context))
    const ids = candidate.after.filter(id => !entry.after.includes(id))
    if (ids.length > 0) return {code: 'dependency-waiting', ids}
    if (JSON.stringify(candidate.upstreams) !== JSON.stringify(entry.upstreams)) return {code: 'dependencies-changed'}
    const freeze = candidate.request.fixesBase ? undefined : this.freezeIn(snapshot)
    return refusalOf(candidate, context.policy) ?? blockerOf(candidate) ?? freeze
  }
}
