import type {Hub} from '../core/hub.js'
import type {Json, Token} from '../core/model.js'
import {Refusal} from '../core/refusal.js'
import {transcribe} from './transcript.js'

export interface Reply {
  status: number
  headers?: Record<string, string>
  /** A buffer is sent as it is, anything else as JSON. */
  body?: unknown
  /** `drop` closes the connection without a reply; `cut` closes it halfway through the body. */
  fault?: 'drop' | 'cut'
  /** What it costs of the rate limit, if not one. */
  points?: number
}

export interface Incoming {
  method: string
  url: URL
  /** Names in lower case. */
  headers: Record<string, string | undefined>
  body: Buffer
}

export interface LoggedRequest {
  kind: 'rest' | 'graphql' | 'twirp' | 'blob' | 'git'
  method: string
  /** `PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge`, `POST /graphql`, `twirp CreateArtifact`, `git push`, … */
  route: string
  path: string
  query: Record<string, string>
  headers: Incoming['headers']
  /** The JSON that was sent. For a git push, `{updates, atomic}`. */
  body: Json
  /** Whether it asks for a change. */
  write: boolean
  token?: Token
  /** Whether it was charged to the rate limit. */
  counted: boolean
  /** How much it was charged. */
  points: number
  /** Zero until it is answered, and if the connection was dropped. */
  status: number
  reply?: Reply
}

/** A route, exactly; a pattern for the route, `METHOD path`, a GraphQL document or a pushed ref; or a predicate. */
export type Match = string | RegExp | ((request: LoggedRequest) => boolean)
export type Failure =
  number | {status: number; message?: string; headers?: Record<string, string>; body?: Json} | 'drop'

export interface Interception {
  /** How many matching requests to let pass first. */
  skip?: number
  /** How many requests to act on. One by default. */
  times?: number
  /** The request waits for this callback. */
  before?: (request: LoggedRequest) => unknown
  /** Fails without the effect. */
  fail?: Failure
  /** The reply waits for this callback. */
  after?: (request: LoggedRequest) => unknown
  /** Fails although the effect took place. */
  failAfter?: Failure | 'cut'
}

export interface Interceptor {
  readonly hits: number
  remove(): void
}

function matches(match: Match, request: LoggedRequest): boolean {
  if (typeof match === 'string') return match === request.route
  if (typeof match === 'function') return match(request)
  const {query, updates = []} = request.body as {query?: string; updates?: {ref: string}[]}
  return [request.route, `${request.method} ${request.path}`, query, ...updates.map(({ref}) => ref)].some(
    text => typeof text === 'string' && text.search(match) >= 0
  )
}

function errorReply(request: LoggedRequest, status: number, message: string, extra: Json = {}): Reply {
  if (request.kind === 'git') return {status, body: Buffer.from(message), headers: {'content-type': 'text/plain'}}
  if (request.kind === 'twirp') return {status, body: {code: status === 409 ? 'already_exists' : 'error', msg: message}}
  return {status, body: {message, ...extra, documentation_url: 'https://docs.github.com/rest', status: String(status)}}
}

function failureReply(request: LoggedRequest, failure: Failure): Reply {
  if (failure === 'drop') return {status: 0, fault: 'drop'}
  const {status, message = 'Server Error', headers, body} = typeof failure === 'number' ? {status: failure} : failure
  const reply: Reply = body ? {status, body} : errorReply(request, status, message)
  return {...reply, headers: {...reply.headers, ...headers}}
}

/** The log of requests, and the place where tests get between a request and its reply. */
export class Traffic {
  readonly requests: LoggedRequest[] = []
  private readonly rules = new Set<Interception & {match: Match; seen: number; hits: number}>()

  constructor(private readonly hub: Hub) {}

  intercept(match: Match, interception: Interception): Interceptor {
    const rule = {...interception, match, seen: 0, hits: 0}
    this.rules.add(rule)
    return {
      get hits() {
        return rule.hits
      },
      remove: () => void this.rules.delete(rule)
    }
  }

  async pass(
    incoming: Incoming,
    facts: Pick<LoggedRequest, 'kind' | 'route' | 'write' | 'body' | 'token'>,
    effect: (request: LoggedRequest) => Reply | Promise<Reply>
  ): Promise<Reply> {
    const {method, url, headers} = incoming
    const request: LoggedRequest = {
      ...facts,
      method,
      headers,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      counted: false,
      points: 0,
      status: 0
    }
    this.requests.push(request)
    const rules = this.claim(request)
    for (const rule of rules) await rule.before?.(request)
    this.hub.catchUp()
    const early = rules.find(rule => rule.fail !== undefined)?.fail
    let reply = early === undefined ? await this.attempt(request, () => effect(request)) : failureReply(request, early)
    Object.assign(request, {reply, status: reply.status})
    transcribe(request, early === undefined ? reply : undefined)
    for (const rule of rules) await rule.after?.(request)
    const late = rules.find(rule => rule.failAfter !== undefined)?.failAfter
    if (late !== undefined) reply = late === 'cut' ? {...reply, fault: 'cut'} : failureReply(request, late)
    reply = {...reply, headers: {date: new Date(this.hub.now()).toUTCString(), ...reply.headers}}
    Object.assign(request, {reply, status: reply.status})
    return reply
  }

  /** A refusal is GitHub's answer. Any other error is a fault of the stand-in, and is recorded. */
  async attempt(request: LoggedRequest, effect: () => Reply | Promise<Reply>): Promise<Reply> {
    try {
      return await effect()
    } catch (error) {
      if (error instanceof Refusal) return errorReply(request, error.status, error.message, error.extra)
      this.hub.problems.push(
        `${request.method} ${request.path}: ${error instanceof Error ? error.stack : String(error)}`
      )
      return errorReply(request, 501, 'The stand-in cannot answer this request.')
    }
  }

  private claim(request: LoggedRequest): Interception[] {
    return [...this.rules].filter(rule => {
      if (!matches(rule.match, request) || ++rule.seen <= (rule.skip ?? 0)) return false
      if (++rule.hits >= (rule.times ?? 1)) this.rules.delete(rule)
      return true
    })
  }
}

export function encode(reply: Reply): {headers: Record<string, string>; bytes: Buffer} {
  const {body, headers = {}} = reply
  if (body === undefined) return {headers, bytes: Buffer.alloc(0)}
  if (Buffer.isBuffer(body)) return {headers, bytes: body}
  return {
    headers: {'content-type': 'application/json; charset=utf-8', ...headers},
    bytes: Buffer.from(JSON.stringify(body))
  }
}
