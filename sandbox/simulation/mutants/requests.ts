/** The safeguards of `auto-add`, of block labels and of a fork's approval, each taken out. */
import type {Mutant} from './mutants.js'

const RULES = 'github/changes/auto-add-rules.ts'
const APPROVALS = 'github/pulls/approvals.ts'
const CANDIDATES = 'github/changes/candidates.ts'

export const REQUEST_MUTANTS: Mutant[] = [
  {
    without: "auto-add's need of an approval that is newer than the head",
    patches: [[RULES, '({atMs}) => atMs > afterMs', '() => true']],
    faults: '^auto-add(: rebased)?$',
    rule: 'added-unasked'
  },
  {
    without: "auto-add's need of a label that is newer than the head",
    patches: [[RULES, ' && event.createdAt > afterMs', '']],
    faults: '^auto-add(: pushed to)?$',
    rule: 'added-unasked'
  },
  {
    without: "auto-add's need of a writer's label",
    patches: [[RULES, '!(await isWriter({id: event.id, by: event.actor}))', 'false']],
    faults: '^auto-add(: met without the right)?$',
    rule: 'added-unasked'
  },
  {
    without: "auto-add's need of the author's own push",
    patches: [[RULES, ' && push.by === author', '']],
    faults: '^auto-add(: pushed to by another)?$',
    rule: 'added-unasked'
  },
  {
    without: "auto-add's memory of the heads that have been in the train",
    patches: [['github/changes/auto-add.ts', 'history.spentHeads.has(head)', 'false']],
    faults: '^auto-add$',
    rule: 'added-again'
  },
  {
    without: "auto-add's regard for a head that was removed",
    patches: [[RULES, 'withdrawnAtMs >= firstAtMs', 'false']],
    faults: '^auto-add(: stopped|: conditions met)?$',
    rule: 'not-asked-for'
  },
  {
    without: "the check that auto-add's conditions still hold",
    patches: [[CANDIDATES, '(lapse ?? needs?.rejection)', 'needs?.rejection']],
    faults: '^auto-add(: condition undone)?$',
    rule: 'not-asked-for'
  },
  {
    without: "auto-add's second look at what GitHub showed late",
    patches: [['github/changes/auto-add.ts', "(finding !== 'failed' && ageMs >= LAG_MS.most)", 'true']],
    faults: '^auto-add(: pushed to|: conditions met)?$|label events late|pushes logged late',
    rule: 'liveness|request-overlooked'
  },
  {
    without: 'the wait for a block label',
    patches: [[CANDIDATES, 'findBlockLabel(pull, policy)', 'undefined']],
    faults: 'block label',
    rule: 'landed-while-blocked'
  },
  {
    without: 'the last look for a block label',
    patches: [[CANDIDATES, 'findBlockLabel(pull, policy)', '(isLastLook ? undefined : findBlockLabel(pull, policy))']],
    faults: 'block label',
    rule: 'landed-while-blocked'
  },
  {
    without: "the need for a fork's approval to come before the request",
    patches: [[CANDIDATES, 'review.atMs < active.askedAtMs', 'true']],
    faults: '^fork( asked for, then approved)?$',
    rule: 'fork-ran|not-asked-for'
  },
  {
    without: "the need for a fork's approval to be of its head",
    patches: [[APPROVALS, ' || !heads.includes(commit.oid)', '']],
    faults: '^fork( pushed to)?$',
    rule: 'fork-ran|not-asked-for'
  },
  {
    without: "the need for a fork's approval to be a writer's",
    patches: [
      [APPROVALS, ' && (await isWriter(approval))', ''],
      ['github/pulls/queries.ts', 'writersOnly: true', 'writersOnly: false']
    ],
    faults: '^fork( approved by a bot)?$',
    rule: 'fork-ran|not-asked-for'
  },
  {
    without: "the doubt of a fork's approval after a force push",
    patches: [[APPROVALS, 'return isForcePushed || ', 'return ']],
    faults: '^fork( rebased)?$',
    rule: 'not-asked-for'
  },
  {
    without: "the doubt of a fork's approval that is older than its commit",
    patches: [[APPROVALS, ' || committedAtMs > atMs', '']],
    faults: '^fork( updated)?$',
    rule: 'not-asked-for'
  }
]
