import {failureSignals, type FailureSignal, type Rates} from './failure-signals.js'
import type {VerdictIndex} from '../blame/verdicts.js'
import type {Chain, Entry, GateVerdict, History} from '../model.js'

/** A train with no history is taken to have seen this many outcomes at this rate. */
const USUAL = {rate: 0.06, outcomes: 30}
const DEFECTIVE_MAX = 0.25

function rateOf(hits = 0, misses = 0): number {
  return (hits + USUAL.rate * USUAL.outcomes) / (hits + misses + USUAL.outcomes)
}

const passes = ({verdict}: GateVerdict): boolean => verdict.kind === 'green' || verdict.kind === 'unaffected'

/** How likely each entry is to leave the train. The odds only rank runs: no verdict depends on them. */
export class RiskModel {
  readonly rates: Rates
  private readonly cleared = new Set<string>()
  private readonly signals = new Map<string, FailureSignal[]>()

  constructor(
    private readonly verdicts: VerdictIndex,
    history: History
  ) {
    const {landed, ejected, greenRuns, flakyRuns} = history.recent ?? {}
    const rates = {defective: Math.min(DEFECTIVE_MAX, rateOf(ejected, landed)), flaky: rateOf(flakyRuns, greenRuns)}
    this.rates = rates
    for (const {prefix, verdict} of verdicts.all) {
      if (verdict.kind === 'green' && verdicts.isGreen(prefix.id))
        prefix.entries.forEach(({id}) => this.cleared.add(id))
    }
    for (const signal of failureSignals({verdicts, history, rates, cleared: this.cleared})) {
      for (const id of signal.suspects) this.signals.set(id, [...(this.signals.get(id) ?? []), signal])
    }
  }

  /** The chance that the last entry of a prefix caused a failure that was seen, if those ahead in `chain` did not. */
  suspicion(prefixId: string, entry: Entry, chain: Chain): number {
    const signals = this.signals.get(entry.id)
    if (!signals || this.isAll(prefixId, passes)) return 0
    const chances = signals.map(({suspects, real}) => {
      const place = suspects.indexOf(entry.id)
      // A chain that leaves out an earlier suspect has put the failure down to that one.
      const isOpen = suspects.slice(0, place).every(id => chain.some(other => other.id === id))
      return isOpen ? real / (suspects.length - real * place) : 0
    })
    return Math.max(...chances)
  }

  /** The chance that it leaves, for a failure that was seen or for one that is still to come. */
  risk(prefixId: string, entry: Entry, chain: Chain): number {
    const addsNoFailure = (gateVerdict: GateVerdict): boolean =>
      passes(gateVerdict) || gateVerdict.verdict.kind === 'inherited'
    const isSafe = this.cleared.has(entry.id) || this.isAll(prefixId, addsNoFailure)
    return Math.max(isSafe ? 0 : this.rates.defective, this.suspicion(prefixId, entry, chain))
  }

  private isAll(prefixId: string, holds: (gateVerdict: GateVerdict) => boolean): boolean {
    const own = this.verdicts.of(prefixId)
    return own.length > 0 && own.every(holds)
  }
}
