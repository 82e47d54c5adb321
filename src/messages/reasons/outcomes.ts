/** The wording for a hold of the whole train, addressed to those who run it, and for an ejection. */
import type {Parts, Wording} from './parts.js'

const latestCommit = ({commit, ids}: Parts): string =>
  commit && ` Its latest commit is ${commit}${ids && `, from ${ids}`}.`

export const TRAIN_HOLDS = {
  'base-red': p => [
    `The base fails by itself (${p.detail}), so nobody is blamed.${latestCommit(p)}`,
    `The base is tested again at least hourly, or at once on ${p.say('/train retry')} in a pull request of the line. A pull request that fixes it goes first with ${p.say('/train add --fixes-base')}.`
  ],
  'base-incomplete': p => [
    `The gate gives no result on the base itself (${p.detail}), so nobody is blamed.${latestCommit(p)}`,
    `The base is tested again at least hourly. If this is no outage, ${p.say('merge-train doctor')} finds mistakes in the setup.`
  ],
  'day-budget': p => [
    `Today's budget of ${p.detail} runner minutes is spent.`,
    `Runs start again at midnight UTC, or when ${p.say('budget')} is raised.`
  ],
  'rate-limit': p => [
    `The API's rate limit is nearly spent, so the train has slowed down until ${p.detail}.`,
    "It goes on by itself. If this happens often, upload fewer test reports, or give the train an App's token."
  ],
  frozen: p => [
    `The train is frozen by ${p.ids}: ${p.detail}.`,
    `Close that issue or comment ${p.say('/train unfreeze')}. Unless the policy forbids it, a fix can land with ${p.say('/train add --fixes-base')}.`
  ],
  'freeze-window': p => [
    `The train is in a scheduled freeze${p.detail && `: ${p.detail}`}.`,
    `Landing resumes when it ends. A fix can land with ${p.say('/train add --fixes-base')}.`
  ],
  'tree-mismatch': p => [
    `The train is frozen: ${p.ids} landed as ${p.detail}, which is not what was tested. The base moved at that very moment.`,
    `The base is being tested. Check the result, then close the freeze issue or comment ${p.say('/train unfreeze')}.`
  ]
} satisfies Partial<Wording>

export const EJECTIONS = {
  conflict: p => [
    p.files
      ? `It conflicts with the base in ${p.files}${p.ids && `, changed by ${p.ids}`}.`
      : 'It shares no history with the base.',
    `${p.update}, then comment ${p.add}.`
  ],
  empty: () => ['It changes nothing on the base.', 'Close it, or push its changes and ask again.'],
  culprit: p => [
    p.detail
      ? `It fails ${p.detail}. Without it the gate's jobs pass, but they do not run that test, which it may have added.`
      : 'It fails a gate that passes without it.',
    `Push a fix, then comment ${p.add}.`
  ],
  unstable: p => [
    'It keeps failing a gate, on different tests each time, while that passes without it.',
    `Look for what it makes unreliable, then comment ${p.add}.`
  ],
  incomplete: p => [
    'A gate keeps giving no result with it, and passes without it.',
    `Remove the cause, then comment ${p.add}.`
  ],
  'merge-refused': p => [`GitHub keeps refusing to merge it: ${p.detail}.`, `Remove the cause, then comment ${p.add}.`]
} satisfies Partial<Wording>
