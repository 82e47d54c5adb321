import type {VerdictIndex} from '../blame/verdicts.js'
import type {GateVerdict, Prefix} from '../model.js'
import type {RiskModel} from './risk.js'

/** A prefix in the tree of futures. */
export interface SpeculationNode {
  prefix: Prefix
  /** A finding for each gate. */
  verdicts: GateVerdict[]
  parent?: SpeculationNode
  /** The first holds the next entry. Each further one holds the entry that takes the slot if the last one leaves. */
  children: SpeculationNode[]
  /** For each gate, the chance that the entries ahead which it reads are the ones that land, so that its run counts. */
  needed: number[]
  risk: number
  suspicion: number
}

/** The chances that an outlook hands on if its entry stays, or if it leaves. A gate that does not read it loses none. */
function childProbabilities({needed, verdicts}: SpeculationNode, chance: number): number[] {
  return needed.map((own, gate) => (verdicts[gate]?.verdict.kind === 'unaffected' ? own : own * chance))
}

/** The base's comes first, and parents before children. */
export function buildSpeculationTree(
  prefixes: readonly Prefix[],
  found: VerdictIndex,
  riskModel: RiskModel
): SpeculationNode[] {
  const byId = new Map<string | undefined, SpeculationNode>()
  return prefixes.map(prefix => {
    const {id, entries} = prefix
    const verdicts = found.of(id)
    const parent = byId.get(prefix.parent)
    const sibling = parent?.children.at(-1)
    const entry = entries.at(-1)
    const needed = sibling
      ? childProbabilities(sibling, sibling.risk)
      : parent
        ? childProbabilities(parent, 1 - parent.risk)
        : verdicts.map(() => 1)
    const risk = entry ? riskModel.risk(id, entry, entries) : 0
    const suspicion = entry ? riskModel.suspicion(id, entry, entries) : 0
    const node = {prefix, verdicts, parent, children: [], needed, risk, suspicion}
    byId.set(id, node)
    parent?.children.push(node)
    return node
  })
}

/** The outlooks of the line itself, from slot 1. */
export function lineOf([base]: readonly SpeculationNode[]): SpeculationNode[] {
  const line: SpeculationNode[] = []
  for (let next = base?.children[0]; next; next = next.children[0]) line.push(next)
  return line
}
