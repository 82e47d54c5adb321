/** The `Repo` port without a git process. __tests__/contract/git.slow.ts holds it to the real one. */
import picomatch from 'picomatch'
import {mergeRule} from '../../src/git/repo.js'
import {COMMITTER} from '../../src/github/connect.js'
import type {MergeMethod} from '../../src/policy/policy.js'
import type {Combined, Commit, Repo} from '../../src/ports.js'
import {decodeText} from '../../src/text/codec.js'
import type {TreeChange, TreeFile} from '../../src/train/file-tree.js'
import type {Graph} from '../../src/train/admission/shared-commits.js'
import type {Entry} from '../../src/train/model.js'
import {commitsBetween, editTree, entryAt, entryType, listFiles, pathsBetween, reachable} from '../core/git.js'
import type {Commit as Stored, Files} from '../core/git.js'
import type {MemoryGit} from './memory-git.js'
import type {MemoryRemote} from './memory-remote.js'
import {mergeCommits, mergeTrees, type Union} from './three-way.js'

const answer = <T>(compute: () => T): Promise<T> => new Promise(resolve => resolve(compute()))

/** The `Repo` port on a job's clone. Like git, it fails on an object that was neither fetched nor built. */
export class MemoryRepo implements Repo {
  private union?: Union

  constructor(
    private readonly git: MemoryGit,
    private readonly remote: MemoryRemote
  ) {}

  fetch(commits: readonly string[]): Promise<string[]> {
    return this.remote.fetch(commits)
  }

  commit(id: string): Promise<Commit> {
    return answer(() => this.describe(id))
  }

  firstParents(tip: string, stop: string): Promise<Commit[] | undefined> {
    return answer(() => {
      const commits: Commit[] = []
      for (let id: string | undefined = tip; id !== stop; id = commits.at(-1)?.parents[0]) {
        if (id === undefined) return undefined
        commits.push(this.describe(id))
      }
      return commits
    })
  }

  graph(base: string, heads: readonly string[]): Promise<Graph> {
    return answer(() => {
      if (heads.length === 0) return new Map()
      const onBase = reachable(this.git, [base])
      const ids = [...reachable(this.git, heads)].filter(id => !onBase.has(id))
      return new Map(ids.map(id => [id, this.describe(id).parents]))
    })
  }

  readFile(commit: string, path: string): Promise<Uint8Array | undefined> {
    return answer(() => {
      const entry = entryAt(this.git, commit, path)
      return entry && entryType(entry) === 'blob' ? this.git.blob(entry.oid) : undefined
    })
  }

  files(tree: string): Promise<TreeFile[]> {
    return answer(() => [...listFiles(this.git, this.treeOf(tree))].map(([path, {mode, oid}]) => ({mode, oid, path})))
  }

  changedFiles(from: string, to: string, folder?: string): Promise<string[]> {
    const paths = (): string[] => pathsBetween(this.git, this.treeOf(from), this.treeOf(to))
    return answer(() =>
      paths()
        .filter(path => !folder || `${path}/`.startsWith(folder.replace(/\/?$/, '/')))
        .sort()
    )
  }

  async diff(from: string, to: string): Promise<TreeChange[]> {
    const [before, after] = await Promise.all([this.files(from), this.files(to)])
    const find = (files: TreeFile[], path: string): TreeFile | undefined => files.find(file => file.path === path)
    return (await this.changedFiles(from, to)).map(path => ({
      path,
      before: find(before, path),
      after: find(after, path)
    }))
  }

  async *readBlobs(oids: readonly string[], bytesMax: number): ReturnType<Repo['readBlobs']> {
    for (const oid of oids) {
      const content = await answer(() => this.git.blob(oid))
      yield content.length > bytesMax ? {oid} : {oid, content}
    }
  }

