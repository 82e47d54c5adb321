import {matchesJob} from '../../policy/patterns.js'
import {declaresReports, type Gate} from '../../policy/policy.js'
import {evidenceOf, type JobResult, type Observation} from '../../train/evidence.js'
import type {Evidence, IncompleteReason} from '../../train/model.js'
import type {Api} from '../api/client.js'
import {fetchRunReports} from './report-artifacts.js'
import {resultOf, type Job, type WorkflowRun} from './runs.js'

const mayFail = (gate: Gate, name: string): boolean => gate.mayFail.some(pattern => matchesJob(pattern, name))

/** When the first job that counts failed. */
export function firstFailureMs(gate: Gate, run: WorkflowRun, jobs: readonly Job[]): number | undefined {
  const failed = jobs.filter(job => resultOf(job, jobs, run).outcome === 'failure' && !mayFail(gate, job.name))
  return failed.length > 0 ? Math.min(...failed.map(job => job.completed_at ?? run.updated_at)) : undefined
}

/** A run that did not succeed is never green, unless a job that may fail accounts for that. */
function runProblem(gate: Gate, {conclusion}: WorkflowRun, results: JobResult[]): IncompleteReason | undefined {
  const isExcused = results.some(
    ({name, outcome}) => outcome !== 'success' && outcome !== 'skipped' && mayFail(gate, name)
  )
  if (conclusion === 'success' || (conclusion === 'failure' && isExcused)) return undefined
  return {code: conclusion === 'cancelled' ? 'cancelled' : 'no-steps', detail: `the run ended as ${conclusion}`}
}

/** What a workflow's run has left. Undefined if the records of its attempts cannot be told apart. */
export async function observe(
  api: Api,
  gate: Gate,
  run: WorkflowRun,
  jobs: readonly Job[]
): Promise<Observation | undefined> {
  const results = jobs.map(job => resultOf(job, jobs, run))
  const gap = runProblem(gate, run, results)
  // Runners report the tests that a cancellation interrupted as failed.
  const wasCutShort = gap !== undefined && firstFailureMs(gate, run, jobs) === undefined
  if (!declaresReports(gate) || wasCutShort) return {jobs: results, records: [], gap}
  const found = await fetchRunReports(api, gate, run, jobs)
  return found && {jobs: results, records: found.records, gap: gap ?? found.gap}
}

export async function workflowEvidence(
  api: Api,
  gate: Gate,
  run: WorkflowRun,
  jobs: readonly Job[]
): Promise<Evidence | undefined> {
  const observation = await observe(api, gate, run, jobs)
  return observation && evidenceOf(gate, observation)
}
