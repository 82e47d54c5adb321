/** Forgets the landings of earlier runs that someone has since taken off the base. */
import type {Repo} from '../ports.js'
import type {State} from '../state/state.js'
import {forgetLandings} from '../steps/reset.js'
import type {Journal} from './journal.js'

export async function forgetUndoneLandings(
  previous: {state: State; journal?: Journal},
  repo: Repo,
  baseCommit: string
): Promise<void> {
  const commits = [...previous.state.landed, ...(previous.journal?.landed ?? [])].map(({commit}) => commit)
  const missing = new Set(await repo.fetch(commits))
  const offBase = await repo.graph(
    baseCommit,
    commits.filter(commit => !missing.has(commit))
  )
  const isOnBase = (commit: string): boolean => !missing.has(commit) && !offBase.has(commit)
  forgetLandings(previous.state, isOnBase)
  if (previous.journal) previous.journal.landed = previous.journal.landed.filter(({commit}) => isOnBase(commit))
}
