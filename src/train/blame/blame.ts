/** Derives a verdict for each prefix and gate from the stored attempts, by the table in docs/blame.md. */
import type {Policy} from '../../policy/policy.js'
import {
  commonCases,
  coversFailure,
  endOf,
  failingStreak,
  holdUntilMs,
  isFailure,
  isGreen,
  isPending,
  isRed,
  RESENDS
} from '../attempts.js'
import {ranCase} from '../coverage.js'
import type {Reorder, Verdict} from '../model.js'
import {
  formatEntryRef,
  type Attempt,
  type EjectionReason,
  type GateVerdict,
  type History,
  type Prefix
} from '../model.js'
import type {Odds} from '../odds/odds.js'
import {wasCut} from '../time-limits.js'
import {AttemptIndex} from './attempt-index.js'
import {controlsFor, mayRun, rootOf, type BlameQuery} from './controls.js'
import {countsAsFixer, fixesBase, givesWay, isDueItsTurn} from './fixers.js'
import {runsAcrossMoves} from './moved-runs.js'
import {undecidedTest} from './undecided-tests.js'

/** Where flakes could well explain an entry's failures, it gets this many runs more than `reruns` gives. */
export const EXTRA_TRIES = 2

interface BlameContext extends BlameQuery {
  /** Absent if extra tries would hold up the entries behind. */
  odds?: Odds
  reorders: readonly Reorder[]
  /**
   * By evidence key: when a prefix ahead recovered from the same failure. Runs requested before then are excused, as
   * having met an outage. It is filled in as the prefixes are judged, so that the excuse passes down the line.
   */
  excusedUntilMs: Map<string, number>
}

/** Judges the last entry of every prefix on every gate. `prefixes` lists parents before their children. */
export function blame(
  prefixes: readonly Prefix[],
  history: History,
  nowMs: number,
  {gates, reruns, isStrictOrder}: Pick<Policy, 'gates' | 'reruns' | 'isStrictOrder'>,
  estimates?: Odds
): GateVerdict[] {
  const attemptIndex = new AttemptIndex(prefixes, history, gates, nowMs)
  const excusedUntilMs = new Map<string, number>()
  const odds = isStrictOrder ? undefined : estimates
  return prefixes.flatMap(prefix => {
    const parent = attemptIndex.parentOf(prefix)
    const reorders = history.reorders.get(prefix.entries.at(-1)?.id ?? '') ?? []
    return gates.map(({name: gate}): GateVerdict => {
      const verdict = parent
        ? judgeEntry({attemptIndex, prefix, parent, gate, reruns, nowMs, history, reorders, excusedUntilMs, odds})
        : judgeBase(attemptIndex, prefix, gate, {reruns, nowMs})
      return {prefix, gate, key: prefix.keys[gate] ?? '', verdict}
    })
  })
}

function withoutResult(attempts: Attempt[]): Verdict {
  const running = attempts.find(isPending)
  return running ? {kind: 'pending', failing: running.failedAtMs !== undefined} : {kind: 'untested'}
}

/** The base is judged by its latest runs, because it can break with no commit: an outage, an expired certificate. */
function judgeBase(
  attemptIndex: AttemptIndex,
  base: Prefix,
  gate: string,
  {reruns, nowMs}: Pick<BlameQuery, 'reruns' | 'nowMs'>
): Verdict {
  const attempts = attemptIndex.on(base, gate)
  const failures = failingStreak(attempts)
  const last = failures.at(-1)
  const green = attemptIndex.greenOn(base, gate)
  if (!last) return green ? {kind: 'green', by: green} : withoutResult(attempts)
  const idle = !attempts.some(isPending)
  const retryAtMs = holdUntilMs(failures, reruns)
  if (retryAtMs === undefined) return {kind: 'suspect', failures, rerun: idle, control: false}
  return {kind: 'broken', last, retryAtMs, rerun: idle && nowMs >= retryAtMs}
}

