/** The codes that describe a run: why it proves nothing, what may put it right, and what it waits for. */
import {z} from 'zod'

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

export const hintSchema = z.object({
  code: z.enum([
    'unmarked-retries',
    'untied-artifact',
    'may-fail-artifact',
    'optional-artifact',
    'timeout',
    'default-timeout',
    'wait-limit',
    'check-skipped',
    'ci-silent'
  ]),
  /** Untrusted text: a test's id, an artifact's name, a pattern or a gate's name. */
  detail: z.string()
})
/** A change to the policy that may put a failure right. src/messages/reports.ts has the wording. */
export type Hint = z.infer<typeof hintSchema>

/** What a run that executes no job waits for. `turn` is its turn in a concurrency group. */
export const runWaitSchema = z.enum(['runner', 'approval', 'turn'])
export type RunWait = z.infer<typeof runWaitSchema>
