/** Polls the runs under way, judges what they have left, and enters the evidence in the state. */
import type {Gate} from '../../policy/policy.js'
import type {Progress} from '../../ports.js'
import {chargeMinutes} from '../../state/history.js'
import {isPending} from '../../train/attempts.js'
import {flakesSeenIn, withOccurrences} from '../../train/blame/flakes.js'
import {withCoverage} from '../../train/coverage.js'
import {evidenceOf, incomplete, type Observation, type SoFar} from '../../train/evidence.js'
import {jobResultsOf, withPasses} from '../../train/job-results.js'
import {parseEntryRef, type Attempt, type Evidence} from '../../train/model.js'
import {hasDecisiveJobs, standingIn} from '../../train/planning/partial-results.js'
import {countTests} from '../../train/test-counts.js'
import {isResultLost, limitNow, overrunOf, type Overrun} from '../../train/time-limits.js'
import type {Tick} from '../tick.js'
import {adoptRerun} from './reruns.js'
import {holdForSetup, setupReasonOf} from './setup-holds.js'

/** A run that was lost this often in a row counts as incomplete, so that back-off applies. */
const LOSSES_MAX = 3

/** The fields by which an event names a run. */
export function aboutRun(attempt: Attempt): {prefix: string[]; gate: string; url?: string} {
  return {prefix: attempt.members.map(member => parseEntryRef(member).id), gate: attempt.gate, url: attempt.run?.url}
}

/** Time in which the run is known to have waited costs no runner minutes. */
export function minutesSoFar({requestedAtMs, waitedMs = 0}: Attempt, nowMs: number): number {
  return Math.ceil(Math.max(0, nowMs - requestedAtMs - waitedMs) / 60_000)
}

export function judgeRun({state}: Tick, gate: Gate, attempt: Attempt, observation: Observation): Evidence {
  return withCoverage(evidenceOf(gate, observation), {gate, observation}, attempt, state.attempts)
}

/** Enters a run's evidence, and the flakes that it reveals. */
export function recordResult(tick: Tick, attempt: Attempt, evidence: Evidence, endedAtMs: number): void {
  const {state} = tick
  Object.assign(attempt, evidence, {
    failedJobs: evidence.failedJobs,
    waitsFor: undefined,
    endedAtMs: Math.max(endedAtMs, attempt.requestedAtMs)
  })
  const detail = evidence.gap && [evidence.gap.code, evidence.gap.detail].filter(Boolean).join(': ')
  const cases = evidence.cases.slice(0, 5).map(({id}) => id)
  const notes = {quarantined: evidence.quarantined?.slice(0, 10), hints: evidence.hints}
  tick.emit({type: 'finished', ...aboutRun(attempt), outcome: evidence.state, cases, detail, ...notes})
  const occurrences = flakesSeenIn(attempt, state.attempts)
  if (occurrences.length > 0) {
    state.flakes = withOccurrences(state.flakes, occurrences, attempt.gate, endedAtMs)
    tick.emit({type: 'flake', ...aboutRun(attempt), cases: [...new Set(occurrences.map(({id}) => id))]})
  }
  tick.needAnotherTick('run-ended')
}

function markLost(tick: Tick, attempt: Attempt): void {
  const {lostRuns} = tick.state
  const losses = (lostRuns[attempt.key] ?? 0) + 1
  lostRuns[attempt.key] = losses
  attempt.owesCancel = true
  if (losses >= LOSSES_MAX) return recordResult(tick, attempt, incomplete('not-started'), tick.nowMs)
  attempt.state = 'dropped'
  tick.emit({type: 'cancelled', ...aboutRun(attempt), outcome: 'lost'})
  tick.needAnotherTick('run-lost')
}

function measuresOf(gate: Gate, {observation, isShared}: Progress & {kind: 'ended'}): Partial<Attempt> {
  const exitCode = (observation.kind === 'exit' && observation.exitCode) || undefined
  return {tests: countTests(gate, observation), exitCode, isShared: isShared || undefined}
}

/** Notes for how long the run has executed nothing. Whole minutes keep the state of a busy run from changing. */
function noteWait(attempt: Attempt, ranMs: number | undefined, untilMs: number): void {
  if (ranMs === undefined) return
  const minutes = Math.floor((untilMs - attempt.requestedAtMs - ranMs) / 60_000)
  attempt.waitedMs = minutes > 0 ? minutes * 60_000 : undefined
}

function cutShort(gate: Gate, overrun: Overrun): Evidence {
  return {...incomplete('timeout'), hints: [{code: overrun, detail: gate.name}]}
}

/**
 * Enters the jobs that have ended in a run that goes on. The attempt gets `cases` only if it would be red with them
 * at its end, so that the run can be stopped and recorded as it stands.
 */
function applySoFar(tick: Tick, gate: Gate, attempt: Attempt, soFar: SoFar): void {
  const facts = {gate, attempt, attempts: tick.state.attempts, atMs: tick.nowMs}
  attempt.jobs = 'passed' in soFar ? withPasses(soFar.passed, facts) : jobResultsOf(soFar.ended, facts)
  if ('passed' in soFar) return
  const isFailing = attempt.jobs.failed.length > 0 && !soFar.ended.isProvisional
  const evidence = isFailing ? judgeRun(tick, gate, attempt, soFar.ended) : undefined
  const {cases = [], flaky = [], failedJobs} = evidence?.state === 'red' ? evidence : {}
  Object.assign(attempt, {cases, flaky, failedJobs})
}

