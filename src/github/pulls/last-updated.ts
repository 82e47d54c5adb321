/**
 * The issues and pull requests that were updated last. These lists pass through no filter, so they show a new label at
 * once. Most queries bring a few along, and more are read only when those few may not reach back far enough.
 */
import {z} from 'zod'
import type {Api} from '../api/client.js'
import {lastIssues, lastPulls, lastIssuesSchema, lastPullsSchema, LAST_UPDATED_SIZES} from './queries.js'

/** How far a list by label is taken to lag at most. */
const FILTER_LAG_MAX_MS = 2 * 60_000

export type LastIssues = z.output<typeof lastIssuesSchema>
export type LastPulls = z.output<typeof lastPullsSchema>

const isCutShort = (api: Api, list: readonly {updatedAt: number}[], size: number): boolean =>
  api.nowMs() - (list[size - 1]?.updatedAt ?? -Infinity) < FILTER_LAG_MAX_MS

async function fetchList<T>(api: Api, field: string, list: z.ZodType<T>): Promise<T> {
  const document = `query LastUpdated($owner: String!, $repo: String!) { repository(owner: $owner, name: $repo) { list: ${field} } }`
  return (await api.query(document, {}, z.object({repository: z.object({list})}))).repository.list
}

export async function extendIssues(api: Api, few: LastIssues): Promise<LastIssues> {
  return isCutShort(api, few, LAST_UPDATED_SIZES.issues) ? fetchList(api, lastIssues(100), lastIssuesSchema) : few
}

export async function extendPulls(api: Api, few: LastPulls): Promise<LastPulls> {
  return isCutShort(api, few, LAST_UPDATED_SIZES.pulls) ? fetchList(api, lastPulls(100), lastPullsSchema) : few
}
