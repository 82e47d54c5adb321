/**
 * Decides which runs to start and which to cancel, by ranking the candidates and filling `max-prefixes` from the top.
 */
import type {Policy} from '../../policy/policy.js'
import {isPending} from '../attempts.js'
import {VerdictIndex} from '../blame/verdicts.js'
import {greenPrefixes} from '../landing/landable.js'
import type {GateVerdict, EvidenceKey, History, Prefix} from '../model.js'
import {Odds} from '../odds/odds.js'
import {batchEnds, coveredIn, spanMax} from './batches.js'
import {runCandidates, type PlanningContext, type RunCandidate} from './run-candidates.js'
import {buildSpeculationTree, lineOf, type SpeculationNode} from './speculation-tree.js'

export interface ScheduleInputs {
  verdicts: readonly GateVerdict[]
  /** Gates that can run only one prefix at a time. */
  serialGates: ReadonlySet<string>
  /** The base must be tested whether or not an entry needs it. */
  gateBase: boolean
  /** The evaluation's. Without them, they are worked out again. */
  odds?: Odds
}

export interface Schedule {
  /** Most needed first. A key that has a failed attempt is rerun. */
  start: EvidenceKey[]
  cancel: EvidenceKey[]
}

/**
 * The candidates for `verify: batch`, with spans just long enough to fit the line on `room` prefixes, up to `spanMax`.
 * Short spans land sooner and are quicker to search. Entries that a green prefix is about to land need no runs.
 */
function batchCandidates(
  nodes: SpeculationNode[],
  context: PlanningContext,
  policy: Policy,
  room: number,
  odds: Odds
): RunCandidate[] {
  const line = lineOf(nodes)
  const proved = greenPrefixes(line.at(-1)?.prefix.entries ?? [], context.verdicts, policy).at(-1)
  const carried = new Set(line.slice(0, proved?.entries.length ?? 0))
  const open = nodes.filter(node => !carried.has(node))
  const size = Math.min(spanMax(odds.defective), Math.ceil((line.length - carried.size) / room))
  const covered = coveredIn(open)
  return runCandidates(open, {
    ...context,
    spans: {ends: batchEnds(open, size, size > 1 ? covered : new Set()), covered}
  })
}

/** The base and the line's own prefixes, which come first. */
function oddsOf(prefixes: readonly Prefix[], history: History): Odds {
  const ofLine = prefixes.slice(0, 1)
  for (const prefix of prefixes) if (prefix.parent === ofLine.at(-1)?.id) ofLine.push(prefix)
  return new Odds(ofLine.at(-1)?.entries ?? [], ofLine, history)
}

/** Spends `max-prefixes` on the runs of the highest rank, and cancels every other. */
export function schedule(
  prefixes: readonly Prefix[],
  history: History,
  policy: Policy,
  {verdicts: found, serialGates, gateBase, odds = oddsOf(prefixes, history)}: ScheduleInputs
): Schedule {
  const verdicts = new VerdictIndex(found)
  const running = new Set(history.attempts.filter(isPending).map(attempt => attempt.key))
  const nodes = buildSpeculationTree(prefixes, verdicts, odds, running)
  const context = {verdicts, history, gates: policy.gates, running, gateBase}
  // Spans are sized to leave a runner for the next arrival or rerun.
  const room = serialGates.size > 0 ? 1 : Math.max(1, policy.maxPrefixes - 1)
  const ranked =
    policy.verify === 'batch' ? batchCandidates(nodes, context, policy, room, odds) : runCandidates(nodes, context)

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
