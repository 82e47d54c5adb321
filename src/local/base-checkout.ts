/** Takes a work tree in which the base is checked out from one commit to the next, and loses nothing of the user's. */
import {lstatSync} from 'node:fs'
import {rm} from 'node:fs/promises'
import {join} from 'node:path'
import {Git} from '../git/git.js'
import type {Reason} from '../train/model.js'
import {diskFull, freeBytesAt, saysNoSpace} from './disk.js'

const FILES_MAX = 20
const PATHS_AT_ONCE = 200
/** What a file needs beyond its size, and what git needs for its index and refs. */
const SPARE_BYTES = {file: 4096, git: 1_000_000}

export interface Step {
  from: string
  to: string
}

const namesFrom = async (git: Git, args: string[]): Promise<string[]> =>
  (await git.text(args)).split('\0').filter(Boolean)

/** `filter` has git's letters for the kinds of change. */
const changedBy = (git: Git, {from, to}: Step, filter: string): Promise<string[]> =>
  namesFrom(git, ['diff-tree', '-r', '-z', '--name-only', `--diff-filter=${filter}`, from, to])

/** Whatever is in the way of a new file: anything of its name, or a file or link in place of one of its folders. */
function occupantOf(root: string, file: string): string[] {
  const parts = file.split('/')
  for (let depth = 1; depth <= parts.length; depth++) {
    const path = parts.slice(0, depth).join('/')
    const info = lstatSync(join(root, path), {throwIfNoEntry: false})
    if (!info) break
    if (path === file || !info.isDirectory()) return [path]
  }
  return []
}

/** The ignored files, such as `.env`, that the move would replace. git itself overwrites those silently. */
async function findIgnoredInTheWay(git: Git, step: Step): Promise<string[]> {
  const taken = [...new Set((await changedBy(git, step, 'A')).flatMap(file => occupantOf(git.folder, file)))]
  while (taken.length > 0) {
    const paths = taken.splice(0, PATHS_AT_ONCE)
    const ignored = await namesFrom(git, [
      'ls-files',
      '-z',
      '--others',
      '--ignored',
      '--exclude-standard',
      '--',
      ...paths
    ])
    if (ignored.length > 0) return ignored
  }
  return []
}

async function requireRoom(git: Git, {from, to}: Step): Promise<void> {
  const rows = await git.lines(['diff-tree', '-r', '--diff-filter=d', from, to])
  const blobs = rows.map(row => row.split(' ')).flatMap(([, mode, , id]) => (mode === '160000' ? [] : `${id}\n`))
  const sizes = await git.lines(['cat-file', '--batch-check=%(objectsize)'], {input: blobs.join('')})
  const needed = sizes.reduce((sum, size) => sum + (Number(size) || 0) + SPARE_BYTES.file, SPARE_BYTES.git)
  if ((await freeBytesAt(git.folder)) < needed)
    throw diskFull(`${git.folder} needs ${Math.ceil(needed / 1e6)} MB for the files of the next landing.`)
}

/** Why a work tree cannot take the step, by the rules of a fast-forward. Throws if its disk has no room. */
export async function checkWorkTree(path: string, step: Step): Promise<Reason | undefined> {
  const git = new Git(path)
  await requireRoom(git, step)
  // A file that was only touched would count as changed.
  await git.attempt(['update-index', '-q', '--refresh'])
  const {code, stderr} = await git.attempt(['read-tree', '--dry-run', '-m', '-u', step.from, step.to])
  const ignored = await findIgnoredInTheWay(git, step)
  if (code === 0 && ignored.length === 0) return undefined
  if (stderr.includes('index.lock')) return {code: 'merge-delayed', detail: `Another git command is busy in ${path}.`}
  const files = [...stderr.matchAll(/^error: .*?'(.+)'/gm)].map(([, file = '']) => file)
  return {code: 'uncommitted-changes', detail: path, files: [...new Set([...files, ...ignored])].slice(0, FILES_MAX)}
}

/** Puts back the files of a step that git began to write. It begins only if none of them has changes of the user's. */
async function restore(git: Git, step: Step): Promise<void> {
  const indexed = new Set(await namesFrom(git, ['ls-files', '-z']))
  for (const file of (await changedBy(git, step, 'A')).filter(each => !indexed.has(each)))
    await rm(join(git.folder, file), {force: true}).catch(() => undefined)
  const input = (await changedBy(git, step, 'a')).map(file => `${file}\0`).join('')
  await git.attempt(['checkout-index', '--force', '-z', '--stdin'], {input, detached: true})
}

/** git runs detached from the terminal, or Ctrl-C could leave the work tree half written. */
export async function fastForward(path: string, step: Step): Promise<'moved' | 'blocked' | 'no-space'> {
  const git = new Git(path)
  const args = ['-m', '-u', step.from, step.to]
  await git.attempt(['update-index', '-q', '--refresh'])
  const {code, stderr} = await git.attempt(['read-tree', ...args], {detached: true})
  if (code === 0) return 'moved'
  // git does not always give the cause of a failed write.
  if (/unable to (write|create) file|unable to write new index|cannot create directory|smudge filter/.test(stderr)) {
    const isFull = saysNoSpace(stderr) || (await freeBytesAt(path)) < SPARE_BYTES.git
    await restore(git, step)
    if (isFull) return 'no-space'
  }
  return 'blocked'
}
