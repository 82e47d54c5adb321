/** Puts the checks of an attempt, from whatever CI, together as the jobs of one run. */
import {matchesJob} from '../../../policy/patterns.js'
import type {JobResult, JobsObservation} from '../../../train/evidence.js'
import type {Workflow} from '../../../workflow/parse.js'
import type {RunReading} from './actions-runs.js'
import {isUnfinished, type Check, type CommitChecks} from './commit-checks.js'
import {judgeSkip, namesThatRan, stepsSkippedForDraft} from './skips.js'
import type {Absent, Survey} from './survey.js'
import {standsFor} from './wanted.js'

export function resultOf(check: Check): JobResult {
  const {name, outcome, startedAtMs, atMs} = check
  if (outcome === 'success' || outcome === 'failure' || outcome === 'skipped')
    return {name, outcome, startedAtMs, endedAtMs: atMs || undefined}
  return {name, outcome: 'aborted', gap: isUnfinished(check) || outcome === 'timeout' ? 'timeout' : 'cancelled'}
}

export interface Findings {
  readings: readonly RunReading[]
  absent: readonly Absent[]
  heads: readonly CommitChecks[]
}

/** A skipped job has no `skip` while an entry's own run has yet to show whether it is usual. */
export function observationOf({gate, checks}: Survey, {readings, absent, heads}: Findings): JobsObservation {
  const reported: {job: JobResult; workflow?: Workflow}[] = [
    ...readings.flatMap(({observation, workflow}) => observation.jobs.map(job => ({job, workflow}))),
    ...checks.filter(check => !check.run).map(check => ({job: resultOf(check)}))
  ]
  // A workflow that runs for both the push and the draft may leave a job to one of the two.
  const ranElsewhere = ({name}: JobResult, workflow: Workflow | undefined): boolean =>
    reported.some(other => other.workflow === workflow && other.job.outcome !== 'skipped' && other.job.name === name) ||
    readings.some(
      ({workflow: same, observation: {jobs}}) =>
        same === workflow &&
        !jobs.some(job => job.name === name) &&
        jobs.some(job => job.outcome !== 'skipped' && standsFor(name, job.name))
    )
  const hasCompany = reported.some(({job}) => job.outcome === 'success')
  const jobs = reported.flatMap(({job, workflow}): JobResult[] => {
    if (job.outcome !== 'skipped')
      return [job, ...(workflow && gate.via === 'pull-request' ? stepsSkippedForDraft(job, workflow) : [])]
    if (ranElsewhere(job, workflow)) return []
    const isOfDraft = gate.via === 'pull-request'
    const others = reported.filter(other => other.workflow === workflow).map(other => other.job)
    const isUntroubled = others.every(({outcome}) => outcome === 'success' || outcome === 'skipped')
    const skipped = {name: job.name, workflow, hasCompany, isOfDraft, isUntroubled, ran: namesThatRan(others)}
    return [{...job, skip: judgeSkip(skipped, heads)}]
  })
  for (const {name, why, skip} of absent) {
    if (why === 'filtered') jobs.push({name, outcome: 'skipped', skip})
    else if (gate.maySkip.some(pattern => matchesJob(pattern, name)))
      jobs.push({name, outcome: 'skipped', skip: 'unusual'})
    else jobs.push({name, outcome: 'aborted', gap: 'job-missing'})
  }
  const all = readings.map(({observation}) => observation)
  return {
    kind: 'jobs',
    jobs,
    reports: all.flatMap(({reports}) => reports),
    artifacts: {
      required: gate.artifacts.filter(pattern =>
        all.every(({artifacts}) => artifacts?.required.includes(pattern) ?? true)
      ),
      leftOut: all.flatMap(({artifacts}) => artifacts?.leftOut ?? [])
    },
    failureHandlers: {
      jobs: all.flatMap(({failureHandlers}) => failureHandlers?.jobs ?? []),
      steps: all.flatMap(({failureHandlers}) => failureHandlers?.steps ?? [])
    },
    gap: all.find(({gap}) => gap)?.gap
  }
}
