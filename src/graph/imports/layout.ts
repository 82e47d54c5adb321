/** The settings of a tree that decide what a bare specifier means: its packages, lock files, tsconfig files and runners' aliases. */
import {folderOf, nameOf, pathIn, upFrom, type FileTree, type TreeFile} from '../../train/file-tree.js'
import type {Facts} from '../facts.js'
import {isRunnerConfig, isTsconfig, joinPath, kindOf} from '../file-kinds.js'
import {aliasOfVersion, folderOfVersion} from '../packages/npm.js'
import type {Workspace} from '../packages/workspace.js'
import type {Opaque, PackageJson, Script, Tsconfig} from '../scan/model.js'

/** What the tsconfig files and the runners' settings of a folder and above it say. Which of them a tool obeys is not known, so all count. */
export interface Aliases {
  /** The targets are paths from the root. */
  paths: [pattern: string, targets: string[]][]
  baseUrls: string[]
  /** What JSX imports without saying so. */
  jsxRuntimes: string[]
  opaque?: Opaque
}

/** Splits `@scope/name/a/b` into the package's name and the rest. */
export function splitSpecifier(specifier: string): [name: string, subpath: string] {
  const [, name = '', subpath = ''] = /^((?:@[^/]*\/)?[^/]*)\/?(.*)$/s.exec(specifier) ?? []
  return [name, subpath]
}

/** A package's name, and that of its types. */
export const withTypes = (name: string): string[] => [name, `@types/${name.replace(/^@(.*)\//, '$1__')}`]

export class Layout {
  /** The files that a tsconfig extends, whatever their names. */
  readonly extended = new Set<string>()
  /** Those, and the paths at which one was looked for. */
  readonly sought = new Set<string>()
  private readonly manifests = new Map<string, PackageJson>()
  private readonly members = new Map<string, string[]>()
  private readonly tsconfigs = new Map<string, TreeFile[]>()
  /** By the folder of the configuration. The targets are relative. */
  private readonly mappings = new Map<string, [pattern: string, target: string][]>()
  private readonly locks: TreeFile[] = []
  private readonly aliases = new Map<string, Aliases>()
  private locked: Set<string> | undefined

  private constructor(
    private readonly files: FileTree,
    private readonly facts: Facts
  ) {}

  /** `settings` are the tree's manifests, lock files, tsconfig files and runners' settings, all loaded into `facts`. */
  static async read(
    files: FileTree,
    settings: readonly TreeFile[],
    workspace: Workspace,
    facts: Facts
  ): Promise<Layout> {
    const layout = new Layout(files, facts)
    const add = <T>(lists: Map<string, T[]>, key: string, value: T): unknown =>
      lists.get(key)?.push(value) ?? lists.set(key, [value])
    for (const file of settings) {
      if (nameOf(file.path) === 'package.json') layout.manifests.set(folderOf(file.path), facts.of(file, 'package'))
      if (isTsconfig(file.path)) add(layout.tsconfigs, folderOf(file.path), file)
      const kind = kindOf(file)
      if (kind === 'lock') layout.locks.push(file)
      if (!kind || (kind !== 'package' && !isRunnerConfig(file.path))) continue
      const {aliases = [], roots = []} = (facts.of(file, kind) as Script).runner ?? {}
      for (const root of ['.', ...roots])
        for (const [pattern, to] of aliases) add(layout.mappings, folderOf(file.path), [pattern, `${root}/${to}`])
    }
    for (const folder of new Set(workspace.members.map(each => each.folder))) {
      const name = layout.manifests.get(folder)?.name
      if (name) add(layout.members, name, folder)
    }
    for (let next = [...layout.tsconfigs.values()].flat(); next.length > 0;) {
      const parents = next.flatMap(file => layout.parentsOf(file))
      next = parents.filter(({path}) => layout.extended.size < layout.extended.add(path).size)
      await facts.load(next, 'tsconfig')
    }
    return layout
  }

  manifestIn(folder: string): PackageJson | undefined {
    return this.manifests.get(folder)
  }

