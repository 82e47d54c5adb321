/** The client of GitHub's REST and GraphQL APIs: retries, rate limits, pacing, and checked replies. */
import {getOctokit} from '@actions/github'
import {z} from 'zod'
import {hasCode, messageOf, TrainError} from '../../errors.js'
import {timeOf} from '../../messages/text.js'
import type {Clock} from '../../ports.js'
import {sha256} from '../names.js'
import {
  ApiError,
  errorOf,
  failureOf,
  isRequestFailure,
  OVERSIZED,
  permissionMissing,
  rateLimitWaitMs
} from './errors.js'
import {Quota} from './quota.js'

/** Later versions drop fields and parameters that the train uses. */
export const API_VERSION = '2022-11-28'

const RETRY_DELAYS_MS = [500, 2000, 8000, 20_000]
const RATE_LIMIT_WAIT_MAX_MS = 120_000
const REQUEST_TIMEOUT_MS = 120_000
const OPTIONAL_TIMEOUT_MS = 10_000
const PAGES_MAX = 50
/** GitHub allows 80 writes a minute. After this many at once, they go a second apart. */
const WRITE_BURST = 20
/** The longest that a write may be delayed after the read that it depends on. */
const DEADLINE_MS = 20_000

const FIELD_PERMISSIONS: Record<string, string> = {
  statusCheckRollup: 'checks: read',
  contexts: 'checks: read',
  freezes: 'issues: read',
  dashboards: 'issues: read',
  object: 'contents: read',
  ref: 'contents: read'
}

const graphqlReply = z.object({
  data: z.unknown().optional(),
  errors: z
    .array(
      z.object({
        type: z.string().optional(),
        message: z.string(),
        path: z.array(z.unknown()).nullish(),
        locations: z.unknown().optional()
      })
    )
    .optional()
})

export type Params = Record<string, unknown>

export interface ApiOptions {
  token: string
  /** `owner/name`. */
  repository: string
  apiUrl: string
  graphqlUrl?: string
  /** The machine's own clock. */
  clock: Clock
  fetch?: typeof fetch
}

interface Reply {
  status: number
  headers: Record<string, string | number | undefined>
  data: unknown
}

/**
 * Requests to one repository. Routes are relative to it, as in `GET /pulls/{pull_number}`. Every reply is checked
 * against a schema, because Octokit passes off a body that was cut short as an empty one. Reads are retried. A write is
 * repeated only after a rate limit, which is known to have had no effect.
 */
export class Api implements Clock {
  readonly owner: string
  readonly repo: string
  /** Counts writes, so that a cached reading can tell whether it is still current. */
  writes = 0
  /** Awaited before each request, once GitHub's time is known. */
  beforeRequest?: () => Promise<void>
  /** Counts the artifacts that have been downloaded. */
  downloads = 0
  /** Counts the replies but those that say "not modified", which cost no quota. */
  paidReplies = 0
  /** By request: the last reply that had an ETag. */
  readonly tagged = new Map<string, {etag: string; data: unknown}>()
  readonly quota = new Quota(() => this.nowMs())
  private readonly octokit: ReturnType<typeof getOctokit>
  private offsetMs: number | undefined
  private nextWriteMs = 0

  constructor(private readonly options: ApiOptions) {
    ;[this.owner = '', this.repo = ''] = options.repository.split('/')
    const quiet = {debug() {}, info() {}, warn() {}, error() {}}
    const request = options.fetch && {request: {fetch: options.fetch}}
    this.octokit = getOctokit(options.token, {
      baseUrl: options.apiUrl,
      userAgent: 'merge-train',
      log: quiet,
      ...request
    })
  }

  /** GitHub's time, in its whole seconds, since that is what it dates requests, pushes and runs by. */
  nowMs(): number {
    return Math.floor((this.options.clock.nowMs() + (this.offsetMs ?? 0)) / 1000) * 1000
  }

  sleep(ms: number): Promise<void> {
    return this.options.clock.sleep(ms)
  }

  nonce(): string {
    return this.options.clock.nonce()
  }

  /** Learns GitHub's time and the quota, by the one request that costs none of it. */
  async synchronize(): Promise<void> {
    if (this.offsetMs === undefined) await this.refreshQuota()
  }

  async refreshQuota(): Promise<void> {
    this.quota.noteReport((await this.retrying('GET /rate_limit', true, () => this.send('GET /rate_limit', {}))).data)
  }

  /** When the quota is renewed, if less than a tenth of its requests or of its points is left. */
  quotaLowUntilMs(): number | undefined {
    return this.quota.lowUntilMs('work')
  }