/** Returns whether there is news for the decisions, or for the entry's pull request. */
function applyRunning(tick: Tick, gate: Gate, attempt: Attempt, progress: Progress & {kind: 'running'}): boolean {
  const {nowMs} = tick
  const {failedAtMs, waitsFor, jobs} = attempt
  attempt.failedAtMs ??= progress.failedAtMs
  noteWait(attempt, progress.ranMs, nowMs)
  if (progress.soFar) applySoFar(tick, gate, attempt, progress.soFar)
  const overrun = overrunOf(gate, attempt, progress.ranMs, nowMs)
  if (overrun) {
    attempt.owesCancel = true
    recordResult(tick, attempt, cutShort(gate, overrun), nowMs)
    const limit = Math.ceil((attempt.limitMs ?? gate.timeoutMs) / 60_000)
    chargeMinutes(tick.state, attempt, Math.min(limit, minutesSoFar(attempt, nowMs)), nowMs)
    return true
  }
  if (progress.ranMs !== undefined) attempt.waitsFor = progress.waitsFor
  const isFailing = attempt.failedAtMs !== failedAtMs || (attempt.jobs?.failed.length ?? 0) > (jobs?.failed.length ?? 0)
  const isDecisive = isFailing || hasDecisiveJobs(attempt, jobs, tick.state.attempts, standingIn(tick.state))
  if (isDecisive) tick.needAnotherTick(isFailing ? 'run-failing' : 'job-passed')
  return isDecisive || attempt.waitsFor !== waitsFor
}

function applyEnded(tick: Tick, gate: Gate, attempt: Attempt, progress: Progress & {kind: 'ended'}): void {
  const {observation, endedAtMs, rerun, rerunBeganAtMs = Infinity} = progress
  delete tick.state.lostRuns[attempt.key]
  // Blame goes by when a run began. The host's times are whole seconds.
  attempt.requestedAtMs = Math.min(attempt.requestedAtMs, rerunBeganAtMs + 999)
  attempt.failedAtMs ??= progress.failedAtMs
  Object.assign(attempt, measuresOf(gate, progress), {isUngrouped: progress.isUngrouped})
  noteWait(attempt, progress.ranMs, endedAtMs)
  attempt.jobs = jobResultsOf(observation, {gate, attempt, attempts: tick.state.attempts, atMs: endedAtMs})
  if (progress.stillRunning) attempt.owesCancel = true
  // A command is stopped at the limit by whatever runs it.
  const isCut = observation.kind === 'no-result' && observation.gap.code === 'timeout'
  const evidence = isCut
    ? cutShort(gate, gate.hasDefaultTimeout ? 'default-timeout' : 'timeout')
    : judgeRun(tick, gate, attempt, observation)
  // A rerun may have erased this execution's reports. Only a red is certain then, and the rerun must clear it.
  if (rerun && evidence.state !== 'red') attempt.state = 'dropped'
  else recordResult(tick, attempt, evidence, endedAtMs)
  const setupReason = setupReasonOf(attempt)
  if (setupReason && holdForSetup(tick, attempt, setupReason)) attempt.state = 'dropped'
  chargeMinutes(tick.state, attempt, progress.minutes, tick.nowMs)
  if (rerun) adoptRerun(tick, attempt, rerun)
}

/** Returns whether there is news. */
function applyProgress(tick: Tick, gate: Gate, attempt: Attempt, progress: Progress): boolean {
  if (progress.kind === 'unread') return false
  attempt.unreadableAtMs = progress.kind === 'unreadable' ? (attempt.unreadableAtMs ?? tick.nowMs) : undefined
  if (progress.kind === 'lost' || isResultLost(attempt, tick.nowMs)) {
    markLost(tick, attempt)
    return true
  }
  if (progress.kind === 'unreadable') return applyRunning(tick, gate, attempt, {kind: 'running'})
  attempt.requestedAtMs = Math.max(attempt.requestedAtMs, progress.waitedUntilMs ?? 0)
  attempt.run = progress.run ?? attempt.run
  if (progress.kind === 'running') return applyRunning(tick, gate, attempt, progress)
  applyEnded(tick, gate, attempt, progress)
  return true
}

/** Looks at the runs under way. Returns whether any has ended or begun to wait, or has a job whose result matters now. */
export async function collectResults(tick: Tick, attempts = tick.state.attempts): Promise<boolean> {
  const gates = new Map(tick.policy.gates.map(gate => [gate.name, gate]))
  const pending = attempts.filter(attempt => isPending(attempt) && gates.has(attempt.gate))
  if (pending.length === 0) return false
  for (const attempt of pending)
    attempt.limitMs = limitNow(gates.get(attempt.gate) as Gate, attempt, tick.state.attempts)
  const progress = await tick.ports.gates.poll(pending, tick)
  const polled = pending.map((attempt, index) => {
    const own = progress[index] ?? {kind: 'running'}
    const gate = gates.get(attempt.gate) as Gate
    return {attempt, gate, own, isRed: own.kind === 'ended' && evidenceOf(gate, own.observation).state === 'red'}
  })
  // Reds go first, so that a green that ended with them records whether it ran their cases.
  const known = tick.state.attempts.length
  const hasNews = polled
    .sort((a, b) => Number(b.isRed) - Number(a.isRed))
    .map(({attempt, gate, own}) => applyProgress(tick, gate, attempt, own))
    .includes(true)
  // A rerun that has been taken over may have ended already. Each round is a later execution, so this ends.
  await collectResults(tick, tick.state.attempts.slice(known))
  return hasNews
}
