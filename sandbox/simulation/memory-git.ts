/** Git's objects and refs in maps, for hosted repositories and for clones. */
import {createHash} from 'node:crypto'
import {reachable, TREE_MODE, type Commit, type Git, type Signature, type TreeEntry} from '../core/git.js'
import {mergeCommits, mergeTrees} from './three-way.js'

type GitObject = {type: 'commit'; value: Commit} | {type: 'tree'; value: TreeEntry[]} | {type: 'blob'; value: Buffer}

const ANCESTRIES_KEPT = 500

const toSeconds = ({name, email, timeMs}: Signature): Signature => ({name, email, timeMs: timeMs - (timeMs % 1000)})

/** A repository that is only maps. Ids depend on content alone, as git's do, but are not the same as git's. */
export class MemoryGit implements Git {
  private readonly objects: Map<string, GitObject>
  private readonly ancestries: Map<string, Set<string>>
  private readonly tips = new Map<string, string>()

  constructor(parent?: MemoryGit) {
    this.objects = parent?.objects ?? new Map<string, GitObject>()
    this.ancestries = parent?.ancestries ?? new Map<string, Set<string>>()
  }

  refs(): ReadonlyMap<string, string> {
    return this.tips
  }

  setRef(name: string, sha: string | undefined): void {
    if (sha) this.tips.set(name, sha)
    else this.tips.delete(name)
  }

  typeOf(oid: string): GitObject['type'] | undefined {
    return this.objects.get(oid)?.type
  }

  commit(sha: string): Commit {
    return this.read(sha, 'commit') as Commit
  }

  tree(oid: string): readonly TreeEntry[] {
    return this.read(oid, 'tree') as TreeEntry[]
  }

  blob(oid: string): Buffer {
    return this.read(oid, 'blob') as Buffer
  }

  writeCommit({tree, parents, message, author, committer}: Commit): string {
    const people = {author: toSeconds(author), committer: toSeconds(committer)}
    return this.write({type: 'commit', value: {tree, parents, message: `${message.trimEnd()}\n`, ...people}})
  }

  writeTree(entries: readonly TreeEntry[]): string {
    const key = ({name, mode}: TreeEntry): string => (mode === TREE_MODE ? `${name}/` : name)
    const value = entries.map(({name, mode, oid}) => ({name, mode, oid})).sort((a, b) => (key(a) < key(b) ? -1 : 1))
    return this.write({type: 'tree', value})
  }

  writeBlob(value: Buffer): string {
    return this.write({type: 'blob', value})
  }

  merge(ours: string, theirs: string): string | undefined {
    const merge = mergeCommits(this, ours, theirs)
    return merge?.conflicts.length === 0 ? merge.tree : undefined
  }

  replay(commit: string, onto: string): string | undefined {
    const {tree, parents} = this.commit(commit)
    const merge = mergeTrees(this, parents[0] && this.commit(parents[0]).tree, this.commit(onto).tree, tree)
    return merge.conflicts.length === 0 ? merge.tree : undefined
  }

  isAncestor(ancestor: string, descendant: string): boolean {
    const ancestry = this.ancestries.get(descendant) ?? reachable(this, [descendant])
    if (this.ancestries.size >= ANCESTRIES_KEPT) this.ancestries.clear()
    this.ancestries.set(descendant, ancestry)
    return ancestry.has(ancestor)
  }

  /** Copies an object and all that it leads to, as a fetch or a push does. */
  copyFrom(source: MemoryGit, oid: string): void {
    const wanted = [oid]
    for (const id of wanted) {
      const object = source.objects.get(id)
      if (!object || this.objects.has(id)) continue
      this.objects.set(id, object)
      if (object.type === 'commit') wanted.push(object.value.tree, ...object.value.parents)
      if (object.type === 'tree') for (const entry of object.value) if (entry.mode !== '160000') wanted.push(entry.oid)
    }
  }

  private read(oid: string, type: GitObject['type']): GitObject['value'] {
    const object = this.objects.get(oid)
    if (object?.type !== type) throw new Error(`There is no ${type} ${oid}.`)
    return object.value
  }

  private write(object: GitObject): string {
    const content = object.type === 'blob' ? object.value : JSON.stringify(object.value)
    const oid = createHash('sha1').update(object.type).update(content).digest('hex')
    this.objects.set(oid, object)
    return oid
  }
}
