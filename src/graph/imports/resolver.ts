/**
 * Resolves specifiers against a git tree. Node, TypeScript, bundlers and test runners each pick one file by their own
 * rules. Which tool runs is not known, so this returns every file that any of them might pick.
 */
import {isBuiltin} from 'node:module'
import {exports as resolveExports, imports as resolveImports} from 'resolve.exports'
import {folderOf, nameOf, pathIn, upFrom, type FileTree, type Folder} from '../../train/file-tree.js'
import {isInstalled, isScript, joinPath} from '../file-kinds.js'
import {splitSpecifier, withTypes, type Layout} from './layout.js'

/** A node of the graph that stands for all the sources of a package, from which its untracked output is built. */
export const SOURCES = '\0sources '

export const dependencyKey = (name: string): string => `\0${name}`

const IMPLIED = /(\.(ios|android|native|web))?(\.d)?\.([cm]?[jt]s|[jt]sx|json|node|vue|svelte)$/
const BUILD_FOLDER = /^(dist|build|lib|out|output|es|esm|cjs|umd|types|typings)([.-][\w-]+)?$/
const EXTERNAL = /^(node|bun|npm|jsr|data|https?|cloudflare):|^(vitest|@jest\/globals)(\/|$)/

const stemTables = new WeakMap<Folder, Map<string, string[]>>()

/** A folder's files by the name that imports them without an extension. */
function stemsOf(folder: Folder): Map<string, string[]> {
  let stems = stemTables.get(folder)
  if (stems) return stems
  stemTables.set(folder, (stems = new Map<string, string[]>()))
  for (const [name, {path}] of folder.files) {
    const stemsOfName = [name.replace(IMPLIED, ''), name.replace(/(\.d)?\.\w+$/, '')]
    for (const stem of IMPLIED.test(name) ? new Set(stemsOfName) : [])
      stems.set(stem, [...(stems.get(stem) ?? []), path])
  }
  return stems
}

function matchAlias(pattern: string, specifier: string): string | undefined {
  const [start = '', end] = pattern.split('*')
  if (end === undefined) return pattern === specifier ? '' : undefined
  const fits = specifier.length >= pattern.length - 1 && specifier.startsWith(start) && specifier.endsWith(end)
  return fits ? specifier.slice(start.length, specifier.length - end.length) : undefined
}

/** The library throws for a subpath that the map lacks. */
function mapped(resolve: typeof resolveExports | typeof resolveImports, maps: object, entry: string): string[] {
  try {
    return resolve({...maps, name: '\0'}, entry) ?? []
  } catch {
    return []
  }
}

export class Resolver {
  /**
   * The folders that have been consulted, and a `dependencyKey` for each outside package. What was found holds until one
   * of those changes. A folder with a closing slash stands for all below it too.
   */
  looked = new Set<string>()
  private readonly folders = new Map<string, Folder | undefined>()
  private folderNames: Set<string> | undefined
  /** The files of a folder mostly import the same things. */
  private readonly resolverIn = this.memoize(from => this.memoize(written => this.resolveAfresh(written, from)))

  constructor(
    private readonly files: FileTree,
    readonly layout: Layout
  ) {}

  folder(path: string): Folder | undefined {
    this.looked.add(path)
    if (!this.folders.has(path)) this.folders.set(path, this.files.folder(path))
    return this.folders.get(path)
  }

  /** Has `find` run once for each key. A repeated answer counts as having looked at the same folders. */
  memoize<T>(find: (key: string) => T): (key: string) => T {
    const answers = new Map<string, {value: T; looked: string[]}>()
    return key => {
      let answer = answers.get(key)
      if (!answer) {
        const outer = this.looked
        const looked = (this.looked = new Set())
        answers.set(key, (answer = {value: find(key), looked: [...looked]}))
        this.looked = outer
      }
      for (const each of answer.looked) this.looked.add(each)
      return answer.value
    }
  }

  /** Empty for a module from outside the tree. Undefined for one that cannot be followed. */
  resolve(written: string, from: string): readonly string[] | undefined {
    return this.resolverIn(from)(written)
  }

  private resolveAfresh(written: string, from: string): string[] | undefined {
    const specifier = written.replace(/(?<=.)\?.*/s, '')
    if (!/^\.\.?(\/|$)/.test(specifier)) return this.resolveBare(specifier, from)
    const path = joinPath(from, specifier)
    if (path === undefined) return undefined
    const found = /(^|\/)\.{0,2}$/.test(specifier) ? this.probeFolder(path) : this.probe(path)
    if (found.length > 0 || isInstalled(path)) return found
    const sources = this.sourcesOf(path)
    return sources.length > 0 ? [...sources, ...this.compiledFrom(path)] : undefined
  }

  /** The files that a path may mean: itself, with an extension, or as the TypeScript source of a `.js` file. */
  probeFile(path: string | undefined): string[] {
    const folder = path ? this.folder(folderOf(path)) : undefined
    if (!path || !folder) return []
    const name = nameOf(path)
    const compiled = /\.[cm]?jsx?$/.test(name) ? stemsOf(folder).get(name.replace(/\.\w+$/, '')) : undefined
    return [
      ...(folder.files.has(name) ? [path] : []),
      ...(stemsOf(folder).get(name) ?? []),
      ...(compiled?.filter(each => /\.([cm]?ts|[jt]sx)$/.test(each)) ?? [])
    ]
  }

  /** What a missing file is built from, if it lies where a package's output usually does. */
  sourcesOf(path: string): string[] {
    const home = this.layout.packageOf(folderOf(path))
    const [top = ''] = path.slice(home ? home.length + 1 : 0).split('/')
    if (home === undefined || !BUILD_FOLDER.test(top)) return []
    // In a folder that is tracked, a missing file is simply missing.
    return this.hasFiles(pathIn(home, top)) ? [] : [SOURCES + home]
  }

