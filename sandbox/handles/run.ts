import {addArtifact, zip} from '../core/artifacts.js'
import type {Artifact, Attempt, Conclusion, Job, Json, Permissions, Run, Step} from '../core/model.js'
import {
  awaitApproval,
  cancelRun,
  deleteRun,
  endJob,
  endRun,
  queueJob,
  rerun,
  reviewRun,
  runContexts,
  startJob
} from '../core/runs.js'
import {expandJob, needsOf, stepName} from '../core/workflow-file.js'
import {executeRun} from '../runner/execute.js'
import type {Machine, StepResult} from '../runner/machine.js'
import {runAction} from '../runner/steps.js'
import {acting, type As} from './person.js'
import type {RepoHandle} from './repo.js'

/** The files of a zip by path, or the bytes to serve as they are, or one file that was uploaded unzipped. */
export type ArtifactContent = Record<string, string | Buffer> | Buffer | string

export interface JobResult {
  name: string
  /** `success` by default. */
  conclusion?: Conclusion
  steps?: Step[]
  artifacts?: Record<string, ArtifactContent>
  continueOnError?: boolean
  /** What its failed step printed, or else the bytes to serve as its whole log. */
  log?: string | Buffer
}

export interface ActionOptions {
  inputs?: Record<string, string | number | boolean>
  env?: Record<string, string>
}

export type RunningAction = Promise<StepResult> & {kill(signal?: NodeJS.Signals): void}

/** The jobs of the run's workflow file. A matrix that another job's output would give stays unexpanded. */
function declaredJobs(run: Run): {key: string; name: string}[] {
  return Object.entries(run.file.jobs).flatMap(([key, job]) => {
    if (JSON.stringify(job.strategy ?? {}).includes('needs.')) return [{key, name: job.name ?? key}]
    return expandJob(key, job, runContexts(run)).map(({name}) => ({key, name}))
  })
}

function upload(job: Job, name: string, content: ArtifactContent): Artifact {
  if (typeof content === 'string') return addArtifact(job, name, Buffer.from(content), 'application/octet-stream')
  return addArtifact(job, name, Buffer.isBuffer(content) ? content : zip(content))
}

export class JobHandle {
  /** This job's `GITHUB_TOKEN`. */
  readonly token: string
  private started?: Machine

  constructor(
    readonly run: RunHandle,
    readonly model: Job,
    permissions?: Permissions
  ) {
    this.token = startJob(model, permissions).value
  }

  get machine(): Machine {
    return (this.started ??= this.run.repo.github.machineFor(this.model))
  }

  /** What a runner gives to an action of this job, but for its inputs and its own files. */
  env(): Record<string, string> {
    return this.machine.actionEnv()
  }

  /** Runs one of this project's actions (`.` is the composite at the root), or the action in an absolute folder. */
  action(name: string, {inputs = {}, env = {}}: ActionOptions = {}): RunningAction {
    const texts = Object.fromEntries(Object.entries(inputs).map(([key, value]) => [key, String(value)]))
    return Object.assign(runAction(this.machine, name, texts, env), {
      kill: (signal?: NodeJS.Signals) => this.machine.kill(signal)
    })
  }

  upload(name: string, content: ArtifactContent): Artifact {
    return upload(this.model, name, content)
  }

  /** Its token dies, and so does whatever it still runs. The run goes on. */
  end(conclusion: Conclusion = 'success'): void {
    endJob(this.model, conclusion)
  }
}

export class RunHandle {
  private execution?: {attempt: Attempt; done: Promise<void>}

  constructor(
    readonly repo: RepoHandle,
    readonly model: Run
  ) {}

  get id(): number {
    return this.model.id
  }

  get workflow(): string {
    return this.model.workflow.path.replace('.github/workflows/', '')
  }

  get event(): string {
    return this.model.event
  }

  get branch(): string {
    return this.model.headBranch
  }

  get sha(): string {
    return this.model.headSha
  }

  get inputs(): Json {
    return this.model.inputs
  }

  get attempt(): number {
    return this.model.latest.number
  }

  get status(): Attempt['status'] {
    return this.model.latest.status
  }

  get conclusion(): Conclusion | null {
    return this.model.latest.conclusion
  }

  /** Of the latest attempt. */
  get jobs(): Job[] {
    return this.model.latest.jobs
  }

  /** `name` is a job's key or shown name; by default, the workflow's first job. Permissions default to the file's. */
  startJob({name, permissions}: {name?: string; permissions?: Permissions} = {}): JobHandle {
    return new JobHandle(this, this.queue(name), permissions)
  }

