/** Reads one test report from a file or a pipe. */
import {createReadStream} from 'node:fs'
import {readFile, stat} from 'node:fs/promises'
import {buffer} from 'node:stream/consumers'
import {LIMITS} from './limits.js'
import {OPENING_BYTES, readSized, refusal} from './read.js'
import type {Report} from './report.js'

/** Reads the report at `path` under the name `file`, and never throws. The path may be a pipe. */
export async function readFileReport(path: string, file = path, roots: string[] = []): Promise<Report> {
  try {
    const {size} = await stat(path)
    // A pipe has no size to check beforehand, so the read itself is limited.
    const end = size > LIMITS.fileBytes ? OPENING_BYTES : LIMITS.fileBytes
    const bytes = await (size > 0 && size <= end ? readFile(path) : buffer(createReadStream(path, {end})))
    return readSized(file, bytes, Math.max(size, bytes.length), roots)
  } catch (error) {
    return refusal(file, error)
  }
}
