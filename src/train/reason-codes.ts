/** The reasons for which an entry waits, is held or leaves. */
import {z} from 'zod'

const strings = z.array(z.string()).readonly()

export const REASON_CODES = [
  // The request is void.
  'not-a-writer',
  'fork-not-allowed',
  'fork-needs-sha',
  'head-changed',
  'retargeted',
  'base-rewritten',
  'stack-broken',
  'no-request',
  'no-train',
  'no-policy',
  'auto-add-lapsed',
  'withdrawn',
  'closed',
  'already-landed',
  'dependency-cycle',
  'dependency-unknown',
  'dependencies-changed',
  'upstream-undeclared',
  // The entry waits outside the line.
  'unchecked',
  'backlog',
  'head-undated',
  'head-missing',
  'draft',
  'blocked-by-label',
  'review-required',
  'changes-requested',
  'checks-pending',
  'checks-failed',
  'checks-missing',
  'conversation-open',
  'commits-unsigned',
  'rule-unmet',
  'rule-forbids',
  'rule-up-to-date',
  'rebase-waiting',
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
  'gate-changed',
  'unreadable',
  'unbuildable',
  'push-refused',
  'prefix-refused',
  'draft-refused',
  'token-starts-no-ci',
  'ci-silent',
  'check-skipped',
  'merge-delayed',
  'left-out-of-batch',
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
  'test-undecided',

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

export const reasonSchema = z.object({
  code: z.enum(REASON_CODES),
  /** Untrusted text: a host's refusal, a job's name, a login. */
  detail: z.string().optional(),
  /** The other changes that are involved. */
  ids: strings.optional(),
  files: strings.optional(),
  /** What a person can type to put it right, in order. */
  commands: strings.optional(),
  /** For a failing base: its tip, and the run that shows the failure. */
  commit: z.string().optional(),
  url: z.string().optional(),
  /** For a conflict: it arose in replaying the commits one by one, so a merge of the base would not resolve it. */
  needsRebase: z.boolean().optional()
})
/** Why something waits, is held or left. The code is stable; src/messages has the wording. */
export type Reason = z.infer<typeof reasonSchema>
