/** Drives src/train as a tick does, and tells it nothing that a tick could not know. */
import {policyFrom} from '../src/policy/parse.js'
import type {Policy} from '../src/policy/policy.js'
import {isGreen, isPending} from '../src/train/attempts.js'
import {flakesSeenIn, knownFlaky, withOccurrences} from '../src/train/blame/flakes.js'
import type {Flake} from '../src/train/model.js'
import {landable} from '../src/train/landing/landable.js'
import {BASE_ID, extendId, formatEntryRef} from '../src/train/model.js'
import type {Attempt, Entry, GateVerdict, History, Prefix, Reorder} from '../src/train/model.js'
import {order, withMove} from '../src/train/admission/order.js'
import {nextAction} from '../src/train/blame/next-action.js'
import {learnFromEjection, learnFromLanding, type Experience} from '../src/train/odds/experience.js'
import {bearingOnOdds} from '../src/train/odds/retention.js'
import {earlyReds, isFailing} from '../src/train/planning/early-reds.js'
import {hasDecisiveJobs, type Standing} from '../src/train/planning/partial-results.js'
import {stepAside} from '../src/train/planning/step-aside.js'
import {schedule} from '../src/train/planning/schedule.js'
import {evaluateQueue, type Evaluation} from '../src/train/evaluate.js'
import type {Change} from './workloads.js'
import type {Queue, World} from './world.js'
import {DELAYS} from './delays.js'
import {Runs, type Names} from './product-runs.js'

const OUTCOMES_KEPT = 100

export interface Setup {
  verify: Policy['verify']
  /** Each gate declares the files that it reads. */
  paths?: boolean
  /** `reports` by default. */
  names?: Names
  reruns?: number
  /** `order: strict`. */
  strict?: boolean
  /** Every other gate needs the first. */
  prerequisite?: boolean
  /** The gates can run only one prefix at a time. */
  serial?: boolean
}

type QueuedEntry = Entry & {change: Change; reorders: Reorder[]}
/** A prefix without git. In place of a fingerprint, each gate has the sum of the marks of the changes that it reads. */
type Built = Omit<Prefix, 'entries'> & {entries: QueuedEntry[]; sums: number[]; children: Map<Entry, Built>}

class Train {
  private readonly policy: Policy
  private readonly queued = new Map<string, QueuedEntry>()
  private readonly reorders = new Map<string, Reorder[]>()
  private readonly runs: Runs
  private attempts: Attempt[] = []
  private flakes: Flake[] = []
  private flakyCases = new Set<string>()
  private experience: Experience = []
  private readonly present = new Set<string>()
  private readonly landed = new Set<string>()
  /** For each of the latest entries to go, whether it was ejected. */
  private outcomes: boolean[] = []
  private base: Built
  private wakesAtMs = 0
  private runCount = 0
  private readonly stoppedAtMs = new WeakMap<Attempt, number>()

  constructor(
    private readonly world: World,
    private readonly setup: Setup
  ) {
    const {ciMinutes, atOnce} = world.workload
    const gates = ciMinutes.map((_, gate): [string, unknown] => [
      `g${gate}`,
      {workflow: `g${gate}.yml`, ...(setup.prerequisite && gate > 0 ? {needs: ['g0']} : {})}
    ])
    const {verify, reruns = 1} = setup
    this.policy = policyFrom({
      gates: Object.fromEntries(gates),
      verify,
      reruns,
      order: setup.strict ? 'strict' : 'flexible',
      'max-prefixes': atOnce
    })
    this.runs = new Runs(world, setup.names ?? 'reports', {
      jobEnded: (attempt, before) =>
        void (hasDecisiveJobs(attempt, before, this.attempts, this.standingOf) && this.tick()),
      runEnded: attempt => this.finish(attempt)
    })
    this.base = this.prefixOf(BASE_ID, undefined, [], Array<number>(gates.length).fill(0))
  }

  readonly add: Queue = change => {
    const {id} = change
    const request = {id, by: 'writer', atMs: this.world.nowMs, order: 0, priority: false, fixesBase: false}
    const entry = {id, head: id, title: id, message: id, request, after: [], alreadyApplied: [], change, reorders: []}
    this.queued.set(id, entry)
    this.present.add(formatEntryRef(entry))
    this.reorders.set(id, entry.reorders)
    for (const run of this.attempts)
      if (run.state === 'red' && run.members.includes(formatEntryRef(entry))) run.state = 'forgiven'
    this.tick(this.runs.underWay.length > 0 ? DELAYS.startMs.request : DELAYS.startMs.wakingRequest)
  }

