/** Finds and reads the test reports in a folder. */
import {readdir, realpath, stat} from 'node:fs/promises'
import {isAbsolute, join, posix, relative, resolve, sep} from 'node:path'
import picomatch from 'picomatch'
import {readFileReport} from './file.js'
import {checkLimit} from './limits.js'
import {refusal} from './read.js'
import {UnreadableReportError, type Report} from './report.js'
import {including, matcher, readAll} from './selection.js'

interface Found {
  /** Relative to the root, with forward slashes. */
  path: string
  real: string
  size: number
}

/**
 * Reads the reports in a work tree, in the order of their paths, and never throws. Files that are not reports are
 * left out. A folder that is refused as a whole gives one unreadable report.
 */
export async function readFolder(root: string, globs: string[]): Promise<Report[]> {
  try {
    const realRoot = await realpath(root)
    const search = new Search(realRoot, matcher(globs))
    for (const glob of including(globs)) await search.follow(glob)
    // Strip the longer root first, since one can end in the other, as /private/tmp ends in /tmp.
    const roots = [realRoot, resolve(root)].map(path => path + sep).sort((a, b) => b.length - a.length)
    const files = [...search.found.values()].sort((a, b) => (a.path < b.path ? -1 : 1))
    return await readAll(files, ({real, path}) => readFileReport(real, path, roots))
  } catch (error) {
    return [refusal('.', error)]
  }
}

class Search {
  /** By real path, so that a report counts once however many globs and links lead to it. */
  readonly found = new Map<string, Found>()
  private entries = 0

  constructor(
    private readonly root: string,
    private readonly matches: (path: string) => boolean
  ) {}

  /** Starts at the glob's fixed part, so that a large tree costs nothing unless the glob ranges over it. */
  async follow(glob: string): Promise<void> {
    // After braces that offer no choice, picomatch takes even wildcards for fixed text.
    const base = posix.normalize(picomatch.scan(glob, {unescape: true}).base.replace(/[^/]*\{.*/s, ''))
    if (isAbsolute(base) || base.split('/')[0] === '..') {
      throw new UnreadableReportError(`The glob ${glob} leads out of the work tree.`)
    }
    if (base.split('/').includes('.git')) return
    const real = await this.resolveInside(base)
    if (real === undefined) return
    const skipped = glob.includes('node_modules') ? ['.git'] : ['.git', 'node_modules']
    if ((await stat(real)).isDirectory()) await this.walk(base, skipped)
    else await this.consider(base)
  }

  private async walk(folder: string, skipped: string[]): Promise<void> {
    checkLimit('depth', folder.split('/').length, 'The depth of a folder')
    const entries = await readdir(join(this.root, folder), {withFileTypes: true})
    this.entries += entries.length
    checkLimit('folderEntries', this.entries, 'The number of names to search')
    for (const entry of entries) {
      if (skipped.includes(entry.name)) continue
      const path = posix.join(folder, entry.name)
      if (entry.isDirectory()) await this.walk(path, skipped)
      else await this.consider(path)
    }
  }

  private async consider(path: string): Promise<void> {
    if (!this.matches(path)) return
    const real = await this.resolveInside(path)
    if (real === undefined) throw new UnreadableReportError(`${path} is a link to nothing.`)
    const info = await stat(real)
    // Opening a pipe would wait for ever.
    if (!info.isFile() || this.found.has(real)) return
    this.found.set(real, {path, real, size: info.size})
    checkLimit('files', this.found.size, 'The number of matching files')
  }

  private async resolveInside(path: string): Promise<string | undefined> {
    const real = await realpath(join(this.root, path)).catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return undefined
      throw error
    })
    const way = relative(this.root, real ?? this.root)
    if (isAbsolute(way) || way.split(sep)[0] === '..') {
      throw new UnreadableReportError(`${path} is a link that leads out of the work tree. Copy the reports into it.`)
    }
    return real
  }
}