  /** Sends the last reply's ETag, so asking again for what has not changed costs no quota. */
  get<T>(route: string, params: Params, schema: z.ZodType<T>): Promise<T> {
    const key = JSON.stringify([route, params])
    return this.retrying(route, true, async () => {
      const known = this.tagged.get(key)
      const reply = await this.send(this.scoped(route), params, known && {'if-none-match': known.etag})
      const data = reply.status === 304 ? known?.data : reply.data
      const parsed = checked(route, schema, data)
      if (reply.headers.etag) this.tagged.set(key, {etag: String(reply.headers.etag), data})
      return parsed
    })
  }

  /** Every page of a list. `field` names the array in a reply that wraps it. */
  async list<T>(route: string, params: Params, item: z.ZodType<T>, field?: string): Promise<T[]> {
    const items = z.array(item)
    const schema = field ? z.object({[field]: items}).transform(reply => reply[field] ?? []) : items
    const all: T[] = []
    for (let page = 1; page <= PAGES_MAX; page++) {
      const found = await this.get<T[]>(route, {...params, per_page: 100, page}, schema)
      all.push(...found)
      if (found.length < 100) return all
    }
    throw new ApiError(route, 0, `the list has more than ${all.length} items`)
  }

  write(route: string, params: Params): Promise<unknown>
  write<T>(route: string, params: Params, schema: z.ZodType<T>, deadlineMs?: number): Promise<T>
  async write(route: string, params: Params, schema: z.ZodType = z.unknown(), deadlineMs = Infinity): Promise<unknown> {
    await this.throttleWrites()
    return this.retrying(route, false, async () => {
      if (this.options.clock.nowMs() > deadlineMs) throw new ApiError(route, 0, 'it was held up, and not sent')
      return checked(route, schema, (await this.send(this.scoped(route), params)).data)
    })
  }

  /** A deadline for writes that rest on what was read just now. If a rate limit delays one past it, it is not sent. */
  deadlineMs(): number {
    return this.options.clock.nowMs() + DEADLINE_MS
  }

  /** Sends a write that GitHub must refuse. The kind of refusal shows whether the token has the permission. */
  async probe(route: string, params: Params): Promise<void> {
    await this.retrying(route, false, () => this.send(this.scoped(route), params))
  }

  /** `$owner` and `$repo` are given. Something that does not exist comes back as null. */
  query<T>(document: string, variables: Params, schema: z.ZodType<T>): Promise<T> {
    const all = {owner: this.owner, repo: this.repo, ...variables}
    return this.retrying('POST /graphql', true, async () =>
      checked('POST /graphql', schema, await this.graphql(document, all))
    )
  }

  async mutate(document: string, variables: Params): Promise<void> {
    await this.throttleWrites()
    await this.retrying('POST /graphql', false, () => this.graphql(document, variables))
  }

  /** The bytes of an artifact. If they keep differing from `digest`, they are returned for the caller to refuse. */
  async download(artifactId: number, digest?: string | null): Promise<Uint8Array> {
    const route = 'GET /actions/artifacts/{artifact_id}/{archive_format}'
    let mismatches = 0
    this.downloads++
    return this.retrying(route, true, async () => {
      const params = {artifact_id: artifactId, archive_format: 'zip', request: {redirect: 'manual'}}
      const {headers} = await this.send(this.scoped(route), params)
      const bytes = await this.fetchBlob(route, String(headers.location))
      const isDamaged = digest ? digest !== `sha256:${sha256(bytes)}` : false
      if (isDamaged && mismatches++ === 0) throw new ApiError(route, 0, 'the digest differs')
      return bytes
    })
  }

  /**
   * Where a route redirects to, for something that the train can do without: undefined if that fails. It is tried again
   * only after a rate limit, which every later request would have to wait out anyway.
   */
  async locate(route: string, params: Params): Promise<string | undefined> {
    const request = (): Params => ({redirect: 'manual', signal: AbortSignal.timeout(OPTIONAL_TIMEOUT_MS)})
    try {
      const reply = await this.retrying(route, false, () =>
        this.send(this.scoped(route), {...params, request: request()})
      )
      return reply.headers.location?.toString()
    } catch (error) {
      if (error instanceof ApiError || hasCode(error, 'permission-missing')) return undefined
      throw error
    }
  }

  /** A plain request with no credentials, through the runner's proxy if it has one. */
  fetch(url: string, init: RequestInit = {}): Promise<Response> {
    const {request} = this.octokit.request.endpoint.DEFAULTS as {request?: {fetch?: typeof fetch}}
    return (request?.fetch ?? fetch)(url, {signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...init})
  }

  private async fetchBlob(route: string, url: string): Promise<Uint8Array> {
    try {
      const response = await this.fetch(url)
      if (!response.ok) throw new Error(`the storage answered ${response.status}`)
      return new Uint8Array(await response.arrayBuffer())
    } catch (error) {
      throw new ApiError(route, 0, messageOf(error))
    }
  }

