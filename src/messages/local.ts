/** The wording of a local train, where the next step is a command and never a comment. */
import type {Reason, ReasonCode} from '../train/model.js'
import {plainQuote} from './events.js'
import {explain, type Explanation} from './reasons.js'
import {branchName, listOf} from './text.js'

const AGAIN = 'then run the train again.'

const NEXT: Partial<Record<ReasonCode, (ids: string) => string>> = {
  'head-changed': () => 'Run the train again to land its new head.',
  withdrawn: () => `Restore the branch, ${AGAIN}`,
  'dependency-cycle': () => `Rebase them so that they share no commits, ${AGAIN}`,
  'contains-other': ids => `Land ${ids} with it, rebase to drop those commits, or delete ${ids}; ${AGAIN}`,
  'dependency-waiting': ids => `Clear the way for ${ids}, ${AGAIN}`,
  'policy-invalid': () => `Commit a correction, ${AGAIN}`,
  unbuildable: () => `Rebase it into new commits, ${AGAIN}`,
  'merge-delayed': () => `Remove the cause, ${AGAIN}`,
  'merge-refused': () => `Remove the cause, ${AGAIN}`,
  'base-red': () => 'Repair the base or the gate, or add a branch that holds the fix; then run the train again.',
  'base-incomplete': () => `Check the gate's command, --records and --timeout against its log, ${AGAIN}`,
  'freeze-window': () => 'Run the train again when it has ended.',
  'tree-mismatch': () => `Check the base, ${AGAIN}`,
  conflict: () => `Merge the base into it or rebase it, ${AGAIN}`,
  empty: () => 'Leave it out, or commit its changes.',
  culprit: () => `Commit a fix, ${AGAIN}`,
  unstable: () => `Look for what it makes unreliable, ${AGAIN}`,
  incomplete: () => `Look for the cause in the log, ${AGAIN}`
}

export function explainLocally(reason: Reason | 'interrupted' | 'unproved'): Explanation {
  if (reason === 'interrupted') return {why: 'The train was interrupted.', next: 'The same command resumes it.'}
  if (reason === 'unproved') {
    return {why: 'The gates have neither passed it nor proved it at fault.', next: `Look at the log, ${AGAIN}`}
  }
  const {why, next} = explain(reason, plainQuote, branchName)
  return {why, next: NEXT[reason.code]?.(listOf(reason.ids ?? [])) ?? next}
}

export const NOTICES = {
  resuming: 'Resuming the run that was interrupted.',
  anonymous: 'git has no user.name and user.email here, so the commits are made as "merge-train".',
  notRun: (gates: string[]): string => `Workflow gates run only on GitHub, so these are not run: ${listOf(gates)}.`,
  carried: (ids: string[]): string =>
    `The commits of ${listOf(ids)} are inside the named branches, and land with them. Name a branch to land it on its own.`,
  missing: (folder: string): string =>
    `its work tree ${folder} is missing, which "git worktree repair" or "git worktree prune" settles`,
  stuck: (folder: string): string => `The work tree ${folder} could not be removed. Delete it by hand.`
}
