/** What is kept of a blob once it has been parsed. It is JSON, depends on no other file, and omits what is empty. */

/** Stored scans of another version are discarded. Raise it with any change to what a scanner returns. */
export const SCAN_VERSION = 3

/** A file that the graph cannot follow, and why. */
export interface Opaque {
  file: string
  /** Completes a sentence that starts with the file's name. */
  why: string
}

interface Scan {
  /** Why the rest is incomplete, as in `Opaque`. */
  why?: string
}

/** What a file would tell a test runner, if it were that runner's configuration. */
export interface RunnerSettings {
  /** Setup files. Each must exist. */
  setups?: string[]
  /** Some setup file is named by a value that only running the file would give. */
  hasComputedSetup?: true
  /** Values that may name a module, such as those of `transform`. */
  plugins?: string[]
  /** The same, of `alias` and `moduleNameMapper`. */
  mapped?: string[]
  /** Those of them that can be written as a tsconfig's `paths`. */
  aliases?: [pattern: string, target: string][]
  /** Further configuration, such as a preset. */
  presets?: string[]
  /** Folders that the other values may be relative to. */
  roots?: string[]
}

/** The files in a folder, or at any depth below it, whose paths end so. `isRun`: they are started, not just read. */
export type FilePattern = [folder: string, ending: string, isDeep: boolean, isRun: boolean]

export interface Script extends Scan {
  imports?: string[]
  /** Those of them that only bring types, and so run no code. */
  types?: string[]
  /** Why running it may load more than `imports`, as in `Opaque`. */
  loadsMore?: string
  /** The imports of code that stands in a string, which may be run too. */
  quoted?: string[]
  /** Strings that may be paths, such as that of a worker or of a program to start. */
  mentions?: string[]
  /** What it reads or starts by listing a folder, by a glob or by a computed name. */
  patterns?: FilePattern[]
  runner?: RunnerSettings
}

export interface PackageJson extends Scan {
  name?: string
  workspaces?: string[]
  /** By name. The version is kept only if it may name a folder or another package. */
  dependencies?: [name: string, version: string][]
  devDependencies?: [name: string, version: string][]
  /** The versions of that sort in `overrides`, `resolutions` and catalogs. */
  overrides?: [name: string, version: string][]
  /** By subpath: its targets under all conditions. */
  exports?: Record<string, string[]>
  imports?: Record<string, string[]>
  mains?: string[]
  bins?: string[]
  /** The paths outside its folder that its scripts, its entry points and its runner's settings name. */
  outside?: string[]
  runner?: RunnerSettings
}

export interface CargoToml extends Scan {
  name?: string
  workspace?: {members: string[]; paths: [name: string, path: string][]}
  /** `package.workspace`. */
  root?: string
  /** Of dependencies and of targets. */
  paths?: string[]
  /** The dependencies with `workspace = true`. */
  inherited?: string[]
  /** The paths of crates that stand in for others anywhere in the build. */
  patches?: string[]
}

/** A `go.mod` or a `go.work`. */
export interface GoMod extends Scan {
  name?: string
  requires?: string[]
  /** The packages of `tool`. */
  tools?: string[]
  /** The folders of `replace`, and those of `use`. */
  replacements?: string[]
  uses?: string[]
}

export interface Tsconfig extends Scan {
  extends?: string[]
  references?: string[]
  /** The entries of `include`, `files`, `types`, `typeRoots` and `rootDirs` that are outside its folder. */
  outside?: string[]
  jsxImportSource?: string
  baseUrl?: string
  paths?: [pattern: string, targets: string[]][]
}

export interface Scans {
  js: Script
  ts: Script
  tsx: Script
  dts: Script
  json: Script
  yaml: Script
  toml: Script
  style: Scan & {hasIncludes?: true}
  package: PackageJson
  pnpm: PackageJson
  lock: Scan & {names?: string[]}
  tsconfig: Tsconfig
  cargo: CargoToml
  goMod: GoMod
  go: Scan & {imports?: string[]}
  link: Scan & {target?: string}
}

export type Kind = keyof Scans
