/** Recognizes flaky tests in finished runs, and keeps their history. */
import {coversFailure, failingStreak} from '../attempts.js'
import type {Attempt, Flake} from '../model.js'

const FLAKES_MAX = 200
const RUNS_KEPT = 3
/** More failures than this in one run point to the environment, not to the tests. */
const FLAKY_CASES_MAX = 10
/** A test counts as known flaky for this long after it last flaked. */
const KNOWN_FLAKY_MS = 30 * 86_400_000

export interface FlakeOccurrence {
  id: string
  run?: string
}

/** The flakes that a finished attempt reveals: retries within it and, if it is green, earlier reds on its content. */
export function flakesSeenIn(attempt: Attempt, attempts: readonly Attempt[]): FlakeOccurrence[] {
  const inRun = attempt.flaky.map(id => ({id, run: attempt.run?.url}))
  if (attempt.state !== 'green') return inRun
  const earlier = failingStreak(attempts.slice(0, attempts.indexOf(attempt)).filter(({key}) => key === attempt.key))
  const isOutage = (red: Attempt): boolean =>
    red.cases.length > FLAKY_CASES_MAX ||
    attempts.some(
      other =>
        (other.key === red.parentKey || other.parentKey === red.key) && coversFailure(other, red) && earlier.length > 1
    )
  const reds = earlier.filter(failure => failure.state === 'red' && !isOutage(failure))
  return [...inRun, ...reds.flatMap(red => red.cases.map(({id}) => ({id, run: red.run?.url})))]
}

/** The history with these occurrences added, most frequent first. When it is full, the flakes seen longest ago go. */
export function withOccurrences(
  history: readonly Flake[],
  occurrences: FlakeOccurrence[],
  gate: string,
  atMs: number
): Flake[] {
  const flakes = new Map(history.map(flake => [`${flake.gate}\0${flake.id}`, flake]))
  for (const {id, run} of occurrences) {
    const known = flakes.get(`${gate}\0${id}`)
    const runs = [...new Set([...(known?.runs ?? []), ...(run ? [run] : [])])].slice(-RUNS_KEPT)
    flakes.set(`${gate}\0${id}`, {id, gate, count: (known?.count ?? 0) + 1, lastAtMs: atMs, runs})
  }
  const recent = [...flakes.values()].sort((a, b) => b.lastAtMs - a.lastAtMs).slice(0, FLAKES_MAX)
  return recent.sort((a, b) => b.count - a.count)
}

export function knownFlaky(history: readonly Flake[], nowMs: number): Set<string> {
  return new Set(history.filter(flake => nowMs - flake.lastAtMs < KNOWN_FLAKY_MS).map(flake => flake.id))
}
