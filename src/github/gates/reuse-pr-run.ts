import {z} from 'zod'
import {workflowOf, type Gate} from '../../policy/policy.js'
import type {Prefix, Run} from '../../train/model.js'
import {workflowEvidence} from './workflow-gate.js'
import {handleOf} from './poller.js'
import type {PullReader} from '../pulls/reader.js'
import {fetchJobs, runsSchema} from './runs.js'
import type {Session} from '../session.js'

/**
 * A pull request's own green run, if it tested this prefix's tree. Such a run tests the head merged with the base of its
 * day, and does not say what that was. But if the head holds today's base, and the base has only moved forward, it held
 * that one too, and so the merge was the head's own tree.
 */
export async function reusePullRun(
  session: Session,
  pulls: PullReader,
  gate: Gate,
  prefix: Prefix,
  baseCommit: string
): Promise<{run: Run; endedAtMs: number} | undefined> {
  const {api, repo, base} = session
  const [entry, ...others] = prefix.entries
  const pull = pulls.known.get(Number(entry?.id))
  if (!entry || others.length > 0 || !pull || pull.isCrossRepository) return undefined
  if (pull.timelineItems.nodes.some(({__typename}) => __typename === 'BaseRefChangedEvent')) return undefined
  if ((await repo.commit(entry.head)).tree !== prefix.tree || (await repo.graph(entry.head, [baseCommit])).size > 0)
    return undefined

  const params = {workflow_id: workflowOf(gate), event: 'pull_request', head_sha: entry.head}
  const runs = await api.get('GET /actions/workflows/{workflow_id}/runs', params, runsSchema)
  // A run does not say which pull request started it. With several, one may have merged into another branch.
  const [run, another] = runs.filter(({event, head_sha: head}) => event === 'pull_request' && head === entry.head)
  if (another) return undefined
  const [only, ...more] = run?.pull_requests ?? []
  if (run?.conclusion !== 'success' || only?.number !== pull.number || only.base.ref !== base || more.length > 0)
    return undefined
  if (run.run_attempt > 1 || api.nowMs() - run.updated_at > gate.reuseMs) return undefined

  const forcePushes = {ref: `refs/heads/${base}`, activity_type: 'force_push', per_page: 1}
  const [forced] = await api.get('GET /activity', forcePushes, z.array(z.object({timestamp: z.string()})))
  if (forced && Date.parse(forced.timestamp) >= run.run_started_at) return undefined
  const evidence = await workflowEvidence(api, gate, run, await fetchJobs(api, run))
  return evidence?.state === 'green' ? {run: handleOf(run), endedAtMs: run.updated_at} : undefined
}
