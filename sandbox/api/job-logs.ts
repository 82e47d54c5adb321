/** The download of a job's log: a redirect, and the storage that it leads to. */
import type {Hub} from '../core/hub.js'
import {writeJobLog} from '../core/job-log.js'
import type {Job, Repo} from '../core/model.js'
import {found, Refusal} from '../core/refusal.js'
import {route} from './route.js'
import type {Incoming, Reply} from './traffic.js'

export const LOG_PATH = '/blobs/logs/'
const LINK_LIFE_MS = 60_000
const DAY_MS = 86_400_000

function findJob({runs}: Repo, id: number): Job | undefined {
  return runs.flatMap(run => run.attempts.flatMap(attempt => attempt.jobs)).find(job => job.id === id)
}

/** The link is given even while there is nothing behind it. */
export const logRoutes = [
  route('GET /actions/jobs/{job_id}/logs', 'actions', ({hub, repo, param}) => {
    const job = found(findJob(repo, Number(param('job_id'))))
    if (hub.now() - (job.completedAt ?? Infinity) >= repo.settings.retentionDays * DAY_MS)
      throw new Refusal(410, 'Gone')
    return {status: 302, headers: {location: `${hub.url}${LOG_PATH}${job.id}?se=${hub.clock.now() + LINK_LIFE_MS}`}}
  })
]

function storageError(status: number, code: string): Reply {
  const body = Buffer.from(`\uFEFF<?xml version="1.0" encoding="utf-8"?><Error><Code>${code}</Code></Error>`)
  return {status, body, headers: {'content-type': 'application/xml'}}
}

function served(status: number, body: Buffer, headers: Record<string, string> = {}): Reply {
  return {status, body, headers: {'content-type': 'text/plain', 'content-length': String(body.length), ...headers}}
}

/** The link is the only credential, and a token that is sent with it is refused. */
export function logBlob(hub: Hub, {url, headers}: Incoming): Reply {
  if (headers.authorization) return storageError(401, 'InvalidAuthenticationInfo')
  if (!(Number(url.searchParams.get('se')) >= hub.clock.now())) return storageError(403, 'AuthenticationFailed')
  const id = Number(url.pathname.slice(LOG_PATH.length))
  const job = [...hub.repos.values()].map(repo => findJob(repo, id)).find(Boolean)
  const atMs = job?.completedAt ?? Infinity
  if (!job || job.conclusion === 'skipped' || hub.now() < atMs + hub.quirks.jobLogLagMs)
    return storageError(404, 'BlobNotFound')
  const log = job.rawLog ?? writeJobLog({...job, atMs, secrets: Object.values(job.run.repo.settings.secrets)})
  const range = hub.quirks.logRanges ? /^bytes=(\d+)-(\d+)$/.exec(headers.range ?? '') : null
  if (!range) return served(200, log)
  const [first, last] = [Number(range[1]), Math.min(Number(range[2]), log.length - 1)]
  if (first > last) return storageError(416, 'InvalidRange')
  return served(206, log.subarray(first, last + 1), {'content-range': `bytes ${first}-${last}/${log.length}`})
}
