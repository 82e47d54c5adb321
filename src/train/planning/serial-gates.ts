/** Infers from past runs which gates can run only one prefix at a time, where their workflow files do not show it. */
import {endOf, groupBy} from '../attempts.js'
import type {Attempt} from '../model.js'

/** Gates whose runs were cancelled from outside this often are taken to share a concurrency group. */
const CANCELLATIONS_MIN = 2
const SERIAL_FOR_MS = 6 * 3_600_000
const DISPLACED_WITHIN_MS = 2 * 60_000

const wasCancelled = ({gap}: Attempt): boolean => gap?.code === 'cancelled'

/**
 * The runs of one gate that gave way to a newer one, as happens in a concurrency group. Being cancelled is not enough:
 * a job that reaches its `timeout-minutes` ends that way too, and so does a run that a person stops. A group cancels a
 * run just after a newer one began, and keeps that one until a third comes.
 */
function displacedAmong(attempts: readonly Attempt[]): Attempt[] {
  const [displaced, newer]: [Attempt[], Attempt[]] = [[], []]
  for (const attempt of attempts.toReversed()) {
    const isJustBefore = (atMs: number): boolean =>
      atMs <= endOf(attempt) && endOf(attempt) - atMs <= DISPLACED_WITHIN_MS
    const tookItsPlace = (other: Attempt): boolean =>
      other.key !== attempt.key &&
      isJustBefore(other.requestedAtMs) &&
      (!wasCancelled(other) || displaced.includes(other))
    if (wasCancelled(attempt) && !attempt.isUngrouped && newer.some(tookItsPlace)) displaced.push(attempt)
    newer.push(attempt)
  }
  return displaced
}

export function gatesSeenSerial(attempts: readonly Attempt[], nowMs: number): string[] {
  const recent = attempts.filter(({requestedAtMs}) => nowMs - requestedAtMs < SERIAL_FOR_MS)
  return [...groupBy(recent, ({gate}) => gate)].flatMap(([gate, runs]) =>
    displacedAmong(runs).length >= CANCELLATIONS_MIN ? [gate] : []
  )
}
