/** Replays a pull request's labels and comments to find the request that is in force, and how earlier ones ended. */
import type {Candidate} from '../../train/admission/admit.js'
import {REASON_CODES, type Reason, type Request} from '../../train/model.js'
import {lastWriterOf, placeEditedRemove} from './edits.js'
import type {Identity} from './identity.js'
import {markerIn, type RequestMarker} from './marker.js'
import {commandIn} from './parse-command.js'
import type {TimelineItem} from './queries.js'
import {isLabel} from './reader.js'

const BLAMED = ['culprit', 'unstable', 'incomplete']
/** These outcomes name whatever head there is by then. No request was for that one, or a stop's own time tells which it was for. */
const SPARING_THE_HEAD = ['head-changed', 'not-a-writer', 'no-request', 'withdrawn']
/** A write of the train's can wait this long for a rate limit, and so arrive after a person has renewed the label. */
const WRITE_DELAY_MAX_MS = 3 * 60_000

export type Authority = Candidate['askedBy']

interface RequestCommand {
  verb: 'add' | 'retry' | 'remove'
  id: string
  /** The comment, if `id` is that of an edit to it. */
  comment?: string
  by: string
  atMs: number
  order: number
  sha?: string
  set?: string
  auto?: RequestMarker['auto']
  priority: boolean
  fixesBase: boolean
}

/** What a pull request's history holds that bears on the train. */
export type RequestEvent =
  | ({kind: 'command' | 'label'; isOwn: boolean} & RequestCommand)
  | {kind: 'unlabel'; isOwn: boolean; atMs: number}
  | {kind: 'ended'; reason: Reason; atMs: number}
  | {kind: 'outcome'; request: string; head: string; reason: string; stop?: {atMs: number}}

function ofComment(
  {id, actor, createdAt, body = '', lastEditedAt}: TimelineItem,
  identity: Identity
): RequestEvent | undefined {
  const marker = markerIn(body)
  if (marker?.kind === 'outcome' && identity.isOwn(actor)) return marker
  // Any writer can edit anybody's comment, so an edited one asks for nothing.
  if (lastEditedAt) return undefined
  // The conditions of `auto-add` are checked at every reading, so any of the train's tokens may have recorded that.
  if (marker?.kind === 'request' && (marker.auto ? identity.isTrain(actor) : identity.isTrusted(actor)))
    return {...marker, kind: 'command', isOwn: false}
  const command = marker ? undefined : commandIn(body)
  if (command?.verb !== 'add' && command?.verb !== 'retry' && command?.verb !== 'remove') return undefined
  const origin = {id, by: actor, atMs: createdAt, order: 0, priority: false, fixesBase: false}
  return {kind: 'command', isOwn: false, ...origin, ...command, verb: command.verb}
}

function toRequestEvent(item: TimelineItem, identity: Identity, upheld: ReadonlySet<string>): RequestEvent | undefined {
  const {id, actor: by, createdAt: atMs, label} = item
  const isOwn = identity.isOwn(by)
  switch (item.__typename) {
    case 'LabeledEvent':
      if (!isLabel(label?.name)) return undefined
      return {kind: 'label', isOwn, verb: 'add', id, by, atMs, order: 0, priority: false, fixesBase: false}
    case 'UnlabeledEvent':
      return isLabel(label?.name) ? {kind: 'unlabel', isOwn, atMs} : undefined
    case 'ClosedEvent':
      return {kind: 'ended', reason: {code: 'closed'}, atMs}
    case 'BaseRefChangedEvent':
      return upheld.has(id) ? undefined : {kind: 'ended', reason: {code: 'retargeted'}, atMs}
    default:
      return ofComment(item, identity)
  }
}

/** The edited comments that say `remove`, each with the index of the item before which it counts. */
function editedRemoves(items: readonly TimelineItem[], identity: Identity): {before: number; event: RequestEvent}[] {
  return items.flatMap(item => {
    const {id, body = '', lastEditedAt} = item
    if (!lastEditedAt || markerIn(body) || commandIn(body)?.verb !== 'remove') return []
    const {before, atMs, isObeyed} = placeEditedRemove(item, items, identity)
    const command = {verb: 'remove', by: lastWriterOf(item), atMs, order: 0, priority: false, fixesBase: false} as const
    // Authority is remembered by the event's id, and each edit may be someone else's.
    const edit = `${id} ${command.by}`
    const event: RequestEvent = isObeyed
      ? {kind: 'ended', reason: {code: 'withdrawn'}, atMs}
      : {kind: 'command', isOwn: false, id: edit, comment: id, ...command}
    return {before, event}
  })
}

/** `upheld` has the ids of the retargets that a request survives. */
export function toRequestEvents(
  items: readonly TimelineItem[],
  identity: Identity,
  upheld: ReadonlySet<string>
): RequestEvent[] {
  const inPlace = items.flatMap((item, before) => {
    const event = toRequestEvent(item, identity, upheld)
    return event ? {before, event} : []
  })
  return [...editedRemoves(items, identity), ...inPlace].sort((a, b) => a.before - b.before).map(({event}) => event)
}

/** The request that is in force. `request.atMs` is when the wait began, and `askedAtMs` when this very request was made. */
export interface ActiveRequest {
  request: Request
  askedAtMs: number
  askedBy: Authority
  sha?: string
  /** Nobody asked: `auto-add` made the request. */
  auto?: RequestMarker['auto']
}

