/** The wording for an entry that waits outside the line. */
import type {Parts, Wording} from './parts.js'

const BY_ITSELF = 'It joins the line by itself once that is so.'

const FATES: Record<string, string> = {
  'head-changed': 'has changed since it was asked for',
  withdrawn: 'was withdrawn from the train',
  retargeted: 'has been retargeted',
  conflict: 'was ejected for a conflict',
  culprit: 'was ejected for failing a gate',
  unstable: 'was ejected for failing a gate',
  incomplete: 'was ejected because a gate gave no result'
}

/** The rules that no pull request can meet through the train: what each demands, and the way out. */
const FORBIDDING_RULES: Record<string, (parts: Parts) => [rule: string, next: string]> = {
  'merge-queue': () => ["requires GitHub's own merge queue", 'Turn off "Require merge queue"'],
  restricted: () => ['restricts who may update it', 'Lift that restriction'],
  'linear-history': p => ['requires a linear history', `Set ${p.commands} in the policy, and land through the API`],
  'merge-method': p => [
    "does not allow the policy's merge method",
    `Allow that method${p.commands && `, or set ${p.commands} in the policy`}`
  ],
  'own-status': p => [
    `requires the ${p.say('merge-train')} status, which a pushed commit never has`,
    `Set ${p.say('land-via: api')} in the policy`
  ],
  signatures: p => [
    'requires signed commits, and those that the train would land are not signed',
    `Set ${p.commands} in the policy, and land through the API`
  ]
}

const SOON = (p: Parts): string => `within the hour, or at once on ${p.say('/train status')}`

