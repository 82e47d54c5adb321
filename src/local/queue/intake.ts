/** Between two ticks, brings new tickets into a train's journal, and gives those that are over their outcome. */
import {FOR_EVER} from '../../steps/tick.js'
import type {Change} from '../../train/admission/shared-commits.js'
import {buildJournal, hasLanded, landingsOf, type Request} from '../journal.js'
import {forgetUnreusable} from '../policy.js'
import type {LocalTrain} from '../ports.js'
import {reportOn} from '../run.js'
import {forgetUndoneLandings} from '../undone-landings.js'
import {keyOf, type Inbox, type Settings, type Ticket} from './inbox.js'

export class Intake {
  constructor(
    private readonly train: LocalTrain,
    private readonly inbox: Inbox,
    private readonly settings: Settings
  ) {}

  /** The tickets to take next. One with other settings waits for a train of its own, and none may pass it. */
  async arrivals(): Promise<Ticket[]> {
    const taken = this.train.journal.requests.flatMap(({tickets = []}) => tickets)
    const untaken = (await this.inbox.pending()).filter(({nonce}) => !taken.includes(nonce))
    const end = untaken.findIndex(({settings}) => keyOf(settings) !== keyOf(this.settings))
    return untaken.slice(0, end < 0 ? undefined : end)
  }

  async update(): Promise<void> {
    const {journal, ports} = this.train
    // A landing that a dead process began is first brought to an end, under the request that it was begun for.
    if (ports.store.read().checkpoint.landing) return
    const arrivals = await this.arrivals()
    const over = await this.settleEnded(arrivals)
    if (over.length + arrivals.length === 0) return
    const staying = journal.requests.filter(request => !over.includes(request))
    const latest = new Map(arrivals.map(({id, head}) => [id, {id, head}]))
    const joining = [...latest.values()].filter(({id}) => !staying.some(request => request.id === id))
    await this.rebuild([...staying, ...joining], over)
    for (const {id, head, nonce} of arrivals) {
      const request = journal.requests.find(each => each.id === id && each.head === head)
      // A new nonce is how the steps see that someone has asked again, which lifts holds.
      if (request) Object.assign(request, {nonce, tickets: [...(request.tickets ?? []), nonce]})
      if (request) request.atMs ??= Date.now()
    }
    await ports.changes.save()
    for (const ticket of arrivals.filter(({id, head}) => latest.get(id)?.head !== head)) {
      const exit = {reason: {code: 'head-changed' as const}, cases: []}
      await this.settle({...ticket, title: ticket.id, squashMessage: '', tickets: [ticket.nonce], exit})
    }
  }

  /** The train has nothing more to do, so those that are left are held. */
  async settleAll(): Promise<void> {
    for (const request of this.train.journal.requests) await this.settle(request)
  }

  /** Settles and returns the requests that have landed or left, or whose hold only a person can lift. */
  async settleEnded(arrivals: readonly Ticket[]): Promise<Request[]> {
    const {journal, ports} = this.train
    const state = ports.store.read()
    const landings = landingsOf({state, journal})
    const pending = (await this.inbox.pending()).map(({nonce}) => nonce)
    const over: Request[] = []
    for (const request of journal.requests) {
      const {id, head, nonce, tickets = []} = request
      const isActive = (): boolean => !request.exit && !hasLanded(request, landings)
      const isWanted = tickets.some(ticket => pending.includes(ticket)) && !this.inbox.isWithdrawn(nonce)
      const hasMoved = (arrivals.findLast(ticket => ticket.id === id)?.head ?? head) !== head
      if (isActive() && (hasMoved || !isWanted))
        ports.changes.drop(request, {code: isWanted ? 'head-changed' : 'withdrawn'})
      const hold = state.entries.find(entry => entry.id === id && entry.request === nonce)?.hold
      if (isActive() && hold?.untilMs !== FOR_EVER) continue
      await this.settle(request)
      if (isActive() && hold) ports.changes.drop(request, hold.reason)
      over.push(request)
    }
    return over
  }

  private async settle(request: Request): Promise<void> {
    const {inbox, train} = this
    const tickets = (await inbox.pending()).filter(({nonce}) => request.tickets?.includes(nonce))
    const landed = train.ports.store.read().landed.findLast(each => each.request === request.nonce)
    await inbox.settle(tickets, {atMs: landed?.atMs ?? Date.now(), result: await reportOn(train, {only: request})})
    train.warnings.forget(request.id)
  }

  private async rebuild(changes: Change[], over: Request[]): Promise<void> {
    const {journal, repository, ports} = this.train
    const {repo, store, host} = ports
    const [state, baseCommit] = [store.read(), await host.baseTip()]
    const isAskedAgain = (request: Request): boolean =>
      over.includes(request) && changes.some(({id}) => id === request.id)
    const previous = {...journal, requests: journal.requests.filter(request => !isAskedAgain(request))}
    // An entry that asks again starts as a new one, and its old failures are forgotten.
    state.entries = state.entries.filter(({id}) => !over.some(request => request.id === id && isAskedAgain(request)))
    await forgetUndoneLandings({state, journal: previous}, repo, baseCommit)
    forgetUnreusable(state, await host.policyAt(baseCommit), this.settings.overrides)
    await store.save(state)
    const context = {
      repository,
      repo,
      baseCommit,
      state,
      branches: await repository.branches(),
      command: journal.command,
      removals: await this.inbox.removals()
    }
    Object.assign(journal, await buildJournal(changes, previous, context))
  }
}
