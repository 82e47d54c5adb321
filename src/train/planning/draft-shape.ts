/** Decides when the attempts of `checks` gates can share a commit, and with it a branch and a draft. */
import type {ChecksGate, Gate} from '../../policy/policy.js'
import type {Attempt, Entry} from '../model.js'

/** A commit as an entry, to have it merged. */
export function bareEntry(head: string): Entry {
  const request = {id: '', by: '', atMs: 0, order: 0, priority: false, fixesBase: false}
  return {id: '', head, title: '', message: 'Test merge', request, after: [], alreadyApplied: []}
}

export interface Sharing {
  gates: readonly Gate[]
  attempts: readonly Attempt[]
  /** The attempts that are about to start. */
  batch: readonly Attempt[]
}

/**
 * An attempt of another gate whose commit is just what `attempt` needs. The CI runs all its checks on that commit
 * anyway. A rerun or a control must be newer than the failure that calls for it, so it joins only one that starts now.
 */
export function findSharable(
  attempt: Attempt,
  gate: ChecksGate,
  {gates, attempts, batch}: Sharing
): Attempt | undefined {
  const isFirst = !attempt.isControl && !attempts.some(({key}) => key === attempt.key)
  const shapeOf = ({base, tree, parent, revertOf, members}: Attempt): string =>
    JSON.stringify([base, tree, parent, revertOf, members])
  const isAlike = (other: Gate | undefined): boolean =>
    other?.kind === 'checks' && other.via === gate.via && other.byCommit === gate.byCommit
  return attempts.findLast(
    other =>
      other.ref !== undefined &&
      (batch.includes(other) ? !other.run : isFirst && (other.state === 'pending' || other.state === 'green')) &&
      (isFirst || other.requestedAtMs >= Math.min(...batch.map(({requestedAtMs}) => requestedAtMs))) &&
      isAlike(gates.find(({name}) => name === other.gate)) &&
      shapeOf(other) === shapeOf(attempt) &&
      !attempts.some(own => own.gate === gate.name && own.commit === other.commit)
  )
}

const folderOf = (path: string): string => path.slice(0, path.lastIndexOf('/') + 1)

/** Whether a diff is likely to start what `suspected` files start: it has each of them, or for a new file a neighbour. */
export function touchesAlike(
  diff: readonly string[],
  suspected: readonly string[],
  added: ReadonlySet<string>
): boolean {
  const changed = new Set(diff)
  const hasNeighbour = (path: string): boolean => diff.some(other => other.startsWith(folderOf(path)))
  return suspected.every(path => (added.has(path) ? hasNeighbour(path) : changed.has(path)))
}
