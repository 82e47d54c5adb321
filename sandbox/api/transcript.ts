import {appendFileSync, mkdirSync} from 'node:fs'
import {join} from 'node:path'
import type {LoggedRequest, Reply} from './traffic.js'

/** One line of a transcript. */
export interface Exchange extends Pick<LoggedRequest, 'route' | 'path' | 'query' | 'body'> {
  agent?: string
  apiVersion?: string
  /** Absent where a test put a failure in place of the stand-in's answer. */
  reply?: {status: number; isJson: boolean; body?: unknown}
}

export function isTranscribing(): boolean {
  return Boolean(process.env.MERGE_TRAIN_TRANSCRIPTS)
}

/** If `MERGE_TRAIN_TRANSCRIPTS` names a folder, keeps every REST exchange there for scripts/check-rest.ts. */
export function transcribe({kind, route, path, query, body, headers}: LoggedRequest, reply: Reply | undefined): void {
  const folder = process.env.MERGE_TRAIN_TRANSCRIPTS
  if (!folder || kind !== 'rest') return
  const isJson = !Buffer.isBuffer(reply?.body)
  const exchange: Exchange = {
    route,
    path,
    query,
    body,
    agent: headers['user-agent'],
    apiVersion: headers['x-github-api-version'],
    reply: reply && {status: reply.status, isJson, body: isJson ? reply.body : undefined}
  }
  mkdirSync(folder, {recursive: true})
  appendFileSync(join(folder, `${process.pid}.jsonl`), `${JSON.stringify(exchange)}\n`)
}
