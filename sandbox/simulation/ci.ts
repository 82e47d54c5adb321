import type {Attempt, Conclusion, Run} from '../core/model.js'
import {endRun} from '../core/runs.js'
import type {JobResult, RunHandle} from '../handles/run.js'
import {HOUR, MINUTE, SECOND} from './agenda.js'
import {contentFor, failuresIn} from './content.js'
import {OtherCi} from './other-ci.js'
import type {GatePlan} from './plan.js'
import {comparedWith, selectTests} from './selection.js'
import type {Site} from './site.js'

/** What really happened in one execution of a gate. */
export interface Outcome {
  gate: GatePlan
  commit: string
  requestedAtMs: number
  isGreen: boolean
  /** Its jobs passed, and it left no report or an empty one. That looks like a run with no test to run. */
  seemsTestless?: boolean
  /** When it first went wrong, for whatever reason. */
  failedAtMs?: number
  /** The files that made tests fail. */
  culprits: string[]
  /** It went wrong by bad luck of its own, as opposed to its content or an outage that every run met. */
  isUnlucky: boolean
}

/** An attempt of a workflow's run. */
export interface Trial extends Outcome {
  run: RunHandle
}

/** Ways in which a run proves nothing. Those that end well hide whatever is wrong with the content. */
const MISHAPS = {
  ofAnyJob: ['job skipped', 'runner lost'],
  ofReruns: ['step skipped on a rerun'],
  ofReports: ['record missing', 'record empty', 'record cut short', 'failure swallowed']
} as const
type Mishap = (typeof MISHAPS)[keyof typeof MISHAPS][number]

/** The job that the policy lets fail, and that always does. */
export const CANARY = 'canary'
/** A job whose tests always pass, and whose report the policy names by a pattern of its own. */
export const EXTRA = 'extra'

interface TestResults {
  executed: string[]
  failed: string[]
}

/** A control that has one parent, where a prefix has the base and itself. */
const isRevert = ({repo}: Site, run: RunHandle): boolean => repo.model.git.commit(run.sha).parents.length === 1

function junit({executed, failed}: TestResults): string {
  const cases = executed.map(name => `<testcase name="${name}">${failed.includes(name) ? '<failure/>' : ''}</testcase>`)
  return `<testsuite>${cases.join('')}</testsuite>`
}

/** The runners of the gates. They judge the content that a run was given, and keep the truth about every run. */
export class Ci {
  readonly trials: Trial[] = []
  /** Those of a CI outside Actions. */
  readonly builds: Outcome[] = []
  /** When a gate's run could not be started, because its dispatch failed. */
  readonly unstarted: number[] = []
  /** Every run that is asked for in this time fails. */
  outage = {fromMs: 0, untilMs: 0}
  /** Whether a run may wait for over an hour, which no gate's `timeout` forbids. */
  mayWait = false
  private readonly green = new Set<string>()
  private readonly disowned = new WeakSet<Run>()
  private readonly seen = new WeakSet<Attempt>()
  /** By run: the jobs whose last execution really passed. */
  private readonly passed = new WeakMap<Run, Set<string>>()

  private readonly other?: OtherCi

  constructor(private readonly site: Site) {
    const elsewhere = site.plan.gates.filter(({via}) => via === 'branch')
    if (elsewhere.length > 0) this.other = new OtherCi(site, elsewhere)
    site.world.observers.push(({route, status, body}) => {
      const isOfGate = route.endsWith('/dispatches') && String(body.ref).includes('train-prefix/')
      if (isOfGate && status !== 200) this.unstarted.push(site.world.github.hub.now())
    })
  }

  get outcomes(): Outcome[] {
    return [...this.trials, ...this.builds]
  }

  pass(outcome: Outcome): void {
    outcome.isGreen = true
    this.green.add(contentFor(this.site, outcome.gate, outcome.commit))
  }

  isGreen(gate: GatePlan, commit: string): boolean {
    return this.green.has(contentFor(this.site, gate, commit))
  }

  /** Notes that a run was spoiled from outside. */
  spoil(run: RunHandle): void {
    for (const trial of this.trials.filter(each => each.run === run)) this.fail(trial, true)
  }

  /** Notes that a run's result, whatever it is, must not be used. */
  disown(run: RunHandle): void {
    this.disowned.add(run.model)
  }

