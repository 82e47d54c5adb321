/** What an edit means for the command in a comment: whose it is, when it counts, and whether it has been obeyed. */
import type {Identity} from './identity.js'
import {markerIn, type Marker} from './marker.js'
import type {TimelineItem} from './queries.js'

type Reply = Extract<Marker, {kind: 'reply'}>

/** How a reply that names no verb, as the first release wrote them, says that a freeze was obeyed. */
const FROZEN = /-->\nThe train is frozen while #/

/** The id by which REST knows a comment. */
export const restIdOf = ({url}: TimelineItem): number => Number(/#issuecomment-(\d+)$/.exec(url ?? '')?.[1])

/** Who answers for a comment's text as it is now. */
export const lastWriterOf = ({actor, editor, lastEditedAt}: TimelineItem): string =>
  lastEditedAt ? (editor ?? 'ghost') : actor

function trainMarkerIn({actor, body = ''}: TimelineItem, identity: Identity): Marker | undefined {
  return identity.isTrain(actor) ? markerIn(body) : undefined
}

/** The train's replies to a comment, oldest first. */
export function repliesTo(id: number, items: readonly TimelineItem[], identity: Identity): Reply[] {
  return items.flatMap(item => {
    const marker = trainMarkerIn(item, identity)
    if (marker?.kind !== 'reply' || marker.to !== id) return []
    return !marker.verb && FROZEN.test(item.body ?? '') ? {...marker, verb: 'freeze', obeyed: true} : marker
  })
}

/** The train's first record of obeying the `remove` in a comment: its index, and when that `remove` was written. */
export function findObeyedRemove(
  comment: TimelineItem,
  items: readonly TimelineItem[],
  identity: Identity
): {index: number; atMs: number} | undefined {
  for (const [index, item] of items.entries()) {
    const marker = trainMarkerIn(item, identity)
    if (marker?.kind === 'outcome' && marker.stop?.comment === comment.id) return {index, atMs: marker.stop.atMs}
    if (marker?.kind === 'reply' && marker.to === restIdOf(comment) && marker.verb === 'remove' && marker.obeyed)
      return {index, atMs: marker.editedAtMs ?? comment.createdAt}
  }
  return undefined
}

/**
 * When an edited `remove` counts, and the index of the item before which it does. That is at the edit, which may have
 * put the command there. Once it has been obeyed, further edits do not move it, so a later request stands.
 */
export function placeEditedRemove(
  comment: TimelineItem,
  items: readonly TimelineItem[],
  identity: Identity
): {before: number; atMs: number; isObeyed: boolean} {
  const obeyed = findObeyedRemove(comment, items, identity)
  const atMs = obeyed?.atMs ?? comment.lastEditedAt ?? comment.createdAt
  const isObeyed = obeyed !== undefined
  if (atMs <= comment.createdAt) return {before: items.indexOf(comment), atMs, isObeyed}
  // Within one second the order is unknown, and the stop wins.
  const later = items.findIndex(({createdAt}) => createdAt > atMs)
  return {before: Math.min(later < 0 ? items.length : later, obeyed?.index ?? Infinity), atMs, isObeyed}
}
