import type {Policy} from '../../policy/policy.js'
import {isPending} from '../attempts.js'
import {VerdictIndex} from '../blame/verdicts.js'
import {greenPrefixes} from '../landing/landable.js'
import type {GateVerdict, EvidenceKey, History, Prefix} from '../model.js'
import {RiskModel} from './risk.js'
import {lineOf, buildSpeculationTree, type SpeculationNode} from './speculation-tree.js'
import {lookaheadDepth} from './propose.js'
import {spanMax, batchEnds} from './batches.js'
import {runCandidates, type PlanningContext, type RunCandidate} from './run-candidates.js'

/** What a wish's worth is multiplied by. A run under way is partly paid for, and a scout saves the runs of others. */
const WEIGHT = {running: 8, plain: 2, postponed: 1}
/** The risk between two scouts. */
const LOOKAHEAD_RISK = 0.25

export interface ScheduleInputs {
  verdicts: readonly GateVerdict[]
  /** Gates that can run only one prefix at a time. */
  serialGates: ReadonlySet<string>
  /** The base must be tested whether or not an entry needs it. */
  gateBase: boolean
}

export interface Schedule {
  /** Most needed first. A key that has a failed attempt is rerun. */
  start: EvidenceKey[]
  cancel: EvidenceKey[]
}

/** The shortest spans that fit the room. The entries that a green prefix is about to land need no runs. */
function batchCandidates(
  nodes: SpeculationNode[],
  context: PlanningContext,
  policy: Policy,
  room: number,
  riskModel: RiskModel
): RunCandidate[] {
  const line = lineOf(nodes)
  const proved = greenPrefixes(line.at(-1)?.prefix.entries ?? [], context.verdicts, policy).at(-1)
  const carried = new Set(line.slice(0, proved?.entries.length ?? 0))
  const open = nodes.filter(node => !carried.has(node))
  const {defective} = riskModel.rates
  for (let span = 1; ; span++) {
    const candidates = runCandidates(open, context, batchEnds(open, (span + 0.5) * defective))
    const fits = new Set(candidates.map(({gateVerdict}) => gateVerdict.prefix.id)).size <= room
    if (fits || span >= spanMax(defective)) return candidates
  }
}

/**
 * With `verify: each` and a long backlog, a few prefixes far down the line go first. They must be run anyway, and they
 * find a defective entry before all the runners are spent behind it.
 */
function postponedFor(nodes: SpeculationNode[], policy: Policy): (candidate: RunCandidate) => boolean {
  const depth = lookaheadDepth(policy)
  if (depth === undefined || lineOf(nodes).length < depth) return () => false
  const ends = batchEnds(nodes, LOOKAHEAD_RISK)
  const isLookahead = (node: SpeculationNode): boolean => ends.has(node) && node.risk > 0 && node.children.length > 0
  return ({gateVerdict, node}) =>
    gateVerdict.verdict.kind === 'untested' && gateVerdict.prefix === node.prefix && !isLookahead(node)
}

/** Spends `max-prefixes` on the prefixes most likely to be needed, and cancels every other run. */
export function schedule(
  prefixes: readonly Prefix[],
  history: History,
  policy: Policy,
  {verdicts: found, serialGates, gateBase}: ScheduleInputs
): Schedule {
  const verdicts = new VerdictIndex(found)
  const running = new Set(history.attempts.filter(isPending).map(attempt => attempt.key))
  const riskModel = new RiskModel(verdicts, history)
  const nodes = buildSpeculationTree(prefixes, verdicts, riskModel)
  const context = {verdicts, gates: policy.gates, running, gateBase}
  // Spans are sized to leave a runner for the next arrival or rerun.
  const room = serialGates.size > 0 ? 1 : Math.max(1, policy.maxPrefixes - 1)
  const candidates =
    policy.verify === 'batch' ? batchCandidates(nodes, context, policy, room, riskModel) : runCandidates(nodes, context)
  const isPostponed = serialGates.size > 0 ? () => false : postponedFor(nodes, policy)
  const weightOf = (candidate: RunCandidate): number =>
    running.has(candidate.gateVerdict.key) ? WEIGHT.running : isPostponed(candidate) ? WEIGHT.postponed : WEIGHT.plain
  const ranked = candidates.map(candidate => ({
    gateVerdict: candidate.gateVerdict,
    rank: candidate.probability * weightOf(candidate)
  }))

  const underTest = new Set<string>()
  const busyGates = new Set<string>()
  const chosen = new Set<EvidenceKey>()
  for (const {gateVerdict} of ranked.sort((a, b) => b.rank - a.rank)) {
    const {prefix, gate, key} = gateVerdict
    const hasRoom = underTest.has(prefix.id) || underTest.size < policy.maxPrefixes
    if (!hasRoom || busyGates.has(gate)) continue
    chosen.add(key)
    underTest.add(prefix.id)
    if (serialGates.has(gate)) busyGates.add(gate)
  }
  return {start: [...chosen].filter(key => !running.has(key)), cancel: [...running].filter(key => !chosen.has(key))}
}
