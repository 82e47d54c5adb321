/** The `Changes` port on pull requests. */
import {z} from 'zod'
import {hasCode} from '../../errors.js'
import type {ChangeList, Changes, CommandResults, Context, RequestedChange} from '../../ports.js'
import type {Checkpoint} from '../../state/schema.js'
import type {DeepReadonly} from '../../state/state.js'
import {blockerOf, refusalOf, type Candidate} from '../../train/admission/admit.js'
import type {Entry, Reason} from '../../train/model.js'
import {ifFailed, isStatus, type ApiError} from '../api/errors.js'
import type {OtherBases} from '../bases/other-bases.js'
import {fetchBasePolicy} from '../config/files.js'
import {LABEL} from '../names.js'
import {ownIssues} from '../pulls/identity.js'
import type {Parents} from '../pulls/parents.js'
import type {Pull} from '../pulls/queries.js'
import {hasLabel, isAsked, labelledIn, type PullReader, type Snapshot} from '../pulls/reader.js'
import type {PullWriter} from '../pulls/writer.js'
import type {Session} from '../session.js'
import type {Cache} from '../store/cache.js'
import type {AutoAdder} from './auto-add.js'
import type {Backlog} from './backlog.js'
import {type Requests} from './candidates.js'
import type {CommentCommands} from './comment-commands.js'
import type {DispatchInputs} from './dispatch-inputs.js'
import type {Labels} from './labels.js'
import {readEach} from './unreadable.js'

/** How many entries that the list by label lacks one poll asks for by number. */
const UNLISTED_POLLED_MAX = 3

const issueSchema = z.object({
  number: z.number(),
  state: z.string(),
  labels: z.array(z.object({name: z.string()})),
  updated_at: z.string(),
  pull_request: z.unknown().optional()
})

const entryNumbers = ({state}: Context): number[] => state.entries.map(({id}) => Number(id))

function departureOf(pull: Pull | undefined): Reason {
  if (pull?.state === 'MERGED') return {code: 'already-landed'}
  if (pull?.state !== 'OPEN') return {code: 'closed'}
  if (!hasLabel(pull)) return {code: 'withdrawn'}
  const wasRetargeted = pull.timelineItems.nodes.some(({__typename}) => __typename === 'BaseRefChangedEvent')
  return wasRetargeted ? {code: 'retargeted'} : {code: 'stack-broken', detail: pull.baseRefName}
}

function withBrokenStack(asked: RequestedChange, {baseRefName}: Pull): RequestedChange {
  return {...asked, rejection: asked.rejection ?? {code: 'stack-broken', detail: baseRefName}}
}

function stopsFixers({freezes, identity}: Snapshot, {policy}: Context): boolean {
  return (
    policy.fixersPassFreeze === false && ownIssues(freezes, 'freeze', identity).some(({marker}) => !marker.isAutomatic)
  )
}

const candidateOf = (asked: RequestedChange): Candidate => ({...asked, contains: [], alreadyApplied: [], reorders: []})

interface Parts {
  pulls: PullReader
  parents: Parents
  requests: Requests
  labels: Labels
  backlog: Backlog
  commands: CommentCommands
  manual: DispatchInputs
  autoAdder: AutoAdder
  otherBases: OtherBases
  writer: PullWriter
  cache: Cache
}

export class GitHubChanges implements Changes {
  /** By labelled pull request: its time of change when this step's polls first saw it. */
  private readonly firstSeen = new Map<number, string>()
  /** The entries whose retarget got no answer in this step. They wait, where a broken stack would be refused. */
  private readonly unretargeted = new Map<number, ApiError>()
  private hasRetargeted = false

  constructor(
    private readonly session: Session,
    private readonly parts: Parts
  ) {}

