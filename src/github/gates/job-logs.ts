/** Adds to what a poll has seen of a run what the logs of its failed jobs say, where no report names a failed test. */
import {readJobLog} from '../../logs/index.js'
import type {Gate} from '../../policy/policy.js'
import type {Progress} from '../../ports.js'
import type {JobResult, LoggedJob, Observation} from '../../train/evidence.js'
import {jobResultsOf} from '../../train/job-results.js'
import type {Attempt} from '../../train/model.js'
import {caseId} from '../../train/reports.js'
import type {Api} from '../api/client.js'
import {fetchLogEnd} from './log-download.js'

/** Each log costs a request. The jobs that failed first are read, since later ones often repeat them. */
const LOGS_PER_RUN = 3
/** After this many logs in a row that could not be had, the step asks for no more, so that it loses no more time. */
const MISSES_MAX = 3

/** Not while a later job may still upload the reports. */
function observationIn(progress: Progress): Observation | undefined {
  if (progress.kind === 'ended') return progress.observation
  const soFar = progress.kind === 'running' ? progress.soFar : undefined
  return soFar && 'ended' in soFar && !soFar.ended.isProvisional ? soFar.ended : undefined
}

/** A check from another CI has no id, and no log on GitHub. */
function jobNamed(name: string, observation: Observation): LoggedJob | undefined {
  if (observation.kind === 'no-result') return undefined
  if (observation.kind === 'exit') return observation.job
  const isIt = (job: JobResult): boolean => job.outcome === 'failure' && caseId(job.name) === name
  return observation.jobs.find(job => job.id !== undefined && isIt(job))
}

export class JobLogs {
  private misses = 0

  constructor(private readonly api: Api) {}

  /** A log that cannot be had counts as one that says nothing, so each is asked for once. */
  async addTo(progress: Progress, gate: Gate, attempt: Attempt): Promise<void> {
    const {api} = this
    const observation = observationIn(progress)
    if (!observation) return
    const {failed} = jobResultsOf(observation, {gate, attempt, attempts: [], atMs: api.nowMs()})
    let left = LOGS_PER_RUN - failed.filter(({isFromLog}) => isFromLog).length
    for (const {job: name, tests, isFromLog, atMs} of failed) {
      if (left <= 0 || this.misses >= MISSES_MAX || !api.quota.allows('work')) return
      const job = tests.length === 0 && !isFromLog ? jobNamed(name, observation) : undefined
      if (job?.id === undefined || job.log) continue
      left--
      const end = await fetchLogEnd(api, job.id, atMs)
      this.misses = end ? 0 : this.misses + 1
      job.log = end ? readJobLog(end, job.failedStepAtMs) : {tests: []}
    }
  }
}
