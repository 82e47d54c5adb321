/** For every reason code: the mark and the headline of its comment, and who has to act. */
import type {Reason, ReasonCode} from '../../train/model.js'
import type {Notice} from '../layout.js'
import {explain} from '../reasons.js'
import {code, nameOf} from '../text.js'

type Head = Pick<Notice, 'mark' | 'headline' | 'actor'>
type Actor = Notice['actor']

const out = (actor: Actor, cause: string): Head => ({mark: 'left', headline: `Not in the train, ${cause}`, actor})
const ejected = (cause: string, actor: Actor = 'author'): Head => ({
  mark: 'ejected',
  headline: `Ejected, because ${cause}`,
  actor
})
const waits = (actor: Actor, what: string): Head => ({
  mark: actor === 'nobody' || actor === 'reader' ? 'queued' : 'blocked',
  headline: `Waiting ${what}`,
  actor
})
const held = (headline: string, mark: Notice['mark'] = 'held'): Head => ({mark, headline, actor: 'nobody'})

export const HEADLINES: Record<ReasonCode, Head> = {
  'not-a-writer': out('maintainer', 'because adding it takes write access'),
  'fork-not-allowed': out('maintainer', 'because forks are not allowed'),
  'fork-needs-sha': out('maintainer', 'because a fork needs an approval'),
  'head-changed': out('author', 'because the branch has changed'),
  retargeted: out('author', 'because its target has changed'),
  'base-rewritten': out('author', 'because the base was force-pushed'),
  'stack-broken': out('author', 'because its stack is broken'),
  'no-request': out('author', 'despite the label'),
  'no-train': out('author', 'because its target has none'),
  'no-policy': out('maintainer', 'because its target has no policy'),
  'auto-add-lapsed': out('author', 'because auto-add no longer applies'),
  withdrawn: {mark: 'left', headline: 'Left the train, as requested', actor: 'nobody'},
  closed: out('nobody', 'because it was closed'),
  'already-landed': out('nobody', 'because it has landed already'),
  'dependency-cycle': out('author', 'because it depends on itself'),
  'dependency-unknown': out('author', 'because a dependency cannot be found'),
  'dependencies-changed': out('maintainer', 'because its description was edited'),
  'upstream-undeclared': out('maintainer', 'because it depends on an unknown repository'),

  unchecked: waits('nobody', 'to be checked'),
  backlog: waits('nobody', 'for its turn'),
  'head-undated': waits('nobody', 'for GitHub to show the last push'),
  'head-missing': waits('nobody', 'for GitHub to serve the last push'),
  draft: waits('author', 'until it is ready for review'),
  'blocked-by-label': waits('author', 'for a label to be removed'),
  'review-required': waits('author', 'for a review'),
  'changes-requested': waits('author', 'for a reviewer to approve'),
  'checks-pending': waits('nobody', 'for its own checks'),
  'checks-failed': waits('author', 'for its own checks to pass'),
  'checks-missing': waits('maintainer', 'for a check that may never start'),
  'conversation-open': waits('author', 'for a conversation to be resolved'),
  'commits-unsigned': waits('author', 'for signed commits'),
  'rule-unmet': waits('author', 'until it meets a branch rule'),
  'rule-forbids': waits('maintainer', 'for a branch rule to be changed'),
  'rule-up-to-date': waits('maintainer', 'on a rule that wants branches up to date'),
  'rebase-waiting': waits('nobody', 'for its bot to rebase it'),
  'auto-merge': waits('author', 'for auto-merge to be turned off'),
  'contains-other': waits('author', 'for a pull request whose commits it holds'),
  'dependency-waiting': waits('nobody', 'for a pull request that it depends on'),
  'dependency-left': waits('nobody', 'for a pull request that it depends on'),
  'dependency-closed': waits('author', 'on a dependency that was closed'),
  'dependency-astray': waits('author', 'on a dependency that was merged elsewhere'),
  'upstream-waiting': waits('author', 'for a pull request in another repository'),
  'upstream-unreadable': waits('maintainer', 'for access to another repository'),
  'upstream-wrong-base': waits('author', 'on a dependency that targets another branch'),
  'needs-go-ahead': waits('maintainer', 'for a go-ahead'),
  'native-stack': waits('author', 'to be taken out of its stack'),
  'asked-too-often': waits('author', 'for a new commit'),
  'conflict-ahead': waits('reader', 'on a conflict with another pull request'),
  'policy-invalid': waits('author', "on a mistake in the train's setup that it makes"),
  'gate-changed': waits('author', 'to be split in two'),
  unreadable: waits('nobody', 'for GitHub to show its request'),
  unbuildable: waits('reader', 'until git can put it on the base'),
  'push-refused': waits('maintainer', 'for a permission'),
  'prefix-refused': waits('maintainer', 'for a test branch'),
  'draft-refused': waits('maintainer', 'for a draft to test it in'),
  'token-starts-no-ci': waits('maintainer', 'for a token that can start CI'),
  'ci-silent': waits('maintainer', 'for CI to report'),
  'check-skipped': waits('maintainer', 'on a check that was skipped'),
  'merge-delayed': waits('reader', 'to try the merge again'),
  'left-out-of-batch': waits('reader', 'for the next batch'),
  'needs-restack': waits('author', 'for a rebase'),
  'needs-pin': waits('author', 'for its pin to be updated'),
  'restack-waiting': waits('nobody', 'for its branch to be updated'),
  'head-moving': waits('nobody', 'for its branch to be updated'),
  'stamp-failed': waits('author', 'until its version can be set'),
  'pin-failed': waits('author', 'until its pin can be set'),
  declined: waits('author', 'for a confirmation'),
  'uncommitted-changes': waits('author', 'for a clean checkout'),
  'landing-refused': waits('maintainer', 'until the base can be moved'),
  'entry-budget': waits('author', 'for more runner minutes'),
  'test-undecided': waits('author', 'on a test that may be broken on the base'),

  'base-red': held('On hold, because the base branch is failing'),
  'base-incomplete': held('On hold, because the base branch gives no test result'),
  'day-budget': held("On hold, because today's runner minutes are spent"),
  'rate-limit': held("Slowed down by GitHub's rate limit"),
  frozen: held('On hold during a freeze', 'frozen'),
  'freeze-window': held('On hold during a scheduled freeze', 'frozen'),
  'tree-mismatch': held('On hold while an untested landing is checked', 'frozen'),

  conflict: ejected('it has a merge conflict'),
  empty: ejected('it changes nothing'),
  culprit: ejected('it fails in the train'),
  unstable: ejected('tests keep failing with it'),
  incomplete: ejected('its runs keep ending without a result'),
  'merge-refused': ejected('GitHub refuses the merge', 'maintainer')
}

/** The comment that has no more to say than the reason does. */
export function reasonNotice(reason: Reason, head?: string): Notice {
  return {...HEADLINES[reason.code], ...explain(reason, code, nameOf, head)}
}
