import {z} from 'zod'
import {attemptSchema, flakeSchema, reasonSchema as reason, reorderSchema} from '../train/model.js'

export const STATE_VERSION = 1

/** With an entry's id, the key of the note that holds the event of its leaving until it has been told. */
export const FAREWELL = 'farewell '

const strings = z.array(z.string()).readonly()

/** What the train remembers of an entry. It is forgotten when the head or the request changes. */
const tracked = z.object({
  id: z.string(),
  head: z.string(),
  request: z.string(),
  seats: z.array(reorderSchema),
  hold: z.object({reason, untilMs: z.number()}).optional(),
  /** Holds so far, which lengthen the next. */
  holds: z.number(),
  minutes: z.number()
})

const landed = z.object({
  id: z.string(),
  head: z.string(),
  request: z.string(),
  title: z.string(),
  commit: z.string(),
  askedAtMs: z.number(),
  atMs: z.number(),
  /** Cases that failed on its content before that went green. */
  flaky: strings,
  /** A gate's green came from a run on another commit with the same content. */
  reused: z.boolean()
})

const event = z.object({
  atMs: z.number(),
  type: z.enum([
    'queued',
    'started',
    'finished',
    'cancelled',
    'flake',
    'reseated',
    'held',
    'ejected',
    'left',
    'landed',
    'base-red',
    'frozen',
    'after-land',
    'state-rebuilt'
  ]),
  id: z.string().optional(),
  /** The ids of the entries in the prefix that was run. */
  prefix: strings.optional(),
  gate: z.string().optional(),
  /** For `started`: first, rerun, control or borrowed. For `finished`: the evidence. */
  outcome: z.string().optional(),
  reason: reason.optional(),
  cases: strings.optional(),
  commit: z.string().optional(),
  url: z.string().optional(),
  detail: z.string().optional()
})

const gateStatus = z.object({
  name: z.string(),
  state: z.enum(['waiting', 'running', 'rerunning', 'green', 'red', 'incomplete', 'unaffected']),
  url: z.string().optional(),
  cases: strings
})

/** What ties an entry to other changes, and what the train adds to it. */
const remark = z.discriminatedUnion('kind', [
  z.object({kind: z.literal('after'), ids: strings}),
  z.object({kind: z.literal('excused'), fixer: z.string(), checks: strings}),
  z.object({kind: z.literal('version'), version: z.string()}),
  z.object({kind: z.literal('upstream'), name: z.string(), commit: z.string(), pin: z.string().optional()}),
  z.object({kind: z.literal('preview'), commits: strings, gates: z.array(gateStatus)})
])

const entryStatus = z.object({
  id: z.string(),
  head: z.string(),
  title: z.string(),
  url: z.string().optional(),
  /** Absent while it waits outside the line. */
  slot: z.number().optional(),
  phase: z.enum(['waiting', 'queued', 'testing', 'suspect', 'held', 'ready']),
  reason: reason.optional(),
  gates: z.array(gateStatus),
  edits: strings,
  remarks: z.array(remark).optional(),
  /** When it may be expected to land, from past run times. */
  dueAtMs: z.number().optional()
})

/** The train as people are shown it. */
const board = z.object({
  line: z.array(entryStatus),
  waiting: z.array(entryStatus),
  /** Why nothing lands. */
  hold: reason.optional()
})

export const documentSchema = z.object({
  version: z.literal(STATE_VERSION),
  base: z.string(),
  entries: z.array(tracked),
  attempts: z.array(attemptSchema),
  flakes: z.array(flakeSchema),
  landed: z.array(landed),
  events: z.array(event),
  /** The latest outcomes, a letter each. Entries: landed, ejected. Runs: green, flaky, other. */
  outcomes: z.object({entries: z.string(), runs: z.string()}),
  /** Runner minutes by UTC day. */
  minutes: z.record(z.string(), z.number()),
  board,
  /** Answers that a host's ports keep, to save asking again. They can always be found out afresh. */
  notes: z.record(z.string(), z.string())
})

/** What must outlive the document, and what an idle tick needs without it. */
export const checkpointSchema = z.object({
  /** A landing that may or may not have happened. */
  landing: z
    .object({
      base: z.string(),
      entries: z.array(landed.omit({commit: true, atMs: true}).extend({tree: z.string(), endsSpan: z.boolean()}))
    })
    .optional(),
  /** `after-land` workflows that are yet to be dispatched. */
  owed: strings,
  /** A freeze that the train imposed itself. `handle` names the notice whose closing lifts it. */
  freeze: z.object({reason, handle: z.string().optional()}).optional(),
  /** The base holds a tree that was not tested. */
  gateBase: z.boolean(),
  /** Commands are read from this time on. `seen` lists those near it that are done. */
  cursor: z.object({sinceMs: z.number(), seen: strings}).optional(),
  /** Names the setup that was last found sound. */
  checkedSetup: z.string().optional(),
  /** There is nothing to do until someone asks. */
  idle: z.boolean(),
  /** Hints from one step of a tick to the next. No promise rests on them. */
  tick: z.object({
    /** Something can be landed or decided now, so waiting would waste time. */
    ready: z.boolean(),
    /** Another tick would have something to do. */
    progress: z.boolean(),
    /** `verdict` waits for runs, as opposed to being woken when they end. */
    waits: z.boolean(),
    /** How many of the latest events belong to this tick. */
    events: z.number()
  })
})

export type Document = z.infer<typeof documentSchema>
export type Checkpoint = z.infer<typeof checkpointSchema>
export type EntryState = z.infer<typeof tracked>
export type Landed = z.infer<typeof landed>
export type Landing = NonNullable<Checkpoint['landing']>
export type TrainEvent = z.infer<typeof event>
export type Board = z.infer<typeof board>
export type EntryStatus = z.infer<typeof entryStatus>
export type Annotation = z.infer<typeof remark>
export type GateStatus = z.infer<typeof gateStatus>

export function farewellsIn(notes: Document['notes']): TrainEvent[] {
  return Object.entries(notes).flatMap(([key, json]) =>
    key.startsWith(FAREWELL) ? [JSON.parse(json) as TrainEvent] : []
  )
}
