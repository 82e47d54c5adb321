/** Decides which control runs prove that a failure is the suspect's own, and whether another control is needed. */
import {commonCases, failingStreak, failureTimeOf, holdUntilMs, isGreen, isPending, isRed} from '../attempts.js'
import {ranCase, ranNoTests} from '../coverage.js'
import {formatEntryRef, type Attempt, type History, type Prefix} from '../model.js'
import type {AttemptIndex} from './attempt-index.js'
import {hasSteppedAside} from './moved-runs.js'

/** Runs requested within this time count as begun together. It allows for the steps of one tick. */
const TOGETHER_MS = 60_000
/** A revert that gives no result is tried this often in all. */
const REVERTS_MAX = 2

/** One question of blame: is the last entry of `prefix` why `gate` fails? */
export interface BlameQuery {
  attemptIndex: AttemptIndex
  prefix: Prefix
  parent: Prefix
  gate: string
  history: History
  reruns: number
  nowMs: number
}

export interface Controls {
  /** A green control that proves the failures to be the entry's own. */
  proof?: Attempt
  /** No control could be made to run what failed, so the proof has only green jobs. */
  isUnconfirmed: boolean
  /** The controls so far did not run what failed, so the next is to be a revert. */
  needsRevert: boolean
  /** No control that counts is green or under way, and one may be started. */
  wanted: boolean
  /** A control is green, under way or wanted, but the entry has yet to fail in a run begun with it or after it. */
  needsFailureBeside: boolean
}

/** Whether content with these attempts may be run now: it is not running, and not backing off. */
export function mayRun(attempts: readonly Attempt[], {reruns, nowMs}: BlameQuery): boolean {
  return !attempts.some(isPending) && nowMs >= (holdUntilMs(failingStreak(attempts), reruns) ?? nowMs)
}

/**
 * The latest time at which a control may have begun and still count as beside this failure. It goes by the failed
 * run's start, because a run can meet an outage long before it fails or ends.
 */
function besideUntilMs(failure: Attempt): number {
  const {requestedAtMs} = failure
  return Math.max(requestedAtMs, Math.min(failureTimeOf(failure), requestedAtMs + TOGETHER_MS))
}

/** Whether a run is green, and may have run what the reds failed on. */
function passedCaseOf(reds: readonly Attempt[]): (run: Attempt) => boolean {
  const cases = [commonCases(reds), reds.at(-1)?.cases ?? []].find(list => list.length > 0) ?? []
  return run => isGreen(run) && (cases.length === 0 || cases.some(failed => ranCase(run, failed) !== false))
}

/**
 * The failures that a control of the present parent can be compared with. A red from another place is one only if its
 * own parent passed the case. Otherwise that parent may have been broken, and fixed by what has landed since.
 */
function comparableFailures({attemptIndex, prefix, gate}: BlameQuery, failures: readonly Attempt[]): Attempt[] {
  const passedIt = passedCaseOf(failures.filter(isRed))
  return failures.filter(
    run => run.key === prefix.keys[gate] || !isRed(run) || attemptIndex.ofKey(run.parentKey).some(passedIt)
  )
}

/**
 * Of the controls whose jobs passed or that are under way, those that count. A control must run what failed. Where CI
 * tests only what a diff affects, that takes a revert of the suspect. If not even that runs it, green jobs count.
 */
function countedControls(
  {attemptIndex, prefix, parent, gate}: BlameQuery,
  reds: readonly Attempt[],
  started: readonly Attempt[]
): {controls: Attempt[]} & Pick<Controls, 'isUnconfirmed' | 'needsRevert'> {
  const hasPassed = (run: Attempt): boolean => isGreen(run) || (reds.length > 0 && ranNoTests(run))
  const usable = started.filter(run => isPending(run) || hasPassed(run))
  const passedIt = passedCaseOf(reds)
  // Unless the parent has passed the case itself, an entry from behind the suspect may be what makes it pass.
  const isParentSound = attemptIndex.on(parent, gate).some(passedIt)
  const ranIt = (run: Attempt): boolean => isParentSound && passedIt(run)
  const suspect = prefix.entries.map(formatEntryRef).at(-1)
  const reverts = started.filter(run => run.revertOf === suspect && !isPending(run))
  if (usable.some(ranIt) || usable.every(isPending)) {
    // If a control on an earlier base left it out, the revert comes first. A busy base may leave no time for both.
    const wasLeftOut = attemptIndex.attempts
      .filter(
        red => red.gate === gate && isRed(red) && red.members.at(-1) === suspect && red.parentKey !== parent.keys[gate]
      )
      .some(red => attemptIndex.controlsOn(red.parentKey).some(run => hasPassed(run) && !passedIt(run)))
    const needsRevert = wasLeftOut && usable.length === 0 && reverts.length < REVERTS_MAX
    return {controls: usable.filter(run => isPending(run) || ranIt(run)), isUnconfirmed: false, needsRevert}
  }
  const isUnconfirmed = reverts.some(hasPassed) || reverts.length >= REVERTS_MAX
  const controls = isUnconfirmed ? usable : usable.filter(run => isPending(run) && run.key === parent.keys[gate])
  return {controls, isUnconfirmed, needsRevert: !isUnconfirmed}
}

