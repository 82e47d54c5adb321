import {POLICY_PATH, type Policy} from '../../policy/policy.js'
import {Findings} from '../blame/verdicts.js'
import {passingLane} from './lanes.js'
import {BASE_ID, extendId, type Chain, type Finding, type Prefix} from '../model.js'

/** In a batch, a later green carries an entry that is undecided or red once, and no other. */
function mayBeCarried(finding: Finding, reruns: number): boolean {
  const {verdict} = finding
  if (verdict.kind === 'guilty' || verdict.kind === 'reseat') return false
  return verdict.kind !== 'suspect' || verdict.failures.filter(({state}) => state === 'red').length <= reruns
}

/** The green prefixes of a chain that may land, one after the other. A declared fixer lands only on its own green. */
export function provedAlong(chain: Chain, findings: Findings, policy: Policy): Prefix[] {
  const proved: Prefix[] = []
  let prefixId = BASE_ID
  for (const entry of chain) {
    prefixId = extendId(prefixId, entry)
    const prefix = findings.prefix(prefixId)
    if (!prefix) break
    if (findings.isGreen(prefixId)) proved.push(prefix)
    else if (policy.verify === 'each' || entry.request.fixesBase) break
    else if (!findings.of(prefixId).every(finding => mayBeCarried(finding, policy.reruns))) break
    // The entries behind a new policy are judged by it, so no span reaches past one.
    if (prefix.edits.includes(POLICY_PATH)) break
  }
  return proved
}

/**
 * The prefixes that the base may be moved to, one after the other. Each is green on every gate and extends the one
 * before it: by one entry with `verify: each`, by a span with `batch`. `train` holds the prefixes of the line.
 */
export function landable(train: readonly Prefix[], found: readonly Finding[], policy: Policy): Prefix[] {
  const findings = new Findings(found)
  const line = train.at(-1)?.entries ?? []
  const inOrder = provedAlong(line, findings, policy)
  return inOrder.length > 0 ? inOrder : provedAlong(passingLane(line, findings), findings, policy)
}
