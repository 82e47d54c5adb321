/** What the three steps share while one of them runs: the ports, the state, the policy and the base. */
import {hasCode, messageOf, TrainError, type Problem} from '../errors.js'
import type {DashboardData} from '../messages/dashboard.js'
import {describeEvent, plainQuote} from '../messages/events.js'
import type {Policy} from '../policy/policy.js'
import type {Context, OpenedState, Ports} from '../ports.js'
import {addEvent, eventsOfTick} from '../state/history.js'
import type {Board, EntryState, TickReason, TrainEvent} from '../state/schema.js'
import type {State} from '../state/state.js'
import {backOffMs} from '../train/attempts.js'
import {formatEntryRef, type Reason} from '../train/model.js'

/** Failures that no further effect of this step could get past. */
const FATAL = ['busy', 'permission-missing', 'rate-limited']

/** A hold that ends this soon is waited for. A longer one is left to the hourly tick, which costs no runner. */
const HOLD_WAIT_MAX_MS = 10 * 60_000

/** The end of a hold that time does not lift. */
export const FOR_EVER = Number.MAX_SAFE_INTEGER

export interface StepOptions {
  dryRun: boolean
}

/** What a step has to say when it ends. */
export interface Outcome {
  status: 'idle' | 'running' | 'held' | 'frozen'
  /** Of this step alone. */
  events: TrainEvent[]
  /** Of the tick so far. */
  tickEvents: TrainEvent[]
  board: Board
  /** What the dashboard is drawn from. Absent when the train is idle and its state was not opened. */
  shown?: DashboardData
  /** What went wrong without stopping the step. */
  problems: Problem[]
  landable: boolean
  nextTick: boolean
  /** Of `land`: runs may be waiting to be started, so it is worth running `build-train` again at once. */
  runsWanted?: boolean
  /** Of `verdict`: it has dealt with all its news, and is to be run again for the rest of the wait. */
  waitsOn?: boolean
}

export function idleOutcome(): Outcome {
  const board = {line: [], waiting: []}
  return {status: 'idle', events: [], tickEvents: [], board, problems: [], landable: false, nextTick: false}
}

/** One step's work on the train. Ports are given it as their `Context`, through which the state is read-only. */
export class Tick implements Context {
  readonly events: TrainEvent[] = []
  readonly problems: Problem[] = []
  /** The ids and heads of the entries in the state as it was saved last. */
  private saved: Set<string>

  private constructor(
    readonly ports: Ports,
    readonly state: State,
    public policy: Policy,
    public baseCommit: string,
    readonly dryRun: boolean
  ) {
    this.saved = new Set(state.entries.map(formatEntryRef))
  }

  /** Opens the train for `build-train`, which wakes it and starts with none of the last tick's hints. */
  static async begin(ports: Ports, opened: OpenedState, baseCommit: string, dryRun: boolean): Promise<Tick> {
    const tick = await Tick.at(ports, opened, baseCommit, dryRun)
    const {checkpoint} = tick.state
    checkpoint.idle = false
    checkpoint.tick = {...checkpoint.tick, ready: false, reasons: [], retryOwed: false}
    return tick
  }

  /** Opens the train for `verdict` or `land`. Undefined if it is idle. */
  static async resume(ports: Ports, {dryRun}: StepOptions): Promise<Tick | undefined> {
    if ((await ports.store.peek())?.idle ?? true) return undefined
    return Tick.at(ports, await ports.store.open(), await ports.host.baseTip(), dryRun)
  }

  private static async at(ports: Ports, opened: OpenedState, baseCommit: string, dryRun: boolean): Promise<Tick> {
    const tick = new Tick(ports, opened.state, await ports.host.policyAt(baseCommit), baseCommit, dryRun)
    if (opened.rebuilt) {
      tick.emit({type: 'state-rebuilt'})
      // The list of prefix branches was lost too, so `build-train` must look for them before the train may rest.
      tick.retryLater()
    }
    return tick
  }

  get nowMs(): number {
    return this.ports.clock.nowMs()
  }

