/** Warns where what lands may not be what the person who named these branches has in mind. */
import {Git} from '../git/git.js'
import {NOTICES} from '../messages/local.js'
import type {Change} from '../train/admission/shared-commits.js'
import type {LocalRepo} from './preflight.js'
import {HEADS} from './repository.js'
import type {Warnings} from './warnings.js'
import {listWorkTrees} from './work-trees.js'

/** Spelled out, since the user's settings can hide untracked files. It takes no lock that their own git could meet. */
const STATUS = ['--no-optional-locks', 'status', '--porcelain', '-z', '--no-renames', '--untracked-files=normal']

async function uncommittedIn(folder: string): Promise<string[]> {
  const rows = (await new Git(folder).attempt(STATUS)).stdout.toString().split('\0')
  return rows.filter(Boolean).map(row => row.slice(3))
}

/** `known` are the other changes that the train has seen: queued, ejected or landed. */
export async function warnAboutBranches(
  {repository, base}: LocalRepo,
  {changes, known}: {changes: readonly Change[]; known: readonly Change[]},
  warnings: Warnings
): Promise<void> {
  if (changes.length === 0) return
  const workTrees = await listWorkTrees(repository)
  const list = ['for-each-ref', '--format=%(objectname) %(refname)']
  const branchesThat = async (...filters: string[]): Promise<Change[]> =>
    (await repository.git.lines([...list, ...filters, HEADS]))
      .map(row => row.split(' '))
      .map(([head = '', ref = '']) => ({id: ref.slice(HEADS.length), head}))
  const onBase = await branchesThat(`--merged=${HEADS}${base}`)
  for (const {id, head} of changes) {
    const isEmpty =
      onBase.some(other => other.id === id) && !known.some(other => other.id === id && other.head === head)
    if (isEmpty) warnings.add({code: 'no-commits', id, message: NOTICES.noCommits(id, base)})
    for (const {path} of workTrees.filter(({ref, isMissing}) => ref === HEADS + id && !isMissing)) {
      const files = await uncommittedIn(path)
      if (files.length > 0) warnings.add({code: 'uncommitted-work', id, message: NOTICES.uncommitted(id, path, files)})
    }
  }
  // A branch that has landed may be gone, and its commits with it.
  const branches = await repository.branches()
  const heads = changes.filter(({id}) => branches.has(id)).map(({head}) => `--merged=${head}`)
  const inside = heads.length > 0 ? await branchesThat(...heads, `--no-merged=${HEADS}${base}`) : []
  const carried = inside.filter(({head}) => ![...changes, ...known].some(other => other.head === head))
  if (carried.length > 0) warnings.add({code: 'carried-branch', message: NOTICES.carried(carried.map(({id}) => id))})
}
