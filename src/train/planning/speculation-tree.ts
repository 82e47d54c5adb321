/**
 * Arranges the built prefixes as a tree, and gives each the probability that its run is needed. The run on a prefix is
 * needed if the entries ahead of its last one stay, and those that it skips leave. Take the line A, B, C, in which A
 * has the risk a and B the risk b:
 *
 *     base ─┬─ A: 1 ─┬─ A+B: 1 − a
 *           │        └─ A+C: (1 − a)·b
 *           └─ B: a
 *
 * This is the chain rule, since each risk is conditional on the entries ahead. An entry's own risk does not count
 * against its own prefix, whose run is needed to find out.
 */
import type {VerdictIndex} from '../blame/verdicts.js'
import type {GateVerdict, Prefix} from '../model.js'
import type {Odds} from '../odds/odds.js'

export interface SpeculationNode {
  prefix: Prefix
  /** One for each gate, in the policy's order. */
  verdicts: GateVerdict[]
  parent?: SpeculationNode
  /** The first adds the next entry. Each further child adds the entry that takes the slot if the one before leaves. */
  children: SpeculationNode[]
  /** For each gate, the probability that its run on this prefix is needed. */
  needed: number[]
  /** The probability that the last entry leaves if those ahead stay: its suspicion, or the risk that no run has seen. */
  risk: number
  /** `Odds.suspicion` of the last entry. */
  suspicion: number
  /** `Odds.guilt` of the last entry, or 0 on a chain in which another entry's leaving explains the failure. */
  guilt: number
  /** A gate runs on it. */
  isRunning: boolean
  isGreen: boolean
}

/**
 * For each gate, the probability that a later node's run is needed, if that takes an outcome of this node's entry which
 * has probability `chance`. A gate that reads nothing of the entry has the same key either way, so it keeps its value.
 */
function probabilitiesAfter({needed, verdicts}: SpeculationNode, chance: number): number[] {
  return needed.map((own, gate) => (verdicts[gate]?.verdict.kind === 'unaffected' ? own : own * chance))
}

/** The probabilities of the next child: the parent's entry must stay, and that of each earlier child must leave. */
function childProbabilities(parent: SpeculationNode): number[] {
  const sibling = parent.children.at(-1)
  return sibling ? probabilitiesAfter(sibling, sibling.risk) : probabilitiesAfter(parent, 1 - parent.risk)
}

/** Returns the nodes in the order of `prefixes`, which must have the base first and parents before children. */
export function buildSpeculationTree(
  prefixes: readonly Prefix[],
  verdictIndex: VerdictIndex,
  odds: Odds,
  running: ReadonlySet<string>
): SpeculationNode[] {
  const byId = new Map<string | undefined, SpeculationNode>()
  return prefixes.map(prefix => {
    const {id, entries} = prefix
    const verdicts = verdictIndex.of(id)
    const parent = byId.get(prefix.parent)
    const entry = entries.at(-1)
    const needed = parent ? childProbabilities(parent) : verdicts.map(() => 1)
    const isGreen = verdictIndex.isGreen(id)
    const isAtFault = verdicts.some(({verdict}) => verdict.kind === 'at-fault')
    const suspicion = isAtFault ? 1 : entry && !isGreen ? odds.suspicion(entry, entries) : 0
    const guilt = isAtFault ? 1 : entry && suspicion > 0 ? odds.guilt(entry.id) : 0
    const risk = Math.max(suspicion, entry ? odds.hiddenRisk(entry) : 0)
    const isRunning = verdicts.some(({key, verdict}) => verdict.kind !== 'unaffected' && running.has(key))
    const node = {prefix, verdicts, parent, children: [], needed, risk, suspicion, guilt, isRunning, isGreen}
    byId.set(id, node)
    parent?.children.push(node)
    return node
  })
}

/** The nodes of the line itself, from slot 1, without the alternative chains. */
export function lineOf([base]: readonly SpeculationNode[]): SpeculationNode[] {
  const line: SpeculationNode[] = []
  for (let next = base?.children[0]; next; next = next.children[0]) line.push(next)
  return line
}
