/** Classifies failed requests: transient, refused, rate-limited, or short of a permission. */
import {z} from 'zod'
import {messageOf, TrainError} from '../../errors.js'

/** The permission that a request needs, by the first pattern that fits its route. */
const PERMISSIONS: [RegExp, string][] = [
  [/\/actions\//, 'actions'],
  [/\/statuses\//, 'statuses'],
  [/\/(merge|merge-async|contents|git|activity|branches)(\/|$)/, 'contents'],
  [/\/issues(\/\{issue_number\})?$/, 'issues'],
  [/\/(issues|pulls)/, 'pull-requests']
]

/** The status that stands for a GraphQL request which GitHub has carried out only in part, since it was too large. */
export const OVERSIZED = 413

/** A read that gets no answer is repeated for half a minute. If it gets none for more changes than this, it is an outage. */
export const UNANSWERED_MAX = 3

type Headers = Record<string, string | number | undefined>

/** A request that failed. `status` is 0 when there was no usable reply. */
export class ApiError extends TrainError {
  constructor(
    route: string,
    readonly status: number,
    /** What GitHub said. */
    readonly detail: string
  ) {
    super({
      code: status === 0 || status >= 500 ? 'github-unavailable' : 'github-refused',
      message: `GitHub answered ${route} with ${status || 'nothing usable'}: ${detail}.`,
      hint: 'Nothing is lost: the next tick carries on. If it lasts, check githubstatus.com and run "merge-train doctor".'
    })
  }

  /** The request may or may not have had its effect. */
  get isTransient(): boolean {
    return this.status === 0 || this.status >= 500
  }
}

export function isStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status)
}

/** GitHub has understood the request and said no, so it had no effect and would fare no better if sent again. */
export const isRefusal = (error: unknown): error is ApiError => error instanceof ApiError && !error.isTransient

/** For `catch`: stands in for the result of a request that GitHub refuses. Any other failure is thrown on. */
export function ifRefused<T>(fallback: (error: ApiError) => T): (error: unknown) => T {
  return error => {
    if (isRefusal(error)) return fallback(error)
    throw error
  }
}

/** As `ifRefused`, but also if GitHub does not answer. For requests about one change, whose fallback is always safe. */
export function ifFailed<T>(fallback: (error: ApiError) => T): (error: unknown) => T {
  return error => {
    if (error instanceof ApiError) return fallback(error)
    throw error
  }
}

/** The token lacks these permissions, each spelt like `contents: write`. */
export class PermissionError extends TrainError {
  constructor(readonly permissions: readonly string[]) {
    super(
      permissions.map(permission => ({
        code: 'permission-missing',
        message: `The token lacks "${permission}".`,
        hint: `Add "${permission}" under the job's "permissions", or grant it to the App.`
      }))
    )
  }
}

export const permissionMissing = (...permissions: string[]): PermissionError => new PermissionError(permissions)

interface Failure {
  status: number
  detail: string
  headers: Headers
}

/** Octokit gives a status to every failure of the network or of GitHub. Anything else is a bug of ours. */
export const isRequestFailure = (error: unknown): boolean =>
  typeof error === 'object' && error !== null && ('status' in error || 'response' in error)

/** This message says nothing by itself. */
const validationSchema = z.object({
  message: z.literal('Validation Failed'),
  errors: z.array(z.object({message: z.string()}))
})

/** Reads what Octokit throws. */
export function failureOf(error: unknown): Failure {
  const {response} = error as {response?: {status: number; headers: Headers; data?: {message?: unknown}}}
  const cause = validationSchema.safeParse(response?.data).data?.errors[0]?.message
  const said = cause ? `Validation Failed: ${cause}` : response?.data?.message
  const detail = (typeof said === 'string' ? said : messageOf(error)).slice(0, 500).replace(/\.$/, '')
  return {status: response?.status ?? 0, detail, headers: response?.headers ?? {}}
}

/** How long a rate limit asks us to wait. Undefined if the failure is no rate limit: a 403 has other meanings too. */
export function rateLimitWaitMs({status, detail, headers}: Failure, nowMs: number): number | undefined {
  const isSpent = String(headers['x-ratelimit-remaining']) === '0'
  // If the body was cut short, only the headers tell.
  const isLimit = detail ? /rate limit|abuse/i.test(detail) : isSpent || headers['retry-after'] !== undefined
  if (status !== 429 && !(status === 403 && isLimit)) return undefined
  if (headers['retry-after'] !== undefined) return Number(headers['retry-after']) * 1000 || 1000
  if (!isSpent) return 60_000
  return Math.max(0, Number(headers['x-ratelimit-reset']) * 1000 - nowMs) + 1000
}

export function errorOf(route: string, {status, detail}: Failure): TrainError {
  if (status === 401) {
    const hint = 'Check the "token" input: it is wrong, or has expired.'
    return new TrainError({code: 'permission-missing', message: `GitHub refuses the token: ${detail}.`, hint})
  }
  const scope = PERMISSIONS.find(([pattern]) => pattern.test(route))?.[1]
  if (status === 403 && scope && /not accessible by/i.test(detail)) {
    return permissionMissing(`${scope}: ${route.startsWith('GET') ? 'read' : 'write'}`)
  }
  return new ApiError(route, status, detail)
}
