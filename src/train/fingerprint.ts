/**
 * Computes evidence keys: a hash of a gate's definition, plus the content that the gate reads. Prefixes with the same
 * key share their results.
 */
import {createHash} from 'node:crypto'
import type {Gate} from '../policy/policy.js'
import {folderOf, pathIn, upFrom, type FileTree, type Folder} from './file-tree.js'
import type {EvidenceKey} from './model.js'
import {readersFor, readsSubset, type GraphReads, type Reader} from './reads.js'

const digest = (text: string): string => createHash('sha256').update(text).digest('hex')

/**
 * The fields of a gate that do not change what a result means: when the gate runs, for how long a result is valid, and
 * which content it is keyed by. Every other field is hashed, so a forgotten field costs a run and never a false green.
 */
const EXCLUDED = new Set([
  'timeoutMs',
  'hasDefaultTimeout',
  'needs',
  'reuseMs',
  'reusePrRun',
  'byCommit',
  'paths',
  'pathsIgnore',
  'onlyPaths',
  'packages',
  'reach'
])

/**
 * Stored keys hash these fields by position, with this value for a field that the gate's kind lacks. Never edit the
 * list: that changes every key, and so discards every pending run and every green on an upgrade.
 */
const POSITIONAL = {
  name: null,
  workflow: null,
  command: null,
  inputs: {},
  jobs: [],
  maySkip: [],
  mayFail: [],
  artifacts: [],
  records: [],
  mustRun: [],
  passEnv: [],
  incompleteExitCodes: []
}

/** Any other field is appended by name, unless it is undefined. So give a new field no default, and old keys stay. */
function definitionOf(gate: Gate): string {
  const fields: Record<string, unknown> = {...gate}
  // The positions of `workflow` and `command` already tell these two kinds from any other.
  if (gate.kind in POSITIONAL) delete fields.kind
  const positional = Object.entries(POSITIONAL).map(([name, absent]) => fields[name] ?? absent)
  const named = Object.keys(fields)
    .filter(name => !(name in POSITIONAL) && !EXCLUDED.has(name) && fields[name] !== undefined)
    .sort()
    .map(name => [name, fields[name]])
  return digest(JSON.stringify([...positional, ...named])).slice(0, 16)
}

/** The hash of what a gate reads in a folder, and of the same in each folder below. It is empty if that is nothing. */
interface FolderHash {
  hash: string
  folders: ReadonlyMap<string, FolderHash>
}

/** Hashes as git hashes a tree, so that only the `stale` folders of an earlier result need to be hashed again. */
function hashFolders(root: Folder, reads: Reader, earlier?: FolderHash, stale?: ReadonlySet<string>): FolderHash {
  const visit = (folder: Folder, path: string, known?: FolderHash): FolderHash => {
    if (known && !stale?.has(path)) return known
    const lines: string[] = []
    const folders = new Map<string, FolderHash>()
    for (const [name, file] of folder.files) if (reads(file.path)) lines.push(`${file.mode} ${file.oid} ${name}\0`)
    for (const [name, child] of folder.folders) {
      const below = visit(child, pathIn(path, name), known?.folders.get(name))
      folders.set(name, below)
      if (below.hash) lines.push(`folder ${below.hash} ${name}\0`)
    }
    if (lines.length + folders.size === 0) return NOTHING
    return {hash: lines.length > 0 ? digest(lines.sort().join('')) : '', folders}
  }
  return visit(root, '', earlier)
}

const NOTHING: FolderHash = {hash: '', folders: new Map()}

/** What each gate reads of one tree. */
export interface Fingerprints<G extends GraphReads = GraphReads> {
  files: FileTree
  graph?: G
  byGate: ReadonlyMap<string, {reads: Reader; root: FolderHash}>
}

export interface Fingerprinter {
  /** Whether `keysOf` must be given the fingerprints of the tree. */
  needsFiles: boolean
  /** Given those of an earlier tree and the paths that differ, it looks only at the folders in which something changed. */
  fingerprint<G extends GraphReads>(
    tree: {files: FileTree; graph?: G},
    since?: {earlier: Fingerprints<G>; paths: readonly string[]}
  ): Fingerprints<G>
  keysOf(content: {commit: string; tree: string}, fingerprints?: Fingerprints): Record<string, EvidenceKey>
}

/** Keys evidence by what each gate reads: the tree, some of its files, or with `reuse: false` the commit. */
export function fingerprinterFor(gates: readonly Gate[]): Fingerprinter {
  const readerOf = readersFor(gates)
  return {
    needsFiles: gates.some(readsSubset),
    fingerprint({files, graph}, since) {
      const {earlier, paths = []} = since ?? {}
      const byGate = gates.filter(readsSubset).map(gate => {
        const reads = readerOf(gate, graph)
        const moved = graph && earlier?.graph ? graph.changedSince(earlier.graph, gate) : []
        const stale = new Set([...new Set([...paths, ...(moved ?? [])].map(folderOf))].flatMap(upFrom))
        const root = hashFolders(files.root, reads, moved && earlier?.byGate.get(gate.name)?.root, stale)
        return [gate.name, {reads, root}] as const
      })
      return {files, graph, byGate: new Map(byGate)}
    },
    keysOf: ({commit, tree}, fingerprints) =>
      Object.fromEntries(
        gates.map(gate => {
          const content = gate.byCommit ? commit : (fingerprints?.byGate.get(gate.name)?.root.hash ?? tree)
          // The cause of a doubt may be that a file has gone, which the gate did not read before.
          const isInDoubt = !gate.byCommit && fingerprints?.graph?.isInDoubt(gate)
          return [gate.name, `${definitionOf(gate)}:${isInDoubt ? digest(`doubt ${content}`) : content || digest('')}`]
        })
      )
  }
}
