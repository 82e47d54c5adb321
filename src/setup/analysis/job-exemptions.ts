/** Finds the jobs that will not, or may not, succeed on a healthy prefix, and says how a gate should treat each. */
import {matchesJob} from '../../policy/patterns.js'
import {clip} from '../../text/shorten.js'
import {isTrue} from '../../workflow/expressions.js'
import {namedLegsOf} from './check-names.js'
import {quote} from './diagnostic.js'
import type {GateStart} from './gate-coverage.js'
import {isTestStep, needsPull} from './heuristics.js'
import {isLostUnder, withNeeded, type RunConditions, type TracedJob} from './job-conditions.js'
import {isAboutPull, isSummary, judgesCode} from './job-roles.js'

/**
 * - `lost`: runs before a merge today, and never on a prefix.
 * - `opt-in`: runs for some pull requests only, by their label or author, or after a failure. Never on a healthy prefix.
 * - `unused`: runs on neither.
 * - `conditional`: only a run can tell.
 * - `about-pull`: checks the pull request itself.
 * - `needs-pull`: uses an action that does not work without a pull request.
 * - `sums-up`: a summary job that needs one of those two kinds. The gate counts the other jobs that it needs by themselves.
 * - `allowed`: the workflow lets it fail.
 */
export type ExemptionCause =
  'lost' | 'opt-in' | 'unused' | 'conditional' | 'about-pull' | 'needs-pull' | 'sums-up' | 'allowed'

export interface JobExemption {
  key: 'may-skip' | 'may-fail'
  cause: ExemptionCause
  job: TracedJob
  /** The patterns that name the job, or those of its legs that are meant. */
  names: string[]
  /** Completes "The job X ...". */
  why: string
  /** Listing it could let a fault through, so `init` does not. */
  risky: boolean
}

type Cause = Omit<JobExemption, 'risky'>

export const UNDER: Record<GateStart, string> = {
  prefix: 'under a dispatch',
  draft: "for the train's draft",
  prefixPush: 'for the push of a prefix'
}
const CONDITION_LENGTH_MAX = 100
const OPT_IN = /github\.(event\.(pull_request|label|sender)\b|(triggering_)?actor|head_ref)|failure|cancelled/

/** The job under whose name a skip appears: if a job that calls a workflow is skipped, GitHub lists only the caller. */
function skippedAs(job: TracedJob, start: GateStart): TracedJob {
  return job.caller && job.caller.runs(start) === false ? skippedAs(job.caller, start) : job
}

function skipCause(job: TracedJob, start: GateStart): ExemptionCause {
  if (job.runs(start) === undefined) return 'conditional'
  if (isLostUnder(job, start)) return 'lost'
  const skipped = [...withNeeded([job])].filter(each => each.runs(start) === false)
  return skipped.some(each => OPT_IN.test(each.job.if ?? '')) ? 'opt-in' : 'unused'
}

/** Completes "It runs ...", for what runs before a merge today. */
export function whereItRuns(traced: RunConditions): string {
  if (traced.runs('pull') !== false) return 'on a pull request'
  return traced.runs('forkPull') === false ? "in GitHub's queue" : "on a fork's pull request"
}

function briefly(condition: string): string {
  const line = condition.replace(/\s+/g, ' ').trim()
  const start = clip(line, CONDITION_LENGTH_MAX)
  return start === line ? line : `${start}…`
}

function skipOf(inner: TracedJob, start: GateStart): Cause | undefined {
  const job = skippedAs(inner, start)
  if (job.runs(start)) return undefined
  const cause = skipCause(job, start)
  const isByOwnCondition = isTrue(job.job.if, job.contexts(start)) !== true
  const condition = isByOwnCondition
    ? `if: ${briefly(job.job.if ?? '')}`
    : job.job.needs
      ? `needs: ${job.job.needs.join(', ')}`
      : 'with the job that calls it'
  const what = {lost: `runs ${whereItRuns(job)}, but is skipped`, conditional: 'may be skipped'}[cause as string]
  const why = `${what ?? 'is skipped on an ordinary pull request and'} ${UNDER[start]} (${condition})`
  return {key: 'may-skip', cause, job, names: [job.name], why}
}

