/**
 * Makes a folder a checkout for a gate. It is a repository of its own, which reads the user's objects and has copies of
 * their refs and settings. So nothing that a gate does with git reaches the user's repository.
 */
import {copyFile, mkdir, rm, stat, utimes, writeFile} from 'node:fs/promises'
import {dirname, join} from 'node:path'
import {Git} from '../git/git.js'
import {namesIn, unlessMissing} from './files.js'
import type {Repository} from './repository.js'

type Setting = [key: string, value: string]

/** A gate must see the whole tree, and git must notice every file that a gate has changed. */
const CHECKOUT: Setting[] = [
  ['core.hooksPath', '/dev/null'],
  ['core.sparseCheckout', 'false'],
  ['core.fsmonitor', 'false'],
  ['core.splitIndex', 'false'],
  ['core.ignoreStat', 'false'],
  ['core.trustCtime', 'true'],
  ['core.checkStat', 'default']
]
/** The settings that describe the user's own git folder and work tree, or lead into them. */
const NOT_COPIED =
  /^(core\.(bare|worktree|hookspath|sparsecheckout.*|fsmonitor|repositoryformatversion)$|include(if)?\.|extensions\.(?!objectformat$|partialclone$))/
const REFS_NOT_COPIED = /^refs\/(stash$|bisect\/|worktree\/|rewritten\/)/
const FILES_COPIED = ['shallow', 'info/exclude', 'info/attributes']
/** What a `setup` may have fetched into the git folder. */
const FETCHED = ['objects', 'modules', 'lfs']

const quoted = (text: string): string => `"${text.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`

function sectionOf([key, value]: Setting): string {
  const [first, last] = [key.indexOf('.'), key.lastIndexOf('.')]
  const subsection = first < last ? ` ${quoted(key.slice(first + 1, last))}` : ''
  return `[${key.slice(0, first)}${subsection}]\n\t${key.slice(last + 1)} = ${quoted(value)}\n`
}

async function configOf({git, commonDir}: Repository): Promise<string> {
  const text = await git.text(['config', '--list', '--show-scope', '-z'])
  // An identity can come from a global file that is included only for the user's folder.
  const copied = [...text.matchAll(/(\w+)\0([^\n\0]+)(?:\n([^\0]*))?\0/g)]
    .filter(([, scope, key = '']) => (scope === 'local' && !NOT_COPIED.test(key)) || /^user\.(name|email)$/.test(key))
    .map(([, , key = '', value = 'true']): Setting => [key, value])
  const own: Setting[] = [
    ['core.repositoryformatversion', '1'],
    ['core.bare', 'false']
  ]
  return [['lfs.storage', join(commonDir, 'lfs')] as Setting, ...copied, ...own].map(sectionOf).join('')
}

async function refFilesOf({git}: Repository): Promise<Record<string, string>> {
  const rows = await git.lines(['for-each-ref', '--format=%(objectname) %(refname) %(symref)'])
  const files = {'packed-refs': ''} as Record<string, string>
  for (const [id, name = '', target] of rows.map(row => row.split(' '))) {
    if (target) files[name] = `ref: ${target}\n`
    else if (!REFS_NOT_COPIED.test(name)) files['packed-refs'] += `${id} ${name}\n`
  }
  return files
}

export interface Checkout {
  folder: string
  commit: string
  /** What git knows of the folder's files. It lies outside the folder, where a gate cannot change it. */
  index: string
  /** The text of the repository's settings. By default, a copy of the user's. */
  config?: string
}

const envOf = (
  {commonDir}: Repository,
  {folder, index}: Pick<Checkout, 'folder' | 'index'>
): Record<string, string> => ({
  GIT_DIR: commonDir,
  GIT_WORK_TREE: folder,
  GIT_INDEX_FILE: index
})

/** The tracked files that have changed or gone since the checkout. */
export async function findModified(
  repository: Repository,
  checkout: Pick<Checkout, 'folder' | 'index'>
): Promise<string[]> {
  const git = new Git(checkout.folder, CHECKOUT)
  const names = await git.text(['ls-files', '--modified', '-z'], {env: envOf(repository, checkout)})
  return names.split('\0').filter(Boolean)
}

/** Brings the tracked files to a commit, rewriting only those that differ, and makes the git folder anew. */
export async function checkOut(repository: Repository, {folder, commit, index, config}: Checkout): Promise<void> {
  const {commonDir} = repository
  const gitDir = join(folder, '.git')
  // The user's repository writes the files, since it has their filters and can fetch what a partial clone lacks.
  const env = envOf(repository, {folder, index})
  await new Git(folder, CHECKOUT).text(['read-tree', '--reset', '-u', '--no-recurse-submodules', commit], {env})
  const files = {
    ...(await refFilesOf(repository)),
    HEAD: `${commit}\n`,
    config: config ?? (await configOf(repository)),
    'objects/info/alternates': `${join(commonDir, 'objects')}\n`
  }
  for (const name of await namesIn(gitDir))
    if (!FETCHED.includes(name)) await rm(join(gitDir, name), {recursive: true, force: true})
  for (const name of ['refs/heads', 'refs/tags', 'hooks', 'info']) await mkdir(join(gitDir, name), {recursive: true})
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(gitDir, name)), {recursive: true})
    await writeFile(join(gitDir, name), text)
  }
  for (const name of FILES_COPIED) await copyFile(join(commonDir, name), join(gitDir, name)).catch(unlessMissing)
  await copyFile(index, join(gitDir, 'index'))
  // git doubts the files that are as new as the index, so the copy must not look any newer.
  const {atime, mtime} = await stat(index)
  await utimes(join(gitDir, 'index'), atime, mtime)
}
