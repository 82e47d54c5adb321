/**
 * The stored format, in two parts. The document holds evidence and history, and losing it costs only runs. The
 * checkpoint holds whatever guards a promise, and is stored where it cannot expire.
 */
import {z} from 'zod'
import {attemptSchema, flakeSchema, hintSchema, reasonSchema, reorderSchema, testFallSchema} from '../train/model.js'
import {experienceSchema} from '../train/odds/experience.js'
import {boardSchema, landingStorySchema} from './board.js'

export type {Annotation, Board, EntryStatus, GateStatus} from './board.js'

export const STATE_VERSION = 2

/** Why a tick asks for another. src/messages/ticks.ts has the wording. */
export const TICK_REASONS = [
  'commands-left',
  'requests-unchecked',
  'new-activity',
  'base-moved',
  'run-ended',
  'run-failing',
  'job-passed',
  'run-lost',
  'runs-pending',
  'line-changed',
  'hold-ending',
  'landed',
  'landing-called-off',
  'landing-raced',
  'landing-unconfirmed',
  'notices-left',
  'quota-low',
  'step-failed',
  'job-ending',
  'upgraded'
] as const

const strings = z.array(z.string()).readonly()

/** What the train remembers of an entry. It is forgotten when the head changes. */
export const entryStateSchema = z.object({
  id: z.string(),
  head: z.string(),
  request: z.string(),
  reorders: z.array(reorderSchema),
  hold: z.object({reason: reasonSchema, untilMs: z.number()}).optional(),
  /** How often it has been held. Each hold lasts longer than the one before. */
  holds: z.number(),
  /** The runner minutes that count against its budget. */
  minutes: z.number(),
  /** For how many ticks in a row its landing has lost a race for the base, or was called off at the last look. */
  races: z.number().optional(),
  /** For how many ticks in a row the host has not said whether it landed. */
  unknownOutcomes: z.number().optional(),
  /** How often the host has refused its merge for a rule that a person can meet. */
  ruleRefusals: z.number().optional(),
  /** Since when it has conflicted with the base, while it waits for its bot to rebase it. */
  conflictedAtMs: z.number().optional(),
  /** How often a push to the base has made it start again in slot 1, with the last such tip and what that changed. */
  restarts: z.object({count: z.number(), base: z.string(), files: strings}).optional()
})

const landedSchema = z.object({
  id: z.string(),
  head: z.string(),
  request: z.string(),
  title: z.string(),
  commit: z.string(),
  /** The tip of the base before it landed. */
  onto: z.string().optional(),
  askedAtMs: z.number(),
  atMs: z.number(),
  /** Cases that failed on its content before that went green. */
  flaky: strings,
  /** Tests that failed in its green runs, and that `quarantine` excused. */
  quarantined: strings.optional(),
  fewerTests: testFallSchema.optional(),
  /** A gate's green came from a run on another commit with the same content. */
  reused: z.boolean()
})

export const eventSchema = z.object({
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
  reason: reasonSchema.optional(),
  cases: strings.optional(),
  /** For `landed`. */
  flaky: strings.optional(),
  fewerTests: testFallSchema.optional(),
  story: landingStorySchema.optional(),
  /** For `finished` and `landed`. */
  quarantined: strings.optional(),
  hints: z.array(hintSchema).readonly().optional(),
  commit: z.string().optional(),
  url: z.string().optional(),
  detail: z.string().optional()
})

export const documentSchema = z.object({
  version: z.literal(STATE_VERSION),
  base: z.string(),
  entries: z.array(entryStateSchema),
  attempts: z.array(attemptSchema),
  /** By evidence key: how many runs in a row the host has lost. */
  lostRuns: z.record(z.string(), z.number()),
  flakes: z.array(flakeSchema),
  landed: z.array(landedSchema),
  events: z.array(eventSchema),
  /** The events by which entries landed or left, each until its change has been told. One for each id. */
  outbox: z.array(eventSchema),
  /** The latest outcomes, a letter each. Entries: `l` landed, `e` ejected. `runs` is no longer added to. */
  outcomes: z.object({entries: z.string(), runs: z.string()}),
  experience: experienceSchema.optional(),
  /** Runner minutes by UTC day. */
  minutes: z.record(z.string(), z.number()),
  board: boardSchema
})

/** An entry that is about to land, with the tree that it must produce. */
const landingEntrySchema = landedSchema.omit({commit: true, atMs: true}).extend({
  tree: z.string(),
  /** That tree was itself tested. Within a span, only the last one was. */
  endsSpan: z.boolean()
})

export const checkpointSchema = z.object({
  /** The intent to land these entries on `base`, in order. It is saved first, so the first may or may not have landed. */
  landing: z.object({base: z.string(), entries: z.array(landingEntrySchema)}).optional(),
  /** Merges onto `base` that the host may still carry out in the background, one for each id. `followers` are the rest of a span. */
  pendingMerges: z.array(
    landingEntrySchema.extend({base: z.string(), requestedAtMs: z.number(), followers: strings.optional()})
  ),
  /** Heads that may still show the status that passes them, though they did not land. */
  owedRetractions: z.array(z.object({id: z.string(), head: z.string()})).optional(),
  /** `after-land` workflows that are yet to be dispatched. */
  pendingDispatches: strings,
  /** A freeze that the train imposed itself. `handle` names the notice whose closing lifts it. */
  freeze: z.object({reason: reasonSchema, handle: z.string().optional()}).optional(),
  /** The base has a tree that was not tested, so the gates must run on it. */
  gateBase: z.boolean(),
  /** The ids of the entries of a span that have landed, and of those that have not, until that base is judged. */
  partialSpan: z.object({landed: strings, missing: strings}).optional(),
  /**
   * Commands are read from this `page` of the comments since `sinceMs`. `seen` lists those that have been carried out,
   * and `failed` those that the host did not answer. Each tick tries these again, but they ask for none.
   */
  cursor: z
    .object({sinceMs: z.number(), page: z.number().optional(), seen: strings, failed: strings.optional()})
    .optional(),
  /** There is nothing to do until someone asks. */
  idle: z.boolean(),
  /** Hints from one step of a tick to the next. No promise rests on them. */
  tick: z.object({
    /** Something can land now, so `verdict` does not wait and `land` looks. */
    ready: z.boolean(),
    /** Why another tick should follow at once. */
    reasons: z.array(z.enum(TICK_REASONS)).readonly(),
    /** Something was left undone. The train stays awake, so that a later tick tries again. */
    retryOwed: z.boolean(),
    /** `verdict` waits for runs, as opposed to being woken when they end. */
    waits: z.boolean(),
    /** How many of the latest events belong to this tick. */
    events: z.number()
  })
})

export type Document = z.infer<typeof documentSchema>
export type Checkpoint = z.infer<typeof checkpointSchema>
export type EntryState = z.infer<typeof entryStateSchema>
export type Landed = z.infer<typeof landedSchema>
export type LandingEntry = z.infer<typeof landingEntrySchema>
export type PendingMerge = Checkpoint['pendingMerges'][number]
export type PartialSpan = NonNullable<Checkpoint['partialSpan']>
export type Cursor = NonNullable<Checkpoint['cursor']>
export type TickReason = (typeof TICK_REASONS)[number]
export type TrainEvent = z.infer<typeof eventSchema>
