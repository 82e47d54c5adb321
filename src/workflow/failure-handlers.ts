/** Finds the jobs and steps of a workflow that a green run may skip: they run only after a failure or a cache miss. */
import type {Step, Workflow} from './parse.js'

const ON_FAILURE = /\b(failure|cancelled)\s*\(|'(failure|cancelled)'|!=\s*'success'/i
/** `!cancelled()`, `result != 'failure'` and their like ask for the opposite. */
const NEGATED = /!\s*(failure|cancelled|contains)?\s*\((\(\)|[^)])*\)|!=\s*'(failure|cancelled)'/gi
/** `success() || failure()` and its like run after a success too. */
const ON_SUCCESS_TOO = /(success\(\)|==\s*'success')[\s)]*\|\||\|\|[\s(]*(success\(\)|[\w.-]+\s*==\s*'success')/i
const ON_CACHE_MISS = /^[\s${}()!]*steps\.[\w-]+\.outputs\.cache-hit[\s!=]*('?(true|false)'?)?[\s})]*$/

const runsOnFailure = (condition = ''): boolean =>
  ON_FAILURE.test(condition.replace(NEGATED, '')) && !ON_SUCCESS_TOO.test(condition)
const asPattern = (name: string): string => name.replace(/\$\{\{.*?\}\}/g, '*')

/** The name under which GitHub lists a step. */
export const listedName = ({name, uses, run}: Step): string => name ?? `Run ${uses ?? run?.trim().split('\n')[0] ?? ''}`

/** A step that a cache stands in for, such as an install. A job's last step prepares nothing, so it may be the test. */
const fillsCache = (step: Step, steps: readonly Step[]): boolean =>
  ON_CACHE_MISS.test(step.if ?? '') && step !== steps.at(-1)

/** Patterns for their names. */
export function failureHandlersOf(workflow: Workflow): {jobs: string[]; steps: {job: string; step: string}[]} {
  const jobs = Object.entries(workflow.jobs).map(([id, job]) => ({...job, name: asPattern(job.name ?? id)}))
  return {
    jobs: jobs.filter(job => runsOnFailure(job.if)).map(({name}) => name),
    steps: jobs.flatMap(({name, steps}) =>
      steps
        .filter(step => runsOnFailure(step.if) || fillsCache(step, steps))
        .map(step => ({job: name, step: asPattern(listedName(step))}))
    )
  }
}
