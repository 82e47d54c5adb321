/** Reads many blobs with few git processes, and with little of their content in memory at a time. */
import type {Repo} from '../ports.js'
import {gitFailure, type Git} from './git.js'

const BATCH_BYTES = 16 * 2 ** 20

const asInput = (oids: readonly string[]): string => oids.map(oid => `${oid}\n`).join('')

/** The blobs that a partial clone lacks. `cat-file` would fetch them, one at a time. */
export async function missingBlobs(git: Git, oids: readonly string[]): Promise<string[]> {
  const args = ['rev-list', '--no-walk', '--ignore-missing', '--objects', '--missing=print', '--stdin']
  const present = new Set((await git.lines(args, {input: asInput(oids)})).map(line => line.trim()))
  return oids.filter(oid => !present.has(oid))
}

export async function* readBlobs(git: Git, oids: readonly string[], bytesMax: number): ReturnType<Repo['readBlobs']> {
  const batches: {oid: string; size: number}[][] = []
  let room = -1
  for (const row of await git.lines(['cat-file', '--batch-check', '--buffer'], {input: asInput(oids)})) {
    const [oid = '', type, digits] = row.split(' ')
    if (type !== 'blob') throw gitFailure(['cat-file'], {code: 1, stdout: Buffer.of(), stderr: row})
    const size = Number(digits)
    if (size > bytesMax) {
      yield {oid}
      continue
    }
    if (room < 0) {
      batches.push([])
      room = BATCH_BYTES
    }
    batches.at(-1)?.push({oid, size})
    room -= size
  }
  for (const batch of batches) {
    const output = await git.bytes(['cat-file', '--batch', '--buffer'], {input: asInput(batch.map(({oid}) => oid))})
    let at = 0
    for (const {oid, size} of batch) {
      at = output.indexOf('\n', at) + 1
      yield {oid, content: output.subarray(at, at + size)}
      at += size + 1
    }
  }
}
