import {CHECKS_MUTANTS} from './checks.js'
import {COMMENT_MUTANTS} from './comments.js'
import {LAG_MUTANTS} from './lags.js'
import {PROGRESS_MUTANTS} from './progress.js'
import {REQUEST_MUTANTS} from './requests.js'

/** The product with one safeguard taken out. */
export interface Mutant {
  without: string
  /** In each file, the one place that reads `from` is changed. */
  patches: [file: string, from: string, to: string][]
  /** The kinds of fault that the safeguard is there for. */
  faults: string
  /** Play with `--lose-state`. */
  loseState?: true
  /** The kind of gate to play. By default, `workflow`. */
  gates?: 'workflow' | 'branch' | 'draft'
  /** The checker's rule that must notice. */
  rule: string
}

export const MUTANTS: Mutant[] = [
  ...COMMENT_MUTANTS,
  ...LAG_MUTANTS,
  ...REQUEST_MUTANTS,
  {
    without: 'a green on every gate before landing',
    patches: [
      ['train/landing/landable.ts', 'verdicts.isGreen(prefixId) && clearsSpan(prefixId, span, verdicts)', 'true'],
      [
        'steps/queue/queue.ts',
        'await this.builder.fitness.keepFitting(green, new VerdictIndex(found.verdicts))',
        'green'
      ]
    ],
    faults: 'none',
    rule: 'untested-tree'
  },
  {
    without: 'the refusal of a skipped job',
    patches: [['train/evidence.ts', 'jobProblem(rules, jobs, counted) ?? ', '']],
    faults: 'job skipped|flaky',
    rule: 'untested-tree'
  },
  {
    without: 'the refusal of missing and damaged records',
    patches: [['train/evidence.ts', ' ?? hostProblem ?? reportGap', '']],
    faults: 'record (missing|cut)|flaky',
    rule: 'untested-tree'
  },
  {
    without: "a record's veto",
    patches: [['train/evidence.ts', 'if (cases.length > 0) {', 'if (failedJobs.length > 0) {']],
    faults: 'swallowed|flaky|outage',
    rule: 'untested-tree'
  },
  {
    without: 'the control before an ejection',
    patches: [
      [
        'train/blame/controls.ts',
        'parentHealthy ? beside.find(run => !isPending(run)) : undefined',
        'own[0] ?? failures[0]'
      ]
    ],
    faults: 'outage|breaks the base',
    rule: 'blame-unproved'
  },
  {
    without: 'the shape of a test merge',
    patches: [['steps/runs/tested-commit.ts', 'if (isRealCommit || ', 'if (revertOf === undefined || ']],
    faults: 'none',
    rule: 'unsound-tree'
  },
  {
    without: 'the check that a green ran what failed before',
    patches: [['train/coverage.ts', 'if (leftOut) return', 'if (false) return']],
    faults: 'step skipped on a rerun',
    rule: 'untested-tree'
  },
  {
    without: "the check of a green's diff against today's base",
    patches: [
      ['steps/prefixes/fitness.ts', 'if (green.parent === base.commit) return true', 'if (green.parent) return true']
    ],
    faults: 'fix undone',
    rule: 'unsound-tree'
  },
  {
    without: 'a control that runs what failed',
    patches: [['train/blame/controls.ts', 'cases.length === 0 || ', 'true || ']],
    faults: 'outage|breaks the base',
    rule: 'blame-unproved'
  },
  {
    without: 'distrust of a rerun that skips an interrupted step',
    patches: [['github/gates/reruns.ts', 'wasInterrupted(job, step)', 'false']],
    faults: 'runner lost|rerun by a bot|skipped on a rerun',
    rule: 'untested-tree'
  },
  {
    without: 'the exemption of the reports of may-fail jobs',
    patches: [['github/gates/report-artifacts.ts', 'areAllMayFail(gate, from)', 'false']],
    faults: 'none',
    rule: 'liveness'
  },
  {
    without: 'executed tests under each artifact pattern',
    patches: [['train/evidence.ts', 'artifacts?.required ?? []', '[]']],
    faults: 'record empty|flaky',
    rule: 'untested-tree'
  },
  {
    without: 'the check of who asks',
    patches: [
      ['train/admission/admit.ts', "if (askedBy === 'other')", 'if (false)'],
      ['github/changes/candidates.ts', " && active.askedBy !== 'other'", '']
    ],
    faults: 'without the right|label removed',
    rule: 'not-asked-for'
  },
  {
    without: 'the dating of the head',
    patches: [['train/admission/admit.ts', "headStatus === 'changed' || ", '']],
    faults: 'pushed to',
    rule: 'not-asked-for'
  },
  {
    without: 'the last look at the pull request',
    patches: [['steps/landing/merge.ts', 'await tick.ports.changes.confirm(entries, tick)', 'undefined']],
    faults: 'label removed|withdrawn',
    rule: 'not-asked-for'
  },
  {
    without: 'the reading of an edited remove',
    patches: [['github/pulls/request-history.ts', '...editedRemoves(items, identity), ', '']],
    faults: 'remove edited in$',
    rule: 'not-asked-for|label-left'
  },
  {
    without: 'the rule that an edited remove counts once',
    patches: [
      ['github/pulls/edits.ts', 'const obeyed = findObeyedRemove(comment, items, identity)', 'const obeyed = undefined']
    ],
    faults: 'remove edited in$',
    rule: 'liveness'
  },
  {
    without: "the check of an edit's author",
    patches: [['github/pulls/edits.ts', "(editor ?? 'ghost')", 'actor']],
    faults: 'edited in by no writer',
    rule: 'liveness'
  },
  {
    without: 'the refusal of an edited add',
    patches: [['github/pulls/request-history.ts', 'if (lastEditedAt) return undefined', '']],
    faults: 'add edited in|withdrawn|pushed to',
    rule: 'not-asked-for'
  },
  {
    without: 'the reading of an edited freeze',
    patches: [['github/changes/comment-commands.ts', " && verb !== 'freeze'", '']],
    faults: 'freeze edited in',
    rule: 'landed-while-frozen'
  },
  {
    without: 'the rule that an edited freeze counts once',
    patches: [['github/changes/comment-commands.ts', 'isEdited && wasObeyed', 'false']],
    faults: 'freeze edited in',
    rule: 'stop-repeated'
  },
  {
    without: 'the look for a freeze that is not listed yet',
    patches: [
      ['github/pulls/own-issues.ts', '...listed, ...labelled', '...listed'],
      ['github/pulls/own-issues.ts', '...found, ...this.written[kind].values()', '...found']
    ],
    faults: 'freeze edited in|label lists late',
    rule: 'landed-while-frozen'
  },
  {
    without: "the rule that another bot's retarget ends a request",
    patches: [['github/pulls/request-history.ts', 'upheld.has(id) ?', 'isOwn ?']],
    faults: 'retargeted by a bot',
    rule: 'not-asked-for'
  },
  {
    without: 'the look for a commit that was purged',
    patches: [['github/changes/force-pushes.ts', 'if (isUnknown || purged)', 'if (false)']],
    faults: 'commit leaked',
    rule: 'not-asked-for'
  },
  {
    without: 'the takeover of the state of a renamed base',
    patches: [['github/store/renames.ts', 'stateRefs.size === 0', 'true']],
    faults: 'base renamed',
    rule: 'landed-while-frozen'
  },
  {
    without: "the freeze issue's hold on a renamed base",
    patches: [
      ['github/pulls/identity.ts', 'marker.isDefault === true', 'false'],
      ['github/pulls/identity.ts', 'name === marker.base', 'false']
    ],
    faults: 'base renamed',
    rule: 'landed-while-frozen'
  },
  {
    without: 'the policy that stops a fixer at a freeze',
    patches: [['github/changes/changes.ts', 'policy.fixersPassFreeze === false', 'false']],
    faults: 'base renamed',
    rule: 'landed-while-frozen'
  },
  {
    without: 'the record of a fixer on the freeze issue',
    patches: [['github/notifier/notifier.ts', 'await this.recordFixers(outbox, context)', '']],
    faults: 'base renamed',
    rule: 'liveness'
  },
  {
    without: 'the telling apart of checks that share a name',
    patches: [
      [
        'github/pulls/readiness.ts',
        'reporterOf(later) !== reporterOf(check) || laterRun?.event !== run?.event',
        'later.__typename !== check.__typename'
      ]
    ],
    faults: 'namesake',
    rule: 'failure-hidden'
  },
  {
    without: "the merge's guard on the head",
    patches: [['github/lander.ts', '      sha: head,\n', '']],
    faults: 'pushed to',
    rule: 'not-asked-for'
  },
  {
    without: 'the last look at the base',
    patches: [['steps/landing/merge.ts', '(await tick.ports.host.baseTip()) !== from', 'false']],
    faults: 'outside push$',
    rule: 'untested-tree'
  },
  {
    without: 'the lease on a push to the base',
    patches: [
      [
        'github/lander.ts',
        'expect: from',
        "expect: [...(await this.session.remote.list('refs/heads/main')).values()][0]"
      ],
      ['steps/landing/merge.ts', '!objection && !tick.dryRun && ', "!objection && tick.policy.landVia === 'api' && "]
    ],
    faults: 'outside push$',
    rule: 'base-rewritten'
  },
  {
    without: 'the check of what GitHub merged',
    patches: [['steps/landing/record.ts', 'await isAsTested(tick, entry, commit, checkpoint.landing.base)', 'true']],
    faults: 'outside push$',
    rule: 'landed-while-frozen|race-unnoticed'
  },
  {
    without: 'the saved intent to land',
    patches: [
      [
        'github/store/store.ts',
        'JSON.stringify(state.checkpoint)',
        'JSON.stringify({...state.checkpoint, landing: undefined})'
      ]
    ],
    faults: 'death',
    rule: 'after-land-lost|success-left'
  },
  {
    without: 'the pending merges in the state ref',
    patches: [
      [
        'github/store/store.ts',
        'JSON.stringify(state.checkpoint)',
        'JSON.stringify({...state.checkpoint, pendingMerges: []})'
      ]
    ],
    faults: 'overtaken',
    loseState: true,
    rule: 'race-unnoticed|landed-while-frozen'
  },
  {
    without: 'the gate on a base that a span left untested',
    patches: [['steps/landing/record.ts', '!asTested || !entry.endsSpan', 'false']],
    faults: 'batch abandoned',
    rule: 'base-not-gated'
  },
  {
    without: 'the limit on how late a merge is sent',
    patches: [['github/api/client.ts', 'this.options.clock.nowMs() > deadlineMs', 'false']],
    faults: 'secondary|outside push$|label removed',
    rule: 'untested-tree|not-asked-for'
  },
  {
    without: 'the rule that a write is not repeated',
    patches: [['github/api/client.ts', '(isRead && error instanceof ApiError', '(error instanceof ApiError']],
    faults: 'reply lost|after the effect|cut short',
    rule: 'write-repeated'
  },
  {
    without: 'the wait that a rate limit asks for',
    patches: [['github/api/client.ts', 'limitMs ?? delayMs', 'delayMs']],
    faults: 'secondary',
    rule: 'retry-after'
  },
  {
    without: 'the rule that one tick has the train at a time',
    patches: [
      ['github/store/store.ts', 'if (owner.released || ', 'if (true || '],
      [
        'github/store/store.ts',
        'to: commit, expect}',
        'to: commit, expect: (await remote.list(this.refName)).get(this.refName)}'
      ]
    ],
    faults: 'event repeated|overlap',
    rule: 'request-lost|write-repeated|landed-twice'
  },
  {
    without: "the edge of a key in a stamp's pattern",
    patches: [['train/edits/fields.ts', '${startOf(before)}', '']],
    faults: 'none',
    rule: 'manifest-wrong'
  },
  {
    without: 'the check of what a stamp overwrites',
    patches: [['steps/prefixes/commit-editor.ts', 'if (foreign)', 'if (false)']],
    faults: 'none',
    rule: 'value-overwritten'
  },
  {
    without: 'the hold of a stamp over a pre-release',
    patches: [
      ['steps/prefixes/stamp.ts', 'if (!writtenVersion)', 'if (false)'],
      ['steps/prefixes/stamp.ts', 'if (preRelease)', 'if (false)']
    ],
    faults: 'none',
    rule: 'value-overwritten'
  },
  {
    without: 'the pin in a lock file',
    patches: [['policy/policy.ts', '[pin, ...otherPins]', '[pin]']],
    faults: 'none',
    rule: 'pin-wrong'
  },
  {
    without: 'sparing a branch that is shared',
    patches: [['github/landing/delete-branch.ts', 'if (other !== undefined)', 'if (false)']],
    faults: 'none',
    rule: 'bystander-closed|bystander-moved'
  },
  {
    without: 'sparing a branch that is protected',
    patches: [['github/landing/delete-branch.ts', "includes('deletion')", "includes('')"]],
    faults: 'none',
    rule: 'bystander-moved'
  },
  {
    without: "GitHub's view of a span's entries",
    patches: [['steps/landing/merge.ts', '(await holdUnmergeable(tick, span))', 'false']],
    faults: 'none',
    rule: 'span-risked'
  },
  ...CHECKS_MUTANTS,
  ...PROGRESS_MUTANTS
]
