/** What each pull request should show: the text of the train's comment, and its commit status. */
import {finalComment, SEE_BELOW} from '../../messages/final-comment.js'
import {statusComment, type TrainView} from '../../messages/status-comment.js'
import {statuses} from '../../messages/statuses.js'
import {headOf} from '../../state/history.js'
import type {Board, TrainEvent} from '../../state/schema.js'
import type {Status} from '../pulls/writer.js'
import type {Session} from '../session.js'

/** What the train's comment on one pull request should say. */
export interface Wording {
  id: string
  text: string
  /** Replaces `text` if a later comment has given the reason. */
  textIfAnswered?: string
  /** It is about an entry that has landed or left, and so only edits a comment that exists. */
  isFinal: boolean
}

export interface Notice extends Wording {
  head: string
  status: Status
}

export const viewOf = ({base, api}: Session, board: Board): TrainView => ({base, board, nowMs: api.nowMs()})

export function noticesFor(view: TrainView, outbox: readonly TrainEvent[]): Notice[] {
  const {board, base} = view
  const entries = [...board.line, ...board.waiting].filter(({reason}) => reason?.code !== 'unchecked')
  const finals = outbox.flatMap((event): Notice[] => {
    const {id, reason} = event
    if (!id || entries.some(entry => entry.id === id)) return []
    const head = headOf(event) ?? ''
    const status = reason ? statuses.removed(reason) : statuses.passed
    return [{id, head, text: finalComment(event, base), textIfAnswered: reason && SEE_BELOW, status, isFinal: true}]
  })
  const current = entries.map((entry): Notice => {
    const {id, head} = entry
    return {id, head, text: statusComment(entry, view), status: statuses.of(entry, board), isFinal: false}
  })
  return [...finals, ...current]
}
