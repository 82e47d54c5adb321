/** Reads the files that declare packages and their dependencies. Each function throws if its text cannot be parsed. */
import {parse as parseToml} from 'smol-toml'
import stripJsonComments from 'strip-json-comments'
import {readYaml} from '../../text/yaml.js'
import type {CargoToml, GoMod, PackageJson, RunnerSettings, Scans, Tsconfig} from './model.js'
import {noteCommand, noteData} from './runner-settings.js'
import {compact, isRecord, recordOf, stringOf, stringsIn} from './values.js'

/** A version that may stand for a folder, or for a package of another name. */
const REDIRECT = /^(workspace:|file:|link:|portal:|npm:|\.\.?(\/|$))/

/** JSON that may have comments and trailing commas. */
export function parseJsonc(text: string): unknown {
  return JSON.parse(stripJsonComments(text, {trailingCommas: true}).trim() || '{}')
}

export function parseYaml(text: string): unknown {
  const {value, faults} = readYaml(text)
  if (faults[0]) throw new Error(faults[0].message)
  return value
}

function versionsIn(...tables: unknown[]): [string, string][] {
  const pairs = tables.flatMap(table => Object.entries(recordOf(table)))
  return pairs.map(([name, version]) => [name, typeof version === 'string' && REDIRECT.test(version) ? version : ''])
}

/** An override's key may be a selector, such as `a>b@1` or `a/b`, and npm nests them. */
function overridesIn(...tables: unknown[]): [string, string][] {
  const nested = tables.flatMap(table => Object.values(recordOf(table)).filter(isRecord))
  const own = versionsIn(...tables).filter(([, version]) => version)
  const named = own.map(([key, version]): [string, string] => [
    /(@[^/@>]+\/)?[^/@>]+(?=(@[^/>]*)?$)/.exec(key.slice(-300))?.[0] ?? key,
    version
  ])
  return nested.length > 0 ? [...named, ...overridesIn(...nested)] : named
}

