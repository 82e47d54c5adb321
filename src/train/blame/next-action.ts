import {Findings} from './verdicts.js'
import {BASE_ID, type Charge, type Entry, type Finding, type Prefix, type Proof, type Seat} from '../model.js'

export type Ruling =
  | {kind: 'eject'; entry: Entry; prefix: Prefix; gate: string; charge: Charge; proof: Proof}
  | {kind: 'reseat'; entry: Entry; why: Seat['why']; behind?: string}

/**
 * The first ejection or move that the findings call for. Only the line's own prefixes can condemn an entry, and a ruling
 * changes every prefix behind it, so the train is surveyed again before the next.
 */
export function nextRuling(train: readonly Prefix[], found: readonly Finding[]): Ruling | undefined {
  const findings = new Findings(found)
  const baseBroken = findings.of(BASE_ID).some(({verdict}) => verdict.kind === 'broken')
  for (const prefix of train) {
    const entry = prefix.entries.at(-1)
    if (!entry) continue
    for (const {gate, verdict} of findings.of(prefix.id)) {
      if (verdict.kind === 'reseat') return {kind: 'reseat', entry, why: verdict.why, behind: verdict.behind}
      if (verdict.kind !== 'guilty' || !verdict.final || baseBroken) continue
      return {kind: 'eject', entry, prefix, gate, charge: verdict.charge, proof: verdict.proof}
    }
  }
  return undefined
}
