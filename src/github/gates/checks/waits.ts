/** Decides for how long a check that has not appeared is waited for, and says how an attempt has spent its time. */
import {matchesJob} from '../../../policy/patterns.js'
import type {ReadonlyState} from '../../../state/state.js'
import {endOf, isGreen, openReds} from '../../../train/attempts.js'
import type {RunWait} from '../../../train/model.js'
import {START_MS} from '../run-waits.js'
import {isUnfinished, type Check, type CommitChecks} from './commit-checks.js'
import {isOpen, type Absent, type Survey} from './survey.js'
import {isWanted} from './wanted.js'

/** After this long in which nothing is reported or under way on a commit, a check that is absent will not come. */
const QUIET_MS = 10 * 60_000
/** How long a pattern is left open for further checks, when the entries' heads do not say which to expect. */
const SETTLE_MS = 60_000

const lastNewsMs = ({attempt, seen}: Survey): number =>
  Math.max(attempt.requestedAtMs, ...seen.checks.map(({atMs}) => atMs))

/** Some CI reports nothing until its build has ended, so the wait grows with the gate's runs, and after a silence. */
export function mayYetAppear(survey: Survey, state: ReadonlyState, nowMs: number): boolean {
  const {attempt, gate, seen} = survey
  if (nowMs - attempt.requestedAtMs >= (attempt.limitMs ?? gate.timeoutMs)) return false
  const wasSilent = state.entries.some(({hold}) => hold?.reason.code === 'ci-silent')
  if (wasSilent || seen.checks.some(isUnfinished) || seen.runs.some(isOpen)) return true
  const greens = state.attempts.filter(other => other.gate === gate.name && isGreen(other))
  return (
    nowMs - lastNewsMs(survey) < Math.max(QUIET_MS, ...greens.map(green => 2 * (endOf(green) - green.requestedAtMs)))
  )
}

/** Nothing says when a CI outside Actions has reported the last check that a pattern matches. */
export function isSettling(survey: Survey, heads: readonly CommitChecks[], nowMs: number): boolean {
  const isKnown = (onHeads: Check[]): boolean => onHeads.length > 0 && !onHeads.some(isUnfinished)
  const isOpenEnded = survey.wanted.some(
    wanted =>
      wanted.kind === 'pattern' &&
      wanted.name.includes('*') &&
      survey.checks.some(check => !check.run && isWanted(wanted, check)) &&
      !isKnown(heads.flatMap(({checks}) => checks.filter(check => isWanted(wanted, check))))
  )
  return isOpenEnded && nowMs - lastNewsMs(survey) < SETTLE_MS
}

/**
 * The checks from outside Actions that failed in the gate's other attempts, and are absent here. Those that failed on
 * the same content are `owed`. A control only `hopes` for its suspect's, since the suspect may have added them.
 */
export function absentFailures(
  {attempt, checks, wanted}: Survey,
  state: ReadonlyState
): {owed: Absent[]; hopes: boolean} {
  const ofGate = state.attempts.filter(other => other.gate === attempt.gate && other.run?.parts?.length === 0)
  const absentOf = (reds: typeof ofGate): Absent[] =>
    reds
      .flatMap(({failedJobs = []}) =>
        failedJobs.flatMap(({job, step}) => (job !== undefined && step === undefined ? job : []))
      )
      .filter(name => wanted.some(each => matchesJob(each.name, name)) && !checks.some(check => check.name === name))
      .map(name => ({name, why: 'late'}))
  const suspects = ofGate.filter(other => other.state === 'red' && other.parentKey === attempt.key)
  return {owed: absentOf(openReds(ofGate.filter(({key}) => key === attempt.key))), hopes: absentOf(suspects).length > 0}
}

/** The time during which at least one check of the gate, or a job of its runs, was executing. */
export function ranMsOf({attempt, seen, checks, runs}: Survey, nowMs: number): number {
  const spans = seen.checks
    .filter(check => (check.run ? runs.includes(check.run) : checks.includes(check)) && check.outcome !== 'queued')
    .map(check => ({fromMs: check.startedAtMs ?? 0, toMs: isUnfinished(check) ? nowMs : check.atMs}))
    .sort((a, b) => a.fromMs - b.fromMs)
  let [ranMs, reachedMs] = [0, attempt.requestedAtMs]
  for (const {fromMs, toMs} of spans) {
    ranMs += Math.max(0, toMs - Math.max(fromMs, reachedMs))
    reachedMs = Math.max(reachedMs, toMs)
  }
  return ranMs
}

export function waitOf(survey: Survey, nowMs: number): RunWait | undefined {
  const {seen, runs, checks} = survey
  if (runs.some(({status, conclusion}) => status === 'waiting' || conclusion === 'action_required')) return 'approval'
  const own = seen.checks.filter(check => (check.run ? runs.includes(check.run) : checks.includes(check)))
  if (own.some(({outcome}) => outcome === 'running') || nowMs - lastNewsMs(survey) <= START_MS) return undefined
  if (runs.some(({status}) => status === 'pending')) return 'turn'
  return own.some(({outcome}) => outcome === 'queued') ? 'runner' : undefined
}

/** A run can stick in the queue with no job, and then refuses to be cancelled. */
export function isStuck({attempt, seen, runs}: Survey, nowMs: number): boolean {
  const isEmpty = runs.some(
    run => ['queued', 'requested'].includes(run.status) && !seen.checks.some(check => check.run === run)
  )
  return isEmpty && nowMs - attempt.requestedAtMs > START_MS
}
