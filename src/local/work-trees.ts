/** Lists the user's work trees, and makes and removes those that serve one run of a gate. */
import {execFile} from 'node:child_process'
import {existsSync} from 'node:fs'
import {mkdir, rm} from 'node:fs/promises'
import {tmpdir} from 'node:os'
import {basename, join, resolve} from 'node:path'
import {promisify} from 'node:util'
import {z} from 'zod'
import {namesIn, readJson, readText, replaceFile} from './files.js'
import {checkOut} from './gate-repository.js'
import {waitForExit} from './process-group.js'
import type {Repository} from './repository.js'

const RECORD = /^([0-9a-f]{12})\.json$/
const recordSchema = z.object({parent: z.string(), group: z.int().min(2).optional()})

/** A gate run's work tree and process group. It is saved first, so a later train can clean up after a crash. */
export interface Lease {
  nonce: string
  folder: string
  group?: number
}

export interface WorkTree {
  path: string
  /** The branch that is checked out. */
  ref?: string
  isMain: boolean
  /** Its folder was deleted or moved, or is on a drive that is not mounted. */
  isMissing: boolean
}

export const folderOf = (parent: string, nonce: string): string => join(parent, `merge-train-${nonce}`)

export async function removeFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, {recursive: true, force: true, maxRetries: 3})
  // Some tools, such as Go, leave folders that cannot be written to.
  await remove().catch(() => promisify(execFile)('chmod', ['-R', 'u+rwX', folder]).then(remove))
}

/** The main one comes first. */
export async function listWorkTrees({git, commonDir}: Repository): Promise<WorkTree[]> {
  const text = await git.text(['worktree', 'list', '--porcelain', '-z'])
  // In a submodule, or with --separate-git-dir, git lists its own folder as the main work tree.
  const isInMain = (await git.text(['rev-parse', '--absolute-git-dir'])) === commonDir
  return text.split('\0\0').flatMap((block, index) => {
    const lines = block.split('\0')
    const field = (name: string): string | undefined =>
      lines.find(line => line.startsWith(`${name} `))?.slice(name.length + 1)
    const isMain = index === 0
    const path = isMain && isInMain ? git.folder : field('worktree')
    if (path === undefined) return []
    return [{path, ref: field('branch'), isMain, isMissing: field('prunable') !== undefined || !existsSync(path)}]
  })
}

/**
 * The work trees of the user's repository. Those for gates go in the temporary folder: inside the repository they would
 * find its `node_modules` and settings above them, and test runners skip any path with `.git` in it.
 */
export class WorkTrees {
  constructor(
    private readonly repository: Repository,
    private readonly records: string
  ) {}

  async add(nonce: string, commit: string): Promise<Lease> {
    const lease = {nonce, folder: folderOf(resolve(tmpdir()), nonce)}
    await this.note(lease)
    await mkdir(lease.folder, {mode: 0o700})
    const index = join(this.records, `${nonce}.index`)
    await checkOut(this.repository, {folder: lease.folder, commit, index})
    return lease
  }

  note({nonce, folder, group}: Lease): Promise<void> {
    return replaceFile(join(this.records, `${nonce}.json`), JSON.stringify({parent: join(folder, '..'), group}))
  }

  async remove(nonce: string): Promise<void> {
    const lease = await this.lease(nonce)
    if (!lease) return
    // An earlier release registered these folders with git as work trees.
    await rm(join(this.repository.commonDir, 'worktrees', basename(lease.folder)), {recursive: true, force: true})
    await removeFolder(lease.folder)
    for (const kind of ['index', 'index.lock', 'json']) await rm(join(this.records, `${nonce}.${kind}`), {force: true})
  }

  async leases(): Promise<Lease[]> {
    const nonces = (await namesIn(this.records)).flatMap(name => RECORD.exec(name)?.[1] ?? [])
    return (await Promise.all(nonces.map(nonce => this.lease(nonce)))).filter(lease => lease !== undefined)
  }

  /** Clears away every gate's work tree, once its processes have ended. Returns those that could not be removed. */
  async clear(): Promise<string[]> {
    const stuck: string[] = []
    const clearOne = async (lease: Lease): Promise<void> => {
      if (lease.group !== undefined) await waitForExit(lease.group)
      await this.remove(lease.nonce).catch(() => stuck.push(lease.folder))
    }
    await Promise.all((await this.leases()).map(clearOne))
    return stuck
  }

  list(): Promise<WorkTree[]> {
    return listWorkTrees(this.repository)
  }

  /** A rebase detaches its work tree, and still counts on finding the branch where it was. */
  async isBeingRebased(ref: string): Promise<boolean> {
    const {commonDir} = this.repository
    const linked = (await namesIn(join(commonDir, 'worktrees'))).map(name => join(commonDir, 'worktrees', name))
    const files = [commonDir, ...linked].flatMap(dir => [
      `${dir}/rebase-merge/head-name`,
      `${dir}/rebase-apply/head-name`
    ])
    return (await Promise.all(files.map(readText))).some(text => text?.trim() === ref)
  }

  private async lease(nonce: string): Promise<Lease | undefined> {
    const record = await readJson(join(this.records, `${nonce}.json`), recordSchema)
    return record && {nonce, folder: folderOf(record.parent, nonce), group: record.group}
  }
}