  /** Gives runners to the runs that have been queued. */
  notice(): void {
    const {repo, plan, world} = this.site
    this.other?.notice()
    for (const model of repo.model.runs) {
      if (model.latest.status !== 'queued' || this.seen.has(model.latest)) continue
      this.seen.add(model.latest)
      const gate = plan.gates.find(({name}) => model.workflow.path.endsWith(`/${name}.yml`))
      if (!gate) continue
      const run = repo.run(model.id)
      const requestedAtMs = model.latest.startedAt
      const trial = {gate, run, commit: model.sha, requestedAtMs, isGreen: false, culprits: [], isUnlucky: false}
      this.trials.push(trial)
      if (world.strikes('run stuck in the queue', 0.04)) this.stick(trial)
      else if (this.mayWait && world.strikes('run waits', 0.1)) this.wait(trial)
      else this.later(run, world.random.between(2, 15) * SECOND, () => this.begin(trial))
    }
  }

  private later(run: RunHandle, delayMs: number, act: () => void): void {
    const attempt = run.model.latest
    this.site.world.agenda.after(delayMs, () => attempt.status !== 'completed' && act())
  }

  fail(trial: Outcome, isUnlucky: boolean): void {
    trial.failedAtMs ??= this.site.world.github.hub.now()
    trial.isUnlucky ||= isUnlucky
  }

  private stick(trial: Trial): void {
    trial.run.stick()
    this.fail(trial, true)
    // Nothing can cancel it, so GitHub has to drop it in the end.
    this.later(trial.run, 30 * MINUTE, () => {
      endRun(trial.run.model, 'cancelled')
      trial.run.stick(false)
    })
  }

  /** For a runner, or for an approval. */
  private wait(trial: Trial): void {
    const {run} = trial
    const {random} = this.site.world
    const needsApproval = run.attempt === 1 && random.chance(0.5)
    if (needsApproval) run.awaitApproval()
    this.later(run, random.between(50, 80) * MINUTE, () => {
      if (needsApproval) run.approve()
      this.begin(trial)
    })
  }

  private hang(trial: Trial): void {
    this.fail(trial, true)
    // GitHub ends any job after six hours. A run whose branch is still there is left for the train to cancel.
    this.later(trial.run, 6 * HOUR, () => {
      if (!this.site.repo.refs()[`refs/heads/${trial.run.branch}`]) endRun(trial.run.model, 'cancelled')
    })
  }

  private begin(trial: Trial): void {
    const {world, controller} = this.site
    const {run, gate} = trial
    if (run.attempt === 1 && world.strikes('run fails to start', 0.03)) {
      this.fail(trial, true)
      run.finish('startup_failure')
      return controller.runEnded()
    }
    const names = run.attempt === 1 ? gate.jobs : run.jobs.filter(job => job.status === 'queued').map(job => job.name)
    const passed = this.passed.get(run.model) ?? new Set<string>()
    this.passed.set(run.model, passed)
    for (const name of names) {
      passed.delete(name)
      run.startJob({name})
      if (run.branch.startsWith('train-prefix/') && world.strikes('run hangs', 0.02)) this.hang(trial)
      else this.later(run, world.random.between(15, 70) * SECOND, () => this.endJob(trial, name, passed))
    }
  }

