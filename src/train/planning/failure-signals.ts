/**
 * Turns failed runs into signals for the planner: which entries may have caused each failure, and how likely it is to
 * be a defect and not a flake. These are estimates that rank runs. No verdict depends on them.
 */
import {commonCases, groupBy, isGreen} from '../attempts.js'
import type {VerdictIndex} from '../blame/verdicts.js'
import {parseEntryRef, type Attempt, type GateVerdict, type History} from '../model.js'

/** A failure that one of some entries may have caused. */
export interface FailureSignal {
  /** Entry ids, in slot order. */
  suspects: string[]
  /** The probability that one of the suspects caused the failure, so that it is no flake. */
  real: number
}

export interface Rates {
  /** The share of entries that break a gate. */
  defective: number
  /** The share of runs that fail on sound content. */
  flaky: number
}

export interface RiskInputs {
  verdicts: VerdictIndex
  history: History
  rates: Rates
  /** The ids of the entries that are in some prefix that is green on every gate. */
  cleared: ReadonlySet<string>
}

/** The probability of a defect where test names cannot be weighed. These values are tuned, not derived. */
const REAL = {
  /** A job has failed, and its run is still going. */
  jobFailed: 0.6,
  /** See `rememberedSignals`. */
  remembered: 0.9,
  /** The entry has failed three times or more. */
  thirdFailure: 0.95
}
/** Caps on `k` and `r` of `defectOdds`, whose assumptions grow less true as these grow. */
const FLAKY_TESTS_MAX = 10
const REPEATS_MAX = 4

function failuresOf({verdict}: GateVerdict): Attempt[] {
  if (verdict.kind === 'suspect') return verdict.failures
  if (verdict.kind === 'at-fault') return verdict.proof.failures
  return verdict.kind === 'broken' ? [verdict.last] : []
}

const isFailing = ({verdict}: GateVerdict): boolean => verdict.kind === 'pending' && verdict.failing
const hasNoResult = (gateVerdict: GateVerdict): boolean =>
  ['untested', 'pending'].includes(gateVerdict.verdict.kind) && !isFailing(gateVerdict)
const anyFailsOn = (attempts: Attempt[], id: string): boolean =>
  attempts.some(({cases}) => cases.some(failed => failed.id === id))

/**
 * The odds that a test failed through a defect and not a flake, by Bayes' rule: prior odds times likelihood ratios.
 * With `n` suspects, defect rate `d`, flake rate `f`, `k` known flaky tests and `r` further failures of this test:
 *
 *     odds = w × (n·d / f) / (f / k)^r
 *
 * - `n·d / f` is the prior. For small `d`, about `n·d` of such runs hold a defect, and `f` of them meet a flake.
 * - A defect fails the same test every time. A flake must strike again (`f`) and hit the same one of `k` tests
 *   (`1 / k`). Taking flakes as independent, each repeat multiplies the odds by `k / f`.
 * - `w` weighs the test's name, and is a heuristic: `1 + k` if the test has never flaked, as if one flake in `k + 1`
 *   hit a new test, and `1 / k²` if it has. Without test reports a job has one name, so `k` is 1 and `w` tells little.
 */
function defectOdds(test: {id: string; repeats: number}, suspects: number, {history, rates}: RiskInputs): number {
  const flakyTests = Math.max(1, Math.min(FLAKY_TESTS_MAX, history.flakyCases.size))
  const nameWeight = history.flakyCases.has(test.id) ? 1 / flakyTests ** 2 : 1 + flakyTests
  const oddsAtFirstFailure = (nameWeight * suspects * rates.defective) / rates.flaky
  const chanceOfSameFlake = rates.flaky / flakyTests
  return oddsAtFirstFailure / chanceOfSameFlake ** Math.min(REPEATS_MAX, test.repeats)
}

/** The probability that a prefix's failures come from a defect. The test with the highest odds decides alone. */
function chanceOfDefect(gateVerdict: GateVerdict, suspects: number, inputs: RiskInputs): number {
  const reds = failuresOf(gateVerdict).filter(({state}) => state === 'red')
  const behind = inputs.verdicts.behind(gateVerdict)
  // A longer prefix contains the suspects too. If it is green, a single red is taken for a flake.
  if (reds.length < 2 && behind.some(({verdict}) => verdict.kind === 'green')) return 0
  const failuresAhead = inputs.verdicts.ahead(gateVerdict).flatMap(failuresOf)
  const oddsByTest = commonCases(reds).map(({id}) => {
    // A test that also fails without the suspects says nothing about them.
    if (anyFailsOn(failuresAhead, id)) return 0
    const failingBehind = behind.filter(
      other => other.verdict.kind === 'inherited' || anyFailsOn(failuresOf(other), id)
    )
    return defectOdds({id, repeats: reds.length - 1 + failingBehind.length}, suspects, inputs)
  })
  const odds = Math.max(0, ...oddsByTest)
  return odds / (1 + odds)
}

/** A prefix's failure points at its last entry, and at the entries ahead, back to the nearest prefix with a result. */
function signalFrom(gateVerdict: GateVerdict, inputs: RiskInputs): FailureSignal[] {
  const failures = failuresOf(gateVerdict)
  const own = gateVerdict.prefix.entries.at(-1)
  if (!own || (failures.length === 0 && !isFailing(gateVerdict))) return []
  const ahead = inputs.verdicts.ahead(gateVerdict)
  const nearestResult = ahead.find(other => !hasNoResult(other))
  const sinceResult = [gateVerdict, ...ahead.slice(0, nearestResult && ahead.indexOf(nearestResult))]
  const span = sinceResult.flatMap(({prefix}) => prefix.entries.slice(-1))
  const uncleared = span.map(({id}) => id).filter(id => !inputs.cleared.has(id))
  const suspects = uncleared.length > 0 ? uncleared.reverse() : [own.id]
  if (isFailing(gateVerdict)) {
    // Until a run ends its failed tests are unknown, so a failure ahead may well be the same one.
    const failsAhead = nearestResult && nearestResult.verdict.kind !== 'green'
    return failsAhead ? [] : [{suspects, real: REAL.jobFailed}]
  }
  if (gateVerdict.verdict.kind === 'at-fault') return [{suspects, real: 1}]
  const real = failures.length > 2 ? REAL.thirdFailure : chanceOfDefect(gateVerdict, suspects.length, inputs)
  return [{suspects, real}]
}

/**
 * Signals from stored attempts, whose prefixes may no longer be built. An entry that added a new failed test to a
 * prefix that was already red stays suspect, until a green run of that gate contains it.
 */
function rememberedSignals({attempts, flakyCases}: History): FailureSignal[] {
  const reds = attempts.filter(({state}) => state === 'red')
  const redsByKey = groupBy(reds, ({key}) => key)
  return reds.flatMap(({members, parentKey = '', cases, gate}) => {
    const entryRef = members.at(-1)
    const parentReds = redsByKey.get(parentKey)
    if (!entryRef || !parentReds || cases.every(({id}) => flakyCases.has(id) || anyFailsOn(parentReds, id))) return []
    if (attempts.some(other => isGreen(other) && other.gate === gate && other.members.includes(entryRef))) return []
    return [{suspects: [parseEntryRef(entryRef).id], real: REAL.remembered}]
  })
}

export function failureSignals(inputs: RiskInputs): FailureSignal[] {
  const signals = rememberedSignals(inputs.history)
  for (const gateVerdict of inputs.verdicts.all)
    if (gateVerdict.verdict.kind !== 'untested') signals.push(...signalFrom(gateVerdict, inputs))
  return signals
}
