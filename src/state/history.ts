/** Adds to the state's lists and counters, and keeps each within its bound. */
import {isGreen, isPending, isRed} from '../train/attempts.js'
import {knownFlaky} from '../train/blame/flakes.js'
import {formatEntryRef, parseEntryRef, type Attempt, type History, type Prefix, type Proof} from '../train/model.js'
import {learnFromEjection, learnFromLanding} from '../train/odds/experience.js'
import {bearingOnOdds} from '../train/odds/retention.js'
import type {Landed, TrainEvent} from './schema.js'
import type {ReadonlyState, State} from './state.js'

/** Every list in the state has a bound, so its size does not grow with the train's age. */
const KEPT = {
  events: 300,
  landed: 100,
  spareGreens: 100,
  passingGreens: 20,
  attempts: 600,
  entryOutcomes: 100,
  days: 14
}

const FINAL_EVENTS: TrainEvent['type'][] = ['landed', 'left', 'ejected']

const landedRefs = ({landed}: ReadonlyState): Set<string> => new Set(landed.map(formatEntryRef))

export function historyOf(state: ReadonlyState, nowMs: number): History {
  const count = (outcomes: string, letter: string): number => outcomes.split(letter).length - 1
  const {entries} = state.outcomes
  return {
    attempts: state.attempts,
    flakyCases: knownFlaky(state.flakes, nowMs),
    reorders: new Map(state.entries.map(({id, reorders}) => [id, reorders])),
    recent: {landed: count(entries, 'l'), ejected: count(entries, 'e')},
    landed: landedRefs(state),
    experience: state.experience
  }
}

export function addEvent(state: State, event: TrainEvent): void {
  state.events = [...state.events, event].slice(-KEPT.events)
  state.checkpoint.tick.events++
  // Nothing else brings the train back to a change that it no longer tracks, so the event is kept until it is told.
  if (FINAL_EVENTS.includes(event.type)) state.outbox = [...state.outbox.filter(({id}) => id !== event.id), event]
}

/** The head of the entry that has landed or left. A landing's `commit` is the one on the base. */
export const headOf = ({type, commit, detail}: Pick<TrainEvent, 'type' | 'commit' | 'detail'>): string | undefined =>
  type === 'landed' ? detail : commit

export function eventsOfTick(state: State): TrainEvent[] {
  return state.events.slice(Math.max(0, state.events.length - state.checkpoint.tick.events))
}

export function addLanded(state: State, landed: Landed): void {
  state.landed = [...state.landed, landed].slice(-KEPT.landed)
  addEntryOutcome(state, 'l')
  state.experience = learnFromLanding(state.experience ?? [], state.attempts, formatEntryRef(landed), landedRefs(state))
}

export function addCulprit(state: State, {failures}: Proof): void {
  addEntryOutcome(state, 'e')
  state.experience = learnFromEjection(state.experience ?? [], failures.at(-1) as Attempt)
}

function addEntryOutcome({outcomes}: State, letter: 'l' | 'e'): void {
  outcomes.entries = (outcomes.entries + letter).slice(-KEPT.entryOutcomes)
}

export const dayOf = (atMs: number): string => new Date(atMs).toISOString().slice(0, 10)

/** Charges a run's minutes to the day, and to the last entry of its prefix. */
export function chargeMinutes(state: State, attempt: Attempt, minutes: number, nowMs: number): void {
  attempt.minutes = minutes
  const day = dayOf(nowMs)
  const days = Object.entries({...state.minutes, [day]: (state.minutes[day] ?? 0) + minutes})
  state.minutes = Object.fromEntries(days.sort().slice(-KEPT.days))
  const entry = state.entries.find(({id}) => id === parseEntryRef(attempt.members.at(-1) ?? '@').id)
  if (entry) entry.minutes += minutes
}

/** Forgets the attempts that no verdict can need. Some recent greens are kept, since their content may come back. */
export function forgetAttempts(state: State, prefixes: readonly Prefix[]): void {
  const present = new Set(state.entries.map(({id}) => id))
  const ofPresent = state.attempts.filter(({members}) => present.has(parseEntryRef(members.at(-1) ?? '@').id))
  const current = new Set(prefixes.flatMap(prefix => Object.values(prefix.keys)))
  // A key is kept or forgotten whole: a green without the reds that followed it would hide a broken base.
  const keys = new Set([
    ...ofPresent.flatMap(({key, parentKey}) => [key, parentKey]),
    ...state.attempts.filter(isPending).map(({key}) => key),
    ...state.attempts
      .filter(isGreen)
      .slice(-KEPT.spareGreens)
      .map(({key}) => key)
  ])
  const isLive = (attempt: Attempt): boolean => isPending(attempt) || attempt.owesCancel === true
  // A revert may fail just for being one. So the base is not held to that once the reverted entry has left.
  const isOrphan = ({revertOf, members, state: outcome}: Attempt): boolean =>
    revertOf !== undefined && members.length === 0 && outcome !== 'green' && !present.has(parseEntryRef(revertOf).id)
  const refs = new Set(state.entries.map(formatEntryRef))
  const telling = bearingOnOdds(state.attempts, member => refs.has(member))
  for (const {key} of telling) keys.add(key)
  const useful = state.attempts.filter(
    attempt =>
      isLive(attempt) ||
      telling.has(attempt) ||
      (attempt.state !== 'dropped' && !isOrphan(attempt) && (current.has(attempt.key) || keys.has(attempt.key)))
  )
  const isAnyoneAside = state.entries.some(({reorders}) => reorders.some(({why}) => why === 'suspect'))
  const passingGreens = isAnyoneAside ? useful.filter(isGreen).slice(-KEPT.passingGreens) : []
  // What a green ran takes much room, and matters only while its entries or its content are in the train.
  // A control's matters while its suspect is, and any recent green can be the control of one that has stepped aside.
  const isNeeded = (attempt: Attempt): boolean =>
    current.has(attempt.key) ||
    ofPresent.includes(attempt) ||
    passingGreens.includes(attempt) ||
    (attempt.isControl === true && ofPresent.some(run => isRed(run) && run.parentKey === attempt.key))
  for (const attempt of useful) {
    if (isNeeded(attempt)) continue
    attempt.ran = undefined
    if (!telling.has(attempt)) attempt.jobs = undefined
  }
  const firstKept = useful.length - KEPT.attempts
  state.attempts = useful.filter(
    (attempt, index) => index >= firstKept || isLive(attempt) || (isGreen(attempt) && current.has(attempt.key))
  )
}
