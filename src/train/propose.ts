import type {Policy} from '../policy/policy.js'
import {Findings} from './findings.js'
import {passingLane} from './lanes.js'
import {BASE_ID, extendId, type Chain, type Finding} from './model.js'
import {isInDoubt} from './odds.js'

/** The line is built at least this far, so that conflicts are reported early. */
const DEPTH_MIN = 20
const DETOURS_MAX = 4

/** The chain without one entry and without those that need it. */
export function without(chain: Chain, id: string): Chain {
  const gone = new Set([id])
  return chain.filter(entry => {
    if (entry.after.some(other => gone.has(other))) gone.add(entry.id)
    return !gone.has(entry.id)
  })
}

function firstSuspect(chain: Chain, findings: Findings): number {
  let prefixId = BASE_ID
  return chain.findIndex(entry => {
    prefixId = extendId(prefixId, entry)
    return isInDoubt(findings, prefixId)
  })
}

/**
 * The chains worth building, given what is known of those built so far. The first is the line itself, as far as it is
 * worth building; then come the line without its suspects, and the entries that may pass others.
 */
export function propose(line: Chain, found: readonly Finding[], policy: Policy): Chain[] {
  const findings = new Findings(found)
  const tested = found.filter(({verdict}) => verdict.kind !== 'untested' && verdict.kind !== 'unaffected')
  const reached = Math.max(0, ...tested.map(({prefix}) => prefix.entries.length))
  const chains = [line.slice(0, Math.max(DEPTH_MIN, reached + policy.maxPrefixes))]
  let chain = line
  for (let detours = 0; detours < DETOURS_MAX; detours++) {
    const slot = firstSuspect(chain, findings)
    const suspect = chain[slot]
    if (!suspect) break
    chain = without(chain, suspect.id)
    chains.push(chain.slice(0, Math.max(reached, slot) + policy.maxPrefixes))
  }
  return [...chains, passingLane(line, findings)]
}
