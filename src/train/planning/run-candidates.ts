import type {Gate} from '../../policy/policy.js'
import type {Findings} from '../blame/verdicts.js'
import {BASE_ID, type Finding, type Key} from '../model.js'
import type {Outlook} from './speculation-tree.js'
import {CHANCE_MIN, isUntested} from './batches.js'

/** A run under way is kept at worse odds than it would be started at, so that plans do not flap. */
export const KEEP_MIN = 0.1
/** A first failure that is less likely than this to be real gets its rerun alone, which usually ends the matter. */
const CONTROL_MIN = 0.5

/** A run that would be of use, whether it is under way or not. */
export interface Wish {
  finding: Finding
  /** The prefix that needs it. */
  outlook: Outlook
  /** The chance that it is needed. */
  worth: number
}

export interface Situation {
  findings: Findings
  gates: readonly Gate[]
  running: ReadonlySet<Key>
  /** The base must be tested whether or not an entry needs it. */
  gateBase: boolean
}

function wantsRun({key, verdict}: Finding, {running}: Situation): boolean {
  if (verdict.kind === 'green') return false
  return running.has(key) || verdict.kind === 'untested' || ('rerun' in verdict && verdict.rerun)
}

/** A gate first runs on a prefix once the gates that it needs are green there. The base and reruns do not wait. */
function nextRunsFor(finding: Finding, situation: Situation): Finding[] {
  const {findings, gates} = situation
  const {prefix, gate, verdict} = finding
  if (verdict.kind === 'unaffected' || !wantsRun(finding, situation)) return []
  const needs = gates.find(({name}) => name === gate)?.needs ?? []
  if (needs.length === 0 || verdict.kind !== 'untested' || prefix.id === BASE_ID) return [finding]
  const sentinels = findings.of(prefix.id).filter(other => needs.includes(other.gate))
  const unproved = sentinels.map(other => findings.source(other)).filter(other => other.verdict.kind !== 'green')
  return unproved.length === 0 ? [finding] : unproved.flatMap(other => nextRunsFor(other, situation))
}

/** The controls to keep or start. The next prefix of the chain without the suspect is the better one: it may land. */
function controlsOf(finding: Finding, outlook: Outlook, situation: Situation): Finding[] {
  const {findings, running} = situation
  const {verdict, gate} = finding
  const before = (verdict.kind === 'suspect' || verdict.kind === 'inherited') && findings.before(finding)
  if (!before) return []
  const parent = findings.source(before)
  const siblings = outlook.parent?.children ?? []
  const detour = siblings[siblings.indexOf(outlook) + 1]
  const follower = detour?.findings.find(other => other.gate === gate)
  const underWay = [parent, follower ?? []].flat().filter(({key}) => running.has(key))
  const isFirstFailure = verdict.kind === 'suspect' && verdict.failures.length === 1
  const mayWait = isFirstFailure && outlook.suspicion < CONTROL_MIN && wantsRun(finding, situation)
  if (!verdict.control || mayWait) return underWay
  const isFree = follower?.verdict.kind === 'untested' && nextRunsFor(follower, situation)[0] === follower
  const standsIn = isFirstFailure && parent.verdict.kind === 'green' && isFree && detour?.suspicion === 0
  return [...underWay, standsIn ? follower : parent]
}

function runsFor(finding: Finding, outlook: Outlook, isStop: boolean, situation: Situation): Finding[] {
  const {kind} = finding.verdict
  if (finding.prefix.id === BASE_ID) {
    const isInDoubt = outlook.children.length > 0 && (kind === 'suspect' || kind === 'broken')
    return (situation.gateBase || isInDoubt) && wantsRun(finding, situation) ? [finding] : []
  }
  const source = isStop ? situation.findings.source(finding) : finding
  // The control comes first, so that with one runner the rerun begins after it, as proof requires.
  return [...controlsOf(finding, outlook, situation), ...nextRunsFor(source, situation)]
}

/** The runs that would prove the `stops` green, finish what has begun, and settle blame. Without `stops`, all are. */
export function wishesOf(outlooks: readonly Outlook[], situation: Situation, stops?: ReadonlySet<Outlook>): Wish[] {
  const wishes = new Map<Key, Wish>()
  for (const outlook of outlooks) {
    const isStop = stops?.has(outlook) ?? true
    if (!isStop && outlook.parent && isUntested(outlook)) continue
    outlook.findings.forEach((own, gate) => {
      const worth = outlook.needed[gate] ?? 0
      for (const finding of runsFor(own, outlook, isStop, situation)) {
        const isWorthIt = worth >= (situation.running.has(finding.key) ? KEEP_MIN : CHANCE_MIN)
        if (isWorthIt && worth > (wishes.get(finding.key)?.worth ?? 0))
          wishes.set(finding.key, {finding, outlook, worth})
      }
    })
  }
  return [...wishes.values()]
}