  async hasRequests(checkpoint: DeepReadonly<Checkpoint> | undefined): Promise<boolean> {
    if (this.session.manual) return true
    try {
      const snapshot = await this.parts.pulls.snapshot({isGlance: true})
      // Only a train that has a state can follow a rename of its base, and its freeze with it.
      if (!checkpoint && this.freezeIn(snapshot)) return true
      for (const pull of snapshot.asked)
        if (await this.leadsToBase(pull, snapshot).catch(ifFailed(() => true))) return true
      if (await this.parts.commands.hasUnread(checkpoint?.cursor)) return true
      // The check of the setup reports a policy that is missing or wrong.
      const {policy, problems = []} = (await fetchBasePolicy(this.session)) ?? {}
      if (!policy || problems.length > 0) return false
      return (
        (await this.parts.otherBases.findUnserved(policy)).length > 0 || (await this.parts.autoAdder.hasWork(policy))
      )
    } catch (error) {
      // The full check of the setup then reports this together with all else that is wrong.
      if (hasCode(error, 'permission-missing')) return true
      throw error
    }
  }

  async processCommands(context: Context): Promise<CommandResults> {
    const manual = await this.parts.manual.record()
    this.parts.pulls.expect(entryNumbers(context))
    const isUndecided = await this.parts.labels.catchUp(context)
    const hasMoreToAdd = await this.parts.autoAdder.run(context)
    const results = await this.parts.commands.run(context)
    await this.retargetOrphans(context)
    const hasMoreToAnswer = await this.parts.otherBases.answerLabels(context.policy)
    return {
      ...results,
      unfreeze: results.unfreeze || manual?.verb === 'unfreeze',
      hasMore: results.hasMore || isUndecided || hasMoreToAdd || hasMoreToAnswer
    }
  }

  async read(context: Context): Promise<ChangeList> {
    this.parts.pulls.expect(entryNumbers(context))
    await this.retargetOrphans(context)
    const snapshot = await this.parts.pulls.snapshot()
    return this.list(snapshot.asked, snapshot, context)
  }

  async preview(context: Context): Promise<ChangeList> {
    const snapshot = await this.parts.pulls.snapshot()
    for (const {pull, reason} of await this.parts.otherBases.findUnserved(context.policy))
      this.session.log.info(`(dry run) #${pull.number} is for ${reason.detail}, which has no train.`)
    const manual = await this.parts.manual.simulateRequests()
    const added = await this.parts.autoAdder.simulate(context)
    const simulated = [...manual, ...added.filter(({number}) => !manual.some(other => other.number === number))]
    const others = snapshot.asked.filter(({number}) => !simulated.some(other => other.number === number))
    return this.list([...others, ...simulated], snapshot, context)
  }

  async confirm(entries: readonly Entry[], context: Context): Promise<{id: string; reason: Reason} | undefined> {
    const snapshot = await this.parts.pulls.cachedSnapshot()
    const pulls = await this.parts.pulls.fetch(entries.map(({id}) => Number(id)))
    for (const entry of entries) {
      const reason = await this.findObjection(
        entry,
        pulls.find(({number}) => String(number) === entry.id),
        snapshot,
        context
      )
      if (reason) return {id: entry.id, reason}
    }
    return undefined
  }

  async pollActivity(context: Context): Promise<boolean> {
    const {quota} = this.session.api
    if (!quota.allows('work'))
      return quota.allows('results') && this.parts.commands.hasUnreadStop(context.state.checkpoint.cursor)
    const params = {labels: LABEL, state: 'open', sort: 'updated', direction: 'desc', per_page: 100}
    const listed = await this.session.api.get('GET /issues', params, z.array(issueSchema))
    const entries = entryNumbers(context)
    // The list lags, so neither being on it nor being absent from it proves anything.
    const absent = listed.length < 100 ? entries.filter(entry => !listed.some(({number}) => number === entry)) : []
    const issues = listed.filter(issue => issue.pull_request)
    for (const number of absent.slice(0, UNLISTED_POLLED_MAX)) {
      const issue = await this.fetchIssue(number)
      if (!issue) return true
      issues.push(issue)
    }
    for (const issue of issues) {
      const {number, updated_at: updatedAt} = issue
      if (!this.firstSeen.has(number)) this.firstSeen.set(number, updatedAt)
      const hasChanged = this.firstSeen.get(number) !== updatedAt || !this.parts.cache.labelled.includes(number)
      if (isAsked(issue) ? hasChanged : entries.includes(number)) return true
    }
    return (
      (await this.parts.commands.hasNew(context.state.checkpoint.cursor)) || this.parts.autoAdder.poll(context.policy)
    )
  }

