/**
 * The types that the decisions share. docs/glossary.md explains the words. What is also stored is declared by its
 * schema alone, so that no field can be dropped on saving.
 */
import {z} from 'zod'
import type {Experience} from './odds/experience.js'
import type {Reason} from './reason-codes.js'
import {hintSchema, INCOMPLETE_CODES, runWaitSchema} from './run-codes.js'

export * from './reason-codes.js'
export * from './run-codes.js'

const strings = z.array(z.string()).readonly()

/** Who asked for a change to land, and how. */
export interface Request {
  /** Unique to one act of asking. */
  id: string
  by: string
  /** Decides the place in line. */
  atMs: number
  /** The place among the changes that were asked for together. */
  order: number
  /** Equal for changes that were listed together, which keep their order. By default, those with one `id` are. */
  list?: string
  priority: boolean
  /** When priority was asked for, if that was after `atMs`. */
  priorityAtMs?: number
  fixesBase: boolean
}

/** A pull request of another repository that a change depends on. */
export interface Upstream {
  /** `owner/name`, in lower case. */
  repository: string
  number: number
  merged: boolean
  /** The commit as which it was merged, or until then its head. */
  commit: string
  fork: boolean
}

/** A change in the train, pinned to one head commit. */
export interface Entry {
  /** A pull request's number, or a local branch's name. */
  id: string
  head: string
  title: string
  url?: string
  /** The message of the commit that merges or squashes it. */
  message: string
  request: Request
  /** The entries that must be ahead of it. */
  after: string[]
  /** Its commits that reach the base as part of another change, perhaps squashed. They are not applied again. */
  alreadyApplied: string[]
  upstreams?: Upstream[]
  /** Its own required checks that are waived because they fail only as the base does, and the fixer that it must follow. */
  waiver?: {fixer: string; checks: string[]}
  /** The bot that opened it, if the request would also cover a rebase by that bot. */
  rebasedBy?: string
  /** The host merges it only while it contains the tip of the base. */
  mustBeUpToDate?: boolean
}

/** Entries in slot order. */
export type Chain = Entry[]

/** A gate's definition and the fingerprint of what it reads. Evidence belongs to a key. */
export type EvidenceKey = string

/** The base plus some entries, built. Prefixes form a tree whose root is the base alone. */
export interface Prefix {
  /** The ids of the entries, joined. The base's is empty. */
  id: string
  entries: Chain
  /** The id of the prefix without the last entry. */
  parent?: string
  commit: string
  tree: string
  /** By gate name. */
  keys: Record<string, EvidenceKey>
  /** The policy and workflow files that the last entry changes. */
  edits: string[]
  /** The version that the last entry is stamped with. */
  version?: string
  /** The nonces of the green attempts on its keys that cannot land it, because their diff lacked some of its changes. */
  unfit?: readonly string[]
  /** The ids of the tests that fail ahead of the last entry, and that it removes. */
  removes?: readonly string[]
}

/** An entry that cannot be put on top of a prefix. */
export interface Conflict {
  entry: Entry
  onto: string
  reason: Reason
}

/** `job` and `step` are set on a case that stands for a failed job. */
const caseSchema = z.object({
  id: z.string(),
  message: z.string().optional(),
  job: z.string().optional(),
  step: z.string().optional()
})

const jobFailureSchema = z.object({
  job: z.string(),
  step: z.string().optional(),
  /** The ids of its failed tests, from a report or, with `isFromLog`, from the job's log. */
  tests: strings,
  /** A hash that is equal for like failures, where the log names no test. */
  signature: z.string().optional(),
  /** A pull request writes its own log, so what is read there is only shown, and only ranks runs. */
  isFromLog: z.boolean().optional(),
  atMs: z.number()
})
/** How one job of a run failed. */
export type JobFailure = z.infer<typeof jobFailureSchema>

const jobResultsSchema = z.object({
  /** `ms` is how long the job took. The list is bounded, so more may have passed. */
  passed: z.array(z.object({job: z.string(), ms: z.number()})).readonly(),
  failed: z.array(jobFailureSchema).readonly()
})
/** The jobs of a run that have ended and that count. */
export type JobResults = z.infer<typeof jobResultsSchema>

const executionSchema = z.object({id: z.string(), attempt: z.number()})
export type RunPart = z.infer<typeof executionSchema>

