/** Builds the commit for an attempt of a `checks` gate. GitHub keeps checks by commit, so each attempt has a new one. */
import type {ChecksGate} from '../../policy/policy.js'
import type {Attempt, Prefix} from '../../train/model.js'
import {bareEntry, touchesAlike} from '../../train/planning/draft-shape.js'
import type {Tick} from '../tick.js'
import type {TestedCommit} from './tested-commit.js'

/** How far back a commit of the base is looked for, from which a control's diff names the suspect's files. */
const ANCESTORS_MAX = 256

/** Whether a draft from a commit that has this tree and parent would be merged with the base into that same tree. */
async function mergesToItself({ports: {repo}, baseCommit}: Tick, tree: string, parent: string): Promise<boolean> {
  const head = await repo.commitTree(tree, [parent], {message: 'Trial', atMs: 0})
  const merge = await repo.combine(baseCommit, bareEntry(head), 'merge')
  return 'tree' in merge && merge.tree === tree
}

/**
 * A pull request's files are those that differ from its merge base. So a control that branches off the base before the
 * suspect's files were last changed starts the same CI as the suspect, and is still a draft into the base.
 */
async function findAncestor(tick: Tick, tree: string, suspect: string): Promise<string | undefined> {
  const {repo} = tick.ports
  const suspected = await repo.changedFiles(tree, suspect)
  const present = new Set((await repo.files(tree)).map(({path}) => path))
  const added = new Set(suspected.filter(path => !present.has(path)))
  let [commit, best]: [string, string?] = [tick.baseCommit]
  for (let distance = 1; distance <= ANCESTORS_MAX; distance++) {
    const [parent] = (await repo.commit(commit)).parents
    if (parent === undefined) break
    commit = parent
    // Each look may fetch a tree, so they get rarer.
    const isRoot = (await repo.commit(commit)).parents.length === 0
    if (!isRoot && !Number.isInteger(Math.log2(distance))) continue
    if (!(await mergesToItself(tick, tree, commit))) break
    best = commit
    if (touchesAlike(await repo.changedFiles(commit, tree), suspected, added)) break
  }
  return best
}

/** A draft is always merged with today's base. An older parent can only lengthen the list of its files. */
async function shapeDraft(
  tick: Tick,
  gate: ChecksGate,
  prefix: Prefix,
  tested: TestedCommit
): Promise<Pick<Attempt, 'parent'> & {from?: string}> {
  const {repo} = tick.ports
  const {parent, revertOf, tree} = tested
  if (parent === undefined || parent === tick.baseCommit) return {parent}
  const isOnBase = (await repo.firstParents(tick.baseCommit, parent)) !== undefined
  if (revertOf === undefined) {
    const from = isOnBase && !gate.byCommit && (await mergesToItself(tick, tree, parent)) ? parent : undefined
    return {parent: prefix.entries.length > 0 ? tick.baseCommit : undefined, from}
  }
  // Many workflows run only for pull requests into the base, and so give no result for one into the suspect's commit.
  const hasFailed = tick.state.attempts.some(
    other => other.gate === gate.name && other.revertOf === revertOf && other.state === 'incomplete'
  )
  const from = (!isOnBase && hasFailed ? await findAncestor(tick, tree, parent) : undefined) ?? parent
  return {parent: from, from}
}

/** `tested` is what a workflow gate would run. */
export async function buildChecksCommit(
  tick: Tick,
  gate: ChecksGate,
  prefix: Prefix,
  tested: TestedCommit,
  nonce: string
): Promise<TestedCommit> {
  const {repo} = tick.ports
  const {parent, from} =
    gate.via === 'pull-request'
      ? await shapeDraft(tick, gate, prefix, tested)
      : {parent: tested.parent, from: tested.revertOf && tested.parent}
  const isUnused = (commit: string): boolean =>
    !tick.state.attempts.some(other => other.commit === commit) && !prefix.entries.some(({head}) => head === commit)
  // A draft from the commit that lands would be marked as merged.
  if (gate.byCommit && gate.via === 'branch' && !from && prefix.entries.length > 0 && isUnused(prefix.commit))
    return tested
  const parents = from ? [from] : [...new Set([(gate.byCommit ? undefined : parent) ?? prefix.commit, prefix.commit])]
  // Its message holds no text of a pull request, in which a marker such as "[skip ci]" would change what runs.
  const message = `Test for the merge train\n\nAttempt: ${nonce}`
  return {...tested, parent, commit: await repo.commitTree(tested.tree, parents, {message, atMs: tick.nowMs})}
}
