/** Finds the workflows and jobs by which a gate is judged. */
import {matchesJob} from '../../policy/patterns.js'
import type {ChecksGate, Gate} from '../../policy/policy.js'
import {stepsOf, type Workflow} from '../../workflow/parse.js'
import {reportersAmong} from './check-names.js'
import type {Checkout} from './checkout.js'
import {trainActionOf} from './installation.js'
import {rootOf, trace, withNeeded, type EventKind, type TracedJob} from './job-conditions.js'
import {pullEventOf} from './triggers.js'

/** How a gate's workflow starts: by a dispatch, for a draft pull request, or for an App's push. */
export type GateStart = Extract<EventKind, 'prefix' | 'draft' | 'prefixPush'>

export interface TracedWorkflow {
  workflow: Workflow
  jobs: TracedJob[]
}

export interface GateWorkflow extends TracedWorkflow {
  start: GateStart
  /** The jobs whose result the gate goes by. */
  counted: TracedJob[]
}

/** The workflows that see a pull request before it is merged. The train's own is not among them. */
export function pullWorkflowsOf(checkout: Checkout): TracedWorkflow[] {
  return checkout.workflows
    .filter(workflow => pullEventOf(workflow, checkout.facts.base) && !stepsOf(workflow).some(trainActionOf))
    .map(workflow => ({workflow, jobs: trace(checkout, workflow)}))
}

/** These jobs, and all whose failure would fail or skip them. */
export function withPrerequisites(named: TracedJob[], all: TracedJob[]): TracedJob[] {
  const chain = (job: TracedJob): TracedJob[] => [job, ...(job.caller ? chain(job.caller) : [])]
  const needed = withNeeded(named.flatMap(chain).flatMap(job => job.needed()))
  return all.filter(job => named.includes(job) || chain(job).some(each => needed.has(each)))
}

export const isListed = (patterns: string[], job: TracedJob): boolean =>
  patterns.some(pattern => matchesJob(pattern, job.name) || matchesJob(pattern, rootOf(job).name))

/** Those of a gate's `checks` that no workflow of this repository reports. */
export function externalChecksOf(checkout: Checkout, names: string[]): string[] {
  const reportersOf = reportersAmong(pullWorkflowsOf(checkout).flatMap(({jobs}) => jobs))
  return names.filter(name => !checkout.workflow(name) && reportersOf(name).length === 0)
}

function checksCoverage(checkout: Checkout, gate: ChecksGate, required: string[]): GateWorkflow[] {
  const workflows = pullWorkflowsOf(checkout)
  const names = gate.checks === 'required' ? required : gate.checks
  const named = names
    .filter(name => !checkout.workflow(name))
    .flatMap(reportersAmong(workflows.flatMap(({jobs}) => jobs)))
  const start: GateStart = gate.via === 'branch' ? 'prefixPush' : 'draft'
  return workflows
    .map(({workflow, jobs}) => {
      const all = names.includes(workflow.file) ? jobs : withPrerequisites(named, jobs)
      return {workflow, jobs, start, counted: all.filter(job => !isListed(gate.mayFail, job))}
    })
    .filter(({counted}) => counted.length > 0)
}

/** Without the base's `required` checks, nothing is known of a gate with `checks: required`. */
export function coverageOf(checkout: Checkout, gate: Gate, required: string[] = []): GateWorkflow[] {
  if (gate.kind === 'checks') return checksCoverage(checkout, gate, required)
  const workflow = gate.kind === 'workflow' && checkout.workflow(gate.workflow)
  if (!workflow) return []
  const jobs = trace(checkout, workflow, gate.inputs)
  return [{workflow, jobs, start: 'prefix', counted: jobs.filter(job => !isListed(gate.mayFail, job))}]
}
