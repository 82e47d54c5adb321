/** Counts the tests of a run, and notices when far fewer execute than before. */
import type {Gate} from '../policy/policy.js'
import {isGreen} from './attempts.js'
import {countedReports, type Observation} from './evidence.js'
import type {Attempt, TestFall} from './model.js'

/** A fall is steep if fewer than this share of the tests remain, and at least this many are gone. */
const STEEP = {share: 0.5, testsMin: 5}

/** Undefined for a run whose reports list no test. `executed` includes `failed`. */
export function countTests(gate: Gate, observation: Observation): Attempt['tests'] {
  const tests = countedReports(gate, observation).flatMap(({cases}) => cases)
  const count = (wanted: string): number => tests.filter(({status}) => status === wanted).length
  const skipped = count('skipped')
  return tests.length > 0 ? {executed: tests.length - skipped, failed: count('failed'), skipped} : undefined
}

/**
 * Compares a green with the green of the content before its last entry or, if that has none, with the gate's latest
 * green that lacks the entry.
 */
export function steepFallIn(green: Attempt, attempts: readonly Attempt[]): TestFall | undefined {
  const {gate, tests, parentKey, members} = green
  const without = attempts.filter(
    other => other.gate === gate && isGreen(other) && other.tests && !other.members.includes(members.at(-1) ?? '')
  )
  const from = (without.findLast(({key}) => key === parentKey) ?? without.at(-1))?.tests?.executed
  if (tests === undefined || from === undefined) return undefined
  const to = tests.executed
  return to < from * STEEP.share && from - to >= STEEP.testsMin ? {gate, from, to} : undefined
}