  private prefixOf(id: string, parent: string | undefined, entries: QueuedEntry[], sums: number[]): Built {
    const keys = Object.fromEntries(sums.map((sum, gate) => [`g${gate}`, `${gate}:${sum}`]))
    return {id, parent, entries, commit: id, tree: id, keys, edits: [], sums, children: new Map()}
  }

  private build(onto: Built, entry: QueuedEntry): Built {
    const known = onto.children.get(entry)
    if (known) return known
    const {mark, touches} = entry.change
    const sums = onto.sums.map((sum, gate) => (!this.setup.paths || touches.includes(gate) ? sum + mark : sum))
    const built = this.prefixOf(extendId(onto.id, entry), onto.id, [...onto.entries, entry], sums)
    onto.children.set(entry, built)
    return built
  }

  private evaluate(): Evaluation & {history: History} {
    const {nowMs} = this.world
    const {attempts, reorders, landed, experience, outcomes} = this
    const ejected = outcomes.filter(Boolean).length
    const recent = {landed: outcomes.length - ejected, ejected}
    const history = {attempts, flakyCases: this.flakyCases, reorders, recent, landed, experience}
    const evaluation = evaluateQueue(this.base, order([...this.queued.values()]), {
      history,
      policy: this.policy,
      nowMs
    })
    let step = evaluation.next()
    while (!step.done) step = evaluation.next(this.build(step.value.onto as Built, step.value.entry as QueuedEntry))
    return {...step.value, history}
  }

  /** Makes the next change to the line or its runs that is called for. Returns whether there was one. */
  private act(view: Evaluation & {history: History}): boolean {
    const {nowMs} = this.world
    const action = nextAction(view.train, view.verdicts)
    if (action?.kind === 'hold') throw new Error('Every run executes every test, so none can be undecided.')
    if (action?.kind === 'reorder') this.move(action.entry.id, action)
    if (action?.kind === 'eject') {
      this.experience = learnFromEjection(this.experience, action.proof.failures.at(-1) as Attempt)
      this.remove(action.entry, true)
      this.world.eject((action.entry as QueuedEntry).change)
    }
    if (action) return true
    const reds = earlyReds(view.odds, view.history, nowMs)
    for (const attempt of reds) this.stop(attempt)
    if (reds.length > 0) return true
    const moves = stepAside(view, view.history, this.policy, nowMs)
    for (const move of moves) this.move(move.id, move)
    return moves.length > 0 || this.land(landable(view.train, view.verdicts, this.policy).at(-1) as Built | undefined)
  }

  private tick(delayMs = DELAYS.startMs.result): void {
    const landedBefore = this.landed.size
    let view = this.evaluate()
    while (this.act(view)) view = this.evaluate()
    const {prefixes, verdicts, history, odds} = view
    const serialGates = new Set(this.setup.serial ? this.policy.gates.map(({name}) => name) : [])
    const {start, cancel} = schedule(prefixes, history, this.policy, {verdicts, serialGates, gateBase: false, odds})
    const stopped = this.runs.underWay.filter(({key}) => cancel.includes(key))
    const hasNewReds = stopped.some(isFailing)
    for (const attempt of stopped) this.stop(attempt)
    for (const key of start)
      this.start(key, verdicts, this.landed.size > landedBefore ? DELAYS.startMs.landing : delayMs)
    this.pruneAttempts(verdicts)
    if (hasNewReds) this.world.after(DELAYS.noticeMs, () => this.tick())
    this.wakeForHolds(verdicts)
  }

  private readonly standingOf = (member: string): Standing =>
    this.present.has(member) ? 'queued' : this.landed.has(member) ? 'landed' : 'left'

  private move(id: string, {why, behind}: Pick<Reorder, 'why' | 'behind'>): void {
    const entry = this.queued.get(id) as QueuedEntry
    entry.reorders = withMove(entry.reorders, {why, behind, atMs: this.world.nowMs})
    this.reorders.set(id, entry.reorders)
  }

  private stop(attempt: Attempt): void {
    this.runs.cancel(attempt)
    attempt.state = isFailing(attempt) ? 'red' : 'dropped'
    attempt.endedAtMs = this.world.nowMs
    this.stoppedAtMs.set(attempt, this.world.nowMs)
  }