export const WAITS = {
  unchecked: () => [
    'Many requests arrived at once, and this one is yet to be checked.',
    'The train checks it shortly.'
  ],
  backlog: p => [
    'Many requests are ahead of this one. It keeps its turn, and is checked when that comes near.',
    `It joins the line by itself. If it is urgent, comment ${p.say('/train add --priority')}.`
  ],
  'head-undated': p => [
    'GitHub does not show yet whether its latest commit was pushed before the request.',
    `The train looks again by itself. To skip the wait, name the commit: ${p.addHead}.`
  ],
  'head-missing': () => ['Its latest commit cannot be fetched yet.', 'The train tries again by itself.'],
  draft: () => ['It is a draft.', `Mark it as ready for review. ${BY_ITSELF}`],
  'blocked-by-label': p => [
    `It has the label ${p.detail}, which the policy lists under ${p.say('block-labels')}.`,
    `Take that label off. It then joins the line ${SOON(p)}.`
  ],
  'review-required': () => ['It lacks a required review.', `Get it approved. ${BY_ITSELF}`],
  'changes-requested': () => [
    'A reviewer has requested changes.',
    `Get that review approved or dismissed. ${BY_ITSELF}`
  ],
  'checks-pending': p => [
    `Its own required checks have not finished: ${p.detail}.`,
    'It joins the line by itself once they pass.'
  ],
  'checks-failed': p => [
    `Its own required checks have failed: ${p.detail}.`,
    'Rerun them, or push a fix and ask again.'
  ],
  'checks-missing': p => [
    `A required check has not started on its latest commit, and probably never will: ${p.detail}.`,
    `Look for a ${p.say('paths')}, ${p.say('paths-ignore')} or ${p.say('branches')} filter, ${p.say('[skip ci]')}, a conflict, a run that needs approval, or a renamed job. Make the check report on every pull request, or stop requiring it. It joins the line by itself once the check passes.`
  ],
  'conversation-open': p => [
    'The base requires every review conversation to be resolved, and one is open.',
    `Resolve it. It then joins the line ${SOON(p)}.`
  ],
  'commits-unsigned': p => [
    `The base requires signed commits, and ${p.detail} has no verified signature.`,
    'Sign every commit, push them, and ask again.'
  ],
  'rule-unmet': p => [
    `It does not meet a rule of the base yet: ${p.detail}.`,
    `Put right what its merge box names. The train looks again by itself, or at once on ${p.say('/train retry')}.`
  ],
  'rule-forbids': p => {
    const [rule, next] = FORBIDDING_RULES[p.key]?.(p) ?? [`forbids it (${p.detail})`, 'Lift that rule']
    return [
      `The train can land nothing, because a rule on the base ${rule}.`,
      `${next}. Or give the train an App that may bypass the rule. It then joins the line ${SOON(p)}.`
    ]
  },
  'rule-up-to-date': p => [
    `The base requires branches to be up to date, and this one ${p.ids ? `will be behind once ${p.ids} has landed` : 'is behind'}.`,
    'Turn off "Require branches to be up to date": the train tests every pull request on the newest base. Or let an App bypass the rule. Until then, update the branch and ask again.'
  ],
  'rebase-waiting': p => [
    `It conflicts with the base in ${p.files}, and waits for ${p.detail} to rebase it.`,
    'It joins the line by itself after a rebase by that bot or a writer. If none comes within six hours, it is ejected.'
  ],
  'auto-merge': () => [
    "GitHub's auto-merge is on, which could merge it out of turn.",
    `Turn auto-merge off. ${BY_ITSELF}`
  ],
  'contains-other': p => [
    `It holds unlanded commits of ${p.ids}.`,
    `Add ${p.ids} to the train too, close ${p.ids}, or rebase to drop those commits.`
  ],
  'dependency-waiting': p => [
    `It depends on ${p.ids}, which is not in the line.`,
    `It follows by itself once ${p.ids} is in the line or has landed.`
  ],
  'dependency-left': p => [
    `It depends on ${p.ids}, which ${FATES[p.key] ?? 'has left the train'}. Nothing is held against this one.`,
    `It follows by itself once ${p.ids} is back in the line or has landed.`
  ],
  'dependency-closed': p => [
    `It depends on ${p.ids}, which was closed without being merged.`,
    `Reopen that, or remove the ${p.say('Depends-On')} line.`
  ],
  'dependency-astray': p => [
    `It depends on ${p.ids}, which was merged into ${p.detail}, and no pull request takes it from there to the base.`,
    `Land those changes on the base, and correct the ${p.say('Depends-On')} line.`
  ],
  'upstream-waiting': p => [
    `It waits for ${p.ids} to be merged.`,
    `Land that in its own repository. This one follows within the hour, or at once on ${p.say('/train status')}.`
  ],
  'upstream-unreadable': p => [
    `It depends on ${p.ids}, and the token cannot read that repository.`,
    "Give every step of the train an App token that may read that repository's contents and pull requests."
  ],
  'upstream-wrong-base': p => [
    `It depends on ${p.ids}, which does not target ${p.detail}, the branch that this repository consumes.`,
    `If that is stacked, wait for the one below it. Otherwise retarget it, or correct the ${p.say('Depends-On')} line.`
  ],
  'needs-go-ahead': p => [
    `It lands together with ${p.ids}, and nobody with write access has given the go-ahead for that set as it is now.`,
    `Review the set, then comment ${p.commands}.`
  ],
  'native-stack': p => [
    `It is in one of GitHub's own stacks, which land only through its merge API, and the policy has ${p.say('land-via: push')}.`,
    'Take it out of that stack. It can go on targeting the branch below it.'
  ],
  'asked-too-often': () => [
    'This commit has been ejected too often to be tested again.',
    'Push a new commit, then ask again.'
  ],
  'conflict-ahead': p => {
    const clash = p.files ? `It conflicts with ${p.ids} in ${p.files}` : `It cannot be put on top of ${p.ids}`
    return p.key === 'landed'
      ? [`${clash}, and that has just landed.`, 'It is about to be ejected, with advice on how to go on.']
      : [
          `${clash}, and that is ahead of it in the line.`,
          'If that lands, this one is ejected and the conflict has to be resolved. If that leaves the train, this one goes on by itself.'
        ]
  },
  'policy-invalid': p => [
    `Landing it would stop the train: ${p.detail}.`,
    'Push a correction, then ask again. If a setting of the repository is the cause, changing that is enough.'
  ],
  'gate-changed': p => [
    `It is judged by the base's policy, whose gates cannot start on it: ${p.detail}.`,
    'Split it in two. First land the new policy and whatever that needs, keeping the old workflow and its inputs, and giving new inputs a default. Then remove the old in a second pull request, which joins the line once the first has landed.'
  ],
  unreadable: p => [
    `Its request cannot be checked: ${p.detail}.`,
    `The train tries again by itself, or at once on ${p.say('/train status')}. If it lasts, open a new pull request from a new branch.`
  ],
  unbuildable: p => [
    `git cannot put it on the base: ${p.detail}.`,
    'The train tries again by itself. If it lasts, rebase it into new commits, then ask again.'
  ],
  'push-refused': p =>
    /workflow/i.test(p.detail)
      ? [
          `The token lacks the ${p.say('workflows')} permission that its change to ${p.files || 'a workflow'} needs: ${p.detail}.`,
          'Bring it up to date with the base and ask again, give the train an App token with that permission, or merge it by hand.'
        ]
      : [
          `GitHub does not let the train's token write its commits: ${p.detail}.`,
          `Check the repository's rules. If it edits a workflow, the token needs the ${p.say('workflows')} permission. Then comment ${p.say('/train retry')}.`
        ],
  'prefix-refused': p => [
    `The branch that would test it could not be pushed: ${p.detail}.`,
    `It is tried again later. If a rule is the cause, exempt ${p.say('train-prefix/**')} from it and comment ${p.say('/train retry')}.`
  ],
  'draft-refused': p => [
    `The draft pull request that would test it could not be opened: ${p.detail}.`,
    `It is tried again later. If the repository cannot have drafts, use a ${p.say('workflow')} gate or ${p.say('via: branch')}.`
  ],
  'token-starts-no-ci': p => [
    `The gate ${p.detail} needs workflows to start, and what GITHUB_TOKEN pushes or opens starts none.`,
    `Give every step of the train an App's token, or use a ${p.say('workflow')} gate. Then comment ${p.say('/train retry')}.`
  ],
  'ci-silent': p => [
    `No CI reported ${p.detail} for the commit that the train pushed, nor any other check of that gate.`,
    `Check the names under ${p.say('checks')}, and that the CI builds ${p.say('train-prefix/**')} branches or, with ${p.say('via: pull-request')}, drafts. It is tried again later.`
  ],
  'check-skipped': p => [
    `${p.detail} was skipped for the train, and the pull requests' own checks do not show that to be usual.`,
    `If that CI has not run for this pull request, as when it was stacked on another, update its branch to get a run. Otherwise remove the condition that skips it, such as one on drafts, or list it under ${p.say('may-skip')}. It is tried again later.`
  ],
  'merge-delayed': p => [
    `The landing was refused: ${p.detail}.`,
    `It is tried again later. Comment ${p.say('/train retry')} once the cause is gone.`
  ],
  'left-out-of-batch': p => [
    `GitHub gives its merge state as ${p.detail}, so it does not land in one batch with ${p.ids}. A refusal halfway would leave the base untested.`,
    'It is tried after those. Meanwhile, see whether its merge box names something to put right.'
  ],
  'needs-restack': p => [
    `GitHub's own merge would not make the tree that was tested, and the train cannot restack it: ${p.detail}.`,
    `Run ${p.commands}. Then comment ${p.add}.`
  ],
  'needs-pin': p => [
    `It is green with the merged commit pinned in ${p.files}, but the train cannot push that pin: ${p.detail}.`,
    `Run ${p.commands}. Then comment ${p.add}.`
  ],
  'restack-waiting': p => [
    `Its branch must be updated before GitHub can merge it as tested, which can be done only after ${p.ids}.`,
    'The train updates the branch then.'
  ],
  'head-moving': p => [
    `The train moves its branch to ${p.detail}, so that GitHub merges the tree that was tested.`,
    'It lands once GitHub shows that commit.'
  ],
  'stamp-failed': p => [
    `It cannot be stamped: ${p.files} ${p.detail}.`,
    `Correct that file, or ${p.say('stamp')} in the policy.`
  ],
  'pin-failed': p => [
    `Its pin cannot be set: ${p.files} ${p.detail}.`,
    `Correct that file, or ${p.say('upstreams')} in the policy.`
  ],
  declined: () => ['The landing was declined.', 'Run the train again to be asked again.'],
  'uncommitted-changes': p => [
    `The base is checked out in ${p.detail}, and landing would touch uncommitted changes${p.files && ` in ${p.files}`}.`,
    'Commit or stash them, then run the train again.'
  ],
  'landing-refused': p => [`The base could not be moved: ${p.detail}.`, 'Remove the cause, then run the train again.'],
  'entry-budget': p => [
    `It has used its budget of ${p.detail} runner minutes.`,
    `Comment ${p.say('/train retry')} to grant that again.`
  ],
  'test-undecided': p => [
    `${p.detail} fails with it and, separately, with ${p.ids}. No run without them executes that test, so it may be broken on the base.`,
    'Run the test on the base. If it fails there, fix the base; if not, push a fix here. The train judges both again once a run passes the test, or one of them leaves.'
  ]
} satisfies Partial<Wording>
