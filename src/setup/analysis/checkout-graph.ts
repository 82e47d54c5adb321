/** Lets the dependency graph read a checkout's tracked files as they are on disk, so that a correction shows at once. */
import {lstatSync, readlinkSync} from 'node:fs'
import {join} from 'node:path'
import {Facts} from '../../graph/facts.js'
import {SYMLINK} from '../../graph/file-kinds.js'
import type {Repo} from '../../ports.js'
import {FileTree} from '../../train/file-tree.js'
import type {Checkout} from './checkout.js'

/** A file's path stands in for its blob's id, so nothing here may go into the import cache. */
export async function graphSourceOf(checkout: Checkout): Promise<{files: FileTree; facts: Facts}> {
  const placeOf = (path: string): string => join(checkout.root, path)
  const links = new Set(checkout.facts.paths.filter(path => isLink(placeOf(path))))
  const files = checkout.facts.paths.map(path => ({path, oid: path, mode: links.has(path) ? SYMLINK : '100644'}))
  async function* readBlobs(paths: readonly string[], bytesMax: number): ReturnType<Repo['readBlobs']> {
    for (const oid of paths) {
      const content = links.has(oid) ? Buffer.from(readlinkSync(placeOf(oid))) : (checkout.bytes(oid) ?? Buffer.of())
      yield await Promise.resolve(content.length > bytesMax ? {oid} : {oid, content})
    }
  }
  return {files: FileTree.of(files), facts: await Facts.open({readBlobs})}
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink()
  } catch {
    // It has been deleted, or a sparse checkout leaves it out.
    return false
  }
}