function judgeEntry(context: BlameContext): Verdict {
  const {attemptIndex, prefix, parent, gate} = context
  if (prefix.keys[gate] === parent.keys[gate])
    return givesWay(context) ? {kind: 'reorder', why: 'failed-fix'} : {kind: 'unaffected'}
  const attempts = attemptIndex.on(prefix, gate)
  const green = attemptIndex.greenOn(prefix, gate)
  if (green) return fixesBase(context, green) ? {kind: 'reorder', why: 'fixer'} : {kind: 'green', by: green}
  const last = failingStreak(attempts).at(-1)
  const judge = (failures: Attempt[]): Verdict => judgeFailures(context, failures, !attempts.some(isPending))
  if (!last) {
    const earlier = runsAcrossMoves(prefix, gate, attemptIndex.attempts, context.history).findLast(isFailure)
    const failures = earlier ? countedFailures(context, earlier) : []
    return failures.length > 0 ? judge(failures) : withoutResult(attempts)
  }
  if (givesWay(context)) return {kind: 'reorder', why: 'failed-fix'}

  // If the parent failed the same way, the failure is inherited until the parent recovers, and excused after that.
  const before = attemptIndex.on(parent, gate)
  const sameFailure = before.findLast(other => coversFailure(other, last))
  if (sameFailure) {
    const recovery = before.slice(before.indexOf(sameFailure)).find(isGreen)
    const untilMs = recovery ? endOf(recovery) : context.excusedUntilMs.get(parent.keys[gate] ?? '')
    if (untilMs === undefined || (!recovery && !isExcused(sameFailure, untilMs))) return inherited(context, attempts)
    context.excusedUntilMs.set(prefix.keys[gate] ?? '', untilMs)
  }
  return judge(countedFailures(context, last))
}

/** The host's times are whole seconds, so a run that began and ended in the second of the recovery is excused too. */
function isExcused(failure: Attempt, untilMs: number): boolean {
  return failure.requestedAtMs < untilMs || endOf(failure) <= untilMs
}

function inherited(context: BlameContext, attempts: Attempt[]): Verdict {
  const {attemptIndex, parent, gate, reruns, nowMs} = context
  const base = rootOf(attemptIndex, parent)
  const onBase = parent.keys[gate] === base.keys[gate]
  const isBaseBroken = holdUntilMs(failingStreak(attemptIndex.on(base, gate)), reruns) !== undefined
  // The first entry on a failing base is retried with back-off, because it may be the fix and have met a flake.
  const due = nowMs >= (holdUntilMs(failingStreak(attempts), reruns) ?? nowMs)
  return {
    kind: 'inherited',
    rerun: onBase && due && !attempts.some(isPending),
    // Both may have met an outage or the same flake. Then waiting for the parent to recover would cost a run's time.
    mayRerun: !isBaseBroken && reruns > 0 && failingStreak(attempts).length <= reruns + 1,
    control: !onBase && attemptIndex.on(parent, gate).some(isGreen) && mayRun(attemptIndex.on(parent, gate), context)
  }
}

/**
 * The failures that count against the entry: those on this content, and like ones of the same head on an earlier
 * prefix whose parent was green. Without the second kind, a base that keeps moving would reset the count for ever.
 */
function countedFailures(
  {attemptIndex, prefix, gate, reorders, excusedUntilMs}: BlameContext,
  last: Attempt
): Attempt[] {
  const entryRef = prefix.entries.map(formatEntryRef).at(-1) ?? ''
  const key = prefix.keys[gate] ?? ''
  const untilMs = Math.max(
    excusedUntilMs.get(key) ?? -1,
    reorders.find(reorder => reorder.why === 'unstable')?.atMs ?? -1
  )
  const attempts = attemptIndex.attempts.filter(attempt => attempt.gate === gate)
  const clears = (green: Attempt, failure: Attempt): boolean =>
    isGreen(green) &&
    green.members.includes(entryRef) &&
    (green.key === failure.key || failure.cases.every(failed => ranCase(green, failed) !== false))

  const wasOwnFault = (attempt: Attempt, index: number): boolean => {
    if (attempt.members.at(-1) !== entryRef || attempt.state !== last.state) return false
    if (attempts.slice(index).some(later => clears(later, attempt))) return false
    const before = attemptIndex.ofKey(attempt.parentKey)
    const related = last.state === 'incomplete' || commonCases([attempt, last]).length > 0
    return related && before.some(isGreen) && !before.some(other => coversFailure(other, attempt))
  }
  const own = failingStreak(attemptIndex.ofKey(key))
  return attempts.filter(
    (attempt, index) =>
      isFailure(attempt) &&
      !isExcused(attempt, untilMs) &&
      (attempt.key === key ? own.includes(attempt) : wasOwnFault(attempt, index))
  )
}

/**
 * What the red runs would eject the entry as, or undefined if it gets another run. It is the culprit once one test has
 * failed `reruns + 1` times in a row, or once more for a known flaky test or if `isInDoubt`. `reruns + 2` reds with no
 * test in common make it unstable. If the gate's own flakes could well explain the failures, both counts are higher.
 */
