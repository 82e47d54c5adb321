import type {Policy} from '../../policy/policy.js'
import {Findings} from '../blame/verdicts.js'
import {passingLane} from '../landing/lanes.js'
import {chainId, extendId, type Chain, type Finding, type Ledger} from '../model.js'
import {Odds} from './risk.js'
import {spanMax} from './batches.js'
import {KEEP_MIN} from './run-candidates.js'

/** The line is built at least this far, so that conflicts are reported early. */
const DEPTH_MIN = 20
const DETOURS_MAX = 6
/** A detour is built round an entry that is this likely to leave, if it is this likely to become the line. */
const DETOUR_MIN = {risk: 0.5, chance: 0.4}
/** Scouts look this many rounds of runs ahead. With fewer runners, a defect wastes too few runs to pay for them. */
const SCOUTING = {rounds: 3, runnersMin: 5}
const NO_HISTORY: Ledger = {attempts: [], flakyCases: new Set(), seats: new Map()}

/** A chain, and the chance that its first `settled` entries are the ones that land. */
interface Branch {
  chain: Chain
  settled: number
  chance: number
}

/** The chain without one entry and without those that need it. */
export function without(chain: Chain, id: string): Chain {
  const gone = new Set([id])
  return chain.filter(entry => {
    if (entry.after.some(other => gone.has(other))) gone.add(entry.id)
    return !gone.has(entry.id)
  })
}

/** How far down the line scouts go, under a policy that has use for them. */
export function scoutingDepth({verify, maxPrefixes}: Policy): number | undefined {
  return verify === 'each' && maxPrefixes >= SCOUTING.runnersMin ? SCOUTING.rounds * maxPrefixes : undefined
}

/** How many slots the runners can reach next. */
function depthFor(found: readonly Finding[], policy: Policy, odds: Odds): number {
  const slotOf = ({prefix}: Finding): number => prefix.entries.length
  const tested = found.filter(({verdict}) => verdict.kind !== 'untested' && verdict.kind !== 'unaffected')
  const reached = Math.max(0, ...tested.map(slotOf))
  const scouting = scoutingDepth(policy)
  if (scouting === undefined) {
    return reached + policy.maxPrefixes * (policy.verify === 'batch' ? spanMax(odds.rates.defective) : 1)
  }
  // Counted from the first gap, or the scouts would run on for ever while nothing lands.
  const gap = found.find(finding => slotOf(finding) > 0 && finding.verdict.kind === 'untested')
  return Math.max(reached, Math.min(reached, gap ? slotOf(gap) : reached) + scouting)
}

/** Follows a branch for as long as it is plausible, and notes the detours round its suspects. */
function follow({chain, settled, chance}: Branch, odds: Odds): {plausible: Chain; detours: Branch[]} {
  const plausible = chain.slice(0, settled)
  const detours: Branch[] = []
  let prefixId = chainId(plausible)
  for (const entry of chain.slice(settled)) {
    if (chance < KEEP_MIN) break
    prefixId = extendId(prefixId, entry)
    const risk = odds.risk(prefixId, entry, chain)
    if (risk >= DETOUR_MIN.risk && chance * risk >= DETOUR_MIN.chance) {
      detours.push({chain: without(chain, entry.id), settled: plausible.length, chance: chance * risk})
    }
    plausible.push(entry)
    chance *= 1 - risk
  }
  return {plausible, detours}
}

/**
 * The chains worth building, given what is known of those built so far. The first is the line itself, as far as it is
 * worth building; then come the line without its suspects, likeliest first, and the entries that may pass others.
 */
export function propose(line: Chain, found: readonly Finding[], policy: Policy, ledger = NO_HISTORY): Chain[] {
  const findings = new Findings(found)
  const odds = new Odds(findings, ledger)
  const depth = depthFor(found, policy, odds)
  const main = line.slice(0, Math.max(DEPTH_MIN, depth))
  const chains = [main]
  const branches = follow({chain: main, settled: 0, chance: 1}, odds).detours
  while (chains.length <= DETOURS_MAX) {
    const likeliest = branches.sort((a, b) => a.chance - b.chance).pop()
    if (!likeliest) break
    const {plausible, detours} = follow(likeliest, odds)
    chains.push(plausible.slice(0, depth))
    branches.push(...detours)
  }
  return [...chains, passingLane(line, findings)]
}
