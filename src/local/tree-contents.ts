/** Notes the untracked files that `setup` has left in a work tree, and later removes all others. */
import {createHash} from 'node:crypto'
import {lstatSync, readFileSync, rmSync, type Stats} from 'node:fs'
import {readdir} from 'node:fs/promises'

/** File names can be any bytes. Latin-1 maps each byte to one character, so names pass through unchanged. */
export const BYTES = 'latin1'
const FOLDER = 'folder'

/** By path: what kind of thing it is, and enough to tell that a file has changed. */
export type Contents = Map<string, string>

/** A commit's files, and the folders that hold them. A submodule counts as such a folder. */
export interface Tracked {
  files: Set<string>
  folders: Set<string>
}

/** It leaves out the ctime, which changes whenever a package manager links the same file into another tree. */
const stampOf = (info: Stats): string =>
  info.isDirectory() ? FOLDER : `${info.mode} ${info.size} ${info.mtimeMs} ${info.ino}`

const locate = (root: string, path: string): Buffer =>
  Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, BYTES)])

/** Visits all that is untracked. `visit` returns whether to look inside a folder. Links are never followed. */
async function walk(
  root: string,
  tracked: Tracked,
  visit: (path: string, stamp: string, location: Buffer) => boolean
): Promise<void> {
  const folders = ['']
  for (const folder of folders) {
    for (const name of await readdir(locate(root, folder), BYTES)) {
      const path = folder + name
      if (tracked.files.has(path)) continue
      const location = locate(root, path)
      const stamp = stampOf(lstatSync(location))
      if (path === '.git' && stamp === FOLDER) continue
      const goesOn = (stamp === FOLDER && tracked.folders.has(path)) || visit(path, stamp, location)
      if (goesOn && stamp === FOLDER) folders.push(`${path}/`)
    }
  }
}

export async function readContents(root: string, tracked: Tracked): Promise<Contents> {
  const contents: Contents = new Map()
  await walk(root, tracked, (path, stamp) => Boolean(contents.set(path, stamp)))
  return contents
}

/** Removes whatever is neither tracked nor in `kept`. Returns a path of `kept` that has changed or is gone. */
export async function sweep(root: string, tracked: Tracked, kept: Contents): Promise<string | undefined> {
  const unseen = new Set(kept.keys())
  await walk(root, tracked, (path, stamp, location) => {
    if (kept.get(path) === stamp) return unseen.delete(path)
    rmSync(location, {recursive: true, force: true})
    return false
  })
  return [...unseen].find(path => !(kept.get(path) === FOLDER && tracked.folders.has(path)))
}

/** A path of `kept` that checking out these files would overwrite. */
export function findOverwritten(kept: Contents, {files, folders}: Tracked): string | undefined {
  return [...kept].find(([path, stamp]) => files.has(path) || (folders.has(path) && stamp !== FOLDER))?.[0]
}

/** The tracked files of which `contents` holds a copy under the same name, as after `pip install .`. */
export function findCopied(root: string, {files}: Tracked, contents: Contents): string[] {
  const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1)
  const sizeOf = (path: string): string | undefined => {
    const info = lstatSync(locate(root, path), {throwIfNoEntry: false})
    return info?.isFile() ? `${info.size} ${nameOf(path)}` : undefined
  }
  const digestOf = (path: string): string =>
    createHash('sha256')
      .update(readFileSync(locate(root, path)))
      .update(nameOf(path))
      .digest('hex')
  let [sources, copies] = [[...files], [...contents.keys()]]
  // Each test is dearer than the one before it, and has fewer files left to look at.
  for (const keyOf of [nameOf, sizeOf, digestOf]) {
    const [sourceKeys, copyKeys] = [sources.map(keyOf), copies.map(keyOf)]
    const ofSources = new Set(sourceKeys)
    const shared = new Set(copyKeys.filter(key => key !== undefined && ofSources.has(key)))
    sources = sources.filter((_, index) => shared.has(sourceKeys[index]))
    copies = copies.filter((_, index) => shared.has(copyKeys[index]))
  }
  return sources
}