  async prepare(base: string, _heads: readonly string[], {union}: {union: boolean}): Promise<void> {
    const text = decodeText((union ? await this.readFile(base, '.gitattributes') : undefined) ?? new Uint8Array())
    const rules = text.split('\n').flatMap(mergeRule)
    const fits = (path: string, [pattern = '']: string[]): boolean =>
      picomatch.isMatch(path, pattern.includes('/') ? pattern.replace(/^\//, '') : `**/${pattern}`, {dot: true})
    this.union = path => rules.findLast(rule => fits(path, rule.split(' ')))?.endsWith(' merge=union') ?? false
  }

  combine(onto: string, entry: Entry, method: MergeMethod): Promise<Combined> {
    return answer(() => (method === 'rebase' ? this.rebase(onto, entry) : this.merge(onto, entry, method)))
  }

  commitTree(
    tree: string,
    parents: readonly string[],
    {message, atMs}: {message: string; atMs: number}
  ): Promise<string> {
    return answer(() => this.write(tree, parents, {message, request: {atMs}}))
  }

  amend(
    id: string,
    edits: readonly {path: string; content: Uint8Array | {submodule: string} | undefined}[],
    parents?: readonly string[]
  ): Promise<{commit: string; tree: string}> {
    return answer(() => {
      const old = this.git.commit(id)
      const files = edits.map(({path, content}): [string, Files[string]] => {
        if (!(content instanceof Uint8Array)) return [path, content ?? null]
        const bytes = Buffer.from(content)
        return [path, entryAt(this.git, id, path)?.mode === '100755' ? {executable: bytes} : bytes]
      })
      const tree = editTree(this.git, old.tree, Object.fromEntries(files))
      return {commit: this.git.writeCommit({...old, tree, parents: [...(parents ?? old.parents)]}), tree}
    })
  }

  private merge(onto: string, entry: Entry, method: MergeMethod): Combined {
    const ours =
      entry.alreadyApplied.length > 0 ? this.write(this.treeOf(onto), [onto, ...entry.alreadyApplied], entry) : onto
    const merge = mergeCommits(this.git, ours, entry.head, this.union)
    if (!merge || merge.conflicts.length > 0) return {conflicts: merge?.conflicts ?? []}
    const author = {...this.git.commit(entry.head).author, timeMs: entry.request.atMs}
    const commit =
      method === 'merge'
        ? this.write(merge.tree, [onto, entry.head], entry)
        : this.write(merge.tree, [onto], entry, {author})
    return {commit, tree: merge.tree}
  }

  private rebase(onto: string, entry: Entry): Combined {
    let tip = {commit: onto, tree: this.treeOf(onto)}
    for (const pick of commitsBetween(this.git, [onto, ...entry.alreadyApplied], entry.head)) {
      const {parents, author, message, tree: theirs} = this.git.commit(pick)
      if (parents.length > 1) continue
      // A root commit has no parent to serve as the merge base, so git finds the histories unrelated.
      if (!parents[0]) return {conflicts: []}
      const {tree, conflicts} = mergeTrees(this.git, this.treeOf(parents[0]), tip.tree, theirs, this.union)
      if (conflicts.length > 0) return {conflicts}
      if (tree !== tip.tree) tip = {commit: this.write(tree, [tip.commit], entry, {author, message}), tree}
    }
    return tip
  }

  private write(
    tree: string,
    parents: readonly string[],
    entry: {message: string; request: {atMs: number}},
    original: Partial<Stored> = {}
  ): string {
    const committer = {...COMMITTER, timeMs: entry.request.atMs}
    const {author = committer, message = entry.message} = original
    return this.git.writeCommit({tree, parents: [...new Set(parents)], message, author, committer})
  }

  private describe(id: string): Commit {
    const {tree, parents} = this.git.commit(id)
    return {id, tree, parents: [...parents]}
  }

  private treeOf(id: string): string {
    return this.git.typeOf(id) === 'tree' ? id : this.git.commit(id).tree
  }
}
