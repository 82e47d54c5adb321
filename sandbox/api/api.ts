import {createHash} from 'node:crypto'
import {can, canSee, forbidden} from '../core/access.js'
import {appShape} from '../core/apps.js'
import type {Hub} from '../core/hub.js'
import type {Json, Token} from '../core/model.js'
import {found, Refusal} from '../core/refusal.js'
import {answerGraphql} from './graphql.js'
import {LOG_PATH, logBlob, logRoutes} from './job-logs.js'
import {actionRoutes} from './rest-actions.js'
import {adminRoutes} from './rest-admin.js'
import {issueRoutes} from './rest-issues.js'
import {pullRoutes} from './rest-pulls.js'
import {repoRoutes} from './rest-repos.js'
import {blob, BLOB_PATH, jobOfRuntimeToken, twirp, TWIRP_PATH} from './results.js'
import type {Route} from './route.js'
import {encode, Traffic, type Incoming, type LoggedRequest, type Reply} from './traffic.js'

const ROUTES = [...repoRoutes, ...issueRoutes, ...pullRoutes, ...actionRoutes, ...logRoutes, ...adminRoutes]
const API_VERSION = '2022-11-28'
const HOUR_MS = 3_600_000

/** The secret in a `token`, `bearer` or `basic` header. */
export function credentialOf({headers}: Incoming): string | undefined {
  const [scheme, value] = headers.authorization?.split(' ') ?? []
  return scheme?.toLowerCase() === 'basic'
    ? Buffer.from(value ?? '', 'base64')
        .toString()
        .split(':')[1]
    : value
}

function parseBody(body: Buffer): Json | undefined {
  try {
    return body.length === 0 ? {} : ((JSON.parse(body.toString()) ?? {}) as Json)
  } catch {
    return undefined
  }
}

/** REST, GraphQL and the artifact service, without a socket. */
export class Api {
  readonly traffic: Traffic
  private readonly quotas = new Map<string, {used: number; resetAt: number}>()

  constructor(private readonly hub: Hub) {
    this.traffic = new Traffic(hub)
  }

  /** Behaves as the global `fetch` does, but whatever the host, the request stays in this process. */
  readonly fetch = async (input: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const request = new Request(input, init)
    const headers: Incoming['headers'] = {}
    request.headers.forEach((value, name) => (headers[name] = value))
    const body = request.body ? Buffer.from(await request.arrayBuffer()) : Buffer.alloc(0)
    const reply = await this.handle({method: request.method, url: new URL(request.url), headers, body})
    if (reply.fault === 'drop') throw new TypeError('fetch failed', {cause: new Error('other side closed')})
    const encoded = encode(reply)
    if (reply.status === 302 && request.redirect === 'follow') return this.fetch(found(encoded.headers.location))
    const whole = encoded.bytes.length > 0 ? new Uint8Array(encoded.bytes) : null
    const content = reply.fault === 'cut' && whole ? cutShort(whole) : whole
    return Object.defineProperty(new Response(content, {status: reply.status, headers: encoded.headers}), 'url', {
      value: request.url
    })
  }

  handle(incoming: Incoming): Promise<Reply> {
    const {hub, traffic} = this
    const {method, url} = incoming
    if (url.pathname.startsWith(BLOB_PATH)) {
      return traffic.pass(incoming, {kind: 'blob', route: `blob ${method}`, write: method !== 'GET', body: {}}, () =>
        blob(hub, incoming)
      )
    }
    if (url.pathname.startsWith(LOG_PATH))
      return traffic.pass(incoming, {kind: 'blob', route: 'log GET', write: false, body: {}}, () =>
        logBlob(hub, incoming)
      )
    const parsed = parseBody(incoming.body)
    const body = parsed ?? {}
    if (url.pathname.startsWith(TWIRP_PATH)) {
      const name = url.pathname.slice(TWIRP_PATH.length)
      const job = jobOfRuntimeToken(hub, credentialOf(incoming))
      const facts = {route: `twirp ${name}`, write: !/^(List|Get)/.test(name), body, token: job?.token}
      return traffic.pass(incoming, {kind: 'twirp', ...facts}, () => twirp(job, name, body))
    }
    const token = hub.tokens.get(credentialOf(incoming) ?? '')
    const line = `${method} ${url.pathname}`
    const isGraphql = line === 'POST /graphql'
    const isQuota = line === 'GET /rate_limit'
    const [, slug] = /^GET \/apps\/([^/]+)$/.exec(line) ?? []
    const route = ROUTES.find(({pattern}) => pattern.test(line))
    const write = isGraphql ? /^\s*mutation\b/m.test(String(body.query)) : method !== 'GET'
    return traffic.pass(
      incoming,
      {
        kind: isGraphql ? 'graphql' : 'rest',
        route: route?.name ?? (slug ? 'GET /apps/{app_slug}' : line),
        write,
        body,
        token
      },
      request => {
        if (!route && !isGraphql && !isQuota && !slug) throw new Error('Unknown route.')
        if (!token?.alive)
          throw new Refusal(401, incoming.headers.authorization ? 'Bad credentials' : 'Requires authentication')
        const version = incoming.headers['x-github-api-version'] ?? API_VERSION
        if (version !== API_VERSION) throw new Error(`Only API version ${API_VERSION} is modelled, not ${version}.`)
        if (isQuota) return this.quotaReport(token)
        return this.metered(request, token, () => {
          if (!parsed) throw new Refusal(400, 'Problems parsing JSON')
          if (slug) return {status: 200, body: appShape(hub, slug, token)}
          return route ? this.rest(route, incoming, request, token) : answerGraphql(hub, token, body)
        })
      }
    )
  }

