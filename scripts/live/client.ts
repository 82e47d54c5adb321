/** One account's requests to one repository. The train's own client is not used, since it is what is being tried. */
import {setTimeout as sleep} from 'node:timers/promises'
import {getOctokit} from '@actions/github'
import {API_VERSION, type Params} from '../../src/github/api/client.js'
import {ApiError, failureOf, isRequestFailure, rateLimitWaitMs} from '../../src/github/api/errors.js'

const RETRY_DELAYS_MS = [1000, 5000, 20_000]
const RATE_LIMIT_WAIT_MAX_MS = 5 * 60_000
const REQUEST_TIMEOUT_MS = 60_000

/** Where a repository is, and as whom it is reached. Nothing here has a default. */
export interface Address {
  apiUrl: string
  serverUrl: string
  /** `owner/name`. */
  repository: string
  token: string
}

export class Client {
  private readonly octokit: ReturnType<typeof getOctokit>
  private readonly tagged = new Map<string, {etag: string; data: unknown}>()

  constructor(readonly address: Address) {
    const log = {debug() {}, info() {}, warn() {}, error() {}}
    this.octokit = getOctokit(address.token, {baseUrl: address.apiUrl, userAgent: 'live-run', log})
  }

  /** `route` is relative to the repository, as in `GET /pulls/1`. Reads are repeated, and cost no quota if nothing is new. */
  async send<T = unknown>(route: string, params: Params = {}): Promise<T> {
    const scoped = route.replace(' /', ` /repos/${this.address.repository}/`).replace(/\/$/, '')
    return (await this.request(scoped, params, route.startsWith('GET '))) as T
  }

  /** Every page of a list. `field` names the array in a reply that wraps it. */
  async list<T>(route: string, params: Params = {}, field?: string): Promise<T[]> {
    const all: T[] = []
    for (let page = 1; all.length === (page - 1) * 100; page++) {
      const reply = await this.send<Record<string, T[]> & T[]>(route, {...params, per_page: 100, page})
      all.push(...(field ? (reply[field] ?? []) : reply))
    }
    return all
  }

  /** The value of `repository { FIELDS }`. */
  async query<T>(fields: string): Promise<T> {
    const reply = await this.request('POST /graphql', {query: this.queryFor(fields)}, true)
    const {data, errors} = reply as {data: {repository: T}; errors?: {message: string}[]}
    if (errors) throw new ApiError('POST /graphql', 422, errors.map(({message}) => message).join(' '))
    return data.repository
  }

  queryFor(fields: string): string {
    const [owner, name] = this.address.repository.split('/')
    return `query { repository(owner: "${owner}", name: "${name}") { ${fields} } }`
  }

  private async request(route: string, params: Params, isRead: boolean): Promise<unknown> {
    const key = JSON.stringify([route, params])
    const known = this.tagged.get(key)
    const headers = {'x-github-api-version': API_VERSION, ...(known && {'if-none-match': known.etag})}
    for (let tries = 0; ; tries++) {
      try {
        const request = {signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS)}
        const reply: {headers: {etag?: string}; data: unknown} = await this.octokit.request(route, {
          ...params,
          headers,
          request
        })
        const {etag} = reply.headers
        if (etag && route.startsWith('GET ')) this.tagged.set(key, {etag, data: reply.data})
        return reply.data
      } catch (thrown) {
        if (!isRequestFailure(thrown)) throw thrown
        const failure = failureOf(thrown)
        if (failure.status === 304) return known?.data
        const error = new ApiError(route, failure.status, failure.detail)
        const delayMs =
          rateLimitWaitMs(failure, Date.now()) ?? (isRead && error.isTransient ? RETRY_DELAYS_MS[tries] : undefined)
        if (delayMs === undefined || delayMs > RATE_LIMIT_WAIT_MAX_MS || tries === RETRY_DELAYS_MS.length) throw error
        await sleep(delayMs)
      }
    }
  }
}
