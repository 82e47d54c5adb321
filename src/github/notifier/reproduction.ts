/** Tries the commands that an ejection would give for checking out what was tested. */
import {hasCode} from '../../errors.js'
import type {Repo} from '../../ports.js'
import {parseEntryRef, type Attempt} from '../../train/model.js'
import {bareEntry} from '../../train/planning/draft-shape.js'

/** Whether merging the attempt's heads into its base, one after the other, gives the tree that it tested. */
export async function mergesGiveTree(repo: Repo, {base, members, tree}: Attempt): Promise<boolean> {
  const heads = members.map(member => parseEntryRef(member).head)
  try {
    if ((await repo.fetch([base, ...heads])).length > 0) return false
    let merged = {commit: base, tree: ''}
    for (const head of heads) {
      const next = await repo.combine(merged.commit, bareEntry(head), 'merge')
      if ('conflicts' in next) return false
      merged = next
    }
    return merged.tree === tree
  } catch (error) {
    if (hasCode(error, 'git-failed')) return false
    throw error
  }
}
