/** Decides which prefixes may land. */
import {POLICY_PATH, type Policy} from '../../policy/policy.js'
import {isRed} from '../attempts.js'
import {VerdictIndex} from '../blame/verdicts.js'
import {ranAll} from '../coverage.js'
import {BASE_ID, extendId, type Chain, type GateVerdict, type Prefix} from '../model.js'
import {passingLane} from './lanes.js'

/** Whether a longer green prefix may land this entry in a batch: only if it has no more reds than `reruns`. */
function mayBeCarried(gateVerdict: GateVerdict, reruns: number): boolean {
  const {verdict} = gateVerdict
  if (verdict.kind === 'at-fault' || verdict.kind === 'reorder') return false
  return verdict.kind !== 'suspect' || verdict.failures.filter(isRed).length <= reruns
}

/** Whether the green prefix that ends a span has passed what failed within the span. */
function clearsSpan(prefixId: string, span: readonly GateVerdict[], verdicts: VerdictIndex): boolean {
  return verdicts.of(prefixId).every(own => {
    const {verdict: end} = verdicts.source(own)
    const failures = span.flatMap(({gate, verdict}) =>
      gate === own.gate && verdict.kind === 'suspect' ? verdict.failures : []
    )
    return end.kind === 'green' && failures.every(({cases}) => ranAll(end.by, cases))
  })
}

/** The green prefixes of a chain that may land, one after the other. A declared fixer lands only on its own green. */
export function greenPrefixes(chain: Chain, verdicts: VerdictIndex, policy: Policy): Prefix[] {
  const proved: Prefix[] = []
  let prefixId = BASE_ID
  let span: GateVerdict[] = []

  for (const entry of chain) {
    prefixId = extendId(prefixId, entry)
    const prefix = verdicts.prefix(prefixId)
    if (!prefix) break
    if (verdicts.isGreen(prefixId) && clearsSpan(prefixId, span, verdicts)) {
      proved.push(prefix)
      span = []
    } else {
      if (policy.verify === 'each' || entry.request.fixesBase) break
      if (!verdicts.of(prefixId).every(gateVerdict => mayBeCarried(gateVerdict, policy.reruns))) break
      span.push(...verdicts.of(prefixId))
    }
    // The entries behind a new policy are judged by it, so no span reaches past one.
    if (prefix.edits.includes(POLICY_PATH)) break
  }
  return proved
}

/**
 * The prefixes that the base may be moved to, one after the other. Each is green on every gate and extends the one
 * before it: by one entry with `verify: each`, by a span with `batch`. `train` lists the prefixes of the line.
 */
export function landable(train: readonly Prefix[], found: readonly GateVerdict[], policy: Policy): Prefix[] {
  const verdicts = new VerdictIndex(found)
  const line = train.at(-1)?.entries ?? []
  const inOrder = greenPrefixes(line, verdicts, policy)
  return inOrder.length > 0 || policy.isStrictOrder
    ? inOrder
    : greenPrefixes(passingLane(line, verdicts), verdicts, policy)
}
