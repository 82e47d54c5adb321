/** Chooses the chains worth building: how much of the line, and which alternatives to it without its suspects. */
import type {Policy} from '../../policy/policy.js'
import {formatEntryRef, type Chain, type History} from '../model.js'
import type {Odds} from '../odds/odds.js'
import {defectRate} from '../odds/rates.js'
import {spanMax} from './batches.js'
import {KEEP_MIN} from './run-candidates.js'

// These limits are tuned, not derived.
/** The line is built for at least this many slots, so that conflicts are reported early. */
const DEPTH_MIN = 20
const ALTERNATIVES_MAX = 6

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

/**
 * The part of the line to build, so that the next round of runs finds its prefixes. Each of the `max-prefixes` runners
 * can go one span beyond the deepest slot that has been run. A span is one entry with `verify: each`.
 */
export function worthBuilding(line: Chain, policy: Policy, history: History): Chain {
  if (line.length <= DEPTH_MIN) return line
  const tested = new Set(history.attempts.map(({state, members}) => (state === 'dropped' ? undefined : members.at(-1))))
  const reached = line.findLastIndex(entry => tested.has(formatEntryRef(entry))) + 1
  const span = policy.verify === 'batch' ? spanMax(defectRate(history)) : 1
  return line.slice(0, Math.max(DEPTH_MIN, reached + policy.maxPrefixes * span))
}

/**
 * Walks down a chain until a run there would be too unlikely to keep. At each entry the probability divides:
 * `chance × risk` goes to the alternative without that entry, and `chance × (1 − risk)` carries on.
 */
function follow(
  {chain, assumed, chance}: WeightedChain,
  odds: Odds
): {plausible: Chain; alternatives: WeightedChain[]} {
  const plausible = chain.slice(0, assumed)
  const alternatives: WeightedChain[] = []
  for (const entry of chain.slice(assumed)) {
    if (chance < KEEP_MIN) break
    const [suspicion, hiddenRisk] = [odds.suspicion(entry, chain), odds.hiddenRisk(entry)]
    if (suspicion > hiddenRisk && chance * suspicion >= KEEP_MIN)
      alternatives.push({chain: without(chain, entry.id), assumed: plausible.length, chance: chance * suspicion})
    plausible.push(entry)
    chance *= 1 - Math.max(suspicion, hiddenRisk)
  }
  return {plausible, alternatives}
}

/** The alternatives to the built part of the line, likeliest first. */
export function alternativesTo(main: Chain, odds: Odds): Chain[] {
  const chains: Chain[] = []
  const candidates = follow({chain: main, assumed: 0, chance: 1}, odds).alternatives
  while (chains.length < ALTERNATIVES_MAX) {
    const likeliest = candidates.sort((a, b) => a.chance - b.chance).pop()
    if (!likeliest) break
    const {plausible, alternatives} = follow(likeliest, odds)
    chains.push(plausible)
    candidates.push(...alternatives)
  }
  return chains
}
