/** The files of a local train: where they are, and how they are read and replaced. */
import {createHash, randomBytes} from 'node:crypto'
import {mkdir, open, readdir, readFile, rename} from 'node:fs/promises'
import {dirname, join, sep} from 'node:path'
import type {z} from 'zod'
import {parseVersioned, type Origin} from '../state/versioned.js'

/** Where the train of one base keeps its things. */
export type Paths = Record<
  'root' | 'state' | 'requests' | 'move' | 'locks' | 'scratch' | 'runs' | 'logs' | 'trees' | 'queue',
  string
>

export const shortHash = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 8)
export const newNonce = (): string => randomBytes(6).toString('hex')

export function pathsOf(commonDir: string, base: string): Paths {
  // The hash keeps apart names that differ only in case, or in what a file name cannot hold.
  const root = join(commonDir, 'merge-train', `${base.replace(/[^\w-]+/g, '-').slice(0, 40)}-${shortHash(base)}`)
  return {
    root,
    state: join(root, 'state.json'),
    requests: join(root, 'requests.json'),
    move: join(root, 'move.json'),
    locks: join(root, 'locks'),
    scratch: join(root, 'scratch.git'),
    runs: join(root, 'runs'),
    logs: join(root, 'logs'),
    trees: join(root, 'trees'),
    queue: join(root, 'queue')
  }
}

export const isWithin = (path: string, folder: string): boolean => (path + sep).startsWith(folder + sep)

export function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error
  return undefined
}

export const readText = (path: string): Promise<string | undefined> => readFile(path, 'utf8').catch(unlessMissing)

export async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(unlessMissing)) ?? []
}

export function originOf(path: string): Origin {
  return {name: path, remedy: 'Delete that file and run again. No branch or commit is lost with it.'}
}

/** For the files that have had only one format. */
export async function readJson<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
  const text = await readText(path)
  return text === undefined ? undefined : parseVersioned(text, [schema], originOf(path))
}

/** Whenever the process dies, the file holds the old text or the new. Say if it `hasRivals` that write it too. */
export async function replaceFile(path: string, text: string, hasRivals = false): Promise<void> {
  const draftPath = `${path}${hasRivals ? `.${newNonce()}` : ''}.new`
  await mkdir(dirname(path), {recursive: true})
  const draft = await open(draftPath, 'w')
  try {
    await draft.writeFile(text)
    await draft.datasync()
  } finally {
    await draft.close()
  }
  await rename(draftPath, path)
}