export const attemptSchema = z.object({
  /** Names the attempt before its host has given it a run. */
  nonce: z.string(),
  gate: z.string(),
  key: z.string(),
  /** The gate's key for the same prefix without its last entry. */
  parentKey: z.string().optional(),
  /**
   * `dropped`: cancelled by the train or lost by the host, so it is no evidence. `forgiven`: red, but one of its entries
   * has joined anew since. It counts against nobody, yet a green on its content must still run what failed.
   */
  state: z.enum(['pending', 'green', 'red', 'incomplete', 'dropped', 'forgiven']),
  /** What failed or, while the run goes on, what has failed so far. */
  cases: z.array(caseSchema).readonly(),
  /** Filled in as its jobs end, for the planner and for the pull request. No verdict rests on it. */
  jobs: jobResultsSchema.optional(),
  /** Tests that passed only on a retry within the run. */
  flaky: strings,
  /** Tests that failed, and that the gate's `quarantine` excuses. */
  quarantined: strings.optional(),
  hints: z.array(hintSchema).readonly().optional(),
  /** For a red: the jobs that failed, each with its failed step. `cases` may name only their tests. */
  failedJobs: z.array(caseSchema).readonly().optional(),
  /**
   * For a green: digests of the ids of what passed, and of cases that were failing elsewhere and did not run here.
   * Unless `isWhole`, more passed than is listed. coverage.ts reads it.
   */
  ran: z.object({passed: strings, missed: strings, isWhole: z.boolean()}).optional(),
  /** The true counts in its reports, which the bounded lists above do not give. */
  tests: z.object({executed: z.number(), failed: z.number(), skipped: z.number()}).optional(),
  /** Of a command that failed. */
  exitCode: z.number().optional(),
  /** It shared its machine or its work tree with other runs, so its failure cannot be the one that ejects. */
  isShared: z.boolean().optional(),
  /** Why the attempt is incomplete. */
  gap: z.object({code: z.enum(INCOMPLETE_CODES), detail: z.string().optional()}).optional(),
  base: z.string(),
  /** What the run checks out. It has the prefix's tree, and need not be the commit that lands. */
  commit: z.string(),
  tree: z.string(),
  /**
   * What CI is to diff `commit` with: its `base-sha` and, unless the gate has `reuse: false`, its first parent. Absent
   * for the base alone, and for a run that an older release started.
   */
  parent: z.string().optional(),
  /** It was started only as the control for a red suspect. */
  isControl: z.boolean().optional(),
  /** For a run in the shape of a revert: the suspect that it undoes, as `formatEntryRef` gives it. */
  revertOf: z.string().optional(),
  /** The prefix's entries, each as `formatEntryRef` gives it. */
  members: strings,
  requestedAtMs: z.number(),
  /** When its first job failed, which can be long before the run ends. */
  failedAtMs: z.number().optional(),
  endedAtMs: z.number().optional(),
  /** For how long it may execute, if the gate has no `timeout` of its own. */
  limitMs: z.number().optional(),
  /** For how long it is known to have executed no job. */
  waitedMs: z.number().optional(),
  waitsFor: runWaitSchema.optional(),
  /** Since when the host has failed to give the result of the run, which has ended. */
  unreadableAtMs: z.number().optional(),
  /** It was cancelled, and its workflow shows that no run of another prefix can have done that. */
  isUngrouped: z.boolean().optional(),
  /** The branch that it runs on. */
  ref: z.string().optional(),
  /**
   * `url` is a page, or a log file. The run of a `checks` gate is named by its commit, and has `parts`: the workflow
   * runs whose failed jobs can be repeated.
   */
  run: executionSchema.extend({url: z.string(), parts: z.array(executionSchema).readonly().optional()}).optional(),
  /** The train no longer needs the run, and has yet to cancel it. */
  owesCancel: z.boolean().optional(),
  /** The run is the pull request's own, which `reuse-pr-run` accepted. */
  borrowed: z.boolean().optional(),
  minutes: z.number().optional()
})
/** One execution of a gate on some content. Attempts are stored; verdicts are derived from them. */
export type Attempt = z.infer<typeof attemptSchema>
export type FailedCase = Attempt['cases'][number]
export type IncompleteReason = NonNullable<Attempt['gap']>
/** A gate's run, as its host names it. */
export type Run = NonNullable<Attempt['run']>

/** What a finished run says. */
export interface Evidence extends Pick<
  Attempt,
  'cases' | 'flaky' | 'quarantined' | 'hints' | 'gap' | 'failedJobs' | 'ran'
> {
  state: 'green' | 'red' | 'incomplete'
}

