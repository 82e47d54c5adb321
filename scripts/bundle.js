/**
 * Builds dist: one ncc bundle of all the code, and a small entry file for each action and for the command line.
 * With --check it builds elsewhere, and fails unless dist holds exactly those files, all of them tracked by git.
 */
import {execFileSync} from 'node:child_process'
import {existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {dirname, join, relative, resolve} from 'node:path'
import {Command} from 'commander'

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

const entryFile = name => `import {loaders} from '../bundle/index.js'\n\nawait loaders['${name}']()\n`

function build(folder) {
  execFileSync(process.execPath, [NCC, 'build', 'src/main/bundle.ts', '-o', join(folder, 'bundle'), ...NCC_FLAGS], {
    stdio: 'inherit'
  })
  write(join(folder, 'package.json'), '{\n  "type": "module"\n}\n')
  for (const name of ACTIONS) write(join(folder, name, 'index.js'), entryFile(name))
  write(join(folder, 'cli/index.js'), `#!/usr/bin/env node\n${entryFile('cli')}`)
}

function readFiles(folder) {
  const entries = existsSync(folder) ? readdirSync(folder, {recursive: true, withFileTypes: true}) : []
  const paths = entries.filter(entry => entry.isFile()).map(entry => join(entry.parentPath, entry.name))
  return new Map(paths.map(path => [relative(folder, path), readFileSync(path)]))
}

function buildInMemory() {
  const scratch = mkdtempSync(join(tmpdir(), 'merge-train-dist-'))
  try {
    build(scratch)
    return readFiles(scratch)
  } finally {
    rmSync(scratch, {recursive: true})
  }
}

function check() {
  const [fresh, present] = [buildInMemory(), readFiles('dist')]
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

function replace(folder) {
  // The folder is emptied first, so it must not be one that holds someone's files.
  const isEarlierBuild = folder === resolve('dist') || existsSync(join(folder, 'bundle/licenses.txt'))
  if (existsSync(folder) && readdirSync(folder).length > 0 && !isEarlierBuild) {
    return fail(`${folder} holds files that are not from an earlier build. Name an empty folder or a new one.`)
  }
  const files = buildInMemory()
  rmSync(folder, {recursive: true, force: true})
  for (const [path, content] of files) write(join(folder, path), content)
}

new Command('npm run bundle --')
  .argument('[folder]', 'where to build, if not in dist')
  .option('--check', 'change nothing, and fail if dist is stale, untracked or too large')
  .action((folder, options, command) => {
    if (options.check && folder) command.error('--check compares with dist, and takes no folder.')
    if (options.check) check()
    else replace(folder ? resolve(process.env.INIT_CWD ?? '.', folder) : resolve('dist'))
  })
  .parse()
