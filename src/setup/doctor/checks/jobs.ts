/** Checks a gate's `jobs`, `may-skip` and `may-fail` against the jobs of its workflow. */
import {closest} from 'fastest-levenshtein'
import {matchesJob} from '../../../policy/patterns.js'
import {POLICY_PATH, type WorkflowGate} from '../../../policy/policy.js'
import {exemptionsOf, type JobExemption} from '../../analysis/job-exemptions.js'
import {finding, quote, type Finding} from '../../analysis/diagnostic.js'
import {isTestJob, jobPublishes} from '../../analysis/heuristics.js'
import type {TracedJob} from '../../analysis/job-conditions.js'

const HOW_TO_RUN_IT = `make it run, by adding "|| github.event_name == 'workflow_dispatch'" to the condition that skips it`

/** Whether a pattern of the policy can match a job whose name has expressions in it. */
function mayMatch(pattern: string, {name, job}: TracedJob): boolean {
  const stem = (text: string): string => text.split('*')[0] ?? ''
  const isNamePartlyUnknown = name.includes('*') || job.uses !== undefined
  if (isNamePartlyUnknown && pattern.includes('*'))
    return stem(name).startsWith(stem(pattern)) || pattern.startsWith(stem(name))
  return matchesJob(pattern, name) || matchesJob(name, pattern)
}

function* unknownJobs(gate: WorkflowGate, jobs: TracedJob[]): Generator<Finding> {
  const lists = {jobs: gate.jobs, 'may-skip': gate.maySkip, 'may-fail': gate.mayFail}
  for (const [key, patterns] of Object.entries(lists)) {
    for (const pattern of patterns.filter(each => !jobs.some(job => mayMatch(each, job)))) {
      const meant =
        jobs.find(job => job.key === pattern)?.name ??
        closest(
          pattern,
          jobs.map(job => job.name)
        )
      yield finding(
        key === 'jobs' ? 'error' : 'warning',
        'job-unknown',
        {file: POLICY_PATH},
        `"${key}" of the gate ${quote(gate.name)} names ${quote(pattern)}, but ${gate.workflow} has no such job.`,
        `Jobs go by their display names. Did you mean ${quote(meant)}?`
      )
    }
  }
}

function missingExemption(gate: WorkflowGate, {key, job, why, certain, lost, risky}: JobExemption): Finding {
  const exemption = `add ${quote(job.name)} to "${key}" of the gate ${quote(gate.name)}`
  const message = `The job ${quote(job.name)} ${why}.`
  if (key === 'may-fail') {
    const legs = job.job['continue-on-error']?.includes('matrix.')
      ? ' For some legs only, name them: "job (value*".'
      : ''
    return finding(
      'warning',
      'job-may-fail',
      job.place,
      message,
      `If its failure should not count, ${exemption}.${legs}`
    )
  }
  const effect = certain ? 'The gate can never be green.' : 'A run in which it is skipped is not green.'
  const hint =
    risky && (lost || !certain)
      ? `Either ${HOW_TO_RUN_IT}, or, to land without it, ${exemption}.`
      : `To land without it, ${exemption}.`
  return finding(certain ? 'error' : 'warning', 'job-skipped', job.place, `${message} ${effect}`, hint)
}

function grantedExemption({key, job, why, risky}: JobExemption): Finding {
  const message = `The job ${quote(job.name)} ${why}. "${key}" lets entries land without it.`
  const undo = key === 'may-skip' ? HOW_TO_RUN_IT : 'take it off that list'
  const hint =
    jobPublishes(job, 'basePush') && !isTestJob(job)
      ? 'Leave it so: it seems to publish.'
      : `If it should judge them, ${undo}.`
  return finding(risky ? 'warning' : 'note', 'job-excused', job.place, message, hint)
}

/** Whether the jobs of a gate's workflow can all succeed on a prefix, as the policy demands. */
export function* checkJobs(gate: WorkflowGate, jobs: TracedJob[]): Generator<Finding> {
  const [first] = jobs
  if (!first) return
  yield* unknownJobs(gate, jobs)
  if (jobs.every(job => job.runs('prefix') === false)) {
    const message = `Every job of ${gate.workflow} is skipped under a dispatch, so the gate ${quote(gate.name)} can never be green.`
    yield finding(
      'error',
      'job-skipped',
      first.place,
      message,
      `Remove the gate, or for each job that matters, ${HOW_TO_RUN_IT}.`
    )
    return
  }
  for (const exemption of exemptionsOf(jobs)) {
    const patterns = exemption.key === 'may-skip' ? [...gate.maySkip, ...gate.mayFail] : gate.mayFail
    const isExempt = patterns.some(pattern => mayMatch(pattern, exemption.job))
    yield isExempt ? grantedExemption(exemption) : missingExemption(gate, exemption)
  }
  for (const {name, job, place} of jobs.filter(each => each.job.uses && each.runs('prefix') !== false)) {
    const message = `The job ${quote(name)} calls ${job.uses}, which is not in this repository.`
    yield finding(
      'unchecked',
      'workflow-elsewhere',
      place,
      message,
      'Check that under a dispatch it tests, and does not publish.'
    )
  }
}
