import type {SpeculationNode} from './speculation-tree.js'

/** A run less likely than this to be needed is not started. */
export const CHANCE_MIN = 0.15
/** A span holds at most this many entries, and at most this much risk. */
const SPAN_MAX = {entries: 5, risk: 0.25}
/** An entry that is this suspect is being searched for. */
const SUSPICION_MIN = 0.1

/** The longest span that is worth a run where this share of entries is defective. */
export function spanMax(defective: number): number {
  return Math.max(1, Math.min(SPAN_MAX.entries, Math.floor(SPAN_MAX.risk / defective)))
}

export function isUntested({verdicts}: SpeculationNode): boolean {
  return verdicts.every(({verdict}) => verdict.kind === 'untested' || verdict.kind === 'unaffected')
}

const isRunning = ({verdicts}: SpeculationNode): boolean => verdicts.some(({verdict}) => verdict.kind === 'pending')
const awaitsParent = ({verdicts}: SpeculationNode): boolean =>
  verdicts.some(({verdict}) => verdict.kind === 'at-fault' || (verdict.kind === 'suspect' && !verdict.rerun))

const landsAlone = ({prefix}: SpeculationNode): boolean =>
  prefix.edits.length > 0 || prefix.entries.at(-1)?.request.fixesBase === true

/** The prefixes that a run under way on a longer one will speak for. */
function coveredIn(nodes: readonly SpeculationNode[]): Set<SpeculationNode> {
  const covered = new Set<SpeculationNode>()
  for (const node of nodes.toReversed()) {
    const [next] = node.children
    if (!next || Math.max(node.suspicion, next.suspicion) >= SUSPICION_MIN) continue
    if (isRunning(next) || (covered.has(next) && isUntested(next))) covered.add(node)
  }
  return covered
}

/**
 * Cuts every chain into spans that hold at most `riskMax`, and gives the prefixes that end them. Untried entries weigh
 * the same, so every k-th prefix is a stop. The entries of a red span weigh more, so it is searched at many points.
 */
export function batchEnds(nodes: readonly SpeculationNode[], riskMax: number): Set<SpeculationNode> {
  const covered = coveredIn(nodes)
  const ends = new Set<SpeculationNode>()
  const riskSoFar = new Map<SpeculationNode | undefined, number>()
  for (const node of nodes) {
    const [next] = node.children
    const risk = isUntested(node) ? (riskSoFar.get(node.parent) ?? 0) + node.risk : 0
    const isEnd = !next || Math.min(...next.needed) < CHANCE_MIN || landsAlone(node)
    if (isEnd || awaitsParent(next) || (risk + next.risk > riskMax && !covered.has(node))) ends.add(node)
    else riskSoFar.set(node, risk)
  }
  return ends
}
