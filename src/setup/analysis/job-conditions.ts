/** Works out which jobs and steps of a workflow run under which event, following `if`, `needs` and called workflows. */
import type {Checkout} from './checkout.js'
import {allTrue, asWildcard, fill, isTrue, isFilled, type Contexts, type Truth} from '../../workflow/expressions.js'
import {inputsOf, eventContextsOf, type EventContexts} from './event-contexts.js'
import type {Job, Place, Step, Workflow} from '../../workflow/parse.js'

/** GitHub's own limit on nested workflows. It also stops workflows that call each other. */
const DEPTH_MAX = 10

export type EventKind = keyof EventContexts

/** Whether a job or step runs under each event, and the contexts that its expressions see there. */
export interface RunConditions {
  place: Place
  runs(eventKind: EventKind): Truth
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

function traceJobs(workflow: Workflow, start: (eventKind: EventKind) => Contexts, caller?: TracedJob): TracedJob[] {
  const jobs: TracedJob[] = Object.entries(workflow.jobs).map(([key, job]) => {
    const needed = (): TracedJob[] => jobs.filter(other => job.needs?.includes(other.key))
    const contexts = (eventKind: EventKind): Contexts => {
      const results = needed()
        .filter(other => other.runs(eventKind) !== undefined)
        .map(other => [other.key, {result: other.runs(eventKind) ? 'success' : 'skipped'}] as const)
      return withEnv(withEnv({...start(eventKind), needs: Object.fromEntries(results)}, workflow.env), job.env)
    }
    const ignoresSkips = /\b(always|cancelled|failure)\s*\(/i.test(job.if ?? '')
    const runs = memoized(eventKind => {
      const before = [...(caller ? [caller] : []), ...(ignoresSkips ? [] : needed())]
      return allTrue(isTrue(job.if, contexts(eventKind)), ...before.map(other => other.runs(eventKind)))
    })
    const steps = job.steps.map((step, index): TracedStep => {
      const own = memoized(eventKind => withEnv(contexts(eventKind), step.env))
      const place = workflow.at('jobs', key, 'steps', index)
      return {step, place, contexts: own, runs: eventKind => allTrue(runs(eventKind), isTrue(step.if, own(eventKind)))}
    })
    const name = (caller ? `${caller.name} / ` : '') + asWildcard(job.name ?? key)
    return {key, job, workflow, name, caller, steps, runs, contexts, place: workflow.at('jobs', key)}
  })
  return jobs
}

function expand(checkout: Checkout, traced: TracedJob, depth: number): TracedJob[] {
  const called = checkout.workflows.find(({path}) => traced.job.uses?.replace(/^[.$]\//, '') === path)
  if (!called || depth >= DEPTH_MAX) return [traced]
  const start = memoized((eventKind): Contexts => {
    const contexts = traced.contexts(eventKind)
    return {
      github: contexts.github ?? {},
      inputs: inputsOf(called.on.workflow_call, fillAll(traced.job.with, contexts))
    }
  })
  return traceJobs(called, start, traced).flatMap(job => expand(checkout, job, depth + 1))
}

/** The jobs of a workflow. A job that calls a workflow of this repository is replaced by that workflow's jobs. */
export function trace(checkout: Checkout, workflow: Workflow, inputs: Record<string, string> = {}): TracedJob[] {
  const eventContexts = eventContextsOf(workflow, checkout.facts, inputs)
  return traceJobs(workflow, eventKind => eventContexts[eventKind]).flatMap(job => expand(checkout, job, 0))
}

/** Whether a job or step may run under one event, and certainly does not under the other. */
export function onlyIn(traced: RunConditions, eventKind: EventKind, other: EventKind): boolean {
  return traced.runs(eventKind) !== false && traced.runs(other) === false
}
