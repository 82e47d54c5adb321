/** The words of the train. docs/design.md explains them. */

/** Why something waits, is held or left. The code is stable; src/messages has the wording. */
export interface Reason {
  code: ReasonCode
  /** Untrusted text: a host's refusal, a job's name, a login. */
  detail?: string
  /** The other changes that are involved. */
  ids?: string[]
  files?: string[]
  /** What a person can type to put it right, in order. */
  commands?: string[]
}

export const REASON_CODES = [
  // The request is void.
  'not-a-writer',
  'fork-not-allowed',
  'fork-needs-sha',
  'head-changed',
  'retargeted',
  'stack-broken',
  'no-request',
  'withdrawn',
  'closed',
  'already-landed',
  'dependency-cycle',
  'dependency-unknown',
  'dependencies-changed',
  'upstream-undeclared',
  // The entry waits outside the line.
  'unchecked',
  'head-undated',
  'head-missing',
  'draft',
  'review-required',
  'changes-requested',
  'checks-pending',
  'checks-failed',
  'auto-merge',
  'contains-other',
  'dependency-waiting',
  'dependency-left',
  'dependency-closed',
  'dependency-astray',
  'upstream-waiting',
  'upstream-unreadable',
  'upstream-wrong-base',
  'needs-go-ahead',
  'native-stack',
  'asked-too-often',
  'conflict-ahead',
  'policy-invalid',
  'push-refused',
  'prefix-refused',
  'merge-delayed',
  'needs-restack',
  'needs-pin',
  'restack-waiting',
  'head-moving',
  'stamp-failed',
  'pin-failed',
  'declined',
  'uncommitted-changes',
  'landing-refused',
  'entry-budget',
  // The whole train holds.
  'base-red',
  'base-incomplete',
  'day-budget',
  'rate-limit',
  'frozen',
  'freeze-window',
  'tree-mismatch',
  // The entry is ejected.
  'conflict',
  'empty',
  'culprit',
  'unstable',
  'incomplete',
  'merge-refused'
] as const
export type ReasonCode = (typeof REASON_CODES)[number]

/** Who asked for a change to land, and how. */
export interface Request {
  /** Unique to one act of asking. */
  id: string
  by: string
  /** Decides the place in line. */
  atMs: number
  /** The place among the changes that were asked for together. */
  order: number
  priority: boolean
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
  /** Its own required checks that fail only as the base does, and the fixer that it rides behind. */
  waiver?: {fixer: string; checks: string[]}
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
}

/** An entry that cannot be put on top of a prefix. */
export interface Conflict {
  entry: Entry
  onto: string
  reason: Reason
}

export interface FailedCase {
  id: string
  message?: string
}

/** Why a run proves nothing. */
export const INCOMPLETE_CODES = [
  'not-started',
  'cancelled',
  'timeout',
  'no-steps',
  'job-missing',
  'job-skipped',
  'record-missing',
  'record-damaged',
  'record-empty',
  'test-missing',
  'wrong-content',
  'could-not-measure'
] as const

export interface IncompleteReason {
  code: (typeof INCOMPLETE_CODES)[number]
  detail?: string
}

/** What a finished run says. */
export interface Evidence {
  state: 'green' | 'red' | 'incomplete'
  cases: FailedCase[]
  /** Cases that passed only on a retry within the run. */
  flaky: string[]
  gap?: IncompleteReason
}

/** A gate's run, as its host names it. */
export interface Run {
  id: string
  attempt: number
  /** A page, or a log file. */
  url: string
}

/** One execution of a gate on some content. Attempts are stored; verdicts are derived from them. */
export interface Attempt extends Omit<Evidence, 'state'> {
  nonce: string
  gate: string
  key: EvidenceKey
  /** The gate's key without the last member. */
  parentKey?: EvidenceKey
  /** `dropped`: cancelled by the train, so it says nothing. */
  state: Evidence['state'] | 'pending' | 'dropped'
  base: string
  commit: string
  tree: string
  members: string[]
  requestedAtMs: number
  /** When its first job failed, which can be long before the run ends. */
  failedAtMs?: number
  endedAtMs?: number
  /** The branch that it runs on. */
  ref?: string
  run?: Run
  /** The run has been given up, and may still hold a runner. */
  owesCancel?: boolean
  /** It is the change's own run from outside the train. */
  borrowed?: boolean
  minutes?: number
}

/** A move that blame gave an entry. Each kind happens once for a request, so no train repeats. */
export interface Reorder {
  why: 'unattributed' | 'unstable' | 'fixer'
  behind?: string
  atMs: number
}

/** All that the decisions know of the past. */
export interface History {
  /** Oldest first. */
  attempts: readonly Attempt[]
  flakyCases: ReadonlySet<string>
  /** By entry id. */
  seats: ReadonlyMap<string, readonly Reorder[]>
  /** Counts of the latest outcomes, for planning only. `flakyRuns` were red on content that later went green. */
  recent?: {landed: number; ejected: number; greenRuns: number; flakyRuns: number}
}

export type EjectionReason = 'culprit' | 'unstable' | 'incomplete'

export interface Proof {
  failures: Attempt[]
  control: Attempt
  cases: FailedCase[]
}

/** What the evidence says of the last entry of a prefix, on one gate. */
export type Verdict =
  | {kind: 'untested'}
  | {kind: 'pending'; failing: boolean}
  | {kind: 'green'; by: Attempt}
  /** The entry does not change what the gate reads, so the parent's verdict is its own. */
  | {kind: 'unaffected'}
  /** It failed as the prefix before it did. */
  | {kind: 'inherited'; rerun: boolean; control: boolean}
  /** It failed, and nothing is proved yet. `failures` is empty when an outage excused them all. */
  | {kind: 'suspect'; failures: Attempt[]; rerun: boolean; control: boolean}
  | {kind: 'reorder'; why: Reorder['why']; behind?: string}
  /** `final` once the entries ahead are green, since one that leaves may take the failure with it. */
  | {kind: 'at-fault'; reason: EjectionReason; proof: Proof; final: boolean}
  /** Only for the base: it keeps failing, and is tried again at that time. */
  | {kind: 'broken'; last: Attempt; retryAtMs: number; rerun: boolean}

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

/** Names an entry at its head. */
export function formatEntryRef({id, head}: Pick<Entry, 'id' | 'head'>): string {
  return `${id}@${head}`
}

export function parseEntryRef(member: string): Pick<Entry, 'id' | 'head'> {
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
