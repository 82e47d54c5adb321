/** The packages of a tree, in all its languages: which one owns a file, and which ones each depends on. */
import {matchesName} from '../../policy/patterns.js'
import {groupBy} from '../../train/attempts.js'
import {folderOf, nameOf, upFrom, type TreeFile} from '../../train/file-tree.js'
import type {Facts} from '../facts.js'
import {isFixture, isRunnerConfig, isTsconfig, isUnder, joinPath, kindOf, SYMLINK} from '../file-kinds.js'
import type {Opaque} from '../scan/model.js'
import {readCargo} from './cargo.js'
import {readGo} from './go.js'
import {NO_FILES, type Declared} from './model.js'
import {readNpm} from './npm.js'

/** Some packages, with all that they depend on. */
export interface PackageSet {
  /** The folders of those that were asked for, and of all. */
  named: readonly string[]
  folders: ReadonlySet<string>
  /** Files and folders that they read besides. */
  reads: ReadonlySet<string>
  /** The folders above theirs, in which tools look for settings. */
  above: ReadonlySet<string>
  /** If there are any, the set may lack a package. */
  opaque: Opaque[]
}

/** The `references` of a tsconfig at the root list every package, and say nothing of what one reads. */
function targetsOf(file: TreeFile, facts: Facts, isOwned: boolean): string[] {
  if (file.mode === SYMLINK) return [facts.of(file, 'link').target ?? []].flat()
  if (!isTsconfig(file.path)) return []
  const {extends: parents = [], references = []} = facts.of(file, 'tsconfig')
  const relative = parents.filter(path => path.startsWith('.')).map(path => path.replace(/(\.json)?$/, '.json'))
  return [...relative, ...(isOwned ? references : [])]
}

/** Paths that a package's settings name, up to their first wildcard. They count only if they are in one other package. */
function hintsOf(file: TreeFile, facts: Facts): string[] {
  if (nameOf(file.path) === 'package.json') return facts.of(file, 'package').outside ?? []
  if (!isTsconfig(file.path)) return []
  const {outside = [], baseUrl = '.', paths = []} = facts.of(file, 'tsconfig')
  return [...outside, ...paths.flatMap(([, targets]) => targets.map(to => `${baseUrl}/${to.replace(/\*.*/s, '')}`))]
}

/** Whether a nested package, by its path from the one around it, is among that one's tests or examples. */
const isTestApp = (path: string): boolean => /^(tests?|e2e|examples?)\/|(^|\/)__tests__\//.test(path)

/** A package goes by its folder. Manifests of several languages in one folder make one package. */
export class Workspace {
  readonly members: Declared[]
  /** Equal for two trees in which every path has the same owner. */
  readonly layout: string
  /** The manifests that cannot be read, and so may hide a package. */
  readonly broken: Opaque[]
  private readonly byFolder: Map<string, Declared[]>
  /** By folder: the packages at it and below it. */
  private readonly below = new Map<string, string[]>()
  /** By owner: what its symbolic links, its scripts and its tsconfig files point to. */
  private readonly links = new Map<string | undefined, string[]>()

  /** `files` are the manifests, the tsconfig files, the symbolic links and the Go files of the tree, all loaded into `facts`. */
  constructor(files: readonly TreeFile[], facts: Facts) {
    const declared = [readNpm, readCargo, readGo].flatMap(read => read(files, facts))
    this.members = declared.filter(({isMember}) => isMember)
    this.byFolder = groupBy(declared, ({folder}) => folder)
    this.layout = JSON.stringify(this.members.map(({folder, owns}) => `${folder} ${owns?.source}`).sort())
    const add = <K>(lists: Map<K, string[]>, key: K, value: string): unknown =>
      lists.get(key)?.push(value) ?? lists.set(key, [value])
    for (const {folder, isMember} of declared)
      for (const above of isMember || !isFixture(`${folder}/`) ? upFrom(folder) : []) add(this.below, above, folder)
    for (const file of files) {
      const owner = this.ownerOf(file.path)
      for (const target of targetsOf(file, facts, owner !== undefined)) {
        const path = joinPath(folderOf(file.path), target)
        if (path !== undefined) add(this.links, owner, path)
      }
      for (const hint of owner === undefined ? [] : hintsOf(file, facts)) {
        const path = joinPath(folderOf(file.path), hint) ?? ''
        const other = this.ownerOf(`${path}/`)
        if (other !== undefined && other !== owner) add(this.links, owner, path)
      }
      for (const parent of isTsconfig(file.path) ? (facts.of(file, 'tsconfig').extends ?? []) : [])
        for (const {name, folder} of this.members)
          if (name && folder && isUnder(parent, name)) add(this.links, owner, folder)
    }
    this.broken = files.flatMap(file => {
      const kind = isFixture(file.path) || isRunnerConfig(file.path) ? undefined : kindOf(file)
      const why = kind && kind !== 'tsconfig' ? facts.of(file, kind).why : undefined
      return why ? {file: file.path, why} : []
    })
  }

