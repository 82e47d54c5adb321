/** Decides whether a pull request's head is the one that was asked for. */
import {z} from 'zod'
import type {Policy} from '../../policy/policy.js'
import type {Candidate} from '../../train/admission/admit.js'
import type {Api} from '../api/client.js'
import type {Authorizer} from '../pulls/authority.js'
import type {Pull} from '../pulls/queries.js'
import type {ActiveRequest} from '../pulls/request-history.js'

const activity = z.array(
  z.object({
    after: z.string(),
    timestamp: z.string().transform(Date.parse),
    activity_type: z.string(),
    actor: z.object({login: z.string()}).nullable()
  })
)

type HeadStatus = Candidate['headStatus']

/** The latest pushes to a branch, newest first. */
export function fetchPushes(api: Api, branch: string): Promise<z.output<typeof activity>> {
  return api.get('GET /activity', {ref: `refs/heads/${branch}`, per_page: 100}, activity)
}

/** What can be told of the head with no request to GitHub. */
export function headByName(pull: Pull, {sha, auto}: ActiveRequest, policy: Policy): HeadStatus | undefined {
  const isNamed = sha !== undefined && pull.headRefOid.startsWith(sha)
  // A short id is no guard against a stranger, who can make a commit to match it.
  if (pull.isCrossRepository) return sha && !isNamed ? 'changed' : sha === pull.headRefOid ? 'named' : 'undated'
  if (isNamed) return 'named'
  // A new head must meet the conditions of `auto-add` itself, whoever pushed it.
  return sha !== undefined && (auto || !policy.readmit) ? 'changed' : undefined
}

/**
 * A label or comment names no commit, and commit dates are the author's to set. Only GitHub's log of pushes can tell.
 * `former` has the heads from which the train made today's. A request for one of those covers it.
 */
export async function verifyHeadByPushLog(
  api: Api,
  authorizer: Authorizer,
  {pull, former}: {pull: Pull; former: readonly string[]},
  active: ActiveRequest,
  policy: Policy
): Promise<HeadStatus> {
  const pushes = await fetchPushes(api, pull.headRefName)
  // Within one second the order is unknown, except that a branch is made before its pull request.
  const isEarlier = ({timestamp, activity_type: type}: (typeof pushes)[number]): boolean =>
    timestamp < active.askedAtMs || (timestamp === active.askedAtMs && type === 'branch_creation')
  const later = pushes.filter(push => !isEarlier(push))
  const asked = pushes.find(isEarlier)
  if (active.sha === undefined && asked && former.includes(asked.after)) return 'older'
  if (later.length > 0 && !policy.readmit) return 'changed'
  if (pushes[0]?.after !== pull.headRefOid) return 'undated'
  if (!asked?.after.startsWith(active.sha ?? '')) return 'changed'
  for (const {actor} of later)
    if ((await authorizer.fetchAuthority(actor?.login ?? 'ghost', policy)) === 'other') return 'changed'
  return later.length > 0 ? 'writer-push' : 'older'
}
