/** Three-way merges of commits, trees and text, for the git in memory. */
import {diff3Merge} from 'node-diff3'
import {reachable, TREE_MODE, type Git, type TreeEntry} from '../core/git.js'

export interface Merge {
  /** Where there is a conflict, it holds a makeshift. */
  tree: string
  conflicts: string[]
}

/** Whether a path keeps the lines of both sides where they clash. */
export type Union = (path: string) => boolean

/** git takes a file for binary if it has a zero byte this near its start. */
const BINARY_PROBE_BYTES = 8000
const NOBODY = {name: '', email: '', timeMs: 0}

const same = (a?: TreeEntry, b?: TreeEntry): boolean => a?.oid === b?.oid && a?.mode === b?.mode
const isFile = (entry: TreeEntry): boolean => entry.mode.startsWith('100')

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? []
const isBinary = (text: string): boolean => text.slice(0, BINARY_PROBE_BYTES).includes('\0')

/** Our lines and then theirs. Lines with which both begin or end are kept once. */
function unite(ours: string[], theirs: string[]): string[] {
  if (ours.length === 0 || theirs.length === 0) return [...ours, ...theirs]
  if (ours[0] === theirs[0]) return [...ours.slice(0, 1), ...unite(ours.slice(1), theirs.slice(1))]
  if (ours.at(-1) === theirs.at(-1)) return [...unite(ours.slice(0, -1), theirs.slice(0, -1)), ...ours.slice(-1)]
  return [...ours.map(line => (line.endsWith('\n') ? line : `${line}\n`)), ...theirs]
}

function mergeText(ours: string, base: string, theirs: string, isUnion: boolean): {text: string; isClean: boolean} {
  if (ours === theirs || base === theirs) return {text: ours, isClean: true}
  if (base === ours) return {text: theirs, isClean: true}
  if ([ours, base, theirs].some(isBinary)) return {text: ours, isClean: false}
  const regions = diff3Merge(linesOf(ours), linesOf(base), linesOf(theirs))
  const text = regions.flatMap(({ok, conflict}) => (conflict ? unite(conflict.a, conflict.b) : ok)).join('')
  return {text, isClean: isUnion || !regions.some(region => region.conflict)}
}

/** The common ancestors that no other common ancestor descends from. */
function mergeBases(git: Git, ours: string, theirs: string): string[] {
  const ofOurs = reachable(git, [ours])
  const common = [...reachable(git, [theirs])].filter(sha => ofOurs.has(sha))
  const older = new Set(common.flatMap(sha => git.commit(sha).parents))
  return common.filter(sha => !older.has(sha))
}

/** As git does it, with several merge bases merged into one first. Renames are not followed. Nothing if unrelated. */
export function mergeCommits(git: Git, ours: string, theirs: string, union?: Union): Merge | undefined {
  const bases = mergeBases(git, ours, theirs)
  if (bases.length === 0) return undefined
  const base = bases.reduce((a, b) => {
    const {tree} = mergeCommits(git, a, b, union) ?? git.commit(a)
    return git.writeCommit({tree, parents: [a, b], message: 'merged bases', author: NOBODY, committer: NOBODY})
  })
  return mergeTrees(git, git.commit(base).tree, git.commit(ours).tree, git.commit(theirs).tree, union)
}

export function mergeTrees(git: Git, base: string | undefined, ours: string, theirs: string, union?: Union): Merge {
  const conflicts: string[] = []

  function mergeFiles(path: string, old: TreeEntry | undefined, a: TreeEntry, b: TreeEntry): TreeEntry {
    const [ofOurs = '', ofBase = '', ofTheirs = ''] = [a, old, b].map(entry =>
      entry && isFile(entry) ? git.blob(entry.oid).toString('latin1') : ''
    )
    const {text, isClean} = mergeText(ofOurs, ofBase, ofTheirs, union?.(path) ?? false)
    const isModeClean = a.mode === b.mode || old?.mode === a.mode || old?.mode === b.mode
    if (!isClean || !isModeClean) conflicts.push(path)
    return {name: a.name, mode: a.mode === old?.mode ? b.mode : a.mode, oid: git.writeBlob(Buffer.from(text, 'latin1'))}
  }

  function mergeEntries(path: string, name: string, [old, a, b]: (TreeEntry | undefined)[]): TreeEntry | undefined {
    if (same(a, b) || same(old, b)) return a
    if (same(old, a)) return b
    if (a && b && isFile(a) && isFile(b)) return mergeFiles(path, old, a, b)
    if ([a, b].every(side => !side || side.mode === TREE_MODE)) {
      const oid = mergeFolders(`${path}/`, [old?.mode === TREE_MODE ? old.oid : undefined, a?.oid, b?.oid])
      return git.tree(oid).length > 0 ? {name, mode: TREE_MODE, oid} : undefined
    }
    conflicts.push(path)
    return a ?? b
  }

  function mergeFolders(prefix: string, trees: (string | undefined)[]): string {
    const sides = trees.map(oid => new Map((oid ? git.tree(oid) : []).map(entry => [entry.name, entry])))
    const names = [...new Set(sides.flatMap(side => [...side.keys()]))]
    const versions = (name: string): (TreeEntry | undefined)[] => sides.map(side => side.get(name))
    return git.writeTree(names.flatMap(name => mergeEntries(prefix + name, name, versions(name)) ?? []))
  }

  return {tree: mergeFolders('', [base, ours, theirs]), conflicts}
}
