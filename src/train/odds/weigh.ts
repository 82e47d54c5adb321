/**
 * Weighs the runs that showed one symptom, by Bayes' rule, between three explanations:
 *
 * - **Flakes.** Each run met the symptom by bad luck. The likelihood is the product of their flake rates.
 * - **An outage.** It needs the failures to be close in time, with no pass begun among them.
 * - **One entry's defect.** It explains the runs that hold the entry, and leaves the others to flakes. If the entry was
 *   in a run that passed, its defect would have to be one of the few that fail only sometimes.
 *
 * Each weight is divided by that of the flakes. So an entry's is its prior over the flake rates of the runs that hold it.
 */
import type {Attempt} from '../model.js'
import type {SymptomRates} from './rates.js'

/** An outage is taken to last this long, and ever less likely to last longer. */
const OUTAGE_MS = 20 * 60_000
/** Only the latest failures are weighed, since more change nothing and the product would vanish. */
const FAILURES_MAX = 30
/** This share of defects is taken to fail one run in two. */
const SOMETIMES = 0.05
/** One symptom can have several culprits, above all if it is only a job's name. */
const CULPRITS_MAX = 3

export interface Sightings {
  /** The runs that showed the symptom, and those that got past it. Oldest first. */
  failures: readonly Attempt[]
  passes: readonly Attempt[]
  rates: SymptomRates
  /** The prior chance that a member is defective. It is 0 if it has landed, or changes nothing that the gate reads. */
  riskOf: (member: string) => number
}

/** By member: the probability that it is the culprit. They add up to at most 1, and the rest is flakes or an outage. */
export type Suspects = Map<string, number>

function outageChance(failures: readonly Attempt[], {passes, rates}: Sightings): number {
  const starts = failures.map(({requestedAtMs}) => requestedAtMs)
  const [fromMs, untilMs] = [Math.min(...starts), Math.max(...starts)]
  if (passes.some(({requestedAtMs}) => fromMs <= requestedAtMs && requestedAtMs <= untilMs)) return 0
  return rates.outage * Math.exp(Math.min(0, 1 - (untilMs - fromMs) / OUTAGE_MS))
}

/** The chance that a defect fails and passes these numbers of runs. */
function chanceOfRecord(failed: number, passed: number): number {
  return (passed === 0 ? 1 - SOMETIMES : 0) + SOMETIMES / 2 ** (failed + passed)
}

function suspectsOf(failures: readonly Attempt[], sightings: Sightings): Suspects {
  const {rates, riskOf, passes} = sightings
  const records = new Map<string, {weight: number; failed: number; passed: number}>()
  const keys = new Set<string>()
  let byLuck = 1
  for (const {key, members} of failures.slice(-FAILURES_MAX)) {
    const flake = keys.has(key) ? rates.flakeAgain : keys.size > 0 ? rates.flakeElsewhere : rates.flake
    keys.add(key)
    byLuck *= flake
    for (const member of members) {
      const record = records.get(member) ?? {weight: riskOf(member) * rates.defect, failed: 0, passed: 0}
      if (record.weight > 0) records.set(member, {...record, weight: record.weight / flake, failed: record.failed + 1})
    }
  }
  for (const {members} of passes) {
    for (const member of members) {
      const record = records.get(member)
      if (record) record.passed++
    }
  }
  const weights: Suspects = new Map()
  for (const [member, {weight, failed, passed}] of records) weights.set(member, weight * chanceOfRecord(failed, passed))
  let total = 1 + outageChance(failures, sightings) / byLuck
  for (const weight of weights.values()) total += weight
  for (const [member, weight] of weights) weights.set(member, weight / total)
  return weights
}

/** The suspects for the symptom, and then for the failures that the likeliest of them does not explain. */
export function weigh(sightings: Sightings): Suspects[] {
  const {passes, riskOf} = sightings
  // The base itself has shown the symptom, and no run has passed between that one and this.
  const ofBase = sightings.failures.filter(({members}) => members.length === 0)
  const isBaseFault = ({requestedAtMs: ownMs}: Attempt): boolean =>
    ofBase.some(({requestedAtMs: baseMs}) =>
      passes.every(
        ({requestedAtMs}) => requestedAtMs < Math.min(ownMs, baseMs) || requestedAtMs > Math.max(ownMs, baseMs)
      )
    )
  let open = sightings.failures.filter(run => run.members.some(member => riskOf(member) > 0) && !isBaseFault(run))
  const found: Suspects[] = []
  while (open.length > 0 && found.length < CULPRITS_MAX) {
    const suspects = suspectsOf(open, sightings)
    found.push(suspects)
    let [likeliest, most, total] = ['', 0, 0]
    for (const [member, chance] of suspects) {
      total += chance
      if (chance > most) [likeliest, most] = [member, chance]
    }
    if (total < 0.5) break
    open = open.filter(({members}) => !members.includes(likeliest))
  }
  return found
}
