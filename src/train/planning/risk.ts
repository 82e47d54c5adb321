/** Estimates how likely each entry is to leave the train. The estimates only rank runs: no verdict depends on them. */
import {failureSignals, type FailureSignal, type Rates} from './failure-signals.js'
import type {VerdictIndex} from '../blame/verdicts.js'
import type {Chain, Entry, GateVerdict, History} from '../model.js'

/** What is assumed before any outcome has been seen, and for how many outcomes that counts. Both are tuned. */
const PRIOR = {rate: 0.06, outcomes: 30}
/** A cap on the defect rate, so that a run of ejections does not stop speculation altogether. */
const DEFECTIVE_MAX = 0.25

/**
 * The observed rate, as if `PRIOR.outcomes` more had been seen at `PRIOR.rate`: (hits + 1.8) / (hits + misses + 30).
 * That is the posterior mean under a Beta(1.8, 28.2) prior. It is 6% with no history, and never 0, so it may divide.
 */
function smoothedRate(hits = 0, misses = 0): number {
  return (hits + PRIOR.rate * PRIOR.outcomes) / (hits + misses + PRIOR.outcomes)
}

const passes = ({verdict}: GateVerdict): boolean => verdict.kind === 'green' || verdict.kind === 'unaffected'

export class RiskModel {
  readonly rates: Rates
  private readonly cleared = new Set<string>()
  /** By the id of each suspect. */
  private readonly signals = new Map<string, FailureSignal[]>()

  constructor(
    private readonly verdicts: VerdictIndex,
    history: History
  ) {
    const {landed, ejected, greenRuns, flakyRuns} = history.recent ?? {}
    const rates = {
      defective: Math.min(DEFECTIVE_MAX, smoothedRate(ejected, landed)),
      flaky: smoothedRate(flakyRuns, greenRuns)
    }
    this.rates = rates
    for (const {prefix, verdict} of verdicts.all) {
      if (verdict.kind === 'green' && verdicts.isGreen(prefix.id))
        prefix.entries.forEach(({id}) => this.cleared.add(id))
    }
    for (const signal of failureSignals({verdicts, history, rates, cleared: this.cleared})) {
      for (const id of signal.suspects) this.signals.set(id, [...(this.signals.get(id) ?? []), signal])
    }
  }

  /**
   * The probability that `entry`, the last of the prefix, caused a failure that was seen, given that the entries ahead
   * of it in `chain` did not.
   *
   * A signal is a defect with probability `real`. Assume one culprit, equally likely to be any of the `n` suspects,
   * which gives each `real / n`. The `place` suspects ahead are all innocent with probability `1 − place·real / n`.
   * Dividing the first by the second gives `real / (n − real·place)`. Of several signals the strongest counts alone,
   * since they often show the same defect.
   */
  suspicion(prefixId: string, entry: Entry, chain: Chain): number {
    const signals = this.signals.get(entry.id)
    if (!signals || this.onEveryGate(prefixId, passes)) return 0
    const chances = signals.map(({suspects, real}) => {
      const place = suspects.indexOf(entry.id)
      // A chain without an earlier suspect is needed only if that one was the culprit, which explains the failure.
      const isUnexplained = suspects.slice(0, place).every(id => chain.some(other => other.id === id))
      return isUnexplained ? real / (suspects.length - real * place) : 0
    })
    return Math.max(...chances)
  }

  /**
   * The probability that `entry` leaves if those ahead stay: its suspicion or, while no run has cleared it, the defect
   * rate. Taking the larger of the two is an approximation.
   */
  risk(prefixId: string, entry: Entry, chain: Chain): number {
    const addsNoFailure = (gateVerdict: GateVerdict): boolean =>
      passes(gateVerdict) || gateVerdict.verdict.kind === 'inherited'
    const isSafe = this.cleared.has(entry.id) || this.onEveryGate(prefixId, addsNoFailure)
    return Math.max(isSafe ? 0 : this.rates.defective, this.suspicion(prefixId, entry, chain))
  }

  private onEveryGate(prefixId: string, isTrue: (gateVerdict: GateVerdict) => boolean): boolean {
    const own = this.verdicts.of(prefixId)
    return own.length > 0 && own.every(isTrue)
  }
}
