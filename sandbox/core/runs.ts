import {demand} from './access.js'
import {groupPlace} from './concurrency.js'
import {runEvent} from './events.js'
import {interpolate} from './expressions.js'
import {branchOf, shortName, subjectOf} from './git.js'
import {allPermissions, SERVER_URL} from './hub.js'
import {SLIM_LIMIT_MS} from './lags.js'
import type {Attempt, Conclusion, Job, Json, Permissions, Pull, Repo, Run, Token, Workflow} from './model.js'
import {found, Refusal} from './refusal.js'
import {repoShape, userShape} from './shapes.js'
import {needsOf, runnerLabelsOf, workflowFiles} from './workflow-file.js'

export interface Cause {
  event: string
  by: Token
  ref: string
  sha: string
  payload: Json
  inputs?: Json
  pull?: Pull
  title?: string
  depth?: number
}

/** Run and job ids do not fit in 32 bits. */
const LARGE_ID = 20_000_000_000
const DAY_MS = 86_400_000
const FAILED: (Conclusion | null)[] = ['failure', 'timed_out']

export const ACTIONS_BOT = 'github-actions[bot]'

function newAttempt(repo: Repo, by: Token, number: number): Attempt {
  const now = repo.hub.now()
  return {number, by, status: 'queued', conclusion: null, startedAt: now, updatedAt: now, jobs: []}
}

export function createRun(repo: Repo, workflow: Workflow, cause: Cause): Run {
  const {event, by, ref, sha, pull} = cause
  const file = found(workflowFiles(repo.git, sha).get(workflow.path))
  const latest = newAttempt(repo, by, 1)
  const pushed = event === 'push' ? subjectOf(repo.git.commit(sha).message) : undefined
  const run: Run = {
    repo,
    id: LARGE_ID + repo.hub.nextId(),
    number: repo.runs.filter(other => other.workflow === workflow).length + 1,
    workflow,
    file,
    title: cause.title ?? pull?.title ?? pushed ?? file.name ?? workflow.path,
    event,
    payload: {...cause.payload, repository: repoShape(repo), sender: userShape(repo.hub, by.account)},
    inputs: cause.inputs ?? {},
    ref,
    sha,
    headRepo: pull?.headRepo ?? repo,
    headBranch: pull?.head ?? shortName(ref),
    headSha: pull?.headSha ?? sha,
    actor: by.account,
    createdAt: repo.hub.now(),
    depth: cause.depth ?? 0,
    latest,
    attempts: [latest],
    stuck: false,
    staleReads: 0
  }
  if (file['run-name']) run.title = interpolate(file['run-name'], runContexts(run)).trim() || run.title
  repo.runs.push(run)
  enqueue(run)
  runEvent(run, 'requested')
  return run
}

/** What an expression can see anywhere in a workflow. */
export function runContexts(run: Run): {github: Json; inputs: Json; vars: Json} {
  const {repo} = run
  const pull = run.payload.pull_request as {base: {ref: string}} | undefined
  const github = {
    actor: run.actor.login,
    actor_id: String(run.actor.id),
    triggering_actor: run.latest.by.account.login,
    api_url: repo.hub.url,
    graphql_url: `${repo.hub.url}/graphql`,
    server_url: SERVER_URL,
    event: run.payload,
    event_name: run.event,
    base_ref: pull?.base.ref ?? '',
    head_ref: pull ? run.headBranch : '',
    ref: run.ref,
    ref_name: shortName(run.ref),
    ref_type: branchOf(run.ref) || pull ? 'branch' : 'tag',
    repository: repo.fullName,
    repository_id: String(repo.id),
    repository_owner: repo.owner.login,
    repository_owner_id: String(repo.owner.id),
    retention_days: String(repo.settings.retentionDays),
    run_attempt: String(run.latest.number),
    run_id: String(run.id),
    run_number: String(run.number),
    sha: run.sha,
    workflow: run.file.name ?? run.workflow.path,
    workflow_ref: `${repo.fullName}/${run.workflow.path}@${run.ref}`,
    workflow_sha: run.sha
  }
  return {github, inputs: run.inputs, vars: repo.settings.vars}
}

function setStatus(run: Run, status: Attempt['status']): void {
  run.latest.status = status
  run.latest.updatedAt = run.repo.hub.now()
  run.repo.hub.changed()
}

