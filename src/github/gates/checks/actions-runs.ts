/** Reads the workflow runs behind a gate's checks as a workflow gate would: their jobs, steps and test reports. */
import type {WorkflowGate} from '../../../policy/policy.js'
import type {JobResult, JobsObservation} from '../../../train/evidence.js'
import type {RunPart} from '../../../train/model.js'
import {mayFail} from '../../../train/reports.js'
import {failureHandlersOf} from '../../../workflow/failure-handlers.js'
import type {Workflow} from '../../../workflow/parse.js'
import type {Api} from '../../api/client.js'
import type {DriverContext} from '../driver.js'
import type {Reading} from '../report-downloads.js'
import {fetchExecution} from '../reruns.js'
import {fetchJobs, minutesOf, resultOf, runSchema, toRun, type Job, type WorkflowRun} from '../runs.js'
import {observe} from '../workflow-gate.js'
import type {ActionsRun} from './commit-checks.js'
import {isOpen, type Survey} from './survey.js'
import {ACTIONS_APP_ID, definitionsOf, isWanted, withNeeds} from './wanted.js'

export interface RunReading {
  workflow: Workflow
  /** With only the jobs that count. */
  observation: JobsObservation
  /** Set if a job that counts has failed. `isRerun`: someone else has rerun it since. */
  failed?: RunPart & {atMs: number; url: string; isRerun: boolean}
  /** How many artifacts with reports it has. */
  reportCount: number
  minutes: number
  endedAtMs: number
  /** When this execution began, if it is the one that the train takes for its rerun. */
  rerunBeganAtMs?: number
}

/**
 * The jobs that the gate names, and those that they need: a summary job says neither what failed nor what was skipped.
 * If the named jobs passed, they have excused any failure before them.
 */
function countedJobs(survey: Survey, seen: ActionsRun, results: readonly JobResult[]): JobResult[] {
  const {gate, wanted} = survey
  const workflow = survey.workflowOf(seen)
  const candidates = results.filter(({name}) => !mayFail(gate, name))
  if (survey.isWhole(seen)) return candidates
  const keysOf = (jobs: readonly JobResult[]): string[] =>
    jobs.flatMap(({name}) => definitionsOf(workflow, name).map(([key]) => key))
  const isAmong = (job: JobResult, keys: Set<string>): boolean => keysOf([job]).some(key => keys.has(key))
  // What the jobs of a called workflow need is not known, so all of them are taken. The other legs of a matrix are not.
  const neededBy = (jobs: readonly JobResult[]): Set<string> => {
    const keys = keysOf(jobs)
    return withNeeds(
      workflow,
      keys.flatMap(key => (workflow.jobs[key]?.uses ? key : (workflow.jobs[key]?.needs ?? [])))
    )
  }
  const named = candidates.filter(job =>
    wanted.some(each => isWanted(each, {...job, run: seen, appId: ACTIONS_APP_ID}))
  )
  const [needed, unexcused] = [neededBy(named), neededBy(named.filter(({outcome}) => outcome !== 'success'))]
  const isBad = ({outcome}: JobResult): boolean => outcome === 'failure' || outcome === 'aborted'
  const followsBad = (job: JobResult): boolean => results.some(other => isBad(other) && isAmong(other, neededBy([job])))
  const isExcused = (job: JobResult): boolean =>
    !isAmong(job, unexcused) && (isBad(job) || (job.outcome === 'skipped' && followsBad(job)))
  return candidates.filter(job => named.includes(job) || (isAmong(job, needed) && !isExcused(job)))
}

/** The first execution from `expected` on that failed, and that someone else has rerun. That may have skipped what failed. */
async function findRepeatedFailure(
  api: Api,
  survey: Survey,
  seen: ActionsRun,
  latest: WorkflowRun,
  expected: number
): Promise<WorkflowRun | undefined> {
  for (let number = expected; number < latest.run_attempt; number++) {
    const run = await fetchExecution(api, latest, number)
    const jobs = await fetchJobs(api, run)
    const counted = countedJobs(
      survey,
      seen,
      jobs.map(job => resultOf(job, jobs, run))
    )
    if (counted.some(({outcome}) => outcome === 'failure'))
      return {...run, rerunAtMs: (await fetchExecution(api, latest, number + 1)).run_started_at}
  }
  return undefined
}

/**
 * `not-rerun` while the execution that the train has asked to repeat is still the latest. `lost` if the run was rerun,
 * and `observe` cannot use it.
 */
export async function readRun(
  survey: Survey,
  seen: ActionsRun,
  {session, reports}: DriverContext,
  {isEarly}: Pick<Reading, 'isEarly'> = {}
): Promise<RunReading | 'running' | 'not-rerun' | 'lost'> {
  const {api} = session
  const {gate, attempt} = survey
  const latest = await api.get('GET /actions/runs/{run_id}', {run_id: seen.id}, runSchema)
  const expected = (attempt.run?.parts?.find(({id}) => id === String(seen.id))?.attempt ?? 0) + 1
  if (latest.run_attempt < expected) return 'not-rerun'
  const run: WorkflowRun = (await findRepeatedFailure(api, survey, seen, latest, expected)) ?? latest
  if (run.status !== 'completed' && !isOpen(seen)) return 'running'
  const jobs = await fetchJobs(api, run)
  const results = jobs.map(job => resultOf(job, jobs, run))
  const counted = countedJobs(survey, seen, results)
  const isCounted = (_: unknown, index: number): boolean => counted.includes(results[index] as JobResult)
  const others = results.filter(result => !counted.some(({name}) => name === result.name)).map(({name}) => name)
  const asWorkflow: WorkflowGate = {
    ...gate,
    ...{kind: 'workflow', workflow: seen.workflow || 'none', inputs: {}, jobs: [], reusePrRun: false},
    mayFail: [...gate.mayFail, ...others]
  }
  let reportCount = 0
  const noteCount = (count: number): void => void (reportCount = count)
  const reading = {reports: await reports.of(attempt.commit), noteCount, isEarly}
  const whole = await observe(session, asWorkflow, run, jobs, reading)
  if (!whole) return 'lost'
  const workflow = survey.workflowOf(seen)
  // How a run ended speaks only for a gate that takes all its jobs.
  const gap = survey.isWhole(seen) && run.conclusion !== 'skipped' ? whole.gap : undefined
  // A run that a concurrency group cancels before its turn has no jobs.
  const unrun: JobResult[] =
    jobs.length === 0 && run.conclusion === 'cancelled'
      ? [{name: seen.workflow, outcome: 'aborted', gap: 'cancelled'}]
      : []
  const own: Job[] = jobs.filter(isCounted)
  const failedAt = own
    .filter((_, index) => counted[index]?.outcome === 'failure')
    .map(job => job.completed_at ?? run.updated_at)
  return {
    workflow,
    observation: {
      ...whole,
      jobs: [...unrun, ...whole.jobs.filter(isCounted)],
      gap,
      failureHandlers: failureHandlersOf(workflow)
    },
    failed: failedAt.length > 0 ? {...toRun(run), atMs: Math.min(...failedAt), isRerun: run !== latest} : undefined,
    reportCount,
    minutes: minutesOf(own, run, api.nowMs()),
    endedAtMs: run.status === 'completed' ? Math.min(run.updated_at, run.rerunAtMs ?? Infinity) : api.nowMs(),
    rerunBeganAtMs: expected > 1 ? run.run_started_at : undefined
  }
}
