/**
 * The files by which `add` and `remove` reach whichever process has the train. Each is written whole, under a name of
 * its own, so callers need no lock. A request stays until it has an outcome, and so outlives any process.
 */
import {existsSync} from 'node:fs'
import {rm, stat} from 'node:fs/promises'
import {join} from 'node:path'
import {z} from 'zod'
import type {Problem} from '../../errors.js'
import {namesIn, newNonce, readJson, replaceFile, unlessMissing, type Paths} from '../files.js'
import type {RunResult} from '../result.js'
import {overridesSchema} from '../settings.js'

const KEPT_MS = 7 * 86_400_000

const settingsSchema = z.object({overrides: overridesSchema, push: z.boolean()})
const batchSchema = z.object({
  version: z.literal(1),
  settings: settingsSchema,
  branches: z.array(z.object({id: z.string(), head: z.string(), nonce: z.string().regex(/^[0-9a-f]{12}$/)}))
})

/** How a train runs. Only requests with equal settings share one. */
export type Settings = z.infer<typeof settingsSchema>

/** One caller's request for one branch. */
export interface Ticket {
  id: string
  head: string
  nonce: string
  settings: Settings
}

/** What became of a ticket: a result for its branch alone, or the errors that stopped its train. */
export interface Outcome {
  id: string
  head: string
  atMs: number
  result?: RunResult
  errors?: Problem[]
}

const removalSchema = z.object({id: z.string(), head: z.string(), nonce: z.string()})
/** A request that `remove` has withdrawn. */
export type Removal = z.infer<typeof removalSchema>

const outcomeSchema = z.looseObject({id: z.string(), head: z.string(), atMs: z.number()})

export const keyOf = (settings: Settings): string => JSON.stringify(settingsSchema.parse(settings))

export class Inbox {
  /** The locks of the process that serves the requests, and of the caller that is starting one. */
  readonly locks: Record<'server' | 'starter', string>
  /** That process's standard error and output. */
  readonly output: Record<'log' | 'events', string>
  private readonly folders: Record<'requests' | 'outcomes' | 'removals', string>

  constructor({queue}: Paths) {
    const at = (name: string): string => join(queue, name)
    this.locks = {server: at('server'), starter: at('starter')}
    this.output = {log: at('train.log'), events: at('events.jsonl')}
    this.folders = {requests: at('requests'), outcomes: at('outcomes'), removals: at('removals')}
  }

  /** The branches of one call arrive together, so that a child is never taken without its parent. */
  async add(changes: readonly {id: string; head: string}[], settings: Settings): Promise<Ticket[]> {
    const branches = changes.map(({id, head}) => ({id, head, nonce: newNonce()}))
    const path = join(this.folders.requests, `${Date.now()}-${newNonce()}.json`)
    await replaceFile(path, JSON.stringify({version: 1, settings, branches}))
    return branches.map(branch => ({...branch, settings}))
  }

  /** The tickets that have no outcome, oldest first. */
  async pending(): Promise<Ticket[]> {
    return (await this.batches()).flatMap(({open}) => open)
  }

  async settle(tickets: readonly Ticket[], outcome: Omit<Outcome, 'id' | 'head'>): Promise<void> {
    for (const {id, head, nonce} of tickets)
      await replaceFile(this.outcomePath(nonce), JSON.stringify({id, head, ...outcome}), true)
    for (const {path, open} of await this.batches()) if (open.length === 0) await rm(path, {force: true})
  }

  outcomeOf(nonce: string): Promise<Outcome | undefined> {
    return readJson(this.outcomePath(nonce), outcomeSchema)
  }

  /** Oldest first. */
  async outcomes(): Promise<Outcome[]> {
    const found: Outcome[] = []
    for (const name of (await namesIn(this.folders.outcomes)).filter(each => each.endsWith('.json')))
      found.push(...[(await this.outcomeOf(name.replace('.json', ''))) ?? []].flat())
    return found.sort((a, b) => a.atMs - b.atMs)
  }

  /** Marks a request, of `add` or of `run`, as withdrawn. The train looks for the mark just before each landing. */
  withdraw({id, head, nonce}: Removal): Promise<void> {
    return replaceFile(this.removalPath(nonce), JSON.stringify({id, head, nonce}), true)
  }

  async removals(): Promise<Removal[]> {
    const found: Removal[] = []
    for (const name of (await namesIn(this.folders.removals)).filter(each => each.endsWith('.json')))
      found.push(...[(await readJson(join(this.folders.removals, name), removalSchema)) ?? []].flat())
    return found
  }

  isWithdrawn(nonce: string): boolean {
    return existsSync(this.removalPath(nonce))
  }

  /** Forgets old outcomes and marks, but none that a request still refers to. */
  async forgetOld(): Promise<void> {
    const inUse = (await this.batches()).flatMap(({nonces}) => nonces)
    for (const folder of [this.folders.outcomes, this.folders.removals]) {
      for (const name of (await namesIn(folder)).filter(each => !inUse.some(nonce => each.startsWith(nonce)))) {
        const info = await stat(join(folder, name)).catch(unlessMissing)
        if (info && Date.now() - info.mtimeMs > KEPT_MS) await rm(join(folder, name), {force: true})
      }
    }
  }

  private outcomePath(nonce: string): string {
    return join(this.folders.outcomes, `${nonce}.json`)
  }

  private removalPath(nonce: string): string {
    return join(this.folders.removals, `${nonce}.json`)
  }

  private async batches(): Promise<{path: string; nonces: string[]; open: Ticket[]}[]> {
    const found = []
    for (const name of (await namesIn(this.folders.requests)).filter(each => each.endsWith('.json')).sort()) {
      const path = join(this.folders.requests, name)
      const batch = await readJson(path, batchSchema)
      const tickets = batch?.branches.map(branch => ({...branch, settings: batch.settings})) ?? []
      const open = tickets.filter(({nonce}) => !existsSync(this.outcomePath(nonce)))
      found.push({path, nonces: tickets.map(({nonce}) => nonce), open})
    }
    return found
  }
}
