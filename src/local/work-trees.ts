/** Makes, lists and removes git work trees for a local train. */
import {execFile} from 'node:child_process'
import {existsSync} from 'node:fs'
import {mkdir, rm} from 'node:fs/promises'
import {tmpdir} from 'node:os'
import {basename, join, resolve} from 'node:path'
import {promisify} from 'node:util'
import {z} from 'zod'
import {Git} from '../git/git.js'
import {namesIn, readJson, readText, replaceFile} from './files.js'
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

const folderOf = (parent: string, nonce: string): string => join(parent, `merge-train-${nonce}`)

async function removeFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, {recursive: true, force: true, maxRetries: 3})
  // Some tools, such as Go, leave folders that cannot be written to.
  await remove().catch(() => promisify(execFile)('chmod', ['-R', 'u+rwX', folder]).then(remove))
}

/**
 * The work trees of the user's repository. Those for gates go in the temporary folder: inside the repository they would
 * find its `node_modules` and settings above them, and test runners skip any path with `.git` in it.
 */
export class WorkTrees {
  private readonly git: Git
  private turn: Promise<unknown> = Promise.resolve()

  constructor(
    private readonly repository: Repository,
    private readonly records: string
  ) {
    // A gate must see the whole tree, and nothing that a hook would add.
    this.git = new Git(repository.git.folder, [
      ['core.hooksPath', '/dev/null'],
      ['core.sparseCheckout', 'false'],
      ['core.fsmonitor', 'false']
    ])
  }

  async add(nonce: string, commit: string): Promise<Lease> {
    const lease = {nonce, folder: folderOf(resolve(tmpdir()), nonce)}
    await this.note(lease)
    await mkdir(lease.folder, {mode: 0o700})
    await this.inTurn(() => this.git.text(['worktree', 'add', '--quiet', '--detach', lease.folder, commit]))
    return lease
  }

  note({nonce, folder, group}: Lease): Promise<void> {
    return replaceFile(join(this.records, `${nonce}.json`), JSON.stringify({parent: join(folder, '..'), group}))
  }

  /** `git worktree remove` refuses one that is half made or has submodules, and `prune` would reach the user's own. */
  async remove({nonce, folder}: Lease): Promise<void> {
    const registration = join(this.repository.commonDir, 'worktrees', basename(folder))
    await this.inTurn(() => rm(registration, {recursive: true, force: true}))
    await removeFolder(folder)
    await rm(join(this.records, `${nonce}.json`), {force: true})
  }

  async leases(): Promise<Lease[]> {
    const leases: Lease[] = []
    for (const nonce of (await namesIn(this.records)).flatMap(name => RECORD.exec(name)?.[1] ?? [])) {
      const record = await readJson(join(this.records, `${nonce}.json`), recordSchema)
      if (record) leases.push({nonce, folder: folderOf(record.parent, nonce), group: record.group})
    }
    return leases
  }

  /** Clears away every gate's work tree, once its processes have ended. Returns those that could not be removed. */
  async clear(): Promise<string[]> {
    const stuck: string[] = []
    const clearOne = async (lease: Lease): Promise<void> => {
      if (lease.group !== undefined) await waitForExit(lease.group)
      await this.remove(lease).catch(() => stuck.push(lease.folder))
    }
    await Promise.all((await this.leases()).map(clearOne))
    return stuck
  }

  async list(): Promise<WorkTree[]> {
    const text = await this.inTurn(() => this.git.text(['worktree', 'list', '--porcelain', '-z']))
    // In a submodule, or with --separate-git-dir, git lists its own folder as the main work tree.
    const isInMain = (await this.git.text(['rev-parse', '--absolute-git-dir'])) === this.repository.commonDir
    return text.split('\0\0').flatMap((block, index) => {
      const lines = block.split('\0')
      const field = (name: string): string | undefined =>
        lines.find(line => line.startsWith(`${name} `))?.slice(name.length + 1)
      const isMain = index === 0
      const path = isMain && isInMain ? this.git.folder : field('worktree')
      if (path === undefined) return []
      return [{path, ref: field('branch'), isMain, isMissing: field('prunable') !== undefined || !existsSync(path)}]
    })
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

  /** git fails when it reads the list of work trees while one is half added or half removed. */
  private inTurn<T>(task: () => Promise<T>): Promise<T> {
    const result = this.turn.then(task)
    this.turn = result.catch(() => undefined)
    return result
  }
}
