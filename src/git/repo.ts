/** Implements the `Repo` port with real git. */
import {mkdir, writeFile} from 'node:fs/promises'
import {join} from 'node:path'
import type {MergeMethod} from '../policy/policy.js'
import type {Built, Combined, Commit, FileEdit, Repo} from '../ports.js'
import {decodeText} from '../text/codec.js'
import type {Graph} from '../train/admission/shared-commits.js'
import type {TreeChange, TreeFile} from '../train/file-tree.js'
import type {Entry} from '../train/model.js'
import {amend} from './amend.js'
import {readBlobs} from './blobs.js'
import {Combiner, type Identity} from './combine.js'
import type {Git} from './git.js'
import {Memo} from './memo.js'

const FIRST_PARENTS_MAX = 2000

/** Where a repository gets the objects that it lacks. */
export interface ObjectSource {
  /** Returns the commits that could not be fetched. */
  fetch(commits: readonly string[]): Promise<string[]>
  /** Fetches in one go the trees of these commits. */
  fetchTrees?(commits: readonly string[]): Promise<void>
  /** Fetches in one go those of these blobs that are missing. */
  fetchBlobs?(oids: readonly string[]): Promise<void>
  /** Fetches in one go the trees and blobs that merging these heads will read. */
  prefetch?(base: string, heads: readonly string[]): Promise<void>
}

const asInput = (lines: readonly string[]): string => lines.map(line => `${line}\n`).join('')

export async function readFileAt(git: Git, commit: string, path: string): Promise<Uint8Array | undefined> {
  // List the path first, to distinguish a file that does not exist from one that could not be fetched.
  const [, type, oid = ''] = (await git.text(['ls-tree', '-z', commit, '--', path])).split(/\s/)
  return type === 'blob' ? git.bytes(['cat-file', 'blob', oid]) : undefined
}

/** The `Repo` port on a bare repository that belongs to the train. */
export class GitRepo implements Repo {
  private readonly combiner: Combiner
  private readonly commits = new Map<string, Commit>()
  private attributes: string | undefined

  constructor(
    private readonly git: Git,
    private readonly source: ObjectSource,
    committer: Identity,
    private readonly memo = new Memo()
  ) {
    this.combiner = new Combiner(git, committer)
  }

  fetch(commits: readonly string[]): Promise<string[]> {
    return this.source.fetch(commits)
  }

  async commit(id: string): Promise<Commit> {
    if (!this.commits.has(id)) await this.log(['-1', id])
    return this.commits.get(id) as Commit
  }

  async firstParents(tip: string, stop: string): Promise<Commit[] | undefined> {
    if (tip === stop) return []
    const commits = await this.log(['--first-parent', `--max-count=${FIRST_PARENTS_MAX}`, tip])
    const index = commits.findIndex(({id}) => id === stop)
    return index < 0 ? undefined : commits.slice(0, index)
  }

  async graph(base: string, heads: readonly string[]): Promise<Graph> {
    if (heads.length === 0) return new Map()
    const lines = await this.git.lines(['rev-list', '--parents', '--stdin'], {input: asInput([`^${base}`, ...heads])})
    return new Map(lines.map(line => line.split(' ')).map(([id = '', ...parents]) => [id, parents]))
  }

  async readFile(commit: string, path: string): Promise<Uint8Array | undefined> {
    await this.source.fetchTrees?.([commit])
    return readFileAt(this.git, commit, path)
  }

  async files(tree: string): Promise<TreeFile[]> {
    const rows = (await this.git.bytes(['ls-tree', '-r', '-z', tree])).toString('latin1').split('\0').slice(0, -1)
    return rows.map(row => {
      const tab = row.indexOf('\t')
      const [mode = '', , oid = ''] = row.slice(0, tab).split(' ')
      return {mode, oid, path: decodePath(row.slice(tab + 1))}
    })
  }

