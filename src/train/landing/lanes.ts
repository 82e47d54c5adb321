/** Finds the entries that may land past slower ones, because they share no gate with them. */
import type {VerdictIndex} from '../blame/verdicts.js'
import {BASE_ID, extendId, type Chain} from '../model.js'

/**
 * An entry may pass if it is green on the gates that it affects, and neither shares one of them with an entry that it
 * passes nor depends on one. The new order then changes no evidence key, so it costs no run. The exception is an
 * entry that adds a dependency on what it passes. Its prefix in the lane has a new key, and needs a green of its own.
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
