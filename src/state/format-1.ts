/**
 * Migrates state of format 1. That format called the checkpoint `durable`, and kept a map of strings, `notes`, in the
 * document. The notes that were only a cache of GitHub's answers are migrated in src/github/store/cache.ts.
 */
import {z} from 'zod'
import {parseEntryRef, reorderSchema} from '../train/model.js'
import type {Checkpoint, Document, PendingMerge} from './schema.js'
import {checkpointSchema, documentSchema, entryStateSchema, eventSchema, STATE_VERSION} from './schema.js'

export type Notes = Record<string, string>

/** The value of a note that holds JSON. Undefined if there is no such note, or it does not fit the schema. */
export function parseNote<T>(note: string | undefined, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.safeParse(JSON.parse(note ?? 'null')).data
  } catch {
    return undefined
  }
}

/** The notes whose keys are `FAMILY NAME`, by name. */
export function notesOf<T>(notes: Notes, family: string, schema: z.ZodType<T>): Record<string, T> {
  const found = Object.entries(notes).flatMap(([key, note]) => {
    const value = key.startsWith(`${family} `) ? parseNote(note, schema) : undefined
    return value === undefined ? [] : [[key.slice(family.length + 1), value] as const]
  })
  return Object.fromEntries(found)
}

export const documentOfFormat1 = documentSchema.omit({lostRuns: true, outbox: true}).extend({
  version: z.literal(1),
  entries: z.array(entryStateSchema.omit({reorders: true}).extend({seats: z.array(reorderSchema)})),
  notes: z.record(z.string(), z.string())
})

type Document1 = z.infer<typeof documentOfFormat1>

/** `checkedSetup` is not carried over. It was a digest of the policy as that release held it, which no other matches. */
export const checkpointOfFormat1 = checkpointSchema
  .omit({pendingMerges: true, pendingDispatches: true})
  .extend({
    owed: z.array(z.string()),
    tick: z.object({ready: z.boolean(), progress: z.boolean(), waits: z.boolean(), events: z.number()})
  })
  .transform(({owed, tick: {progress, ...hints}, ...rest}): Checkpoint => ({
    ...rest,
    pendingMerges: [],
    pendingDispatches: owed,
    tick: {...hints, reasons: progress ? ['upgraded'] : [], retryOwed: false}
  }))

/** Format 1 kept only the head and the time of a merge that another had overtaken. No tree equals '', so it freezes. */
function overtakenMerges(notes: Notes): PendingMerge[] {
  return Object.entries(notesOf(notes, 'overtaken', z.number())).map(([entryRef, requestedAtMs]) => ({
    ...parseEntryRef(entryRef),
    ...{request: '', title: '', askedAtMs: requestedAtMs, flaky: [], reused: false},
    ...{base: '', tree: '', endsSpan: true, requestedAtMs}
  }))
}

/** Adds what the notes knew of background merges. With the note `awaited`, the intent to land stood for one. */
function withNotes(checkpoint: Checkpoint, {notes, landed}: Document1): Checkpoint {
  const {landing, tick} = checkpoint
  const requestedAtMs = parseNote(notes.awaited, z.number())
  const [first] = landing?.entries ?? []
  const awaited = landing && first && requestedAtMs !== undefined && {...first, base: landing.base, requestedAtMs}
  const settled = [...landed, ...(awaited ? [awaited] : [])]
  const overtaken = overtakenMerges(notes).filter(({id}) => !settled.some(other => other.id === id))
  return {
    ...checkpoint,
    landing: awaited ? undefined : landing,
    pendingMerges: awaited ? [...overtaken, awaited] : overtaken,
    tick: {...tick, retryOwed: notes.unfinished !== undefined}
  }
}

/**
 * The state from a document of format 1 and its checkpoint, which has been migrated by itself already. The counts of
 * races and of unknown outcomes were the train's, and go to the entry whose landing was being tried.
 */
export function migrateState(old: Document1, checkpoint: Checkpoint): Document & {checkpoint: Checkpoint} {
  const {base, attempts, flakes, landed, events, outcomes, minutes, board, notes} = old
  const landingId = (checkpoint.landing?.entries[0] ?? board.line[0])?.id
  const counts = {
    races: parseNote(notes.races, z.number().positive()),
    unknownOutcomes: parseNote(notes.doubts, z.number().positive())
  }
  const entries = old.entries.map(({seats, ...entry}) => ({
    ...entry,
    reorders: seats,
    ...(entry.id === landingId && counts)
  }))
  return {
    ...{version: STATE_VERSION, base, entries, attempts, flakes, landed, events, outcomes, minutes, board},
    lostRuns: notesOf(notes, 'lost', z.number()),
    outbox: Object.values(notesOf(notes, 'farewell', eventSchema)),
    checkpoint: withNotes(checkpoint, old)
  }
}
