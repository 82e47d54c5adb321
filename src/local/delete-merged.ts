/** Deletes landed branches and their work trees, for `--delete-merged`. */
import {existsSync} from 'node:fs'
import {join} from 'node:path'
import {Git} from '../git/git.js'
import {NOTICES} from '../messages/local.js'
import type {Change} from '../train/admission/shared-commits.js'
import {isWithin} from './files.js'
import {HEADS, type Repository} from './repository.js'
import type {WorkTree, WorkTrees} from './work-trees.js'

export interface Deletion {
  deleted: string[]
  kept: {id: string; why: string}[]
}

export interface Merged extends Change {
  /** The commit as which a train landed it. Absent for a branch that was on the base already. */
  commit?: string
}

interface Place {
  repository: Repository
  base: string
  workTrees: WorkTrees
}

/** Returns why the work tree stays. */
async function reasonToKeep(workTree: WorkTree, all: WorkTree[], here: string[]): Promise<string | undefined> {
  const {path, isMain, isMissing} = workTree
  if (isMissing) return NOTICES.missing(path)
  if (isMain || here.some(folder => isWithin(folder, path))) return `it is checked out in ${path}`
  // If another work tree sits in an ignored folder of this one, git would delete it too, with any unsaved work.
  const inner = all.find(other => other !== workTree && !other.isMissing && isWithin(other.path, path))
  if (inner) return `its work tree holds another, ${inner.path}`
  const git = new Git(path)
  // Spelled out, since the user's settings can hide untracked files from git's own check.
  const status = await git.attempt(['status', '--porcelain', '--untracked-files=normal', '--ignore-submodules=none'])
  if (status.code !== 0 || status.stdout.length > 0) return `its work tree ${path} has uncommitted changes`
  // These tags stand for skip-worktree and assume-unchanged.
  const tagged = (await git.text(['ls-files', '-v', '-z'])).split('\0').filter(row => /^[Sa-z] /.test(row))
  const unwatched = tagged.map(row => join(path, row.slice(2))).find(file => existsSync(file))
  return unwatched && `git is told to overlook changes to ${unwatched}`
}

/** Returns why a work tree of the branch stays, if one does. */
async function removeWorkTrees(ref: string, {repository: {git}, workTrees}: Place): Promise<string | undefined> {
  const all = await workTrees.list()
  for (const workTree of all.filter(other => other.ref === ref)) {
    const why = await reasonToKeep(workTree, all, [git.folder, process.cwd()])
    if (why !== undefined) return why
    const {code, stderr} = await git.attempt(['worktree', 'remove', '--', workTree.path])
    if (code !== 0)
      return stderr
        .trim()
        .split('\n', 1)
        .join('')
        .replace(/^fatal: /, '')
  }
  return undefined
}

/** Returns why the branch stays. */
async function deleteOne({id, head, commit}: Merged, place: Place): Promise<string | undefined> {
  const {repository, base, workTrees} = place
  const ref = HEADS + id
  if ((await repository.tip(ref)) !== head) return 'it has new commits'
  if (!(await repository.isAncestor(commit ?? head, HEADS + base))) return `its landing is no longer on ${base}`
  // Someone may have just begun to work there.
  if (commit === undefined && (await repository.hasNeverMoved(ref))) return 'nothing has been committed to it yet'
  if (await workTrees.isBeingRebased(ref)) return 'it is being rebased'
  const why = await removeWorkTrees(ref, place)
  if (why !== undefined) return why
  const {code, stderr} = await repository.git.attempt(['update-ref', '-d', ref, head])
  if (code !== 0) return stderr.trim()
  await repository.git.attempt(['config', '--local', '--remove-section', `branch.${id}`])
  return undefined
}

/** Deletes landed local branches and their clean work trees. Whatever holds work that has not landed stays. */
export async function deleteMerged(landed: Merged[], place: Place): Promise<Deletion> {
  const result: Deletion = {deleted: [], kept: []}
  for (const change of landed) {
    if ((await place.repository.tip(HEADS + change.id)) === undefined) continue
    const why = await deleteOne(change, place)
    if (why === undefined) result.deleted.push(change.id)
    else result.kept.push({id: change.id, why})
  }
  return result
}
