/** The `Changes` port on local branches. */
import type {ChangeList, Changes, CommandResults, Context, Removal, RequestedChange} from '../ports.js'
import type {Landed} from '../state/schema.js'
import type {Entry, Reason} from '../train/model.js'
import {describeFailure, type FailureSources} from './failure.js'
import {replaceFile} from './files.js'
import {hasLanded, landingsOf, type Journal, type Request} from './journal.js'
import type {Branch, Repository} from './repository.js'

export interface ChangesOptions {
  repository: Repository
  journal: Journal
  path: string
  /** Asks a person whether these may land now. */
  approve?: (entries: readonly Entry[]) => Promise<boolean>
  failureSources: FailureSources
  /** Whether `remove` has withdrawn the request with this nonce. */
  isWithdrawn: (nonce: string) => boolean
  /** Whether requests of `add` are waiting to join. */
  hasArrivals?: () => Promise<boolean>
}

/** The branches that were asked for, each pinned to the head that it had then. */
export class LocalChanges implements Changes {
  private readonly answers = new Map<string, boolean>()
  private readonly departures = new Map<string, Reason>()

  constructor(private readonly options: ChangesOptions) {}

  hasRequests = (): Promise<boolean> => Promise.resolve(!this.options.journal.isFinished)
  /** A local train takes no commands while it runs. */
  processCommands = (): Promise<CommandResults> => Promise.resolve({cursor: undefined, unfreeze: false, hasMore: false})
  preview = (context: Context): Promise<ChangeList> => this.read(context)

  async read(context: Context): Promise<ChangeList> {
    const {repository, journal} = this.options
    const branches = await repository.branches()
    // An ejected branch stays open, which is what keeps its children from carrying it in.
    const open = [...this.unlanded(context), ...journal.ejected].map(({id, head}) => ({id, head}))
    return {
      asked: this.activeRequests(context).map(request => this.toRequestedChange(request, branches, context)),
      open: journal.byAge.flatMap(id => open.find(change => change.id === id) ?? []),
      departed: [...this.departures].map(([id, reason]) => ({id, reason}))
    }
  }

  async confirm(entries: readonly Entry[]): Promise<{id: string; reason: Reason} | undefined> {
    const {approve} = this.options
    const unasked = entries.filter(({id}) => !this.answers.has(id))
    if (approve && unasked.length > 0) {
      const answer = await approve(unasked)
      for (const {id} of unasked) this.answers.set(id, answer)
    }
    // The branches are read after the prompt, since a person may take hours to answer it.
    const branches = await this.options.repository.branches()
    for (const entry of entries) {
      const reason = this.objectionTo({...entry, nonce: entry.request.id}, branches) ?? this.refusalOf(entry.id)
      if (reason) return {id: entry.id, reason}
    }
    return undefined
  }

  async pollActivity(context: Context): Promise<boolean> {
    const branches = await this.options.repository.branches()
    if (this.activeRequests(context).some(request => this.objectionTo(request, branches))) return true
    return (await this.options.hasArrivals?.()) ?? false
  }

  async end({entry, reason, blame}: Removal, context: Context): Promise<void> {
    const request = this.options.journal.requests.find(({id}) => id === entry.id)
    const cases = blame?.proof.cases.map(({id}) => id) ?? []
    const last = blame?.proof.failures.at(-1)
    const shown = blame && last && {attempt: last, cases: blame.proof.cases, head: entry.head}
    const failure = shown && (await describeFailure(shown, context, this.options.failureSources))
    if (request) request.exit = {reason, cases, hints: last?.hints, log: last?.run?.url, failure}
    await this.save()
  }

  /** Ends a request between two ticks. The next one finds its entry gone, and says why. */
  drop(request: Request, reason: Reason): void {
    request.exit = {reason, cases: []}
    this.departures.set(request.id, reason)
  }

  async noteLanded({id, head, commit}: Landed): Promise<void> {
    const {journal} = this.options
    journal.landed = [...journal.landed.filter(other => other.id !== id), {id, head, commit}]
    await this.save()
  }

  save(): Promise<void> {
    return replaceFile(this.options.path, JSON.stringify(this.options.journal))
  }

  private unlanded({state}: Context): Request[] {
    const {journal} = this.options
    const landings = landingsOf({state, journal})
    return journal.requests.filter(request => !hasLanded(request, landings))
  }

  private activeRequests(context: Context): Request[] {
    return this.unlanded(context).filter(({exit}) => !exit)
  }

  private objectionTo(
    {id, head, nonce}: Pick<Request, 'id' | 'head' | 'nonce'>,
    branches: Map<string, Branch>
  ): Reason | undefined {
    const now = branches.get(id)?.head
    if (now === undefined || this.options.isWithdrawn(nonce)) return {code: 'withdrawn'}
    return now === head ? undefined : {code: 'head-changed'}
  }

  private refusalOf(id: string): Reason | undefined {
    return this.answers.get(id) === false ? {code: 'declined'} : undefined
  }

  private toRequestedChange(request: Request, branches: Map<string, Branch>, {policy}: Context): RequestedChange {
    const {id, head, nonce, title, squashMessage} = request
    const {askedAtMs, requests} = this.options.journal
    return {
      id,
      head,
      title,
      message: policy.mergeMethod === 'squash' ? squashMessage : `Merge branch '${id}'`,
      request: {
        id: nonce,
        by: 'the command line',
        atMs: request.atMs ?? askedAtMs,
        order: requests.indexOf(request),
        list: String(request.atMs ?? askedAtMs),
        priority: false,
        fixesBase: false
      },
      after: [],
      askedBy: 'writer',
      headStatus: 'named',
      fork: false,
      ejections: 0,
      rejection: this.objectionTo(request, branches),
      blocker: this.refusalOf(id)
    }
  }
}
