/** The CI runs of a modelled peer, one for each tree. A peer keeps the jobs that passed, and repeats only the others. */
import {hasFailed} from './luck.js'
import type {Change} from './workloads.js'
import type {Job, World} from './world.js'

/** A run is cancelled to repeat a failed setup at once, if that job takes this share of the CI time or more. */
const WORTH_CANCELLING = 0.5

export interface RunRules {
  startMs: number
  /** How long it takes to see a failed job while its run goes on. */
  noticeMs: number
  /** How often a failed setup is repeated before it counts. */
  setupRetries: number
  /** Chronic tests are quarantined, and other failed tests are retried inside the job. */
  hasTools: boolean
}

interface JobRecord {
  last?: 'passed' | 'setup' | 'tests'
  failures: number
  running?: Job
}

export class TreeRun {
  private readonly jobs: JobRecord[]

  constructor(
    private readonly world: World,
    private readonly rules: RunRules,
    private readonly tree: number,
    private readonly changes: readonly Change[],
    private readonly onNews: () => void
  ) {
    this.jobs = world.workload.jobs.map(() => ({failures: 0}))
  }

  get isGreen(): boolean {
    return this.jobs.every(({last}) => last === 'passed')
  }

  /** The most failures that count of any job that has not passed. */
  get reds(): number {
    const counted = ({last, failures}: JobRecord): number =>
      last === 'passed' || (last === 'setup' && failures <= this.rules.setupRetries) ? 0 : failures
    return Math.max(...this.jobs.map(counted))
  }

  private get isRunning(): boolean {
    return this.jobs.some(({running}) => running)
  }

  /** Starts the jobs that have not passed. GitHub allows that only once the run has ended or been cancelled. */
  advance(): void {
    const {world, rules, tree, changes} = this
    const shares = world.workload.jobs
    const isLostTime = ({last, running}: JobRecord, job: number): boolean =>
      last === 'setup' && !running && (shares[job] ?? 0) >= WORTH_CANCELLING
    if (this.jobs.some(isLostTime)) this.cancel()
    if (this.isRunning) return
    this.jobs.forEach((record, job) => {
      if (record.last === 'passed') return
      const order = {changes, tree, gate: 0, job, startsAtMs: world.nowMs + rules.startMs, hasTools: rules.hasTools}
      record.running = world.start(order, outcome => {
        record.running = undefined
        record.last = hasFailed(outcome) ? (outcome.failsSetup ? 'setup' : 'tests') : 'passed'
        if (hasFailed(outcome)) record.failures++
        if (!this.isRunning) this.onNews()
        else if (hasFailed(outcome)) world.after(rules.noticeMs, this.onNews)
      })
    })
  }

  cancel(): void {
    for (const record of this.jobs) {
      record.running?.cancel()
      record.running = undefined
    }
  }
}
