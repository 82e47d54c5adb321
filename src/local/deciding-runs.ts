/** Tells which runs can decide who is to blame, and so must not be disturbed by other runs or their leftovers. */
import type {ReadonlyState} from '../state/state.js'
import {failingStreak, isFailure, isGreen} from '../train/attempts.js'
import {formatEntryRef, type Attempt} from '../train/model.js'

/** The failures that can still count against an entry: not those that it has since passed, or had from one that left. */
export function openFailures(attempts: readonly Attempt[], {entries, landed}: ReadonlyState): Attempt[] {
  const present = new Set(entries.map(formatEntryRef))
  const known = new Set([...present, ...landed.map(formatEntryRef)])
  return attempts.filter((failure, index) => {
    const {gate, members, parentKey} = failure
    const suspect = members.at(-1) ?? ''
    if (!isFailure(failure) || !present.has(suspect)) return false
    const clears = (run: Attempt): boolean => isGreen(run) && run.gate === gate && run.members.at(-1) === suspect
    const hadSoundParent = attempts.some(run => isGreen(run) && run.key === parentKey)
    return (hadSoundParent || members.every(member => known.has(member))) && !attempts.slice(index).some(clears)
  })
}

/** A rerun, a control and a run of the base each need the machine to themselves. */
export function isDeciding(attempt: Attempt, attempts: readonly Attempt[], state: ReadonlyState): boolean {
  const {gate, key, members, isControl} = attempt
  if (isControl === true || members.length === 0) return true
  if (failingStreak(attempts.filter(run => run.key === key)).length > 0) return true
  return openFailures(attempts, state).some(run => run.gate === gate && run.members.at(-1) === members.at(-1))
}
