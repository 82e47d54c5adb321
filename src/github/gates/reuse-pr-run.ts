/** Finds the pull request's own run that `reuse-pr-run` may accept in place of a run by the train. */
import {z} from 'zod'
import type {WorkflowGate} from '../../policy/policy.js'
import type {Prefix} from '../../train/model.js'
import type {DriverContext} from './driver.js'
import {runsSchema, type WorkflowRun} from './runs.js'

/** GitHub goes on using a test merge for this long, unless the head or the merge base changes. */
const TEST_MERGE_LIFE_MS = 12 * 3_600_000

/**
 * The pull request's successful run, if it provably tested this prefix's tree. A `pull_request` run tests the head
 * merged with the base as it was then, and GitHub does not say which commit that was. But if the head contains today's
 * base, and the base has not moved since, the merge added nothing. So the run tested the head's own tree, with the diff
 * from today's base.
 */
export async function findPullRun(
  gate: WorkflowGate,
  prefix: Prefix,
  {session, pulls, baseCommit}: DriverContext
): Promise<WorkflowRun | undefined> {
  const {api, repo, base} = session
  const [entry, ...others] = prefix.entries
  const pull = pulls.known.get(Number(entry?.id))
  if (!entry || others.length > 0 || !pull || pull.isCrossRepository) return undefined
  if (pull.timelineItems.nodes.some(({__typename}) => __typename === 'BaseRefChangedEvent')) return undefined
  if ((await repo.commit(entry.head)).tree !== prefix.tree || (await repo.graph(entry.head, [baseCommit])).size > 0)
    return undefined

  const params = {workflow_id: gate.workflow, event: 'pull_request', head_sha: entry.head}
  const runs = await api.get('GET /actions/workflows/{workflow_id}/runs', params, runsSchema)
  // A run does not say which pull request started it. If there are several, one may have tested a merge into
  // another branch.
  const [run, another] = runs.filter(({event, head_sha: head}) => event === 'pull_request' && head === entry.head)
  if (another) return undefined
  const [only, ...more] = run?.pull_requests ?? []
  if (run?.conclusion !== 'success' || only?.number !== pull.number || only.base.ref !== base || more.length > 0)
    return undefined
  if (run.run_attempt > 1 || api.nowMs() - run.updated_at > gate.reuseMs) return undefined

  const moves = {ref: `refs/heads/${base}`, per_page: 1}
  const [latest] = await api.get(
    'GET /activity',
    moves,
    z.array(z.object({timestamp: z.string(), activity_type: z.string()}))
  )
  // Taking commits off the base need not change the merge base, so a later run may still have tested them.
  const staleMs = latest?.activity_type === 'force_push' ? TEST_MERGE_LIFE_MS : 0
  return latest && Date.parse(latest.timestamp) + staleMs >= run.run_started_at ? undefined : run
}
