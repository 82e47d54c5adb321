/** Reads what only some rules ask of a pull request. It is a query of its own, so that only bases with such rules pay. */
import {z} from 'zod'
import {isRefusal, PermissionError} from '../api/errors.js'
import {nodesOf, type Pull} from '../pulls/queries.js'
import {hasLabel, type PullReader} from '../pulls/reader.js'
import type {Session} from '../session.js'

const BATCH_MAX = 50
/** The first reading of a merge state only makes GitHub work it out. */
const STATE_DELAY_MS = 2000

const factsSchema = z.object({
  headRefOid: z.string(),
  mergeStateStatus: z.string().optional(),
  reviewThreads: nodesOf(z.object({isResolved: z.boolean()})).optional(),
  commits: nodesOf(
    z.object({commit: z.object({oid: z.string(), signature: z.object({isValid: z.boolean()}).nullable()})})
  ).optional()
})
const replySchema = z.object({repository: z.record(z.string(), factsSchema.nullable())})

export type RuleFacts = z.output<typeof factsSchema>

export interface Wanted {
  threads: boolean
  signatures: boolean
  state: boolean
}

function factsQuery(count: number): string {
  const names = Array.from({length: count}, (_, index) => `p${index}`)
  return `
query RuleFacts($owner: String!, $repo: String!, $threads: Boolean!, $signatures: Boolean!, $state: Boolean!,
    ${names.map(name => `$${name}: Int!`).join(', ')}) {
  repository(owner: $owner, name: $repo) {
    ${names.map(name => `${name}: pullRequest(number: $${name}) { ...Facts }`).join(' ')}
  }
}
fragment Facts on PullRequest {
  headRefOid
  mergeStateStatus @include(if: $state)
  reviewThreads(last: 100) @include(if: $threads) { nodes { isResolved } }
  commits(last: 100) @include(if: $signatures) { nodes { commit { oid signature { isValid } } } }
}`
}

const isAnyWanted = ({threads, signatures, state}: Wanted): boolean => threads || signatures || state

/** Each head is read once in a step. GitHub applies its rules again at the merge. */
export class RuleFactsReader {
  private readonly known = new Map<string, RuleFacts | undefined>()

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader
  ) {}

  /** The other pull requests in the train are read in the same request. Undefined if nothing is wanted or shown. */
  async read(pull: Pull, wantedOf: (pull: Pull) => Wanted): Promise<RuleFacts | undefined> {
    const keyOf = ({number, headRefOid}: Pull): string => `${number} ${headRefOid}`
    if (this.known.has(keyOf(pull)) || !isAnyWanted(wantedOf(pull))) return this.known.get(keyOf(pull))
    const others = [...this.pulls.known.values()].filter(
      other =>
        other.number !== pull.number &&
        other.state === 'OPEN' &&
        hasLabel(other) &&
        !this.known.has(keyOf(other)) &&
        isAnyWanted(wantedOf(other))
    )
    const batch = [pull, ...others].slice(0, BATCH_MAX)
    const some = (field: keyof Wanted): boolean => batch.some(each => wantedOf(each)[field])
    const wanted = {threads: some('threads'), signatures: some('signatures'), state: some('state')}
    let found = await this.fetch(batch, wanted)
    if (found.some(facts => facts?.mergeStateStatus === 'UNKNOWN')) {
      await this.session.api.sleep(STATE_DELAY_MS)
      found = await this.fetch(batch, wanted)
    }
    for (const [index, each] of batch.entries())
      this.known.set(keyOf(each), found[index]?.headRefOid === each.headRefOid ? found[index] : undefined)
    return this.known.get(keyOf(pull))
  }

  private async fetch(batch: readonly Pull[], wanted: Wanted): Promise<(RuleFacts | undefined)[]> {
    const numbers = Object.fromEntries(batch.map(({number}, index) => [`p${index}`, number]))
    try {
      const {repository} = await this.session.api.query(factsQuery(batch.length), {...numbers, ...wanted}, replySchema)
      return batch.map((_, index) => repository[`p${index}`] ?? undefined)
    } catch (error) {
      // These facts only save a run, so a token that may not read them still lands what GitHub lets it.
      if (!isRefusal(error) && !(error instanceof PermissionError)) throw error
      this.session.log.warn(error.message)
      return []
    }
  }
}