  /** The folder of the nearest `package.json`. */
  packageOf(folder: string): string | undefined {
    return upFrom(folder).find(each => this.manifests.has(each))
  }

  /** The folders in the tree that a package's name may stand for, in a file of the folder `from`. */
  foldersOf(name: string, from: string): string[] {
    const folders = [...(this.members.get(name) ?? [])]
    for (const folder of upFrom(from)) {
      const manifest = this.manifests.get(folder)
      if (manifest?.name === name && manifest.exports) folders.push(folder)
      for (const version of manifest ? versionsOf(manifest, name) : []) {
        const linked = folderOfVersion(folder, version)
        if (linked !== undefined && !/\.(tgz|tar(\.gz)?)$/.test(linked)) folders.push(linked)
        folders.push(...(this.members.get(aliasOfVersion(version) ?? '') ?? []))
      }
    }
    return [...new Set(folders)]
  }

  /** Whether a `package.json` at or above the folder takes the package, or its types, from outside the tree. */
  isDeclared(name: string, from: string): boolean {
    const names = withTypes(name)
    const versions = upFrom(from).flatMap(folder => names.flatMap(each => versionsOf(this.manifests.get(folder), each)))
    return versions.length > 0 && !versions.some(version => version.startsWith('workspace:'))
  }

  /** The members that offer programs, by name and folder. */
  get programs(): [name: string, folder: string][] {
    return [...this.members].flatMap(([name, folders]) =>
      folders.filter(folder => this.manifests.get(folder)?.bins).map((folder): [string, string] => [name, folder])
    )
  }

  /** Whether a `package.json` at or above the folder lists the package, in any version. */
  isListed(name: string, from: string): boolean {
    return upFrom(from).some(folder => versionsOf(this.manifests.get(folder), name).length > 0)
  }

  /** Whether the package is installed all the same, as a dependency of some other. */
  isLocked(name: string): boolean {
    return this.lockedNames().has(name)
  }

  /** The packages from outside that have come or gone. Undefined if anything else differs too. */
  namesChangedSince(earlier: Layout): string[] | undefined {
    if (this.describe() !== earlier.describe()) return undefined
    const differing = (one: Set<string>, other: Set<string>): string[] =>
      [...one, ...other].filter(name => one.has(name) !== other.has(name))
    const namesOf = ({dependencies = [], devDependencies = []}: PackageJson = {}): Set<string> =>
      new Set([...dependencies, ...devDependencies].map(([name]) => name))
    const declared = [...this.manifests].flatMap(([folder, now]) => {
      const before = earlier.manifests.get(folder)
      return now === before ? [] : differing(namesOf(now), namesOf(before))
    })
    return [...declared, ...differing(this.lockedNames(), earlier.lockedNames())]
  }

  aliasesOf(folder: string): Aliases {
    let aliases = this.aliases.get(folder)
    if (aliases) return aliases
    const outer = folder ? this.aliasesOf(folderOf(folder)) : {paths: [], baseUrls: [], jsxRuntimes: []}
    const all: Aliases[] = [
      ...(this.tsconfigs.get(folder) ?? []).map(file => this.readAliases(file)),
      this.mappedAt(folder),
      outer
    ]
    const paths = new Map(all.flatMap(each => each.paths).map(each => [JSON.stringify(each), each]))
    const baseUrls = new Set(all.flatMap(each => each.baseUrls))
    const jsxRuntimes = [...new Set(all.flatMap(each => each.jsxRuntimes))]
    aliases = {
      paths: [...paths.values()],
      baseUrls: [...baseUrls],
      jsxRuntimes,
      opaque: all.find(each => each.opaque)?.opaque
    }
    this.aliases.set(folder, aliases)
    return aliases
  }

  /** A runner's settings may be a base for those of the packages below, and then start from each of those. */
  private mappedAt(folder: string): Aliases {
    const isRoot = this.manifests.has(folder) || this.mappings.has(folder)
    const mappings = isRoot ? upFrom(folder).flatMap(each => this.mappings.get(each) ?? []) : []
    return {
      paths: mappings.map(([pattern, to]) => [pattern, [joinPath(folder, to) ?? []].flat()]),
      baseUrls: [],
      jsxRuntimes: []
    }
  }

