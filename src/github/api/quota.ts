/** What is left of the token's two hourly quotas, REST requests and GraphQL points, and what that may be spent on. */
import {z} from 'zod'

/** The share of each quota that a kind of work must leave. What the last one leaves is for landings and commands. */
const LEAVES = {
  /** Telling the pull requests in the backlog that they wait. */
  courtesy: 0.5,
  /** Starting runs, checking new requests, and reading runs that have many reports. */
  work: 0.1,
  /** Following the runs that are under way. */
  results: 0.05
}
export type Purpose = keyof typeof LEAVES

const numbersSchema = z.object({
  limit: z.coerce.number().positive(),
  remaining: z.coerce.number(),
  /** In seconds. */
  reset: z.coerce.number()
})
const reportSchema = z.object({resources: z.object({core: z.unknown(), graphql: z.unknown().optional()})})

export class Quota {
  private readonly known = new Map<'rest' | 'graphql', z.output<typeof numbersSchema>>()
  private refusedUntilMs = 0

  constructor(private readonly nowMs: () => number) {}

  /** The REST requests of an hour, once GitHub has said. */
  get hourlyRequests(): number | undefined {
    return this.known.get('rest')?.limit
  }

  noteHeaders(headers: Record<string, unknown>): void {
    const [limit, remaining, reset, resource] = ['limit', 'remaining', 'reset', 'resource'].map(
      name => headers[`x-ratelimit-${name}`]
    )
    this.note(resource === 'graphql' ? 'graphql' : 'rest', {limit, remaining, reset})
  }

  /** Takes the reply to `GET /rate_limit`. */
  noteReport(reply: unknown): void {
    const resources = reportSchema.safeParse(reply).data?.resources
    this.note('rest', resources?.core)
    this.note('graphql', resources?.graphql)
  }

  /** A secondary limit shows in no header until it refuses a request. */
  noteRefusal(untilMs: number): void {
    this.refusedUntilMs = untilMs
  }

  /** Until when there is too little left for this purpose, and for so many REST requests. Undefined if there is enough. */
  lowUntilMs(purpose: Purpose, requests = 1): number | undefined {
    const ends = [...this.known].flatMap(([kind, {limit, remaining, reset}]) =>
      remaining - (kind === 'rest' ? requests : 1) < limit * LEAVES[purpose] ? reset * 1000 : []
    )
    const untilMs = Math.max(this.refusedUntilMs, ...ends)
    return untilMs > this.nowMs() ? untilMs : undefined
  }

  allows(purpose: Purpose, requests = 1): boolean {
    return this.lowUntilMs(purpose, requests) === undefined
  }

  private note(kind: 'rest' | 'graphql', numbers: unknown): void {
    const {data} = numbersSchema.safeParse(numbers)
    if (data) this.known.set(kind, data)
  }
}

/** Work was put off to leave the quota's reserve alone. Whoever asked for it catches this, and asks again later. */
export class ReserveReached extends Error {}

/** For `catch`: gives undefined for work that was put off. */
export function unlessPutOff(error: unknown): undefined {
  if (error instanceof ReserveReached) return undefined
  throw error
}
