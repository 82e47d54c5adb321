/** What a train forgets when a person starts it by hand, as they do a local one. */
import type {State} from '../state/state.js'
import {groupBy, isGreen, isPending} from '../train/attempts.js'
import {formatEntryRef} from '../train/model.js'

/** Forgets the landings that are not on the base any more, or those changes could never land again. */
export function forgetLandings(state: State, isOnBase: (commit: string) => boolean): void {
  state.landed = state.landed.filter(({commit}) => isOnBase(commit))
}

/** Whoever starts the train again has dealt with what held it, and the runs that died with it count for nothing. */
export function liftHolds(state: State): void {
  const lifted = {hold: undefined, holds: 0, races: undefined, unknownOutcomes: undefined}
  for (const entry of state.entries) Object.assign(entry, lifted)
  state.lostRuns = {}
  state.checkpoint.freeze = undefined
}

/** A fresh request tests again whatever failed. Content that ended green stays proved. */
export function startAfresh(state: State): void {
  const ended = state.attempts.filter(attempt => !['pending', 'dropped'].includes(attempt.state))
  state.attempts = [...groupBy(ended, ({key}) => key).values()].flatMap(attempts => attempts.slice(-1).filter(isGreen))
  state.entries = []
  state.board = {line: [], waiting: []}
}

/** Forgets what these gates have proved of content that no entry of the train rests on, so that it is tested again. */
export function forgetSpareGreens(state: State, isMeant: (gate: string) => boolean): void {
  const present = new Set(state.entries.map(formatEntryRef))
  const live = state.attempts.filter(attempt => isPending(attempt) || present.has(attempt.members.at(-1) ?? ''))
  const needed = new Set(live.flatMap(({key, parentKey}) => [key, parentKey]))
  const proved = new Set(
    state.attempts.filter(attempt => isGreen(attempt) && isMeant(attempt.gate)).map(({key}) => key)
  )
  state.attempts = state.attempts.filter(({key}) => needed.has(key) || !proved.has(key))
}
