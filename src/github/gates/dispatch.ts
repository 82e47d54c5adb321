/** Starts and reruns workflow runs, for the kinds of gate that run as a dispatched workflow. */
import {z} from 'zod'
import type {Started} from '../../ports.js'
import type {Attempt, Run} from '../../train/model.js'
import {isSerial} from '../../workflow/concurrency.js'
import {trainInputs} from '../../workflow/train-inputs.js'
import type {Api} from '../api/client.js'
import {ApiError, ifFailed} from '../api/errors.js'
import type {DriverContext} from './driver.js'
import {findRerun} from './reruns.js'
import {runSchema} from './runs.js'

/** A cancelled job has ten seconds to stop, and then runs its last steps. Jobs under `always()` can take any time. */
const CANCEL_WAIT = {everyMs: 3000, looks: 10}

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

/** Waits briefly for the execution before `run` to end. Only the first and the last look cost a request. */
async function hasEndedSoon(api: Api, {id, attempt}: Run): Promise<boolean> {
  for (let looks = 0; looks < CANCEL_WAIT.looks; looks++) {
    await api.sleep(CANCEL_WAIT.everyMs)
    const latest = await api.get('GET /actions/runs/{run_id}', {run_id: Number(id)}, runSchema)
    if (latest.run_attempt >= attempt) return false
    if (latest.status === 'completed') return true
  }
  return false
}

async function requestRerun(api: Api, expected: Run, mayWait: boolean): Promise<Run | undefined> {
  try {
    await api.write('POST /actions/runs/{run_id}/rerun-failed-jobs', {run_id: Number(expected.id)})
    return expected
  } catch (error) {
    if (!(error instanceof ApiError)) throw error
    // Without a clear reply the rerun may have started. If it has not, the poller reports it as lost.
    if (error.isTransient) return expected
    // GitHub refuses while a run that was cancelled is still stopping.
    const isStopping = mayWait && /already running/i.test(error.detail)
    if (isStopping && (await hasEndedSoon(api, expected).catch(ifFailed(() => false))))
      return requestRerun(api, expected, false)
    // It also refuses when someone else has just started that execution.
    return (await findRerun(api, {...expected, attempt: expected.attempt - 1}))?.run
  }
}

export async function rerunFailedJobs({run}: Pick<Attempt, 'run'>, {session}: DriverContext): Promise<Run | undefined> {
  if (!run) return undefined
  const url = run.url.replace(/\/attempts\/\d+$/, `/attempts/${run.attempt}`)
  return await requestRerun(session.api, {...run, url}, true)
}
