/** Picks the next change to the line that the verdicts call for: an ejection, a reorder or a hold. */
import {ranNoTests} from '../coverage.js'
import {
  BASE_ID,
  type EjectionReason,
  type Entry,
  type GateVerdict,
  type Prefix,
  type Proof,
  type Reorder,
  type UndecidedTest
} from '../model.js'
import {VerdictIndex} from './verdicts.js'

export type QueueAction =
  | {kind: 'eject'; entry: Entry; prefix: Prefix; gate: string; reason: EjectionReason; proof: Proof}
  | {kind: 'reorder'; entry: Entry; why: Reorder['why']; behind?: string}
  | ({kind: 'hold'; entry: Entry} & UndecidedTest)

/**
 * Only the line's own prefixes, `train`, can eject an entry: an alternative chain never does. An action changes every
 * prefix behind it, so this returns the first alone, and the caller evaluates the queue again.
 */
export function nextAction(train: readonly Prefix[], found: readonly GateVerdict[]): QueueAction | undefined {
  const verdicts = new VerdictIndex(found)
  const baseFailures = verdicts.of(BASE_ID).flatMap(({verdict}) => (verdict.kind === 'broken' ? verdict.last : []))
  for (const prefix of train) {
    const entry = prefix.entries.at(-1)
    if (!entry) continue
    for (const {gate, verdict} of verdicts.of(prefix.id)) {
      if (verdict.kind === 'reorder') return {kind: 'reorder', entry, why: verdict.why, behind: verdict.behind}
      if (verdict.kind !== 'at-fault' || !verdict.final) continue
      // A fixer cannot wait for the base's other gates to pass, because the real fix may be behind it.
      const excuses = baseFailures.filter(failure => !verdict.isFixer || failure.gate === gate)
      // A base that had no test to run does not excuse a test that fails.
      if (excuses.some(failure => verdict.reason === 'incomplete' || !ranNoTests(failure))) continue
      if (verdict.undecided) return {kind: 'hold', entry, ...verdict.undecided}
      return {kind: 'eject', entry, prefix, gate, reason: verdict.reason, proof: verdict.proof}
    }
  }
  return undefined
}
