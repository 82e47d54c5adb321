/** Small questions about attempts that blame and planning share: outcomes, common failures and back-off. */
import type {Attempt, FailedCase} from './model.js'

const BACK_OFF_FIRST_MS = 5 * 60_000
const BACK_OFF_MAX_MS = 55 * 60_000

/** An incomplete run is started again this many times before it counts against an entry or the base. */
export const RESENDS = 2

export const isGreen = (attempt: Attempt): boolean => attempt.state === 'green'
export const isRed = (attempt: Attempt): boolean => attempt.state === 'red'
export const wasRed = (attempt: Attempt): boolean => attempt.state === 'red' || attempt.state === 'forgiven'
export const isPending = (attempt: Attempt): boolean => attempt.state === 'pending'
export const isFailure = (attempt: Attempt): boolean => attempt.state === 'red' || attempt.state === 'incomplete'
export const endOf = (attempt: Attempt): number => attempt.endedAtMs ?? attempt.requestedAtMs
export const failureTimeOf = (attempt: Attempt): number => attempt.failedAtMs ?? endOf(attempt)

/** Doubles from five minutes, and stays under an hour so that an hourly tick always finds a hold due. */
export function backOffMs(earlierHolds: number): number {
  return Math.min(BACK_OFF_MAX_MS, BACK_OFF_FIRST_MS * 2 ** earlierHolds)
}

/** Whether `other` accounts for the whole of `failure`. Any failure accounts for an incomplete run. */
export function coversFailure(other: Attempt, failure: Attempt): boolean {
  if (!isFailure(other)) return false
  if (failure.state === 'incomplete') return true
  return other.state === 'red' && failure.cases.every(({id}) => other.cases.some(known => known.id === id))
}

/** The cases that failed in every one of these attempts, as the last one describes them. */
export function commonCases(reds: readonly Attempt[]): FailedCase[] {
  const cases = reds.at(-1)?.cases ?? []
  return cases.filter(({id}) => reds.every(red => red.cases.some(other => other.id === id)))
}

/** The failures since the last green. */
export function failingStreak(attempts: readonly Attempt[]): Attempt[] {
  return attempts.slice(attempts.findLastIndex(isGreen) + 1).filter(isFailure)
}

/** The reds since the last green, forgiven or not. The next green has to run what failed in them. */
export function openReds(attempts: readonly Attempt[]): Attempt[] {
  return attempts.slice(attempts.findLastIndex(isGreen) + 1).filter(wasRed)
}

/** When content that keeps failing may next be run. Undefined while it still has immediate reruns or resends left. */
export function holdUntilMs(streak: readonly Attempt[], reruns: number): number | undefined {
  const last = streak.at(-1)
  if (!last) return undefined
  const holds = streak.length - 1 - (last.state === 'red' ? reruns : RESENDS)
  return holds < 0 ? undefined : endOf(last) + backOffMs(holds)
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>()
  for (const item of items) {
    const group = groups.get(keyOf(item))
    if (group) group.push(item)
    else groups.set(keyOf(item), [item])
  }
  return groups
}
