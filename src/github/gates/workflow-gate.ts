/** The driver of workflow gates: it dispatches the repository's own workflow, and reads its jobs and test reports. */
import {declaresReports, WORKFLOWS_FOLDER, type Gate, type WorkflowGate} from '../../policy/policy.js'
import {decodeText} from '../../text/codec.js'
import type {JobResult, JobsObservation} from '../../train/evidence.js'
import type {IncompleteReason} from '../../train/model.js'
import {mayFail} from '../../train/reports.js'
import {failureHandlersOf} from '../../workflow/failure-handlers.js'
import {jobCountOf} from '../../workflow/matrix.js'
import {parseWorkflow, type Workflow} from '../../workflow/parse.js'
import {relaysReports} from '../../workflow/report-relays.js'
import {TRAIN_INPUTS} from '../../workflow/train-inputs.js'
import {Uploaders} from '../../workflow/uploaders.js'
import {unlessPutOff} from '../api/quota.js'
import type {Session} from '../session.js'
import {compareSkips} from './checks/skips.js'
import {checkDispatch} from './dispatch-check.js'
import {canRerunFailedJobs, dispatch, isSerialWorkflow, rerunFailedJobs} from './dispatch.js'
import type {GateDriver} from './driver.js'
import type {PolledRun} from './poller.js'
import {fetchRunReports} from './report-artifacts.js'
import {FEW_ARTIFACTS, type Reading} from './report-downloads.js'
import {skipsInterruptedStep} from './reruns.js'
import {findPullRun} from './reuse-pr-run.js'
import {fetchJobs, resultOf, toRun, type Job, type WorkflowRun} from './runs.js'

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

/**
 * Reads the workflow as the run had it, since a pull request can move an upload to another job. That can cost a fetch,
 * so it is read only where it matters which job uploaded what. Without it, artifacts are tied to jobs by name alone.
 */
async function fetchUploaders(
  {repo}: Session,
  gate: WorkflowGate,
  run: WorkflowRun,
  results: JobResult[]
): Promise<Uploaders> {
  const ran = results.filter(({outcome}) => outcome !== 'skipped')
  const matters = ran.some(({name, outcome}) => mayFail(gate, name) || (outcome === 'failure' && ran.length > 1))
  const path = `${WORKFLOWS_FOLDER}/${gate.workflow}`
  const isReadable = matters && (await repo.fetch([run.head_sha])).length === 0
  const bytes = isReadable ? await repo.readFile(run.head_sha, path) : undefined
  return new Uploaders(
    parseWorkflow(path, decodeText(bytes ?? new Uint8Array())),
    ran.map(({name}) => name)
  )
}

/**
 * Reads a run's jobs and reports. Undefined if it was rerun and must be replaced by a new run: the reports of its
 * executions cannot be told apart, or it skips a step that was interrupted before.
 * Throws `ReserveReached` if the quota does not allow it now.
 */
export async function observe(
  session: Session,
  gate: WorkflowGate,
  run: WorkflowRun,
  jobs: readonly Job[],
  reading?: Reading
): Promise<JobsObservation | undefined> {
  const results = jobs.map(job => resultOf(job, jobs, run))
  const gap = runProblem(gate, run, results)
  // Test runners report the tests that a cancellation interrupted as failed, so such a run's reports are not read.
  const wasCutShort = gap !== undefined && firstFailureMs(gate, run, jobs) === undefined
  const withoutReports: JobsObservation = {kind: 'jobs', jobs: results, reports: [], gap}
  const failed = results.filter(({name, outcome}) => outcome === 'failure' && !mayFail(gate, name))
  const mayBeGreen = failed.length === 0 && !reading?.isEarly
  const passed = jobs.filter(({name, conclusion}) => conclusion === 'success' && !mayFail(gate, name))
  if (mayBeGreen && (await skipsInterruptedStep(session.api, run, passed))) return undefined
  if (wasCutShort || (!declaresReports(gate) && failed.length < 2)) return withoutReports
  const uploaders = await fetchUploaders(session, gate, run, results)
  for (const job of failed) {
    const needed = uploaders.neededBy(job.name)
    job.followsFailure = failed.some(({name}) => needed.includes(name))
  }
  if (!declaresReports(gate)) return withoutReports
  // A job that fails by itself may be the one that judges the reports of those before it.
  const suspects = failed.flatMap(({name, followsFailure}) => [
    name,
    ...(followsFailure ? [] : uploaders.neededBy(name))
  ])
  const sources = {uploaders, suspects: failed.length > 0 ? suspects : undefined, reading}
  const found = await fetchRunReports(session.api, gate, run, jobs, sources)
  return found && {kind: 'jobs', jobs: results, ...found, gap}
}

