/** Finds the files that a test runner loads before the tests of a folder, from its configuration. */
import {folderOf, nameOf, pathIn, type FileTree} from '../../train/file-tree.js'
import type {Facts} from '../facts.js'
import {isRunnerConfig, joinPath, kindOf} from '../file-kinds.js'
import type {Opaque, RunnerSettings, Script} from '../scan/model.js'
import {splitSpecifier} from './layout.js'
import {SOURCES, type Resolver} from './resolver.js'

const CONFIGS_MAX = 200
const CONFIG_FOLDERS = ['', 'config', 'configs', '.config']
/** A runner reads these by default. Any other may be a base for others, whose paths mean nothing in its own folder. */
const DEFAULT_CONFIG = /^(package\.json|[a-z-]+\.config\.[a-z]+)$/
const MOCK_FOLDERS = ['', 'src/', 'test/', 'tests/', '__tests__/', 'src/__tests__/']
/** Create React App loads it without being told. */
const IMPLIED_SETUP = 'src/setupTests'

/** Collects for the configuration of one folder. */
export class RunnerSetup {
  readonly loaded = new Set<string>()
  /** What the configuration takes types from. */
  readonly typed = new Set<string>()
  opaque: Opaque | undefined
  private readonly seen = new Set<string>()

  constructor(
    private readonly home: string,
    private readonly tree: {files: FileTree; facts: Facts; resolver: Resolver}
  ) {}

  readFolder(): this {
    const {home, tree} = this
    const paths = CONFIG_FOLDERS.flatMap(name => [
      ...(tree.resolver.folder(joinPath(home, name) ?? '')?.files.values() ?? [])
    ])
      .map(({path}) => path)
      .filter(path => isRunnerConfig(path) || path === pathIn(home, 'package.json'))
    const isDefault = (path: string): boolean => folderOf(path) === home && DEFAULT_CONFIG.test(nameOf(path))
    for (const path of paths.filter(isDefault).sort()) this.readConfig(path, true)
    for (const path of paths.sort()) this.readConfig(path, false)
    if (!tree.resolver.layout.manifestIn(home)) return this
    // Mocks beside `node_modules` replace packages, with no call that asks for them.
    const mocks = MOCK_FOLDERS.flatMap(name => tree.resolver.filesUnder(pathIn(home, `${name}__mocks__`)))
    const hasOriginal = (mock: string): boolean => tree.resolver.probeFile(mock.replace('__mocks__/', '')).length > 0
    this.load([...tree.resolver.probeFile(pathIn(home, IMPLIED_SETUP)), ...mocks.filter(mock => !hasOriginal(mock))])
    return this
  }

  /** `file` is where the settings stand. With `isStrict`, a setup file that cannot be found makes the tests opaque. */
  readSettings(file: string, settings: RunnerSettings, isStrict: boolean): this {
    const {setups = [], plugins = [], mapped = [], presets = [], roots = []} = settings
    const own = [this.home, folderOf(file)]
    const bases = [...own, ...own.flatMap(base => roots.flatMap(root => joinPath(base, asPath(root)) ?? []))]
    if (settings.hasComputedSetup) this.opaque ??= {file, why: 'names a setup file by a value that is computed'}
    for (const value of setups) {
      const found = this.find(value, bases, true)
      if (!found && isStrict)
        this.opaque ??= {file, why: `names the setup file ${JSON.stringify(value)}, which cannot be found`}
      this.load(found ?? [])
    }
    for (const value of plugins) this.load(this.find(value, bases, false) ?? [])
    // An alias for a whole package matters only to the files that import it, which lead there by themselves.
    for (const value of mapped)
      this.load(this.find(value, bases, false)?.filter(path => !/\/src\/index\.\w+$/.test(path)) ?? [])
    for (const value of presets) {
      const [name, subpath] = splitSpecifier(value)
      const packages = this.tree.resolver.layout
        .foldersOf(name, this.home)
        .map(folder => joinPath(folder, subpath) ?? '')
      for (const folder of [...packages, ...bases.flatMap(base => joinPath(base, asPath(value)) ?? [])]) {
        const paths = [folder, pathIn(folder, 'jest-preset')].flatMap(path => this.tree.resolver.probeFile(path))
        for (const path of paths) this.readConfig(path, false)
      }
    }
    return this
  }

  /** Strings in a configuration are not followed as they are in code: most name what to include or to build. */
  private readConfig(path: string, isStrict: boolean): void {
    const {files, facts, resolver} = this.tree
    const file = files.file(path)
    const kind = file && kindOf(file)
    if (this.seen.has(path)) return
    // A configuration can import much of the application, whose own nodes follow that.
    const isOneOfMany = this.seen.size >= CONFIGS_MAX
    if (isOneOfMany || !(isRunnerConfig(path) || kind === 'package')) this.load([path])
    if (!file || !kind || (isOneOfMany && !isRunnerConfig(path))) return
    this.seen.add(path)
    resolver.folder(folderOf(path))
    const scan = facts.of(file, kind === 'link' ? 'js' : kind) as Script
    const why = scan.why ?? scan.loadsMore
    if (why) this.opaque ??= {file: path, why}
    for (const specifier of kind === 'package' ? [] : (scan.imports ?? [])) {
      const found = resolver.resolve(specifier, folderOf(path))
      if (!found) this.opaque ??= {file: path, why: cannotFollow(specifier)}
      for (const each of found ?? []) {
        if (scan.types?.includes(specifier)) this.typed.add(each)
        else if (each.startsWith(SOURCES)) this.load([each])
        else if (nameOf(each) !== 'package.json') this.readConfig(each, isStrict && isRunnerConfig(each))
      }
    }
    this.readSettings(path, scan.runner ?? {}, isStrict)
  }

  /** A value may be a path from any of the folders, or a package. Undefined if it is neither. */
  private find(value: string, bases: readonly string[], mayBeFolder: boolean): string[] | undefined {
    const {resolver} = this.tree
    const path = asPath(value)
    const results = bases.map(base => {
      const found = mayBeFolder ? resolver.resolve(`./${path}`, base) : resolver.probeFile(joinPath(base, path))
      return found?.length === 0 && !mayBeFolder ? undefined : found
    })
    if (!/^[./]/.test(path)) results.push(resolver.resolve(value, this.home))
    return results.some(Boolean) ? results.flatMap(found => found ?? []) : undefined
  }

  private load(paths: readonly string[]): void {
    for (const path of paths) this.loaded.add(path)
  }
}

const asPath = (value: string): string => value.replace(/^<rootDir>\/?/, './')

export function cannotFollow(specifier: string): string {
  const what = specifier.startsWith('.') ? 'is not in the tree' : 'is neither in the tree nor a declared dependency'
  return `imports ${JSON.stringify(specifier)}, which ${what}`
}
