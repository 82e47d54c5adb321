import type {Repo} from '../ports.js'
import type {State} from '../state/state.js'
import {groupBy, isGreen} from '../train/attempts.js'
import type {PreviousRun} from './journal.js'

/** Forgets the landings that someone has since taken off the base, or those branches could never land again. */
export async function forgetUndone({state, journal}: PreviousRun, repo: Repo, baseCommit: string): Promise<void> {
  const commits = [...state.landed, ...(journal?.landed ?? [])].map(({commit}) => commit)
  const missing = new Set(await repo.fetch(commits))
  const offBase = await repo.graph(
    baseCommit,
    commits.filter(commit => !missing.has(commit))
  )
  const stands = ({commit}: {commit: string}): boolean => !missing.has(commit) && !offBase.has(commit)
  state.landed = state.landed.filter(stands)
  if (journal) journal.landed = journal.landed.filter(stands)
}

/** Whoever runs the command again has dealt with what held the train, and the runs that died with it count for nothing. */
export function liftHolds(state: State): void {
  for (const entry of state.entries) Object.assign(entry, {hold: undefined, holds: 0})
  state.notes = {}
  state.durable.freeze = undefined
}

/** A fresh request tests again whatever failed. Content that ended green stays proved. */
export function startAfresh(state: State): void {
  const byKey = groupBy(
    state.attempts.filter(attempt => !['pending', 'dropped'].includes(attempt.state)),
    ({key}) => key
  )
  state.attempts = [...byKey.values()].flatMap(attempts => attempts.slice(-1).filter(isGreen))
  state.entries = []
  state.board = {line: [], waiting: []}
}