export const testFallSchema = z.object({gate: z.string(), from: z.number(), to: z.number()})
/** A steep fall in the number of tests that a gate executes. */
export type TestFall = z.infer<typeof testFallSchema>

export const reorderSchema = z.object({
  why: z.enum(['unattributed', 'unstable', 'fixer', 'failed-fix', 'suspect', 'cleared', 'dependant']),
  /** The entry that it was moved behind. */
  behind: z.string().optional(),
  atMs: z.number()
})
/**
 * A move within the line that blame gave an entry. Each kind happens once for a request, so reordering ends. Only
 * `failed-fix` can happen again, after another run, and `suspect`, whenever that lets more entries land.
 * `cleared` can follow each `suspect` once, and a `dependant` moves with either.
 */
export type Reorder = z.infer<typeof reorderSchema>

export const flakeSchema = z.object({
  id: z.string(),
  gate: z.string(),
  count: z.number(),
  lastAtMs: z.number(),
  /** The latest runs in which it flaked. */
  runs: strings
})
/** A test that has both failed and passed on the same content. */
export type Flake = z.infer<typeof flakeSchema>

/** All that the decisions know of the past. */
export interface History {
  /** Oldest first. */
  attempts: readonly Attempt[]
  flakyCases: ReadonlySet<string>
  /** By entry id. */
  reorders: ReadonlyMap<string, readonly Reorder[]>
  /** Counts of the latest outcomes. This and the rest are for planning only. */
  recent?: {landed: number; ejected: number; greenRuns?: number; flakyRuns?: number}
  /** The entries that have landed lately, each as `formatEntryRef` gives it. */
  landed?: ReadonlySet<string>
  experience?: Experience
}

export type EjectionReason = 'culprit' | 'unstable' | 'incomplete'

/** What an ejection rests on: the entry's failures, and a green run without it. */
export interface Proof {
  failures: Attempt[]
  control: Attempt
  cases: readonly FailedCase[]
  /** No run without the entry executed any of the cases, so only the control's green jobs speak for the rest. */
  isUnconfirmed?: boolean
}

/** A test that fails for two unrelated entries, and that no run without them has executed. */
export interface UndecidedTest {
  test: string
  /** The id of the other entry. */
  other: string
}

/** What the evidence says of the last entry of a prefix, on one gate. */
export type Verdict =
  | {kind: 'untested'}
  | {kind: 'pending'; failing: boolean}
  | {kind: 'green'; by: Attempt}
  /** The entry does not change what the gate reads, so the parent's verdict is its own. */
  | {kind: 'unaffected'}
  /** It failed as the prefix before it did. With `mayRerun`, a rerun is allowed though blame does not need one. */
  | {kind: 'inherited'; rerun: boolean; control: boolean; mayRerun?: boolean}
  /**
   * It failed, and nothing is proved yet. `failures` is empty when an outage excused them all. With `revert`, the
   * control is to be run as a revert.
   */
  | {kind: 'suspect'; failures: Attempt[]; rerun: boolean; control: boolean; revert?: boolean}
  | {kind: 'reorder'; why: Reorder['why']; behind?: string}
  /** Its fault is proved. `final` once the entries ahead are green, since one that leaves may take the failure with it. */
  | {
      kind: 'at-fault'
      reason: EjectionReason
      proof: Proof
      final: boolean
      isFixer?: boolean
      undecided?: UndecidedTest
    }
  /** Only for the base: it keeps failing, and is tried again at `retryAtMs`. */
  | {kind: 'broken'; last: Attempt; retryAtMs: number; rerun: boolean}

/** The verdict on one prefix by one gate. */
export interface GateVerdict {
  prefix: Prefix
  gate: string
  key: EvidenceKey
  verdict: Verdict
}

/** A change that is kept out of the line, or put out of the train. */
export interface Exclusion {
  entry: Entry
  reason: Reason
}

export const BASE_ID = ''

/** An entry at one head. */
export type EntryRef = Pick<Entry, 'id' | 'head'>

export function formatEntryRef({id, head}: EntryRef): string {
  return `${id}@${head}`
}

export function parseEntryRef(member: string): EntryRef {
  const at = member.lastIndexOf('@')
  return {id: member.slice(0, at), head: member.slice(at + 1)}
}

/** Ids hold no spaces, since neither numbers nor branch names do. */
export function extendId(prefixId: string, entry: Entry): string {
  return prefixId === BASE_ID ? entry.id : `${prefixId} ${entry.id}`
}

export function chainId(chain: Chain): string {
  return chain.map(entry => entry.id).join(' ')
}
