import type {Findings} from '../blame/verdicts.js'
import type {Finding, Prefix} from '../model.js'
import type {Odds} from './risk.js'

/** A prefix in the tree of futures. */
export interface Outlook {
  prefix: Prefix
  /** A finding for each gate. */
  findings: Finding[]
  parent?: Outlook
  /** The first holds the next entry. Each further one holds the entry that takes the slot if the last one leaves. */
  children: Outlook[]
  /** For each gate, the chance that the entries ahead which it reads are the ones that land, so that its run counts. */
  needed: number[]
  risk: number
  suspicion: number
}

/** The chances that an outlook hands on if its entry stays, or if it leaves. A gate that does not read it loses none. */
function handedOn({needed, findings}: Outlook, chance: number): number[] {
  return needed.map((own, gate) => (findings[gate]?.verdict.kind === 'unaffected' ? own : own * chance))
}

/** The base's comes first, and parents before children. */
export function outlooksOf(prefixes: readonly Prefix[], found: Findings, odds: Odds): Outlook[] {
  const byId = new Map<string | undefined, Outlook>()
  return prefixes.map(prefix => {
    const {id, entries} = prefix
    const findings = found.of(id)
    const parent = byId.get(prefix.parent)
    const elder = parent?.children.at(-1)
    const entry = entries.at(-1)
    const needed = elder
      ? handedOn(elder, elder.risk)
      : parent
        ? handedOn(parent, 1 - parent.risk)
        : findings.map(() => 1)
    const risk = entry ? odds.risk(id, entry, entries) : 0
    const suspicion = entry ? odds.suspicion(id, entry, entries) : 0
    const outlook = {prefix, findings, parent, children: [], needed, risk, suspicion}
    byId.set(id, outlook)
    parent?.children.push(outlook)
    return outlook
  })
}

/** The outlooks of the line itself, from slot 1. */
export function lineOf([base]: readonly Outlook[]): Outlook[] {
  const line: Outlook[] = []
  for (let next = base?.children[0]; next; next = next.children[0]) line.push(next)
  return line
}
