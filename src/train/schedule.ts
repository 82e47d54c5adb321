import type {Policy} from '../policy/policy.js'
import {isPending} from './attempts.js'
import {Findings} from './findings.js'
import {BASE_ID, type Finding, type Key, type Ledger, type Prefix} from './model.js'
import {chancesNeeded} from './odds.js'

/** A prefix less likely than this to be needed is not worth a runner. */
const CHANCE_MIN = 0.1

export interface Circumstances {
  findings: readonly Finding[]
  /** Gates that can run only one prefix at a time. */
  serialGates: ReadonlySet<string>
  /** The base must be tested whether or not an entry needs it. */
  gateBase: boolean
}

export interface Schedule {
  /** Most needed first. A key that has a failed attempt is rerun. */
  start: Key[]
  cancel: Key[]
}

interface Wish {
  finding: Finding
  worth: number
}

function wantsOwnRun({verdict}: Finding): boolean {
  return verdict.kind === 'untested' || ('rerun' in verdict && verdict.rerun)
}

/** The runs that would be of use, whether they are under way or not. */
function wishes(prefixes: readonly Prefix[], findings: Findings, running: Set<Key>, gateBase: boolean): Wish[] {
  const needed = chancesNeeded(prefixes, findings)
  const wished: Wish[] = []
  const wish = (finding: Finding, worth: number): void => {
    if (running.has(finding.key) || wantsOwnRun(finding)) wished.push({finding, worth})
  }
  for (const finding of findings.all) {
    const {prefix, gate, verdict} = finding
    const worth = needed.get(prefix.id) ?? 0
    if (prefix.id === BASE_ID) {
      const doubted = prefixes.length > 1 && (verdict.kind === 'suspect' || verdict.kind === 'broken')
      if (gateBase || doubted) wish(finding, 1)
      continue
    }
    if (worth < CHANCE_MIN) continue
    if (verdict.kind !== 'suspect' && verdict.kind !== 'inherited') {
      const source = findings.source(finding)
      if (source.verdict.kind !== 'green') wish(source, worth)
      continue
    }
    const before = findings.of(prefix.parent ?? BASE_ID).find(other => other.gate === gate)
    const parent = before && findings.source(before)
    if (parent && (verdict.control || running.has(parent.key))) wished.push({finding: parent, worth})
    // While the prefix before is undecided, the failure may yet prove inherited.
    const parentUndecided = parent?.verdict.kind === 'pending' && parent.prefix.id !== BASE_ID
    if (running.has(finding.key) || !parentUndecided) wish(finding, worth)
  }
  return wished.sort((a, b) => b.worth - a.worth)
}

/** Spends `max-prefixes` on the prefixes most likely to be needed, and cancels every other run. */
export function schedule(
  prefixes: readonly Prefix[],
  ledger: Ledger,
  policy: Policy,
  {findings: found, serialGates, gateBase}: Circumstances
): Schedule {
  const findings = new Findings(found)
  const running = new Set(ledger.attempts.filter(isPending).map(attempt => attempt.key))
  const isUnlocked = ({prefix, gate, verdict}: Finding): boolean => {
    const needs = policy.gates.find(({name}) => name === gate)?.needs ?? []
    const sentinels = findings.of(prefix.id).filter(other => needs.includes(other.gate))
    const isFirstRun = verdict.kind === 'untested' && prefix.id !== BASE_ID
    return !isFirstRun || sentinels.every(other => findings.source(other).verdict.kind === 'green')
  }
  const underTest = new Set<string>()
  const busyGates = new Set<string>()
  const chosen = new Set<Key>()
  for (const {finding} of wishes(prefixes, findings, running, gateBase)) {
    const {prefix, gate, key} = finding
    const hasRoom = underTest.has(prefix.id) || underTest.size < policy.maxPrefixes
    if (chosen.has(key) || !hasRoom || busyGates.has(gate) || !isUnlocked(finding)) continue
    chosen.add(key)
    underTest.add(prefix.id)
    if (serialGates.has(gate)) busyGates.add(gate)
  }
  return {start: [...chosen].filter(key => !running.has(key)), cancel: [...running].filter(key => !chosen.has(key))}
}
