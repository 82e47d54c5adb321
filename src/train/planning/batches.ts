/**
 * Cuts chains into spans: groups of consecutive entries that one run, on the prefix that ends the span, tests together.
 */
import type {SpeculationNode} from './speculation-tree.js'

/** A run that is less likely than this to be needed is not started. The value is tuned. */
export const START_MIN = 0.15
/** The most entries in a span, and the most that their risks may add up to. Both are tuned. */
const SPAN_MAX = {entries: 5, risk: 0.25}
/** From this suspicion on, an entry may be the culprit of a red span, so a longer run does not stand in for its own. */
const SUSPICION_MIN = 0.1

/**
 * The longest span worth a run, where the share `d` of entries is defective. A span of `k` contains a defect with
 * probability `1 − (1 − d)^k`, which is at most `k·d`. Keeping `k·d` within 0.25 gives `k = ⌊0.25 / d⌋`: 4 at 6%, and
 * 2 at 12%. So three spans in four, or more, are free of defects.
 */
export function spanMax(defective: number): number {
  return Math.max(1, Math.min(SPAN_MAX.entries, Math.floor(SPAN_MAX.risk / defective)))
}

export function isUntested({verdicts}: SpeculationNode): boolean {
  return verdicts.every(({verdict}) => verdict.kind === 'untested' || verdict.kind === 'unaffected')
}

const isRunning = ({verdicts}: SpeculationNode): boolean => verdicts.some(({verdict}) => verdict.kind === 'pending')
/** Blame has all the failures that it needs of this prefix, and lacks only a result for its parent. */
const awaitsParent = ({verdicts}: SpeculationNode): boolean =>
  verdicts.some(({verdict}) => verdict.kind === 'at-fault' || (verdict.kind === 'suspect' && !verdict.rerun))

/** An entry that edits the policy or a workflow, or is a declared fixer, gets a run of its own. */
const needsOwnRun = ({prefix}: SpeculationNode): boolean =>
  prefix.edits.length > 0 || prefix.entries.at(-1)?.request.fixesBase === true

/** The nodes inside a span whose run is under way. If that run is green, they need none. */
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
 * Cuts every chain into spans whose risks add up to at most `riskMax`, and returns the nodes that end them. Untested
 * entries all have the same risk, so every k-th prefix is an end. The suspects of a red span have more, so that span is
 * cut finer, and searched at several points at once.
 */
export function batchEnds(nodes: readonly SpeculationNode[], riskMax: number): Set<SpeculationNode> {
  const covered = coveredIn(nodes)
  const ends = new Set<SpeculationNode>()
  const riskSoFar = new Map<SpeculationNode | undefined, number>()
  for (const node of nodes) {
    const [next] = node.children
    const risk = isUntested(node) ? (riskSoFar.get(node.parent) ?? 0) + node.risk : 0
    const isLastToRun = !next || Math.min(...next.needed) < START_MIN
    const isFull = risk + (next?.risk ?? 0) > riskMax && !covered.has(node)
    if (isLastToRun || isFull || needsOwnRun(node) || awaitsParent(next)) ends.add(node)
    else riskSoFar.set(node, risk)
  }
  return ends
}
