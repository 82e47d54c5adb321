import {z} from 'zod'
import {blobUrl, isExpired, listedArtifacts, removeArtifact} from '../core/artifacts.js'
import {dispatch} from '../core/events.js'
import {timestamp} from '../core/hub.js'
import type {Artifact, Attempt, Job, Run, Workflow} from '../core/model.js'
import {found, Refusal} from '../core/refusal.js'
import {cancelRun, deleteRun, rerun, runContexts} from '../core/runs.js'
import {apiUrl, webUrl} from '../core/shapes.js'
import {artifactShape, jobShape, runShape, workflowShape} from '../core/shapes-actions.js'
import {expandJob, findWorkflow, listWorkflows, needsOf} from '../core/workflow-file.js'
import {ok, page, payload, route, type Call, type Route} from './route.js'
import type {Reply} from './traffic.js'

const RUN_FILTERS = ['actor', 'branch', 'event', 'status', 'created', 'head_sha', 'check_suite_id']
const dispatchBody = z.strictObject({
  ref: z.string(),
  inputs: z.record(z.string(), z.union([z.string(), z.boolean()]).transform(String)).default({}),
  return_run_details: z.boolean().optional()
})

function workflowOf({repo, param}: Call): Workflow {
  return found(findWorkflow(repo, param('workflow_id')))
}

function runsOlderThan({repo, hub}: Call, lagMs: number): Run[] {
  return repo.runs.filter(run => run.createdAt <= hub.now() - lagMs)
}

function runOf(call: Call): Run {
  return found(runsOlderThan(call, call.hub.quirks.newRunLagMs).find(run => run.id === Number(call.param('run_id'))))
}

function attemptOf(call: Call): Attempt {
  return found(runOf(call).attempts[Number(call.param('attempt_number')) - 1])
}

function visibleAttempt(run: Run): Attempt {
  if (run.staleReads <= 0) return run.latest
  run.staleReads--
  return run.attempts.at(-2) ?? run.latest
}

/** GitHub's search syntax for dates. A bound without a time covers its whole day. */
function createdWithin(range: string, ms: number): boolean {
  const compare = (bound: string): number =>
    (bound.includes('T') ? ms : Date.parse(timestamp(ms).slice(0, 10))) - Date.parse(bound)
  const [from = '', to] = range.split('..')
  if (to !== undefined) return (from === '*' || compare(from) >= 0) && (to === '*' || compare(to) <= 0)
  const [, operator = '', bound = ''] = /^([<>]?=?)(.*)$/.exec(range) ?? []
  const order = compare(bound)
  return order === 0 ? !['<', '>'].includes(operator) : operator.startsWith(order > 0 ? '>' : '<')
}

function listRuns(call: Call, workflow?: Workflow): Reply {
  const {query} = call
  const {newRunLagMs, runIndexLagMs} = call.hub.quirks
  const filtered = RUN_FILTERS.some(name => query[name] !== undefined)
  const fits = (name: string, ...values: unknown[]): boolean =>
    query[name] === undefined || values.includes(query[name])
  const runs = runsOlderThan(call, Math.max(newRunLagMs, filtered ? runIndexLagMs : 0)).filter(
    run =>
      (workflow ?? run.workflow) === run.workflow &&
      fits('actor', run.actor.login) &&
      fits('branch', run.headBranch) &&
      fits('event', run.event) &&
      fits('status', run.latest.status, run.latest.conclusion) &&
      fits('head_sha', run.headSha) &&
      fits('check_suite_id', String(run.id)) &&
      (query.created === undefined || createdWithin(query.created, run.createdAt))
  )
  return page(
    call,
    runs.reverse().slice(0, filtered ? 1000 : undefined),
    run => runShape(run, visibleAttempt(run)),
    'workflow_runs'
  )
}

function dispatchRun(call: Call): Reply {
  const {repo} = call
  const workflow = workflowOf(call)
  const {ref, inputs, return_run_details} = payload(call, dispatchBody)
  const {id} = dispatch(repo, call.token, workflow, ref, inputs)
  if (!return_run_details) return {status: 204}
  return ok({
    workflow_run_id: id,
    run_url: apiUrl(repo, `/actions/runs/${id}`),
    html_url: webUrl(repo, `/actions/runs/${id}`)
  })
}

function listArtifacts(call: Call, run?: Run): Reply {
  const {name, direction} = call.query
  const artifacts = listedArtifacts(call.repo).filter(
    each => (run ?? each.job.run) === each.job.run && (name ?? each.name) === each.name
  )
  return page(call, run && direction === 'asc' ? artifacts.reverse() : artifacts, artifactShape, 'artifacts')
}

