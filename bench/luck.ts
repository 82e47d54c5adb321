/** Draws how long each job takes and what fails in it. Every queue that makes the same try meets the same luck. */
import {normalFrom, pickBy, randomFrom} from './random.js'
import {CHRONIC_TESTS, clockTimeOf, LOGGED, MINUTE_MS, type Change, type Fault, type Workload} from './workloads.js'

/** Job times are log-normal, with this standard deviation of their logarithm. */
const SPREAD = 0.2
const SETUP_MS = 2 * MINUTE_MS
/** How long it takes to retry failed tests inside a job. */
const RETRY_MS = MINUTE_MS
const FLAKE = {
  /** The share that fails the setup. */
  inSetup: 1 / 3,
  /** The share of the rest that hits a chronic test. */
  chronic: 0.8,
  /** The chance that it recurs on another try of the same tree. */
  recurs: 0.1,
  /** The chance that it survives a retry inside the job. */
  survivesRetry: 0.4
}
const RANK_WEIGHTS = Array.from({length: CHRONIC_TESTS}, (_, rank) => 1 / (rank + 1))
/** The chance that a defect which fails half the time passes one of two retries inside the job. */
const SOMETIMES_PASSES_RETRY = 0.75
const OUTAGE = {everyMs: 20 * 60 * MINUTE_MS, lastsMs: 20 * MINUTE_MS}

/** One execution of one job. */
export interface JobOrder {
  /** The changes in the tree that have not landed, in order. */
  changes: readonly Change[]
  /** The last change of the tree, landed or not. Luck is drawn by it. Absent for the base alone. */
  last?: Change
  /** Names the content. */
  tree: string | number
  gate: number
  job: number
  startsAtMs: number
  /** Chronic tests are quarantined, and other failed tests are retried inside the job. */
  hasTools?: boolean
}

export interface FailedTest {
  name: string
  /** Whether its failure can be recognized in the job's log. */
  isLogged: boolean
}

export interface JobOutcome {
  lengthMs: number
  failsSetup: boolean
  tests: FailedTest[]
}

export const hasFailed = ({failsSetup, tests}: JobOutcome): boolean => failsSetup || tests.length > 0

interface Hit {
  fault: Fault
  passesRetry: boolean
}

export interface Outage {
  fromMs: number
  untilMs: number
  gate: number
  job: number
  fault: Fault
}

export class Luck {
  /** In the order of time. */
  outages: Outage[] = []
  private readonly tries = new Map<number, number>()
  /** By tree and job: its latest flake. */
  private readonly flakes = new Map<string, Fault>()
  private readonly jobsInAll: number

  /** Outages are drawn up to `untilMs`. */
  constructor(
    private readonly workload: Workload,
    private readonly seed: number,
    untilMs: number
  ) {
    this.jobsInAll = workload.jobs.reduce((sum, share) => sum + share, 0)
    const random = randomFrom(2 * seed + 1)
    for (let workingMs = 0; ;) {
      workingMs -= Math.log(1 - random()) * OUTAGE.everyMs
      const fromMs = clockTimeOf(workingMs)
      if (fromMs > untilMs) break
      const [gate, job] = [Math.floor(random() * workload.ciMinutes.length), pickBy(workload.jobs, random())]
      const fault = {kind: 'new', name: `outage ${this.outages.length}`, isLogged: random() < LOGGED} as const
      this.outages.push({fromMs, untilMs: fromMs + OUTAGE.lastsMs, gate, job, fault})
    }
  }

  draw(order: JobOrder): JobOutcome {
    const {ciMinutes, jobs} = this.workload
    const {gate, job} = order
    const place = (Number(order.last?.id ?? 0) * ciMinutes.length + gate) * jobs.length + job
    const nth = this.tries.get(place) ?? 0
    this.tries.set(place, nth + 1)
    const random = randomFrom(this.seed, place, nth)
    let lengthMs = Math.round(
      (ciMinutes[gate] ?? 0) * (jobs[job] ?? 0) * MINUTE_MS * Math.exp(SPREAD * normalFrom(random))
    )

    let hits = [...this.flakeIn(order, `flake ${place}.${nth}`, random), ...this.lastingFaults(order, random)]
    if (hits.some(({fault}) => fault.kind === 'setup'))
      return {lengthMs: Math.min(lengthMs, SETUP_MS), failsSetup: true, tests: []}
    if (order.hasTools) {
      hits = hits.filter(({fault}) => fault.kind !== 'chronic')
      if (hits.length > 0) lengthMs += RETRY_MS
      hits = hits.filter(({passesRetry}) => !passesRetry)
    }
    const tests = hits.map(({fault}) => this.testOf(fault, gate, job))
    return {
      lengthMs,
      failsSetup: false,
      tests: tests.filter((test, at) => at === tests.findIndex(({name}) => name === test.name))
    }
  }

  private flakeIn({tree, gate, job}: JobOrder, name: string, random: () => number): Hit[] {
    const {flaky, jobs} = this.workload
    const key = `${tree} ${gate} ${job}`
    let fault: Fault | undefined
    if (random() >= (flaky * (jobs[job] ?? 0)) / this.jobsInAll)
      fault = random() < FLAKE.recurs ? this.flakes.get(key) : undefined
    else if (random() < FLAKE.inSetup) fault = {kind: 'setup'}
    else if (random() < FLAKE.chronic) fault = {kind: 'chronic', rank: pickBy(RANK_WEIGHTS, random())}
    else fault = {kind: 'new', name, isLogged: random() < LOGGED}
    if (!fault) return []
    this.flakes.set(key, fault)
    return [{fault, passesRetry: random() >= FLAKE.survivesRetry}]
  }

  /** Outages and defects. */
  private lastingFaults({changes, gate, job, startsAtMs}: JobOrder, random: () => number): Hit[] {
    const hits = this.outages
      .filter(each => each.fromMs <= startsAtMs && startsAtMs < each.untilMs && each.gate === gate && each.job === job)
      .map(({fault}) => ({fault, passesRetry: false}))
    for (const {defect} of changes) {
      if (defect?.gate !== gate || defect.job !== job || (defect.kind === 'sometimes' && random() < 0.5)) continue
      const passesRetry =
        defect.kind === 'sometimes' ? random() < SOMETIMES_PASSES_RETRY : defect.kind === 'among-others'
      hits.push({fault: defect.fault, passesRetry})
    }
    return hits
  }

  private testOf(fault: Fault, gate: number, job: number): FailedTest {
    if (fault.kind !== 'chronic') return fault as FailedTest
    const isLogged = randomFrom(this.seed, -1, gate, job, fault.rank)() < LOGGED
    return {name: `chronic ${gate}.${job}.${fault.rank}`, isLogged}
  }
}
