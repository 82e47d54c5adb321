/** The board: the train as people are shown it. `status --json` and the `result` output print these fields. */
import {z} from 'zod'
import {hintSchema, reasonSchema, runWaitSchema} from '../train/model.js'

const strings = z.array(z.string()).readonly()

const gateStatusSchema = z.object({
  name: z.string(),
  state: z.enum(['waiting', 'running', 'rerunning', 'green', 'red', 'incomplete', 'unaffected']),
  url: z.string().optional(),
  cases: strings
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
  gates: gateStatuses,
  /** The policy and workflow files that it changes. */
  edits: strings,
  remarks: z.array(annotationSchema).readonly().optional(),
  /** When it may be expected to land, from past run times. */
  dueAtMs: z.number().optional()
})

export const boardSchema = z.object({
  line: z.array(entryStatusSchema).readonly(),
  waiting: z.array(entryStatusSchema).readonly(),
  /** Why nothing lands. */
  hold: reasonSchema.optional()
})

export type Board = z.infer<typeof boardSchema>
export type EntryStatus = z.infer<typeof entryStatusSchema>
export type Annotation = z.infer<typeof annotationSchema>
export type GateStatus = z.infer<typeof gateStatusSchema>
