import {groupPlace} from '../core/concurrency.js'
import {holds, interpolateAll, valueOf, type Standing} from '../core/expressions.js'
import type {Attempt, Job, Json, Run} from '../core/model.js'
import {endJob, endRun, queueJob, runContexts, startJob, summarize} from '../core/runs.js'
import {expandJob, needsOf, type JobDefinition} from '../core/workflow-file.js'
import type {GitHub} from '../handles/github.js'
import type {Machine} from './machine.js'
import {runSteps} from './steps.js'

/** One attempt of a run, really executed. */
class Execution {
  private readonly attempt: Attempt
  private readonly finished = new Map<string, Promise<void>>()
  private readonly machines = new Map<Job, Machine>()
  private readonly survivesCancel = new Set<Job>()
  private cancelled: false | 'gently' | 'by force' = false

  constructor(
    private readonly github: GitHub,
    private readonly run: Run
  ) {
    this.attempt = run.latest
  }

  async execute(): Promise<void> {
    const {jobs} = this.run.file
    this.attempt.onCancel = force => {
      this.cancelled = force ? 'by force' : this.cancelled || 'gently'
      for (const job of this.attempt.jobs) {
        if (force) endJob(job, 'cancelled')
        else if (!this.survivesCancel.has(job)) this.cancel(job)
      }
    }
    try {
      await Promise.all(Object.keys(jobs).map(key => this.finish(key, [])))
      const conclusion = Object.keys(jobs).length === 0 ? 'startup_failure' : undefined
      endRun(this.run, this.cancelled ? 'cancelled' : conclusion)
    } catch (error) {
      endRun(this.run, 'failure')
      throw error
    }
  }

  private cancel(job: Job): void {
    const machine = this.machines.get(job)
    if (!machine) return endJob(job, 'cancelled')
    if (machine.cancelled) return
    machine.cancelled = true
    machine.kill()
  }

  private jobsOf(key: string): Job[] {
    return this.attempt.jobs.filter(job => job.key === key)
  }

  private finish(key: string, dependents: string[]): Promise<void> {
    const definition = this.run.file.jobs[key]
    if (!definition || dependents.includes(key)) throw new Error(`The job "${key}" is unknown, or needs itself.`)
    if (definition.uses) throw new Error('Reusable workflows are not modelled.')
    const done =
      this.finished.get(key) ??
      Promise.all(needsOf(definition).map(need => this.finish(need, [...dependents, key]))).then(() =>
        this.runKey(key, definition)
      )
    this.finished.set(key, done)
    return done
  }

  /** The status functions look at every job upstream, not only at those named in `needs`. */
  private standing(definition: JobDefinition): Standing {
    const upstream = new Set(needsOf(definition))
    for (const key of upstream) for (const need of needsOf(this.run.file.jobs[key])) upstream.add(need)
    const results = [...upstream].map(key => summarize(this.jobsOf(key)))
    const cancelled = this.cancelled !== false
    return {
      success: !cancelled && results.every(result => result === 'success'),
      failure: results.includes('failure'),
      cancelled
    }
  }

  private async runKey(key: string, definition: JobDefinition): Promise<void> {
    const earlier = this.jobsOf(key)
    const carried = earlier.filter(job => job.status === 'completed')
    if (this.attempt.status === 'completed' || (earlier.length > 0 && carried.length === earlier.length)) return
    const needs = needsOf(definition).map(need => {
      const outputs = Object.fromEntries(this.jobsOf(need).flatMap(job => Object.entries(job.outputs)))
      return [need, {result: summarize(this.jobsOf(need)), outputs}] as const
    })
    const contexts = {...runContexts(this.run), needs: Object.fromEntries(needs)}
    const standing = this.standing(definition)
    const runs = this.cancelled !== 'by force' && holds(definition.if, contexts, standing)
    // A skipped matrix job keeps its unexpanded name.
    const planned =
      runs || !definition.strategy ? expandJob(key, definition, contexts) : [{name: definition.name ?? key, matrix: {}}]
    this.attempt.jobs = this.attempt.jobs.filter(
      job => job.key !== key || carried.includes(job) || planned.some(({name}) => name === job.name)
    )
    const jobs = planned
      .filter(({name}) => !carried.some(job => job.name === name))
      .map(({name, matrix}) => ({job: queueJob(this.run, name, key), matrix}))
    if (!runs) return jobs.forEach(({job}) => endJob(job, this.cancelled ? 'cancelled' : 'skipped'))
    const survives = holds(definition.if, contexts, {...standing, success: false, cancelled: true})
    const failFast = valueOf(definition.strategy?.['fail-fast'], contexts) !== false
    const runOne = async ({job, matrix}: {job: Job; matrix: Json}, index: number): Promise<void> => {
      if (survives) this.survivesCancel.add(job)
      await this.runJob(job, definition, {
        ...contexts,
        matrix,
        strategy: {'job-index': index, 'job-total': jobs.length}
      })
      if (failFast && summarize([job]) === 'failure') for (const sibling of jobs) this.cancel(sibling.job)
    }
    await Promise.all(jobs.map(runOne))
  }

  /** Resolves when the job's concurrency group lets it run, or when it has ended while waiting. */
  private admitted(job: Job, {concurrency}: JobDefinition, contexts: Json): Promise<void> {
    return new Promise(admit => {
      if (!concurrency) return admit()
      const {enter, leave} = groupPlace(this.run.repo, concurrency, contexts, {admit, cancel: () => this.cancel(job)})
      job.cleanups.push(leave, admit)
      enter()
    })
  }

  private async runJob(job: Job, definition: JobDefinition, jobContexts: Json): Promise<void> {
    await this.admitted(job, definition, jobContexts)
    if (job.status === 'completed') return
    const {file} = this.run
    startJob(job)
    const machine = this.github.machineFor(job)
    this.machines.set(job, machine)
    const contexts = {...jobContexts, ...machine.contexts()}
    const env = {...interpolateAll(file.env, contexts), ...interpolateAll(definition.env, contexts)}
    const result = await runSteps(machine, definition.steps ?? [], {
      contexts,
      env,
      defaults: {...file.defaults?.run, ...definition.defaults?.run}
    })
    job.steps = [
      {name: 'Set up job', conclusion: 'success'},
      ...result.steps,
      {name: 'Complete job', conclusion: 'success'}
    ]
    job.outputs = interpolateAll(definition.outputs, result.contexts)
    job.continueOnError = valueOf(definition['continue-on-error'], contexts) === true
    endJob(job, (machine.cancelled && 'cancelled') || (result.failed ? 'failure' : 'success'))
  }
}

export async function executeRun(github: GitHub, run: Run): Promise<void> {
  const attempt = run.latest
  await github.until(() => attempt.status !== 'pending')
  if (attempt.status !== 'completed') await new Execution(github, run).execute()
}
