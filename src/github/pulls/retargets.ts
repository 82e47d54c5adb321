/**
 * Tells the retargets that a request survives from all others. A login does not settle it: every workflow of the
 * repository acts as the same bot, and GitHub mends a stack in the name of whoever merged.
 */
import type {BranchInfo, PullFromBranch} from './branch-pulls.js'
import type {Identity} from './identity.js'
import {markerIn} from './marker.js'
import type {Pull, TimelineItem} from './queries.js'

/** A retarget counts as following its parent's merge for this long. */
export const FOLLOWS_MERGE_MS = 60 * 60_000

export interface Retarget {
  by: string
  from: string
  to: string
  atMs: number
}

export const isRetarget = ({__typename}: TimelineItem): boolean => __typename === 'BaseRefChangedEvent'

export function toRetarget({actor, previousRefName = '', currentRefName = '', createdAt}: TimelineItem): Retarget {
  return {by: actor, from: previousRefName, to: currentRefName, atMs: createdAt}
}

/** Whether the train has said, since the last retarget in `before`, that it would make this one. */
export function isAnnounced({by, from, to}: Retarget, before: readonly TimelineItem[], identity: Identity): boolean {
  return before.slice(before.findLastIndex(isRetarget) + 1).some(({actor, body = '', lastEditedAt}) => {
    const marker = actor === by && identity.isTrain(actor) && !lastEditedAt ? markerIn(body) : undefined
    return marker?.kind === 'retarget' && marker.from === from && marker.to === to
  })
}

/** The pull request from the old target that was merged into the new one, at most `withinMs` before the retarget. */
export function mergedParent({to, atMs}: Retarget, from: BranchInfo, withinMs: number): PullFromBranch | undefined {
  if (from.isProtected) return undefined
  return from.pulls.findLast(
    ({baseRefName, mergedAt}) =>
      baseRefName === to && mergedAt !== null && mergedAt <= atMs && atMs - mergedAt <= withinMs
  )
}

/** Whether the train or GitHub has moved a stacked pull request to where its parent has just landed. */
export function followsParent(retarget: Retarget, pull: Pull, from: BranchInfo, identity: Identity): boolean {
  const parent = mergedParent(retarget, from, FOLLOWS_MERGE_MS)
  if (!parent) return false
  // After anyone else's merge the train announces its retarget, so one without notice is another workflow's.
  if (identity.isTrain(retarget.by) && identity.isTrain(parent.mergedBy)) return true
  // GitHub retargets its own stacks, and the pull requests into a merged branch that it deletes.
  return pull.stack !== null || (retarget.by === parent.mergedBy && !from.exists)
}
