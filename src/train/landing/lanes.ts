import type {VerdictIndex} from '../blame/verdicts.js'
import {BASE_ID, extendId, type Chain} from '../model.js'

/**
 * The entries that may land past others: each is green on the gates that read it, and shares none of those gates with
 * an entry that it passes. Passing changes no key of either, so it costs no run.
 */
export function passingLane(line: Chain, verdicts: VerdictIndex): Chain {
  const lane: Chain = []
  const blockedGates = new Set<string>()
  const passed = new Set<string>()
  let prefixId = BASE_ID
  for (const entry of line) {
    prefixId = extendId(prefixId, entry)
    if (!verdicts.prefix(prefixId)) break
    const own = verdicts.affected(prefixId)
    const clear = own.every(({gate, verdict}) => verdict.kind === 'green' && !blockedGates.has(gate))
    if (clear && !entry.after.some(id => passed.has(id))) {
      lane.push(entry)
    } else {
      passed.add(entry.id)
      for (const {gate} of own) blockedGates.add(gate)
    }
  }
  return lane
}
