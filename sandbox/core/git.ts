export interface Signature {
  name: string
  email: string
  timeMs: number
}

export interface Commit {
  tree: string
  parents: string[]
  message: string
  author: Signature
  committer: Signature
}

export interface TreeEntry {
  name: string
  /** As git writes it: `100644`, `100755`, `120000`, `160000` or `40000`. */
  mode: string
  oid: string
}

/**
 * All that the stand-in needs of one git repository. It is synchronous, so that each request takes effect as a whole,
 * and a run on a virtual clock replays exactly.
 */
export interface Git {
  /** Full ref names, and the commits that they point at. */
  refs(): ReadonlyMap<string, string>
  setRef(name: string, sha: string | undefined): void
  /** Names the default branch, where git itself serves the repository. */
  setHead?(branch: string): void
  typeOf(oid: string): 'commit' | 'tree' | 'blob' | undefined
  commit(sha: string): Commit
  tree(oid: string): readonly TreeEntry[]
  blob(oid: string): Buffer
  writeCommit(commit: Commit): string
  writeTree(entries: readonly TreeEntry[]): string
  writeBlob(content: Buffer): string
  /** The tree of a three-way merge of two commits, or nothing on a conflict. */
  merge(ours: string, theirs: string): string | undefined
  /** The tree that results from applying one commit's change to another commit, or nothing on a conflict. */
  replay(commit: string, onto: string): string | undefined
  /** A commit counts as its own ancestor. */
  isAncestor(ancestor: string, descendant: string): boolean
}

/** Makes an empty repository. A fork has refs of its own, and shares its parent's objects in both directions. */
export type GitFactory<T extends Git = Git> = (repo: {fullName: string; defaultBranch: string; parent?: Git}) => T

/** New content by path. `null` deletes; `submodule` is the commit that a gitlink names. */
export type Files = Record<string, string | Buffer | null | {submodule: string} | {executable: string | Buffer}>

export const ZERO_SHA = '0'.repeat(40)
export const TREE_MODE = '40000'

export function entryType(entry: TreeEntry): 'tree' | 'commit' | 'blob' {
  if (entry.mode === TREE_MODE) return 'tree'
  return entry.mode === '160000' ? 'commit' : 'blob'
}

export function entryAt(git: Git, sha: string, path: string): TreeEntry | undefined {
  let entry: TreeEntry | undefined = {name: '', mode: TREE_MODE, oid: git.commit(sha).tree}
  for (const name of path.split('/').filter(Boolean)) {
    entry = entry?.mode === TREE_MODE ? git.tree(entry.oid).find(child => child.name === name) : undefined
  }
  return entry
}

/** Everything but folders under a tree, by path. */
export function listFiles(git: Git, tree: string, prefix = ''): Map<string, TreeEntry> {
  return new Map(
    git.tree(tree).flatMap((entry): [string, TreeEntry][] => {
      const path = prefix + entry.name
      return entry.mode === TREE_MODE ? [...listFiles(git, entry.oid, `${path}/`)] : [[path, entry]]
    })
  )
}

/** The files in which two trees differ. An absent tree is empty. */
export function pathsBetween(git: Git, from: string | undefined, to: string | undefined, prefix = ''): string[] {
  if (from === to) return []
  const [before, after] = [from, to].map(tree => new Map((tree ? git.tree(tree) : []).map(each => [each.name, each])))
  const folder = (entry?: TreeEntry): string | undefined => (entry?.mode === TREE_MODE ? entry.oid : undefined)
  const file = (entry?: TreeEntry): string => (entry && !folder(entry) ? `${entry.mode} ${entry.oid}` : '')
  return [...new Set([...(before?.keys() ?? []), ...(after?.keys() ?? [])])].flatMap(name => {
    const [old, now] = [before?.get(name), after?.get(name)]
    const below = pathsBetween(git, folder(old), folder(now), `${prefix}${name}/`)
    return file(old) === file(now) ? below : [prefix + name, ...below]
  })
}

export function changedPaths(git: Git, from: string | undefined, to: string): string[] {
  return pathsBetween(git, from && git.commit(from).tree, git.commit(to).tree)
}

export function editTree(git: Git, tree: string | undefined, files: Files): string {
  const entries = new Map((tree ? git.tree(tree) : []).map(entry => [entry.name, entry]))
  const folders = new Map<string, Files>()
  for (const [path, content] of Object.entries(files)) {
    const [name = '', ...rest] = path.split('/')
    if (rest.length > 0) folders.set(name, Object.assign(folders.get(name) ?? {}, {[rest.join('/')]: content}))
    else if (content === null) entries.delete(name)
    else entries.set(name, {name, ...writeLeaf(git, content)})
  }
  for (const [name, inner] of folders) {
    const old = entries.get(name)
    const oid = editTree(git, old?.mode === TREE_MODE ? old.oid : undefined, inner)
    if (git.tree(oid).length > 0) entries.set(name, {name, mode: TREE_MODE, oid})
    else if (old?.mode === TREE_MODE) entries.delete(name)
  }
  return git.writeTree([...entries.values()])
}

function writeLeaf(git: Git, content: NonNullable<Files[string]>): {mode: string; oid: string} {
  if (typeof content === 'string') return {mode: '100644', oid: git.writeBlob(Buffer.from(content))}
  if (Buffer.isBuffer(content)) return {mode: '100644', oid: git.writeBlob(content)}
  if ('submodule' in content) return {mode: '160000', oid: content.submodule}
  return {mode: '100755', oid: git.writeBlob(Buffer.from(content.executable))}
}

export function reachable(git: Git, tips: Iterable<string>): Set<string> {
  const seen = new Set(tips)
  for (const sha of seen) for (const parent of git.commit(sha).parents) seen.add(parent)
  return seen
}

/** The commits that `tip` has and `excluded` lack, parents first. */
export function commitsBetween(git: Git, excluded: Iterable<string>, tip: string): string[] {
  const seen = reachable(git, excluded)
  const order: string[] = []
  const visit = (sha: string): void => {
    if (seen.has(sha)) return
    seen.add(sha)
    git.commit(sha).parents.forEach(visit)
    order.push(sha)
  }
  visit(tip)
  return order
}

export function mergeBase(git: Git, a: string, b: string): string | undefined {
  const ofA = reachable(git, [a])
  return commitsBetween(git, [], b).findLast(sha => ofA.has(sha))
}

/** Resolves a commit id, a full ref name, or the short name of a branch or tag. */
export function resolve(git: Git, name: string): string | undefined {
  if (/^[0-9a-f]{40}$/.test(name)) return git.typeOf(name) === 'commit' ? name : undefined
  return git.refs().get(qualify(git, name) ?? '')
}

export function qualify(git: Git, name: string): string | undefined {
  return ['', 'refs/', 'refs/heads/', 'refs/tags/'].map(prefix => prefix + name).find(ref => git.refs().has(ref))
}

export function branchOf(ref: string): string | undefined {
  return ref.startsWith('refs/heads/') ? ref.slice('refs/heads/'.length) : undefined
}

export function shortName(ref: string): string {
  return ref.replace(/^refs\/(heads|tags|pull)\//, '')
}

export function subjectOf(message: string): string {
  return message.split('\n', 1)[0] ?? ''
}
