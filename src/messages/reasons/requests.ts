/** The wording for a request that is void. */
import {POLICY_PATH} from '../../policy/policy.js'
import type {Wording} from './parts.js'

export const VOID_REQUESTS = {
  'not-a-writer': p => [
    `${p.detail || 'Whoever asked'} may not ask for a landing.`,
    `Someone with write access can comment ${p.add}. A bot must be named under ${p.say('bots')} in the policy.`
  ],
  'fork-not-allowed': p => [
    'It comes from a fork, and gates run with the secrets of this repository.',
    `Set ${p.say('forks: true')} in the policy, or push the commits to a branch here.`
  ],
  'fork-needs-sha': p => [
    'It comes from a fork, so someone with write access must vouch for its latest commit.',
    `Approve that commit in a review, then comment ${p.add}. Or name it in full: ${p.addHead}.`
  ],
  'head-changed': p => [
    'The branch has changed since it was added to the train, or the request named another commit. Only the very commit that was asked for may land.',
    `If the branch should land as it is now, comment ${p.addHead} or add the label again.`
  ],
  retargeted: p => ['Its target branch changed after the request.', `Comment ${p.add} to ask again.`],
  'base-rewritten': p => [
    p.detail
      ? `It holds ${p.detail}, which a force push removed from the base after the request. Landing would bring that back.`
      : 'The base was force-pushed after the request. What was removed cannot be fetched, and it may hold some of that.',
    `Rebase it onto the base without the removed commits, then comment ${p.add}. To land them again, just ask again.`
  ],
  'stack-broken': p => [
    `It targets ${p.detail}, and no open pull request leads from there to the base any more.`,
    `Retarget it to the base, or reopen the one below it. Then comment ${p.add}.`
  ],
  'no-request': p => [
    'It has the label, but the request that came with the label has ended.',
    `Comment ${p.add} to ask again.`
  ],
  'no-train': p => [
    `It would land on ${p.detail}, which has no train.`,
    `Merge it by hand, or retarget it. If it is stacked, open the pull request from ${p.detail} first. To give that branch a train, add it to ${p.say('bases')} in the default branch's policy. Then comment ${p.add}.`
  ],
  'no-policy': p => [
    `It would land on ${p.detail}, whose train cannot run because that branch has no ${p.say(POLICY_PATH)}.`,
    `Commit that file and the gates' workflows to ${p.detail}, then comment ${p.add}. Or merge it by hand.`
  ],
  'auto-add-lapsed': p => [
    `It was added by ${p.say('auto-add')}, ${p.detail ? `whose condition ${p.detail} does not hold` : 'which the policy does not have'} any more.`,
    `Comment ${p.add} if it should still land. This commit will not be added again by itself.`
  ],
  withdrawn: p => ['The request was withdrawn.', `Comment ${p.add} to ask again.`],
  closed: p => ['It was closed.', `If it is reopened, comment ${p.add} to ask again.`],
  'already-landed': () => ['Its changes are on the base already.', 'Close it if it is still open.'],
  'dependency-cycle': p => [
    `Its dependencies form a cycle: ${p.chain}.`,
    `Remove one ${p.say('Depends-On')} line, then ask again.`
  ],
  'dependency-unknown': p => [
    `It depends on ${p.detail}, which is no pull request that can be found: ${p.chain}.`,
    `Correct the ${p.say('Depends-On')} line, then ask again.`
  ],
  'dependencies-changed': p => [
    `${p.detail ? `${p.detail}, who has no write access,` : 'Someone without write access'} edited its description after the request, and may have changed its dependencies.`,
    `Check its ${p.say('Depends-On')} lines, then comment ${p.add}.`
  ],
  'upstream-undeclared': p => [
    `It depends on ${p.ids}, and the policy does not say how this repository consumes that one.`,
    `Add ${p.detail} under ${p.say('upstreams')} in the policy, or remove the ${p.say('Depends-On')} line. Then ask again.`
  ]
} satisfies Partial<Wording>
