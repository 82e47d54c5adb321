/** Decides who gets to go first on a failing base. No control is green on its failing gate, so that ejects nobody. */
import {endOf, failingStreak, holdUntilMs, isFailure, isGreen, isPending} from '../attempts.js'
import {isFixer} from '../admission/order.js'
import {ranCase} from '../coverage.js'
import type {Attempt, Entry, Reorder} from '../model.js'
import {rootOf, type BlameQuery} from './controls.js'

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

/** Whether the entry keeps failing, and has failed in a run begun since `sinceMs`. */
function failedSince(query: BlameQuery, sinceMs: number): boolean {
  const own = query.attemptIndex.on(query.prefix, query.gate)
  return (
    !own.some(isPending) &&
    keepsFailing(own, query) &&
    failingStreak(own).some(failure => failure.requestedAtMs >= sinceMs && endOf(failure) > sinceMs)
  )
}

/**
 * Whether the first fixer should let the other fixers pass on a failing base. It does if it keeps failing too, or if it
 * changes nothing that the gate reads and one of the others is green. It gives way again only after another such run, so
 * fixers take turns no faster than their runs back off.
 */
export function givesWay(query: BlameQuery): boolean {
  const {attemptIndex, prefix, parent, gate, nowMs} = query
  const fixes = (entry: Entry | undefined): boolean => countsAsFixer(query, entry)
  const entry = prefix.entries.at(-1)
  if (!fixes(entry) || parent.entries.some(fixes)) return false
  if (!keepsFailing(attemptIndex.on(rootOf(attemptIndex, parent), gate), query)) return false
  const movedAtMs = reordersOf(query, entry).find(({why}) => why === 'failed-fix')?.atMs ?? -1
  const others = attemptIndex.behind(prefix).filter(later => fixes(later.entries.at(-1)))
  if (prefix.keys[gate] !== parent.keys[gate]) return others.length > 0 && failedSince(query, movedAtMs)
  const greens = attemptIndex.greenOn(prefix, gate)
    ? []
    : others.flatMap(later => attemptIndex.greenOn(later, gate) ?? [])
  return movedAtMs < nowMs && greens.some(green => green.requestedAtMs > movedAtMs)
}
