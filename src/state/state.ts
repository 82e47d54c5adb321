import type {z} from 'zod'
import {messageOf, TrainError} from '../errors.js'
import {documentSchema, checkpointSchema, STATE_VERSION, type Document, type Checkpoint} from './schema.js'

/** All that a train remembers. Steps change it in place, and a store saves it. */
export interface State extends Document {
  durable: Checkpoint
}

export function emptyCheckpoint(): Checkpoint {
  return {owed: [], gateBase: false, idle: true, tick: {ready: false, progress: false, waits: true, events: 0}}
}

export function emptyState(base: string, durable: Checkpoint = emptyCheckpoint()): State {
  return {
    version: STATE_VERSION,
    base,
    entries: [],
    attempts: [],
    flakes: [],
    landed: [],
    events: [],
    outcomes: {entries: '', runs: ''},
    minutes: {},
    board: {line: [], waiting: []},
    notes: {},
    durable
  }
}

/** Going through the schema puts the keys in one order, so equal states give equal text. */
export function serializeDocument(state: State): string {
  return JSON.stringify(documentSchema.parse(state))
}

/** The whole state as one text, for a store that has no need to split it. */
export function serializeState(state: State): string {
  return JSON.stringify({...documentSchema.parse(state), durable: checkpointSchema.parse(state.durable)})
}

/** Where stored text came from, and what a person can do if it is damaged. */
export interface Origin {
  name: string
  remedy: string
}

export function damaged({name, remedy}: Origin, cause: string): TrainError {
  return new TrainError({code: 'state-damaged', message: `${name} is damaged: ${cause}.`, hint: remedy})
}

/** Reads versioned JSON. What a later release wrote is refused, since saving it again would lose what it added. */
export function parseVersioned<T>(text: string, schema: z.ZodType<T>, origin: Origin): T {
  let value: unknown
  try {
    value = JSON.parse(text.replace(/^\uFEFF/, ''))
  } catch (error) {
    throw damaged(origin, messageOf(error))
  }
  const version = (value as {version?: unknown} | null)?.version
  if (typeof version === 'number' && version > STATE_VERSION) {
    throw new TrainError({
      code: 'state-too-new',
      message: `${origin.name} has format ${version}, and this release reads up to ${STATE_VERSION}.`,
      hint: 'Use the newer release of merge-train that wrote it. The state has not been touched.'
    })
  }
  const parsed = schema.safeParse(value)
  if (parsed.success) return parsed.data
  const [issue] = parsed.error.issues
  throw damaged(origin, `${issue?.path.join('.') ?? ''} ${issue?.message ?? ''}`.trim())
}

export function parseDocument(text: string, origin: Origin): Document {
  return parseVersioned(text, documentSchema, origin)
}

export function parseState(text: string, origin: Origin): State {
  return parseVersioned(text, documentSchema.extend({durable: checkpointSchema}), origin)
}