  /** The folder of the nearest member that holds the path. A workspace's own files, such as its lock file, have none. */
  ownerOf(path: string): string | undefined {
    for (let folder = path; folder;) {
      folder = folderOf(folder)
      const members = this.byFolder.get(folder)?.filter(({isMember}) => isMember) ?? []
      if (members.length === 0) continue
      const rest = path.slice(folder ? folder.length + 1 : 0)
      if (members.some(({owns}) => owns?.test(rest)) || members.every(({owns}) => !owns)) return folder
    }
    return undefined
  }

  /** The members that a pattern names: by name, by folder, or by the last part of either. */
  find(pattern: string): string[] {
    const wanted = pattern.replace(/^\.\/(?=.)/, '').replace(/(?<=.)\/$/, '')
    const isNamed = ({folder, name = ''}: Declared): boolean =>
      [name, nameOf(name), folder || '.', nameOf(folder)].some(each => each && matchesName(wanted, each))
    return [...new Set(this.members.filter(isNamed).map(({folder}) => folder))]
  }

  closureOf(named: readonly string[]): PackageSet {
    const folders = new Set<string>()
    // By folder: whether its tests count too, as they do if the gate names it or a link leads to all of it.
    const wanted = new Map(named.map(folder => [folder, true]))
    const want = (folder: string, isWhole: boolean): void => {
      if (wanted.get(folder) === true || wanted.get(folder) === isWhole) return
      // It moves to the end, and so is visited again.
      wanted.delete(folder)
      wanted.set(folder, isWhole)
    }
    // All read a link that no package owns, and so all read what it points to.
    const reads = new Set(this.links.get(undefined))
    const opaque = new Map<string, Opaque>()
    for (const [folder, isWhole] of wanted) {
      folders.add(folder)
      const declared = this.byFolder.get(folder) ?? []
      const ownsPart = declared.some(({owns}) => owns) && !declared.some(({owns}) => owns === NO_FILES)
      // A package's folder is its own to read, with any package that is nested in it. Its users load none of its tests.
      for (const each of ownsPart ? [] : (this.below.get(folder) ?? []))
        if (isWhole || folder === '' || !isTestApp(each.slice(folder.length + 1))) want(each, isWhole)
      for (const path of declared.flatMap(each => each.needs))
        for (const each of this.packagesAt(path)) want(each, each !== path && isUnder(each, path))
      for (const path of this.links.get(folder) ?? [])
        for (const each of this.packagesAt(path)) want(each, isUnder(each, path))
      for (const each of declared) {
        for (const path of each.reads ?? []) reads.add(path)
        if (each.opaque) opaque.set(each.opaque.file, each.opaque)
      }
    }
    const above = new Set([...folders].flatMap(folder => upFrom(folderOf(folder))))
    return {named, folders, reads, above, opaque: [...opaque.values()]}
  }

  /** Whether these packages read a file that `owner` holds. */
  isReadBy({folders, reads, above}: PackageSet, path: string, owner: string): boolean {
    if (folders.has(owner) || (above.has(folderOf(path)) && !/\.(go|rs)$/.test(path))) return true
    return reads.size > 0 && upFrom(path).some(each => reads.has(each))
  }

  private packagesAt(path: string): string[] {
    const declared = this.byFolder.get(path)
    if (declared?.some(({isMember}) => isMember)) return [path]
    return [
      declared ? path : [],
      this.below.get(path) ?? [],
      this.ownerOf(path) ?? [],
      this.ownerOf(`${path}/`) ?? []
    ].flat()
  }
}
