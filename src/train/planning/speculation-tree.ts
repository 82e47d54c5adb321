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
import type {RiskModel} from './risk.js'

export interface SpeculationNode {
  prefix: Prefix
  /** One for each gate, in the policy's order. */
  verdicts: GateVerdict[]
  parent?: SpeculationNode
  /** The first adds the next entry. Each further child adds the entry that takes the slot if the one before leaves. */
  children: SpeculationNode[]
  /** For each gate, the probability that its run on this prefix is needed. */
  needed: number[]
  /** `RiskModel.risk` of the last entry. */
  risk: number
  /** `RiskModel.suspicion` of the last entry. */
  suspicion: number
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
  riskModel: RiskModel
): SpeculationNode[] {
  const byId = new Map<string | undefined, SpeculationNode>()
  return prefixes.map(prefix => {
    const {id, entries} = prefix
    const verdicts = verdictIndex.of(id)
    const parent = byId.get(prefix.parent)
    const entry = entries.at(-1)
    const needed = parent ? childProbabilities(parent) : verdicts.map(() => 1)
    const risk = entry ? riskModel.risk(id, entry, entries) : 0
    const suspicion = entry ? riskModel.suspicion(id, entry, entries) : 0
    const node = {prefix, verdicts, parent, children: [], needed, risk, suspicion}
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
