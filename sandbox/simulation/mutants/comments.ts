/** What keeps the comments true, taken out. */
import type {Mutant} from './mutants.js'

export const COMMENT_MUTANTS: Mutant[] = [
  {
    without: 'the words for a failure ahead',
    patches: [
      ['messages/situation.ts', "failingGates(entry, 'shared', 'ahead', 'base', 'outage')", 'failingGates(entry)']
    ],
    faults: 'flaky test',
    rule: 'comment-untrue'
  }
]