/** The legs that `continue-on-error` lets fail. The job's own name if that is all of them, or cannot be told. */
function allowedToFail(job: TracedJob, setting: string, start: GateStart): string[] {
  const legs = namedLegsOf(job) ?? []
  const allowed = legs.filter(({matrix}) => isTrue(setting, {...job.contexts(start), matrix}, 'complete') !== false)
  return allowed.length === legs.length ? [job.name] : allowed.map(({name}) => name)
}

/** Why a job fails for want of an entry's own pull request. */
function withoutPullOf(job: TracedJob, start: GateStart): Cause | undefined {
  if (job.runs(start) === false) return undefined
  const common = {key: 'may-fail' as const, job, names: [job.name]}
  if (isAboutPull(job)) return {...common, cause: 'about-pull', why: 'checks the pull request itself, not the code'}
  const pullOnly = job.steps.find(each => needsPull(each.step) && each.runs(start) !== false)?.step.uses?.split('@')[0]
  if (pullOnly && start !== 'draft')
    return {
      ...common,
      cause: 'needs-pull',
      why: `uses ${pullOnly}, which throws or does nothing without a pull request`
    }
  return undefined
}

function failureOf(job: TracedJob, start: GateStart): Cause | undefined {
  const own = withoutPullOf(job, start)
  if (own || job.runs(start) === false) return own
  const common = {key: 'may-fail' as const, job, names: [job.name]}
  const inherited = job
    .needed()
    .find(each => ['about-pull', 'needs-pull'].includes(withoutPullOf(each, start)?.cause ?? ''))
  if (inherited && isSummary(job))
    return {...common, cause: 'sums-up', why: `only sums up other jobs, and would fail with ${quote(inherited.name)}`}
  const setting = job.job['continue-on-error']
  if (setting === undefined || isTrue(setting, job.contexts(start)) === false) return undefined
  const names = allowedToFail(job, setting, start)
  return names.length > 0 ? {...common, cause: 'allowed', names, why: `has "continue-on-error: ${setting}"`} : undefined
}

function isRiskyByItself({cause, job, names}: Cause, inner: TracedJob[], start: GateStart): boolean {
  if (['about-pull', 'opt-in', 'sums-up'].includes(cause)) return false
  if (cause === 'needs-pull') return job.job.steps.some(isTestStep)
  if (cause !== 'allowed') return cause === 'conditional' || inner.some(judgesCode)
  const setting = job.job['continue-on-error']
  const verdicts = (namedLegsOf(job) ?? [{name: job.name, matrix: undefined}])
    .filter(leg => names.some(name => matchesJob(name, leg.name)))
    .map(({matrix}) =>
      isTrue(setting, {...job.contexts(start), ...(matrix && {matrix})}, matrix ? 'complete' : 'partial')
    )
  return !verdicts.every(Boolean)
}

/** `jobs` are those that the gate counts. */
export function exemptionsOf(jobs: TracedJob[], start: GateStart = 'prefix'): JobExemption[] {
  const causes = jobs
    .flatMap(job => [skipOf(job, start), failureOf(job, start)])
    .filter(cause => cause !== undefined)
    .filter((cause, index, all) => all.findIndex(({key, job}) => key === cause.key && job === cause.job) === index)
  const standsFor = (cause: Cause, job: TracedJob): boolean => [job, skippedAs(job, start)].includes(cause.job)
  const isWhole = (cause: Cause): boolean => cause.cause !== 'conditional' && cause.names.includes(cause.job.name)
  const exemptsEveryJob = jobs.every(job => causes.some(cause => isWhole(cause) && standsFor(cause, job)))
  return causes.map(cause => {
    const covered = jobs.filter(job => cause.names.some(name => matchesJob(name, job.name)))
    const coversMore = covered.some(job => !causes.some(other => other.key === cause.key && standsFor(other, job)))
    const inner = jobs.filter(job => standsFor(cause, job))
    return {...cause, risky: exemptsEveryJob || coversMore || isRiskyByItself(cause, inner, start)}
  })
}

/** Whether the train can tell by itself that the skip is harmless, since the job did not run for the entries either. */
export const isObservable = ({cause}: JobExemption): boolean => cause === 'unused' || cause === 'conditional'