  private scoped(route: string): string {
    if (route.includes(' /apps/')) return route
    return route.replace(' /', ' /repos/{owner}/{repo}/').replace(/\/$/, '')
  }

  private async throttleWrites(): Promise<void> {
    this.writes++
    const nowMs = this.options.clock.nowMs()
    this.nextWriteMs = Math.max(this.nextWriteMs, nowMs - WRITE_BURST * 1000) + 1000
    if (this.nextWriteMs > nowMs) await this.sleep(this.nextWriteMs - nowMs)
  }

  private async graphql(query: string, variables: Params): Promise<unknown> {
    const route = 'POST /graphql'
    const reply = await this.send(`POST ${this.options.graphqlUrl ?? '/graphql'}`, {query, variables})
    const {data, errors = []} = checked(route, graphqlReply, reply.data)
    const forbidden = errors.filter(({type}) => type === 'FORBIDDEN')
    if (forbidden.length > 0) {
      const fallback = query.startsWith('mutation') ? 'pull-requests: write' : 'pull-requests: read'
      const needed = forbidden.map(({path}) => path?.map(field => FIELD_PERMISSIONS[String(field)]).findLast(Boolean))
      throw permissionMissing(...new Set(needed.map(permission => permission ?? fallback)))
    }
    const error = errors.find(({type}) => type !== 'NOT_FOUND')
    if (!error) return data
    // A query that is refused before it runs has no data, and its error points into the document.
    if (data === undefined && !error.type && error.locations)
      throw new Error(`GitHub cannot run our query: ${error.message}`)
    // GraphQL reports a rate limit, and its own failures, with status 200.
    const refused = errors.some(({type}) => type === 'RESOURCE_LIMITS_EXCEEDED') ? OVERSIZED : 422
    // A cursor can fail when its item leaves the list between two pages. That passes too, since the next tick reads afresh.
    const isPassing = !error.type || error.type === 'INVALID_CURSOR_ARGUMENTS'
    const status = error.type?.startsWith('RATE_LIMIT') ? 429 : isPassing ? 502 : refused
    throw Object.assign(new Error(error.message), {response: {status, headers: reply.headers}})
  }

  private async send(route: string, params: Params, extraHeaders?: Record<string, string>): Promise<Reply> {
    const headers = {'x-github-api-version': API_VERSION, ...extraHeaders}
    const request = {signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...(params.request as object)}
    const place = route.includes('{owner}') && {owner: this.owner, repo: this.repo}
    try {
      return this.observe(await this.octokit.request(route, {...place, ...params, headers, request}))
    } catch (error) {
      const {response} = error as {response?: Reply}
      if (response) this.observe(response)
      if (response?.status === 304) return response
      throw error
    }
  }

  private observe(reply: Reply): Reply {
    const {date} = reply.headers
    // The header is rounded down and some time old, so the largest offset seen is the nearest to the truth.
    const offsetMs = Date.parse(String(date)) - this.options.clock.nowMs()
    if (!Number.isNaN(offsetMs)) this.offsetMs = Math.max(this.offsetMs ?? -Infinity, offsetMs)
    this.quota.noteHeaders(reply.headers)
    if (reply.status !== 304) this.paidReplies++
    return reply
  }

  private async retrying<T>(route: string, isRead: boolean, request: () => Promise<T>): Promise<T> {
    if (this.offsetMs !== undefined) await this.beforeRequest?.()
    for (let tries = 0; ; tries++) {
      try {
        return await request()
      } catch (thrown) {
        if (!isRequestFailure(thrown)) throw thrown
        const failure = thrown instanceof TrainError ? undefined : failureOf(thrown)
        const limitMs = failure && rateLimitWaitMs(failure, this.nowMs())
        const error = failure ? errorOf(route, failure) : thrown
        const delayMs = RETRY_DELAYS_MS[tries]
        if (limitMs !== undefined && (delayMs === undefined || limitMs > RATE_LIMIT_WAIT_MAX_MS)) {
          this.quota.noteRefusal(this.nowMs() + limitMs)
          const message = `GitHub's rate limit is spent until ${timeOf(this.nowMs() + limitMs)}.`
          throw new TrainError({code: 'rate-limited', message, hint: 'Nothing is lost: a later tick carries on.'})
        }
        const mayRepeat = limitMs !== undefined || (isRead && error instanceof ApiError && error.isTransient)
        if (!mayRepeat || delayMs === undefined) throw error
        await this.sleep(limitMs ?? delayMs)
      }
    }
  }
}

function checked<T>(route: string, schema: z.ZodType<T>, data: unknown): T {
  const parsed = schema.safeParse(data)
  if (parsed.success) return parsed.data
  const [issue] = parsed.error.issues
  throw new ApiError(route, 0, `the reply is cut short or malformed (${issue?.path.join('.')} ${issue?.message})`)
}
