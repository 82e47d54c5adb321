/** Decides when suspects step aside, so that the green entries behind them can land. */
import type {Policy} from '../../policy/policy.js'
import {isFixer} from '../admission/order.js'
import {VerdictIndex} from '../blame/verdicts.js'
import type {Evaluation} from '../evaluate.js'
import {greenPrefixes} from '../landing/landable.js'
import {isGreen, isPending} from '../attempts.js'
import {experienceOf} from '../odds/experience.js'
import {LIKELY} from '../odds/odds.js'
import {without} from './propose.js'
import {BASE_ID, formatEntryRef, type Attempt, type Chain, type Entry, type History} from '../model.js'

/** `entries` are to go behind the entry `behind`, which puts a green prefix at the front of the line. */
export interface StepAside {
  entries: Entry[]
  why: 'suspect' | 'cleared'
  behind: string
}

const listOf = ({request}: Entry): string => request.list ?? request.id

/** The entries of the line that `chain` leaves out before its end, if its own may pass them all. */
function passedBy(
  chain: Chain,
  line: Chain,
  history: History,
  isSuspect: (entry: Entry) => boolean
): Entry[] | undefined {
  const passes = (entry: Entry): boolean => chain.some(({id}) => id === entry.id)
  const front = line.slice(0, line.findLastIndex(passes) + 1)
  const passed = front.filter(entry => !passes(entry))
  const mayBePassed = (entry: Entry): boolean => {
    const reorders = history.reorders.get(entry.id) ?? []
    const passing = front.slice(front.indexOf(entry)).filter(passes)
    return (
      (isSuspect(entry) || passed.some(({id}) => entry.after.includes(id))) &&
      !isFixer({...entry, reorders}) &&
      !passing.some(other => listOf(other) === listOf(entry)) &&
      // If this very move has been made, something else keeps the entry where it is.
      !reorders.some(({why, behind}) => why === 'suspect' && behind === front.at(-1)?.id)
    )
  }
  return passed.length > 0 && passed.every(mayBePassed) ? passed : undefined
}

/** How much of its testing the best of these runs has done for the entry, from 0 to 1. */
function progressOf(entry: Entry, runs: readonly Attempt[], history: History, nowMs: number): number {
  const own = runs.filter(({members}) => members.includes(formatEntryRef(entry)))
  const shares = own.map(run =>
    isGreen(run) ? 1 : (nowMs - run.requestedAtMs) / (experienceOf(history.experience, run.gate).runMs ?? Infinity)
  )
  return Math.min(1, Math.max(0, ...shares))
}

/**
 * An entry that has stepped aside and is then cleared would, by keeping its place, make the entries that are being tested
 * without it start again. It goes behind them if they would lose more than it does.
 */
function rejoin({line, train, odds}: Evaluation, history: History, nowMs: number): StepAside | undefined {
  const isAside = ({id}: Entry): boolean => history.reorders.get(id)?.at(-1)?.why === 'suspect'
  for (const entry of line.filter(each => isAside(each) && odds.guilt(each.id) < LIKELY)) {
    const [slot, entryRef] = [line.indexOf(entry), formatEntryRef(entry)]
    const live = history.attempts.filter(run => isGreen(run) || (isPending(run) && run.failedAtMs === undefined))
    const keysInPlace = new Set(train.slice(slot).flatMap(({keys}) => Object.values(keys)))
    const inPlace = live.filter(({key, members}) => keysInPlace.has(key) && members.includes(entryRef))
    const lacking = live.filter(({members}) => !members.includes(entryRef))
    const ends = new Set(lacking.map(({members}) => members.at(-1)))
    const followers = line.slice(slot + 1, line.findLastIndex(other => ends.has(formatEntryRef(other))) + 1)
    const total = (entries: Chain, runs: Attempt[]): number =>
      entries.reduce((sum, each) => sum + progressOf(each, runs, history, nowMs), 0)
    if (total(followers, lacking) <= total([entry, ...followers], inPlace)) continue
    const chain = without([...line.slice(0, slot + 1), ...followers], entry.id)
    const entries = passedBy(chain, line, history, other => other === entry)
    if (entries) return {entries, why: 'cleared', behind: chain.at(-1)?.id ?? ''}
  }
  return undefined
}

/** The move that lets the most entries land, if that is more than can land now. Nobody moves while the base is red. */
export function stepAside(
  evaluation: Evaluation,
  history: History,
  policy: Policy,
  nowMs: number
): StepAside | undefined {
  const {prefixes, train, line, odds} = evaluation
  if (policy.isStrictOrder) return undefined
  const back = rejoin(evaluation, history, nowMs)
  if (back || prefixes.length === train.length + 1) return back
  const verdicts = new VerdictIndex(evaluation.verdicts)
  if (verdicts.of(BASE_ID).some(({verdict}) => verdict.kind === 'broken')) return undefined
  const landsNow = greenPrefixes(train.at(-1)?.entries ?? [], verdicts, policy).at(-1)?.entries ?? []
  const longer = prefixes
    .filter(({id, entries}) => entries.length > landsNow.length && verdicts.isGreen(id))
    .sort((a, b) => b.entries.length - a.entries.length)
  for (const prefix of longer) {
    const entries = passedBy(prefix.entries, line, history, ({id}) => odds.guilt(id) >= LIKELY)
    if (!entries || entries.some(({id}) => landsNow.some(other => other.id === id))) continue
    if (greenPrefixes(prefix.entries, verdicts, policy).at(-1) === prefix)
      return {entries, why: 'suspect', behind: prefix.entries.at(-1)?.id ?? ''}
  }
  return undefined
}
