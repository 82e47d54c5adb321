/** Keeps the import cache in the git folder, for the trains of all bases and for `affected`. */
import {readFile} from 'node:fs/promises'
import {join} from 'node:path'
import type {ImportCache} from '../ports.js'
import {replaceFile} from './files.js'
import type {Repository} from './repository.js'

/** A file that cannot be read or written, as in a read-only checkout, costs only time. */
export function localImportCache({commonDir}: Repository): ImportCache {
  const pathOf = (part: string): string => join(commonDir, 'merge-train', `imports-${part}.json`)
  return {
    read: part => readFile(pathOf(part), 'utf8').catch(() => undefined),
    write: (part, text) => replaceFile(pathOf(part), text, true).catch(() => undefined)
  }
}
