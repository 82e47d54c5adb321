/**
 * Decides when a run has taken too long. A `timeout` in the policy counts from the request, queueing included. Without
 * one, waiting and executing have separate limits.
 */
import type {Gate} from '../policy/policy.js'
import {endOf, isGreen} from './attempts.js'
import type {Attempt, Hint} from './model.js'

/** For how long a run may wait, and for how long it may execute at most. GitHub ends a hosted job after this time too. */
const LONGEST_MS = 6 * 3_600_000
/** A run may take this many times as long as the slowest green of its gate. */
const HEADROOM = 2
/** After a cut, a run of a gate that passes on other content may take this many times the usual limit. */
const EXTENSION = 3
/** For how long the result of a run that has ended is asked for in vain, before another run takes its place. */
const UNREADABLE_MS = 30 * 60_000

type Timeout = Pick<Gate, 'timeoutMs' | 'hasDefaultTimeout'>

/** The limit that a run has passed. */
export type Overrun = Extract<Hint['code'], 'timeout' | 'default-timeout' | 'wait-limit'>

/** Whether the run was stopped for executing too long, by the limit that applies without a `timeout`. */
export const wasCut = ({hints}: Attempt): boolean => hints?.some(({code}) => code === 'default-timeout') ?? false

/** `ofGate` is the gate's attempts, oldest first. */
function usualLimit(gate: Timeout, ofGate: readonly Attempt[]): number {
  const lengths = ofGate.filter(isGreen).map(green => endOf(green) - green.requestedAtMs - (green.waitedMs ?? 0))
  return Math.min(LONGEST_MS, Math.max(gate.timeoutMs, ...lengths.map(lengthMs => HEADROOM * lengthMs)))
}

/** The limit after a cut. It is the longest until a run begun since has passed, and so shown how long the gate takes. */
function extendedLimit(gate: Timeout, ofGate: readonly Attempt[]): number {
  const cutAtMs = Math.max(...ofGate.filter(wasCut).map(endOf))
  const hasPassedSince = ofGate.some(attempt => isGreen(attempt) && attempt.requestedAtMs >= cutAtMs)
  return hasPassedSince ? Math.min(LONGEST_MS, EXTENSION * usualLimit(gate, ofGate)) : LONGEST_MS
}

/**
 * For how long a new attempt may execute, if its gate has no `timeout`. The limit is short at first, so that a run that
 * hangs is soon replaced. After a cut it is extended, since the gate or the entry may just be slow. Content that has
 * used up an extension does hang, and gets the short limit again.
 */
export function limitFor(
  gate: Timeout,
  attempt: Pick<Attempt, 'gate' | 'key' | 'members'>,
  attempts: readonly Attempt[]
): number | undefined {
  if (!gate.hasDefaultTimeout) return undefined
  const ofGate = attempts.filter(other => other.gate === attempt.gate)
  const lastGreen = ofGate.findLastIndex(isGreen)
  const cuts = ofGate.filter(
    (other, index) => wasCut(other) && (index > lastGreen || attempt.members.includes(other.members.at(-1) ?? ''))
  )
  const usualMs = usualLimit(gate, ofGate)
  const extensionMs = Math.min(LONGEST_MS, EXTENSION * usualMs)
  const hangs = cuts.some(({key, limitMs = 0}) => key === attempt.key && limitMs >= extensionMs)
  return cuts.length > 0 && !hangs ? extendedLimit(gate, ofGate) : usualMs
}

/** The limit of a run under way. An extension shrinks once another run of the gate has passed. */
export function limitNow(gate: Timeout, attempt: Attempt, attempts: readonly Attempt[]): number | undefined {
  if (attempt.limitMs !== LONGEST_MS) return attempt.limitMs
  const ofGate = attempts.filter(other => other.gate === attempt.gate)
  return extendedLimit(gate, ofGate)
}

/** Whether the run may have passed a limit, so that its host should find out for how long it has executed. */
export function mayBeOverdue(gate: Timeout, attempt: Attempt, nowMs: number): boolean {
  const {requestedAtMs, waitedMs = 0, limitMs = gate.timeoutMs} = attempt
  return nowMs - requestedAtMs > (gate.hasDefaultTimeout ? Math.min(waitedMs + limitMs, LONGEST_MS) : gate.timeoutMs)
}

export function isResultLost({unreadableAtMs}: Attempt, nowMs: number): boolean {
  return unreadableAtMs !== undefined && nowMs - unreadableAtMs > UNREADABLE_MS
}

/** `ranMs` is undefined if the host could not say. The run may then be waiting, so it is given both limits together. */
export function overrunOf(
  gate: Timeout,
  attempt: Attempt,
  ranMs: number | undefined,
  nowMs: number
): Overrun | undefined {
  const {requestedAtMs, limitMs = gate.timeoutMs} = attempt
  const ageMs = nowMs - requestedAtMs
  if (!gate.hasDefaultTimeout) return ageMs > gate.timeoutMs ? 'timeout' : undefined
  if ((ranMs ?? ageMs - LONGEST_MS) > limitMs) return 'default-timeout'
  return ranMs !== undefined && ageMs - ranMs > LONGEST_MS ? 'wait-limit' : undefined
}