  private rest(route: Route, {url}: Incoming, request: LoggedRequest, token: Token): Reply {
    const groups = route.pattern.exec(`${request.method} ${request.path}`)?.groups ?? {}
    const param = (name: string): string => decodeURIComponent(groups[name] ?? '')
    const repo = this.hub.findRepo(`${param('owner')}/${param('repo')}`)
    if (!repo || !canSee(token, repo)) throw new Refusal(404, 'Not Found')
    const {scopes, level, role} = route.need
    if (!scopes.some(scope => can(token, repo, scope, level, role))) throw forbidden(token)
    return route.handle({
      hub: this.hub,
      repo,
      token,
      url,
      param,
      accept: request.headers.accept ?? '',
      body: request.body,
      query: request.query
    })
  }

  /** Charges the primary rate limit. A reply that the client already has is free. */
  private async metered(request: LoggedRequest, token: Token, effect: () => Reply | Promise<Reply>): Promise<Reply> {
    const {hub} = this
    const resource = request.kind === 'graphql' ? 'graphql' : 'core'
    const quota = this.quotaOf(resource, token)
    const limit = hub.quirks.rateLimit
    const exhausted = quota.used >= limit
    const reply = await this.traffic.attempt(request, exhausted ? () => overLimit(request) : effect)
    const tagged = request.method === 'GET' && reply.status === 200 ? withEtag(reply, request, token) : reply
    request.counted = !exhausted && tagged.status !== 304
    request.points = request.counted ? (reply.points ?? 1) : 0
    quota.used += request.points
    return {...tagged, headers: {...quotaHeaders(resource, this.numbersOf(resource, token)), ...tagged.headers}}
  }

  private quotaOf(resource: string, token: Token): {used: number; resetAt: number} {
    const key = `${resource} ${token.kind === 'job' ? token.repos?.join() : token.account.login}`
    const old = this.quotas.get(key)
    const quota = old && old.resetAt > this.hub.now() ? old : {used: 0, resetAt: this.hub.now() + HOUR_MS}
    this.quotas.set(key, quota)
    return quota
  }

  private numbersOf(resource: string, token: Token): Record<string, number> {
    const {used, resetAt} = this.quotaOf(resource, token)
    const limit = this.hub.quirks.rateLimit
    return {limit, remaining: Math.max(0, limit - used), used, reset: resetAt / 1000}
  }

  /** Asking for the quota costs none of it. */
  private quotaReport(token: Token): Reply {
    const [core, graphql, search] = ['core', 'graphql', 'search'].map(resource => this.numbersOf(resource, token))
    return {status: 200, body: {resources: {core, graphql, search}, rate: core}, headers: quotaHeaders('core', core)}
  }
}

function quotaHeaders(resource: string, numbers: Record<string, number> = {}): Record<string, string> {
  const fields = Object.entries({...numbers, resource})
  return Object.fromEntries(fields.map(([name, value]) => [`x-ratelimit-${name}`, String(value)]))
}

function overLimit(request: LoggedRequest): Reply {
  const message = 'API rate limit exceeded for installation.'
  if (request.kind === 'graphql') return {status: 200, body: {errors: [{type: 'RATE_LIMITED', message}]}}
  throw new Refusal(403, message)
}

/** An ETag is good for one token only. */
function withEtag(reply: Reply, request: LoggedRequest, token: Token): Reply {
  const digest = createHash('sha1').update(token.value).update(encode(reply).bytes).digest('hex')
  const etag = `W/"${digest}"`
  return request.headers['if-none-match']?.includes(digest)
    ? {status: 304, headers: {etag}}
    : {...reply, headers: {...reply.headers, etag}}
}

function cutShort(bytes: Uint8Array): ReadableStream<Uint8Array> {
  return new ReadableStream({
    start: controller => controller.enqueue(bytes.subarray(0, bytes.length >> 1)),
    pull: controller => controller.error(new TypeError('terminated'))
  })
}