  private start(key: string, verdicts: GateVerdict[], delayMs: number): void {
    const gateVerdict = verdicts.find(other => other.key === key)
    if (!gateVerdict) throw new Error(`No prefix has the key ${key}.`)
    const {gate} = gateVerdict
    const prefix = gateVerdict.prefix as Built
    const attempt: Attempt = {
      nonce: key,
      gate,
      key,
      parentKey: verdicts.find(other => other.prefix.id === prefix.parent)?.prefix.keys[gate],
      state: 'pending',
      cases: [],
      flaky: [],
      base: this.base.commit,
      commit: prefix.commit,
      tree: prefix.tree,
      members: prefix.entries.map(formatEntryRef),
      requestedAtMs: this.world.nowMs,
      failedAtMs: undefined,
      endedAtMs: undefined
    }
    const last = this.attempts.findLast(run => run.key === key && run.state !== 'dropped')
    this.attempts.push(attempt)
    const changes = prefix.entries.map(({change}) => change)
    // As on GitHub, only a run's first execution has its failed jobs rerun.
    const kept = (last?.state === 'red' && last.run?.attempt === 1 && last.jobs?.passed) || []
    attempt.run =
      kept.length > 0 && last?.run ? {...last.run, attempt: 2} : {id: String(++this.runCount), attempt: 1, url: ''}
    const waitsForCancel = kept.length > 0 && this.stoppedAtMs.get(last as Attempt) === this.world.nowMs
    this.runs.start(attempt, changes, Number(gate.slice(1)), kept, delayMs + (waitsForCancel ? DELAYS.cancelMs : 0))
    const {length: gates} = this.policy.gates
    if (this.runs.underWay.length > this.policy.maxPrefixes * gates)
      throw new Error('More runs are under way than allowed.')
  }

  private finish(attempt: Attempt): void {
    const {nowMs} = this.world
    const occurrences = flakesSeenIn(attempt, this.attempts)
    if (occurrences.length > 0) {
      this.flakes = withOccurrences(this.flakes, occurrences, attempt.gate, nowMs)
      this.flakyCases = knownFlaky(this.flakes, nowMs)
    }
    this.tick()
  }

  /**
   * The real state also keeps some greens that no prefix needs now. Dropping them here can only cost the train a run.
   */
  private pruneAttempts(verdicts: GateVerdict[]): void {
    const keys = new Set<string | undefined>(verdicts.map(({key}) => key))
    for (const {members, key, parentKey} of this.attempts) {
      if (this.present.has(members.at(-1) ?? '')) keys.add(key).add(parentKey)
    }
    const telling = bearingOnOdds(this.attempts, member => this.present.has(member))
    this.attempts = this.attempts.filter(
      run => isPending(run) || telling.has(run) || (run.state !== 'dropped' && keys.has(run.key))
    )
  }

  private land(prefix: Built | undefined): boolean {
    if (!prefix) return false
    const isProved = (key: string): boolean => this.attempts.some(run => run.key === key && isGreen(run))
    if (!Object.values(prefix.keys).every(isProved)) throw new Error(`The untested prefix ${prefix.id} landed.`)
    for (const entry of prefix.entries) {
      this.remove(entry, false)
      this.landed.add(formatEntryRef(entry))
      this.experience = learnFromLanding(this.experience, this.attempts, formatEntryRef(entry), this.landed)
      this.world.land(entry.change, DELAYS.landMs)
    }
    this.base = this.prefixOf(BASE_ID, undefined, [], prefix.sums)
    return true
  }

  private remove(entry: Entry, isEjected: boolean): void {
    this.queued.delete(entry.id)
    this.reorders.delete(entry.id)
    this.present.delete(formatEntryRef(entry))
    this.outcomes = [...this.outcomes, isEjected].slice(-OUTCOMES_KEPT)
  }

  /** With no run under way no tick follows, so a hold waits for the hourly schedule. */
  private wakeForHolds(verdicts: GateVerdict[]): void {
    const {nowMs} = this.world
    const isHeld =
      this.runs.underWay.length === 0 && verdicts.some(({verdict}) => ['broken', 'inherited'].includes(verdict.kind))
    if (!isHeld || this.queued.size === 0 || this.wakesAtMs > nowMs) return
    const hourMs = 3_600_000
    this.wakesAtMs = (Math.floor(nowMs / hourMs) + 1) * hourMs
    this.world.after(this.wakesAtMs - nowMs, () => this.tick())
  }
}

export function product(setup: Setup): (world: World) => Queue {
  return world => new Train(world, setup).add
}
