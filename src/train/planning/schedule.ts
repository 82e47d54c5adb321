import type {Policy} from '../../policy/policy.js'
import {isPending} from '../attempts.js'
import {Findings} from '../blame/verdicts.js'
import {provedAlong} from '../landing/landable.js'
import type {Finding, Key, Ledger, Prefix} from '../model.js'
import {Odds} from './risk.js'
import {lineOf, outlooksOf, type Outlook} from './speculation-tree.js'
import {scoutingDepth} from './propose.js'
import {spanMax, stopsIn} from './batches.js'
import {wishesOf, type Situation, type Wish} from './run-candidates.js'

/** What a wish's worth is multiplied by. A run under way is partly paid for, and a scout saves the runs of others. */
const WEIGHT = {running: 8, plain: 2, postponed: 1}
/** The risk between two scouts. */
const SCOUT_RISK = 0.25

export interface Circumstances {
  findings: readonly Finding[]
  /** Gates that can run only one prefix at a time. */
  serialGates: ReadonlySet<string>
  /** The base must be tested whether or not an entry needs it. */
  gateBase: boolean
}

export interface Schedule {
  /** Most needed first. A key that has a failed attempt is rerun. */
  start: Key[]
  cancel: Key[]
}

/** The shortest spans that fit the room. The entries that a green prefix is about to land need no runs. */
function batchWishes(outlooks: Outlook[], situation: Situation, policy: Policy, room: number, odds: Odds): Wish[] {
  const line = lineOf(outlooks)
  const proved = provedAlong(line.at(-1)?.prefix.entries ?? [], situation.findings, policy).at(-1)
  const carried = new Set(line.slice(0, proved?.entries.length ?? 0))
  const open = outlooks.filter(outlook => !carried.has(outlook))
  const {defective} = odds.rates
  for (let span = 1; ; span++) {
    const wishes = wishesOf(open, situation, stopsIn(open, (span + 0.5) * defective))
    const fits = new Set(wishes.map(({finding}) => finding.prefix.id)).size <= room
    if (fits || span >= spanMax(defective)) return wishes
  }
}

/**
 * With `verify: each` and a long backlog, a few prefixes far down the line go first. They must be run anyway, and they
 * find a defective entry before all the runners are spent behind it.
 */
function postponedFor(outlooks: Outlook[], policy: Policy): (wish: Wish) => boolean {
  const depth = scoutingDepth(policy)
  if (depth === undefined || lineOf(outlooks).length < depth) return () => false
  const stops = stopsIn(outlooks, SCOUT_RISK)
  const isScout = (outlook: Outlook): boolean => stops.has(outlook) && outlook.risk > 0 && outlook.children.length > 0
  return ({finding, outlook}) =>
    finding.verdict.kind === 'untested' && finding.prefix === outlook.prefix && !isScout(outlook)
}

/** Spends `max-prefixes` on the prefixes most likely to be needed, and cancels every other run. */
export function schedule(
  prefixes: readonly Prefix[],
  ledger: Ledger,
  policy: Policy,
  {findings: found, serialGates, gateBase}: Circumstances
): Schedule {
  const findings = new Findings(found)
  const running = new Set(ledger.attempts.filter(isPending).map(attempt => attempt.key))
  const odds = new Odds(findings, ledger)
  const outlooks = outlooksOf(prefixes, findings, odds)
  const situation = {findings, gates: policy.gates, running, gateBase}
  // Spans are sized to leave a runner for the next arrival or rerun.
  const room = serialGates.size > 0 ? 1 : Math.max(1, policy.maxPrefixes - 1)
  const wishes =
    policy.verify === 'batch' ? batchWishes(outlooks, situation, policy, room, odds) : wishesOf(outlooks, situation)
  const isPostponed = serialGates.size > 0 ? () => false : postponedFor(outlooks, policy)
  const weightOf = (wish: Wish): number =>
    running.has(wish.finding.key) ? WEIGHT.running : isPostponed(wish) ? WEIGHT.postponed : WEIGHT.plain
  const ranked = wishes.map(wish => ({finding: wish.finding, rank: wish.worth * weightOf(wish)}))

  const underTest = new Set<string>()
  const busyGates = new Set<string>()
  const chosen = new Set<Key>()
  for (const {finding} of ranked.sort((a, b) => b.rank - a.rank)) {
    const {prefix, gate, key} = finding
    const hasRoom = underTest.has(prefix.id) || underTest.size < policy.maxPrefixes
    if (!hasRoom || busyGates.has(gate)) continue
    chosen.add(key)
    underTest.add(prefix.id)
    if (serialGates.has(gate)) busyGates.add(gate)
  }
  return {start: [...chosen].filter(key => !running.has(key)), cancel: [...running].filter(key => !chosen.has(key))}
}
