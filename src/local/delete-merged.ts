import {Git} from '../git/git.js'
import type {Change} from '../train/kinship.js'
import {HEADS, type Repository} from './repository.js'
import type {WorkTree, WorkTrees} from './work-trees.js'

export interface Deletion {
  deleted: string[]
  kept: {id: string; why: string}[]
}

/** Returns why the work tree stays. */
async function removeWorkTree({path, isMain}: WorkTree, {git}: Repository): Promise<string | undefined> {
  if (isMain || path === git.folder) return `it is checked out in ${path}`
  // Spelled out, since the user's settings can hide untracked files from git's own check.
  const status = await new Git(path).attempt([
    'status',
    '--porcelain',
    '--untracked-files=normal',
    '--ignore-submodules=none'
  ])
  if (status.code !== 0 || status.stdout.length > 0) return `its work tree ${path} has uncommitted changes`
  const {code, stderr} = await git.attempt(['worktree', 'remove', '--', path])
  return code === 0
    ? undefined
    : stderr
        .trim()
        .split('\n', 1)
        .join('')
        .replace(/^fatal: /, '')
}

/** Returns why the branch stays. */
async function deleteOne(
  {id, head}: Change,
  repository: Repository,
  workTrees: WorkTrees
): Promise<string | undefined> {
  const ref = HEADS + id
  if ((await repository.tip(ref)) !== head) return 'it has new commits'
  if (await workTrees.isBeingRebased(ref)) return 'it is being rebased'
  for (const workTree of (await workTrees.list()).filter(other => other.ref === ref)) {
    const why = await removeWorkTree(workTree, repository)
    if (why !== undefined) return why
  }
  const {code, stderr} = await repository.git.attempt(['update-ref', '-d', ref, head])
  if (code !== 0) return stderr.trim()
  await repository.git.attempt(['config', '--local', '--remove-section', `branch.${id}`])
  return undefined
}

/** Deletes landed local branches and their clean work trees. Whatever holds work that has not landed stays. */
export async function deleteMerged(landed: Change[], repository: Repository, workTrees: WorkTrees): Promise<Deletion> {
  const result: Deletion = {deleted: [], kept: []}
  for (const change of landed) {
    if ((await repository.tip(HEADS + change.id)) === undefined) continue
    const why = await deleteOne(change, repository, workTrees)
    if (why === undefined) result.deleted.push(change.id)
    else result.kept.push({id: change.id, why})
  }
  return result
}
