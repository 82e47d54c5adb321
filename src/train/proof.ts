import {endOf, failingStreak, failureTimeOf, holdUntilMs, isGreen, isPending} from './attempts.js'
import type {Casebook} from './casebook.js'
import type {Attempt, Prefix} from './model.js'

/** One question of blame: is the last entry of `prefix` why `gate` fails? */
export interface Question {
  book: Casebook
  prefix: Prefix
  parent: Prefix
  gate: string
  reruns: number
  nowMs: number
}

export interface Controls {
  /** A green control that proves the failures to be the entry's own. */
  proof?: Attempt
  /** No control is green or under way, and one may be started. */
  wanted: boolean
  /** A control is green, under way or wanted, but the entry has not failed beside it. */
  needsFailureBeside: boolean
}

/** Whether the prefix before the suspect may be run now: it is not running, and not backing off. */
export function mayRunParent({book, parent, gate, reruns, nowMs}: Question): boolean {
  const attempts = book.on(parent, gate)
  return !attempts.some(isPending) && nowMs >= (holdUntilMs(failingStreak(attempts), reruns) ?? nowMs)
}

/**
 * A control is a run on content with all the slots before the suspect and without the suspect, started no earlier than
 * its first failure. Two further conditions keep outages and red bases from ejecting anyone:
 * - The suspect must have failed after the control began. Otherwise an outage may have ended between the two.
 * - A control that holds followers counts only if the slots before are green by themselves. A follower may be their fix.
 */
export function controlsFor(question: Question, failures: readonly Attempt[]): Controls {
  const {book, prefix, parent, gate, reruns} = question
  const firstMs = Math.min(...failures.map(failureTimeOf))
  const lastMs = Math.max(...failures.map(endOf))
  const own = book.on(parent, gate)
  const parentHealthy = own.some(isGreen) && failingStreak(own).length === 0
  const withFollowers = book.behind(parent, prefix.entries.at(-1)).flatMap(other => book.on(other, gate))
  const usable = parentHealthy || own.some(isPending) ? [...own, ...withFollowers] : own
  const controls = usable.filter(run => run.requestedAtMs >= firstMs && (isGreen(run) || isPending(run)))
  const beside = controls.filter(run => reruns === 0 || run.requestedAtMs <= lastMs)
  // A parent that has entries and no green is under question itself, and its own verdict asks for its runs.
  const parentSettled = own.some(isGreen) || parent.keys[gate] === rootOf(book, parent).keys[gate]
  const wanted = controls.length === 0 && parentSettled && mayRunParent(question)
  return {
    proof: parentHealthy ? beside.find(isGreen) : undefined,
    wanted,
    needsFailureBeside: reruns > 0 && beside.length === 0 && (wanted || controls.length > 0)
  }
}

export function rootOf(book: Casebook, prefix: Prefix): Prefix {
  const parent = book.parentOf(prefix)
  return parent ? rootOf(book, parent) : prefix
}
