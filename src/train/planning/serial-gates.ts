/** Infers from past runs which gates can run only one prefix at a time, where their workflow files do not show it. */
import {endOf, groupBy} from '../attempts.js'
import type {Attempt} from '../model.js'

/** Gates whose runs were cancelled from outside this often are taken to share a concurrency group. */
const CANCELLATIONS_MIN = 2
const SERIAL_FOR_MS = 6 * 3_600_000
const DISPLACED_WITHIN_MS = 2 * 60_000

/**
 * Whether a run was cancelled just after another of its gate began, as happens in a concurrency group. Being cancelled
 * is not enough: a job that reaches its `timeout-minutes` ends that way too.
 */
function wasDisplaced(attempt: Attempt, all: readonly Attempt[]): boolean {
  const isJustBefore = ({gate, requestedAtMs}: Attempt): boolean =>
    gate === attempt.gate && requestedAtMs <= endOf(attempt) && endOf(attempt) - requestedAtMs <= DISPLACED_WITHIN_MS
  return attempt.gap?.code === 'cancelled' && all.some(isJustBefore)
}

export function gatesSeenSerial(attempts: readonly Attempt[], nowMs: number): string[] {
  const displaced = attempts.filter(each => wasDisplaced(each, attempts) && nowMs - each.requestedAtMs < SERIAL_FOR_MS)
  return [...groupBy(displaced, ({gate}) => gate)].flatMap(([gate, runs]) =>
    runs.length >= CANCELLATIONS_MIN ? [gate] : []
  )
}
