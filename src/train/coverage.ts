/**
 * What a green run really ran. CI often chooses its jobs, steps and tests from a diff, so a green speaks only for the
 * cases that it executed.
 */
import {createHash} from 'node:crypto'
import {matchesJob, matchesName} from '../policy/patterns.js'
import type {Gate} from '../policy/policy.js'
import {isGreen, isRed, openReds, wasRed} from './attempts.js'
import {caseId, countedReports, incomplete, jobsOf, stepCaseId, type Observation} from './evidence.js'
import type {Attempt, Evidence, FailedCase, IncompleteReason} from './model.js'

/** How many ids a green keeps, besides those of the cases that are failing elsewhere. */
const PASSED_MAX = 300

/** Test runners list these only when they fail: a file that did not load, a hook, a fixture. */
const LISTED_ONLY_ON_FAILURE = /\(outside any test\)$|"(before|after) (all|each)" hook|\binitializationError\b/

/** The reasons for which a run whose jobs all passed is incomplete, when it merely had no test to run. */
const NO_TESTS: IncompleteReason['code'][] = ['record-missing', 'record-empty', 'test-missing']

export const digestOf = (id: string): string => createHash('sha256').update(id).digest('base64url').slice(0, 8)

/** Whether the run's jobs passed, and it is incomplete only for want of tests. */
export const ranNoTests = ({gap}: Pick<Attempt, 'gap'>): boolean => gap !== undefined && NO_TESTS.includes(gap.code)

/** Whether the case is a test with a name, as opposed to a job, a step or a failure outside any test. */
export const isNamedTest = ({id, job}: FailedCase): boolean => job === undefined && !LISTED_ONLY_ON_FAILURE.test(id)

/** Whether a green ran a case and passed it. Undefined if that was not kept. */
export function ranCase({ran}: Pick<Attempt, 'ran'>, {id}: FailedCase): boolean | undefined {
  const digest = digestOf(id)
  if (ran?.passed.includes(digest)) return true
  return ran?.isWhole || ran?.missed.includes(digest) ? false : undefined
}

export function ranAll(green: Pick<Attempt, 'ran'>, cases: readonly FailedCase[]): boolean {
  return cases.every(failed => ranCase(green, failed) === true)
}

/** Whether CI saw the same diff in two runs on one key. A red without a `parent` cannot be repeated any more closely. */
function hasSameDiff(run: Attempt, red: Attempt): boolean {
  return red.parent === undefined || red.parent === run.parent
}

/** Whether a green still counts after a later red on its content. It must have run what failed, as far as is known. */
export function outlives(green: Attempt, red: Attempt): boolean {
  return red.cases.every(failed => ranCase(green, failed) ?? hasSameDiff(green, red))
}

/** The ids, as cases have them, of the jobs, steps, reports and tests in a run that passed and that were skipped. */
function idsIn(gate: Gate, observation: Observation): {passed: string[]; skipped: string[]} {
  const jobs = jobsOf(gate, observation)
  const reports = countedReports(gate, observation)
  const outcomes = [
    ...jobs.map(({name, outcome}) => [name, outcome]),
    ...jobs.flatMap(job => (job.steps ?? []).map(({name, outcome}) => [stepCaseId(job.name, name), outcome])),
    ...reports.map(({file, verdict}) => [file, verdict]),
    ...reports.flatMap(report => report.cases.map(({id, status}) => [id, status]))
  ]
  const idsWith = (...wanted: string[]): string[] =>
    outcomes.filter(([, outcome = '']) => wanted.includes(outcome)).map(([id = '']) => caseId(id))
  return {passed: idsWith('success', 'green', 'passed', 'flaky'), skipped: idsWith('skipped')}
}

/** One green run, asked about the cases that failed in other runs. */
class GreenRun {
  private readonly passed: Set<string>
  private readonly skipped: Set<string>

