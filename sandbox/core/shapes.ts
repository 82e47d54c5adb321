import {associationOf} from './access.js'
import {changedPaths, commitsBetween, mergeBase, ZERO_SHA, type Signature} from './git.js'
import {SERVER_URL, timestamp, type Hub} from './hub.js'
import {updatedAtOf} from './lags.js'
import {
  isPull,
  tipOf,
  type Account,
  type Comment,
  type Issue,
  type Json,
  type Label,
  type Pull,
  type Repo
} from './model.js'

const USER_LINKS = 'followers following gists starred subscriptions organizations repos events received_events'.split(
  ' '
)
const REPO_LINKS = (
  'archive assignees blobs branches collaborators comments commits compare contents contributors deployments downloads ' +
  'events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels languages merges ' +
  'milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees'
).split(' ')
const REPO_COUNTS = 'forks forks_count stargazers_count watchers watchers_count size'.split(' ')

export function links(base: string, names: string[]): Json {
  return Object.fromEntries(names.map(name => [`${name}_url`, `${base}/${name}`]))
}

export function nodeId(prefix: string, id: number | string): string {
  return `${prefix}_${id}`
}

export function apiUrl(repo: Repo, path = ''): string {
  return `${repo.hub.url}/repos/${repo.fullName}${path}`
}

export function webUrl(repo: Repo, path = ''): string {
  return `${SERVER_URL}/${repo.fullName}${path}`
}

export function issueUrl(issue: Issue): string {
  return webUrl(issue.repo, `/${isPull(issue) ? 'pull' : 'issues'}/${issue.number}`)
}

export function userShape(hub: Hub, {id, login, type}: Account): Json {
  const name = encodeURIComponent(login)
  const url = `${hub.url}/users/${name}`
  const pages = {url, html_url: `${SERVER_URL}/${name}`, avatar_url: `${SERVER_URL}/${name}.png`}
  return {
    login,
    id,
    node_id: nodeId('U', id),
    type,
    site_admin: false,
    gravatar_id: '',
    ...pages,
    ...(!hub.quirks.terse && links(url, USER_LINKS))
  }
}

export function repoShape(repo: Repo): Json {
  const {settings} = repo
  const open = repo.issues.filter(issue => issue.state === 'open').length
  return {
    id: repo.id,
    node_id: nodeId('R', repo.id),
    name: repo.name,
    full_name: repo.fullName,
    owner: userShape(repo.hub, repo.owner),
    private: settings.private,
    visibility: settings.private ? 'private' : 'public',
    fork: repo.parent !== undefined,
    default_branch: settings.defaultBranch,
    url: apiUrl(repo),
    html_url: webUrl(repo),
    clone_url: webUrl(repo, '.git'),
    svn_url: webUrl(repo),
    git_url: `git://github.localhost/${repo.fullName}.git`,
    ssh_url: `git@github.localhost:${repo.fullName}.git`,
    ...(!repo.hub.quirks.terse && links(apiUrl(repo), REPO_LINKS)),
    ...Object.fromEntries(REPO_COUNTS.map(name => [name, 0])),
    ...{description: null, mirror_url: null, homepage: null, language: null, license: null},
    ...{has_projects: false, has_wiki: false, has_pages: false, has_downloads: false, has_discussions: false},
    has_issues: settings.hasIssues,
    archived: false,
    disabled: false,
    open_issues: open,
    open_issues_count: open,
    created_at: timestamp(repo.createdAt),
    updated_at: timestamp(repo.createdAt),
    pushed_at: timestamp(repo.activity.at(-1)?.at ?? repo.createdAt)
  }
}

export function labelShape(repo: Repo, label: Label): Json {
  return {
    ...label,
    description: label.description ?? '',
    archived_at: null,
    archived_by: null,
    node_id: nodeId('LA', label.id),
    url: apiUrl(repo, `/labels/${encodeURIComponent(label.name)}`),
    default: false
  }
}

function threadShape(issue: Issue): Json {
  const {repo} = issue
  return {
    id: issue.id,
    node_id: nodeId(isPull(issue) ? 'PR' : 'I', issue.id),
    number: issue.number,
    html_url: issueUrl(issue),
    comments_url: apiUrl(repo, `/issues/${issue.number}/comments`),
    state: issue.state,
    title: issue.title,
    body: issue.body === '' ? null : issue.body,
    user: userShape(repo.hub, issue.author),
    author_association: associationOf(repo, issue.author),
    labels: issue.labels.map(label => labelShape(repo, label)),
    ...{assignee: null, assignees: [], milestone: null, locked: false},
    created_at: timestamp(issue.createdAt),
    updated_at: timestamp(issue.updatedAt),
    closed_at: timestamp(issue.closedAt)
  }
}

function pullLinks(pull: Pull): Json {
  const page = issueUrl(pull)
  return {
    url: apiUrl(pull.repo, `/pulls/${pull.number}`),
    html_url: page,
    diff_url: `${page}.diff`,
    patch_url: `${page}.patch`,
    merged_at: timestamp(pull.merged?.at)
  }
}

