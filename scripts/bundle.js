/**
 * Builds dist: one ncc bundle of all the code, small entry files that load parts of it, and the library's types.
 * With --check it builds elsewhere, and fails unless dist holds exactly those files, all of them tracked by git.
 */
import {execFile, execFileSync} from 'node:child_process'
import {existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {dirname, join, relative, resolve} from 'node:path'
import {pathToFileURL} from 'node:url'
import {promisify} from 'node:util'
import {Command} from 'commander'
import {bundleDeclarations} from './declarations.js'

const NCC = 'node_modules/@vercel/ncc/dist/ncc/cli.js'
const NCC_FLAGS = ['--no-cache', '--license', 'licenses.txt', '--quiet', '--transpile-only']
const ACTIONS = ['build-train', 'verdict', 'land']
/** A runner downloads all of dist for every job that uses an action. */
const BYTES_MAX = 10_000_000

const megabytes = bytes => `${(bytes / 1e6).toFixed(2)} MB`

function fail(message) {
  console.error(message)
  process.exitCode = 1
}

function write(path, content) {
  mkdirSync(dirname(path), {recursive: true})
  writeFileSync(path, content, {mode: String(content.slice(0, 2)) === '#!' ? 0o755 : 0o644})
}

const entryFile = (name, binding = '') =>
  `import {loaders} from '../bundle/index.js'\n\n${binding}await loaders['${name}']()\n`

async function build(folder) {
  const ncc = [NCC, 'build', 'src/main/bundle.ts', '-o', join(folder, 'bundle'), ...NCC_FLAGS]
  const [, declarations] = await Promise.all([promisify(execFile)(process.execPath, ncc), bundleDeclarations()])
  const {loaders} = await import(pathToFileURL(join(folder, 'bundle/index.js')))
  const exported = Object.keys(await loaders.library()).sort()
  const entries = {
    ...Object.fromEntries(ACTIONS.map(name => [name, entryFile(name)])),
    cli: `#!/usr/bin/env node\n${entryFile('cli')}`,
    library: entryFile('library', `export const {\n  ${exported.join(',\n  ')}\n} = `)
  }
  for (const [name, text] of Object.entries(entries)) {
    write(join(folder, name, 'index.js'), text)
    write(join(folder, name, 'package.json'), '{\n  "type": "module"\n}\n')
  }
  write(join(folder, 'library/index.d.ts'), declarations)
}

function readFiles(folder) {
  const entries = existsSync(folder) ? readdirSync(folder, {recursive: true, withFileTypes: true}) : []
  const paths = entries.filter(entry => entry.isFile()).map(entry => join(entry.parentPath, entry.name))
  return new Map(paths.map(path => [relative(folder, path), readFileSync(path)]))
}

async function buildInMemory() {
  const scratch = mkdtempSync(join(tmpdir(), 'merge-train-dist-'))
  try {
    await build(scratch)
    return readFiles(scratch)
  } finally {
    rmSync(scratch, {recursive: true})
  }
}

async function check() {
  const [fresh, present] = [await buildInMemory(), readFiles('dist')]
  const tracked = execFileSync('git', ['ls-files', '-z', 'dist'], {encoding: 'utf8'}).split('\0')
  const isFresh = path => fresh.has(path) && present.get(path)?.equals(fresh.get(path))
  const paths = new Set([...fresh.keys(), ...present.keys()])
  const stale = [...paths].filter(path => !isFresh(path) || !tracked.includes(`dist/${path}`))
  const bytes = [...fresh.values()].reduce((sum, content) => sum + content.length, 0)
  if (stale.length > 0) {
    fail(`These files of dist are stale or untracked:\n  ${stale.join('\n  ')}\nRun "npm run bundle" and commit dist.`)
  }
  if (bytes > BYTES_MAX) {
    fail(`dist would be ${megabytes(bytes)}, over the limit of ${megabytes(BYTES_MAX)}. Drop or replace a dependency.`)
  }
  if (!process.exitCode) console.log(`dist is fresh: ${fresh.size} files, ${megabytes(bytes)}`)
}

async function replace(folder) {
  // The folder is emptied first, so it must not be one that holds someone's files.
  const isEarlierBuild = folder === resolve('dist') || existsSync(join(folder, 'bundle/licenses.txt'))
  if (existsSync(folder) && readdirSync(folder).length > 0 && !isEarlierBuild) {
    return fail(`${folder} holds files that are not from an earlier build. Name an empty folder or a new one.`)
  }
  const files = await buildInMemory()
  rmSync(folder, {recursive: true, force: true})
  for (const [path, content] of files) write(join(folder, path), content)
}

await new Command('npm run bundle --')
  .argument('[folder]', 'where to build, if not in dist')
  .option('--check', 'change nothing, and fail if dist is stale, untracked or too large')
  .action((folder, options, command) => {
    if (options.check && folder) command.error('--check compares with dist, and takes no folder.')
    return options.check ? check() : replace(folder ? resolve(process.env.INIT_CWD ?? '.', folder) : resolve('dist'))
  })
  .parseAsync()
