/** Works out the edges of one node of the import graph. A node is a file, or a group of files that is read as a whole. */
import {POLICY_PATH} from '../../policy/policy.js'
import {folderOf, nameOf, pathIn, upFrom, type FileTree} from '../../train/file-tree.js'
import type {Facts} from '../facts.js'
import * as kinds from '../file-kinds.js'
import type {FilePattern, Opaque, Script} from '../scan/model.js'
import {noteCommand} from '../scan/runner-settings.js'
import type {Layout} from './layout.js'
import {dependencyKey, Resolver, SOURCES} from './resolver.js'
import {cannotFollow, RunnerSetup} from './runner-setup.js'

const SETUP = '\0setup '
const COMMAND = '\0command '
const STYLES = '\0styles '
const NOT_BUILT = /^(tests?|e2e|bench\w*|examples?|docs?|scripts|stories|\.[^/]+)\/|(^|\/)__\w+__\/|\.stories\./
/** Such a test exercises an application that it does not import. */
const DRIVES_BROWSER =
  /^(@playwright\/test|(playwright|puppeteer)(-core)?|cypress|selenium-webdriver|webdriverio|@wdio\/globals)$/
const STARTS_PROCESSES = /^(node:)?child_process$|^(execa|cross-spawn|tinyexec|nano-spawn|zx|shelljs)$/

/** What the test runner loads for a test, and what the flags of a gate's command load. */
export const setupNode = (test: string): string => SETUP + folderOf(test)
export const commandNode = (command: string): string => COMMAND + command
export const isFileNode = (node: string): boolean => !node.startsWith('\0')

export interface Edges {
  imports: string[]
  /** What it may read in some other way. Unlike an import, that does not show how else the file is used. */
  uses: string[]
  /** Those of both that only give it types, and that it does not run. */
  types: string[]
  opaque?: Opaque
  /** A doubt that holds only if the file is run. */
  opaqueIfRun?: Opaque
  /** As `Resolver.looked`. */
  looked: string[]
}

/** The nodes whose code may run when this one's does. */
export const runBy = ({imports, uses, types}: Edges): string[] =>
  [...imports, ...uses].filter(each => !types.includes(each))

type Found = Partial<Omit<Edges, 'looked'>>

export class EdgeFinder {
  private readonly resolver: Resolver
  private readonly startsProcesses: (node: string) => boolean
  private readonly hasRunnerFolders: (folder: string) => boolean

  constructor(
    private readonly files: FileTree,
    private readonly facts: Facts,
    layout: Layout
  ) {
    const resolver = (this.resolver = new Resolver(files, layout))
    this.startsProcesses = resolver.memoize(node => this.importsProcessLibrary(node))
    this.hasRunnerFolders = resolver.memoize(folder =>
      ['__snapshots__', '__mocks__'].some(name => resolver.folder(pathIn(folder, name)))
    )
  }

  edgesOf(node: string): Edges {
    const looked = (this.resolver.looked = new Set())
    const {imports = [], uses = [], types = [], ...doubts} = isFileNode(node) ? this.ofFile(node) : this.ofGroup(node)
    return {
      imports: [...new Set(imports)].sort(),
      uses: [...new Set(uses)].sort(),
      types,
      ...doubts,
      looked: [...looked]
    }
  }

  private ofGroup(node: string): Found {
    const {files, facts, resolver} = this
    const rest = node.slice(node.indexOf(' ') + 1)
    if (node === STYLES)
      return {
        uses: resolver.filesUnder('').filter(path => /\.(p?css|s[ac]ss|less|styl|svg|png|jpe?g|gif|webp)$/.test(path))
      }
    if (node.startsWith(SOURCES)) return {uses: this.sourcesIn(rest)}
    const isSetup = node.startsWith(SETUP)
    const setup = new RunnerSetup(isSetup ? rest : '', {files, facts, resolver})
    const {loaded, typed, opaque} = isSetup
      ? setup.readFolder()
      : setup.readSettings(POLICY_PATH, noteCommand({}, rest), false)
    const outer = isSetup && rest ? [SETUP + folderOf(rest)] : []
    return {uses: [...loaded, ...typed, ...outer], types: [...typed].filter(each => !loaded.has(each)), opaque}
  }

  /** A package's code, less its tests, its settings, its tools and the packages that are nested in it. */
  private sourcesIn(home: string): string[] {
    const {resolver} = this
    return resolver.filesUnder(home).filter(path => {
      const own = path.slice(home ? home.length + 1 : 0)
      const isSource = kinds.isImportable(own) || this.mayLinkSources(path)
      const isBuilt = isSource && !kinds.isTest(own) && !kinds.isInstalled(own) && !NOT_BUILT.test(own)
      return isBuilt && (own.startsWith('src/') || resolver.layout.packageOf(folderOf(path)) === home)
    })
  }

  /** Whether it is a link with the name of a folder, unlike `README.md` or `LICENSE`. */
  private mayLinkSources(path: string): boolean {
    return /^[^.]*[a-z][^.]*$/.test(nameOf(path)) && this.files.file(path)?.mode === kinds.SYMLINK
  }

