/** Tells the train's own comments, labels and issues from other people's. */
import type {Session} from '../session.js'
import type {Continuity} from '../store/continuity.js'
import {markerIn, type Marker} from './marker.js'
import type {Issue} from './queries.js'

/** The login of every workflow's GITHUB_TOKEN. */
export const JOB_LOGIN = 'github-actions[bot]'

export interface Identity {
  /** The login that this step's token acts as. */
  viewer: string
  /** May be the train, whose token can differ from step to step. Enough for a marker that cannot cause a landing. */
  isOwn(login: string): boolean
  /** Is certainly a workflow of this repository, or this very token. Needed for a marker that asks for a landing. */
  isTrusted(login: string): boolean
  /** Is trusted, or is a login that a step of this train has acted as. Enough for a marker that upholds a request. */
  isTrain(login: string): boolean
  /** Whether an issue that was opened for a branch at some time is about this train's base, which may have been renamed. */
  isBase(marker: {base: string; isDefault?: boolean}, createdAtMs: number): boolean
}

export function identityOf(
  viewer: string,
  {base, defaultBranch}: Pick<Session, 'base' | 'defaultBranch'>,
  continuity: Continuity
): Identity {
  const isTrusted = (login: string): boolean => login === viewer || login === JOB_LOGIN
  return {
    viewer,
    isOwn: login => login.endsWith('[bot]') || login === viewer,
    isTrusted,
    isTrain: login => isTrusted(login) || continuity.logins.includes(login),
    isBase: (marker, createdAtMs) =>
      marker.base === base ||
      (marker.isDefault === true && base === defaultBranch) ||
      continuity.formerBases.some(({name, untilMs}) => name === marker.base && createdAtMs <= untilMs)
  }
}

/** The train's own issues of a kind, for its base. */
export function ownIssues<K extends 'freeze' | 'dashboard'>(
  issues: readonly Issue[],
  kind: K,
  identity: Identity
): (Issue & {marker: Marker & {kind: K}})[] {
  return issues.flatMap(issue => {
    const marker = markerIn(issue.body)
    const isOwn =
      marker?.kind === kind &&
      'base' in marker &&
      identity.isBase(marker, issue.createdAt) &&
      identity.isOwn(issue.actor)
    return isOwn ? [{...issue, marker: marker as Marker & {kind: K}}] : []
  })
}
