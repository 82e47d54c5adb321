/** Tells from its path what a file is to the dependency graph. */
import {nameOf, type TreeFile} from '../train/file-tree.js'
import type {Kind} from './scan/model.js'

export const SYMLINK = '120000'
const SUBMODULE = '160000'

const MANIFESTS = new Map<string, Kind>([
  ['package.json', 'package'],
  ['pnpm-workspace.yaml', 'pnpm'],
  ['Cargo.toml', 'cargo'],
  ['go.mod', 'goMod'],
  ['go.work', 'goMod'],
  ...['package-lock.json', 'npm-shrinkwrap.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock'].map(
    (name): [string, Kind] => [name, 'lock']
  )
])
const RUNNERS = 'jest|vitest|vite|ava|karma|babel|web-test-runner'
const RUNNER_CONFIG = new RegExp(
  `^((${RUNNERS})([.-][\\w-]+)*[.-](config|conf|workspace|preset)(\\.[\\w-]+)*\\.([cm]?[jt]s|json)|jest[\\w.-]*\\.json|` +
    '\\.(mocharc|babelrc)\\.([cm]?js|jsonc?|ya?ml)|\\.babelrc|bunfig\\.toml)$'
)

export const isScript = (path: string): boolean => /\.([cm]?[jt]s|[jt]sx)$|(^|\/)bin\/[^./]+$/.test(path)
export const isStylesheet = (path: string): boolean => /\.(p?css|s[ac]ss|less|styl)$/.test(path)
export const isTsconfig = (path: string): boolean => /^[jt]sconfig([.-].*)?\.json$/.test(nameOf(path))
export const isRunnerConfig = (path: string): boolean => RUNNER_CONFIG.test(nameOf(path))
export const isTest = (path: string): boolean => /[.-](test|spec)\.[cm]?[jt]sx?$/.test(path)
export const isFixture = (path: string): boolean => /(^|\/)(_*fixtures?_*|testdata)\//.test(path)
/** A workspace in such a folder is data for some other package. */
export const isSample = (folder: string): boolean =>
  isFixture(`${folder}/`) || /(^|\/)_*templates?_*(\/|$)/.test(folder)
export const isInstalled = (path: string): boolean => /(^|\/)node_modules(\/|$)/.test(path)

/** These hold imports, in a language that is not parsed here. */
export const isComponent = (path: string): boolean => /\.(vue|svelte|astro|mdx|marko|coffee|g[jt]s|res|elm)$/.test(path)

/** A shell script, or a name such as `tool`, unlike `LICENSE`. It may load any code, in ways that are not parsed here. */
export const mayBeProgram = (path: string): boolean => /\.(ba)?sh$|(^|\/)[a-z][^./]*$/.test(path) && !isScript(path)

/** Tools find such a file by its name, so to be imported is not its only use. */
export function isConfig(path: string): boolean {
  const name = nameOf(path)
  return MANIFESTS.has(name) || isTsconfig(name) || isRunnerConfig(name) || /^\.|\.config\.[cm]?[jt]s$/.test(name)
}

/** Whether imports are taken to show all who read the file. A template can include another, so it is not among them. */
export function isImportable(path: string): boolean {
  const isModule = isScript(path) || isStylesheet(path) || isComponent(path)
  return (isModule || /\.(json|snap|svg|png|jpe?g|gif|webp)$/.test(path)) && !isConfig(path) && !isFixture(path)
}

/** How a file is scanned, if at all. */
export function kindOf({path, mode}: TreeFile): Kind | undefined {
  if (mode === SUBMODULE || isInstalled(path)) return undefined
  if (mode === SYMLINK) return 'link'
  if (/\.d\.[cm]?ts$/.test(path)) return 'dts'
  if (isScript(path)) return path.endsWith('.tsx') ? 'tsx' : /\.[cm]?ts$/.test(path) ? 'ts' : 'js'
  if (path.endsWith('.go')) return 'go'
  if (isStylesheet(path)) return 'style'
  if (isTsconfig(path)) return 'tsconfig'
  if (isRunnerConfig(path)) return /\.ya?ml$/.test(path) ? 'yaml' : path.endsWith('.toml') ? 'toml' : 'json'
  return /(^|\/)\.cargo\/config(\.toml)?$/.test(path) ? 'cargo' : MANIFESTS.get(nameOf(path))
}

/** Resolves a relative path against a folder of the tree. Undefined if it leads out of the tree. */
export function joinPath(folder: string, relative: string): string | undefined {
  if (relative.startsWith('/')) return undefined
  const names = folder ? folder.split('/') : []
  for (const name of relative.split(/[/\\]/)) {
    if (name === '..' && names.pop() === undefined) return undefined
    if (name !== '..' && name !== '.' && name !== '') names.push(name)
  }
  return names.join('/')
}

export const isUnder = (path: string, folder: string): boolean =>
  folder === '' || path === folder || path.startsWith(`${folder}/`)
