/**
 * Picks the trains beside the lead that `build-train` must run. It goes by what the lead has read and by one request
 * for a hundred bases, so a branch on which nothing happens costs nothing of its own.
 */
import {z} from 'zod'
import {messageOf, TrainError} from '../../errors.js'
import {POLICY_PATH} from '../../policy/policy.js'
import {ifRefused} from '../api/errors.js'
import {FIRST_LOOK_MS} from '../changes/comment-commands.js'
import type {Parents} from '../pulls/parents.js'
import type {PullReader} from '../pulls/reader.js'
import type {Session} from '../session.js'
import type {StateRef} from '../store/state-ref.js'
import {TrainStates} from './train-states.js'

const BASES_PER_QUERY = 100

export interface DueTrain {
  base: string
  /** For one that has been idle: see `Session.commandsSinceMs`. */
  commandsSinceMs?: number
}

interface Glance {
  hasPolicy: boolean
  mayAutoAdd: boolean
  /** When one of its open pull requests last changed. */
  changedAtMs: number
}

/** Each field is a policy file, with its `text`, or a list of pull requests. */
const glancesSchema = z.object({
  repository: z.record(
    z.string(),
    z
      .object({
        text: z.string().nullish(),
        nodes: z.array(z.object({updatedAt: z.string().transform(Date.parse)})).optional()
      })
      .nullable()
  )
})

async function fetchGlances({api}: Session, bases: readonly string[]): Promise<Map<string, Glance>> {
  const glances = new Map<string, Glance>()
  for (let from = 0; from < bases.length; from += BASES_PER_QUERY) {
    const batch = bases.slice(from, from + BASES_PER_QUERY)
    const variables = Object.fromEntries(
      batch.flatMap((base, index) => [
        [`b${index}`, base],
        [`f${index}`, `refs/heads/${base}:${POLICY_PATH}`]
      ])
    )
    const fields = batch.map(
      (_, index) => `f${index}: object(expression: $f${index}) { ... on Blob { text } }
        b${index}: pullRequests(states: OPEN, baseRefName: $b${index}, orderBy: {field: UPDATED_AT, direction: DESC}, first: 1) { nodes { updatedAt } }`
    )
    const declared = Object.keys(variables).map(name => `$${name}: String!`)
    const document = `query Bases($owner: String!, $repo: String!, ${declared.join(', ')}) { repository(owner: $owner, name: $repo) { ${fields.join(' ')} } }`
    const {repository} = await api.query(document, variables, glancesSchema)
    for (const [index, base] of batch.entries()) {
      const policy = repository[`f${index}`]
      // GitHub gives no text for a file in UTF-16.
      const mayAutoAdd = Boolean(policy) && (policy?.text?.includes('auto-add') ?? true)
      glances.set(base, {
        hasPolicy: Boolean(policy),
        mayAutoAdd,
        changedAtMs: repository[`b${index}`]?.nodes?.[0]?.updatedAt ?? 0
      })
    }
  }
  return glances
}

export class DueTrains {
  /** `session` and the ports are the lead's, whose own `build-train` has ended. */
  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly parents: Parents
  ) {}

  /**
   * The train that has waited longest comes first. If the lead has failed, it may not have read the latest commands.
   * `isAsked` tells the bases that this very run has a request for.
   */
  async find(hasLeadFailed: boolean, isAsked: (base: string) => boolean): Promise<DueTrain[]> {
    const {api, base: lead, group, log} = this.session
    const others = group?.bases.filter(base => base !== lead) ?? []
    const states = await new TrainStates(this.session).read([lead, ...others])
    const isAwake = (base: string): boolean => states.has(base) && states.get(base)?.checkpoint.idle !== true
    const idle = others.filter(base => !isAwake(base))
    const woken = await this.findWoken(
      idle.filter(base => !isAsked(base)),
      states,
      hasLeadFailed
    ).catch((error: unknown) => {
      if (!(error instanceof TrainError)) throw error
      log.warn(`The idle trains are left for a later tick: ${messageOf(error)}`)
      return []
    })
    // The lead has read all commands up to its cursor, and has noted those that are for others.
    const readToMs = states.get(lead)?.checkpoint.cursor?.sinceMs ?? api.nowMs() - FIRST_LOOK_MS
    const due: DueTrain[] = [
      ...others.filter(isAwake).map(base => ({base})),
      ...[...idle.filter(isAsked), ...woken].map(base => ({
        base,
        commandsSinceMs: Math.min(readToMs, ...this.unreadHandovers(base, states))
      }))
    ]
    return due.sort((a, b) => (states.get(a.base)?.atMs ?? 0) - (states.get(b.base)?.atMs ?? 0))
  }

  /** The times of the commands that the lead has noted for a train, and that this has not read. */
  private unreadHandovers(base: string, states: ReadonlyMap<string, StateRef | undefined>): number[] {
    const {sinceMs = 0, seen = []} = states.get(base)?.checkpoint.cursor ?? {}
    return (states.get(this.session.base)?.continuity?.handovers ?? [])
      .filter(each => each.base === base && each.atMs >= sinceMs && !seen.includes(each.comment))
      .map(({atMs}) => atMs)
  }

  private async findWoken(
    idle: readonly string[],
    states: ReadonlyMap<string, StateRef | undefined>,
    hasLeadFailed: boolean
  ): Promise<string[]> {
    if (idle.length === 0) return []
    const {asked, open} = await this.pulls.lastSnapshot()
    const labelled = new Set<string | undefined>()
    for (const pull of asked) labelled.add(await this.parents.destination(pull, open).catch(ifRefused(() => undefined)))
    const glances = await fetchGlances(this.session, idle)
    const firstLookMs = this.session.api.nowMs() - FIRST_LOOK_MS
    return idle.filter(base => {
      const {hasPolicy, mayAutoAdd, changedAtMs} = glances.get(base) as Glance
      // The lead answers the requests on a branch that has never had a policy.
      if (!hasPolicy && !states.has(base)) return false
      if (labelled.has(base) || this.unreadHandovers(base, states).length > 0) return true
      return (hasLeadFailed || mayAutoAdd) && changedAtMs >= firstLookMs
    })
  }
}
