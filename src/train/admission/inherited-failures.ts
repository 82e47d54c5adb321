/**
 * For `ride-behind-fixer`: decides whether a change's own required checks fail only as the base does, and may be
 * waived.
 */
import type {Gate} from '../../policy/policy.js'
import {CASES_MAX, countedReports, evidenceOf, type JobsObservation} from '../evidence.js'
import type {Attempt, Entry, Reason} from '../model.js'
import {reportProblem} from '../reports.js'
import {cycleThrough} from './order.js'

/** The failed cases of the gate's last run on the base's tree. Undefined if no run has ended red or green there. */
export function baseCases(attempts: readonly Attempt[], gate: string, base: {tree: string}): string[] | undefined {
  const last = attempts.findLast(
    attempt => attempt.gate === gate && attempt.tree === base.tree && ['red', 'green'].includes(attempt.state)
  )
  return last?.cases.map(({id}) => id)
}

/**
 * What a run failed on. Undefined if its reports are missing or damaged, since a job's name would hide which tests
 * failed.
 */
export function knownCases(gate: Gate, observation: JobsObservation): string[] | undefined {
  const {state, cases} = evidenceOf(gate, observation)
  return state === 'red' && !reportProblem(gate, countedReports(gate, observation))
    ? cases.map(({id}) => id)
    : undefined
}

/** Whether a change's own failures are all the base's. A full list of cases may hide others. */
export function failsOnlyAsBase(own: readonly string[], onBase: readonly string[]): boolean {
  return own.length > 0 && own.length < CASES_MAX && own.every(id => onBase.includes(id))
}

/**
 * Takes the waiver from an entry that the fixer itself depends on, since each would have to be ahead of the other. The
 * entry waits for its checks again. It is not refused, because nobody declared that cycle.
 */
export function unlessFixerNeedsIt<T extends Entry & {blocker?: Reason}>(entry: T, all: readonly Entry[]): T {
  const {waiver, after} = entry
  if (!waiver || !after.includes(waiver.fixer) || !cycleThrough({...entry, after: [waiver.fixer]}, all)) return entry
  const blocker = entry.blocker ?? {code: 'checks-failed', detail: waiver.checks.join(', ')}
  return {...entry, after: after.filter(id => id !== waiver.fixer), waiver: undefined, blocker}
}
