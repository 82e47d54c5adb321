/** Parses each blob once, and keeps the results by the blob's id: in memory, and in the import cache for later steps. */
import type {ImportCache, Repo} from '../ports.js'
import type {TreeFile} from '../train/file-tree.js'
import {kindOf, SYMLINK} from './file-kinds.js'
import {SCAN_VERSION, type Kind, type Scans} from './scan/model.js'

const MEGABYTE = 2 ** 20
/** A syntax tree takes about a hundred times the memory of its text. The other kinds are read without one. */
const MEGABYTES_MAX: Partial<Record<Kind, number>> & {other: number} = {lock: 64, go: 64, style: 64, other: 1}
/** The main part is rewritten once the recent one has this share of its size. */
const RECENT_SHARE = 0.1

type Stored = Map<string, object>

function parsePart(text: string | undefined): Stored {
  try {
    const {version, scans} = JSON.parse(text ?? '') as {version: unknown; scans: [string, object][]}
    return new Map(version === SCAN_VERSION ? scans : [])
  } catch {
    // It is only a cache.
    return new Map()
  }
}

const serializePart = (scans: Stored): string => JSON.stringify({version: SCAN_VERSION, scans: [...scans]})

export class Facts {
  /** What has been asked for. The rest of the stored scans is of blobs that have left the tree, as a rule. */
  private readonly used: Stored = new Map()
  private hasUnsaved = false

  private constructor(
    private readonly repo: Pick<Repo, 'readBlobs'>,
    private readonly cache: ImportCache | undefined,
    private main: Stored,
    private readonly recent: Stored
  ) {}

  static async open(repo: Pick<Repo, 'readBlobs'>, cache?: ImportCache): Promise<Facts> {
    return new Facts(repo, cache, parsePart(await cache?.read('main')), parsePart(await cache?.read('recent')))
  }

  /** Readies `of` for these files. Each is read as the kind that its path tells, unless `as` names another. */
  async load(files: Iterable<TreeFile>, as?: Kind): Promise<void> {
    const wanted = new Map<number, Map<string, Set<Kind>>>()
    for (const file of files) {
      const kind = as ?? kindOf(file)
      const key = `${kind} ${file.oid}`
      if (!kind || this.used.has(key)) continue
      const stored = this.main.get(key) ?? this.recent.get(key)
      if (stored) {
        this.used.set(key, stored)
        continue
      }
      const limit = MEGABYTES_MAX[kind] ?? MEGABYTES_MAX.other
      const blobs = wanted.get(limit) ?? new Map<string, Set<Kind>>()
      wanted.set(limit, blobs.set(file.oid, (blobs.get(file.oid) ?? new Set<Kind>()).add(kind)))
    }
    for (const [limit, blobs] of wanted) await this.parse(blobs, limit)
  }

  /** The scan of a file that has been loaded. */
  of<K extends Kind>(file: TreeFile, kind: K): Scans[K] {
    if (file.mode === SYMLINK && kind !== 'link') return {why: 'is a symbolic link'}
    return this.used.get(`${kind} ${file.oid}`) ?? {why: 'is not a file of the project that can be parsed'}
  }

  /** Whether two versions of a file say the same. Neither need exist. */
  areAlike(before: TreeFile | undefined, after: TreeFile | undefined): boolean {
    if (!before || !after) return before === after
    const [kind, otherKind] = [kindOf(before), kindOf(after)]
    if (kind !== otherKind || !kind) return kind === otherKind
    return JSON.stringify(this.of(before, kind)) === JSON.stringify(this.of(after, kind))
  }

  async save(): Promise<void> {
    if (!this.hasUnsaved || !this.cache) return
    this.hasUnsaved = false
    const isRecent = this.recent.size <= this.main.size * RECENT_SHARE
    if (isRecent) return this.cache.write('recent', serializePart(this.recent))
    this.main = new Map(this.used)
    this.recent.clear()
    await this.cache.write('main', serializePart(this.main))
  }

  private async parse(blobs: Map<string, Set<Kind>>, megabytesMax: number): Promise<void> {
    // Imported here so that a step which finds all in the cache loads no parser.
    const {scan} = await import(/* webpackMode: "eager" */ './scan/scan.js')
    for await (const {oid, content} of this.repo.readBlobs([...blobs.keys()], megabytesMax * MEGABYTE)) {
      for (const kind of blobs.get(oid) ?? []) {
        const result = content ? scan(kind, content) : {why: `is larger than ${megabytesMax} MB, and was not parsed`}
        for (const scans of [this.used, this.recent]) scans.set(`${kind} ${oid}`, result)
        this.hasUnsaved = true
      }
    }
  }
}
