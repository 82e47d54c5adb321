/** The work trees that gates with a `setup` keep between runs: one for each gate and slot. */
import {createHash} from 'node:crypto'
import {existsSync} from 'node:fs'
import {lstat, mkdir, readFile, rm} from 'node:fs/promises'
import {tmpdir} from 'node:os'
import {join, resolve} from 'node:path'
import {z} from 'zod'
import {NOTICES} from '../messages/local.js'
import {writeCopies, type Copy} from './copies.js'
import {namesIn, newNonce, readJson, readText, replaceFile, unlessMissing} from './files.js'
import {checkOut, findModified} from './gate-repository.js'
import {waitForExit} from './process-group.js'
import type {Repository} from './repository.js'
import {isInstallFile, listCommit, type Listing} from './setup-inputs.js'
import {BYTES, findCopied, findOverwritten, readContents, sweep} from './tree-contents.js'
import {folderOf, removeFolder} from './work-trees.js'

const placeSchema = z.object({
  parent: z.string(),
  nonce: z.string().regex(/^[0-9a-f]{12}$/),
  /** Where this record was written. */
  records: z.string().optional(),
  /** The process group of a run that may not have ended. */
  group: z.int().min(2).optional()
})
type Place = z.infer<typeof placeSchema>

/** A copy of a repository has copies of its records, which name work trees that the original still uses. */
async function readPlace(records: string): Promise<Place | undefined> {
  const place = await readJson(join(records, 'place.json'), placeSchema)
  return place?.records === records ? place : undefined
}

/** What a `setup` that passed was given, and what it left. It can be large, and losing it costs one `setup`. */
interface Installation {
  setup: string
  inputs: Record<string, string>
  /** The tracked files that it copied, each with its mode and id. */
  copied: {path: string; version?: string}[]
  /** A tracked file that it changed. Resetting that would give later runs other files than the first had. */
  modified?: string
  config: string
  contents: [string, string][]
}

export interface TreeOrder {
  commit: string
  setup: string
  copies: readonly Copy[]
  /** Nothing of an earlier run may stay. */
  isClean: boolean
  onStuck?: (folder: string) => void
}

const readable = (path: string): string => Buffer.from(path, BYTES).toString()

/** A folder in a shared temporary folder may have been removed, and made again by someone else. */
async function isOwnFolder(folder: string): Promise<boolean> {
  const info = await lstat(folder).catch(unlessMissing)
  return info === undefined || (info.isDirectory() && info.uid === process.getuid?.())
}

/** One kept work tree. Its records lie in the user's git folder, out of a gate's way. */
export class WarmTree {
  /** The order that the tree was made anew for, with its commit's files. */
  private awaiting: {setup: string; listing: Listing} | undefined

  private constructor(
    private readonly repository: Repository,
    private readonly records: string,
    private place: Place
  ) {}

  get folder(): string {
    return folderOf(this.place.parent, this.place.nonce)
  }

  private get checkout(): {folder: string; index: string} {
    return {folder: this.folder, index: join(this.records, 'index')}
  }

  static async open(repository: Repository, records: string): Promise<WarmTree> {
    const known = await readPlace(records)
    if (known?.group !== undefined) await waitForExit(known.group)
    const isUsable = known && existsSync(known.parent) && (await isOwnFolder(folderOf(known.parent, known.nonce)))
    const place = isUsable ? known : {parent: resolve(tmpdir()), nonce: newNonce(), records}
    const tree = new WarmTree(repository, records, place)
    if (!isUsable) await tree.note(undefined)
    return tree
  }

  note(group: number | undefined): Promise<void> {
    return replaceFile(join(this.records, 'place.json'), JSON.stringify({...this.place, group}))
  }