  /** Looks at a folder and all below it. */
  filesUnder(path: string): string[] {
    this.looked.add(`${path}/`)
    return this.files.filesUnder(path).map(file => file.path)
  }

  hasFiles(path: string): boolean {
    this.looked.add(`${path}/`)
    const hasAny = ({files, folders}: Folder): boolean => files.size > 0 || [...folders.values()].some(hasAny)
    const folder = this.files.folder(path)
    return folder !== undefined && hasAny(folder)
  }

  private probe(path: string | undefined): string[] {
    return path === undefined ? [] : [...this.probeFile(path), ...this.probeFolder(path)]
  }

  private probeFolder(path: string): string[] {
    const mains = (this.layout.manifestIn(path)?.mains ?? []).flatMap(main => this.entryOf(path, main))
    return [...mains, ...this.probeFile(pathIn(path, 'index'))]
  }

  /** An entry point that is not tracked is built from the package's sources. */
  private entryOf(folder: string, entry: string): string[] {
    const path = joinPath(folder, entry)
    if (path === undefined) return []
    const found = [...this.probeFile(path), ...this.probeFile(pathIn(path, 'index'))]
    // The `package.json` may be a stub that points into the output of the package around it.
    return found.length > 0
      ? found
      : [SOURCES + (this.layout.packageOf(folderOf(path)) ?? folder), ...this.compiledFrom(path)]
  }

  /** The script whose path matches that of a built file, as `src/a/b.ts` does `dist/esm/a/b.js`. */
  private compiledFrom(path: string): string[] {
    const home = this.layout.packageOf(folderOf(path)) ?? ''
    const names = path
      .slice(home ? home.length + 1 : 0)
      .replace(/(\.d)?\.[cm]?[jt]s$/, '')
      .split('/')
    while (BUILD_FOLDER.test(names.shift() ?? '') && names.length > 0) {
      const paths = [['src', ...names], names].map(each => pathIn(home, each.join('/')))
      const found = paths
        .flatMap(each => [each, `${each}/index`])
        .flatMap(each => this.probeFile(each))
        .filter(isScript)
      if (found.length > 0) return found
    }
    return []
  }

  private resolveBare(specifier: string, from: string): string[] | undefined {
    const {layout} = this
    const {paths, baseUrls} = layout.aliasesOf(from)
    const aliased = paths.flatMap(([pattern, targets]) => {
      const rest = matchAlias(pattern, specifier)
      return rest === undefined ? [] : targets.flatMap(target => this.probe(joinPath('', target.split('*').join(rest))))
    })
    const found = [...aliased, ...baseUrls.flatMap(base => this.probe(joinPath(base, specifier)))]
    const [name, subpath] = splitSpecifier(specifier)
    if (specifier.startsWith('#')) return this.resolvePrivate(specifier, from, found)
    const packages = layout.foldersOf(name, from)
    // An alias for a workspace package leads to its sources, and spares the guess at what its output is built from.
    const isToSources = (folder: string): boolean =>
      aliased.some(path => path.startsWith(`${folder}/`) && !/\.d\.[cm]?ts$/.test(path))
    found.push(...packages.filter(each => !isToSources(each)).flatMap(folder => this.resolveIn(folder, subpath)))
    if (found.length > 0 || isBuiltin(specifier) || EXTERNAL.test(specifier)) return found
    for (const each of withTypes(name)) this.looked.add(dependencyKey(each))
    if (layout.isDeclared(name, from)) return []
    // An undeclared name may be an installed package, and also a folder on the runner's module path.
    const local = upFrom(from).flatMap(each =>
      [each, pathIn(each, 'src')].flatMap(base => this.probe(joinPath(base, specifier)))
    )
    return layout.isLocked(name) && (local.length > 0 || !this.hasFolderNamed(name.replace(/^@|\/.*/g, '')))
      ? local
      : undefined
  }

  /** If so, a runner's alias may lead there. */
  private hasFolderNamed(name: string): boolean {
    this.looked.add('/')
    if (!this.folderNames) {
      const folders = new Set(this.files.filesUnder().map(({path}) => folderOf(path)))
      this.folderNames = new Set(
        [...folders].filter(folder => !isInstalled(folder)).flatMap(folder => folder.split('/'))
      )
    }
    return this.folderNames.has(name)
  }

  private resolveIn(folder: string, subpath: string): string[] {
    const {exports} = this.layout.manifestIn(folder) ?? {}
    const targets = exports ? mapped(resolveExports, {exports}, subpath ? `./${subpath}` : '.') : []
    const found = [
      ...targets.flatMap(target => this.entryOf(folder, target)),
      // Older tools ignore `exports`.
      ...(subpath ? this.probe(joinPath(folder, subpath)) : this.probeFolder(folder))
    ]
    return found.length > 0 ? found : [SOURCES + folder]
  }

  private resolvePrivate(specifier: string, from: string, found: string[]): string[] | undefined {
    const home = this.layout.packageOf(from) ?? ''
    const targets = mapped(resolveImports, {imports: this.layout.manifestIn(home)?.imports}, specifier)
    const resolved = targets.map(target => {
      if (target.startsWith('#')) return undefined
      return target.startsWith('.') ? this.entryOf(home, target) : this.resolveBare(target, home)
    })
    if (resolved.includes(undefined) || targets.length + found.length === 0) return undefined
    return [...found, ...resolved.flatMap(each => each ?? [])]
  }
}
