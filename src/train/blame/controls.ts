/** Decides which control runs prove that a failure is the suspect's own, and whether another control is needed. */
import {failingStreak, failureTimeOf, holdUntilMs, isGreen, isPending} from '../attempts.js'
import type {AttemptIndex} from './attempt-index.js'
import type {Attempt, Prefix} from '../model.js'

/** Runs requested within this time count as begun together. It allows for the steps of one tick. */
const TOGETHER_MS = 60_000

/** One question of blame: is the last entry of `prefix` why `gate` fails? */
export interface BlameQuery {
  attemptIndex: AttemptIndex
  prefix: Prefix
  parent: Prefix
  gate: string
  reruns: number
  nowMs: number
}

export interface Controls {
  /** A green control that proves the failures to be the entry's own. */
  proof?: Attempt
  /** No control that counts is green or under way, and one may be started. */
  wanted: boolean
  /** A control is green, under way or wanted, but the entry has yet to fail in a run begun with it or after it. */
  needsFailureBeside: boolean
}

/** Whether the prefix before the suspect may be run now: it is not running, and not backing off. */
export function mayRunParent({attemptIndex, parent, gate, reruns, nowMs}: BlameQuery): boolean {
  const attempts = attemptIndex.on(parent, gate)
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
  const lastMs = Math.max(...failures.map(besideUntilMs))
  const own = attemptIndex.on(parent, gate)
  const parentHealthy = own.some(isGreen) && failingStreak(own).length === 0
  const withFollowers = attemptIndex
    .behind(parent, prefix.entries.at(-1))
    .flatMap(other => attemptIndex.on(other, gate))
  const usable = parentHealthy || own.some(isPending) ? [...own, ...withFollowers] : own
  const controls = usable.filter(run => run.requestedAtMs >= firstMs && (isGreen(run) || isPending(run)))
  // With `reruns: 0` a red run is never repeated, so it need not fail beside the control. An incomplete run is.
  const mayRepeat = reruns > 0 || failures.every(({state}) => state === 'incomplete')
  const beside = controls.filter(run => !mayRepeat || run.requestedAtMs <= lastMs)
  // A parent that has entries and no green is still being judged itself, and its own verdict asks for its runs.
  const parentSettled = own.some(isGreen) || parent.keys[gate] === rootOf(attemptIndex, parent).keys[gate]
  const wanted = (controls.length === 0 || !parentHealthy) && parentSettled && mayRunParent(query)
  return {
    proof: parentHealthy ? beside.find(isGreen) : undefined,
    wanted,
    needsFailureBeside: mayRepeat && beside.length === 0 && (wanted || controls.length > 0)
  }
}

/** The prefix of the base alone. */
export function rootOf(attemptIndex: AttemptIndex, prefix: Prefix): Prefix {
  const parent = attemptIndex.parentOf(prefix)
  return parent ? rootOf(attemptIndex, parent) : prefix
}
