/** Tells which results change no decision yet, so that a train of many gates need not spend a tick on each. */
import type {Policy} from '../../policy/policy.js'
import {isFailure, isGreen, isPending} from '../attempts.js'
import type {Attempt} from '../model.js'

/**
 * Whether an attempt that has just ended is a green that lands nothing, frees no place and clears or blames nobody:
 * another gate still runs on its prefix, no run waits for this one, and nothing has failed on its gate for its entries.
 */
export function decidesNothing(
  ended: Attempt,
  attempts: readonly Attempt[],
  {gates}: Policy,
  serialGates: ReadonlySet<string>
): boolean {
  const {gate, members} = ended
  const isSibling = (other: Attempt): boolean => isPending(other) && other.members.join() === members.join()
  const isInQuestion = (other: Attempt): boolean =>
    other.gate === gate &&
    (isFailure(other) || other.failedAtMs !== undefined) &&
    (other.members.length === 0 ? other.base === ended.base : other.members.some(member => members.includes(member)))
  const isAwaited = serialGates.has(gate) || gates.some(({needs}) => needs.includes(gate))
  return isGreen(ended) && members.length > 0 && !isAwaited && attempts.some(isSibling) && !attempts.some(isInQuestion)
}
