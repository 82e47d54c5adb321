/** Builds the commit that a run checks out. */
import type {Gate} from '../../policy/policy.js'
import type {Attempt, Prefix} from '../../train/model.js'
import {plainShape, type RunShape} from '../../train/planning/run-shape.js'
import {fetchOldCommit} from '../prefixes/fitness.js'
import type {Tick} from '../tick.js'
import {buildChecksCommit} from './checks-commit.js'

/** They hold no text of a pull request, in which a marker such as `[skip ci]` would change what runs. */
const MESSAGES = {merge: 'Merge the train for testing', revert: 'Revert the suspect for a control'}

export type TestedCommit = Pick<Attempt, 'base' | 'commit' | 'tree' | 'parent' | 'isControl' | 'revertOf'>

/** A commit with the prefix's tree, and with the shape's `parent` as its first parent unless the gate wants the real commits. */
async function buildShaped(tick: Tick, gate: Gate, prefix: Prefix, shape: RunShape): Promise<TestedCommit> {
  const {repo} = tick.ports
  const {tree} = prefix
  const {parent, isControl, revertOf} = shape
  const shaped = {base: tick.baseCommit, tree, parent, isControl, revertOf}
  if (parent === undefined) return {...shaped, commit: prefix.commit}
  if (shape.isRepeat && !(await fetchOldCommit(tick, parent)))
    return buildShaped(tick, gate, prefix, {...plainShape(prefix, tick.baseCommit), isControl})
  const isRealCommit = gate.byCommit && revertOf === undefined
  if (isRealCommit || parent === prefix.commit || (await repo.commit(prefix.commit)).parents[0] === parent)
    return {...shaped, commit: prefix.commit}
  const atMs = prefix.entries.at(-1)?.request.atMs ?? tick.nowMs
  const commit =
    revertOf === undefined
      ? await repo.commitTree(tree, [parent, prefix.commit], {message: MESSAGES.merge, atMs})
      : await repo.commitTree(tree, [parent], {message: MESSAGES.revert, atMs})
  return {...shaped, commit}
}

/** The commit for the attempt that has this nonce. */
export async function buildTestedCommit(
  tick: Tick,
  gate: Gate,
  prefix: Prefix,
  {nonce, ...shape}: RunShape & {nonce: string}
): Promise<TestedCommit> {
  const tested = await buildShaped(tick, gate, prefix, shape)
  return gate.kind === 'checks' ? buildChecksCommit(tick, gate, prefix, tested, nonce) : tested
}
