/** Decides who gets to go first on a failing base. No control is green on its failing gate, so that ejects nobody. */
import {endOf, failingStreak, holdUntilMs, isFailure, isGreen, isPending} from '../attempts.js'
import {isFixer} from '../admission/order.js'
import {ranCase} from '../coverage.js'
import type {Attempt, Entry, Prefix, Reorder} from '../model.js'
import {mayRun, rootOf, type BlameQuery} from './controls.js'

const reordersOf = ({history}: BlameQuery, entry: Entry | undefined): readonly Reorder[] =>
  history.reorders.get(entry?.id ?? '') ?? []

export function countsAsFixer(query: BlameQuery, entry: Entry | undefined): boolean {
  return entry !== undefined && isFixer({...entry, reorders: reordersOf(query, entry)})
}

function keepsFailing(attempts: readonly Attempt[], {reruns}: BlameQuery): boolean {
  return holdUntilMs(failingStreak(attempts), reruns) !== undefined
}

/** Whether the entry should move to slot 1 as a fixer: it is green, while the base keeps failing and its parent fails. */
export function fixesBase(query: BlameQuery, green: Attempt): boolean {
  const {attemptIndex, prefix, parent, gate} = query
  const base = rootOf(attemptIndex, parent)
  if (parent === base || reordersOf(query, prefix.entries.at(-1)).some(({why}) => why === 'fixer')) return false
  const onBase = attemptIndex.on(base, gate)
  // A green from the time when the base still passed says nothing about the fix.
  const stale = onBase.some(other => isGreen(other) && endOf(other) > green.requestedAtMs)
  // Nor does one that left out what the base fails on.
  const leftOut = onBase.findLast(isFailure)?.cases.some(failed => ranCase(green, failed) === false)
  return keepsFailing(onBase, query) && !stale && !leftOut && failingStreak(attemptIndex.on(parent, gate)).length > 0
}

/** For the first fixer on a base that keeps failing: the prefixes that end with another fixer, behind it or in its place. */
function rivalsOf(query: BlameQuery): Prefix[] {
  const {attemptIndex, prefix, parent, gate} = query
  const fixes = (entry: Entry | undefined): boolean => countsAsFixer(query, entry)
  const entry = prefix.entries.at(-1)
  if (!fixes(entry) || parent.entries.some(fixes)) return []
  if (!keepsFailing(attemptIndex.on(rootOf(attemptIndex, parent), gate), query)) return []
  if (!attemptIndex.behind(prefix).some(later => fixes(later.entries.at(-1)))) return []
  return attemptIndex.behind(parent).filter(({entries}) => fixes(entries.at(-1)) && entries.at(-1)?.id !== entry?.id)
}

/** Whether a failing fixer is due another run, which ends its turn if it fails. */
export function isDueItsTurn(query: BlameQuery): boolean {
  return rivalsOf(query).length > 0 && mayRun(query.attemptIndex.on(query.prefix, query.gate), query)
}

/**
 * Whether the first fixer should let the other fixers pass on a failing base. It must keep failing too, which it does
 * as well if it changes nothing that the gate reads. Since it last gave way, it must have failed again or another fixer
 * must have passed, so fixers take turns no faster than their runs back off.
 */
export function givesWay(query: BlameQuery): boolean {
  const {attemptIndex, prefix, parent, gate, nowMs} = query
  const rivals = rivalsOf(query)
  const own = attemptIndex.on(prefix, gate)
  if (rivals.length === 0 || !keepsFailing(own, query) || attemptIndex.greenOn(prefix, gate)) return false
  const movedAtMs = reordersOf(query, prefix.entries.at(-1)).find(({why}) => why === 'failed-fix')?.atMs ?? -1
  const greens = rivals.flatMap(rival => attemptIndex.greenOn(rival, gate) ?? [])
  if (movedAtMs < nowMs && greens.some(green => green.requestedAtMs > movedAtMs)) return true
  return (
    prefix.keys[gate] !== parent.keys[gate] &&
    !own.some(isPending) &&
    failingStreak(own).some(failure => failure.requestedAtMs >= movedAtMs && endOf(failure) > movedAtMs)
  )
}
