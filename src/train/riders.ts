import type {Attempt} from './model.js'

/** Evidence lists no more cases than this, so a list of this length may hide others. */
const CASES_LISTED = 50

/** What a gate last failed on, on this very base commit. Undefined if it has not ended there. */
export function baseCases(attempts: readonly Attempt[], gate: string, base: {tree: string}): string[] | undefined {
  const last = attempts.findLast(
    attempt => attempt.gate === gate && attempt.tree === base.tree && ['red', 'green'].includes(attempt.state)
  )
  return last?.cases.map(({id}) => id)
}

/** Whether a change's own failures are all the base's. */
export function failsOnlyAsBase(own: readonly string[], onBase: readonly string[]): boolean {
  return own.length > 0 && own.length < CASES_LISTED && own.every(id => onBase.includes(id))
}
