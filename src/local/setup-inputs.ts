/** Lists a commit's files, and picks those on which the result of a gate's `setup` depends. */
import picomatch from 'picomatch'
import type {Git} from '../git/git.js'
import {BYTES, type Tracked} from './tree-contents.js'

const SUBMODULE = '160000'

/** Lock files, and the manifests and settings that an install reads beside them. */
const INSTALL_FILES = picomatch.makeRe(
  `{${[
    ['*.lock', '*.lockb', '*.lockfile', '*.locked', '*[-.]lock.*', 'pylock*.toml', 'npm-shrinkwrap.json'],
    ['package.json', 'pnpm-workspace.yaml', '.pnpmfile.*', '.npmrc', '.yarnrc*', 'bunfig.toml', 'deno.json*'],
    ['*requirements*.txt', '*requirements*.in', 'constraints*.txt', 'pyproject.toml', 'setup.py', 'setup.cfg'],
    ['Pipfile', 'environment.y*ml', 'go.mod', 'go.sum', 'go.work*', 'Cargo.toml', 'Gemfile', '*.gemspec'],
    ['composer.json', 'mix.exs', 'pubspec.yaml', 'Package.swift', 'Package.resolved', 'Podfile', 'pom.xml'],
    ['*.gradle', '*.gradle.kts', '*.versions.toml', '*.csproj', '*.fsproj', 'Directory.*.props', 'vcpkg.json'],
    ['conanfile.*', '.nvmrc', '.*-version', '.tool-versions', '*mise.toml', 'rust-toolchain*', '.gitmodules'],
    // It changes how files that are otherwise the same are checked out.
    ['.gitattributes']
  ]
    .flat()
    .join(',')}}`,
  {dot: true}
)
const INSTALL_FOLDERS = /(^|\/)(patches|requirements)\//

export const isInstallFile = (path: string): boolean => INSTALL_FILES.test(path.slice(path.lastIndexOf('/') + 1))

export interface Listing extends Tracked {
  /** By path: the mode and id of every file. */
  versions: Map<string, string>
  /** The same, for the files that `setup` depends on. */
  inputs: Record<string, string>
}

/** A file that the command names, such as a script, counts as an input too. */
export async function listCommit(git: Git, commit: string, setup: string): Promise<Listing> {
  const words = Buffer.from(setup)
    .toString(BYTES)
    .split(/[\s'"=;&|<>()]+/)
  const named = new Set(words.map(word => word.replace(/^\.\//, '')))
  if (named.has('make')) named.add('Makefile')
  const listing: Listing = {files: new Set(), folders: new Set(), versions: new Map(), inputs: {}}
  const rows = await git.bytes(['ls-tree', '-r', '-t', '-z', '--full-tree', commit])
  for (const row of rows.toString(BYTES).split('\0').slice(0, -1)) {
    const [mode, type, id] = row.slice(0, row.indexOf('\t')).split(' ')
    const path = row.slice(row.indexOf('\t') + 1)
    const name = path.slice(path.lastIndexOf('/') + 1)
    listing[type === 'blob' ? 'files' : 'folders'].add(path)
    if (type === 'blob') listing.versions.set(path, `${mode} ${id}`)
    const isRead = isInstallFile(path) || INSTALL_FOLDERS.test(path) || named.has(path) || named.has(name)
    if (mode === SUBMODULE || (type === 'blob' && isRead)) listing.inputs[path] = `${mode} ${id}`
  }
  return listing
}
