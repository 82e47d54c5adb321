import type {Candidate} from '../../train/admission/admit.js'
import {REASON_CODES, type Reason, type Request} from '../../train/model.js'
import {commandIn} from './parse-command.js'
import {markerIn} from './marker.js'
import {isLabel} from './reader.js'
import type {TimelineItem} from './queries.js'

const BLAMED = ['culprit', 'unstable', 'incomplete']

export type Authority = Candidate['askedBy']

interface Asking {
  verb: 'add' | 'retry' | 'remove'
  id: string
  by: string
  atMs: number
  order: number
  sha?: string
  set?: string
  priority: boolean
  fixesBase: boolean
}

/** What a pull request's history holds that bears on the train. */
export type Happening =
  | ({kind: 'command' | 'label'; isOwn: boolean} & Asking)
  | {kind: 'unlabel'; isOwn: boolean}
  | {kind: 'ended'; reason: Reason}
  | {kind: 'outcome'; request: string; head: string; reason: string}

export interface Identity {
  /** May be the train. Enough for a marker that can only take something away. */
  isOwn(login: string): boolean
  /** Is certainly a workflow of this repository, or this very token. Needed for a marker that asks for a landing. */
  isTrusted(login: string): boolean
}

function ofComment(
  {id, actor, createdAt, body = '', lastEditedAt}: TimelineItem,
  identity: Identity
): Happening | undefined {
  const marker = markerIn(body)
  if (marker?.kind === 'outcome' && identity.isOwn(actor)) return marker
  if (lastEditedAt) return undefined
  if (marker?.kind === 'request' && identity.isTrusted(actor)) return {...marker, kind: 'command', isOwn: false}
  const command = marker ? undefined : commandIn(body)
  if (command?.verb !== 'add' && command?.verb !== 'retry' && command?.verb !== 'remove') return undefined
  const asking = {id, by: actor, atMs: createdAt, order: 0, priority: false, fixesBase: false}
  return {kind: 'command', isOwn: false, ...asking, ...command, verb: command.verb}
}

function happeningOf(item: TimelineItem, identity: Identity): Happening | undefined {
  const {id, actor: by, createdAt: atMs, label} = item
  const isOwn = identity.isOwn(by)
  switch (item.__typename) {
    case 'LabeledEvent':
      if (!isLabel(label?.name)) return undefined
      return {kind: 'label', isOwn, verb: 'add', id, by, atMs, order: 0, priority: false, fixesBase: false}
    case 'UnlabeledEvent':
      return isLabel(label?.name) ? {kind: 'unlabel', isOwn} : undefined
    case 'ClosedEvent':
      return {kind: 'ended', reason: {code: 'closed'}}
    case 'BaseRefChangedEvent':
      return isOwn ? undefined : {kind: 'ended', reason: {code: 'retargeted'}}
    default:
      return ofComment(item, identity)
  }
}

export function happeningsOf(items: readonly TimelineItem[], identity: Identity): Happening[] {
  return items.flatMap(item => happeningOf(item, identity) ?? [])
}

/** A request that stands. `request.atMs` is when the wait began, and `askedAtMs` when this very request was made. */
export interface Standing {
  request: Request
  askedAtMs: number
  askedBy: Authority
  sha?: string
}

export interface Story {
  standing?: Standing
  /** Why the last request ended. */
  ended?: Reason
  /** The last request has had its answer, so only the label is left to remove. */
  isAnswered: boolean
  /** How often each head has been ejected by a gate. */
  ejections: Map<string, number>
}

function ask(before: Standing | undefined, last: Standing | undefined, asking: Asking, askedBy: Authority): Standing {
  const {id, by, atMs, order, sha, verb} = asking
  const kept = verb === 'retry' ? last?.request : undefined
  const place = before && before.askedBy !== 'other' ? before.request : {atMs, order}
  const priority = asking.priority || kept?.priority === true
  const fixesBase = asking.fixesBase || kept?.fixesBase === true
  // A retry vouches for no new commit: a fork still needs the one that was named.
  const named = sha ?? (verb === 'retry' ? before?.sha : undefined)
  return {
    request: {id, by, atMs: place.atMs, order: place.order, priority, fixesBase},
    askedAtMs: atMs,
    askedBy,
    sha: named
  }
}

/**
 * Replays a pull request's history to find the request that stands. Requests and their outcomes both live there, so an
 * old request never readmits what was ejected, whatever has happened to the state.
 */
export function storyOf(happenings: readonly Happening[], authorityOf: (asking: Asking) => Authority): Story {
  const story: Story = {isAnswered: false, ejections: new Map()}
  let last: Standing | undefined
  let owesUnlabel = false
  const end = (reason: Reason): void => {
    if (story.standing) Object.assign(story, {standing: undefined, ended: reason})
  }
  for (const happening of happenings) {
    if (happening.kind === 'ended') {
      end(happening.reason)
    } else if (happening.kind === 'unlabel') {
      // The train takes the label off after an outcome. That must not end a request that came in between.
      if (!(happening.isOwn && owesUnlabel)) end({code: 'withdrawn'})
      owesUnlabel = false
    } else if (happening.kind === 'outcome') {
      const {request, head, reason} = happening
      if (BLAMED.includes(reason)) story.ejections.set(head, (story.ejections.get(head) ?? 0) + 1)
      // A tick that dies after the outcome leaves the next one to tidy up, which must give the same reason.
      if (story.standing?.request.id === request)
        end({code: REASON_CODES.find(code => code === reason) ?? 'no-request'})
      story.isAnswered = !story.standing
      owesUnlabel = true
    } else {
      const authority = authorityOf(happening)
      const isValid = story.standing !== undefined && story.standing.askedBy !== 'other'
      // The label that the train adds for a request is no new one, and nobody without rights can replace one.
      const isIgnored =
        happening.kind === 'label' ? isValid && (happening.isOwn || authority === 'other') : authority === 'other'
      if (isIgnored) continue
      if (happening.verb === 'remove') end({code: 'withdrawn'})
      else Object.assign(story, {standing: (last = ask(story.standing, last, happening, authority)), isAnswered: false})
    }
  }
  return story
}