function enqueue(run: Run): void {
  if (!run.file.concurrency) return setStatus(run, 'queued')
  const member = {admit: () => setStatus(run, 'queued'), cancel: () => stopRun(run, false)}
  const {enter, leave} = groupPlace(run.repo, run.file.concurrency, runContexts(run), member)
  run.latest.leaveGroup = leave
  setStatus(run, 'pending')
  enter()
}

/** Code from a fork gets a read-only token and no secrets, but only under these events. */
export function isUntrusted(run: Run): boolean {
  return run.headRepo !== run.repo && ['pull_request', 'pull_request_review'].includes(run.event)
}

function declaredPermissions(run: Run, key: string | undefined): Permissions {
  const declared = run.file.jobs[key ?? '']?.permissions ?? run.file.permissions ?? run.repo.settings.defaultPermissions
  return typeof declared === 'string' ? allPermissions(declared === 'write-all' ? 'write' : 'read') : declared
}

/** The job of this name that waits in the latest attempt, or a new one. */
export function queueJob(run: Run, name: string, key?: string): Job {
  const {hub} = run.repo
  const {status, jobs, number} = run.latest
  if (status === 'completed' || status === 'pending' || run.stuck) {
    throw new Error(
      `Run ${run.id} of ${run.workflow.path} is ${run.stuck ? 'stuck' : status}, so it cannot start a job.`
    )
  }
  if (jobs.some(job => job.name === name && job.status === 'waiting'))
    throw new Error(`The job ${name} of run ${run.id} waits for an approval, so it cannot start.`)
  const waiting = jobs.find(job => job.name === name && job.status === 'queued')
  if (waiting) return waiting
  const job = blankJob(run, number, name, key)
  jobs.push(job)
  hub.changed()
  return job
}

function blankJob(run: Run, attempt: number, name: string, key: string | undefined): Job {
  const {hub} = run.repo
  const times = {createdAt: hub.now(), startedAt: hub.now()}
  const results = {conclusion: null, steps: [], outputs: {}, log: '', cleanups: []}
  return {
    id: LARGE_ID + hub.nextId(),
    run,
    attempt,
    key,
    name,
    status: 'queued',
    continueOnError: false,
    ...times,
    ...results
  }
}

export function startJob(job: Job, permissions = declaredPermissions(job.run, job.key)): Token {
  const {run} = job
  const {hub} = run.repo
  const held = Object.entries(permissions).map(
    ([scope, level]) => [scope, isUntrusted(run) && level === 'write' ? 'read' : level] as const
  )
  const token = hub.issueToken('job', ACTIONS_BOT, {permissions: Object.fromEntries(held), repos: [run.repo.fullName]})
  Object.assign(job, {token, status: 'in_progress', startedAt: hub.now()})
  if (hub.quirks.slimJobsAreKilled && runnerLabelsOf(run.file.jobs[job.key ?? '']).includes('ubuntu-slim'))
    hub.later(SLIM_LIMIT_MS, () => endJob(job, 'cancelled'))
  if (run.latest.status === 'queued') {
    setStatus(run, 'in_progress')
    runEvent(run, 'in_progress')
  }
  return token
}

/** The job has reached an environment with required reviewers. */
export function awaitApproval(job: Job): void {
  job.status = 'waiting'
  setStatus(job.run, 'waiting')
}

/** Lets the waiting jobs go on, or fails them. A run that ended as `action_required` starts as a new attempt. */
export function reviewRun(run: Run, by: Token, isApproved: boolean): void {
  const {repo, latest} = run
  demand(by, repo, 'actions', 'write')
  if (isApproved && latest.conclusion === 'action_required') {
    run.attempts.push((run.latest = newAttempt(repo, by, latest.number + 1)))
    return enqueue(run)
  }
  if (latest.status !== 'waiting') throw new Refusal(422, 'No pending deployment requests to approve or reject')
  for (const job of latest.jobs.filter(({status}) => status === 'waiting')) {
    if (isApproved) job.status = 'queued'
    else
      Object.assign(job, {
        status: 'completed',
        conclusion: 'failure',
        startedAt: repo.hub.now(),
        completedAt: repo.hub.now()
      })
  }
  if (latest.jobs.every(({status}) => status === 'completed')) return endRun(run)
  setStatus(run, latest.jobs.some(({status}) => status === 'in_progress') ? 'in_progress' : 'queued')
}

