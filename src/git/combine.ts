/** Squashes, merges or rebases an entry onto a commit. */
import type {MergeMethod} from '../policy/policy.js'
import type {Combined} from '../ports.js'
import type {Entry} from '../train/model.js'
import {gitFailure, type Git} from './git.js'

export interface Identity {
  name: string
  email: string
}

type Merge = {tree: string} | {conflicts: string[]}

/** Builds commits with plumbing alone: no work tree, no hooks, and none of a change's code. */
export class Combiner {
  constructor(
    private readonly git: Git,
    private readonly committer: Identity
  ) {}

  async combine(onto: string, entry: Entry, method: MergeMethod): Promise<Combined> {
    if (method === 'rebase') return this.rebase(onto, entry)
    // Give our side the already applied commits as parents. They become the merge base, and are not applied again.
    const ours =
      entry.alreadyApplied.length > 0
        ? await this.write(`${onto}^{tree}`, [onto, ...entry.alreadyApplied], entry)
        : onto
    const merge = await this.merge(ours, entry.head)
    if ('conflicts' in merge) return merge
    const commit =
      method === 'merge'
        ? await this.write(merge.tree, [onto, entry.head], entry)
        : await this.write(merge.tree, [onto], entry, {author: (await this.describe(entry.head)).author.slice(0, 2)})
    return {commit, tree: merge.tree}
  }

  /** Replays the entry's own commits one by one, leaving out merges and commits that change nothing. */
  private async rebase(onto: string, entry: Entry): Promise<Combined> {
    const range = [entry.head, '--not', onto, ...entry.alreadyApplied]
    const picks = await this.git.lines(['rev-list', '--reverse', '--topo-order', '--no-merges', '--parents', ...range])
    let tip = {commit: onto, tree: await this.git.text(['rev-parse', `${onto}^{tree}`])}
    for (const [pick = '', parent] of picks.map(line => line.split(' '))) {
      // Older git has no --merge-base. To the same effect, merge with a commit that has the tip's tree and the pick's
      // parent.
      const merge = await this.merge(await this.write(tip.tree, parent ? [parent] : [], entry), pick)
      if ('conflicts' in merge) return merge
      if (merge.tree === tip.tree) continue
      tip = {commit: await this.write(merge.tree, [tip.commit], entry, await this.describe(pick)), tree: merge.tree}
    }
    return tip
  }

  private async merge(ours: string, theirs: string): Promise<Merge> {
    const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ours, theirs]
    const result = await this.git.attempt(args)
    const [tree = '', ...files] = result.stdout.toString().split('\0').filter(Boolean)
    if (result.stderr.includes('unrelated histories')) return {conflicts: []}
    // Status 1 also means a missing object. Only a conflict comes with a tree.
    // Older git goes on after it has failed to fetch a tree, and takes that for an empty one.
    if (result.code > 1 || !/^[0-9a-f]{40,64}$/.test(tree) || /^fatal: /m.test(result.stderr))
      throw gitFailure(args, result)
    return result.code === 0 ? {tree} : {conflicts: [...new Set(files)]}
  }

  private async describe(commit: string): Promise<{author: string[]; message: string}> {
    const format = '--format=%an%x00%ae%x00%ad%x00%B'
    const text = await this.git.text(['rev-list', '-1', '--no-commit-header', '--date=raw', format, commit])
    const fields = text.split('\0')
    return {author: fields.slice(0, 3), message: fields.slice(3).join('')}
  }

  /** The commit takes the request's date, so that every tick computes the same commit id. */
  write(
    tree: string,
    parents: readonly string[],
    entry: {message: string; request: {atMs: number}},
    {author = [], message = entry.message}: {author?: string[]; message?: string} = {}
  ): Promise<string> {
    const {name, email} = this.committer
    const date = `${Math.floor(entry.request.atMs / 1000)} +0000`
    const env = {
      GIT_AUTHOR_NAME: /[\p{L}\p{N}]/u.test(author[0] ?? '') ? (author[0] ?? name) : name,
      GIT_AUTHOR_EMAIL: author[1] ?? email,
      GIT_AUTHOR_DATE: `@${author[2] || date}`,
      GIT_COMMITTER_NAME: name,
      GIT_COMMITTER_EMAIL: email,
      GIT_COMMITTER_DATE: `@${date}`
    }
    const args = ['commit-tree', '--no-gpg-sign', ...[...new Set(parents)].flatMap(parent => ['-p', parent]), tree]
    return this.git.text(args, {env, input: `${message.replaceAll('\0', '').trimEnd()}\n`})
  }
}
