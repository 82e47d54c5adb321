/** Finds the landings of earlier runs that someone has since taken off the base. */
import type {Repo} from '../ports.js'
import type {PreviousRun} from './journal.js'

/** Returns a test of whether a landing's commit is still on the base. */
export async function checkLandings(
  previous: PreviousRun,
  repo: Repo,
  baseCommit: string
): Promise<(commit: string) => boolean> {
  const commits = [...previous.state.landed, ...(previous.journal?.landed ?? [])].map(({commit}) => commit)
  const missing = new Set(await repo.fetch(commits))
  const offBase = await repo.graph(
    baseCommit,
    commits.filter(commit => !missing.has(commit))
  )
  return commit => !missing.has(commit) && !offBase.has(commit)
}