export interface RequestHistory {
  active?: ActiveRequest
  /** Why the last request ended. */
  ended?: Reason
  /** The latest request, whether or not it is in force. */
  last?: ActiveRequest
  /** The `remove` that ended the last request, if one did. */
  stop?: {comment: string; atMs: number}
  /** The reason that the train gave last for ending a request. */
  lastOutcome?: string
  /** The last request has had its answer, so only the label is left to remove. */
  isAnswered: boolean
  /** How often each head has been ejected by a gate. */
  ejections: Map<string, number>
  /** The heads that `auto-add` has added once, and those that the train has put out. */
  spentHeads: Set<string>
  /** When the pull request was last removed or unlabelled, and when last closed or retargeted, with or without a request. */
  withdrawnAtMs: number
  redirectedAtMs: number
}

/** `before` is the request in force, whose place in line is kept. `last` is the latest, whose flags a retry keeps. */
function nextRequest(
  before: ActiveRequest | undefined,
  last: ActiveRequest | undefined,
  command: RequestCommand,
  askedBy: Authority
): ActiveRequest {
  const {id, by, atMs, order, sha, verb, auto} = command
  const kept = verb === 'retry' ? last?.request : undefined
  const standing = before?.askedBy === 'other' ? undefined : before?.request
  const place = standing ?? {atMs, order}
  const priority = command.priority || kept?.priority === true
  const priorityAtMs = priority && standing ? (standing.priority ? standing.priorityAtMs : atMs) : undefined
  const fixesBase = command.fixesBase || kept?.fixesBase === true
  // A retry vouches for no new commit: a fork still needs the one that was named.
  const named = sha ?? (verb === 'retry' ? before?.sha : undefined)
  return {
    request: {id, by, atMs: place.atMs, order: place.order, priority, priorityAtMs, fixesBase},
    askedAtMs: auto?.metAtMs ?? atMs,
    askedBy,
    sha: named,
    auto
  }
}

/**
 * Requests and their outcomes are both in the pull request's history. So an old request never readmits what was
 * ejected, whatever has happened to the state.
 */
export function replayRequests(
  events: readonly RequestEvent[],
  authorityOf: (command: RequestCommand) => Authority
): RequestHistory {
  const history: RequestHistory = {
    isAnswered: false,
    ejections: new Map(),
    spentHeads: new Set(),
    withdrawnAtMs: 0,
    redirectedAtMs: 0
  }
  /** Until when the train's removal of the label belongs to its last outcome. */
  let owesUnlabelUntilMs = 0
  const end = (reason: Reason, stop?: RequestHistory['stop']): void => {
    if (history.active) Object.assign(history, {active: undefined, ended: reason, stop})
  }
  const endAt = (atMs: number, reason: Reason, stop?: RequestHistory['stop']): void => {
    const key = reason.code === 'withdrawn' ? 'withdrawnAtMs' : 'redirectedAtMs'
    history[key] = Math.max(history[key], atMs)
    end(reason, stop)
  }
  for (const event of events) {
    if (event.kind === 'ended') {
      endAt(event.atMs, event.reason)
    } else if (event.kind === 'unlabel') {
      // The train takes the label off after an outcome. That must not end a request that came in between.
      if (!(event.isOwn && event.atMs < owesUnlabelUntilMs)) endAt(event.atMs, {code: 'withdrawn'})
      owesUnlabelUntilMs = event.isOwn ? 0 : Math.min(owesUnlabelUntilMs, event.atMs + WRITE_DELAY_MAX_MS)
    } else if (event.kind === 'outcome') {
      const {request, head, reason} = event
      if (BLAMED.includes(reason)) history.ejections.set(head, (history.ejections.get(head) ?? 0) + 1)
      if (!SPARING_THE_HEAD.includes(reason)) history.spentHeads.add(head)
      history.withdrawnAtMs = Math.max(history.withdrawnAtMs, event.stop?.atMs ?? 0)
      // A tick that dies after the outcome leaves the next one to tidy up, which must give the same reason.
      if (history.active?.request.id === request)
        end({code: REASON_CODES.find(code => code === reason) ?? 'no-request'})
      // The comment that held the stop may have been rewritten or deleted since.
      if (history.active && history.active.askedAtMs < (event.stop?.atMs ?? 0)) end({code: 'withdrawn'})
      history.isAnswered = !history.active
      history.lastOutcome = reason
      owesUnlabelUntilMs = Infinity
    } else {
      const authority = authorityOf(event)
      const isValid = history.active !== undefined && history.active.askedBy !== 'other'
      // The label that the train adds for a request is not a new request. Nor can someone without rights replace one.
      const isIgnored =
        event.kind === 'label' ? isValid && (event.isOwn || authority === 'other') : authority === 'other'
      if (isIgnored) continue
      if (event.auto && event.sha) history.spentHeads.add(event.sha)
      if (event.verb === 'remove')
        endAt(event.atMs, {code: 'withdrawn'}, {comment: event.comment ?? event.id, atMs: event.atMs})
      else
        Object.assign(history, {
          active: (history.last = nextRequest(history.active, history.last, event, authority)),
          stop: undefined,
          isAnswered: false
        })
    }
  }
  return history
}
