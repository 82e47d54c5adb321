/**
 * Decides which runs to start and which to cancel, by ranking the candidates and filling `max-prefixes` from the top.
 */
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

/**
 * A candidate's rank is its probability times one of these tuned weights. A run under way is partly paid for, so it
 * gives way only to a far likelier one. `postponed` runs give way to lookahead runs, which are `plain`.
 */
const WEIGHT = {running: 8, plain: 2, postponed: 1}
/** The summed risk of the entries between two lookahead runs: every fourth slot at a defect rate of 6%. Tuned. */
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

/**
 * The candidates for `verify: batch`, with the shortest spans whose runs fit on `room` prefixes, up to `spanMax`. Short
 * spans land sooner and are quicker to search. Entries that a green prefix is about to land need no runs.
 */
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
    // An untested entry's risk is `defective`. So `span` of them fit and one more does not, whatever the rounding.
    const riskMax = (span + 0.5) * defective
    const candidates = runCandidates(open, context, batchEnds(open, riskMax))
    const fits = new Set(candidates.map(({gateVerdict}) => gateVerdict.prefix.id)).size <= room
    if (fits || span >= spanMax(defective)) return candidates
  }
}

/**
 * With `verify: each` and a long backlog, a few prefixes far down the line are run first. These lookahead runs are
 * needed anyway, and find a defective entry before every runner is spent on prefixes that contain it. Returns the test
 * for the other first runs, which are postponed for them.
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
