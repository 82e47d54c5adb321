/** The board: the train as people are shown it. `status --json` and the `result` output print these fields. */
import {z} from 'zod'
import {hintSchema, reasonSchema, reorderSchema, runWaitSchema} from '../train/model.js'

const strings = z.array(z.string()).readonly()

const failedJobSchema = z.object({
  /** With the values of its matrix leg, as the host names it. */
  job: z.string(),
  step: z.string().optional(),
  tests: strings,
  /** The tests' names were read from the job's log, which the pull request writes. */
  isFromLog: z.boolean().optional()
})

const failureSchema = z.object({
  /**
   * `own`: nothing but this entry is known to have a part in it. `shared`: the run also held the unproved entries `ids`.
   * `ahead`: the run that ends with the entry `ids` fails in the same way. `base`: so does the base's. `outage`: so did
   * one of those, until it recovered.
   */
  cause: z.enum(['own', 'shared', 'ahead', 'base', 'outage']),
  ids: strings,
  /** The run that failed, or that is still going on with a failed job. */
  url: z.string().optional(),
  jobs: z.array(failedJobSchema).readonly()
})

const gateStatusSchema = z.object({
  name: z.string(),
  state: z.enum(['waiting', 'running', 'rerunning', 'green', 'red', 'incomplete', 'unaffected']),
  url: z.string().optional(),
  cases: strings,
  failure: failureSchema.optional(),
  /** The run of a batch that holds the entry, which has none of its own. `id` is the batch's last entry. */
  batch: z.object({id: z.string(), isGreen: z.boolean(), url: z.string().optional()}).optional()
})
const gateStatuses = z.array(gateStatusSchema).readonly()

/** An extra line about an entry: what it depends on, what its test reports showed, or what the train adds to it. */
const annotationSchema = z.discriminatedUnion('kind', [
  z.object({kind: z.literal('after'), ids: strings}),
  z.object({kind: z.literal('excused'), fixer: z.string(), checks: strings}),
  z.object({kind: z.literal('tests'), gate: z.string(), flaky: strings, quarantined: strings}),
  z.object({kind: z.literal('hint'), gate: z.string(), hint: hintSchema}),
  z.object({kind: z.literal('run-waits'), gate: z.string(), waitsFor: runWaitSchema}),
  z.object({kind: z.literal('base-moving'), files: strings}),
  z.object({kind: z.literal('moved'), why: reorderSchema.shape.why, behind: z.string().optional()}),
  z.object({kind: z.literal('passes'), ids: strings}),
  z.object({kind: z.literal('up-to-date')}),
  z.object({kind: z.literal('version'), version: z.string()}),
  z.object({kind: z.literal('upstream'), name: z.string(), commit: z.string(), pin: z.string().optional()}),
  z.object({kind: z.literal('preview'), commits: strings, gates: gateStatuses})
])

const entryStatusSchema = z.object({
  id: z.string(),
  head: z.string(),
  title: z.string(),
  url: z.string().optional(),
  /** Absent while it waits outside the line. */
  slot: z.number().optional(),
  phase: z.enum(['waiting', 'queued', 'testing', 'suspect', 'held', 'ready']),
  reason: reasonSchema.optional(),
  /** It is declared, or was found, to fix the base. */
  isFixer: z.boolean().optional(),
  gates: gateStatuses,
  /** The policy and workflow files that it changes. */
  edits: strings,
  remarks: z.array(annotationSchema).readonly().optional(),
  /** When it may be expected to land, from past run times. */
  dueAtMs: z.number().optional()
})

const ejectionSchema = z.object({
  id: z.string(),
  title: z.string(),
  atMs: z.number(),
  reason: reasonSchema,
  cases: strings,
  /** The last run that failed. */
  url: z.string().optional()
})

/** How an entry came to land, for its last comment. */
export const landingStorySchema = z.object({
  /** The green runs that it landed on. */
  runs: z.array(z.object({gate: z.string(), url: z.string().optional()})).readonly(),
  /** Its own runs that failed before those. */
  failures: z.array(z.object({gate: z.string(), url: z.string().optional(), cases: strings})).readonly(),
  /** The entries that stepped aside for it. */
  passed: strings
})

export const boardSchema = z.object({
  line: z.array(entryStatusSchema).readonly(),
  waiting: z.array(entryStatusSchema).readonly(),
  /** Why nothing lands. */
  hold: reasonSchema.optional(),
  /** Not even a fixer may land during this hold. */
  stopsFixers: z.boolean().optional(),
  /** Oldest first. */
  recentEjections: z.array(ejectionSchema).readonly().optional()
})

export type Board = z.infer<typeof boardSchema>
export type EntryStatus = z.infer<typeof entryStatusSchema>
export type Annotation = z.infer<typeof annotationSchema>
export type GateStatus = z.infer<typeof gateStatusSchema>
export type GateFailure = z.infer<typeof failureSchema>
export type FailedJob = z.infer<typeof failedJobSchema>
export type LandingStory = z.infer<typeof landingStorySchema>