  private ofFile(path: string): Found {
    const {resolver} = this
    const from = folderOf(path)
    const file = resolver.folder(from)?.files.get(nameOf(path))
    const giveUp = (why: string): Found => ({opaque: {file: path, why}})
    if (!file || kinds.isInstalled(path)) return {}
    if (file.mode === kinds.SYMLINK) return giveUp('is a symbolic link')
    if (kinds.isComponent(path)) return giveUp('is in a language whose imports are not read')
    const kind = kinds.kindOf(file)
    if (kind === 'style') {
      const {hasIncludes, why} = this.facts.of(file, kind)
      return {uses: hasIncludes || why ? [STYLES] : []}
    }
    if (!kind || !kinds.isScript(path)) return {}
    return this.ofScript(path, this.facts.of(file, kind) as Script)
  }

  private ofScript(path: string, scan: Script): Found {
    const {resolver} = this
    const from = folderOf(path)
    const {imports: specifiers = [], types = [], quoted = [], mentions = [], patterns = []} = scan
    const aliases = resolver.layout.aliasesOf(from)
    let opaque = scan.why ? {file: path, why: scan.why} : aliases.opaque
    let {loadsMore} = scan
    if (/\.cy\.\w+$/.test(path) || specifiers.some(each => DRIVES_BROWSER.test(each)))
      loadsMore ??= 'drives a browser, and so may test code that it does not import'
    const doubt = (targets: readonly string[], verb: string): void => {
      const program = targets.filter(isFileNode).find(kinds.mayBeProgram)
      if (program) loadsMore ??= `${verb} ${JSON.stringify(program)}, whose imports are not read`
    }
    const follow = (specifier: string): readonly string[] => {
      const targets = resolver.resolve(specifier, from)
      if (!targets) opaque ??= {file: path, why: cannotFollow(specifier)}
      // A query, such as `?raw`, asks for a file as data.
      if (!specifier.includes('?')) doubt(targets ?? [], 'imports')
      return targets ?? []
    }
    const loaded = specifiers.filter(each => !types.includes(each)).flatMap(follow)
    const typed = types.flatMap(follow)
    const found = [...loaded, ...typed]
    const beside = (folder: string, name: string): string[] => resolver.probeFile(pathIn(pathIn(from, folder), name))
    const snapshots = this.hasRunnerFolders(from)
      ? [...beside('__snapshots__', `${nameOf(path)}.snap`), ...beside('__mocks__', nameOf(path).replace(/\.\w+$/, ''))]
      : []
    const named = [
      ...mentions.flatMap(each => this.mentioned(each, from)),
      ...patterns.flatMap(each => this.matched(each, from))
    ]
    const mayStart = [path, ...loaded].some(each => this.startsProcesses(each))
    if (mayStart) doubt(named, 'may start')
    const implied = /\.(js|[jt]sx)$/.test(path) ? aliases.jsxRuntimes : []
    const uses = [
      ...[...quoted, ...implied].flatMap(specifier => resolver.resolve(specifier, from) ?? []),
      ...named,
      ...(mayStart ? this.programsOf(from) : [])
    ]
    return {
      imports: [...found.filter(isFileNode), ...snapshots],
      uses: [...found.filter(each => !isFileNode(each)), ...uses],
      types: typed.filter(each => ![loaded, snapshots, uses].some(run => run.includes(each))),
      opaque,
      opaqueIfRun: loadsMore ? {file: path, why: loadsMore} : undefined
    }
  }

  private importsProcessLibrary(node: string): boolean {
    const file =
      isFileNode(node) && kinds.isScript(node)
        ? this.resolver.folder(folderOf(node))?.files.get(nameOf(node))
        : undefined
    const kind = file && kinds.kindOf(file)
    const {imports = []} = kind ? (this.facts.of(file, kind) as Script) : {}
    return imports.some(each => STARTS_PROCESSES.test(each))
  }

  /** A path may be relative to the file or to a working folder, which is taken to be any folder above it. */
  private mentioned(mention: string, from: string): string[] {
    const {resolver} = this
    const bases = mention.includes('/') ? upFrom(from) : [from, resolver.layout.packageOf(from) ?? '']
    const paths = bases.flatMap(base => kinds.joinPath(base, mention) ?? [])
    const index = mention.startsWith('.') ? resolver.probeFile(kinds.joinPath(from, `${mention}/index`)) : []
    const found = [...paths.flatMap(path => resolver.probeFile(path)), ...index].filter(path => !kinds.isConfig(path))
    if (found.length > 0 || !kinds.isScript(mention)) return found
    return paths.flatMap(path => resolver.sourcesOf(path)).slice(0, 1)
  }

  /** Only what imports could explain is listed. The rest is read by every gate as it is, but a fixture that is run has imports. */
  private matched([folder, ending, isDeep, isRun]: FilePattern, from: string): string[] {
    return (/\w/.test(folder) ? upFrom(from) : [from])
      .flatMap(base => kinds.joinPath(base, folder) ?? [])
      .flatMap(top => this.resolver.filesUnder(top).filter(path => isDeep || folderOf(path) === top))
      .filter(path => path.endsWith(ending) && (kinds.isImportable(path) || (isRun && kinds.isScript(path))))
  }

  /** A file that starts processes, itself or through a helper, may start those that its package offers, and those of the members that it lists. */
  private programsOf(from: string): string[] {
    const {resolver} = this
    const {layout} = resolver
    const homes = [layout.packageOf(from) ?? '']
    for (const [name, folder] of layout.programs) {
      resolver.looked.add(dependencyKey(name))
      if (layout.isListed(name, from)) homes.push(folder)
    }
    return homes.flatMap(home =>
      (layout.manifestIn(home)?.bins ?? []).flatMap(bin => {
        const found = resolver.probeFile(kinds.joinPath(home, bin))
        return found.length > 0 ? found : [SOURCES + home]
      })
    )
  }
}