  async changedFiles(from: string, to: string, folder?: string): Promise<string[]> {
    const args = ['diff-tree', '-r', '-z', '--name-only', '--no-renames', from, to, '--', ...(folder ? [folder] : [])]
    return (await this.memo.of(args, () => this.git.text(args))).split('\0').filter(Boolean)
  }

  async diff(from: string, to: string): Promise<TreeChange[]> {
    const args = ['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', from, to, '--']
    const rows = await this.memo.of(args, async () => (await this.git.bytes(args)).toString('latin1'))
    return [...rows.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)].map(([, ...fields]) => {
      const [oldMode = '', newMode = '', oldOid = '', newOid = '', name = ''] = fields
      const path = decodePath(name)
      const file = (mode: string, oid: string): TreeFile | undefined => (Number(mode) ? {mode, oid, path} : undefined)
      return {path, before: file(oldMode, oldOid), after: file(newMode, newOid)}
    })
  }

  async *readBlobs(oids: readonly string[], bytesMax: number): ReturnType<Repo['readBlobs']> {
    await this.source.fetchBlobs?.(oids)
    yield* readBlobs(this.git, oids, bytesMax)
  }

  async prepare(base: string, heads: readonly string[], {union}: {union: boolean}): Promise<void> {
    await this.source.prefetch?.(base, heads)
    // A bare repository ignores the tree's attributes. No driver but union is copied, since others run commands.
    const text = decodeText((union ? await this.readFile(base, '.gitattributes') : undefined) ?? new Uint8Array())
    const attributes = asInput(text.split('\n').flatMap(mergeRule))
    if (attributes === this.attributes) return
    await mkdir(join(this.git.folder, 'info'), {recursive: true})
    await writeFile(join(this.git.folder, 'info', 'attributes'), attributes)
    this.attributes = attributes
  }

  combine(onto: string, entry: Entry, method: MergeMethod): Promise<Combined> {
    const {head, alreadyApplied, message, request} = entry
    const inputs = ['combine', onto, head, alreadyApplied, message, request.atMs, method, this.attributes]
    return this.memo.of(inputs, () => this.combiner.combine(onto, entry, method))
  }

  commitTree(
    tree: string,
    parents: readonly string[],
    {message, atMs}: {message: string; atMs: number}
  ): Promise<string> {
    return this.combiner.write(tree, parents, {message, request: {atMs}})
  }

  amend(commit: string, edits: readonly FileEdit[], parents?: readonly string[]): Promise<Built> {
    return amend(this.git, commit, edits, parents)
  }

  private async log(args: string[]): Promise<Commit[]> {
    const lines = await this.git.lines(['rev-list', '--no-commit-header', '--format=%H %T %P', ...args, '--'])
    const commits = lines
      .map(line => line.trim().split(' '))
      .map(([id = '', tree = '', ...parents]) => ({id, tree, parents}))
    for (const commit of commits) this.commits.set(commit.id, commit)
    return commits
  }
}

/**
 * Reduces a line of `.gitattributes` to its merge setting. `merge=union` is kept, and any other becomes the default.
 */
export function mergeRule(line: string): string[] {
  const [, pattern, settings = ''] = /^\s*("(?:\\.|[^"])*"|[^#\s]\S*)\s+(.*)$/.exec(line) ?? []
  const setting = settings.split(/\s+/).findLast(word => /^([-!]?merge(=|$)|binary$)/.test(word))
  if (!pattern || !setting || pattern.startsWith('[attr]')) return []
  return [`${pattern} ${setting === 'merge=union' ? setting : '!merge'}`]
}

/** A path that is not UTF-8 has its bytes escaped, so that two different paths never decode to the same string. */
function decodePath(latin1: string): string {
  if (!/[\x80-\xff]/.test(latin1)) return latin1
  const text = Buffer.from(latin1, 'latin1').toString()
  return text.includes('\uFFFD') ? latin1.replace(/[\x80-\xff]/g, byte => `\uFFFD${byte}`) : text
}
