// Bundles each entry point in src/main into dist/<name>/.
// With --check it builds elsewhere and fails unless dist holds exactly those files, all of them tracked by git.
import {execFile, execFileSync} from 'node:child_process'
import {mkdtempSync, readdirSync, readFileSync, rmSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join, relative} from 'node:path'
import {promisify} from 'node:util'

const NCC = 'node_modules/@vercel/ncc/dist/ncc/cli.js'
const BUNDLES = ['build-train', 'verdict', 'land', 'cli']

async function bundleInto(folder) {
  const build = name => {
    const flags = ['--no-cache', '--license', 'licenses.txt', '--quiet', '--transpile-only']
    return promisify(execFile)(process.execPath, [
      NCC,
      'build',
      `src/main/${name}.ts`,
      '-o',
      join(folder, name),
      ...flags
    ])
  }
  await Promise.all(BUNDLES.map(build))
}

function filesOf(folder) {
  const files = readdirSync(folder, {recursive: true, withFileTypes: true}).filter(entry => entry.isFile())
  const paths = files.map(entry => join(entry.parentPath, entry.name))
  return new Map(paths.map(path => [join('dist', relative(folder, path)), readFileSync(path)]))
}

async function check() {
  const scratch = mkdtempSync(join(tmpdir(), 'merge-train-dist-'))
  await bundleInto(scratch)
  const [fresh, present] = [filesOf(scratch), filesOf('dist')]
  rmSync(scratch, {recursive: true})
  const differing = [...fresh.keys(), ...present.keys()].filter(
    path => !fresh.has(path) || !present.get(path)?.equals(fresh.get(path))
  )
  const untracked = execFileSync('git', ['ls-files', '--others', 'dist'], {encoding: 'utf8'}).split('\n')
  const stale = new Set([...differing, ...untracked.filter(Boolean)])
  if (stale.size === 0) return console.log('dist is fresh')
  console.error(`dist is stale or untracked:\n  ${[...stale].join('\n  ')}\nRun "npm run bundle" and commit dist.`)
  process.exitCode = 1
}

if (process.argv.includes('--check')) await check()
else {
  rmSync('dist', {recursive: true, force: true})
  await bundleInto('dist')
}
