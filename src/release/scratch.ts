/** Creates and removes a cut's temporary folder. */
import {mkdir, mkdtemp, rm} from 'node:fs/promises'
import {join} from 'node:path'
import {namesIn} from '../local/files.js'
import {findOwner, takeLock} from '../local/lock.js'
import type {Repository} from '../local/repository.js'
import {WorkTrees} from '../local/work-trees.js'
import {NOTICES} from '../messages/local.js'
import type {Log} from '../ports.js'

const PREFIX = 'scratch-'

export const cutsFolder = ({commonDir}: Repository): string => join(commonDir, 'merge-train', 'cuts')

/** One cut's temporary files. They are inside the git folder, so the next cut can remove them if this one is killed. */
export class Scratch {
  readonly workTrees: WorkTrees
  private readonly lock: string

  private constructor(
    repository: Repository,
    readonly folder: string
  ) {
    this.workTrees = new WorkTrees(repository, join(folder, 'runs'))
    this.lock = join(folder, 'lock')
  }

  static async create(repository: Repository, log: Log): Promise<Scratch> {
    const parent = cutsFolder(repository)
    await mkdir(parent, {recursive: true})
    for (const name of (await namesIn(parent)).filter(each => each.startsWith(PREFIX))) {
      const other = new Scratch(repository, join(parent, name))
      if (await other.isAbandoned()) await other.clear(log)
    }
    const scratch = new Scratch(repository, await mkdtemp(join(parent, PREFIX)))
    await takeLock(scratch.lock, 'this cut')
    return scratch
  }

  async clear(log: Log): Promise<void> {
    for (const folder of await this.workTrees.clear()) log.warn(NOTICES.stuck(folder))
    await rm(this.folder, {recursive: true, force: true})
  }

  /** A folder whose lock has not been taken yet belongs to a cut that is just starting, and is not abandoned. */
  private async isAbandoned(): Promise<boolean> {
    return (await namesIn(this.lock)).length > 0 && (await findOwner(this.lock)) === undefined
  }
}
