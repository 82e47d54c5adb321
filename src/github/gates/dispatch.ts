/** Starts and reruns workflow runs, for the kinds of gate that run as a dispatched workflow. */
import {z} from 'zod'
import type {Started} from '../../ports.js'
import type {Attempt, Run} from '../../train/model.js'
import {isSerial} from '../../workflow/concurrency.js'
import {trainInputs} from '../../workflow/train-inputs.js'
import {ApiError} from '../api/errors.js'
import type {DriverContext} from './driver.js'
import {findRerun} from './reruns.js'

const replySchema = z.object({workflow_run_id: z.number(), html_url: z.string()})

/** Whether the workflow's runs for different prefixes would cancel each other. */
export async function isSerialWorkflow(workflow: string, {configs, baseCommit}: DriverContext): Promise<boolean> {
  return isSerial(await configs.workflow(baseCommit, workflow))
}

/** Dispatches a workflow on the attempt's branch. */
export async function dispatch(
  workflow: string,
  gateInputs: Record<string, string>,
  attempt: Attempt,
  {session, configs}: DriverContext
): Promise<Started> {
  // GitHub runs the prefix's copy of the workflow, and refuses an input that this copy does not declare.
  const declared = (await configs.workflow(attempt.commit, workflow)).on.workflow_dispatch?.inputs ?? {}
  const own = Object.entries(trainInputs(attempt.nonce, attempt.parent ?? attempt.base)).filter(
    ([name]) => name in declared
  )
  const inputs = {...Object.fromEntries(own), ...gateInputs}
  try {
    const params = {workflow_id: workflow, ref: attempt.ref, inputs, return_run_details: true}
    const reply = await session.api.write('POST /actions/workflows/{workflow_id}/dispatches', params, replySchema)
    return {kind: 'started', run: {id: String(reply.workflow_run_id), attempt: 1, url: `${reply.html_url}/attempts/1`}}
  } catch (error) {
    if (!(error instanceof ApiError)) throw error
    // A dispatch has no idempotency key, so it is never sent twice. The poller looks for the run by its branch.
    return error.isTransient ? {kind: 'started'} : {kind: 'failed', detail: error.detail}
  }
}

/** Only once, and only if a job failed. After more reruns it is hard to tell which execution left which report. */
export function canRerunFailedJobs({ref, run, state, failedAtMs}: Attempt): boolean {
  return ref !== undefined && run?.attempt === 1 && state === 'red' && failedAtMs !== undefined
}

export async function rerunFailedJobs({run}: Pick<Attempt, 'run'>, {session}: DriverContext): Promise<Run | undefined> {
  if (!run) return undefined
  const expected = {...run, url: run.url.replace(/\/attempts\/\d+$/, `/attempts/${run.attempt}`)}
  try {
    await session.api.write('POST /actions/runs/{run_id}/rerun-failed-jobs', {run_id: Number(run.id)})
    return expected
  } catch (error) {
    if (!(error instanceof ApiError)) throw error
    // Without a clear reply the rerun may have started. If it has not, the poller reports it as lost.
    if (error.isTransient) return expected
    // GitHub also refuses when someone else has just started that execution.
    return (await findRerun(session.api, {...run, attempt: run.attempt - 1}))?.run
  }
}
