/**
 * What to do about a merge that the host makes in the background, as GitHub does for its own stacks. Such a merge
 * cannot be called off, and can come long after the step that asked for it, on top of a base that has moved since.
 */

/** For how long a pending merge is looked for. */
const WATCH_MS = 2 * 3_600_000
/** For how long no other entry lands while a merge is pending. After that, the line must go on. */
const RIGHT_OF_WAY_MS = 5 * 60_000
/** Counts of ticks in a row in which the outcome of an entry's landing stayed unknown. */
const UNKNOWN_OUTCOMES = {retriedAtOnce: 3, heldFrom: 5}

interface Pending {
  id: string
  requestedAtMs: number
}

/** `untested`: it was merged, but not as the tested tree on top of the commit that it was tested on. */
export type MergeObservation = 'not-merged' | 'as-tested' | 'untested'

/** `record` enters the landing. `freeze` enters it too, and stops the train until a person has looked. */
export type MergeStep = 'wait' | 'record' | 'freeze' | 'forget'

/** A merge that has happened is never forgotten, however late it is seen. */
export function nextMergeStep(pending: Pending, observed: MergeObservation, nowMs: number): MergeStep {
  if (observed === 'as-tested') return 'record'
  if (observed === 'untested') return 'freeze'
  return nowMs - pending.requestedAtMs < WATCH_MS ? 'wait' : 'forget'
}

/** Another entry's pending merge that this entry must wait for, since it would go on top of this one untested. */
export function mergeToWaitFor(
  pending: readonly Pending[],
  entryId: string,
  nowMs: number
): {id: string; untilMs: number} | undefined {
  return pending
    .map(({id, requestedAtMs}) => ({id, untilMs: requestedAtMs + RIGHT_OF_WAY_MS}))
    .findLast(({id, untilMs}) => id !== entryId && nowMs < untilMs)
}

/**
 * What follows the `count`th tick in a row that could not learn whether an entry landed. In the end that entry is
 * held, so that the others can go on. A background merge may only be slow, and gets longer.
 */
export function stepAfterUnknownOutcome(count: number, isInBackground: boolean): 'retry-now' | 'retry-later' | 'hold' {
  if (count <= UNKNOWN_OUTCOMES.retriedAtOnce) return 'retry-now'
  return !isInBackground || count >= UNKNOWN_OUTCOMES.heldFrom ? 'hold' : 'retry-later'
}