  constructor(
    gate: Gate,
    private readonly observation: Observation
  ) {
    const {passed, skipped} = idsIn(gate, observation)
    this.passed = new Set(passed)
    this.skipped = new Set(skipped)
  }

  hasRun(failed: FailedCase): boolean {
    if (this.passed.has(failed.id)) return true
    return failed.job === undefined ? !isNamedTest(failed) : this.isFailureHandler(failed)
  }

  hasSkipped(failed: FailedCase): boolean {
    const isJobSkipped = failed.job !== undefined && this.skipped.has(failed.job)
    return !this.hasRun(failed) && (isJobSkipped || this.skipped.has(failed.id))
  }

  summary(inQuestion: readonly FailedCase[]): NonNullable<Attempt['ran']> {
    const digests = (ids: string[]): string[] => [...new Set(ids)].map(digestOf)
    const idsThat = (ran: boolean): string[] => inQuestion.filter(each => this.hasRun(each) === ran).map(({id}) => id)
    return {
      passed: digests([...idsThat(true), ...[...this.passed].slice(0, PASSED_MAX)]),
      missed: digests(idsThat(false)),
      isWhole: this.passed.size <= PASSED_MAX
    }
  }

  /** A job or step that runs only after a failure or a cache miss is skipped by greens, so it counts as run. */
  private isFailureHandler({job = '', step = ''}: FailedCase): boolean {
    const {jobs = [], steps = []} = (this.observation.kind === 'jobs' && this.observation.failureHandlers) || {}
    return (
      jobs.some(pattern => matchesJob(pattern, job)) ||
      steps.some(handler => matchesJob(handler.job, job) && matchesName(handler.step, step))
    )
  }
}

/** A case of `red`, on the same key, that the green `attempt` did not run. */
function caseLeftOut(
  run: GreenRun,
  attempt: Attempt,
  red: Attempt,
  others: readonly Attempt[]
): FailedCase | undefined {
  // Some reports name a test only when it fails. With the same diff, such a test's absence is how it passes.
  const mayBeUnlisted = (failed: FailedCase): boolean =>
    hasSameDiff(attempt, red) && !others.some(other => isGreen(other) && ranCase(other, failed))
  return (
    red.cases.find(failed => !run.hasRun(failed) && (run.hasSkipped(failed) || !mayBeUnlisted(failed))) ??
    red.failedJobs?.find(failed => run.hasSkipped(failed))
  )
}

/** A revert is an odd diff, which some checks reject as such. So it is red only on the cases that it was run for. */
function judgeRevert({revertOf, key}: Attempt, evidence: Evidence, others: readonly Attempt[]): Evidence {
  const asked = others
    .filter(other => isRed(other) && (other.members.at(-1) === revertOf || other.key === key))
    .flatMap(red => red.cases)
  const isAsked = evidence.cases.some(({id}) => asked.some(failed => failed.id === id))
  return isAsked ? evidence : incomplete('could-not-measure', 'the revert failed on other cases')
}

/**
 * A finished attempt's evidence, in the light of the earlier attempts. A green gains a record of what it ran. It becomes
 * incomplete if it left out what has failed on the same content since that was last green, so that it acquits nobody and marks no flake.
 */
export function withCoverage(
  evidence: Evidence,
  {gate, observation}: {gate: Gate; observation: Observation},
  attempt: Attempt,
  attempts: readonly Attempt[]
): Evidence {
  const others = attempts.filter(other => other !== attempt && other.gate === attempt.gate)
  if (evidence.state === 'red' && attempt.revertOf !== undefined) return judgeRevert(attempt, evidence, others)
  if (evidence.state !== 'green') return evidence
  const run = new GreenRun(gate, observation)
  const reds = openReds(others.filter(({key}) => key === attempt.key))
  const [leftOut] = reds.flatMap(red => caseLeftOut(run, attempt, red, others) ?? [])
  if (leftOut) return incomplete('test-missing', leftOut.id)
  return {...evidence, ran: run.summary(others.filter(wasRed).flatMap(({cases}) => cases))}
}
