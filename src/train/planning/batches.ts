import type {Outlook} from './speculation-tree.js'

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

export function isUntested({findings}: Outlook): boolean {
  return findings.every(({verdict}) => verdict.kind === 'untested' || verdict.kind === 'unaffected')
}

const isRunning = ({findings}: Outlook): boolean => findings.some(({verdict}) => verdict.kind === 'pending')
const awaitsParent = ({findings}: Outlook): boolean =>
  findings.some(({verdict}) => verdict.kind === 'guilty' || (verdict.kind === 'suspect' && !verdict.rerun))

const landsAlone = ({prefix}: Outlook): boolean =>
  prefix.edits.length > 0 || prefix.entries.at(-1)?.request.fixesBase === true

/** The prefixes that a run under way on a longer one will speak for. */
function coveredIn(outlooks: readonly Outlook[]): Set<Outlook> {
  const covered = new Set<Outlook>()
  for (const outlook of outlooks.toReversed()) {
    const [next] = outlook.children
    if (!next || Math.max(outlook.suspicion, next.suspicion) >= SUSPICION_MIN) continue
    if (isRunning(next) || (covered.has(next) && isUntested(next))) covered.add(outlook)
  }
  return covered
}

/**
 * Cuts every chain into spans that hold at most `riskMax`, and gives the prefixes that end them. Untried entries weigh
 * the same, so every k-th prefix is a stop. The entries of a red span weigh more, so it is searched at many points.
 */
export function stopsIn(outlooks: readonly Outlook[], riskMax: number): Set<Outlook> {
  const covered = coveredIn(outlooks)
  const stops = new Set<Outlook>()
  const riskSoFar = new Map<Outlook | undefined, number>()
  for (const outlook of outlooks) {
    const [next] = outlook.children
    const risk = isUntested(outlook) ? (riskSoFar.get(outlook.parent) ?? 0) + outlook.risk : 0
    const isEnd = !next || Math.min(...next.needed) < CHANCE_MIN || landsAlone(outlook)
    if (isEnd || awaitsParent(next) || (risk + next.risk > riskMax && !covered.has(outlook))) stops.add(outlook)
    else riskSoFar.set(outlook, risk)
  }
  return stops
}