/** For an entry that has stepped aside: the greens of what has landed past it, if they are known to have run what failed. */
function landedControls({attemptIndex, prefix, gate, history}: BlameQuery, reds: readonly Attempt[]): Attempt[] {
  if (!hasSteppedAside(prefix.entries.at(-1), history)) return []
  const cases = commonCases(reds)
  return attemptIndex.attempts.filter(
    run =>
      run.gate === gate &&
      isGreen(run) &&
      run.members.length > 0 &&
      run.members.every(member => history.landed?.has(member)) &&
      (reds.length === 0 || cases.some(failed => ranCase(run, failed) === true))
  )
}

/**
 * A control is a run on content with all the slots before the suspect and without the suspect, started no earlier than
 * its first failure. Two further conditions keep outages and red bases from ejecting anyone:
 * - The suspect must have failed in a run begun with the control or after it. An outage may have ended in between.
 * - A control that contains entries from behind the suspect counts only if the parent is green by itself. One of those
 *   entries may be the fix for a failure of the parent.
 */
export function controlsFor(query: BlameQuery, failures: readonly Attempt[]): Controls {
  const {attemptIndex, prefix, parent, gate, reruns} = query
  const firstMs = Math.min(...failures.map(failureTimeOf))
  const comparable = comparableFailures(query, failures)
  const lastMs = Math.max(...comparable.map(besideUntilMs))
  const reds = failures.filter(isRed)
  const onParent = [...attemptIndex.on(parent, gate), ...attemptIndex.blankControlsOn(parent, gate)]
  // Beside a red, a run of the parent that had no test to run is not a failure of the parent.
  const withoutTests = reds.length > 0 ? onParent.filter(ranNoTests) : []
  const own = attemptIndex.on(parent, gate).filter(run => !withoutTests.includes(run))
  const isOver = (failure: Attempt): boolean =>
    !isRed(failure) && withoutTests.some(run => run.requestedAtMs >= failure.requestedAtMs)
  const parentHealthy = (own.some(isGreen) || withoutTests.length > 0) && failingStreak(own).every(isOver)
  const withFollowers = attemptIndex
    .behind(parent, prefix.entries.at(-1))
    .flatMap(other => attemptIndex.on(other, gate))
    .filter(run => !ranNoTests(run))
  const others = [...withFollowers, ...landedControls(query, reds)]
  const usable = parentHealthy || own.some(isPending) ? [...onParent, ...others] : onParent
  const started = usable.filter(run => run.requestedAtMs >= firstMs)
  const {controls, isUnconfirmed, needsRevert} = countedControls(query, reds, started)
  // With `reruns: 0` a red run is never repeated, so it need not fail beside the control. An incomplete run is.
  const mayRepeat = reruns > 0 || reds.length === 0 || comparable.length === 0
  const beside = controls.filter(run => !mayRepeat || run.requestedAtMs <= lastMs)
  // A parent that has entries and no green is still being judged itself, and its own verdict asks for its runs.
  const parentSettled = own.some(isGreen) || parent.keys[gate] === rootOf(attemptIndex, parent).keys[gate]
  const wanted = (controls.length === 0 || !parentHealthy) && parentSettled && mayRun(own, query)
  return {
    proof: parentHealthy ? beside.find(run => !isPending(run)) : undefined,
    isUnconfirmed,
    needsRevert,
    wanted,
    needsFailureBeside: mayRepeat && beside.length === 0 && (wanted || controls.length > 0)
  }
}

/** The prefix of the base alone. */
export function rootOf(attemptIndex: AttemptIndex, prefix: Prefix): Prefix {
  const parent = attemptIndex.parentOf(prefix)
  return parent ? rootOf(attemptIndex, parent) : prefix
}
