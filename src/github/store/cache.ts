/**
 * What the GitHub ports have found out, kept from step to step to save requests. It is stored beside the state, and no
 * step sees it. It is safe to lose: the ports then ask again, or refuse a request that they can no longer vouch for.
 */
import {z} from 'zod'
import {notesOf, parseNote, type Notes} from '../../state/format-1.js'
import {demandSchema} from '../config/rulesets.js'
import {summarySchema} from '../pulls/queries.js'

const strings = z.array(z.string())
const requestAndHead = z.object({request: z.string(), head: z.string()})
const headStatus = z.enum(['older', 'writer-push'])

/** What has been found out about one pull request, and cannot change. */
const pullFactsSchema = z.object({
  /** By event: whether its actor was a writer when the event was first seen. */
  writers: z.record(z.string(), z.boolean()),
  /** The retargets that were found to follow the merge of its parent. */
  followed: strings.optional(),
  /** A tip of the base at which no force push had removed a commit of this head. `isInDoubt`: a later look differed. */
  intact: requestAndHead.extend({base: z.string(), isInDoubt: z.boolean().optional()}).optional(),
  /** How the head relates to the request, by GitHub's log of pushes. */
  dated: requestAndHead.extend({headStatus}).optional(),
  /** For a fork: the head that an approval was found to name. */
  reviewed: requestAndHead.optional(),
  /** When the log of pushes last failed to show the head. */
  undated: requestAndHead.extend({atMs: z.number()}).optional(),
  /** For a pull request in one of GitHub's stacks: the last head that the request was found to cover. */
  covered: requestAndHead.optional(),
  /** When the train first found that a required check had not reported on this head. */
  unreported: z.object({head: z.string(), sinceMs: z.number()}).optional(),
  /** GitHub's last word on whether it would merge this head. Unlike the rest, that can change. */
  mergeState: z.object({head: z.string(), state: z.string()}).optional(),
  /** A digest of the dependencies that a writer's request covers. */
  declared: z.object({request: z.string(), list: z.string()}).optional()
})

/** How a pull request's own failures compare with the base's, for `ride-behind-fixer`. */
const waiverSchema = z.object({
  head: z.string(),
  fixer: z.string(),
  /** The fixer's request, and when that was made. */
  request: z.string(),
  sinceMs: z.number(),
  /** What the pull request's own runs failed on. */
  runs: z.array(z.object({gate: z.string(), jobs: strings, cases: strings})),
  /** A digest of its checks when `runs` was read. Absent if a run was unfinished, so that they are read again. */
  seen: z.string().optional(),
  /** The checks that are waived. */
  checks: strings
})

const rulesSchema = z.object({
  atMs: z.number(),
  approvals: z.number(),
  checks: strings,
  conversations: z.boolean().optional(),
  demands: z.array(demandSchema).optional(),
  /** By ruleset: whether the train's App may bypass it. */
  bypassed: z.record(z.string(), z.boolean()).optional()
})
const headUpdatesSchema = z.array(z.object({number: z.number(), request: z.string(), from: z.string(), to: z.string()}))

const artifactSchema = z.object({id: z.number(), digest: z.string(), savedAtMs: z.number()})
const savedReportsSchema = z.object({run: z.string(), ...artifactSchema.shape})

/** Every open pull request, kept only if there is more than a page of them. */
const openIndexSchema = z.object({
  /** The name that the base had. */
  base: z.string(),
  /** When all were listed, and up to when their changes have been entered. */
  listedAtMs: z.number(),
  readAtMs: z.number(),
  /** By number: the head, its branch, the branch that it targets, whether it is from a fork, and under `train-prefix/` its author. */
  pulls: z.record(z.string(), z.tuple([z.string(), z.string(), z.string(), z.boolean()], z.string())),
  baseRefs: z.record(z.string(), summarySchema.shape.baseRef)
})

/** A request in the backlog. */
const backloggedSchema = z.object({
  head: z.string(),
  title: z.string(),
  url: z.string(),
  request: z.object({
    id: z.string(),
    by: z.string(),
    atMs: z.number(),
    order: z.number(),
    priority: z.boolean(),
    fixesBase: z.boolean()
  }),
  askedBy: z.enum(['writer', 'bot']),
  /** The pull request's time of change when it was read. Absent if it must be read again in any case. */
  updatedAt: z.number().optional(),
  /** Its comment says that it is in the backlog. */
  isTold: z.boolean()
})

export const cacheSchema = z.object({
  /** By pull request number. */
  pulls: z.record(z.string(), pullFactsSchema),
  waivers: z.record(z.string(), waiverSchema),
  /** The pull requests that had the label at the last reading. */
  labelled: z.array(z.number()),
  /** The freeze and dashboard issues that were open at the last reading. */
  issues: z.record(z.string(), z.array(z.number())).optional(),
  /** The heads that the train has moved. Its comments say so too, but a step cannot trust those of another App. */
  headUpdates: headUpdatesSchema,
  /** What the base's rulesets require. */
  rules: rulesSchema.optional(),
  /** The artifacts that hold the reports read so far of runs that are not judged yet. */
  savedReports: z.array(savedReportsSchema).default([]),
  /** By gate: how many artifacts with reports its last run had. */
  reportCounts: z.record(z.string(), z.number()).default({}),
  /** By `checks` gate: how many workflow runs its last attempt had. */
  runCounts: z.record(z.string(), z.number()).optional(),
  /** What `checks: required` stood for at the last reading. */
  requiredChecks: z
    .object({atMs: z.number(), checks: z.array(z.object({name: z.string(), appId: z.number().optional()}))})
    .optional(),
  /** By a bot's login: the id of its App, or null if GitHub does not show it. */
  appIds: z.record(z.string(), z.number().nullable()).optional(),
  /** The artifacts of the import cache. */
  imports: z.object({main: artifactSchema.optional(), recent: artifactSchema.optional()}).optional(),
  open: openIndexSchema.optional(),
  /** By pull request number. */
  backlog: z.record(z.string(), backloggedSchema).default({}),
  /** A digest of the setup that was last found sound. */
  checkedSetup: z.string().optional()
})

export type Cache = z.infer<typeof cacheSchema>
export type OpenIndex = z.infer<typeof openIndexSchema>
export type Backlogged = z.infer<typeof backloggedSchema>
export type PullFacts = z.infer<typeof pullFactsSchema>
export type WaiverFacts = z.infer<typeof waiverSchema>

export function emptyCache(): Cache {
  return {
    pulls: {},
    waivers: {},
    labelled: [],
    issues: undefined,
    headUpdates: [],
    savedReports: [],
    reportCounts: {},
    imports: undefined,
    open: undefined,
    backlog: {},
    rules: undefined,
    checkedSetup: undefined
  }
}

const pullFactsOfFormat1 = pullFactsSchema
  .extend({dated: requestAndHead.extend({headIs: headStatus}).optional()})
  .transform(({dated, ...rest}): PullFacts => ({
    ...rest,
    dated: dated && {request: dated.request, head: dated.head, headStatus: dated.headIs}
  }))

/** Format 1 kept the cache in the state's `notes`, as JSON within strings. */
export function cacheOfFormat1(notes: Notes): Cache {
  return {
    ...emptyCache(),
    pulls: notesOf(notes, 'pull', pullFactsOfFormat1),
    waivers: notesOf(notes, 'excuse', waiverSchema),
    labelled: (notes.labelled ?? '').split(' ').filter(Boolean).map(Number),
    headUpdates: parseNote(notes.moves, headUpdatesSchema) ?? [],
    rules: parseNote(notes.rules, rulesSchema)
  }
}
