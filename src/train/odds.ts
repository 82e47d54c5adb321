import {commonCases} from './attempts.js'
import type {Findings} from './findings.js'
import {BASE_ID, type Finding, type Prefix} from './model.js'

/** Rough chances that an entry stays in the train. They only rank runs: no verdict depends on them. */
const STAYS = {untested: 0.93, incomplete: 0.8, redOnce: 0.45, redAgain: 0.05}

function chanceOnGate({verdict}: Finding): number {
  switch (verdict.kind) {
    case 'green':
    case 'unaffected':
      return 1
    case 'guilty':
      return 0
    case 'pending':
      return verdict.failing ? STAYS.redOnce : STAYS.untested
    case 'suspect': {
      const reds = verdict.failures.filter(failure => failure.state === 'red')
      if (reds.length === 0) return verdict.failures.length > 1 ? STAYS.incomplete : STAYS.untested
      return reds.length > 1 && commonCases(reds).length > 0 ? STAYS.redAgain : STAYS.redOnce
    }
    default:
      return STAYS.untested
  }
}

/** The chance that the last entry of a prefix lands in that slot, if all ahead of it do. */
export function chanceToStay(findings: Findings, prefixId: string): number {
  return Math.min(1, ...findings.of(prefixId).map(chanceOnGate))
}

export function isInDoubt(findings: Findings, prefixId: string): boolean {
  return chanceToStay(findings, prefixId) <= STAYS.redOnce
}

/** For each prefix, the chance that the entries before its last are the ones that land, so that its runs are needed. */
export function chancesNeeded(prefixes: readonly Prefix[], findings: Findings): Map<string, number> {
  const needed = new Map([[BASE_ID, 1]])
  // What is left of a prefix's chance once the children so far have taken theirs.
  const unspent = new Map([[BASE_ID, 1]])
  for (const {id, parent} of prefixes) {
    if (parent === undefined) continue
    const chance = unspent.get(parent) ?? 0
    const stays = chanceToStay(findings, id)
    needed.set(id, chance)
    unspent.set(id, chance * stays)
    unspent.set(parent, chance * (1 - stays))
  }
  return needed
}