  /** Brings the tree to the commit. Returns why `setup` has to run, if it does. The tree is then a fresh checkout. */
  async prepare(order: TreeOrder): Promise<string | undefined> {
    const {commit, setup, copies} = order
    const listing = await listCommit(this.repository.git, commit, setup)
    for (const {path, content} of copies)
      listing.inputs[`./${path}`] = createHash('sha256').update(content).digest('hex')
    const cause = order.isClean
      ? NOTICES.setupCauses.clean
      : await this.reuse(order, listing).catch(() => NOTICES.setupCauses.damaged)
    if (cause === undefined) return undefined
    for (const name of ['installation.json', 'index', 'index.lock']) await rm(join(this.records, name), {force: true})
    // A container may have left files that cannot be removed. The slot then moves on, or it would be lost for good.
    await removeFolder(this.folder).catch(() => {
      order.onStuck?.(this.folder)
      this.place = {...this.place, nonce: newNonce()}
      return this.note(undefined)
    })
    await mkdir(this.folder, {mode: 0o700})
    await this.checkOut(commit)
    await writeCopies(this.folder, copies)
    this.awaiting = {setup, listing}
    return cause
  }

  /** Notes what `setup` has left, once it has passed. Returns the topmost of those paths. */
  async keepInstallation(): Promise<string[]> {
    if (!this.awaiting) return []
    const {setup, listing} = this.awaiting
    const contents = await readContents(this.folder, listing)
    const config = await readFile(join(this.folder, '.git/config'), 'utf8')
    const copied = findCopied(this.folder, listing, contents).map(path => ({path, version: listing.versions.get(path)}))
    // An install may tidy its own lock file, which has then served its purpose.
    const modified = (await findModified(this.repository, this.checkout)).find(path => !isInstallFile(path))
    const installation: Installation = {
      setup,
      inputs: listing.inputs,
      copied,
      modified,
      config,
      contents: [...contents]
    }
    await replaceFile(join(this.records, 'installation.json'), JSON.stringify(installation))
    return [...contents.keys()].filter(path => !contents.has(path.replace(/\/?[^/]*$/, ''))).map(readable)
  }

  /** Returns why the tree cannot be used as it is. */
  private async reuse({commit, setup}: TreeOrder, listing: Listing): Promise<string | undefined> {
    const causes = NOTICES.setupCauses
    const text = await readText(join(this.records, 'installation.json'))
    if (text === undefined || !existsSync(this.folder)) return causes.new
    const known = JSON.parse(text) as Installation
    if (known.setup !== setup) return causes.command
    const paths = Object.keys({...known.inputs, ...listing.inputs})
    const input =
      paths.find(path => known.inputs[path] !== listing.inputs[path]) ??
      known.copied.find(({path, version}) => listing.versions.get(path) !== version)?.path
    if (input !== undefined) return causes.input(readable(input))
    if (known.modified !== undefined) return causes.tracked(known.modified)
    const kept = new Map(known.contents)
    const overwritten = findOverwritten(kept, listing)
    if (overwritten !== undefined) return causes.input(readable(overwritten))
    const changed = await sweep(this.folder, listing, kept)
    if (changed !== undefined) return causes.output(readable(changed))
    await this.checkOut(commit, known.config)
    return undefined
  }

  private checkOut(commit: string, config?: string): Promise<void> {
    return checkOut(this.repository, {...this.checkout, commit, config})
  }
}

/** All the kept work trees of one train. */
export class WarmTrees {
  constructor(
    private readonly repository: Repository,
    private readonly root: string
  ) {}

  has(gate: string, slot: number): boolean {
    return existsSync(join(this.root, `${gate}.${slot}`, 'installation.json'))
  }

  open(gate: string, slot: number): Promise<WarmTree> {
    return WarmTree.open(this.repository, join(this.root, `${gate}.${slot}`))
  }

  /** Returns the folders of the trees, and of those that could not be removed. */
  async remove({dryRun}: {dryRun: boolean}): Promise<{folders: string[]; stuck: string[]}> {
    const [folders, stuck]: [string[], string[]] = [[], []]
    for (const records of (await namesIn(this.root)).map(name => join(this.root, name))) {
      const place = await readPlace(records)
      const folder = place && folderOf(place.parent, place.nonce)
      const isThere = folder !== undefined && existsSync(folder) && (await isOwnFolder(folder))
      if (isThere) folders.push(folder)
      if (dryRun) continue
      if (place?.group !== undefined) await waitForExit(place.group)
      if (isThere) await removeFolder(folder).catch(() => stuck.push(folder))
      if (!isThere || !stuck.includes(folder)) await rm(records, {recursive: true, force: true})
    }
    return {folders, stuck}
  }
}
