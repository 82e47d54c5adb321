/** Tells the train's own comments, labels and issues from other people's. */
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
}

export function identityOf(viewer: string): Identity {
  return {
    viewer,
    isOwn: login => login.endsWith('[bot]') || login === viewer,
    isTrusted: login => login === viewer || login === JOB_LOGIN
  }
}

/** The train's own issues of a kind, for one base. */
export function ownIssues<K extends 'freeze' | 'dashboard'>(
  issues: readonly Issue[],
  kind: K,
  base: string,
  identity: Identity
): (Issue & {marker: Marker & {kind: K}})[] {
  return issues.flatMap(issue => {
    const marker = markerIn(issue.body)
    const isOwn = marker?.kind === kind && 'base' in marker && marker.base === base && identity.isOwn(issue.actor)
    return isOwn ? [{...issue, marker: marker as Marker & {kind: K}}] : []
  })
}