/** A run that waits for a runner already lists its first jobs. Only a stuck or a pending one has none. */
function listedJobs(run: Run, attempt: Attempt): Job[] {
  if (attempt.jobs.length > 0 || attempt.status !== 'queued' || run.stuck) return attempt.jobs
  const first = Object.entries(run.file.jobs).filter(([, job]) => needsOf(job).length === 0)
  const names = first.flatMap(([key, job]) => expandJob(key, job, runContexts(run)).map(({name}) => name))
  const since = {createdAt: attempt.updatedAt, startedAt: attempt.updatedAt}
  const waiting = {status: 'queued', conclusion: null, continueOnError: false, log: '', ...since} as const
  return names.map((name, index) => {
    return {
      ...waiting,
      id: run.id * 1000 + index,
      run,
      attempt: attempt.number,
      name,
      steps: [],
      outputs: {},
      cleanups: []
    }
  })
}

function artifactOf({repo, param}: Call): Artifact {
  return found(repo.artifacts.find(({id, finalized}) => finalized && id === Number(param('artifact_id'))))
}

function command(spec: string, status: number, act: (call: Call) => void): Route {
  return route(spec, 'actions', call => {
    act(call)
    return {status, body: status === 204 ? undefined : {}}
  })
}

export const actionRoutes = [
  route('GET /actions/workflows', 'actions', call =>
    page(call, listWorkflows(call.repo), each => workflowShape(call.repo, each), 'workflows')
  ),
  route('GET /actions/workflows/{workflow_id}', 'actions', call => ok(workflowShape(call.repo, workflowOf(call)))),
  command('PUT /actions/workflows/{workflow_id}/enable', 204, call => (workflowOf(call).state = 'active')),
  route('POST /actions/workflows/{workflow_id}/dispatches', 'actions', dispatchRun),
  route('GET /actions/workflows/{workflow_id}/runs', 'actions', call => listRuns(call, workflowOf(call))),
  route('GET /actions/runs', 'actions', call => listRuns(call)),
  route('GET /actions/runs/{run_id}', 'actions', call => ok(runShape(runOf(call), visibleAttempt(runOf(call))))),
  route('GET /actions/runs/{run_id}/attempts/{attempt_number}', 'actions', call =>
    ok(runShape(runOf(call), attemptOf(call)))
  ),
  route('GET /actions/runs/{run_id}/attempts/{attempt_number}/jobs', 'actions', call =>
    page(call, listedJobs(runOf(call), attemptOf(call)), jobShape, 'jobs')
  ),
  route('GET /actions/runs/{run_id}/jobs', 'actions', call => {
    const run = runOf(call)
    const attempts = call.query.filter === 'all' ? run.attempts : [visibleAttempt(run)]
    return page(
      call,
      attempts.flatMap(attempt => listedJobs(run, attempt)),
      jobShape,
      'jobs'
    )
  }),
  command('POST /actions/runs/{run_id}/rerun', 201, call => rerun(runOf(call), call.token, 'all')),
  command('POST /actions/runs/{run_id}/rerun-failed-jobs', 201, call => rerun(runOf(call), call.token, 'failed')),
  command('POST /actions/runs/{run_id}/cancel', 202, call => cancelRun(runOf(call), call.token, false)),
  command('POST /actions/runs/{run_id}/force-cancel', 202, call => cancelRun(runOf(call), call.token, true)),
  command('DELETE /actions/runs/{run_id}', 204, call => deleteRun(runOf(call))),
  route('GET /actions/runs/{run_id}/artifacts', 'actions', call => listArtifacts(call, runOf(call))),
  route('GET /actions/artifacts', 'actions', call => listArtifacts(call)),
  route('GET /actions/artifacts/{artifact_id}', 'actions', call => ok(artifactShape(artifactOf(call)))),
  command('DELETE /actions/artifacts/{artifact_id}', 204, call => removeArtifact(artifactOf(call))),
  route('GET /actions/artifacts/{artifact_id}/{archive_format}', 'actions', call => {
    const artifact = artifactOf(call)
    if (call.param('archive_format') !== 'zip') throw new Refusal(404, 'Not Found')
    if (isExpired(artifact)) throw new Refusal(410, 'Artifact has expired')
    return {status: 302, headers: {location: blobUrl(artifact, 60_000)}}
  })
]
