/**
 * Cuts chains into spans: groups of consecutive entries that one run, on the prefix that ends the span, tests together.
 */
import type {SpeculationNode} from './speculation-tree.js'

// All of these are tuned.
/** A run that is less likely than this to be of use is not started. */
export const START_MIN = 0.15
/** The most entries in a span, and the most that their risks may add up to. */
const SPAN_MAX = {entries: 20, risk: 0.5}
/** From this suspicion on, an entry may be the culprit of a red span, so the span is cut before it and after it. */
export const SUSPICION_MIN = 0.1
/** A longer run stands in for a shorter one if no suspect between the two makes it less likely than this to pass. */
const COVER_MIN = 0.85

/**
 * The longest span worth a run, where the share `d` of entries is defective. A span of `k` contains a defect with
 * probability `1 − (1 − d)^k`, which is below `k·d`. Keeping `k·d` within 0.5 gives 16 at 3%, 8 at 6%, and 4 at 12%.
 */
export function spanMax(defective: number): number {
  return Math.max(1, Math.min(SPAN_MAX.entries, Math.floor(SPAN_MAX.risk / defective)))
}

export function isUntested({verdicts}: SpeculationNode): boolean {
  return verdicts.every(({verdict}) => verdict.kind === 'untested' || verdict.kind === 'unaffected')
}

/** Blame has all the failures that it needs of this prefix, and lacks only a result for its parent. */
const awaitsParent = ({verdicts}: SpeculationNode): boolean =>
  verdicts.some(({verdict}) => verdict.kind === 'at-fault' || (verdict.kind === 'suspect' && !verdict.rerun))

/** An entry that edits the policy or a workflow, or is a declared fixer, gets a run of its own. */
const needsOwnRun = ({prefix}: SpeculationNode): boolean =>
  prefix.edits.length > 0 || prefix.entries.at(-1)?.request.fixesBase === true

/** The nodes inside a span whose run is under way or green. They will probably need none of their own. */
export function coveredIn(nodes: readonly SpeculationNode[]): Set<SpeculationNode> {
  const covered = new Set<SpeculationNode>()
  /** The chance that the nearest run behind a node passes if the node does, as far as suspects go. */
  const chances = new Map<SpeculationNode, number>()
  for (const node of nodes.toReversed()) {
    const [next] = node.children
    if (!next || needsOwnRun(node)) continue
    const chance = (next.isRunning || next.isGreen ? 1 : (chances.get(next) ?? 0)) * (1 - next.suspicion)
    chances.set(node, chance)
    if (chance >= COVER_MIN) covered.add(node)
  }
  return covered
}

/**
 * Cuts every chain into spans of at most `size` entries, and returns the nodes that end them. A span also ends where
 * its risk grows too high, and on both sides of a suspect. So a red span is searched at several points at once.
 */
export function batchEnds(
  nodes: readonly SpeculationNode[],
  size: number,
  covered: ReadonlySet<SpeculationNode>
): Set<SpeculationNode> {
  const ends = new Set<SpeculationNode>()
  const open = new Map<SpeculationNode | undefined, {entries: number; risk: number}>()
  for (const node of nodes) {
    const [next] = node.children
    const before = open.get(node.parent)
    const span = {entries: (before?.entries ?? 0) + 1, risk: (before?.risk ?? 0) + node.risk}
    const isFull =
      !next ||
      span.entries >= size ||
      span.risk + next.risk > SPAN_MAX.risk ||
      Math.max(node.suspicion, next.suspicion) >= SUSPICION_MIN ||
      Math.min(...next.needed) < START_MIN
    if (needsOwnRun(node) || ((isFull || awaitsParent(next)) && !covered.has(node))) ends.add(node)
    else if (node.parent && isUntested(node)) open.set(node, span)
  }
  return ends
}
