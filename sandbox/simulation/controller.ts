import type {Attempt, Job} from '../core/model.js'
import {endRun} from '../core/runs.js'
import type {JobHandle, RunHandle} from '../handles/run.js'
import type {StepResult} from '../runner/machine.js'
import {HOUR, MINUTE, SECOND, type Task} from './agenda.js'
import {runStep, type StepName} from './engine.js'
import {TRAIN_APP} from './logins.js'
import {CONTROLLER, jobsOfTick} from './plan.js'
import type {Site} from './site.js'
import type {Step} from './world.js'

const STEPS: StepName[] = ['build-train', 'verdict', 'land']
/** The age at which a job stops waiting for runs. Its later sleeps have a purpose, such as saving the state. */
const POLLS_END_MS = 10 * MINUTE

/** The runners of the train's own workflow, and the events that wake it. */
export class Controller {
  ticks = 0
  /** Each is told how every step has ended. */
  readonly listeners: ((step: Step, result: StepResult) => void)[] = []
  /** Each is called just before the first step of a tick. */
  readonly beforeTick: ((job: Job) => void)[] = []
  private readonly seen = new WeakSet<Attempt>()

  private readonly token?: string

  constructor(private readonly site: Site) {
    if (site.plan.hasApp) this.token = site.world.github.appToken(TRAIN_APP)
    site.world.every(HOUR, () => this.wake())
  }

  /** An event that starts the workflow, if GitHub delivers it. */
  wake(): void {
    const {world, repo} = this.site
    if (world.strikes('event dropped', 0.25)) return
    const dispatch = (): unknown => repo.dispatch(CONTROLLER, {as: 'admin'})
    world.agenda.after(world.random.between(1, 10) * SECOND, dispatch)
    if (world.strikes('event repeated', 0.15)) world.agenda.after(world.random.between(1, 20) * SECOND, dispatch)
  }

  runEnded(): void {
    if (!this.site.plan.waits) this.wake()
  }

  /** Gives runners to the runs that have been queued. */
  notice(): void {
    const {repo, world, plan} = this.site
    for (const {latest: attempt, workflow, id} of repo.model.runs) {
      if (attempt.status !== 'queued' || this.seen.has(attempt) || !workflow.path.endsWith(CONTROLLER)) continue
      this.seen.add(attempt)
      this.ticks++
      const run = repo.run(id)
      const jobs = jobsOfTick(plan)
      // A rerun starts with the first job that it repeats.
      const first = jobs.findIndex(name => !run.jobs.some(job => job.name === name && job.status === 'completed'))
      if (world.strikes('tick dropped', 0.04)) world.agenda.after(SECOND, () => endRun(run.model, 'cancelled'))
      else this.startJob(run, attempt, jobs.slice(first))
    }
  }

  private startJob(run: RunHandle, attempt: Attempt, [name, ...rest]: string[]): void {
    const {world} = this.site
    if (!name) return endRun(run.model)
    const isLate = world.strikes('runner comes late', 0.05)
    world.agenda.after(isLate ? world.random.between(1, 5) * MINUTE : world.random.between(2, 8) * SECOND, () => {
      if (attempt.status === 'completed') return
      const steps = STEPS.filter(step => name === 'tick' || step === name)
      const twice = steps.flatMap(step => (world.strikes('step run twice', 0.04) ? [step, step] : [step]))
      const job = run.startJob({name})
      const done = (succeeded: boolean): void => {
        if (attempt.status === 'completed') return
        job.end(succeeded ? 'success' : 'failure')
        if (succeeded) this.startJob(run, attempt, rest)
        else endRun(run.model)
      }
      const setupMs = world.strikes('job set up slowly', 0.15) ? world.random.between(1, 9) * MINUTE : 0
      world.agenda.after(setupMs, () => this.runSteps(job, twice, done))
    })
  }

  private runSteps(job: JobHandle, [name, ...rest]: StepName[], done: (succeeded: boolean) => void): void {
    const {world} = this.site
    if (!name) return done(true)
    if (name === 'build-train') this.beforeTick.forEach(act => act(job.model))
    world.agenda.spawn(
      task => this.runStep(job, name, task),
      ({exitCode, outputs}) => {
        // A workflow of separate jobs has no second build-train.
        const startsMore = outputs['runs-wanted'] === 'true' && job.model.name === 'tick'
        if (exitCode === 0) return this.runSteps(job, startsMore ? [...rest, 'build-train'] : rest, done)
        // GitHub takes a while to notice that a runner is gone.
        world.agenda.after(exitCode === null ? world.random.between(1, 60) * SECOND : 0, () => done(false))
      }
    )
  }

  private async runStep(job: JobHandle, name: StepName, inner: Task): Promise<StepResult> {
    const {world, plan} = this.site
    const wait = async (ms: number): Promise<void> => {
      await inner.wait(ms)
      world.step = step
    }
    const step: Step = {name, site: this.site, job: job.model, task: {wait}, kill: () => running.kill()}
    world.step = step
    // A sleep may last longer than was asked. Long ones for a step that only polls save most of a seed's requests.
    let sleeps = 0
    const isYoung = (): boolean => world.nowMs - job.model.startedAt < POLLS_END_MS
    const isPolling = (): boolean => name === 'verdict' && isYoung() && !world.github.requests.at(-1)?.write
    const sleep = (ms: number): Promise<void> => wait(Math.max(ms, isPolling() ? ++sleeps * 20 * SECOND : 0))
    const running = runStep(
      job,
      name,
      {wait: plan.waits ? '10m' : 0, ...(this.token && {token: this.token})},
      {sleep, onTimer: act => (step.onTimer = act)}
    )
    const result = await running
    const said = result.log.trimEnd().replace(/^(?=.)/gm, '             ')
    world.note(`${name} of ${job.run.id} ends: ${result.outputs.status ?? 'killed'}${said && `\n${said}`}`)
    for (const listener of this.listeners) listener(step, result)
    return result
  }
}
