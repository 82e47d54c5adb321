/** Infers from the history how a repository merges its pull requests. */
import type {MergeMethod} from '../../policy/policy.js'
import type {CheckoutFacts} from '../analysis/checkout.js'

/** The merge of a pull request, by GitHub or a bot. A merge between long-lived branches names no number. */
const NAMES_PULL = /#\d+/
/** GitHub ends the subject of a squashed commit with the number of its pull request. */
const SQUASHED = /\(#\d+\)$/
/** Fewer commits than this from other hands may be cherry-picks. */
const REPLAYED_MIN = 5

/** The likeliest of the `allowed` methods. With no evidence it is the first of merge, squash and rebase. */
export function guessMergeMethod({subjects, origins = []}: CheckoutFacts, allowed?: MergeMethod[]): MergeMethod {
  const commits = subjects.map((subject, index) => ({subject, origin: origins[index]}))
  const merges = commits.filter(({subject, origin}) => origin === 'merge' || subject.startsWith('Merge pull request #'))
  const others = commits.filter(commit => !merges.includes(commit))
  const replayed = others.filter(({subject, origin}) => origin === 'replayed' && !SQUASHED.test(subject)).length
  const votes: Record<MergeMethod, number> = {
    merge: merges.filter(({subject}) => NAMES_PULL.test(subject)).length,
    squash: others.filter(({subject}) => SQUASHED.test(subject)).length,
    // A rebased pull request leaves several commits, where the other methods leave one.
    rebase: replayed >= REPLAYED_MIN ? replayed / 2 : 0
  }
  const methods = allowed?.length ? allowed : (['merge', 'squash', 'rebase'] as const)
  return methods.reduce((best, method) => (votes[method] > votes[best] ? method : best))
}
