/** Infers from the history how a repository merges its pull requests. */
import type {MergeMethod} from '../../policy/policy.js'
import type {CheckoutFacts, CommitOrigin} from '../analysis/checkout.js'

/** The merge of a pull request, by GitHub or a bot. A merge between long-lived branches names no number. */
const NAMES_PULL = /#\d+/
/** GitHub ends the subject of a squashed commit with the number of its pull request. */
const SQUASHED = /\(#\d+\)$/
/** Fewer unmarked commits than this may be cherry-picks, or edits on the site. */
const UNMARKED_MIN = 5

/** The likeliest of the `allowed` methods. With no evidence it is the first of merge, squash and rebase. */
export function guessMergeMethod({subjects, origins = []}: CheckoutFacts, allowed?: MergeMethod[]): MergeMethod {
  const commits = subjects.map((subject, index) => ({subject, origin: origins[index]}))
  const merges = commits.filter(({subject, origin}) => origin === 'merge' || subject.startsWith('Merge pull request #'))
  const others = commits.filter(commit => !merges.includes(commit))
  const unmarked = others.filter(({subject}) => !SQUASHED.test(subject))
  // An unmarked commit is weaker evidence, and one rebased pull request leaves several.
  const hints = (origin: CommitOrigin): number => {
    const count = unmarked.filter(commit => commit.origin === origin).length
    return count >= UNMARKED_MIN ? count / 2 : 0
  }
  const votes: Record<MergeMethod, number> = {
    merge: merges.filter(({subject}) => NAMES_PULL.test(subject)).length,
    squash: others.length - unmarked.length + hints('web'),
    rebase: hints('replayed')
  }
  const methods = allowed?.length ? allowed : (['merge', 'squash', 'rebase'] as const)
  return methods.reduce((best, method) => (votes[method] > votes[best] ? method : best))
}