export function issueShape(issue: Issue): Json {
  const url = apiUrl(issue.repo, `/issues/${issue.number}`)
  return {
    ...threadShape(issue),
    url,
    repository_url: apiUrl(issue.repo),
    ...links(url, ['labels', 'events']),
    // The labels of an issue are described without this field.
    labels: issue.labels.map(label => ({...labelShape(issue.repo, label), archived_at: undefined})),
    comments: issue.comments.length,
    ...(isPull(issue) && {draft: issue.draft, pull_request: pullLinks(issue)})
  }
}

/** The base as the pull request's own commits are measured against it. */
export function baseShaOf(pull: Pull): string | undefined {
  return pull.merged?.baseSha ?? tipOf(pull.repo, pull.base)
}

export function commitsOf(pull: Pull): string[] {
  const base = baseShaOf(pull) ?? tipOf(pull.repo)
  return commitsBetween(pull.repo.git, base ? [base] : [], pull.headSha)
}

export function pathsOf(pull: Pull): string[] {
  const base = baseShaOf(pull)
  return changedPaths(pull.repo.git, base && mergeBase(pull.repo.git, base, pull.headSha), pull.headSha)
}

/** A pull request as lists show it. */
export function pullSummary(pull: Pull): Json {
  const {repo, stack, autoMerge} = pull
  const url = apiUrl(repo, `/pulls/${pull.number}`)
  const side = (of: Repo, ref: string, sha: string): Json => {
    return {label: `${of.owner.login}:${ref}`, ref, sha, repo: repoShape(of), user: userShape(repo.hub, of.owner)}
  }
  const related = ['commits', 'review_comments', 'review_comment', 'statuses']
  return {
    ...threadShape(pull),
    ...pullLinks(pull),
    ...links(url, related),
    _links: Object.fromEntries([...related, 'comments', 'html', 'issue', 'self'].map(name => [name, {href: url}])),
    issue_url: apiUrl(repo, `/issues/${pull.number}`),
    draft: pull.draft,
    head: side(pull.headRepo, pull.head, pull.headSha),
    base: side(repo, pull.base, baseShaOf(pull) ?? ZERO_SHA),
    merge_commit_sha: pull.merged?.sha ?? repo.git.refs().get(`refs/pull/${pull.number}/merge`) ?? null,
    auto_merge: autoMerge
      ? {
          enabled_by: userShape(repo.hub, autoMerge.by),
          merge_method: 'merge',
          commit_title: pull.title,
          commit_message: ''
        }
      : null,
    ...(stack && {
      stack: {
        id: stack.id,
        number: stack.number,
        size: stack.pulls.length,
        position: stack.pulls.indexOf(pull) + 1,
        base: {ref: stack.base, sha: tipOf(repo, stack.base) ?? ZERO_SHA}
      }
    })
  }
}

export function pullShape(pull: Pull): Json {
  return {
    ...pullSummary(pull),
    merged: pull.merged !== undefined,
    merged_by: pull.merged ? userShape(pull.repo.hub, pull.merged.by) : null,
    mergeable: null,
    mergeable_state: 'unknown',
    maintainer_can_modify: pull.maintainerCanModify,
    comments: pull.comments.length,
    commits: commitsOf(pull).length,
    changed_files: pathsOf(pull).length,
    ...{review_comments: 0, additions: 0, deletions: 0}
  }
}

export function commentShape(issue: Issue, comment: Comment): Json {
  const {repo} = issue
  return {
    id: comment.id,
    node_id: nodeId('IC', comment.id),
    url: apiUrl(repo, `/issues/comments/${comment.id}`),
    html_url: `${issueUrl(issue)}#issuecomment-${comment.id}`,
    issue_url: apiUrl(repo, `/issues/${issue.number}`),
    body: comment.body,
    user: userShape(repo.hub, comment.author),
    author_association: associationOf(repo, comment.author),
    created_at: timestamp(comment.createdAt),
    updated_at: timestamp(updatedAtOf(repo.hub, comment))
  }
}

export function gitCommitShape(repo: Repo, sha: string): Json {
  const commit = repo.git.commit(sha)
  const person = ({name, email, timeMs}: Signature): Json => ({name, email, date: timestamp(timeMs)})
  const pointer = (id: string): Json => ({
    sha: id,
    url: apiUrl(repo, `/git/commits/${id}`),
    html_url: webUrl(repo, `/commit/${id}`)
  })
  const verified = repo.hub.signedCommits.has(sha)
  return {
    ...pointer(sha),
    node_id: nodeId('C', sha),
    author: person(commit.author),
    committer: person(commit.committer),
    message: commit.message.trimEnd(),
    tree: {sha: commit.tree, url: apiUrl(repo, `/git/trees/${commit.tree}`)},
    parents: commit.parents.map(pointer),
    verification: {verified, reason: verified ? 'valid' : 'unsigned', signature: null, payload: null, verified_at: null}
  }
}

export function commitShape(repo: Repo, sha: string): Json {
  const {node_id, html_url, parents, url, author, committer, message, tree, verification} = gitCommitShape(repo, sha)
  const own = apiUrl(repo, `/commits/${sha}`)
  const commit = {url, author, committer, message, tree, verification, comment_count: 0}
  return {
    sha,
    node_id,
    url: own,
    html_url,
    comments_url: `${own}/comments`,
    commit,
    author: null,
    committer: null,
    parents
  }
}
