/** Chooses the chains worth building: the line, alternatives to it without likely culprits, and the passing lane. */
import type {Policy} from '../../policy/policy.js'
import {VerdictIndex} from '../blame/verdicts.js'
import {passingLane} from '../landing/lanes.js'
import {chainId, extendId, type Chain, type GateVerdict, type History} from '../model.js'
import {RiskModel} from './risk.js'
import {spanMax} from './batches.js'
import {KEEP_MIN} from './run-candidates.js'

// These limits are tuned, not derived.
/** The line is built for at least this many slots, so that conflicts are reported early. */
const DEPTH_MIN = 20
const ALTERNATIVES_MAX = 6
/** A chain without an entry is built if the entry has this `risk`, and the chain this `chance` to become the line. */
const ALTERNATIVE_MIN = {risk: 0.5, chance: 0.4}
/**
 * Lookahead runs (see schedule.ts) reach this many times `max-prefixes` slots down the line. With fewer runners than
 * `runnersMin`, a defect wastes too few runs to pay for them.
 */
const LOOKAHEAD = {rounds: 3, runnersMin: 5}
const NO_HISTORY: History = {attempts: [], flakyCases: new Set(), reorders: new Map()}

/**
 * A chain that may become the line. `chance` is the probability that the line will begin with its first `assumed`
 * entries.
 */
interface WeightedChain {
  chain: Chain
  assumed: number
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

/** How many slots the lookahead runs reach. Undefined under a policy that has none. */
export function lookaheadDepth({verify, maxPrefixes}: Policy): number | undefined {
  return verify === 'each' && maxPrefixes >= LOOKAHEAD.runnersMin ? LOOKAHEAD.rounds * maxPrefixes : undefined
}

/**
 * How many slots to build, so that the next round of runs finds its prefixes. `reached` is the deepest slot that has
 * been run. Each of the `max-prefixes` runners can go one span further, which gives `reached + max-prefixes × span`.
 * A span is one entry with `verify: each`. With lookahead runs, the reach is `lookaheadDepth` instead.
 */
function buildDepth(found: readonly GateVerdict[], policy: Policy, riskModel: RiskModel): number {
  const slotOf = ({prefix}: GateVerdict): number => prefix.entries.length
  const tested = found.filter(({verdict}) => verdict.kind !== 'untested' && verdict.kind !== 'unaffected')
  const reached = Math.max(0, ...tested.map(slotOf))
  const lookahead = lookaheadDepth(policy)
  if (lookahead === undefined) {
    const span = policy.verify === 'batch' ? spanMax(riskModel.rates.defective) : 1
    return reached + policy.maxPrefixes * span
  }
  // Lookahead runs leave untested slots before them. Counted from `reached`, each such run would extend the reach,
  // and they would move down the line for ever while nothing lands.
  const firstUntested = found.find(gateVerdict => slotOf(gateVerdict) > 0 && gateVerdict.verdict.kind === 'untested')
  const from = firstUntested ? Math.min(reached, slotOf(firstUntested)) : reached
  return Math.max(reached, from + lookahead)
}

/**
 * Walks down a chain until a run there would be too unlikely to keep. At each entry the probability divides:
 * `chance × risk` goes to the alternative without that entry, and `chance × (1 − risk)` carries on.
 */
function follow(
  {chain, assumed, chance}: WeightedChain,
  riskModel: RiskModel
): {plausible: Chain; alternatives: WeightedChain[]} {
  const plausible = chain.slice(0, assumed)
  const alternatives: WeightedChain[] = []
  let prefixId = chainId(plausible)
  for (const entry of chain.slice(assumed)) {
    if (chance < KEEP_MIN) break
    prefixId = extendId(prefixId, entry)
    const risk = riskModel.risk(prefixId, entry, chain)
    if (risk >= ALTERNATIVE_MIN.risk && chance * risk >= ALTERNATIVE_MIN.chance) {
      alternatives.push({chain: without(chain, entry.id), assumed: plausible.length, chance: chance * risk})
    }
    plausible.push(entry)
    chance *= 1 - risk
  }
  return {plausible, alternatives}
}

/**
 * The chains worth building, given what is known of those built so far. The first is the line itself, as far as it is
 * worth building; then come the alternatives without its suspects, likeliest first, and last the passing lane.
 */
export function propose(line: Chain, found: readonly GateVerdict[], policy: Policy, history = NO_HISTORY): Chain[] {
  const verdicts = new VerdictIndex(found)
  const riskModel = new RiskModel(verdicts, history)
  const depth = buildDepth(found, policy, riskModel)
  const main = line.slice(0, Math.max(DEPTH_MIN, depth))
  const chains = [main]
  const candidates = follow({chain: main, assumed: 0, chance: 1}, riskModel).alternatives
  while (chains.length <= ALTERNATIVES_MAX) {
    const likeliest = candidates.sort((a, b) => a.chance - b.chance).pop()
    if (!likeliest) break
    const {plausible, alternatives} = follow(likeliest, riskModel)
    chains.push(plausible.slice(0, depth))
    candidates.push(...alternatives)
  }
  return [...chains, passingLane(line, verdicts)]
}
