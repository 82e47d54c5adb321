/** Polls the runs under way, judges what they have left, and enters the evidence in the state. */
import type {Gate} from '../../policy/policy.js'
import type {Progress} from '../../ports.js'
import {addRunOutcomes, chargeMinutes} from '../../state/history.js'
import {isPending} from '../../train/attempts.js'
import {flakesSeenIn, withOccurrences} from '../../train/blame/flakes.js'
import {withCoverage} from '../../train/coverage.js'
import {evidenceOf, incomplete, type Observation} from '../../train/evidence.js'
import {parseEntryRef, type Attempt, type Evidence} from '../../train/model.js'
import {countTests} from '../../train/test-counts.js'
import type {Tick} from '../tick.js'

/** A run that was lost this often in a row counts as incomplete, so that back-off applies. */
const LOSSES_MAX = 3

/** The fields by which an event names a run. */
export function aboutRun(attempt: Attempt): {prefix: string[]; gate: string; url?: string} {
  return {prefix: attempt.members.map(member => parseEntryRef(member).id), gate: attempt.gate, url: attempt.run?.url}
}

export function minutesSoFar(attempt: Attempt, nowMs: number): number {
  return Math.ceil(Math.max(0, nowMs - attempt.requestedAtMs) / 60_000)
}

export function judgeRun({state}: Tick, gate: Gate, attempt: Attempt, observation: Observation): Evidence {
  return withCoverage(evidenceOf(gate, observation), {gate, observation}, attempt, state.attempts)
}

/** Enters a run's evidence, and the flakes that it reveals. */
export function recordResult(tick: Tick, attempt: Attempt, evidence: Evidence, endedAtMs: number): void {
  const {state} = tick
  Object.assign(attempt, evidence, {endedAtMs: Math.max(endedAtMs, attempt.requestedAtMs)})
  const detail = evidence.gap && [evidence.gap.code, evidence.gap.detail].filter(Boolean).join(': ')
  const cases = evidence.cases.slice(0, 5).map(({id}) => id)
  const notes = {quarantined: evidence.quarantined?.slice(0, 10), hints: evidence.hints}
  tick.emit({type: 'finished', ...aboutRun(attempt), outcome: evidence.state, cases, detail, ...notes})
  const occurrences = flakesSeenIn(attempt, state.attempts)
  const clearedReds = occurrences.length > attempt.flaky.length
  addRunOutcomes(state, (evidence.state === 'green' ? 'g' : '') + (clearedReds ? 'f' : ''))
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

/** Returns whether there is news for the decisions. */
function applyProgress(tick: Tick, gate: Gate, attempt: Attempt, progress: Progress): boolean {
  if (progress.kind === 'lost') {
    markLost(tick, attempt)
    return true
  }
  const {timeoutMs} = gate
  attempt.requestedAtMs = Math.max(attempt.requestedAtMs, progress.waitedUntilMs ?? 0)
  const overdue = tick.nowMs - attempt.requestedAtMs > timeoutMs
  const newlyFailing = attempt.failedAtMs === undefined && progress.failedAtMs !== undefined
  attempt.run = progress.run ?? attempt.run
  if (progress.kind === 'ended') delete tick.state.lostRuns[attempt.key]
  if (progress.kind === 'ended') Object.assign(attempt, measuresOf(gate, progress))
  attempt.failedAtMs ??= progress.failedAtMs
  if (progress.kind === 'running' && !overdue) {
    if (newlyFailing) tick.needAnotherTick('run-failing')
    return newlyFailing
  }
  if (progress.kind === 'running' || progress.stillRunning) attempt.owesCancel = true
  if (progress.kind === 'ended')
    recordResult(tick, attempt, judgeRun(tick, gate, attempt, progress.observation), progress.endedAtMs)
  else recordResult(tick, attempt, incomplete('timeout'), tick.nowMs)
  const minutes = progress.kind === 'ended' ? progress.minutes : Math.ceil(timeoutMs / 60_000)
  chargeMinutes(tick.state, attempt, minutes, tick.nowMs)
  return true
}

/** Looks at the runs under way. Returns whether any has ended or begun to fail. */
export async function collectResults(tick: Tick): Promise<boolean> {
  const gates = new Map(tick.policy.gates.map(gate => [gate.name, gate]))
  const pending = tick.state.attempts.filter(attempt => isPending(attempt) && gates.has(attempt.gate))
  if (pending.length === 0) return false
  const progress = await tick.ports.gates.poll(pending, tick)
  const polled = pending.map((attempt, index) => {
    const own = progress[index] ?? {kind: 'running'}
    const gate = gates.get(attempt.gate) as Gate
    return {attempt, gate, own, isRed: own.kind === 'ended' && evidenceOf(gate, own.observation).state === 'red'}
  })
  // Reds go first, so that a green that ended with them records whether it ran their cases.
  return polled
    .sort((a, b) => Number(b.isRed) - Number(a.isRed))
    .map(({attempt, gate, own}) => applyProgress(tick, gate, attempt, own))
    .includes(true)
}
