/** Passes replies with their ETags from one step of a job to the next, which then need not pay for what has not changed. */
import {z} from 'zod'
import {sha256} from '../names.js'
import type {Session} from '../session.js'

const repliesSchema = z.array(z.tuple([z.string(), z.object({etag: z.string(), data: z.unknown()})]))

const keyOf = ({run}: Session): string => sha256(`replies of ${run.id} ${run.attempt}`)

/** Octokit reads a huge number as a BigInt, which JSON cannot write. As a string it still passes for no number. */
const withoutBigInts = (_key: string, value: unknown): unknown => (typeof value === 'bigint' ? String(value) : value)

export async function loadReplies(session: Session): Promise<void> {
  const text = (await session.storage.cacheGet(keyOf(session))) ?? '[]'
  for (const [request, reply] of repliesSchema.parse(JSON.parse(text))) session.api.tagged.set(request, reply)
}

export function saveReplies(session: Session): Promise<void> {
  return session.storage.cachePut(keyOf(session), JSON.stringify([...session.api.tagged], withoutBigInts))
}