  private async fetchIssue(number: number): Promise<z.output<typeof issueSchema> | undefined> {
    try {
      return await this.session.api.get('GET /issues/{issue_number}', {issue_number: number}, issueSchema)
    } catch (error) {
      if (isStatus(error, 404, 410)) return undefined
      throw error
    }
  }

  private async list(labelled: readonly Pull[], snapshot: Snapshot, context: Context): Promise<ChangeList> {
    const {parents, requests, labels, cache} = this.parts
    const undecided = await labels.findUndecided(labelled, context)
    const decided = labelled.filter(({number}) => !undecided.includes(number))
    const {front, backlog} = await this.parts.backlog.divide(decided, snapshot, context)
    const asked = await readEach(front, context, async pull => {
      const below = await parents.open(pull, snapshot.open)
      if (below) return requests.toChange(pull, below, context)
      const failure = this.unretargeted.get(pull.number)
      if (failure) throw failure
      if (await this.hasClosedParent(pull)) return withBrokenStack(await requests.toChange(pull, [], context), pull)
      return undefined
    })
    const mayRide = context.policy.rideBehindFixerMs !== undefined
    const riding = mayRide ? await this.applyWaivers(asked, snapshot, context) : {}
    asked.push(...backlog)
    const open = asked.length > 0 ? await this.listOpen(labelled, snapshot) : []
    const ids = new Set(asked.map(({id}) => id))
    const departed = await this.explainDepartures(
      context.state.entries.map(({id}) => id).filter(id => !ids.has(id)),
      context
    )
    for (const byNumber of [cache.pulls, cache.waivers])
      for (const id of Object.keys(byNumber)) if (!ids.has(id)) delete byNumber[id]
    // A poll takes those that are left out for new, and so brings the tick that reads them again.
    cache.labelled = labelledIn(snapshot).filter(number => !undecided.includes(number))
    return {
      asked,
      open,
      departed,
      freeze: this.freezeIn(snapshot),
      stopsFixers: stopsFixers(snapshot, context),
      ...riding
    }
  }

  /** The open pull requests that lead to the base, oldest first. */
  private async listOpen(labelled: readonly Pull[], snapshot: Snapshot): Promise<ChangeList['open']> {
    const {parents} = this.parts
    const numbers = new Set(labelled.map(({number}) => number))
    const open: ChangeList['open'] = []
    for (const pull of snapshot.open.toSorted((a, b) => a.number - b.number)) {
      const below = await (numbers.has(pull.number)
        ? parents.open(pull, snapshot.open).catch(ifFailed(() => parents.apparent(pull, snapshot.open)))
        : parents.apparent(pull, snapshot.open))
      if (below)
        open.push({id: String(pull.number), head: pull.headRefOid, after: below.map(({number}) => String(number))})
    }
    return open
  }

  private async explainDepartures(ids: readonly string[], {policy}: Context): Promise<ChangeList['departed']> {
    const pulls = await this.parts.pulls.fetch(ids.map(Number))
    const departed: ChangeList['departed'] = []
    for (const id of ids) {
      const pull = pulls.find(({number}) => String(number) === id)
      // A tick may have ejected it, and died before it could save that.
      const history =
        pull?.state === 'OPEN'
          ? await this.parts.requests.fetchHistory(pull, policy).catch(ifFailed(() => undefined))
          : undefined
      const hasEnded = history?.isAnswered || (pull && this.parts.labels.isBehind(pull))
      departed.push({id, reason: (hasEnded && history?.ended) || departureOf(pull)})
    }
    return departed
  }

  private async leadsToBase(pull: Pull, {open, isPartial}: Snapshot): Promise<boolean> {
    if (isPartial) return (await this.parts.parents.all(pull)) !== undefined
    return (await this.parts.parents.open(pull, open)) !== undefined || this.hasClosedParent(pull)
  }

