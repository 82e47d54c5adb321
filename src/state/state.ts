/** The whole state of a train: an empty one, and its text for a store that keeps it in one piece. */
import {checkpointOfFormat1, documentOfFormat1, migrateState} from './format-1.js'
import type {Checkpoint, Document, EntryState} from './schema.js'
import {checkpointSchema, documentSchema, STATE_VERSION} from './schema.js'
import {parseVersioned, type Formats, type Origin} from './versioned.js'

/** All that a train remembers. Only steps change it, in place, and a store saves it. */
export interface State extends Document {
  checkpoint: Checkpoint
}

export type DeepReadonly<T> = T extends object ? {readonly [K in keyof T]: DeepReadonly<T[K]>} : T

/** The state as everything but a step sees it. */
export type ReadonlyState = DeepReadonly<State>

export function emptyCheckpoint(): Checkpoint {
  const tick = {ready: false, reasons: [], retryOwed: false, waits: true, events: 0}
  return {pendingMerges: [], pendingDispatches: [], gateBase: false, idle: true, tick}
}

export function emptyState(base: string, checkpoint: Checkpoint = emptyCheckpoint()): State {
  return {
    version: STATE_VERSION,
    base,
    entries: [],
    attempts: [],
    lostRuns: {},
    flakes: [],
    landed: [],
    events: [],
    outbox: [],
    outcomes: {entries: '', runs: ''},
    minutes: {},
    board: {line: [], waiting: []},
    checkpoint
  }
}

export function newEntryState({id, head, request}: Pick<EntryState, 'id' | 'head' | 'request'>): EntryState {
  return {id, head, request, reorders: [], holds: 0, minutes: 0}
}

const stateSchema = documentSchema.extend({checkpoint: checkpointSchema})

const STATE_FORMATS: Formats<State> = [
  documentOfFormat1.extend({durable: checkpointOfFormat1}).transform(old => migrateState(old, old.durable)),
  stateSchema
]

/** Going through the schema puts the keys in one order, so equal states give equal text. */
export function serializeState(state: ReadonlyState): string {
  return JSON.stringify(stateSchema.parse(state))
}

export function parseState(text: string, origin: Origin): State {
  return parseVersioned(text, STATE_FORMATS, origin)
}
