/** The safeguards of gates that go by checks, each taken out. */
import type {Mutant} from './mutants.js'

export const CHECKS_MUTANTS: Mutant[] = [
  {
    without: 'a new commit for each attempt',
    patches: [['steps/runs/checks-commit.ts', '{message, atMs: tick.nowMs}', "{message: 'Test', atMs: 0}"]],
    gates: 'branch',
    faults: 'flaky test|check appears late',
    rule: 'blame-unproved|liveness|unbounded'
  },
  {
    without: 'the checks that a pattern matches on the heads',
    patches: [
      ['github/gates/checks/survey.ts', 'absent.push(...(await this.compareWithHead(check, head)))', 'void check']
    ],
    gates: 'branch',
    faults: 'check appears late',
    rule: 'untested-tree|unsound-tree'
  },
  {
    without: 'the comparison of a skipped check with the heads',
    patches: [['github/gates/checks/skips.ts', 'if (heads.length === 0) return', 'return']],
    gates: 'draft',
    faults: 'job skipped',
    rule: 'untested-tree|unsound-tree'
  },
  {
    without: "a draft's failure that someone else has rerun",
    patches: [['github/gates/checks/actions-runs.ts', 'number < latest.run_attempt', 'false']],
    gates: 'draft',
    faults: 'rerun by a bot|step skipped on a rerun',
    rule: 'untested-tree|unsound-tree'
  },
  {
    without: 'the comparison of test merges',
    patches: [['github/gates/checks/drafts.ts', "if (tip === attempt.base) return 'same'", "return 'same'"]],
    gates: 'draft',
    faults: 'base moves under a draft',
    rule: 'untested-tree'
  },
  {
    without: 'the discarding of a closed draft',
    patches: [['github/gates/checks/poll.ts', "draft?.state !== 'OPEN'", '!draft']],
    gates: 'draft',
    faults: 'draft closed',
    rule: 'untested-tree'
  },
  {
    without: "the difference between the train's drafts and other pull requests",
    patches: [['github/pulls/parents.ts', 'isCrossRepository || !isUnderPrefixes(headRefName)', 'true']],
    gates: 'draft',
    faults: 'draft asked for',
    rule: 'draft-admitted|liveness|unbounded'
  },
  {
    without: 'the hold of an entry whose CI reports nothing',
    patches: [['steps/runs/collect.ts', 'setupReason && holdForSetup(tick, attempt, setupReason)', 'false']],
    gates: 'branch',
    faults: 'branches not built for a while',
    rule: 'blame-unproved'
  }
]