  /** Runs one job to its end, which takes two seconds. The run stays open. */
  finishJob({name, conclusion = 'success', steps, artifacts = {}, continueOnError = false, log}: JobResult): void {
    const {clock} = this.repo.github
    const running = this.jobs.find(job => job.name === name && job.status === 'in_progress')
    const job = running ?? this.queue(name)
    if (!running) {
      clock.advance(1000)
      startJob(job)
    }
    for (const [artifact, content] of Object.entries(artifacts)) upload(job, artifact, content)
    if (!running && conclusion !== 'skipped') clock.advance(1000)
    Object.assign(job, {steps: steps ?? this.stepsFor(job, conclusion), continueOnError})
    if (typeof log === 'string') job.log = log
    else job.rawLog = log
    endJob(job, conclusion)
  }

  /**
   * Ends the attempt. A conclusion alone goes to every job that has yet to end or, if there are no jobs, to those of the
   * workflow file. A list names the jobs; one that a rerun carried over keeps its result, and one left out succeeds.
   */
  finish(result: Conclusion | {jobs: JobResult[]; conclusion?: Conclusion} = 'success'): void {
    if (this.status === 'completed')
      throw new Error(`Run ${this.id} of ${this.workflow} has already ended as ${this.conclusion}.`)
    if (result === 'startup_failure' || result === 'action_required') return endRun(this.model, result)
    const isList = typeof result === 'object'
    const ended = new Set(this.jobs.filter(job => job.status === 'completed').map(job => job.name))
    const waits = (name: string): boolean => this.jobs.some(job => job.name === name && job.status !== 'completed')
    if (isList) for (const job of result.jobs) if (!ended.has(job.name) || waits(job.name)) this.finishJob(job)
    if (!isList && this.jobs.length === 0)
      for (const {name, key} of declaredJobs(this.model)) queueJob(this.model, name, key)
    for (const job of this.jobs.filter(({status}) => status !== 'completed')) {
      this.finishJob({name: job.name, conclusion: (this.isBlocked(job) && 'skipped') || (isList ? 'success' : result)})
    }
    endRun(this.model, isList ? result.conclusion : result === 'success' && this.jobs.length > 0 ? undefined : result)
  }

  /** Really runs the attempt's jobs, once it is out of its concurrency group's waiting line. */
  execute(): Promise<void> {
    const attempt = this.model.latest
    if (this.execution?.attempt !== attempt)
      this.execution = {attempt, done: Promise.resolve().then(() => executeRun(this.repo.github, this.model))}
    return this.execution.done
  }

  async ended(): Promise<void> {
    await this.repo.github.until(() => this.status === 'completed')
  }

  /** It stays queued, and refuses both cancel and rerun. */
  stick(stuck = true): void {
    this.model.stuck = stuck
  }

  /** A job, by default the first, reaches an environment with required reviewers. It and the run are `waiting`. */
  awaitApproval(name?: string): void {
    awaitApproval(this.queue(name))
  }

  /** Also starts a run that ended as `action_required`. */
  approve({as}: As = {}): void {
    reviewRun(this.model, acting(this.model.repo.hub, as), true)
  }

  reject({as}: As = {}): void {
    reviewRun(this.model, acting(this.model.repo.hub, as), false)
  }

  cancel({as, force = false}: As & {force?: boolean} = {}): void {
    cancelRun(this.model, acting(this.model.repo.hub, as), force)
  }

  /** `all` erases the run's artifacts. */
  rerun(which: 'all' | 'failed', {as}: As = {}): void {
    rerun(this.model, acting(this.model.repo.hub, as), which)
  }

  delete(): void {
    deleteRun(this.model)
  }

  private queue(name: string | undefined): Job {
    const declared = declaredJobs(this.model)
    const match =
      name === undefined
        ? declared[0]
        : (declared.find(job => job.name === name) ?? declared.find(job => job.key === name))
    return queueJob(this.model, match?.name ?? name ?? 'job', match?.key)
  }

  private isBlocked({key = '', status}: Job): boolean {
    const definition = this.model.file.jobs[key]
    if (status !== 'queued' || /always\(|cancelled\(|failure\(/.test(String(definition?.if))) return false
    return this.jobs.some(
      job => needsOf(definition).includes(job.key ?? '') && job.conclusion !== null && job.conclusion !== 'success'
    )
  }

  /** The steps of the workflow file. The last that runs a command takes the job's conclusion. */
  private stepsFor({key = ''}: Job, conclusion: Conclusion): Step[] {
    if (conclusion === 'skipped') return []
    const declared = this.model.file.jobs[key]?.steps ?? [{run: 'tests'}]
    const decisive = Math.max(
      0,
      declared.findLastIndex(step => step.run !== undefined)
    )
    const steps = declared.map((step, index): Step => ({
      name: stepName(step),
      conclusion: index === decisive ? conclusion : 'success'
    }))
    return [{name: 'Set up job', conclusion: 'success'}, ...steps, {name: 'Complete job', conclusion: 'success'}]
  }
}
