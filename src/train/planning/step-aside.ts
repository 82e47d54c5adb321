/** Decides when suspects step aside, so that the green entries behind them can land. */
import type {Policy} from '../../policy/policy.js'
import {isFixer, order, protectNearlyDoneRuns, withMove} from '../admission/order.js'
import {isFailure, isGreen, isPending} from '../attempts.js'
import {EXTRA_TRIES} from '../blame/blame.js'
import {hasSteppedAside} from '../blame/moved-runs.js'
import {VerdictIndex} from '../blame/verdicts.js'
import type {Evaluation} from '../evaluate.js'
import {greenPrefixes} from '../landing/landable.js'
import {BASE_ID, formatEntryRef, type Attempt, type Chain, type Entry, type History, type Reorder} from '../model.js'
import {experienceOf} from '../odds/experience.js'
import {LIKELY} from '../odds/odds.js'
import {without} from './propose.js'

export interface Move extends Reorder {
  id: string
}

interface Facts extends Evaluation {
  history: History
  nowMs: number
}

const listOf = ({request}: Entry): string => request.list ?? request.id
const holds = (chain: Chain, {id}: Entry): boolean => chain.some(other => other.id === id)

/**
 * The moves that put `chain` at the front of the line: of the entries that it leaves out, which must all be `movable` or
 * depend on one that is. There are none if one of them may not be passed, or if the line would not come out that way.
 */
function movesFor(chain: Chain, why: Reorder['why'], movable: (entry: Entry) => boolean, facts: Facts): Move[] {
  const {line, admitted, history, nowMs} = facts
  const reordersOf = ({id}: Entry): readonly Reorder[] => history.reorders.get(id) ?? []
  const front = line.slice(0, line.findLastIndex(entry => holds(chain, entry)) + 1)
  const leaders = front.filter(entry => !holds(chain, entry) && movable(entry))
  if (leaders.length === 0) return []
  // One that is blocked is not in the line, and would still pull what it depends on to the front.
  const staying = leaders.reduce((rest, {id}) => without(rest, id), admitted)
  const moved = admitted.filter(entry => !holds(staying, entry) && (holds(front, entry) || !holds(line, entry)))
  const keepsPlace = (entry: Entry): boolean =>
    isFixer({...entry, reorders: reordersOf(entry)}) ||
    admitted.slice(admitted.indexOf(entry)).some(other => holds(chain, other) && listOf(other) === listOf(entry))
  if (moved.some(keepsPlace)) return []

  const behind = chain.at(-1)?.id
  const moves = moved.map((entry): Move => ({
    id: entry.id,
    why: holds(leaders, entry) ? why : 'dependant',
    behind,
    atMs: nowMs
  }))
  const after = admitted.map(entry => {
    const move = moves.find(({id}) => id === entry.id)
    return {...entry, reorders: move ? withMove(reordersOf(entry), move) : reordersOf(entry)}
  })
  const next = protectNearlyDoneRuns(order(after), history).filter(entry => holds(line, entry))
  return chain.every(({id}, slot) => next[slot]?.id === id) ? moves : []
}

/** How much of its testing the best of these runs has done for the entry, from 0 to 1. */
function progressOf(entry: Entry, runs: readonly Attempt[], {history, nowMs}: Facts): number {
  const own = runs.filter(({members}) => members.includes(formatEntryRef(entry)))
  const shares = own.map(run =>
    isGreen(run) ? 1 : (nowMs - run.requestedAtMs) / (experienceOf(history.experience, run.gate).runMs ?? Infinity)
  )
  return Math.min(1, Math.max(0, ...shares))
}

/**
 * An entry that has stepped aside and is then cleared would, by keeping its place, make the entries that are being tested
 * without it start again. Unless it has priority, it goes behind them if they would lose more than it does.
 */
function rejoin(facts: Facts): Move[] {
  const {line, train, odds, history} = facts
  const isCleared = ({id, request}: Entry): boolean =>
    history.reorders.get(id)?.at(-1)?.why === 'suspect' && odds.guilt(id) < LIKELY && !request.priority
  for (const entry of line.filter(isCleared)) {
    const [slot, entryRef] = [line.indexOf(entry), formatEntryRef(entry)]
    const live = history.attempts.filter(run => isGreen(run) || (isPending(run) && run.failedAtMs === undefined))
    const keysInPlace = new Set(train.slice(slot).flatMap(({keys}) => Object.values(keys)))
    const inPlace = live.filter(({key, members}) => keysInPlace.has(key) && members.includes(entryRef))
    const lacking = live.filter(({members}) => !members.includes(entryRef))
    const ends = new Set(lacking.map(({members}) => members.at(-1)))
    const followers = line.slice(slot + 1, line.findLastIndex(other => ends.has(formatEntryRef(other))) + 1)
    const total = (entries: Chain, runs: Attempt[]): number =>
      entries.reduce((sum, each) => sum + progressOf(each, runs, facts), 0)
    if (total(followers, lacking) <= total([entry, ...followers], inPlace)) continue
    const chain = without([...line.slice(0, slot + 1), ...followers], entry.id)
    const moves = movesFor(chain, 'cleared', other => other === entry, facts)
    if (moves.length > 0) return moves
  }
  return []
}

/**
 * Whether the entry has had all its tries at the front of the line since it was first passed, and is still undecided.
 * Then the landings past it are what keeps its proof from coming together, so they wait.
 */
function isOverdue(entry: Entry, {line, history}: Facts, {reruns}: Policy): boolean {
  if (entry !== line[0] || !hasSteppedAside(entry, history)) return false
  const entryRef = formatEntryRef(entry)
  const isAlone = ({members}: Attempt): boolean => members.length === 1 && members[0] === entryRef
  return history.attempts.filter(run => isFailure(run) && isAlone(run)).length > reruns + 1 + EXTRA_TRIES
}

/** The moves that let the most entries land, if that is more than can land now. Nobody moves while the base is red. */
export function stepAside(evaluation: Evaluation, history: History, policy: Policy, nowMs: number): Move[] {
  const {prefixes, train, line, odds} = evaluation
  const isBaseRed = evaluation.verdicts.some(({prefix, verdict}) => prefix.id === BASE_ID && verdict.kind === 'broken')
  if (policy.isStrictOrder || isBaseRed) return []
  const facts = {...evaluation, history, nowMs}
  const back = rejoin(facts)
  if (back.length > 0 || prefixes.length === train.length + 1) return back
  const verdicts = new VerdictIndex(evaluation.verdicts)
  const landsNow = greenPrefixes(train.at(-1)?.entries ?? [], verdicts, policy).at(-1)?.entries ?? []
  const isSuspect = (entry: Entry): boolean =>
    odds.guilt(entry.id) >= LIKELY && line.indexOf(entry) >= landsNow.length && !isOverdue(entry, facts, policy)
  const longer = prefixes
    .filter(({id, entries}) => entries.length > landsNow.length && verdicts.isGreen(id))
    .sort((a, b) => b.entries.length - a.entries.length)
  for (const prefix of longer) {
    const mayLand = greenPrefixes(prefix.entries, verdicts, policy).at(-1) === prefix
    const moves = mayLand ? movesFor(prefix.entries, 'suspect', isSuspect, facts) : []
    if (moves.length > 0) return moves
  }
  return []
}
