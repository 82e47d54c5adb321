/** Reads the pull requests that a `Depends-On` names, in any repository, and walks from one to the next. */
import {z} from 'zod'
import {hasCode} from '../../errors.js'
import type {DependencyFacts} from '../../train/admission/dependency-rules.js'
import {declaredIn, keyOf, type Declared, type Ref} from '../../train/admission/depends-on.js'
import type {Api} from '../api/client.js'
import {headHistory, movesInComments} from './stacks.js'
import {actor, nodesOf} from '../pulls/queries.js'

/** Each pull request on a walk costs a request. */
export const WALK_MAX = 40

const LINKED = `
query Linked($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) {
    defaultBranchRef { name }
    pullRequest(number: $number) {
      title body url state mergedAt headRefOid baseRefName isCrossRepository
      mergeCommit { oid }
      comments(last: 100) { nodes { body lastEditedAt actor: author { __typename login } } }
    }
  }
}`

const linkedSchema = z.object({
  repository: z
    .object({
      defaultBranchRef: z.object({name: z.string()}).nullable(),
      pullRequest: z
        .object({
          title: z.string(),
          body: z.string(),
          url: z.string(),
          state: z.enum(['OPEN', 'CLOSED', 'MERGED']),
          mergedAt: z.string().transform(Date.parse).nullable(),
          headRefOid: z.string(),
          baseRefName: z.string(),
          isCrossRepository: z.boolean(),
          mergeCommit: z.object({oid: z.string()}).nullable(),
          comments: nodesOf(
            z.object({body: z.string(), lastEditedAt: z.string().transform(Date.parse).nullable(), actor})
          )
        })
        .nullable()
    })
    .nullable()
})

/** A pull request that another depends on, in any repository. */
export interface Linked extends DependencyFacts {
  title: string
  url: string
  head: string
  /** The commit as which it was merged. */
  mergedAs?: string
  fork: boolean
  declared: Declared
}

export type Lookup = Linked | 'unknown' | 'unreadable'

export const repositoryName = ({owner, repo}: Api): string => `${owner}/${repo}`.toLowerCase()

export function declaredBy({body, url}: {body: string; url: string}, repository: string): Declared {
  return declaredIn(body, repository, new URL(url).host)
}

/** Reads pull requests across repositories, each once. It writes nothing. */
export class LinkedPulls {
  private readonly found = new Map<string, Lookup>()

  constructor(private readonly api: Api) {}

  async read(ref: Ref): Promise<Lookup> {
    const lookup = this.found.get(keyOf(ref)) ?? (await this.query(ref))
    this.found.set(keyOf(ref), lookup)
    return lookup
  }

  private async query(ref: Ref): Promise<Lookup> {
    const [owner, repo] = ref.repository.split('/')
    const {repository} = await this.api
      .query(LINKED, {owner, repo, number: ref.number}, linkedSchema)
      .catch((error: unknown) => {
        if (hasCode(error, 'permission-missing')) return {repository: null}
        throw error
      })
    const pull = repository?.pullRequest
    if (!pull) return repository ? 'unknown' : 'unreadable'
    const moves = movesInComments(pull.comments, login => login.endsWith('[bot]'))
    return {
      ref,
      title: pull.title,
      url: pull.url,
      state: pull.state,
      head: pull.headRefOid,
      ownHead: headHistory(pull.headRefOid, moves).at(-1) ?? pull.headRefOid,
      mergedAs: pull.state === 'MERGED' ? pull.mergeCommit?.oid : undefined,
      mergedAtMs: pull.mergedAt ?? undefined,
      base: pull.baseRefName,
      defaultBranch: repository.defaultBranchRef?.name ?? '',
      fork: pull.isCrossRepository,
      declared: declaredBy(pull, ref.repository)
    }
  }
}

/** Visits at most `WALK_MAX` pull requests, breadth first, and returns the dependencies of each, by `keyOf`. */
export async function walk(root: Ref, visit: (ref: Ref) => Promise<Ref[]>): Promise<Map<string, string[]>> {
  const needs = new Map<string, string[]>()
  const queue = [root]
  for (const ref of queue) {
    if (needs.has(keyOf(ref)) || needs.size >= WALK_MAX) continue
    const next = await visit(ref)
    needs.set(keyOf(ref), next.map(keyOf))
    queue.push(...next)
  }
  return needs
}
