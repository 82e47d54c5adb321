/** Downloads the end of a job's log for one request of the quota, within limits of size and time. */
import {TAIL_BYTES} from '../../logs/index.js'
import type {Api} from '../api/client.js'

/** One byte more than is read tells the reader that the first line is cut. */
const KEPT_BYTES = TAIL_BYTES + 1
/** GitHub does not promise that its storage serves ranges. Without them, a log that is longer than this is not read. */
export const STREAMED_BYTES_MAX = 64 * 2 ** 20
const TIMEOUT_MS = 15_000

/** The storage may lack the log of a job that ended a moment ago. Asking it again costs no quota. */
const LATE = {withinMs: 30_000, waitMs: 2000}

/** Undefined if the body is too long. */
async function endOf({body, headers}: Response): Promise<Uint8Array | undefined> {
  if (!body || Number(headers.get('content-length')) > STREAMED_BYTES_MAX) return void (await body?.cancel())
  let chunks: Uint8Array[] = []
  let [heldBytes, totalBytes] = [0, 0]
  for await (const chunk of body as AsyncIterable<Uint8Array>) {
    totalBytes += chunk.length
    if (totalBytes > STREAMED_BYTES_MAX) return undefined
    chunks.push(chunk)
    heldBytes += chunk.length
    if (heldBytes < 2 * KEPT_BYTES) continue
    chunks = [Buffer.concat(chunks).subarray(-KEPT_BYTES)]
    heldBytes = KEPT_BYTES
  }
  return Buffer.concat(chunks).subarray(-KEPT_BYTES)
}

async function download(api: Api, url: string, mayBeLate: boolean): Promise<Uint8Array | undefined> {
  const signal = AbortSignal.timeout(TIMEOUT_MS)
  let response = await api.fetch(url, {signal})
  const askAgain = async (headers?: Record<string, string>): Promise<Response> => {
    await response.body?.cancel()
    return api.fetch(url, {signal, headers})
  }
  if (response.status === 404 && mayBeLate) response = await api.sleep(LATE.waitMs).then(() => askAgain())
  const size = response.headers.has('content-encoding') ? 0 : Number(response.headers.get('content-length'))
  if (response.ok && size > 2 * KEPT_BYTES) {
    response = await askAgain({range: `bytes=${size - KEPT_BYTES}-${size - 1}`})
    if (!response.ok) response = await askAgain()
  }
  return response.ok ? endOf(response) : void (await response.body?.cancel())
}

/** Undefined if the log cannot be had, for whatever reason. */
export async function fetchLogEnd(api: Api, jobId: number, endedAtMs: number): Promise<Uint8Array | undefined> {
  const url = await api.locate('GET /actions/jobs/{job_id}/logs', {job_id: jobId})
  if (!url) return undefined
  return download(api, url, api.nowMs() - endedAtMs < LATE.withinMs).catch(() => undefined)
}