/** Whether the end of a run may show its failed jobs in another light. */
export function isProvisional(gate: Gate, workflow: Workflow, {jobs, reports}: JobsObservation): boolean {
  // A summary job under always() also fails when the others are cancelled. Only the run's conclusion tells that case.
  const followsCancel = ({outcome, followsFailure, startedAtMs = 0}: JobResult): boolean =>
    outcome === 'failure' &&
    !followsFailure &&
    jobs.some(({gap, endedAtMs = Infinity}) => gap === 'cancelled' && endedAtMs <= startedAtMs)
  const awaitsReports =
    declaresReports(gate) && relaysReports(workflow) && !reports.some(({verdict}) => verdict === 'red')
  return awaitsReports || jobs.some(followsCancel)
}

export const workflowDriver: GateDriver<WorkflowGate> = {
  workflows: gate => [gate.workflow],

  check({name, workflow, inputs}, readFile) {
    const sender = `The gate "${name}"`
    return checkDispatch({sender, workflow, inputs: Object.keys(inputs), optionalInputs: TRAIN_INPUTS}, readFile)
  },

  isSerial: (gate, context) => isSerialWorkflow(gate.workflow, context),
  start: (gate, attempt, context) => dispatch(gate.workflow, gate.inputs, attempt, context),

  async poll(pending, {session, configs, poller, baseCommit, cache, reports}) {
    const polled: PolledRun[] = []
    const jobCounts = new Map<Workflow, number>()
    for (const {gate, attempt} of pending) {
      const workflow = await configs.workflow(baseCommit, gate.workflow)
      const jobCount = jobCounts.get(workflow) ?? jobCountOf(workflow)
      jobCounts.set(workflow, jobCount)
      polled.push({
        attempt,
        workflow: gate.workflow,
        gate,
        hasManyReports: () => (cache.reportCounts[gate.name] ?? 0) > FEW_ARTIFACTS,
        jobCount,
        firstFailureMs: (run, jobs) => firstFailureMs(gate, run, jobs),
        observe: async (run, jobs) => {
          const noteCount = (count: number): void => void (cache.reportCounts[gate.name] = count)
          const reading = {reports: await reports.of(String(run.id)), noteCount}
          const observation = await observe(session, gate, run, jobs, reading)
          if (observation && gate.skips) await compareSkips(observation.jobs, workflow, attempt, session)
          return observation && {...observation, failureHandlers: failureHandlersOf(workflow)}
        },
        observeSoFar: async (run, jobs) => {
          const reading = {reports: await reports.of(String(run.id)), isEarly: true}
          const observation = await observe(session, gate, run, jobs, reading)
          if (!observation)
            return {kind: 'jobs', jobs: jobs.map(job => resultOf(job, jobs, run)), reports: [], isProvisional: true}
          const isReadable = declaresReports(gate) && (await session.repo.fetch([attempt.commit])).length === 0
          const asRun = isReadable ? await configs.workflow(attempt.commit, gate.workflow) : workflow
          return {...observation, isProvisional: isProvisional(gate, asRun, observation)}
        }
      })
    }
    return poller.poll(polled)
  },

  canRetry: canRerunFailedJobs,
  retry: rerunFailedJobs,

  async reusePullRun(gate, prefix, context) {
    const {session} = context
    const run = gate.reusePrRun ? await findPullRun(gate, prefix, context) : undefined
    const observation =
      run && (await observe(session, gate, run, await fetchJobs(session.api, run)).catch(unlessPutOff))
    return observation && {run: toRun(run), endedAtMs: run.updated_at, observation}
  }
}
