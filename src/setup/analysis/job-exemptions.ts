/** Finds the jobs that a gate must list under `may-skip` or `may-fail` in order to be green. */
import {matchesJob} from '../../policy/patterns.js'
import {isTrue} from '../../workflow/expressions.js'
import {isTestJob, needsPull} from './heuristics.js'
import type {TracedJob} from './job-conditions.js'

/** A job that will not, or may not, succeed on a healthy prefix. Its gate is green only if the policy exempts it. */
export interface JobExemption {
  key: 'may-skip' | 'may-fail'
  job: TracedJob
  /** Completes "The job X ...". */
  why: string
  /** It happens in every run, so that the gate is never green without the exemption. */
  certain: boolean
  /** The job runs on pull requests, and the train would land without it. */
  lost: boolean
  /** Exempting it could let failing tests through, so a person has to decide. */
  risky: boolean
}

type Cause = Omit<JobExemption, 'risky'>

/** The job under whose name a skip appears: if a job that calls a workflow is skipped, GitHub lists only the caller. */
function skippedAs(job: TracedJob): TracedJob {
  return job.caller && job.caller.runs('prefix') === job.runs('prefix') ? skippedAs(job.caller) : job
}

function skipOf(inner: TracedJob): Cause | undefined {
  const job = skippedAs(inner)
  const runs = job.runs('prefix')
  if (runs) return undefined
  const lost = runs === false && job.runs('pull') !== false
  const isByOwnCondition = isTrue(job.job.if, job.contexts('prefix')) !== true
  const cause = isByOwnCondition
    ? `if: ${job.job.if?.replace(/\s+/g, ' ').trim()}`
    : `needs: ${job.job.needs?.join(', ')}`
  const never = lost ? 'runs on a pull request, but is skipped' : 'is skipped on a pull request and'
  const why = `${runs === false ? never : 'may be skipped'} under a dispatch (${cause})`
  return {key: 'may-skip', job, why, certain: runs === false, lost}
}

function failureOf(job: TracedJob): Cause | undefined {
  if (job.runs('prefix') === false) return undefined
  const cause = {key: 'may-fail' as const, job, certain: false, lost: false}
  const pullOnly = job.steps.find(each => needsPull(each.step) && each.runs('prefix') !== false)
  if (pullOnly) return {...cause, why: `uses ${pullOnly.step.uses}, which needs a pull request`}
  const setting = job.job['continue-on-error']
  if (setting === undefined || isTrue(setting, job.contexts('prefix')) === false) return undefined
  return {...cause, why: `has "continue-on-error: ${setting}", yet the train counts its failure`}
}

export function exemptionsOf(jobs: TracedJob[]): JobExemption[] {
  const causes = jobs.flatMap(job => [skipOf(job), failureOf(job)]).filter(cause => cause !== undefined)
  const covered = ({job}: Cause): TracedJob[] => jobs.filter(other => matchesJob(job.name, other.name))
  const needsExemption = (job: TracedJob, key?: Cause['key']): boolean =>
    causes.some(cause => (key ?? cause.key) === cause.key && [job, skippedAs(job)].includes(cause.job))
  const exemptsEveryJob = jobs.every(job => needsExemption(job))
  return causes
    .filter((cause, index) => causes.findIndex(({key, job}) => key === cause.key && job === cause.job) === index)
    .map(cause => {
      const isOnlySomeLegs = cause.key === 'may-fail' && /\bmatrix\./.test(cause.job.job['continue-on-error'] ?? '')
      const coversMore = covered(cause).some(job => isTestJob(job) || !needsExemption(job, cause.key))
      return {...cause, risky: exemptsEveryJob || isOnlySomeLegs || coversMore || isTestJob(cause.job)}
    })
}
