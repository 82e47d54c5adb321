/** Counts how often pushes from outside the train make its runs start again, so that the pull requests can say so. */
import {isFailure} from '../../train/attempts.js'
import {parseEntryRef, type Attempt} from '../../train/model.js'
import type {Tick} from '../tick.js'

const FILES_KEPT = 5

/** `attempt` is about to start. The count is kept with the entry in slot 1, and so ends when that one lands. */
export async function noteRestart(tick: Tick, attempt: Attempt): Promise<void> {
  const {state, baseCommit, ports} = tick
  const first = tick.tracked(parseEntryRef(attempt.members[0] ?? '@').id)
  if (!first || first.restarts?.base === baseCommit || state.landed.at(-1)?.commit === baseCommit) return
  const last = state.attempts.findLast(
    ({gate, members}) => gate === attempt.gate && members.join() === attempt.members.join()
  )
  if (!last || isFailure(last) || last.base === baseCommit || last.key === attempt.key) return
  const isAncestor = (await ports.repo.firstParents(baseCommit, last.base)) !== undefined
  const files = isAncestor ? await ports.repo.changedFiles(last.base, baseCommit) : []
  first.restarts = {count: (first.restarts?.count ?? 0) + 1, base: baseCommit, files: files.slice(0, FILES_KEPT)}
}
