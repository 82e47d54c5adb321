/** Opens the draft pull requests on which a prefix is tested, and finds out what their runs can have checked out. */
import {z} from 'zod'
import type {Gate} from '../../../policy/policy.js'
import type {Started} from '../../../ports.js'
import {readerOf, usesGraph} from '../../../train/reads.js'
import {parseEntryRef, type Attempt} from '../../../train/model.js'
import {bareEntry} from '../../../train/planning/draft-shape.js'
import {ApiError} from '../../api/errors.js'
import {sideBranchOf} from '../../names.js'
import type {Session} from '../../session.js'
import type {DriverContext} from '../driver.js'

const NUMBERS_SHOWN = 10
const BODY =
  'The merge train opened this draft to run the checks on what it is about to land, and closes it when they have ended. Do not merge, review or change it.'

/**
 * The branch that an attempt's draft is to be merged into. A revert of a suspect is compared with the suspect's own
 * commit, which needs a branch of its own.
 */
export async function targetOf({revertOf, parent, base, ref = ''}: Attempt, session: Session): Promise<string> {
  const isOnSide = revertOf !== undefined && parent !== undefined && !(await session.repo.firstParents(base, parent))
  return isOnSide ? sideBranchOf(ref) : session.base
}

/** It has no "#", which would post on those pull requests, and it passes the usual checks of a title. */
function titleOf({members}: Attempt): string {
  const numbers = members.map(member => parseEntryRef(member).id)
  const shown = numbers.length > NUMBERS_SHOWN ? `${numbers[0]} to ${numbers.at(-1)}` : numbers.join(', ')
  const what = numbers.length === 0 ? 'the base' : `pull request${numbers.length > 1 ? 's' : ''} ${shown}`
  return `ci: test ${what} for the merge train`
}

export async function openDraft(attempt: Attempt, target: string, {api}: Session): Promise<Started> {
  const params = {head: attempt.ref, base: target, title: titleOf(attempt), body: BODY, draft: true}
  try {
    const {html_url: url} = await api.write('POST /pulls', params, z.object({html_url: z.string()}))
    return {kind: 'started', run: {id: attempt.commit, attempt: 1, url, parts: []}}
  } catch (error) {
    if (!(error instanceof ApiError)) throw error
    // The draft may exist all the same. A poll looks for it by its branch.
    if (error.isTransient) return {kind: 'started'}
    return {kind: 'refused', detail: error.detail, reason: {code: 'draft-refused', detail: error.detail}}
  }
}

/** The newest commit of the base that a run can have been merged with. */
async function newestBase({remote, repo, base}: Session, draft: number | undefined): Promise<string> {
  const read = async (ref: string): Promise<string | undefined> => (await remote.list(ref)).get(ref)
  const merge = draft === undefined ? undefined : await read(`refs/pull/${draft}/merge`)
  const isReadable = merge !== undefined && (await repo.fetch([merge])).length === 0
  return (isReadable ? (await repo.commit(merge)).parents[0] : await read(`refs/heads/${base}`)) ?? ''
}

/**
 * A draft's run checks out a merge with the base, and GitHub does not say with which commit of it. So this tries each
 * that the base has had since the attempt began. `differs`: one of those merges is not what the gate was to test.
 * `conflicts`: one cannot be made, which keeps GitHub from starting a run.
 *
 * Give `draft` if all the checks are Actions', whose merge is no newer than the one that GitHub shows now. Another CI
 * may make its own.
 */
export async function compareTestMerges(
  attempt: Attempt,
  gate: Gate,
  draft: number | undefined,
  {session, policy}: DriverContext
): Promise<'same' | 'differs' | 'conflicts'> {
  const {repo} = session
  const tip = await newestBase(session, draft)
  if (tip === attempt.base) return 'same'
  const isReadable = tip !== '' && (await repo.fetch([tip, attempt.commit])).length === 0
  const since = isReadable ? await repo.firstParents(tip, attempt.base) : undefined
  if (!since) return 'differs'
  let hasConflict = false
  for (const {id} of since) {
    const merge = await repo.combine(id, bareEntry(attempt.commit), 'merge')
    if ('conflicts' in merge) hasConflict = true
    else if (merge.tree !== attempt.tree) {
      const changed = await repo.changedFiles(attempt.tree, merge.tree)
      if (gate.byCommit || usesGraph(gate) || changed.some(readerOf(gate, policy.gates))) return 'differs'
    }
  }
  return hasConflict ? 'conflicts' : 'same'
}
