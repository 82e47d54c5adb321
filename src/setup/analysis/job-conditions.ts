/** Works out which jobs and steps of a workflow run under which event, following `if`, `needs` and called workflows. */
import type {Checkout} from './checkout.js'
import {allTrue, asWildcard, fill, isTrue, isFilled, type Contexts, type Truth} from '../../workflow/expressions.js'
import {inputsOf, eventContextsOf, type EventContexts} from './event-contexts.js'
import {firesOn, firesOnAnyBranch} from './triggers.js'
import type {Job, Place, Step, Workflow} from '../../workflow/parse.js'

/** GitHub's own limit on nested workflows. It also stops workflows that call each other. */
const DEPTH_MAX = 10

export type EventKind = keyof EventContexts

/** Whether a job or step runs under each event, and the contexts that its expressions see there. */
export interface RunConditions {
  place: Place
  runs(eventKind: EventKind): Truth
  /** Whether it may run today for a writer's pull request that has no labels, before that is merged. */
  runsBeforeMerge(): boolean
  contexts(eventKind: EventKind): Contexts
}

export interface TracedStep extends RunConditions {
  step: Step
}

export interface TracedJob extends RunConditions {
  key: string
  job: Job
  workflow: Workflow
  /** The display name, with `*` for each expression. */
  name: string
  /** The job that calls this one's workflow. */
  caller?: TracedJob
  /** The jobs of the same workflow that this one `needs`. */
  needed(): TracedJob[]
  steps: TracedStep[]
}

function memoized<T>(compute: (eventKind: EventKind) => T): (eventKind: EventKind) => T {
  const known = new Map<EventKind, T | undefined>()
  return eventKind => {
    // Stored as unknown first, so that a cycle of `needs` ends instead of recursing forever.
    if (!known.has(eventKind)) known.set(eventKind, undefined).set(eventKind, compute(eventKind))
    return known.get(eventKind) as T
  }
}

function fillAll(values: Record<string, string>, contexts: Contexts): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fill(value, contexts)]))
}

function withEnv(contexts: Contexts, values: Record<string, string>): Contexts {
  const filled = Object.entries(fillAll(values, contexts))
  const env = Object.fromEntries(filled.map(([name, value]) => [name, isFilled(value) ? value : null]))
  return {...contexts, env: {...contexts.env, ...env}}
}

/** How the outermost workflow starts. */
interface Start {
  contexts(eventKind: EventKind): Contexts
  /** The events under which it runs before a merge. */
  beforeMerge: EventKind[]
}

function traceJobs(workflow: Workflow, start: Start, caller?: TracedJob): TracedJob[] {
  const beforeMerge = (runs: RunConditions['runs']) => (): boolean =>
    start.beforeMerge.some(kind => runs(kind) !== false)
  const jobs: TracedJob[] = Object.entries(workflow.jobs).map(([key, job]) => {
    const needed = (): TracedJob[] => jobs.filter(other => job.needs?.includes(other.key))
    const contexts = (eventKind: EventKind): Contexts => {
      const results = needed()
        .filter(other => other.runs(eventKind) !== undefined)
        .map(other => [other.key, {result: other.runs(eventKind) ? 'success' : 'skipped'}] as const)
      return withEnv(withEnv({...start.contexts(eventKind), needs: Object.fromEntries(results)}, workflow.env), job.env)
    }
    const ignoresSkips = /\b(always|cancelled|failure)\s*\(/i.test(job.if ?? '')
    const runs = memoized(eventKind => {
      const before = [...(caller ? [caller] : []), ...(ignoresSkips ? [] : needed())]
      return allTrue(isTrue(job.if, contexts(eventKind)), ...before.map(other => other.runs(eventKind)))
    })
    const steps = job.steps.map((step, index): TracedStep => {
      const own = memoized(eventKind => withEnv(contexts(eventKind), step.env))
      const place = workflow.at('jobs', key, 'steps', index)
      const stepRuns = memoized(eventKind => allTrue(runs(eventKind), isTrue(step.if, own(eventKind))))
      return {step, place, contexts: own, runs: stepRuns, runsBeforeMerge: beforeMerge(stepRuns)}
    })
    const name = (caller ? `${caller.name} / ` : '') + asWildcard(job.name ?? key)
    const conditions = {runs, runsBeforeMerge: beforeMerge(runs), contexts, place: workflow.at('jobs', key)}
    return {key, job, workflow, name, caller, needed, steps, ...conditions}
  })
  return jobs
}

function expand(checkout: Checkout, traced: TracedJob, beforeMerge: EventKind[], depth: number): TracedJob[] {
  const called = checkout.workflows.find(({path}) => traced.job.uses?.replace(/^[.$]\//, '') === path)
  if (!called || depth >= DEPTH_MAX) return [traced]
  const start = memoized((eventKind): Contexts => {
    const contexts = traced.contexts(eventKind)
    return {
      github: contexts.github ?? {},
      inputs: inputsOf(called.on.workflow_call, fillAll(traced.job.with, contexts))
    }
  })
  return traceJobs(called, {contexts: start, beforeMerge}, traced).flatMap(job =>
    expand(checkout, job, beforeMerge, depth + 1)
  )
}

/** The jobs of a workflow. A job that calls a workflow of this repository is replaced by that workflow's jobs. */
export function trace(checkout: Checkout, workflow: Workflow, inputs: Record<string, string> = {}): TracedJob[] {
  const eventContexts = eventContextsOf(workflow, checkout.facts, inputs)
  const beforeMerge: EventKind[] = ['pull']
  if (firesOn(workflow.on.merge_group, checkout.facts.base)) beforeMerge.push('mergeGroup')
  // To avoid running twice, such a workflow often leaves a writer's branch to `push`, and keeps `pull_request` for forks.
  if (firesOnAnyBranch(workflow.on.push)) beforeMerge.push('forkPull')
  const start = {contexts: (eventKind: EventKind) => eventContexts[eventKind], beforeMerge}
  return traceJobs(workflow, start).flatMap(job => expand(checkout, job, beforeMerge, 0))
}

/** The job of the outermost workflow that is this job, or calls it. */
export const rootOf = (job: TracedJob): TracedJob => (job.caller ? rootOf(job.caller) : job)

/** These jobs, and all that they need, directly or not. */
export function withNeeded(jobs: TracedJob[]): Set<TracedJob> {
  const all = new Set(jobs)
  for (const job of all) for (const other of job.needed()) all.add(other)
  return all
}

/** Whether a job or step may run before a merge today, and certainly does not under this event. */
export const isLostUnder = (traced: RunConditions, eventKind: EventKind): boolean =>
  traced.runsBeforeMerge() && traced.runs(eventKind) === false

/** Whether a job or step may run under one event, and certainly does not under the other. */
export function onlyIn(traced: RunConditions, eventKind: EventKind, other: EventKind): boolean {
  return traced.runs(eventKind) !== false && traced.runs(other) === false
}