/** Which conditions a tool sets is not known, so the targets of all are kept. */
function targetsOf(map: unknown, mark: '.' | '#'): Record<string, string[]> | undefined {
  if (map === undefined || map === null) return undefined
  const hasSubpaths = isRecord(map) && Object.keys(map).some(key => key.startsWith(mark))
  // The resolving library takes a key with `*` for a regular expression, which could be made to run for ever.
  const entries = Object.entries(hasSubpaths ? map : {'.': map}).filter(([key]) =>
    /^([^*]*|[\w#@./-]*\*[\w@./-]*)$/.test(key)
  )
  return Object.fromEntries(entries.map(([key, to]) => [key, stringsIn(to)]))
}

const outsideIn = (...values: unknown[]): string[] =>
  stringsIn(values).flatMap(text => text.match(/(?<![\w.])\.\.\/[\w@./-]*/g) ?? [])

export function scanPackageJson(text: string): PackageJson {
  const json = recordOf(parseJsonc(text))
  const runner: RunnerSettings = noteData({}, [json.jest, json.mocha, json.ava, json.babel])
  for (const [name, command] of Object.entries(recordOf(json.scripts)))
    if (name.includes('test') || /\b(jest|vitest|mocha|ava)\b|--test\b/.test(String(command)))
      noteCommand(runner, String(command))
  const {workspaces} = json
  return compact({
    name: stringOf(json.name),
    workspaces: stringsIn(isRecord(workspaces) ? workspaces.packages : workspaces),
    dependencies: versionsIn(json.dependencies, json.peerDependencies, json.optionalDependencies),
    devDependencies: versionsIn(json.devDependencies),
    overrides: overridesIn(json.overrides, json.resolutions, recordOf(json.pnpm).overrides),
    exports: targetsOf(json.exports, '.'),
    imports: targetsOf(json.imports, '#'),
    mains: stringsIn([
      json.main,
      json.module,
      json.browser,
      json['react-native'],
      json.source,
      json.types,
      json.typings
    ]),
    bins: stringsIn(json.bin),
    outside: outsideIn(json.scripts, json.main, json.types, json.bin, json.jest, json.mocha, json.ava, json.babel),
    runner
  })
}

export function scanPnpmWorkspace(text: string): PackageJson {
  const yaml = recordOf(parseYaml(text))
  return compact({
    workspaces: stringsIn(yaml.packages),
    overrides: overridesIn(yaml.overrides, yaml.catalog, yaml.catalogs)
  })
}

/** The names of the installed packages, in the lock file of npm, pnpm, Yarn or Bun. Parsing one whole is slow. */
export function scanLockFile(text: string): Scans['lock'] {
  const entry = /node_modules\/((?:@[\w.-]+\/)?[\w.-]+)": \{|(?:^ {0,2}["']?\/?|: \[")((?:@[\w.-]+\/)?\w[\w.-]*)@/gm
  return compact({names: [...new Set([...text.matchAll(entry)].map(([, npm, other]) => npm ?? other ?? ''))].sort()})
}

export function scanTsconfig(text: string): Tsconfig {
  const json = recordOf(parseJsonc(text))
  const {baseUrl, paths, types, typeRoots, rootDirs, jsxImportSource} = recordOf(json.compilerOptions)
  return compact({
    extends: stringsIn(json.extends),
    references: stringsIn(json.references),
    outside: outsideIn(json.include, json.files, types, typeRoots, rootDirs),
    jsxImportSource: stringOf(jsxImportSource),
    baseUrl: stringOf(baseUrl),
    paths: Object.entries(recordOf(paths)).map(([pattern, to]): [string, string[]] => [pattern, stringsIn(to)])
  })
}

/** Also reads `.cargo/config.toml`, which can hold patches. */
export function scanCargoToml(text: string): CargoToml {
  const toml = recordOf(parseToml(text, {integersAsBigInt: 'asNeeded'}))
  const own = recordOf(toml.package)
  const entriesOf = (table: unknown): [string, unknown][] => Object.entries(recordOf(table))
  const pathsOf = (items: unknown[]): string[] => items.flatMap(item => stringOf(recordOf(item).path) ?? [])
  const dependencies = [toml, ...Object.values(recordOf(toml.target))]
    .flatMap(entriesOf)
    .filter(([key]) => /^((dev|build)[-_])?dependencies$/.test(key))
    .flatMap(([, table]) => entriesOf(table))
  const targets = [toml.lib, toml.bin, toml.test, toml.bench, toml.example].flat()
  const patches = [toml.replace, ...Object.values(recordOf(toml.patch))].flatMap(table =>
    Object.values(recordOf(table))
  )
  const {members, exclude, dependencies: shared} = recordOf(toml.workspace)
  const paths = entriesOf(shared).flatMap(([name, to]) => pathsOf([to]).map((path): [string, string] => [name, path]))
  return compact({
    name: stringOf(own.name),
    workspace: isRecord(toml.workspace)
      ? {members: [...stringsIn(members), ...stringsIn(exclude).map(path => `!${path}/**`)], paths}
      : undefined,
    root: stringOf(own.workspace),
    paths: [...pathsOf([...dependencies.map(([, to]) => to), ...targets]), ...stringsIn(own.build)],
    inherited: dependencies.filter(([, to]) => recordOf(to).workspace === true).map(([name]) => name),
    patches: [...pathsOf(patches), ...stringsIn(toml.paths)]
  })
}

/** Reads `go.mod` and `go.work`: a directive a line, or a block of them in parentheses. */
export function scanGoMod(text: string): GoMod {
  const directives: string[][] = []
  let block: string | undefined
  for (const line of text.split('\n')) {
    const tokens = line.match(/\/\/.*|"(?:\\.|[^"\\])*"|`[^`]*`|[()]|=>|(?:(?!\/\/|=>)[^\s()])+/g) ?? []
    const words = tokens.filter(word => !word.startsWith('//')).map(word => word.replace(/^["`](.*)["`]$/, '$1'))
    if (words.at(-1) === '(') block = words[0]
    else if (words[0] === ')') block = undefined
    else if (words.length > 0) directives.push(block === undefined ? words : [block, ...words])
  }
  if (block !== undefined) throw new Error(`its block "${block}" is not closed`)
  const valuesOf = (verb: string, index: (words: string[]) => number = () => 1): string[] =>
    directives.filter(([first]) => first === verb).flatMap(words => words[index(words)] ?? [])
  const replacements = valuesOf('replace', words => words.indexOf('=>') + 1)
  const isFolder = (target: string): boolean => /^\.\.?([/\\]|$)/.test(target)
  return compact({
    name: valuesOf('module')[0],
    requires: valuesOf('require'),
    tools: valuesOf('tool'),
    replacements: replacements.filter(isFolder),
    uses: valuesOf('use')
  })
}

/** A Go file's imports are all its strings before the first declaration. */
export function scanGo(text: string): Scans['go'] {
  const imports: string[] = []
  for (const [, quoted, raw, keyword] of text.matchAll(
    /\/\/.*|\/\*[^]*?(?:\*\/|$)|"(.*?)"|`([^`]*)`|\b(func|type|var|const)\b/g
  )) {
    if (keyword) break
    imports.push(...stringsIn([quoted, raw]))
  }
  return compact({imports})
}
