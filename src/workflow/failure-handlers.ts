/** Finds the jobs and steps of a workflow that run only after another has failed. */
import {stepsOf, type Step, type Workflow} from './parse.js'

const ON_FAILURE = /\b(failure|cancelled)\s*\(|'(failure|cancelled)'|!=\s*'success'/i
/** `!cancelled()`, `result != 'failure'` and their like ask for the opposite. */
const NEGATED = /!\s*(failure|cancelled|contains)\s*\([^)]*\)|!=\s*'(failure|cancelled)'/gi

const runsOnFailure = (condition = ''): boolean => ON_FAILURE.test(condition.replace(NEGATED, ''))
const asPattern = (name: string): string => name.replace(/\$\{\{.*?\}\}/g, '*')

/** The name under which GitHub lists a step. */
const listedName = ({name, uses, run}: Step): string => name ?? `Run ${uses ?? run?.trim().split('\n')[0] ?? ''}`

/** Patterns for their names. */
export function failureHandlersOf(workflow: Workflow): {jobs: string[]; steps: string[]} {
  const jobs = Object.entries(workflow.jobs).filter(([, job]) => runsOnFailure(job.if))
  const steps = stepsOf(workflow).filter(step => runsOnFailure(step.if))
  return {
    jobs: jobs.map(([id, {name}]) => asPattern(name ?? id)),
    steps: steps.map(step => asPattern(listedName(step)))
  }
}
