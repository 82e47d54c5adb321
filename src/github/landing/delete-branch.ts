/** Deletes the branch of a pull request that has landed, unless somebody still needs it. */
import {z} from 'zod'
import {fetchRulesets} from '../config/rulesets.js'
import type {Pull} from '../pulls/queries.js'
import type {PullWriter} from '../pulls/writer.js'
import type {Session} from '../session.js'

/** Asked for afresh and by branch, since the train's own list of open pull requests may be old or incomplete. */
async function listOpenPulls({api}: Session, filter: {head: string} | {base: string}): Promise<number[]> {
  const pulls = await api.list('GET /pulls', {state: 'open', ...filter}, z.object({number: z.number()}))
  return pulls.map(({number}) => number)
}

async function findReasonToKeep(session: Session, pull: Pull, head: string): Promise<string | undefined> {
  const {api, remote} = session
  const branch = pull.headRefName
  const ref = `refs/heads/${branch}`
  const tip = (await remote.list(ref)).get(ref)
  if (tip !== head) return tip ? 'it has commits that have not landed' : 'it is gone already'
  const sharing = await listOpenPulls(session, {head: `${api.owner}:${branch}`})
  const other = sharing.find(number => number !== pull.number)
  if (other !== undefined) return `#${other} is open from it`
  return (await fetchRulesets(api, branch)).rules?.types.includes('deletion') ? 'a rule protects it' : undefined
}

/** `head` is the commit that has landed. `retargeted` are the pull requests that have been moved to the base already. */
export async function deleteBranch(
  session: Session,
  writer: PullWriter,
  pull: Pull,
  head: string,
  retargeted: readonly number[]
): Promise<void> {
  const {api, remote, log} = session
  const branch = pull.headRefName
  const reason = await findReasonToKeep(session, pull, head)
  if (reason) return log.info(`The branch of #${pull.number} is not deleted: ${reason}.`)
  // Deleting a branch closes the pull requests into it, for good.
  const children = (await listOpenPulls(session, {base: branch})).filter(number => !retargeted.includes(number))
  for (const number of children) await writer.retarget(number)
  const [outcome] = await remote.push([{ref: `refs/heads/${branch}`, to: undefined, expect: head}])
  if (outcome?.kind !== 'refused') return
  log.warn(`The branch of #${pull.number} could not be deleted: ${outcome.detail}`)
  // A rule that the token cannot read has kept the branch.
  for (const number of children) await api.write('PATCH /pulls/{pull_number}', {pull_number: number, base: branch})
}
