/** Writes the message with which GitHub is to squash a pull request: what reviewers could see, and who wrote the commits. */
import {z} from 'zod'
import {hasCode} from '../../errors.js'
import type {Policy} from '../../policy/policy.js'
import {isCoAuthor, splitTrailers, withCoAuthors, type Authored} from '../../text/trailers.js'
import {visibleMarkdown} from '../../text/visible-markdown.js'
import type {Entry} from '../../train/model.js'
import {ApiError} from '../api/errors.js'
import type {Pull} from '../pulls/queries.js'
import type {Session} from '../session.js'

/** GitHub lists 250 commits of a pull request at most. */
const PAGES_MAX = 3

const COMMITS = `
query SquashedCommits($owner: String!, $repo: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $repo) {
    pullRequest(number: $number) {
      commits(first: 100, after: $cursor) {
        pageInfo { more: hasNextPage cursor: endCursor }
        nodes { commit { oid message author { name email user { login } } } }
      }
    }
  }
}`

/** It has a query to itself, since GitHub does not say which tokens may read it. */
const SETTING = `
query SquashSetting($owner: String!, $repo: String!) {
  repository(owner: $owner, name: $repo) { squashMergeCommitMessage }
}`
const settingSchema = z.object({repository: z.object({squashMergeCommitMessage: z.string()})})

const commitSchema = z.object({
  oid: z.string(),
  message: z.string(),
  author: z
    .object({name: z.string().nullable(), email: z.string().nullable(), user: z.object({login: z.string()}).nullable()})
    .nullable()
})
const pageSchema = z.object({pageInfo: z.object({more: z.boolean(), cursor: z.string().nullable()})})
const replySchema = z.object({
  repository: z.object({
    pullRequest: z.object({commits: pageSchema.extend({nodes: z.array(z.object({commit: commitSchema}))})})
  })
})

interface SquashedCommit extends Authored {
  /** It is by the pull request's author, whom GitHub makes the author of the squash. */
  isOwn: boolean
}

/** The parameters of the merge. GitHub fills in those that are absent by the repository's settings. */
export interface SquashParams {
  commit_title?: string
  commit_message?: string
}

/** The description, and then one paragraph of trailers: its own, and the co-authors of the commits. */
function messageOf(description: string, commits: readonly SquashedCommit[]): string {
  // A message has no trailers in its first paragraph, which for a description is the title.
  const {text, trailers} = splitTrailers(`title\n\n${description}`)
  const named = commits.flatMap(({message}) => splitTrailers(message).trailers.filter(isCoAuthor))
  const authors = commits.filter(({author}) => author !== '')
  const all = withCoAuthors(
    [...trailers, ...named],
    authors.map(({author}) => author),
    authors.filter(({isOwn}) => isOwn).map(({author}) => author)
  )
  return [text.slice('title'.length).trim(), all.join('\n')].filter(Boolean).join('\n\n')
}

export class SquashMessages {
  /** By head, since a merge may take several tries. */
  private readonly commits = new Map<string, SquashedCommit[]>()
  private setting?: {value?: string}

  constructor(private readonly session: Session) {}

  /** `from` is the tip of the base. */
  async paramsFor(
    pull: Pull,
    entry: Entry,
    from: string,
    {mergeMethod, squashMessage: style}: Policy
  ): Promise<SquashParams> {
    if (mergeMethod !== 'squash') return {}
    const setting = style === 'repository' ? (this.setting ??= await this.fetchSetting()).value : undefined
    // GitHub's own list of the commits' messages hides nothing and credits everyone.
    if (setting === 'COMMIT_MESSAGES') return {}
    const hasDescription = style === 'repository' ? setting !== 'BLANK' : style === 'title-and-description'
    const commits = this.commits.get(entry.head) ?? (await this.fetchCommits(pull, entry, from))
    this.commits.set(entry.head, commits)
    const message = messageOf(hasDescription ? visibleMarkdown(pull.body) : '', commits)
    if (style !== 'repository') return {commit_title: `${pull.title} (#${pull.number})`, commit_message: message}
    // With nothing to leave out and nobody to credit, GitHub's own message is right under any setting.
    const isAsTyped = message === pull.body.replace(/\r\n?/g, '\n').trim() && messageOf('', commits) === ''
    return setting === undefined && isAsTyped ? {} : {commit_message: message}
  }

  /** It has no value if GitHub withholds it. */
  private async fetchSetting(): Promise<{value?: string}> {
    const {api, log} = this.session
    try {
      return {value: (await api.query(SETTING, {}, settingSchema)).repository.squashMergeCommitMessage}
    } catch (error) {
      if (!(error instanceof ApiError) && !hasCode(error, 'permission-missing')) throw error
      log.warn('The repository\'s setting for squash messages could not be read. Set "squash-message" in the policy.')
      return {}
    }
  }

  /** Merges are left out, and so are the commits that have landed with a pull request below this one. */
  private async fetchCommits(pull: Pull, {head, alreadyApplied}: Entry, from: string): Promise<SquashedCommit[]> {
    const {api, repo} = this.session
    const unlanded = await repo.graph(from, [head])
    const applied = alreadyApplied.length > 0 ? await repo.graph(from, alreadyApplied) : undefined
    const commits: SquashedCommit[] = []
    let cursor: string | null = null
    for (let page = 0; page < PAGES_MAX; page++) {
      const reply: z.output<typeof replySchema> = await api.query(COMMITS, {number: pull.number, cursor}, replySchema)
      const {nodes, pageInfo} = reply.repository.pullRequest.commits
      for (const {oid, message, author} of nodes.map(({commit}) => commit)) {
        if (unlanded.get(oid)?.length !== 1 || applied?.has(oid)) continue
        // A bot's commits have no user, and bear its login as their name.
        const isOwn = (author?.user?.login ?? author?.name) === pull.author
        commits.push({author: author?.name && author.email ? `${author.name} <${author.email}>` : '', message, isOwn})
      }
      if (!pageInfo.more) break
      cursor = pageInfo.cursor
    }
    return commits
  }
}