  /** Follows the base if it has moved. Only the base's own policy is ever obeyed. */
  async followBase(): Promise<void> {
    const tip = await this.ports.host.baseTip()
    if (tip === this.baseCommit) return
    this.policy = await this.ports.host.policyAt(tip)
    this.baseCommit = tip
  }

  /** Adds an event to the state and to the log. */
  emit(event: Omit<TrainEvent, 'atMs'>): void {
    const dated = {atMs: this.nowMs, ...event}
    addEvent(this.state, dated)
    this.events.push(dated)
    const {log} = this.ports
    log.info(`${this.dryRun ? '(dry run) ' : ''}${describeEvent(dated, plainQuote, log.naming)}`)
  }

  /** Has `land` ask for another tick at once. */
  needAnotherTick(reason: TickReason): void {
    const {tick} = this.state.checkpoint
    if (!tick.reasons.includes(reason)) tick.reasons = [...tick.reasons, reason]
  }

  /** Keeps the train from going idle, so that the next tick, whenever that comes, finishes what is undone. */
  retryLater(): void {
    this.state.checkpoint.tick.retryOwed = true
  }

  tracked(id: string): EntryState | undefined {
    return this.state.entries.find(entry => entry.id === id)
  }

  /** Keeps an entry out of the line for a while, longer each time. */
  hold(id: string, reason: Reason, untilMs?: number): void {
    const tracked = this.tracked(id)
    if (!tracked) return
    tracked.hold = {reason, untilMs: untilMs ?? this.nowMs + backOffMs(tracked.holds++)}
    this.emit({type: 'held', id, reason})
    this.needAnotherTick('line-changed')
  }

  isHeld(id: string): boolean {
    return (this.tracked(id)?.hold?.untilMs ?? 0) > this.nowMs
  }

  /** When the first of the holds that keep an entry waiting ends, if that is soon. */
  holdEndsAtMs(): number | undefined {
    const ends = this.state.board.waiting.flatMap(({id, reason}) => {
      const hold = this.tracked(id)?.hold
      return hold && hold.reason.code === reason?.code && hold.untilMs - this.nowMs <= HOLD_WAIT_MAX_MS
        ? hold.untilMs
        : []
    })
    return ends.length > 0 ? Math.min(...ends) : undefined
  }

  async save(): Promise<void> {
    await this.ports.store.save(this.state)
    this.saved = new Set(this.state.entries.map(formatEntryRef))
  }

  /**
   * Saves if an entry or a new head has joined, before its pull request says so. If the step died in between, the state would not
   * know the entry, and its comment would say "queued" even after it had left.
   */
  async saveArrivals(): Promise<void> {
    if (this.state.entries.some(entry => !this.saved.has(formatEntryRef(entry)))) await this.save()
  }

  /** Carries out an effect whose failure must not stop the others, and returns whether it worked. */
  async bestEffort(what: string, effect: () => Promise<unknown>): Promise<boolean> {
    try {
      await effect()
      return true
    } catch (error) {
      if (!(error instanceof TrainError) || FATAL.some(code => hasCode(error, code))) throw error
      this.retryLater()
      this.problems.push({
        code: 'effect-failed',
        message: `Could not ${what}: ${messageOf(error)}`,
        hint: 'A later tick tries again.'
      })
      return false
    }
  }

  outcome(extra: Partial<Outcome> = {}): Outcome {
    const {board} = this.state
    const {events, problems} = this
    const status = statusOf(this.state)
    return {
      ...idleOutcome(),
      status,
      events,
      tickEvents: eventsOfTick(this.state),
      board,
      shown: this.state,
      problems,
      ...extra
    }
  }
}

function statusOf({board, attempts}: State): Outcome['status'] {
  if (board.hold) return ['frozen', 'freeze-window', 'tree-mismatch'].includes(board.hold.code) ? 'frozen' : 'held'
  if (board.line.length > 0 || attempts.some(attempt => attempt.state === 'pending')) return 'running'
  return board.waiting.length > 0 ? 'held' : 'idle'
}
