/** The train's CI runs in the benchmark. It does what the GitHub ports do: it turns the ends of jobs into attempts. */
import {digestOf} from '../src/train/coverage.js'
import {stepCaseId} from '../src/train/evidence.js'
import type {Attempt, FailedCase, JobFailure, JobResults} from '../src/train/model.js'
import {DELAYS} from './delays.js'
import {hasFailed, type JobOutcome} from './luck.js'
import type {Change} from './workloads.js'
import type {Job, World} from './world.js'

/** Where the names of failed tests come from. With `jobs`, a failure shows only its job and step. */
export type Names = 'reports' | 'logs' | 'jobs'

export interface RunListener {
  /** A job has ended, and the run goes on. */
  jobEnded(attempt: Attempt, before: JobResults | undefined): void
  runEnded(attempt: Attempt): void
}

export class Runs {
  /** Every run executes every test. The greens share this record, which lists each case once it has failed anywhere. */
  private readonly everyCase = {passed: [] as string[], missed: [], isWhole: true}
  private readonly jobs = new Map<Attempt, Job[]>()

  constructor(
    private readonly world: World,
    private readonly names: Names,
    private readonly listener: RunListener
  ) {}

  get underWay(): Attempt[] {
    return [...this.jobs.keys()]
  }

  /** `kept` are the jobs that a rerun need not repeat. */
  start(attempt: Attempt, changes: readonly Change[], gate: number, kept: JobResults['passed'], delayMs: number): void {
    const {world} = this
    attempt.jobs = {passed: kept, failed: []}
    const toRun = [...world.workload.jobs.keys()].filter(job => !kept.some(other => other.job === `job ${job}`))
    let left = toRun.length
    const unseen: (() => void)[] = []
    const startJob = (job: number): Job =>
      world.start({changes, tree: attempt.key, gate, job, startsAtMs: world.nowMs + delayMs}, outcome => {
        const [name, endedAtMs] = [`job ${job}`, world.nowMs]
        unseen.push(() => this.enter(attempt, name, outcome, endedAtMs))
        if (--left === 0) {
          for (const enter of unseen.splice(0)) enter()
          return this.finish(attempt)
        }
        world.after(DELAYS.noticeMs, () => {
          if (!this.jobs.has(attempt)) return
          const before = attempt.jobs
          unseen.shift()?.()
          this.listener.jobEnded(attempt, before)
        })
      })
    this.jobs.set(attempt, toRun.map(startJob))
  }

  cancel(attempt: Attempt): void {
    for (const job of this.jobs.get(attempt) ?? []) job.cancel()
    this.jobs.delete(attempt)
  }

  private enter(attempt: Attempt, job: string, outcome: JobOutcome, atMs: number): void {
    const {passed, failed} = attempt.jobs as JobResults
    if (!hasFailed(outcome)) return void (attempt.jobs = {passed: [...passed, {job, ms: outcome.lengthMs}], failed})
    const step = outcome.failsSetup ? 'Set up' : 'Test'
    const isRead = this.names === 'reports' || (this.names === 'logs' && outcome.tests.some(({isLogged}) => isLogged))
    const tests = outcome.tests
      .filter(({isLogged}) => isRead && (isLogged || this.names === 'reports'))
      .map(({name}) => name)
    const failure: JobFailure = {job, step, tests, isFromLog: this.names === 'logs', atMs}
    const jobCase: FailedCase = {id: stepCaseId(job, step), job, step}
    const cases = this.names === 'reports' && tests.length > 0 ? tests.map(id => ({id})) : [jobCase]
    attempt.jobs = {passed, failed: [...failed, failure]}
    attempt.cases = [...attempt.cases, ...cases]
    attempt.failedAtMs ??= atMs
    const known = this.everyCase.passed
    known.push(...cases.map(({id}) => digestOf(id)).filter(digest => !known.includes(digest)))
  }

  private finish(attempt: Attempt): void {
    this.jobs.delete(attempt)
    attempt.endedAtMs = this.world.nowMs
    attempt.state = attempt.cases.length > 0 ? 'red' : 'green'
    if (attempt.state === 'green') attempt.ran = this.everyCase
    this.listener.runEnded(attempt)
  }
}
