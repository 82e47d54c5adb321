/** Finds the runs of an entry that has stepped aside. */
import {formatEntryRef, type Attempt, type Entry, type History, type Prefix} from '../model.js'

export function hasSteppedAside(entry: Entry | undefined, {reorders}: History): boolean {
  return reorders.get(entry?.id ?? '')?.some(({why}) => why === 'suspect') ?? false
}

/**
 * The runs that end with the prefix's last entry, in its old places and its new one, if it has stepped aside. They all
 * count. Otherwise each landing past the entry would put off its proof by a run, and in a busy train for ever.
 */
export function runsAcrossMoves(
  {entries}: Prefix,
  gate: string,
  attempts: readonly Attempt[],
  history: History
): Attempt[] {
  if (!hasSteppedAside(entries.at(-1), history)) return []
  const members = entries.map(formatEntryRef)
  return attempts.filter(
    run =>
      run.gate === gate &&
      run.members.at(-1) === members.at(-1) &&
      run.revertOf === undefined &&
      run.members.every(member => members.includes(member) || history.landed?.has(member))
  )
}
