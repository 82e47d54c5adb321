/** Drives src/train as a tick does, and tells it nothing that a tick could not know. */
import {policyFrom} from '../src/policy/parse.js'
import type {Policy} from '../src/policy/policy.js'
import {failingStreak, isGreen, isPending} from '../src/train/attempts.js'
import {flakesSeenIn, knownFlaky, withOccurrences} from '../src/train/blame/flakes.js'
import type {Flake} from '../src/train/model.js'
import {landable} from '../src/train/landing/landable.js'
import {BASE_ID, extendId, formatEntryRef} from '../src/train/model.js'
import type {Attempt, Entry, GateVerdict, History, Prefix, Reorder} from '../src/train/model.js'
import {order} from '../src/train/admission/order.js'
import {nextAction} from '../src/train/blame/next-action.js'
import {schedule} from '../src/train/planning/schedule.js'
import {evaluateQueue, type Evaluation} from '../src/train/evaluate.js'
import type {Change} from './workloads.js'
import type {Queue, World} from './world.js'
import {DELAYS} from './delays.js'
import {Runs, type Names} from './product-runs.js'

const KEPT = {entryOutcomes: 100, runOutcomes: 200}

export interface Setup {
  verify: Policy['verify']
  /** Each gate declares the files that it reads. */
  paths?: boolean
  /** `reports` by default. */
  names?: Names
  reruns?: number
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
  /** The latest outcomes, a letter each. Entries: `l`anded or `e`jected. Runs: `g`reen or `f`laky. */
  private outcomes = {entries: '', runs: ''}
  private base: Built
  private wakesAtMs = 0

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
    this.policy = policyFrom({gates: Object.fromEntries(gates), verify, reruns, 'max-prefixes': atOnce})
    this.runs = new Runs(world, setup.names ?? 'reports', {
      jobEnded: (_attempt, _job, hasPassed) => void (hasPassed || this.tick()),
      runEnded: attempt => this.finish(attempt)
    })
    this.base = this.prefixOf(BASE_ID, undefined, [], Array<number>(gates.length).fill(0))
  }

  readonly add: Queue = change => {
    const {id} = change
    const request = {id, by: 'writer', atMs: this.world.nowMs, order: 0, priority: false, fixesBase: false}
    const entry = {id, head: id, title: id, message: id, request, after: [], alreadyApplied: [], change, reorders: []}
    this.queued.set(id, entry)
    this.reorders.set(id, entry.reorders)
    this.attempts = this.attempts.filter(
      run => isGreen(run) || isPending(run) || !run.members.includes(formatEntryRef(entry))
    )
    this.tick()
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
    const count = (outcomes: string, letter: string): number => outcomes.length - outcomes.replaceAll(letter, '').length
    const {entries, runs} = this.outcomes
    const [ejected, flakyRuns] = [count(entries, 'e'), count(runs, 'f')]
    const recent = {landed: entries.length - ejected, ejected, greenRuns: runs.length - flakyRuns, flakyRuns}
    const history = {
      attempts: this.attempts,
      flakyCases: knownFlaky(this.flakes, nowMs),
      reorders: this.reorders,
      recent
    }
    const evaluation = evaluateQueue(this.base, order([...this.queued.values()]), {
      history,
      policy: this.policy,
      nowMs
    })
    let step = evaluation.next()
    while (!step.done) step = evaluation.next(this.build(step.value.onto as Built, step.value.entry as QueuedEntry))
    return {...step.value, history}
  }

  private tick(): void {
    let view = this.evaluate()
    for (let action; (action = nextAction(view.train, view.verdicts)); view = this.evaluate()) {
      const entry = action.entry as QueuedEntry
      if (action.kind === 'reorder') {
        entry.reorders.push({why: action.why, behind: action.behind, atMs: this.world.nowMs})
      } else {
        if (action.kind === 'hold') throw new Error('Every run executes every test, so none can be undecided.')
        this.remove(entry, 'e')
        this.world.eject(entry.change)
      }
    }
    const {prefixes, train, verdicts, history} = view
    const serialGates = new Set(this.setup.serial ? this.policy.gates.map(({name}) => name) : [])
    const {start, cancel} = schedule(prefixes, history, this.policy, {verdicts, serialGates, gateBase: false})
    for (const attempt of this.runs.underWay) {
      if (!cancel.includes(attempt.key)) continue
      this.runs.cancel(attempt)
      attempt.state = 'dropped'
    }
    for (const key of start) this.start(key, verdicts)
    this.pruneAttempts(verdicts)
    this.land(landable(train, verdicts, this.policy).at(-1) as Built | undefined)
    this.wakeForHolds(verdicts)
  }

  private start(key: string, verdicts: GateVerdict[]): void {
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
    this.runs.start(attempt, changes, Number(gate.slice(1)), (last?.state === 'red' && last.jobs?.passed) || [])
    const {length: gates} = this.policy.gates
    if (this.runs.underWay.length > this.policy.maxPrefixes * gates)
      throw new Error('More runs are under way than allowed.')
  }

  private finish(attempt: Attempt): void {
    const {nowMs} = this.world
    if (isGreen(attempt)) {
      const earlier = failingStreak(this.attempts.filter(run => run !== attempt && run.key === attempt.key))
      this.outcomes.runs = `${this.outcomes.runs}${'f'.repeat(earlier.length)}g`.slice(-KEPT.runOutcomes)
      const occurrences = flakesSeenIn(attempt, this.attempts)
      if (occurrences.length > 0) this.flakes = withOccurrences(this.flakes, occurrences, attempt.gate, nowMs)
    }
    this.tick()
  }

  /**
   * The real state also keeps some greens that no prefix needs now. Dropping them here can only cost the train a run.
   */
  private pruneAttempts(verdicts: GateVerdict[]): void {
    const keys = new Set<string | undefined>(verdicts.map(({key}) => key))
    for (const {members, key, parentKey} of this.attempts) {
      if (this.queued.has(members.at(-1)?.split('@')[0] ?? '')) keys.add(key).add(parentKey)
    }
    this.attempts = this.attempts.filter(run => isPending(run) || (run.state !== 'dropped' && keys.has(run.key)))
  }

  private land(prefix: Built | undefined): void {
    if (!prefix) return
    const isProved = (key: string): boolean => this.attempts.some(run => run.key === key && isGreen(run))
    if (!Object.values(prefix.keys).every(isProved)) throw new Error(`The untested prefix ${prefix.id} landed.`)
    for (const entry of prefix.entries) {
      this.remove(entry, 'l')
      this.world.land(entry.change, DELAYS.landMs)
    }
    this.base = this.prefixOf(BASE_ID, undefined, [], prefix.sums)
    if (this.queued.size > 0) this.world.after(DELAYS.landMs, () => this.tick())
  }

  private remove({id}: QueuedEntry, outcome: 'l' | 'e'): void {
    this.queued.delete(id)
    this.reorders.delete(id)
    this.outcomes.entries = (this.outcomes.entries + outcome).slice(-KEPT.entryOutcomes)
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
