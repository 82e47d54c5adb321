/** The safeguards that keep the train moving and tidy, each taken out. */
import type {Mutant} from './mutants.js'

export const PROGRESS_MUTANTS: Mutant[] = [
  {
    without: 'the takeover from a tick that has died',
    patches: [['github/store/store.ts', "other.status === 'completed'", 'false']],
    faults: 'death',
    rule: 'liveness'
  },
  {
    without: 'the rebuild of a lost state',
    patches: [['github/store/artifact.ts', 'isStatus(error, 404, 410)', 'false']],
    faults: 'state (deleted|expired)',
    rule: 'wrong-error|liveness'
  },
  {
    without: 'the timeout of a gate',
    patches: [['steps/runs/collect.ts', 'if (overrun) {', 'if (false) {']],
    faults: 'hangs',
    rule: 'liveness|unbounded'
  },
  {
    without: 'the difference between waiting and executing',
    patches: [['train/time-limits.ts', '(ranMs ?? ageMs - LONGEST_MS) > limitMs', 'ageMs > limitMs']],
    faults: 'run waits',
    rule: 'cut-while-waiting'
  },
  {
    without: "the failure that came before someone else's rerun",
    patches: [['steps/runs/collect.ts', "if (rerun && evidence.state !== 'red')", 'if (rerun)']],
    faults: 'rerun by a bot|step skipped on a rerun',
    rule: 'untested-tree'
  },
  {
    without: 'the reading of review conversations',
    patches: [['github/rules/merge-rules.ts', 'reviewThreads?.some(({isResolved}) => !isResolved)', 'false']],
    faults: 'conversation opened',
    rule: 'rule-unread'
  },
  {
    without: 'the removal of prefix branches',
    patches: [['github/gates/gates.ts', 'await this.branches.remove(branches)', '']],
    faults: 'none',
    rule: 'ref-left'
  },
  {
    without: 'failing fixers that let the others pass',
    patches: [['train/blame/blame.ts', 'if (givesWay(context))', 'if (false)']],
    faults: 'failing fixer',
    rule: 'liveness|unbounded'
  },
  {
    without: 'an end to asking for ticks',
    patches: [['steps/queue/commands.ts', 'if (hasMore)', 'if (true)']],
    faults: 'none',
    rule: 'unbounded|still-ticking'
  }
]
