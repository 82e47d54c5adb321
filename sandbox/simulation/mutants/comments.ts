/** What keeps the comments true, each taken out. */
import type {Mutant} from './mutants.js'

export const COMMENT_MUTANTS: Mutant[] = [
  {
    without: 'the end of an estimate that has passed',
    patches: [
      ['steps/board/estimates.ts', 'atMs > facts.nowMs && ', ''],
      ['messages/status-comment.ts', 'dueAtMs > nowMs + ESTIMATE_LEAD_MS', 'dueAtMs > 0']
    ],
    faults: 'hangs',
    rule: 'estimate-past'
  },
  {
    without: 'the words for a failure ahead',
    patches: [
      ['messages/situation.ts', "failingGates(entry, 'shared', 'ahead', 'base', 'outage')", 'failingGates(entry)']
    ],
    faults: 'flaky test',
    rule: 'comment-untrue'
  }
]
