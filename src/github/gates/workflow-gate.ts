/** The driver of workflow gates: it dispatches the repository's own workflow, and reads its jobs and test reports. */
import {matchesJob} from '../../policy/patterns.js'
import {declaresReports, type WorkflowGate} from '../../policy/policy.js'
import type {JobResult, JobsObservation} from '../../train/evidence.js'
import type {IncompleteReason} from '../../train/model.js'
import {isSingleJob} from '../../workflow/parse.js'
import {TRAIN_INPUTS} from '../../workflow/train-inputs.js'
import type {Api} from '../api/client.js'
import {checkDispatch} from './dispatch-check.js'
import {canRerunFailedJobs, dispatch, isSerialWorkflow, rerunFailedJobs} from './dispatch.js'
import type {GateDriver} from './driver.js'
import type {PolledRun} from './poller.js'
import {fetchRunReports} from './report-artifacts.js'
import {findPullRun} from './reuse-pr-run.js'
import {fetchJobs, resultOf, toRun, type Job, type WorkflowRun} from './runs.js'

const mayFail = (gate: WorkflowGate, name: string): boolean => gate.mayFail.some(pattern => matchesJob(pattern, name))

/** When the first job that counts failed. */
function firstFailureMs(gate: WorkflowGate, run: WorkflowRun, jobs: readonly Job[]): number | undefined {
  const failed = jobs.filter(job => resultOf(job, jobs, run).outcome === 'failure' && !mayFail(gate, job.name))
  return failed.length > 0 ? Math.min(...failed.map(job => job.completed_at ?? run.updated_at)) : undefined
}

/** A run that did not succeed is never green, unless the failure of a `may-fail` job explains its conclusion. */
function runProblem(gate: WorkflowGate, {conclusion}: WorkflowRun, results: JobResult[]): IncompleteReason | undefined {
  const isAllowed = results.some(
    ({name, outcome}) => outcome !== 'success' && outcome !== 'skipped' && mayFail(gate, name)
  )
  if (conclusion === 'success' || (conclusion === 'failure' && isAllowed)) return undefined
  return {code: conclusion === 'cancelled' ? 'cancelled' : 'no-steps', detail: `the run ended as ${conclusion}`}
}

/** Reads a run's jobs and reports. Undefined if it was rerun and the reports of its executions cannot be told apart. */
export async function observe(
  api: Api,
  gate: WorkflowGate,
  run: WorkflowRun,
  jobs: readonly Job[]
): Promise<JobsObservation | undefined> {
  const results = jobs.map(job => resultOf(job, jobs, run))
  const gap = runProblem(gate, run, results)
  // Test runners report the tests that a cancellation interrupted as failed, so such a run's reports are not read.
  const wasCutShort = gap !== undefined && firstFailureMs(gate, run, jobs) === undefined
  if (!declaresReports(gate) || wasCutShort) return {kind: 'jobs', jobs: results, reports: [], gap}
  const found = await fetchRunReports(api, gate, run, jobs)
  return found && {kind: 'jobs', jobs: results, reports: found.reports, gap: gap ?? found.gap}
}

export const workflowDriver: GateDriver<WorkflowGate> = {
  workflows: gate => [gate.workflow],

  check({name, workflow, inputs}, readFile) {
    const sender = `The gate "${name}"`
    return checkDispatch({sender, workflow, inputs: Object.keys(inputs), optionalInputs: TRAIN_INPUTS}, readFile)
  },

  isSerial: (gate, context) => isSerialWorkflow(gate.workflow, context),
  start: (gate, attempt, context) => dispatch(gate.workflow, gate.inputs, attempt, context),

  async poll(pending, {session, configs, poller, baseCommit}) {
    const polled: PolledRun[] = []
    for (const {gate, attempt} of pending) {
      polled.push({
        attempt,
        workflow: gate.workflow,
        timeoutMs: gate.timeoutMs,
        canFailEarly: !isSingleJob(await configs.workflow(baseCommit, gate.workflow)),
        firstFailureMs: (run, jobs) => firstFailureMs(gate, run, jobs),
        observe: (run, jobs) => observe(session.api, gate, run, jobs)
      })
    }
    return poller.poll(polled)
  },

  canRetry: canRerunFailedJobs,
  retry: rerunFailedJobs,

  async reusePullRun(gate, prefix, context) {
    const {api} = context.session
    const run = gate.reusePrRun ? await findPullRun(gate, prefix, context) : undefined
    const observation = run && (await observe(api, gate, run, await fetchJobs(api, run)))
    return observation && {run: toRun(run), endedAtMs: run.updated_at, observation}
  }
}
