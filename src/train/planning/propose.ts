import type {Policy} from '../../policy/policy.js'
import {VerdictIndex} from '../blame/verdicts.js'
import {passingLane} from '../landing/lanes.js'
import {chainId, extendId, type Chain, type GateVerdict, type History} from '../model.js'
import {RiskModel} from './risk.js'
import {spanMax} from './batches.js'
import {KEEP_MIN} from './run-candidates.js'

/** The line is built at least this far, so that conflicts are reported early. */
const DEPTH_MIN = 20
const ALTERNATIVES_MAX = 6
/** A detour is built round an entry that is this likely to leave, if it is this likely to become the line. */
const ALTERNATIVE_MIN = {risk: 0.5, chance: 0.4}
/** Scouts look this many rounds of runs ahead. With fewer runners, a defect wastes too few runs to pay for them. */
const LOOKAHEAD = {rounds: 3, runnersMin: 5}
const NO_HISTORY: History = {attempts: [], flakyCases: new Set(), reorders: new Map()}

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
export function lookaheadDepth({verify, maxPrefixes}: Policy): number | undefined {
  return verify === 'each' && maxPrefixes >= LOOKAHEAD.runnersMin ? LOOKAHEAD.rounds * maxPrefixes : undefined
}

/** How many slots the runners can reach next. */
function depthFor(found: readonly GateVerdict[], policy: Policy, riskModel: RiskModel): number {
  const slotOf = ({prefix}: GateVerdict): number => prefix.entries.length
  const tested = found.filter(({verdict}) => verdict.kind !== 'untested' && verdict.kind !== 'unaffected')
  const reached = Math.max(0, ...tested.map(slotOf))
  const lookahead = lookaheadDepth(policy)
  if (lookahead === undefined) {
    return reached + policy.maxPrefixes * (policy.verify === 'batch' ? spanMax(riskModel.rates.defective) : 1)
  }
  // Counted from the first gap, or the scouts would run on for ever while nothing lands.
  const gap = found.find(gateVerdict => slotOf(gateVerdict) > 0 && gateVerdict.verdict.kind === 'untested')
  return Math.max(reached, Math.min(reached, gap ? slotOf(gap) : reached) + lookahead)
}

/** Follows a branch for as long as it is plausible, and notes the detours round its suspects. */
function follow({chain, settled, chance}: Branch, riskModel: RiskModel): {plausible: Chain; alternatives: Branch[]} {
  const plausible = chain.slice(0, settled)
  const alternatives: Branch[] = []
  let prefixId = chainId(plausible)
  for (const entry of chain.slice(settled)) {
    if (chance < KEEP_MIN) break
    prefixId = extendId(prefixId, entry)
    const risk = riskModel.risk(prefixId, entry, chain)
    if (risk >= ALTERNATIVE_MIN.risk && chance * risk >= ALTERNATIVE_MIN.chance) {
      alternatives.push({chain: without(chain, entry.id), settled: plausible.length, chance: chance * risk})
    }
    plausible.push(entry)
    chance *= 1 - risk
  }
  return {plausible, alternatives}
}

/**
 * The chains worth building, given what is known of those built so far. The first is the line itself, as far as it is
 * worth building; then come the line without its suspects, likeliest first, and the entries that may pass others.
 */
export function propose(line: Chain, found: readonly GateVerdict[], policy: Policy, history = NO_HISTORY): Chain[] {
  const verdicts = new VerdictIndex(found)
  const riskModel = new RiskModel(verdicts, history)
  const depth = depthFor(found, policy, riskModel)
  const main = line.slice(0, Math.max(DEPTH_MIN, depth))
  const chains = [main]
  const branches = follow({chain: main, settled: 0, chance: 1}, riskModel).alternatives
  while (chains.length <= ALTERNATIVES_MAX) {
    const likeliest = branches.sort((a, b) => a.chance - b.chance).pop()
    if (!likeliest) break
    const {plausible, alternatives} = follow(likeliest, riskModel)
    chains.push(plausible.slice(0, depth))
    branches.push(...alternatives)
  }
  return [...chains, passingLane(line, verdicts)]
}
