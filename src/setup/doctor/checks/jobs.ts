/** Checks a gate's `jobs`, `may-skip` and `may-fail` against the jobs of its workflow. */
import {closest} from 'fastest-levenshtein'
import {matchesJob} from '../../../policy/patterns.js'
import {POLICY_PATH, type ChecksGate, type WorkflowGate} from '../../../policy/policy.js'
import {isListed, type GateStart, type GateWorkflow} from '../../analysis/gate-coverage.js'
import {exemptionsOf, isObservable, UNDER, type JobExemption} from '../../analysis/job-exemptions.js'
import {finding, quote, quoteAll, type Finding} from '../../analysis/diagnostic.js'
import {isAboutPull, readsCode} from '../../analysis/job-roles.js'
import type {TracedJob} from '../../analysis/job-conditions.js'

type JobsGate = WorkflowGate | ChecksGate

/** What to add to a condition, so that it holds on a prefix. */
export const WIDENING: Record<GateStart, string> = {
  prefix: "|| github.event_name == 'workflow_dispatch'",
  draft: "|| startsWith(github.head_ref, 'train-prefix/')",
  prefixPush: "|| startsWith(github.ref_name, 'train-prefix/')"
}
const howToRun = (start: GateStart): string =>
  `make it run, by adding "${WIDENING[start]}" to the condition that skips it`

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

function missingExemption(gate: JobsGate, start: GateStart, {key, cause, job, names, why}: JobExemption): Finding {
  const list = `add ${quoteAll(names)} to "${key}" of the gate ${quote(gate.name)}`
  const found = `The job ${quote(job.name)} ${why}.`
  const warning = (code: string, effect: string, hint: string): Finding =>
    finding('warning', code, job.place, `${found} ${effect}`, hint)
  switch (cause) {
    case 'lost': {
      // The train excuses a skip that the entries' own runs had too.
      const isExcused = job.runs('pull') === false && (gate.kind === 'checks' || gate.skips)
      const effect = isExcused ? 'Entries would land without it.' : 'The gate can never be green.'
      const hint = `Either ${howToRun(start)}, or, to land without it, ${list}.`
      return finding('error', 'job-skipped', job.place, `${found} ${effect}`, hint)
    }
    case 'conditional':
      return warning(
        'job-skipped',
        'Such a run is not green.',
        `If the workflow runs for pull requests, set "skips: as-on-pull-requests" on the gate. Otherwise ${list}.`
      )
    case 'opt-in':
    case 'unused':
      return gate.kind === 'checks' || gate.skips
        ? warning('job-skipped', 'An entry for which it did run would be held.', `To land without it, ${list}.`)
        : finding(
            'error',
            'job-skipped',
            job.place,
            `${found} The gate can never be green.`,
            `To land without it, ${list}.`
          )
    case 'sums-up':
      return warning(
        'job-may-fail',
        'The gate may never be green.',
        `Have the gate count the whole workflow, and ${list}.`
      )
    case 'needs-pull':
      return warning(
        'job-may-fail',
        'The gate may never be green.',
        `Run that step for pull requests only, or ${list}.`
      )
    case 'about-pull':
      return warning(
        'job-may-fail',
        "A prefix has no entry's title, labels or reviews.",
        `Remove the gate, or ${list}.`
      )
    case 'allowed': {
      const legs = job.job.strategy ? ' For some legs only, name them: "job (value*".' : ''
      return warning('job-may-fail', 'The train counts its failure all the same.', `If it should not, ${list}.${legs}`)
    }
  }
}

function grantedExemption(start: GateStart, {key, cause, job, why, risky}: JobExemption, isAdvisory: boolean): Finding {
  const message = `The job ${quote(job.name)} ${why}. "${key}" lets entries land without it.`
  const hints: Partial<Record<typeof cause, string>> = {
    lost: `If it should judge them, ${howToRun(start)}.`,
    conditional: 'With "skips: as-on-pull-requests" instead, it is excused only when the entries skipped it too.',
    'needs-pull':
      'If the rest of the job should judge them, run that step for pull requests only, and take the job off the list.'
  }
  const isLostBuild = cause === 'lost' && readsCode(job) && !isAboutPull(job)
  const isLoss = !isAdvisory && (cause === 'needs-pull' || isLostBuild || (risky && cause in hints))
  return finding(
    isLoss ? 'warning' : 'note',
    'job-excused',
    job.place,
    message,
    hints[cause] ?? 'Nothing, if that is meant.'
  )
}

function* calledElsewhere(gate: WorkflowGate, {name, job, place}: TracedJob, counts: boolean): Generator<Finding> {
  const found = `The job ${quote(name)} calls ${job.uses}, which is not in this repository.`
  yield finding(
    'unchecked',
    'workflow-elsewhere',
    place,
    found,
    'Check that under a dispatch it tests, and does not publish.'
  )
  if (!counts || gate.maySkip.some(pattern => pattern.startsWith(name))) return
  const message = `${found} A job there that runs only for pull requests is skipped under a dispatch, which stops the train.`
  const hint = `Read that workflow, and add each such job to "may-skip" as ${quote(`${name} / JOB`)}. With an App, a draft runs it unchanged.`
  yield finding('warning', 'job-skipped', place, message, hint)
}

/** Whether the jobs of a gate's workflow can all succeed on a prefix, as the policy demands. */
export function* checkJobs(gate: JobsGate, {workflow, jobs, counted, start}: GateWorkflow): Generator<Finding> {
  const [first] = jobs
  if (!first) return
  if (gate.kind === 'workflow') yield* unknownJobs(gate, jobs)
  if (jobs.every(job => job.runs(start) === false)) {
    const message = `Every job of ${workflow.file} is skipped ${UNDER[start]}, so the gate ${quote(gate.name)} can never be green.`
    const hint = `Remove the gate, or for each job that matters, ${howToRun(start)}.`
    yield finding('error', 'job-skipped', first.place, message, hint)
    return
  }
  const observesSkips = gate.kind === 'checks' || gate.skips !== undefined
  for (const exemption of exemptionsOf(gate.kind === 'checks' ? counted : jobs, start)) {
    const {key, job, names} = exemption
    const patterns = key === 'may-skip' ? [...gate.maySkip, ...gate.mayFail] : gate.mayFail
    const isExempt =
      isListed(patterns, job) || patterns.some(pattern => names.includes(pattern) || mayMatch(pattern, job))
    if (isExempt) yield grantedExemption(start, exemption, key === 'may-skip' && isListed(gate.mayFail, job))
    else if (!observesSkips || !isObservable(exemption)) yield missingExemption(gate, start, exemption)
  }
  if (gate.kind === 'checks') return
  for (const job of jobs.filter(each => each.job.uses && each.runs(start) !== false))
    yield* calledElsewhere(gate, job, counted.includes(job))
}
