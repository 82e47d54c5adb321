/** Finds the ways by which a gate may read another checkout's code in place of the code that it is to test. */
import {execFile} from 'node:child_process'
import {existsSync} from 'node:fs'
import {readdir, readFile, realpath, stat} from 'node:fs/promises'
import {basename, delimiter, dirname, isAbsolute, join, relative} from 'node:path'
import {promisify} from 'node:util'
import {isWithin} from './files.js'

const FOLDERS_MAX = 5000
const SEARCH_PATHS = ['PYTHONPATH', 'NODE_PATH', 'RUBYLIB', 'PERL5LIB']
const PYTHON_PROJECT = ['pyproject.toml', 'setup.py', 'setup.cfg']
const SITE_FOLDERS = 'import site; print(*site.getsitepackages(), site.getusersitepackages(), sep="\\n")'
const EDITABLE = /\.(pth|egg-link)$|^__editable__.*\.py$/
/** An absolute path in a command: in quotes, or as a word. */
const NAMED_PATH = /(?<=')\/[^']+|(?<=")\/[^"]+|(?<=^|[\s=:(;&|])\/[^\s'":;&|<>()]+/g
/** What is installed there is looked at by itself, or is not the project's code. */
const INSTALLED = /\/(\.git|node_modules|\.?venv)(\/|$)/

export interface Leak {
  /** A link in the gate's tree, the file of an editable install, an environment variable, or the command. */
  source: string
  target: string
}

export interface Surroundings {
  folder: string
  /** The user's work trees. */
  checkouts: readonly string[]
  env: NodeJS.ProcessEnv
  /** The gate's commands. They may name a Python environment, or a checkout. */
  script: string
}

const real = (path: string): Promise<string> => realpath(path).catch(() => path)
const namesOrNone = (folder: string): Promise<string[]> => readdir(folder).catch(() => [])

/** The tree's links and its folders of Python packages, shallowest first. It does not look inside installed packages. */
async function survey(root: string): Promise<{links: string[]; sites: string[]}> {
  const [folders, links, sites]: [string[], string[], string[]] = [[root], [], []]
  for (const folder of folders) {
    const isSite = basename(folder) === 'site-packages'
    const holdsPackages = isSite || /\/node_modules(\/@[^/]+)?$/.test(folder)
    if (isSite) sites.push(folder)
    for (const entry of await readdir(folder, {withFileTypes: true}).catch(() => [])) {
      const isOpen = holdsPackages ? entry.name.startsWith('@') : entry.name !== '.git'
      if (entry.isSymbolicLink()) links.push(join(folder, entry.name))
      else if (entry.isDirectory() && isOpen && folders.length < FOLDERS_MAX) folders.push(join(folder, entry.name))
    }
  }
  return {links, sites}
}

/** The folders of Python packages outside the tree that the gate is likely to use. */
async function outerSites({folder, env, script}: Surroundings): Promise<string[]> {
  const named = [...script.matchAll(/(\/[^\s'":=]+)\/bin\b/g)].map(([, prefix]) => prefix)
  const onPath = (env.PATH ?? '').split(delimiter).map(path => /^(\/.+)\/bin\/?$/.exec(path)?.[1])
  const sites: string[] = []
  for (const prefix of new Set([env.VIRTUAL_ENV, env.CONDA_PREFIX, ...named, ...onPath])) {
    const versions = prefix ? (await namesOrNone(join(prefix, 'lib'))).filter(name => name.startsWith('python')) : []
    sites.push(...versions.map(name => join(prefix ?? '', 'lib', name, 'site-packages')))
  }
  if (!PYTHON_PROJECT.some(name => existsSync(join(folder, name)))) return sites
  const asking = promisify(execFile)('python3', ['-I', '-c', SITE_FOLDERS], {cwd: folder, env, timeout: 5000})
  const {stdout} = await asking.catch(() => ({stdout: ''}))
  return [...sites, ...stdout.split('\n').filter(Boolean)]
}

/** The paths that editable installs add to Python's search, as lines of a file or strings in it. */
async function editableInstalls(site: string): Promise<Leak[]> {
  const found: Leak[] = []
  for (const name of (await namesOrNone(site)).filter(each => EDITABLE.test(each))) {
    const source = join(site, name)
    const text = await readFile(source, 'utf8').catch(() => '')
    for (const [target] of text.matchAll(/^\/.*|(?<=['"])\/[^'"\n]+/gm)) found.push({source, target})
  }
  return found
}

/** The folders and programs that the commands name. A script often goes on to the checkout that it lies in. */
async function namedPaths(script: string): Promise<Leak[]> {
  const found: Leak[] = []
  for (const [target] of script.matchAll(NAMED_PATH)) {
    const info = INSTALLED.test(target) ? undefined : await stat(target).catch(() => undefined)
    if (info && (info.mode & 0o111 || target.endsWith('.sh'))) found.push({source: 'its command', target})
  }
  return found
}

export async function findLeaks(surroundings: Surroundings): Promise<Leak[]> {
  const {env} = surroundings
  const root = await real(surroundings.folder)
  const checkouts = await Promise.all(surroundings.checkouts.map(real))
  const {links, sites} = await survey(root)
  const candidates: Leak[] = [
    ...links.map(link => ({source: link, target: link})),
    ...(await Promise.all([...new Set([...sites, ...(await outerSites(surroundings))])].map(editableInstalls))).flat(),
    ...(await namedPaths(surroundings.script)),
    // Tools look for packages and settings in the folders above.
    {source: '$TMPDIR', target: dirname(root)},
    ...SEARCH_PATHS.flatMap(name => (env[name] ?? '').split(delimiter).map(target => ({source: `$${name}`, target})))
  ]
  const leaks = new Map<string, Leak>()
  for (const {source, target: path} of candidates.filter(({target}) => isAbsolute(target))) {
    const target = await real(path)
    if (isWithin(target, root) || !checkouts.some(checkout => isWithin(target, checkout))) continue
    leaks.set(source, {source: isWithin(source, root) ? relative(root, source) : source, target})
  }
  return [...leaks.values()]
}
