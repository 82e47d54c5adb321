/** The untracked files, such as `.env`, that are copied into each gate's work tree. */
import {lstat, mkdir, readFile, stat, writeFile} from 'node:fs/promises'
import {isAbsolute, join, normalize} from 'node:path'
import {TrainError} from '../errors.js'
import {unlessMissing} from './files.js'

export interface Copy {
  /** From the top of the work tree. */
  path: string
  source: string
  content: Buffer
  mode: number
}

/** Takes each file from the first of these work trees that has it. */
export function readCopies(paths: readonly string[], workTrees: readonly string[]): Promise<Copy[]> {
  const readOne = async (given: string): Promise<Copy> => {
    const path = normalize(given)
    const isInside = !isAbsolute(path) && !path.split('/').some(name => name === '..' || name === '.git')
    for (const source of isInside ? workTrees.map(folder => join(folder, path)) : []) {
      const info = await stat(source).catch(unlessMissing)
      if (info?.isFile()) return {path, source, content: await readFile(source), mode: info.mode}
    }
    throw new TrainError({
      code: 'copy-missing',
      message: `${JSON.stringify(given)} is no file inside ${workTrees.join(' or ')}, so it cannot be copied.`,
      hint: 'Give --copy the path of a file from the top of that work tree. For a folder of dependencies, use --setup.'
    })
  }
  return Promise.all(paths.map(readOne))
}

/** What the commit has in a copy's place stays, so the tested tree is the one that lands, and no link is followed. */
export async function writeCopies(root: string, copies: readonly Copy[]): Promise<void> {
  const writeOne = async ({path, content, mode}: Copy): Promise<void> => {
    let folder = root
    for (const name of path.split('/').slice(0, -1)) {
      folder = join(folder, name)
      const info = await lstat(folder).catch(unlessMissing)
      if (info && !info.isDirectory()) return
      if (!info) await mkdir(folder)
    }
    if (!(await lstat(join(root, path)).catch(unlessMissing))) await writeFile(join(root, path), content, {mode})
  }
  for (const copy of copies) await writeOne(copy)
}
