/** GitHub Apps: their ids, and the events that are delivered to them. */
import {SERVER_URL, timestamp, type Hub} from './hub.js'
import type {Account, Json, Protection, Pull, Repo, Token} from './model.js'
import {Refusal} from './refusal.js'
import {nodeId, userShape} from './shapes.js'

export const ACTIONS_APP = 'github-actions'
/** The App of a check run for which none is named. */
export const OTHER_APP = 'other-ci'

/** An App's id is not that of its bot. */
export function appIdOf(hub: Hub, slug: string): number {
  if (slug === ACTIONS_APP) return 15_368
  if (!hub.appIds.has(slug)) hub.appIds.set(slug, 200_001 + hub.appIds.size)
  return hub.appIds.get(slug) as number
}

export function requiredAppId({hub}: Repo, {checkApps}: Protection, check: string): number | undefined {
  const slug = checkApps?.[check]
  return slug === undefined ? undefined : appIdOf(hub, slug)
}

export const appOf = ({login, type}: Account): string | undefined =>
  type === 'Bot' ? login.replace(/\[bot\]$/, '') : undefined

/** A push to a branch, or a pull request that was opened or pushed to. */
export interface Delivery {
  sha: string
  branch: string
  pull?: Pull
}

export function deliver(repo: Repo, by: Token, delivery: Delivery): void {
  if (by.kind === 'job' && !repo.hub.quirks.tokenPushesReachApps) return
  for (const listener of repo.listeners) listener(delivery)
}

/** A private App is shown only to itself. */
export function appShape(hub: Hub, slug: string, viewer: Token): Json {
  const bot = hub.findAccount(`${slug}[bot]`)
  if (!bot || (hub.privateApps.has(slug) && viewer.account !== bot)) throw new Refusal(404, 'Not Found')
  const [id, url, at] = [appIdOf(hub, slug), `${SERVER_URL}/apps/${slug}`, timestamp(0)]
  const owner = userShape(hub, hub.account('admin'))
  const texts = {name: slug, description: null, external_url: url, html_url: url, created_at: at, updated_at: at}
  return {id, slug, node_id: nodeId('A', id), owner, ...texts, permissions: {}, events: []}
}
