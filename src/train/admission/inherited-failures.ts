import type {Gate} from '../../policy/policy.js'
import {evidenceOf, reportProblem, type JobsObservation} from '../evidence.js'
import type {Attempt, Entry, Reason} from '../model.js'
import {cycleThrough} from './order.js'

/** Evidence lists no more cases than this, so a list of this length may hide others. */
const CASES_LISTED = 50

/** What a gate last failed on, on this very base commit. Undefined if it has not ended there. */
export function baseCases(attempts: readonly Attempt[], gate: string, base: {tree: string}): string[] | undefined {
  const last = attempts.findLast(
    attempt => attempt.gate === gate && attempt.tree === base.tree && ['red', 'green'].includes(attempt.state)
  )
  return last?.cases.map(({id}) => id)
}

/** What a run failed on. Undefined if its reports are missing or damaged, since a job's name would hide which tests failed. */
export function knownCases(gate: Gate, observation: JobsObservation): string[] | undefined {
  const {state, cases} = evidenceOf(gate, observation)
  return state === 'red' && !reportProblem(gate, observation.reports) ? cases.map(({id}) => id) : undefined
}

/** Whether a change's own failures are all the base's. */
export function failsOnlyAsBase(own: readonly string[], onBase: readonly string[]): boolean {
  return own.length > 0 && own.length < CASES_LISTED && own.every(id => onBase.includes(id))
}

/** One that the fixer needs cannot ride behind it. It waits for its checks again, since nobody declared that cycle. */
export function unlessFixerNeedsIt<T extends Entry & {blocker?: Reason}>(entry: T, all: readonly Entry[]): T {
  const {waiver, after} = entry
  if (!waiver || !after.includes(waiver.fixer) || !cycleThrough({...entry, after: [waiver.fixer]}, all)) return entry
  const blocker = entry.blocker ?? {code: 'checks-failed', detail: waiver.checks.join(', ')}
  return {...entry, after: after.filter(id => id !== waiver.fixer), waiver: undefined, blocker}
}
