/** Finds a writer's approval of a head. */
import type {Pull} from './queries.js'

/** Whether the person behind a review or another event has write access. */
export type IsWriter = (event: {id: string; by: string}) => Promise<boolean>

export interface Approval {
  id: string
  by: string
  atMs: number
  /** The date that its commit claims. */
  committedAtMs: number
}

/** The first standing approval of one of `heads` that `counts` and is a writer's. A dismissed or revised one is not listed. */
export async function findApproval(
  pull: Pull,
  heads: readonly string[],
  counts: (approval: Approval) => boolean,
  isWriter: IsWriter
): Promise<Approval | undefined> {
  for (const {id, state, author: by, submittedAt: atMs, commit} of pull.latestOpinionatedReviews ?? []) {
    if (state !== 'APPROVED' || atMs === null || !commit || !heads.includes(commit.oid)) continue
    const approval = {id, by, atMs, committedAtMs: commit.committedDate}
    if (counts(approval) && (await isWriter(approval))) return approval
  }
  return undefined
}

/**
 * After a rebase or "Update branch", GitHub may show an earlier approval as one of the new head. A fork has no log of
 * pushes here to tell that by. A rebase leaves an event, and GitHub dates the merges that it makes.
 */
export function isCarriedOver({atMs, committedAtMs}: Approval, {timelineItems}: Pull): boolean {
  const isForcePushed = timelineItems.nodes.some(
    ({__typename, createdAt}) => __typename === 'HeadRefForcePushedEvent' && createdAt >= atMs
  )
  return isForcePushed || committedAtMs > atMs
}