  private endJob(trial: Trial, name: string, passed: Set<string>): void {
    const {world, controller} = this.site
    const {run, gate} = trial
    const tests =
      name === 'test'
        ? this.test(trial, comparedWith(this.site, gate, run))
        : {executed: [name], failed: name === CANARY ? [name] : []}
    const {failed} = tests
    const hasReport = gate.hasRecords && ['test', EXTRA, CANARY].includes(name) && tests.executed.length > 0
    // A skip on a draft is judged by the entries' own runs. Where those skip too, or there are none, it is excused.
    const maySkip = !gate.via || (/^train-prefix\/.*\/pr-/.test(run.branch) && !isRevert(this.site, run))
    // After a lost runner nothing has shown that the step matters, so no train could mind that a rerun skips it.
    const steps = run.model.attempts
      .slice(0, -1)
      .flatMap(({jobs}) => jobs.flatMap(job => (job.name === name ? job.steps : [])))
    const hasFailedBefore = gate.via ? steps.some(({conclusion}) => conclusion === 'failure') : run.attempt > 1
    const mishaps = [
      ...MISHAPS.ofAnyJob.filter(kind => kind !== 'job skipped' || maySkip),
      ...(name === 'test' && hasFailedBefore && failed.length > 0 ? MISHAPS.ofReruns : []),
      ...(name === 'test' && hasReport ? MISHAPS.ofReports : [])
    ]
    // Other people's reruns of a real failure are rare, so more of them go wrong.
    const failingRate = run.attempt > 1 && run.model.latest.by.kind === 'user' ? 0.5 : 0.1
    const mishap = (name === CANARY ? [] : mishaps).find(
      kind =>
        (kind !== 'failure swallowed' || failed.length > 0) &&
        world.strikes(kind, failed.length > 0 ? failingRate : 0.02)
    )
    const result = {...resultOf(name, gate, tests, mishap), log: logOf(run, tests)}
    const isUploaded = hasReport && !world.github.quirks.artifactQuotaFull
    run.finishJob(isUploaded ? result : {...result, artifacts: {}})
    if (mishap ?? (hasReport && !isUploaded && name !== CANARY)) this.fail(trial, true)
    else if (failed.length === 0 || name === CANARY) passed.add(name)
    if (mishap === 'record missing' || mishap === 'record empty') trial.seemsTestless = true
    const outcome = failed.join() || (tests.executed.length > 0 ? 'passes' : 'has nothing to run')
    world.note(`${run.branch} ${run.attempt} ${name}: ${mishap ?? ''} ${outcome}`)
    // A gate that names its checks does not wait for a job that may fail.
    const isMet = gate.jobs.every(job => job === CANARY || passed.has(job)) && !this.disowned.has(run.model)
    if (isMet && Array.isArray(gate.policy.checks) && run.branch.startsWith('train-prefix/')) this.pass(trial)
    if (run.jobs.some(job => job.status !== 'completed')) return
    endRun(run.model)
    trial.isGreen ||= gate.jobs.every(job => passed.has(job)) && !this.disowned.has(run.model)
    trial.seemsTestless &&= run.jobs.every(job => job.conclusion === 'success' || job.name === CANARY)
    // A gate that goes by checks may never land on a pull request's own run.
    if (trial.isGreen && (!gate.via || run.branch.startsWith('train-prefix/'))) this.pass(trial)
    if (!trial.isGreen) this.fail(trial, trial.failedAtMs === undefined)
    controller.runEnded()
  }

  /** `since` is the commit that the gate's selection of tests compares with. */
  test(trial: Outcome, since?: string): TestResults {
    const {world} = this.site
    const executed = selectTests(this.site, trial.gate, trial.commit, since)
    if (executed.length === 0) return {executed, failed: []}
    const failures = failuresIn(this.site, trial.gate, trial.commit).filter(({test}) => executed.includes(test))
    const isOut = this.outage.fromMs <= trial.requestedAtMs && trial.requestedAtMs < this.outage.untilMs
    const flakes = world.strikes('flaky test', 0.12) ? [`flaky-${world.random.between(1, 3)}`] : []
    const failed = [...failures.map(({test}) => test), ...(isOut ? ['outage'] : []), ...flakes]
    trial.culprits = failures.flatMap(({files}) => files)
    if (failed.length > 0) this.fail(trial, flakes.length > 0)
    return {executed, failed}
  }
}

/** A pull request writes its own log, so every second one lies. That takes nothing from the world's random numbers. */
function logOf({id, attempt}: RunHandle, {failed}: TestResults): string {
  const lies = [[], ['flaky-1'], ['outage'], [`invented-${id}`]]
  const named = lies[(id + attempt) % (2 * lies.length)] ?? failed
  return named.map((test, index) => `not ok ${index + 1} - ${test}\n`).join('')
}

function resultOf(name: string, {selects}: GatePlan, tests: TestResults, mishap: Mishap | undefined): JobResult {
  const skipsStep = {name, steps: [{name: 'Run', conclusion: 'skipped' as const}]}
  if (!mishap && tests.executed.length === 0 && selects?.what === 'step') return skipsStep
  const filed = (conclusion: Conclusion, xml: string): JobResult => ({
    name,
    conclusion,
    artifacts: {[name === EXTRA ? EXTRA : `junit-${name}`]: {'report.xml': xml}}
  })
  switch (mishap) {
    case 'job skipped':
      return {name, conclusion: 'skipped'}
    case 'runner lost':
      return {name, conclusion: 'failure', steps: []}
    case 'step skipped on a rerun':
      return skipsStep
    case 'record empty':
      return filed('success', junit({executed: [], failed: []}))
    case 'record missing':
      return {name}
    case 'record cut short':
      return filed('success', junit(tests).slice(0, 32))
    default:
      return filed(tests.failed.length > 0 && !mishap ? 'failure' : 'success', junit(tests))
  }
}
