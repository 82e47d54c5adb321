import {isExpired} from './artifacts.js'
import {timestamp} from './hub.js'
import {
  pullsOf,
  tipOf,
  type Artifact,
  type Attempt,
  type Job,
  type Json,
  type Repo,
  type Run,
  type Workflow
} from './model.js'
import {apiUrl, links, nodeId, repoShape, userShape, webUrl} from './shapes.js'
import {runnerLabelsOf} from './workflow-file.js'
import {workflowFiles} from './workflow-file.js'

export function workflowShape(repo: Repo, workflow: Workflow): Json {
  const page = webUrl(repo, `/blob/${repo.settings.defaultBranch}/${workflow.path}`)
  return {
    ...workflow,
    node_id: nodeId('W', workflow.id),
    name: workflowFiles(repo.git, tipOf(repo)).get(workflow.path)?.name ?? workflow.path,
    url: apiUrl(repo, `/actions/workflows/${workflow.id}`),
    html_url: page,
    badge_url: `${page}/badge.svg`,
    created_at: timestamp(repo.createdAt),
    updated_at: timestamp(repo.createdAt)
  }
}

/** The pull requests that are open from the run's branch now, whatever started it. A fork's are never listed. */
function pullsOfRun({repo, headRepo, headBranch}: Run): Json[] {
  const side = (ref: string): Json => ({
    ref,
    sha: tipOf(repo, ref),
    repo: {id: repo.id, url: apiUrl(repo), name: repo.name}
  })
  return pullsOf(repo)
    .filter(pull => pull.state === 'open' && headRepo === repo && pull.headRepo === repo && pull.head === headBranch)
    .map(({id, number, head, base}) => ({
      id,
      number,
      url: apiUrl(repo, `/pulls/${number}`),
      head: side(head),
      base: side(base)
    }))
}

export function runShape(run: Run, attempt: Attempt): Json {
  const {repo} = run
  const url = apiUrl(repo, `/actions/runs/${run.id}`)
  const {tree, message, author, committer} = repo.git.commit(run.headSha)
  return {
    id: run.id,
    node_id: nodeId('WFR', run.id),
    // A `run-name` replaces the workflow's name here too.
    name: run.file['run-name'] ? run.title : (run.file.name ?? run.workflow.path),
    display_title: run.title,
    path: run.workflow.path,
    workflow_id: run.workflow.id,
    check_suite_id: run.id,
    check_suite_node_id: nodeId('CS', run.id),
    run_number: run.number,
    run_attempt: attempt.number,
    event: run.event,
    status: attempt.status,
    conclusion: attempt.conclusion,
    head_branch: run.headBranch,
    head_sha: run.headSha,
    head_commit: {
      id: run.headSha,
      tree_id: tree,
      message: message.trimEnd(),
      timestamp: timestamp(committer.timeMs),
      author: {name: author.name, email: encodeURI(author.email)},
      committer: {name: committer.name, email: encodeURI(committer.email)}
    },
    actor: userShape(repo.hub, run.actor),
    triggering_actor: userShape(repo.hub, attempt.by.account),
    repository: repoShape(repo),
    head_repository: repoShape(run.headRepo),
    pull_requests: pullsOfRun(run),
    created_at: timestamp(run.createdAt),
    run_started_at: timestamp(attempt.startedAt),
    updated_at: timestamp(attempt.updatedAt),
    url,
    html_url: webUrl(repo, `/actions/runs/${run.id}`),
    ...links(url, ['jobs', 'logs', 'artifacts', 'cancel', 'rerun']),
    check_suite_url: apiUrl(repo, `/check-suites/${run.id}`),
    workflow_url: apiUrl(repo, `/actions/workflows/${run.workflow.id}`),
    previous_attempt_url: attempt.number > 1 ? `${url}/attempts/${attempt.number - 1}` : null
  }
}

export function jobShape(job: Job): Json {
  const {run} = job
  const times = {started_at: timestamp(job.startedAt), completed_at: timestamp(job.completedAt)}
  return {
    id: job.id,
    node_id: nodeId('CR', job.id),
    run_id: run.id,
    run_attempt: job.attempt,
    name: job.name,
    workflow_name: run.file.name ?? run.workflow.path,
    head_branch: run.headBranch,
    head_sha: run.headSha,
    status: job.status,
    conclusion: job.conclusion,
    created_at: timestamp(job.createdAt),
    ...times,
    steps: job.steps.map((step, index) => ({...step, status: 'completed', number: index + 1, ...times})),
    url: apiUrl(run.repo, `/actions/jobs/${job.id}`),
    run_url: apiUrl(run.repo, `/actions/runs/${run.id}`),
    check_run_url: apiUrl(run.repo, `/check-runs/${job.id}`),
    html_url: webUrl(run.repo, `/actions/runs/${run.id}/job/${job.id}`),
    labels: runnerLabelsOf(run.file.jobs[job.key ?? '']),
    ...{runner_id: null, runner_name: null, runner_group_id: null, runner_group_name: null}
  }
}

export function artifactShape(artifact: Artifact): Json {
  const {run} = artifact.job
  const url = apiUrl(run.repo, `/actions/artifacts/${artifact.id}`)
  return {
    id: artifact.id,
    node_id: nodeId('A', artifact.id),
    name: artifact.name,
    size_in_bytes: artifact.content.length,
    digest: artifact.digest,
    url,
    archive_download_url: `${url}/zip`,
    expired: isExpired(artifact),
    created_at: timestamp(artifact.createdAt),
    updated_at: timestamp(artifact.createdAt),
    expires_at: timestamp(artifact.expiresAt),
    workflow_run: {
      id: run.id,
      repository_id: run.repo.id,
      head_repository_id: run.headRepo.id,
      head_branch: run.headBranch,
      head_sha: run.headSha
    }
  }
}
