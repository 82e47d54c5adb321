import {spawnSync} from 'node:child_process'
import {createHash} from 'node:crypto'
import {existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync} from 'node:fs'
import {dirname, join} from 'node:path'
import {deflateSync, inflateSync} from 'node:zlib'
import {reachable, TREE_MODE, type Commit, type Git, type Signature, type TreeEntry} from '../core/git.js'

interface GitObject {
  type: string
  content: Buffer
}

/** What a repository and its forks share. Nothing in it ever changes, so nothing goes stale. */
interface Network {
  objectsDir: string
  objects: Map<string, GitObject>
  commits: Map<string, Commit>
  trees: Map<string, TreeEntry[]>
  merges: Map<string, string | undefined>
}

const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904'
const NOBODY: Signature = {name: 'GitHub', email: 'noreply@github.localhost', timeMs: 0}
// GitHub's merges ignore `.gitattributes`; some versions of git would read them from HEAD.
const CONFIG = `[core]
repositoryformatversion = 0
bare = true
[gc]
auto = 0
[pack]
threads = 1
[attr]
tree = ${EMPTY_TREE}
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
`

/** Keeps the machine's git configuration out. */
export function gitEnv(): Record<string, string> {
  return {PATH: process.env.PATH ?? '', GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null', LC_ALL: 'C'}
}

/**
 * A real bare repository. Starting git costs milliseconds, which add up over a suite, so every object is kept loose
 * and is read and written from here. Git itself merges, unpacks pushes and serves fetches.
 */
export class BareRepository implements Git {
  private readonly network: Network
  private readonly tips = new Map<string, string>()

  constructor(
    readonly dir: string,
    defaultBranch: string,
    parent?: BareRepository
  ) {
    const objectsDir = join(dir, 'objects')
    this.network = parent?.network ?? {
      objectsDir,
      objects: new Map(),
      commits: new Map(),
      trees: new Map(),
      merges: new Map()
    }
    mkdirSync(join(dir, 'refs'), {recursive: true})
    if (parent) symlinkSync(this.network.objectsDir, objectsDir)
    else mkdirSync(objectsDir)
    this.setHead(defaultBranch)
    writeFileSync(join(dir, 'config'), CONFIG)
    this.writeTree([])
  }

  refs(): ReadonlyMap<string, string> {
    return this.tips
  }

  setHead(branch: string): void {
    this.writeWhole(join(this.dir, 'HEAD'), `ref: refs/heads/${branch}\n`)
  }

  setRef(name: string, sha: string | undefined): void {
    const path = join(this.dir, name)
    if (!sha) {
      if (this.tips.delete(name)) rmSync(path)
      return
    }
    // Deleted refs may have left empty folders under this name.
    if (!this.tips.has(name)) rmSync(path, {recursive: true, force: true})
    this.writeWhole(path, `${sha}\n`)
    this.tips.set(name, sha)
  }

  typeOf(oid: string): 'commit' | 'tree' | 'blob' | undefined {
    const type = this.find(oid)?.type
    return type === 'commit' || type === 'tree' || type === 'blob' ? type : undefined
  }

  commit(sha: string): Commit {
    const commit = this.network.commits.get(sha) ?? parseCommit(this.read(sha, 'commit').toString())
    this.network.commits.set(sha, commit)
    return commit
  }

  tree(oid: string): readonly TreeEntry[] {
    const entries = this.network.trees.get(oid) ?? parseTree(this.read(oid, 'tree'))
    this.network.trees.set(oid, entries)
    return entries
  }

  blob(oid: string): Buffer {
    return this.read(oid, 'blob')
  }

  writeCommit({tree, parents, message, author, committer}: Commit): string {
    const person = ({name, email, timeMs}: Signature): string => `${name} <${email}> ${Math.floor(timeMs / 1000)} +0000`
    const head = [
      `tree ${tree}`,
      ...parents.map(sha => `parent ${sha}`),
      `author ${person(author)}`,
      `committer ${person(committer)}`
    ]
    return this.write('commit', Buffer.from(`${head.join('\n')}\n\n${message.trimEnd()}\n`))
  }

  writeTree(entries: readonly TreeEntry[]): string {
    const key = ({name, mode}: TreeEntry): Buffer => Buffer.from(mode === TREE_MODE ? `${name}/` : name)
    const sorted = entries.toSorted((a, b) => Buffer.compare(key(a), key(b)))
    return this.write(
      'tree',
      Buffer.concat(sorted.flatMap(({mode, name, oid}) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(oid, 'hex')]))
    )
  }

  writeBlob(content: Buffer): string {
    return this.write('blob', content)
  }

  merge(ours: string, theirs: string): string | undefined {
    if (this.isAncestor(ours, theirs)) return this.commit(theirs).tree
    const {merges} = this.network
    const key = `${ours} ${theirs}`
    if (!merges.has(key)) {
      const {status, stdout, stderr} = this.run(['merge-tree', '--write-tree', '--no-messages', ours, theirs])
      const unmergeable = (status === 1 && /^[0-9a-f]{40}\n/.test(stdout)) || stderr.includes('unrelated histories')
      if (status !== 0 && !unmergeable) throw new Error(`git merge-tree failed: ${stderr}`)
      merges.set(key, status === 0 ? stdout.trim() : undefined)
    }
    return merges.get(key)
  }

  replay(commit: string, onto: string): string | undefined {
    const {tree, parents} = this.commit(commit)
    const [from, to] = [parents[0] ? this.commit(parents[0]).tree : EMPTY_TREE, this.commit(onto).tree]
    if (from === to) return tree
    // Git before 2.40 cannot be told the merge base, so it gets a history that has only the one we mean.
    const stub = (stubTree: string, stubParents: string[]): string =>
      this.writeCommit({tree: stubTree, parents: stubParents, message: 'replay', author: NOBODY, committer: NOBODY})
    const base = stub(from, [])
    return this.merge(stub(to, [base]), stub(tree, [base]))
  }

  isAncestor(ancestor: string, descendant: string): boolean {
    return reachable(this, [descendant]).has(ancestor)
  }

  /** Stores the objects of a push. Returns git's complaint, if it has one. */
  unpack(pack: Buffer): string | undefined {
    const isEmpty = pack.length < 12 || pack.readUInt32BE(8) === 0
    const result = isEmpty ? undefined : this.run(['unpack-objects', '-q', '--strict'], pack)
    return result && result.status !== 0 ? result.stderr.trim() : undefined
  }

  private run(args: string[], input?: Buffer): {status: number | null; stdout: string; stderr: string} {
    const result = spawnSync('git', args, {env: {...gitEnv(), GIT_DIR: this.dir}, input, encoding: 'utf8'})
    if (result.error) throw result.error
    return result
  }

  private pathOf(oid: string): string {
    return join(this.network.objectsDir, oid.slice(0, 2), oid.slice(2))
  }

  private find(oid: string): GitObject | undefined {
    const {objects} = this.network
    if (!objects.has(oid) && /^[0-9a-f]{40}$/.test(oid) && existsSync(this.pathOf(oid))) {
      const raw = inflateSync(readFileSync(this.pathOf(oid)))
      objects.set(oid, {type: raw.toString('latin1', 0, raw.indexOf(' ')), content: raw.subarray(raw.indexOf(0) + 1)})
    }
    return objects.get(oid)
  }

  private read(oid: string, type: string): Buffer {
    const object = this.find(oid)
    if (object?.type !== type) throw new Error(`There is no ${type} ${oid}.`)
    return object.content
  }

  private write(type: string, content: Buffer): string {
    const raw = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content])
    const oid = createHash('sha1').update(raw).digest('hex')
    if (!this.network.objects.has(oid)) this.writeWhole(this.pathOf(oid), deflateSync(raw))
    this.network.objects.set(oid, {type, content})
    return oid
  }

  /** A fetch may be reading at this moment, and must never see half a file. */
  private writeWhole(path: string, content: string | Buffer): void {
    const draft = join(this.dir, 'draft')
    mkdirSync(dirname(path), {recursive: true})
    writeFileSync(draft, content)
    renameSync(draft, path)
  }
}

function parseCommit(text: string): Commit {
  const split = text.indexOf('\n\n')
  const lines = (split < 0 ? text : text.slice(0, split)).split('\n')
  const values = (key: string): string[] =>
    lines.filter(line => line.startsWith(`${key} `)).map(line => line.slice(key.length + 1))
  const person = (key: string): Signature => {
    const [, name = '', email = '', seconds = '0'] = /^(.*?) ?<(.*)> (\d+)/.exec(values(key)[0] ?? '') ?? []
    return {name, email, timeMs: Number(seconds) * 1000}
  }
  const message = split < 0 ? '' : text.slice(split + 2)
  return {
    tree: values('tree')[0] ?? '',
    parents: values('parent'),
    message,
    author: person('author'),
    committer: person('committer')
  }
}

function parseTree(content: Buffer): TreeEntry[] {
  const entries: TreeEntry[] = []
  for (let at = 0; at < content.length;) {
    const [space, end] = [content.indexOf(' ', at), content.indexOf(0, at)]
    entries.push({
      mode: content.toString('latin1', at, space),
      name: content.toString('utf8', space + 1, end),
      oid: content.toString('hex', end + 1, end + 21)
    })
    at = end + 21
  }
  return entries
}