  /** Whether a pull request on its way to the base is merged or closed. GitHub mends its own stacks. */
  private async hasClosedParent(pull: Pull): Promise<boolean> {
    const parents = pull.stack ? undefined : await this.parts.parents.all(pull)
    return parents?.some(({state}) => state !== 'OPEN') ?? false
  }

  /** Catches up on the entries that could not be retargeted when the train landed their parent, once in a step. */
  private async retargetOrphans({state, policy}: Context): Promise<void> {
    if (this.hasRetargeted || state.entries.length === 0 || state.landed.length === 0) return
    this.hasRetargeted = true
    const {log} = this.session
    const {asked, open} = await this.parts.pulls.snapshot()
    const retargetIfOrphan = async (pull: Pull): Promise<void> => {
      const isEntry = state.entries.some(({id}) => id === String(pull.number))
      if (!isEntry || pull.stack || (await this.parts.parents.open(pull, open))) return
      const [parent] = (await this.parts.parents.all(pull)) ?? []
      const isOrphan = parent?.state === 'MERGED' && state.landed.some(({id}) => id === String(parent.number))
      if (isOrphan && (await this.parts.requests.fetchHistory(pull, policy)).active)
        await this.parts.writer.retarget(pull.number)
    }
    for (const pull of asked)
      await retargetIfOrphan(pull).catch(
        ifFailed(error => {
          log.warn(`#${pull.number} could not be retargeted: ${error.message}`)
          if (error.isTransient) this.unretargeted.set(pull.number, error)
        })
      )
  }

  /** Replaces, in place, each change whose failed checks are waived because a declared fixer is ready. */
  private async applyWaivers(
    asked: RequestedChange[],
    {open}: Snapshot,
    context: Context
  ): Promise<Pick<ChangeList, 'lacksBaseCases'>> {
    let lacksBaseCases = false
    const fixer = asked.find(each => {
      const candidate = candidateOf(each)
      const isReady = !refusalOf(candidate, context.policy) && !blockerOf(candidate)
      return each.request.fixesBase && each.after.length === 0 && !each.waiver && isReady
    })
    for (const [index, change] of fixer ? asked.entries() : []) {
      const pull = this.parts.pulls.known.get(Number(change.id))
      if (!fixer || !pull || change.blocker?.code !== 'checks-failed') continue
      const result = await this.parts.requests.waivers
        .compareWithBase(pull, fixer, context)
        .catch(ifFailed(() => 'not-waived'))
      lacksBaseCases ||= result === 'no-base-run'
      if (result === 'waived')
        asked[index] = await this.parts.requests.toChange(
          pull,
          (await this.parts.parents.open(pull, open)) ?? [],
          context
        )
    }
    return {lacksBaseCases}
  }

  private freezeIn({freezes, identity}: Snapshot): Reason | undefined {
    const [issue] = ownIssues(freezes, 'freeze', identity)
    return issue && {code: 'frozen', ids: [String(issue.number)], detail: issue.marker.reason}
  }

  private async findObjection(
    entry: Entry,
    pull: Pull | undefined,
    snapshot: Snapshot,
    context: Context
  ): Promise<Reason | undefined> {
    const below = pull && (await this.parts.parents.open(pull, snapshot.open))
    if (pull?.state !== 'OPEN' || !hasLabel(pull) || !below) return departureOf(pull)
    if (pull.headRefOid !== entry.head) return {code: 'head-changed'}
    const candidate = candidateOf(await this.parts.requests.toChange(pull, below, context, true))
    const ids = candidate.after.filter(id => !entry.after.includes(id))
    if (ids.length > 0) return {code: 'dependency-waiting', ids}
    if (JSON.stringify(candidate.upstreams) !== JSON.stringify(entry.upstreams)) return {code: 'dependencies-changed'}
    const freeze = candidate.request.fixesBase && !stopsFixers(snapshot, context) ? undefined : this.freezeIn(snapshot)
    return refusalOf(candidate, context.policy) ?? blockerOf(candidate) ?? freeze
  }
}
