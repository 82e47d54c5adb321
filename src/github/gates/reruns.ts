/** Reads the executions of a run that someone other than the train has rerun. */
import type {Rerun} from '../../ports.js'
import type {Run} from '../../train/model.js'
import type {Api} from '../api/client.js'
import {ApiError} from '../api/errors.js'
import {fetchJobs, runSchema, toRun, type Job, type WorkflowRun} from './runs.js'

/** One execution of the run whose latest is given. */
export async function fetchExecution(api: Api, latest: WorkflowRun, number: number): Promise<WorkflowRun> {
  if (number === latest.run_attempt) return latest
  const params = {run_id: latest.id, attempt_number: number}
  return api.get('GET /actions/runs/{run_id}/attempts/{attempt_number}', params, runSchema)
}

/** The execution that follows `number`. They are taken one at a time, so that no failure is passed over. */
export async function fetchRerunAfter(api: Api, latest: WorkflowRun, number: number): Promise<Rerun | undefined> {
  if (latest.run_attempt <= number) return undefined
  const next = await fetchExecution(api, latest, number + 1)
  return {run: toRun(next), startedAtMs: next.run_started_at}
}

/** Undefined too if GitHub does not answer. The train then goes on with runs of its own. */
export async function findRerun(api: Api, {id, attempt}: Run): Promise<Rerun | undefined> {
  try {
    return await fetchRerunAfter(
      api,
      await api.get('GET /actions/runs/{run_id}', {run_id: Number(id)}, runSchema),
      attempt
    )
  } catch (error) {
    if (error instanceof ApiError) return undefined
    throw error
  }
}

/** Whether a job that lost its runner or was cancelled may have been executing this step. A lost job may list no steps. */
function wasInterrupted({conclusion, steps}: Job, step: string): boolean {
  if (conclusion === 'failure' && !steps.some(each => each.conclusion === 'failure')) return true
  return steps.some(each => each.name === step && each.conclusion === 'cancelled')
}

/** Whether a rerun skips a step that an earlier execution may have begun and not finished. No failure then names that step. */
export async function skipsInterruptedStep(api: Api, run: WorkflowRun, jobs: readonly Job[]): Promise<boolean> {
  const skipped = jobs.flatMap(({name, steps}) =>
    steps.flatMap(step => (step.conclusion === 'skipped' ? {name, step: step.name} : []))
  )
  for (let number = 1; number < run.run_attempt && skipped.length > 0; number++) {
    const earlier = await fetchJobs(api, {...run, run_attempt: number})
    if (earlier.some(job => skipped.some(({name, step}) => name === job.name && wasInterrupted(job, step)))) return true
  }
  return false
}