function ejectionReason(
  {history, reruns, odds, prefix, gate}: BlameContext,
  reds: Attempt[],
  isInDoubt: boolean
): EjectionReason | undefined {
  if (reds.length <= reruns) return undefined
  if (reruns > 0 && odds?.isInDoubt(prefix.entries.at(-1)?.id ?? '', gate)) {
    const needed = reruns + 1 + EXTRA_TRIES
    return reds.length < needed ? undefined : commonCases(reds.slice(-needed)).length > 0 ? 'culprit' : 'unstable'
  }
  const repeated = commonCases(reds.slice(-(reruns + 1)))
  if (reruns === 0 || (!isInDoubt && repeated.some(({id}) => !history.flakyCases.has(id)))) return 'culprit'
  if (reds.length === reruns + 1) return undefined
  return commonCases(reds.slice(-(reruns + 2))).length > 0 ? 'culprit' : 'unstable'
}

/**
 * The green prefixes behind the suspect, nearest first, each with whether its green passed all that `red` failed on. A
 * test that an entry has removed counts as passed. `passed` is undefined where the green did not keep that.
 */
function greensBehind({attemptIndex, prefix, gate}: BlameContext, red: Attempt): {later: Prefix; passed?: boolean}[] {
  const removedUpTo = (at: Prefix | undefined): readonly string[] =>
    at && at.id !== prefix.id ? [...(at.removes ?? []), ...removedUpTo(attemptIndex.parentOf(at))] : []
  return attemptIndex.behind(prefix).flatMap(later => {
    const green = attemptIndex.greenOn(later, gate)
    if (!green) return []
    const ran = red.cases.map(failed => removedUpTo(later).includes(failed.id) || ranCase(green, failed))
    return {later, passed: ran.includes(false) ? false : ran.includes(undefined) ? undefined : true}
  })
}

function judgeFailures(context: BlameContext, failures: Attempt[], idle: boolean): Verdict {
  const {attemptIndex, prefix, reruns, reorders, history} = context
  if (failures.length === 0) return {kind: 'suspect', failures, rerun: idle, control: false}
  const reds = failures.filter(isRed)
  const incompletes = failures.length - reds.length
  const wasReordered = (why: Reorder['why']): boolean => reorders.some(reorder => reorder.why === why)
  const isShared = failures.at(-1)?.isShared === true
  const mayMove = reds.length > reruns && !isShared && !wasReordered('unattributed')
  const greens = mayMove ? greensBehind(context, reds.at(-1) as Attempt) : []
  const fix = greens.find(({passed}) => passed)
  if (fix) return {kind: 'reorder', why: 'unattributed', behind: fix.later.entries.at(-1)?.id}

  const isInDoubt = greens.some(({passed}) => passed === undefined)
  const reason = ejectionReason(context, reds, isInDoubt) ?? (incompletes > RESENDS ? 'incomplete' : undefined)
  const controls = controlsFor(context, failures)
  // A first incomplete run is usually a passing fault of the host, and not worth a control. After a cut, the control
  // shows how long the gate takes, and so bounds the rerun.
  const control = controls.wanted && (reds.length > 0 || incompletes >= RESENDS || failures.some(wasCut))
  const suspect = {kind: 'suspect', failures, control, ...(controls.needsRevert && {revert: true})} as const
  if (!reason || isShared) return {...suspect, rerun: idle}
  // A run that is under way may yet clear the entry.
  if (!controls.proof || !idle)
    return {...suspect, rerun: idle && (controls.needsFailureBeside || isDueItsTurn(context))}
  if (reason === 'unstable' && !wasReordered('unstable')) {
    return {kind: 'reorder', why: 'unstable', behind: attemptIndex.behind(prefix)[0]?.entries.at(-1)?.id}
  }
  const cases = reason === 'culprit' ? commonCases(reds.slice(-(reruns + 1))) : distinctCases(reds)
  const {isUnconfirmed} = controls
  const proof = {failures, control: controls.proof, cases, isUnconfirmed}
  const undecided = isUnconfirmed ? undecidedTest(proof, attemptIndex, history) : undefined
  const isFixer = countsAsFixer(context, prefix.entries.at(-1))
  return {kind: 'at-fault', reason, proof, final: isFinal(context), isFixer, undecided}
}

function distinctCases(reds: Attempt[]): Attempt['cases'] {
  return [...new Map(reds.flatMap(red => red.cases).map(failed => [failed.id, failed])).values()]
}

/**
 * Whether the failure will stay whatever happens ahead. It will if no entry ahead changes what this gate reads, or if
 * the parent is green on every gate that differs from the base. Otherwise an entry may leave and take the failure
 * along.
 */
function isFinal({attemptIndex, parent, gate}: BlameContext): boolean {
  const base = rootOf(attemptIndex, parent)
  if (parent.keys[gate] === base.keys[gate]) return true
  return Object.keys(parent.keys).every(
    name => parent.keys[name] === base.keys[name] || attemptIndex.greenOn(parent, name)
  )
}
