/** Lists the runs that would be of use, each with a rank. schedule.ts chooses among them. */
import type {Gate} from '../../policy/policy.js'
import {isPending} from '../attempts.js'
import {hasSteppedAside, runsAcrossMoves} from '../blame/moved-runs.js'
import type {VerdictIndex} from '../blame/verdicts.js'
import {BASE_ID, type EvidenceKey, type GateVerdict, type History} from '../model.js'
import {LIKELY, SURE} from '../odds/odds.js'
import {wasCut} from '../time-limits.js'
import {START_MIN, SUSPICION_MIN, isUntested} from './batches.js'
import type {SpeculationNode} from './speculation-tree.js'

/** A run under way is kept down to this probability. It is below `START_MIN`, so that runs do not flap on and off. */
export const KEEP_MIN = 0.1
/** From this guilt on, an entry is run to prove its fault, and not in the hope that it lands. */
const ACCUSED_MIN = 0.6
/** What a run is worth, against 1 for one that may land entries. All are tuned. */
const WORTH = {
  /** It helps to prove a fault. */
  proof: 2.2,
  /** The same, where the fault is all but sure, and no ejection can follow before the runs ahead have ended. */
  earlyProof: 0.5,
  /** A longer run under way will probably land its entries: a rerun, and a first run. */
  coveredRerun: 0.6,
  covered: 0.2,
  /** It is under way, and so partly paid for. */
  running: 2
}
/** Below this suspicion, a first failure gets a rerun and no control, because the rerun will probably pass. */
const CONTROL_MIN = 0.3
/** A prefix that failed as its parent did is rerun beside it, if the entries ahead are at least this likely to be sound. */
const LUCK_MIN = 0.5

/** A run that would be of use, whether it is under way or not. */
export interface RunCandidate {
  gateVerdict: GateVerdict
  /** The node that needs the run. For a control, that is the suspect's node and not the one that runs. */
  node: SpeculationNode
  /** The probability that the run is needed, times what it is worth then. */
  rank: number
}

export interface PlanningContext {
  verdicts: VerdictIndex
  history: History
  gates: readonly Gate[]
  running: ReadonlySet<EvidenceKey>
  /** The base must be tested whether or not an entry needs it. */
  gateBase: boolean
  /** The nodes that end spans, and those that a longer run covers. Absent with `verify: each`. */
  spans?: {ends: ReadonlySet<SpeculationNode>; covered: ReadonlySet<SpeculationNode>}
}

/** An entry that is being passed counts as accused too, or in a busy train its runs would always rank too low. */
function isAccused({guilt, prefix}: SpeculationNode, {history}: PlanningContext): boolean {
  return guilt >= ACCUSED_MIN || (guilt >= LIKELY && hasSteppedAside(prefix.entries.at(-1), history))
}

function wantsRun({key, verdict}: GateVerdict, {running}: PlanningContext): boolean {
  if (verdict.kind === 'green') return false
  return running.has(key) || verdict.kind === 'untested' || ('rerun' in verdict && verdict.rerun)
}

/**
 * The gate's own run or, until they are green on this prefix, those of its `needs`. The base and reruns do not wait.
 */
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

/**
 * The controls to keep or start for a failed prefix. There are two choices: its parent, and the `follower`, which is
 * the parent plus the entry that would take the suspect's slot. The follower is better, because its green can also
 * land.
 */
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
  const willLikelyPass = isFirstFailure && node.suspicion < CONTROL_MIN && !verdict.failures.some(wasCut)
  const mayWait = willLikelyPass && wantsRun(gateVerdict, context)
  if (!verdict.control || mayWait) return underWay
  const canStartFollower = follower?.verdict.kind === 'untested' && nextRunsFor(follower, context)[0] === follower
  const prefersFollower =
    isFirstFailure &&
    !verdict.revert &&
    parent.verdict.kind === 'green' &&
    canStartFollower &&
    (alternative?.suspicion ?? 1) < SUSPICION_MIN
  return [...underWay, prefersFollower ? follower : parent]
}

/**
 * A run that began before the entry stepped aside. It stands in for one in the entry's new place, and takes a runner of
 * its own, as if on another prefix.
 */
function earlierRunOf(gateVerdict: GateVerdict, context: PlanningContext): GateVerdict | undefined {
  const {prefix, gate} = gateVerdict
  const {history} = context
  const run = wantsRun(gateVerdict, context) && runsAcrossMoves(prefix, gate, history.attempts, history).find(isPending)
  if (!run || run.key === gateVerdict.key) return undefined
  return {...gateVerdict, key: run.key, prefix: {...prefix, id: run.members.join(' ')}}
}

function runsFor(gateVerdict: GateVerdict, node: SpeculationNode, context: PlanningContext): GateVerdict[] {
  const {verdict} = gateVerdict
  const {kind} = verdict
  if (gateVerdict.prefix.id === BASE_ID) {
    const isInDoubt = node.children.length > 0 && (kind === 'suspect' || kind === 'broken')
    return (context.gateBase || isInDoubt) && wantsRun(gateVerdict, context) ? [gateVerdict] : []
  }
  // A batch end needs every gate green, including a gate that only an earlier entry of its span affects.
  const source = (context.spans?.ends.has(node) ?? true) ? context.verdicts.source(gateVerdict) : gateVerdict
  const earlierRun = isAccused(node, context) ? earlierRunOf(gateVerdict, context) : undefined
  const isLikelyLuck = kind === 'inherited' && verdict.mayRerun && Math.min(...node.needed) >= LUCK_MIN
  const own = earlierRun ? [earlierRun] : isLikelyLuck ? [gateVerdict] : nextRunsFor(source, context)
  // The control comes first, so that with one runner the rerun begins after it, as `controlsFor` requires of a proof.
  return [...controlsOf(gateVerdict, node, context), ...own]
}

function worthOf(node: SpeculationNode, isRunning: boolean, context: PlanningContext): number {
  const {guilt, parent} = node
  const {spans} = context
  if (isAccused(node, context))
    return guilt >= SURE && parent?.parent && !parent.isGreen ? WORTH.earlyProof : WORTH.proof
  if (isRunning) return WORTH.running
  if (!spans?.covered.has(node)) return 1
  return isUntested(node) ? WORTH.covered : WORTH.coveredRerun
}

/** The runs that would prove the ends of spans green, the runs under way, and the reruns and controls that blame asks for. */
export function runCandidates(nodes: readonly SpeculationNode[], context: PlanningContext): RunCandidate[] {
  const {spans, running} = context
  const candidates = new Map<EvidenceKey, RunCandidate>()
  for (const node of nodes) {
    const seeksProof = isAccused(node, context)
    if (node.parent && spans && !spans.ends.has(node) && !seeksProof && isUntested(node)) continue
    node.verdicts.forEach((own, gate) => {
      // An accused entry's run is of use if it fails, and any other if it passes.
      const probability = (node.needed[gate] ?? 0) * (seeksProof ? 1 : 1 - node.suspicion)
      if (probability < KEEP_MIN) return
      for (const gateVerdict of runsFor(own, node, context)) {
        const isRunning = running.has(gateVerdict.key)
        if (!isRunning && probability < START_MIN) continue
        const rank = probability * worthOf(node, isRunning, context)
        if (rank > (candidates.get(gateVerdict.key)?.rank ?? 0))
          candidates.set(gateVerdict.key, {gateVerdict, node, rank})
      }
    })
  }
  return [...candidates.values()]
}
