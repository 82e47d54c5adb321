/** Tells whether a workflow's runs for different prefixes would share a concurrency group, and so cancel each other. */
import {fill, isFilled, isTrue, type Contexts} from './expressions.js'
import type {Job, Workflow} from './parse.js'
import {trainInputs} from './train-inputs.js'

/** The keys of `github` that differ between the runs of two prefixes, besides `ref`. */
const UNIQUE_TO_A_RUN = ['ref_name', 'sha', 'run_id', 'run_number', 'workflow_ref', 'workflow_sha']
/** Any key of `github` but the event and the branch. */
const OTHER_GITHUB_KEY = /github\.(?!(event_name|ref|ref_name)\b)/

/** The contexts of a run that the train dispatched. `unique` stands for every value that no other run has. */
function dispatchContexts(unique: string): Contexts & {github: object} {
  const inputs = trainInputs(unique, '')
  const ref = `refs/heads/${unique}`
  const github = {
    ...{event_name: 'workflow_dispatch', event: {inputs, ref}, head_ref: '', base_ref: '', ref},
    ...Object.fromEntries(UNIQUE_TO_A_RUN.map(key => [key, unique]))
  }
  return {github, inputs, vars: {}, needs: {}, matrix: {}, strategy: {}}
}

/** False only if the job's `if` rules out a prefix by the event or the branch alone, as a deployment's does. */
function mayRunOnPrefix(job: Job): boolean {
  const {github} = dispatchContexts('train-prefix/run')
  return OTHER_GITHUB_KEY.test(job.if ?? '') || isTrue(job.if, {github}, 'complete') !== false
}

/** A group that cannot be evaluated counts as shared. If that is wrong, the gate is only slower. */
function isShared(group: string): boolean {
  const nameIn = (run: string): string => fill(group, dispatchContexts(run), 'complete')
  return !isFilled(nameIn('one')) || nameIn('one') === nameIn('other')
}

/**
 * Whether one prefix's run could cancel another's. Besides a shared group, a reusable workflow may hide one, and a step
 * may cancel other runs. A file that could not be read has no jobs, and rules nothing out.
 */
export function mayCancelOthers(workflow: Workflow): boolean {
  const jobs = Object.values(workflow.jobs)
  const mayCancel = ({uses, steps}: Job): boolean =>
    uses !== undefined || steps.some(step => /cancel/i.test(`${step.uses} ${step.run}`))
  return jobs.length === 0 || isSerial(workflow) || jobs.some(mayCancel)
}

export function isSerial(workflow: Workflow): boolean {
  const owners = [workflow, ...Object.values(workflow.jobs).filter(mayRunOnPrefix)]
  return owners.some(({concurrency}) => concurrency !== undefined && isShared(concurrency))
}