  private lockedNames(): Set<string> {
    return (this.locked ??= new Set(this.locks.flatMap(file => this.facts.of(file, 'lock').names ?? [])))
  }

  /** All that resolution depends on, but for the names of the packages from outside. */
  private describe(): string {
    const inTree = (list: [string, string][] = []): unknown => list.filter(([, version]) => version)
    const manifests = [...this.manifests].map(([folder, {dependencies, devDependencies, ...rest}]) => [
      folder,
      [rest, inTree(dependencies), inTree(devDependencies)]
    ])
    const extended = [...this.extended].flatMap(path => this.files.file(path) ?? [])
    const tsconfigs = [...this.tsconfigs.values(), extended]
      .flat()
      .map(file => [file.path, this.facts.of(file, 'tsconfig')])
    return JSON.stringify([manifests, [...this.members], tsconfigs, [...this.mappings]])
  }

  /** A parent that is not in the tree is left out. An alias that it defines then cannot be followed, and says so. */
  private parentsOf(file: TreeFile): TreeFile[] {
    const from = folderOf(file.path)
    return (this.facts.of(file, 'tsconfig').extends ?? []).toReversed().flatMap(specifier => {
      const [name, subpath] = splitSpecifier(specifier)
      const paths = specifier.startsWith('.')
        ? [joinPath(from, specifier)]
        : this.foldersOf(name, from).flatMap(folder => {
            const exported = this.manifests.get(folder)?.exports?.[subpath ? `./${subpath}` : '.'] ?? []
            return [...exported, subpath].map(each => joinPath(folder, each))
          })
      const candidates = paths.flatMap(path =>
        path === undefined ? [] : [path, `${path}.json`, pathIn(path, 'tsconfig.json')]
      )
      for (const path of candidates) this.sought.add(path)
      return candidates.flatMap(path => (path.endsWith('.json') && this.files.file(path)) || [])
    })
  }

  private readAliases(config: TreeFile): Aliases {
    const chain = new Map<string, Tsconfig>()
    const visit = (file: TreeFile): void => {
      if (chain.has(file.path)) return
      chain.set(file.path, this.facts.of(file, 'tsconfig'))
      this.parentsOf(file).forEach(visit)
    }
    visit(config)
    const first = (key: keyof Tsconfig): [string, Tsconfig] =>
      [...chain].find(([, each]) => each[key] !== undefined) ?? ['', {}]
    const place = (folder: string, path: string): string | undefined =>
      path.startsWith('${configDir}') ? joinPath(folderOf(config.path), `.${path.slice(12)}`) : joinPath(folder, path)
    const [[baseFile, {baseUrl}], [pathsFile, {paths = []}], [file, {why}]] = [
      first('baseUrl'),
      first('paths'),
      first('why')
    ]
    const [, {jsxImportSource}] = first('jsxImportSource')
    const base = baseUrl === undefined ? undefined : place(folderOf(baseFile), baseUrl)
    return {
      paths: paths.map(([pattern, targets]) => [
        pattern,
        targets.flatMap(to => place(base ?? folderOf(pathsFile), to) ?? [])
      ]),
      baseUrls: base === undefined ? [] : [base],
      jsxRuntimes: jsxImportSource ? [`${jsxImportSource}/jsx-runtime`, `${jsxImportSource}/jsx-dev-runtime`] : [],
      opaque: why ? {file, why} : undefined
    }
  }
}

const versionTables = new WeakMap<PackageJson, Map<string, string[]>>()

function versionsOf(manifest: PackageJson | undefined, name: string): string[] {
  if (!manifest) return []
  let table = versionTables.get(manifest)
  if (!table) {
    versionTables.set(manifest, (table = new Map<string, string[]>()))
    const {dependencies = [], devDependencies = [], overrides = []} = manifest
    for (const [each, version] of [...dependencies, ...devDependencies, ...overrides])
      table.set(each, [...(table.get(each) ?? []), version])
  }
  return table.get(name) ?? []
}