export function endJob(job: Job, conclusion: Conclusion): void {
  if (job.status === 'completed') return
  Object.assign(job, {status: 'completed', conclusion, completedAt: job.run.repo.hub.now()})
  if (job.token) job.token.alive = false
  for (const cleanup of job.cleanups.splice(0)) cleanup()
  job.run.repo.hub.changed()
}

/** What several jobs amount to. A job under `continue-on-error` shows as failed, yet counts as a success. */
export function summarize(jobs: Job[]): Conclusion {
  if (jobs.some(job => FAILED.includes(job.conclusion) && !job.continueOnError)) return 'failure'
  if (jobs.some(job => job.conclusion === 'cancelled')) return 'cancelled'
  return jobs.every(job => job.conclusion === 'skipped') ? 'skipped' : 'success'
}

export function endRun(run: Run, conclusion?: Conclusion): void {
  const attempt = run.latest
  if (attempt.status === 'completed') return
  for (const job of attempt.jobs) endJob(job, 'cancelled')
  attempt.conclusion = conclusion ?? summarize(attempt.jobs)
  setStatus(run, 'completed')
  attempt.leaveGroup?.()
  runEvent(run, 'completed')
}

export function stopRun(run: Run, force: boolean): void {
  if (run.stuck) return
  if (run.latest.onCancel) run.latest.onCancel(force)
  else endRun(run, 'cancelled')
}

export function cancelRun(run: Run, by: Token, force: boolean): void {
  demand(by, run.repo, 'actions', 'write')
  if (run.latest.status === 'completed') throw new Refusal(409, 'Cannot cancel a workflow run that is completed.')
  if (run.stuck) throw new Refusal(409, 'Cannot cancel a workflow run that has not been queued yet.')
  const {repo, latest} = run
  const lagMs = latest.status === 'in_progress' ? repo.hub.quirks.cancelLagMs : 0
  repo.hub.afterLag(lagMs, () => void (latest.status !== 'completed' && stopRun(run, force)))
}

/** Failed and cancelled jobs, and all that depend on them. */
function jobsToRepeat(run: Run): Set<Job> {
  const {jobs} = run.latest
  const repeated = new Set(jobs.filter(job => FAILED.includes(job.conclusion) || job.conclusion === 'cancelled'))
  for (const {key} of repeated) {
    for (const job of jobs) if (key && needsOf(run.file.jobs[job.key ?? '']).includes(key)) repeated.add(job)
  }
  return repeated
}

export function rerun(run: Run, by: Token, which: 'all' | 'failed'): void {
  const {repo, latest: old} = run
  const {hub} = repo
  demand(by, repo, 'actions', 'write')
  if (old.status !== 'completed') throw new Refusal(403, 'This workflow is already running')
  if (hub.now() - run.createdAt > 30 * DAY_MS)
    throw new Refusal(403, 'Unable to retry this workflow run because it was created over a month ago')
  const repeated = which === 'all' ? new Set(old.jobs) : jobsToRepeat(run)
  if (repeated.size === 0 || old.number > 50) throw new Refusal(403, 'This workflow run cannot be retried')
  const attempt = newAttempt(repo, by, old.number + 1)
  // A job that is not repeated shows up under a new id and the new attempt, with its old start and end.
  attempt.jobs = old.jobs.map(job =>
    repeated.has(job)
      ? blankJob(run, attempt.number, job.name, job.key)
      : {...job, id: LARGE_ID + hub.nextId(), attempt: attempt.number, createdAt: hub.now()}
  )
  if (which === 'all') repo.artifacts = repo.artifacts.filter(artifact => artifact.job.run !== run)
  run.attempts.push(attempt)
  run.latest = attempt
  run.staleReads = hub.quirks.staleReadsAfterRerun
  enqueue(run)
}

export function deleteRun(run: Run): void {
  const {repo} = run
  if (run.latest.status !== 'completed') throw new Refusal(403, 'Could not delete the workflow run')
  repo.runs = repo.runs.filter(other => other !== run)
  repo.artifacts = repo.artifacts.filter(artifact => artifact.job.run !== run)
}
