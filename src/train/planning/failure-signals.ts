import {commonCases, groupBy, isGreen} from '../attempts.js'
import type {VerdictIndex} from '../blame/verdicts.js'
import {parseEntryRef, type Attempt, type GateVerdict, type History} from '../model.js'

/** A failure that one of some entries may have caused. */
export interface FailureSignal {
  /** Entry ids, in slot order. */
  suspects: string[]
  /** The chance that it is no flake. */
  real: number
}

export interface Rates {
  /** The share of entries that break a gate. */
  defective: number
  /** The share of runs that fail for no reason. */
  flaky: number
}

export interface RiskInputs {
  verdicts: VerdictIndex
  history: History
  rates: Rates
  /** The entries that are in some green prefix. */
  cleared: ReadonlySet<string>
}

/** The chance that a failure is real, where its tests cannot tell. */
const REAL = {jobFailed: 0.6, remembered: 0.9, thirdFailure: 0.95}
const FLAKY_TESTS_MAX = 10

function failuresOf({verdict}: GateVerdict): Attempt[] {
  if (verdict.kind === 'suspect') return verdict.failures
  if (verdict.kind === 'at-fault') return verdict.proof.failures
  return verdict.kind === 'broken' ? [verdict.last] : []
}

const isFailing = ({verdict}: GateVerdict): boolean => verdict.kind === 'pending' && verdict.failing
const isSilent = (gateVerdict: GateVerdict): boolean =>
  ['untested', 'pending'].includes(gateVerdict.verdict.kind) && !isFailing(gateVerdict)
const anyFailsOn = (attempts: Attempt[], id: string): boolean =>
  attempts.some(({cases}) => cases.some(failed => failed.id === id))

/** Bayes' rule on the most telling test: one that fails in no prefix ahead, and again in the prefixes behind. */
function chanceOfDefect(gateVerdict: GateVerdict, suspects: number, {verdicts, history, rates}: RiskInputs): number {
  const reds = failuresOf(gateVerdict).filter(({state}) => state === 'red')
  const behind = verdicts.behind(gateVerdict)
  if (reds.length < 2 && behind.some(({verdict}) => verdict.kind === 'green')) return 0
  const earlier = verdicts.ahead(gateVerdict).flatMap(failuresOf)
  // The more flaky tests are known, the more a name tells. Without reports, a job's one name tells nothing.
  const known = Math.max(1, Math.min(FLAKY_TESTS_MAX, history.flakyCases.size))
  const riskModel = commonCases(reds).map(({id}) => {
    if (anyFailsOn(earlier, id)) return 0
    const echoes = behind.filter(other => other.verdict.kind === 'inherited' || anyFailsOn(failuresOf(other), id))
    const repeats = Math.min(4, reds.length - 1 + echoes.length)
    const weight = history.flakyCases.has(id) ? 1 / known ** 2 : 1 + known
    return (weight * suspects * rates.defective) / rates.flaky / (rates.flaky / known) ** repeats
  })
  const best = Math.max(0, ...riskModel)
  return best / (1 + best)
}

/** A failure points at its own entry, and at those before it back to the last prefix that has a result. */
function signalFrom(gateVerdict: GateVerdict, inputs: RiskInputs): FailureSignal[] {
  const failures = failuresOf(gateVerdict)
  const own = gateVerdict.prefix.entries.at(-1)
  if (!own || (failures.length === 0 && !isFailing(gateVerdict))) return []
  const ahead = inputs.verdicts.ahead(gateVerdict)
  const spoken = ahead.find(other => !isSilent(other))
  const span = [gateVerdict, ...ahead.slice(0, spoken && ahead.indexOf(spoken))].flatMap(({prefix}) =>
    prefix.entries.slice(-1)
  )
  const open = span.map(({id}) => id).filter(id => !inputs.cleared.has(id))
  const suspects = open.length > 0 ? open.reverse() : [own.id]
  // The tests of a run that has not ended are unknown, so a failure ahead may well be the same one.
  if (isFailing(gateVerdict)) return spoken && spoken.verdict.kind !== 'green' ? [] : [{suspects, real: REAL.jobFailed}]
  if (gateVerdict.verdict.kind === 'at-fault') return [{suspects, real: 1}]
  return [
    {suspects, real: failures.length > 2 ? REAL.thirdFailure : chanceOfDefect(gateVerdict, suspects.length, inputs)}
  ]
}

/** An entry that added a failure to a prefix that was red already stays suspect once that prefix is gone. */
function rememberedSignals({attempts, flakyCases}: History): FailureSignal[] {
  const reds = attempts.filter(({state}) => state === 'red')
  const redsByKey = groupBy(reds, ({key}) => key)
  return reds.flatMap(({members, parentKey = '', cases, gate}) => {
    const member = members.at(-1)
    const before = redsByKey.get(parentKey)
    if (!member || !before || cases.every(({id}) => flakyCases.has(id) || anyFailsOn(before, id))) return []
    if (attempts.some(other => isGreen(other) && other.gate === gate && other.members.includes(member))) return []
    return [{suspects: [parseEntryRef(member).id], real: REAL.remembered}]
  })
}

export function failureSignals(inputs: RiskInputs): FailureSignal[] {
  const signals = rememberedSignals(inputs.history)
  for (const gateVerdict of inputs.verdicts.all)
    if (gateVerdict.verdict.kind !== 'untested') signals.push(...signalFrom(gateVerdict, inputs))
  return signals
}
