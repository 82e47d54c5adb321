/** The safeguards against GitHub's lags, partial replies, failed pushes and time limit, each taken out. */
import type {Mutant} from './mutants.js'

export const LAG_MUTANTS: Mutant[] = [
  {
    without: 'the look for labels that are not listed yet',
    patches: [['github/pulls/reader.ts', 'if (isAsked(pull)) wanted.add(pull.number)', 'if (isAsked(pull)) void 0']],
    faults: 'label lists late',
    rule: 'request-overlooked'
  },
  {
    without: 'the reading by number of a pull request that the train has labelled',
    patches: [
      ['github/pulls/reader.ts', 'if (isAsked(pull)) wanted.add(pull.number)', 'if (isAsked(pull)) void 0'],
      ['github/pulls/reader.ts', '[...wanted].filter(number => !listed.has(number))', '[]']
    ],
    faults: 'none',
    rule: 'request-overlooked'
  },
  {
    without: "the memory of the train's own issues",
    patches: [
      ['github/pulls/own-issues.ts', 'this.cache.issues?.[kind] ?? []', '[]'],
      ['github/pulls/own-issues.ts', '(await extendIssues(this.api, few))', 'few']
    ],
    faults: 'label lists late|much else|freeze edited in',
    rule: 'write-repeated|landed-while-frozen'
  },
  {
    without: "the wait for a new label's event",
    patches: [['github/changes/labels.ts', 'labelled.filter(each => this.isBehind(each))', '[]']],
    faults: 'label events late',
    rule: 'label-disowned'
  },
  {
    without: 'the return of a label that was renewed unseen',
    patches: [['github/changes/labels.ts', '[...this.writer.takeUnlabelled(), ...ejected]', '[]']],
    faults: 'label events late|labelled anew',
    rule: 'liveness|request-overlooked'
  },
  {
    without: 'the wait for the event of a removed label',
    patches: [
      ['github/changes/labels.ts', ' || hasLabel(pull) || this.isBehind(pull)', ' || hasLabel(pull)'],
      ['github/changes/comment-commands.ts', 'await this.findPostponed(taken)', '[]']
    ],
    faults: 'label events late|asked again and unlabelled',
    rule: 'label-put-back'
  },
  {
    without: 'a status that stands between tries',
    patches: [
      [
        'steps/landing/merge.ts',
        "if (reply.kind === 'unknown') tries.isUnknown = true",
        "if (!tries.commit) await lander.retract(entries[0])\nif (reply.kind === 'unknown') tries.isUnknown = true"
      ]
    ],
    faults: 'statuses count late',
    rule: 'success-repeated'
  },
  {
    without: 'the wait for a status to count',
    patches: [['steps/landing/merge.ts', ' && reply.awaitsStatus', ' && false']],
    faults: 'statuses count late',
    rule: 'held-for-lag'
  },
  {
    without: "a batch's statuses standing for its merges",
    patches: [['github/landing/mergeability.ts', 'if (doubted.length > 0)', '']],
    faults: 'none',
    rule: 'success-repeated'
  },
  {
    without: 'smaller pages after a partial reply',
    patches: [['github/pulls/reader.ts', '502, 504, OVERSIZED', '502, 504']],
    faults: 'replies partial',
    rule: 'wrong-error'
  },
  {
    without: 'smaller batches after a partial mutation',
    patches: [['github/notifier/notifier.ts', '!isStatus(error, OVERSIZED) || size === 1', 'true']],
    faults: 'replies partial',
    rule: 'notice-lost'
  },
  {
    without: 'the repeat of a push that failed inside GitHub',
    patches: [['git/clone.ts', 'SERVER_FAILURE.test(outcome.detail)', 'false']],
    faults: 'pushes fail often',
    rule: 'held-for-lag'
  },
  {
    without: 'the doubt about a test merge from before a force push',
    patches: [['github/gates/reuse-pr-run.ts', '? TEST_MERGE_LIFE_MS : 0', '? 0 : 0']],
    faults: 'test merge stale',
    rule: 'untested-tree'
  },
  {
    without: 'a successor before the time limit',
    patches: [['github/job-limit.ts', 'ageMs() >= SUCCESSOR_AT_MS', 'false']],
    faults: 'fetch takes minutes',
    rule: 'no-successor'
  },
  {
    without: 'a wait that ends before the time limit',
    patches: [['github/job-limit.ts', 'this.notes?.isSlim ?', 'false ?']],
    faults: 'set up slowly|hangs',
    rule: 'waited-too-long'
  }
]
