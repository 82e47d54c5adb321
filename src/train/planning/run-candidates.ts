import type {Gate} from '../../policy/policy.js'
import type {VerdictIndex} from '../blame/verdicts.js'
import {BASE_ID, type GateVerdict, type EvidenceKey} from '../model.js'
import type {SpeculationNode} from './speculation-tree.js'
import {CHANCE_MIN, isUntested} from './batches.js'

/** A run under way is kept at worse odds than it would be started at, so that plans do not flap. */
export const KEEP_MIN = 0.1
/** A first failure that is less likely than this to be real gets its rerun alone, which usually ends the matter. */
const CONTROL_MIN = 0.5

/** A run that would be of use, whether it is under way or not. */
export interface RunCandidate {
  gateVerdict: GateVerdict
  /** The prefix that needs it. */
  node: SpeculationNode
  /** The chance that it is needed. */
  probability: number
}

export interface PlanningContext {
  verdicts: VerdictIndex
  gates: readonly Gate[]
  running: ReadonlySet<EvidenceKey>
  /** The base must be tested whether or not an entry needs it. */
  gateBase: boolean
}

function wantsRun({key, verdict}: GateVerdict, {running}: PlanningContext): boolean {
  if (verdict.kind === 'green') return false
  return running.has(key) || verdict.kind === 'untested' || ('rerun' in verdict && verdict.rerun)
}

/** A gate first runs on a prefix once the gates that it needs are green there. The base and reruns do not wait. */
function nextRunsFor(gateVerdict: GateVerdict, context: PlanningContext): GateVerdict[] {
  const {verdicts, gates} = context
  const {prefix, gate, verdict} = gateVerdict
  if (verdict.kind === 'unaffected' || !wantsRun(gateVerdict, context)) return []
  const needs = gates.find(({name}) => name === gate)?.needs ?? []
  if (needs.length === 0 || verdict.kind !== 'untested' || prefix.id === BASE_ID) return [gateVerdict]
  const prerequisites = verdicts.of(prefix.id).filter(other => needs.includes(other.gate))
  const unproved = prerequisites.map(other => verdicts.source(other)).filter(other => other.verdict.kind !== 'green')
  return unproved.length === 0 ? [gateVerdict] : unproved.flatMap(other => nextRunsFor(other, context))
}

/** The controls to keep or start. The next prefix of the chain without the suspect is the better one: it may land. */
function controlsOf(gateVerdict: GateVerdict, node: SpeculationNode, context: PlanningContext): GateVerdict[] {
  const {verdicts, running} = context
  const {verdict, gate} = gateVerdict
  const before = (verdict.kind === 'suspect' || verdict.kind === 'inherited') && verdicts.before(gateVerdict)
  if (!before) return []
  const parent = verdicts.source(before)
  const siblings = node.parent?.children ?? []
  const alternative = siblings[siblings.indexOf(node) + 1]
  const follower = alternative?.verdicts.find(other => other.gate === gate)
  const underWay = [parent, follower ?? []].flat().filter(({key}) => running.has(key))
  const isFirstFailure = verdict.kind === 'suspect' && verdict.failures.length === 1
  const mayWait = isFirstFailure && node.suspicion < CONTROL_MIN && wantsRun(gateVerdict, context)
  if (!verdict.control || mayWait) return underWay
  const isFree = follower?.verdict.kind === 'untested' && nextRunsFor(follower, context)[0] === follower
  const standsIn = isFirstFailure && parent.verdict.kind === 'green' && isFree && alternative?.suspicion === 0
  return [...underWay, standsIn ? follower : parent]
}

function runsFor(
  gateVerdict: GateVerdict,
  node: SpeculationNode,
  isBatchEnd: boolean,
  context: PlanningContext
): GateVerdict[] {
  const {kind} = gateVerdict.verdict
  if (gateVerdict.prefix.id === BASE_ID) {
    const isInDoubt = node.children.length > 0 && (kind === 'suspect' || kind === 'broken')
    return (context.gateBase || isInDoubt) && wantsRun(gateVerdict, context) ? [gateVerdict] : []
  }
  const source = isBatchEnd ? context.verdicts.source(gateVerdict) : gateVerdict
  // The control comes first, so that with one runner the rerun begins after it, as proof requires.
  return [...controlsOf(gateVerdict, node, context), ...nextRunsFor(source, context)]
}

/** The runs that would prove the `ends` green, finish what has begun, and settle blame. Without `ends`, all are. */
export function runCandidates(
  nodes: readonly SpeculationNode[],
  context: PlanningContext,
  ends?: ReadonlySet<SpeculationNode>
): RunCandidate[] {
  const candidates = new Map<EvidenceKey, RunCandidate>()
  for (const node of nodes) {
    const isBatchEnd = ends?.has(node) ?? true
    if (!isBatchEnd && node.parent && isUntested(node)) continue
    node.verdicts.forEach((own, gate) => {
      const probability = node.needed[gate] ?? 0
      for (const gateVerdict of runsFor(own, node, isBatchEnd, context)) {
        const isLikelyEnough = probability >= (context.running.has(gateVerdict.key) ? KEEP_MIN : CHANCE_MIN)
        if (isLikelyEnough && probability > (candidates.get(gateVerdict.key)?.probability ?? 0))
          candidates.set(gateVerdict.key, {gateVerdict, node, probability})
      }
    })
  }
  return [...candidates.values()]
}
