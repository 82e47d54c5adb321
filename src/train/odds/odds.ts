/**
 * Estimates how likely each entry is to be defective, from all the runs that hold it or lack it. The estimates decide
 * which runs are made. Landing and ejection need proof, which they never replace.
 */
import {formatEntryRef, type Attempt, type Chain, type Entry, type History, type Prefix} from '../model.js'
import {experienceOf, shareOf} from './experience.js'
import {defectRate, ratesOf} from './rates.js'
import {hasPassed, symptomsOf, type Symptom} from './symptoms.js'
import {weigh, type Suspects} from './weigh.js'

/** From this guilt on, an entry may be passed. */
export const LIKELY = 0.5
/** While an entry's guilt is less likely than this, its failures are weak proof. */
export const SURE = 0.98
/** With fewer runs than this, a gate's flake rates say too little to cost anyone a further try. */
const RUNS_MIN = 20

interface Suspicion {
  /** The probability that the entry caused a failure that was seen. */
  chance: number
  /** The same, given that the suspects ahead of it in the line did not. */
  hazard: number
  /** The ids of those suspects, as far as they are more than faintly suspected. */
  rivals: readonly string[]
}

interface Seen {
  gate: string
  symptom: Symptom
  failures: Attempt[]
}

function symptomsIn(attempts: readonly Attempt[]): Seen[] {
  const seen: Seen[] = []
  for (const attempt of attempts) {
    for (const symptom of symptomsOf(attempt)) {
      const known = seen.find(each => each.symptom.id === symptom.id && each.gate === attempt.gate)
      if (known) known.failures.push(attempt)
      else seen.push({gate: attempt.gate, symptom, failures: [attempt]})
    }
  }
  return seen
}

/** An entry of the line. */
interface Member {
  id: string
  slot: number
  /** The gates whose input it changes. */
  gates: readonly string[]
}

export class Odds {
  /** The share of entries that break a gate. */
  readonly defective: number
  /** By entry ref. */
  private readonly members = new Map<string, Member>()
  /** By entry id. */
  private readonly suspicions = new Map<string, Suspicion>()
  private unseen?: Map<string, number>

  /** `prefixes` has the base first, and then the line's own prefixes as far as they are built. */
  constructor(
    line: Chain,
    prefixes: readonly Prefix[],
    private readonly history: History
  ) {
    this.defective = defectRate(history)
    const all = Object.keys(prefixes[0]?.keys ?? {})
    line.forEach((entry, slot) => {
      const [before, own] = [prefixes[slot], prefixes[slot + 1]]
      const gates = own ? all.filter(gate => own.keys[gate] !== before?.keys[gate]) : all
      this.members.set(formatEntryRef(entry), {id: entry.id, slot, gates})
    })
    for (const seen of symptomsIn(history.attempts)) this.weighSymptom(seen)
  }

  /** The probability that the entry caused a failure that was seen. Of several, the likeliest counts alone. */
  guilt(id: string): number {
    return this.suspicions.get(id)?.chance ?? 0
  }

  /**
   * The same, given that the entries ahead of it in `chain` are sound. A chain that lacks an earlier suspect is needed
   * only if that one was the culprit, which explains the failure.
   */
  suspicion(entry: Entry, chain: Chain): number {
    const found = this.suspicions.get(entry.id)
    return found?.rivals.every(rival => chain.some(({id}) => id === rival)) ? found.hazard : 0
  }

  /** The probability of a defect that no job has had the chance to show yet. */
  hiddenRisk({id}: Entry): number {
    this.unseen ??= this.unseenShares()
    return this.defective * (this.unseen.get(id) ?? 1)
  }

  /** Whether flakes of the kind that this gate has shown could well explain the entry's failures. */
  isInDoubt(id: string, gate: string): boolean {
    const {flakes, runs} = experienceOf(this.history.experience, gate)
    return this.guilt(id) < SURE && runs >= RUNS_MIN && Object.keys(flakes).length > 0
  }

  private weighSymptom({gate, symptom, failures}: Seen): void {
    const {history, members} = this
    // An entry that has left without landing stays a suspect, or those that were tested with it would take its blame.
    const riskOf = (member: string): number =>
      (members.get(member)?.gates.includes(gate) ?? !history.landed?.has(member)) ? this.defective : 0
    if (!failures.some(failure => failure.members.some(member => members.has(member)))) return
    const passing = history.attempts.filter(run => run.gate === gate && !run.revertOf && hasPassed(run, symptom))
    // A rerun lists the jobs that passed in the execution before it, which it did not repeat.
    const passes = passing.filter(
      ({run}, index) => !run || passing.findIndex(other => other.run?.id === run.id) === index
    )
    for (const suspects of weigh({failures, passes, rates: ratesOf(symptom, gate, history), riskOf}))
      this.enter(suspects)
  }

  private enter(suspects: Suspects): void {
    const inLine: [Member, number][] = []
    for (const [ref, chance] of suspects) {
      const member = this.members.get(ref)
      if (member) inLine.push([member, chance])
    }
    let left = 1
    let rivals: readonly string[] = []
    for (const [{id}, chance] of inLine.sort(([a], [b]) => a.slot - b.slot)) {
      const hazard = chance >= left ? Math.sign(chance) : chance / left
      if (chance > this.guilt(id)) this.suspicions.set(id, {chance, hazard: left > 1e-9 ? hazard : 0, rivals})
      left -= chance
      if (hazard > this.defective) rivals = [...rivals, id]
    }
  }

  /** By entry id: the share of its gates' job time that has not passed in any one run that holds it. */
  private unseenShares(): Map<string, number> {
    const passed = new Map<string, number[]>()
    for (const {gate, state, jobs, members} of this.history.attempts) {
      const share = state === 'green' ? 1 : jobs && shareOf(experienceOf(this.history.experience, gate), jobs.passed)
      if (!share) continue
      const shares = passed.get(gate) ?? []
      passed.set(gate, shares)
      for (const ref of members) {
        const slot = this.members.get(ref)?.slot
        if (slot !== undefined) shares[slot] = Math.max(share, shares[slot] ?? 0)
      }
    }
    const unseen = new Map<string, number>()
    for (const {id, slot, gates} of this.members.values())
      unseen.set(id, gates.reduce((sum, gate) => sum + 1 - (passed.get(gate)?.[slot] ?? 0), 0) / (gates.length || 1))
    return unseen
  }
}
