/** The `Changes` port on local branches. */
import type {ChangeList, Changes, CommandResults, Context, Removal, RequestedChange} from '../ports.js'
import type {Landed} from '../state/schema.js'
import type {Entry, Reason} from '../train/model.js'
import {replaceFile} from './files.js'
import {hasLanded, landingsOf, type Journal, type Request} from './journal.js'
import type {Branch, Repository} from './repository.js'

export interface ChangesOptions {
  repository: Repository
  journal: Journal
  path: string
  /** Asks a person whether these may land now. */
  approve?: (entries: readonly Entry[]) => Promise<boolean>
}

function objectionTo({id, head}: Pick<Entry, 'id' | 'head'>, branches: Map<string, Branch>): Reason | undefined {
  const now = branches.get(id)?.head
  return now === head ? undefined : {code: now === undefined ? 'withdrawn' : 'head-changed'}
}

/** The branches that the command named, each pinned to the head that it had then. */
export class LocalChanges implements Changes {
  private readonly answers = new Map<string, boolean>()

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
      departed: []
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
      const reason = objectionTo(entry, branches) ?? this.refusalOf(entry.id)
      if (reason) return {id: entry.id, reason}
    }
    return undefined
  }

  async pollActivity(context: Context): Promise<boolean> {
    const branches = await this.options.repository.branches()
    return this.activeRequests(context).some(request => objectionTo(request, branches))
  }

  async end({entry, reason, blame}: Removal): Promise<void> {
    const request = this.options.journal.requests.find(({id}) => id === entry.id)
    const cases = blame?.proof.cases.map(({id}) => id) ?? []
    const last = blame?.proof.failures.at(-1)
    if (request) request.exit = {reason, cases, hints: last?.hints, log: last?.run?.url}
    await this.save()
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

  private refusalOf(id: string): Reason | undefined {
    return this.answers.get(id) === false ? {code: 'declined'} : undefined
  }

  private toRequestedChange(request: Request, branches: Map<string, Branch>, {policy}: Context): RequestedChange {
    const {id, head, nonce, title, squashMessage} = request
    const {askedAtMs: atMs, requests} = this.options.journal
    return {
      id,
      head,
      title,
      message: policy.mergeMethod === 'squash' ? squashMessage : `Merge branch '${id}'`,
      request: {
        id: nonce,
        by: 'the command line',
        atMs,
        order: requests.indexOf(request),
        priority: false,
        fixesBase: false
      },
      after: [],
      askedBy: 'writer',
      headStatus: 'named',
      fork: false,
      ejections: 0,
      rejection: objectionTo(request, branches),
      blocker: this.refusalOf(id)
    }
  }
}
