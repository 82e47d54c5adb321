import {demand} from './access.js'
import {commitsBetween, subjectOf, type Signature} from './git.js'
import {
  pullsOf,
  tipOf,
  type Account,
  type AsyncMerge,
  type MergeMethod,
  type Pull,
  type Repo,
  type Token
} from './model.js'
import {mergeViolation, protectionsOf, violationMessage} from './protection.js'
import {changeBase} from './pulls.js'
import {markMerged, moveRef, workflowRefusal} from './push.js'
import {found, Refusal} from './refusal.js'

export interface MergeRequest {
  method: MergeMethod
  /** Guards the head. Nothing guards the base. */
  sha?: string
  title?: string
  message?: string
}

const METHOD_NAMES = {merge: 'Merge commits', squash: 'Squash merges', rebase: 'Rebase merges'}
const NOT_MERGEABLE = 'Pull Request is not mergeable'
const HEAD_MOVED = 'Head branch was modified. Review and try the merge again.'

export function signatureOf(repo: Repo, account?: Account): Signature {
  const name = account?.login ?? 'GitHub'
  return {name, email: `${account?.login ?? 'noreply'}@github.localhost`, timeMs: repo.hub.now()}
}

function defaultMessage(pull: Pull, method: MergeMethod, baseSha: string): {title: string; message: string} {
  const {git, settings} = pull.repo
  if (method === 'merge') {
    return {
      title: `Merge pull request #${pull.number} from ${pull.headRepo.owner.login}/${pull.head}`,
      message: pull.title
    }
  }
  const messages = commitsBetween(git, [baseSha], pull.headSha).map(sha => git.commit(sha).message.trim())
  const only = messages.length === 1 ? messages[0] : undefined
  const title = only !== undefined && settings.squashTitle === 'COMMIT_OR_PR_TITLE' ? subjectOf(only) : pull.title
  const listed = only?.slice(subjectOf(only).length).trim() ?? messages.map(message => `* ${message}`).join('\n\n')
  return {
    title: `${title} (#${pull.number})`,
    message: {PR_BODY: pull.body, COMMIT_MESSAGES: listed, BLANK: ''}[settings.squashMessage]
  }
}

/** Copies commits one by one, always under new ids. Merge commits, and commits that change nothing, are dropped. */
function rebase(repo: Repo, by: Token, commits: string[], onto: string): string | undefined {
  const {git} = repo
  let tip = onto
  for (const sha of commits.filter(each => git.commit(each).parents.length === 1)) {
    const tree = git.replay(sha, tip)
    if (!tree) return undefined
    if (tree === git.commit(tip).tree) continue
    tip = git.writeCommit({
      ...git.commit(sha),
      tree,
      parents: [tip],
      committer: {...signatureOf(repo), name: by.account.login}
    })
  }
  return tip
}

function buildMerge(pull: Pull, by: Token, request: MergeRequest, baseSha: string): string {
  const {repo} = pull
  const tree = repo.git.merge(baseSha, pull.headSha)
  if (!tree) throw new Refusal(405, NOT_MERGEABLE)
  if (request.method === 'rebase') {
    const tip = rebase(repo, by, commitsBetween(repo.git, [baseSha], pull.headSha), baseSha)
    if (!tip) throw new Refusal(405, "This branch can't be rebased")
    return tip
  }
  const fallback = defaultMessage(pull, request.method, baseSha)
  const isSquash = request.method === 'squash'
  const sha = repo.git.writeCommit({
    tree,
    parents: isSquash ? [baseSha] : [baseSha, pull.headSha],
    message: `${request.title ?? fallback.title}\n\n${request.message ?? fallback.message}`.trim(),
    author: signatureOf(repo, isSquash ? pull.author : by.account),
    committer: signatureOf(repo)
  })
  repo.hub.signedCommits.add(sha)
  return sha
}

function mergeNow(pull: Pull, by: Token, request: MergeRequest): string {
  const {repo} = pull
  const baseSha = tipOf(repo, pull.base)
  if (pull.state !== 'open' || !baseSha) throw new Refusal(405, NOT_MERGEABLE)
  if (pull.draft) throw new Refusal(405, 'Pull Request is still a draft')
  if (request.sha !== undefined && request.sha !== pull.headSha) throw new Refusal(409, HEAD_MOVED)
  if (!repo.settings.mergeMethods.includes(request.method)) {
    throw new Refusal(405, `${METHOD_NAMES[request.method]} are not allowed on this repository.`)
  }
  const broken = mergeViolation(pull, by, request.method, baseSha)
  if (broken) throw new Refusal(405, violationMessage(broken))
  const sha = buildMerge(pull, by, request, baseSha)
  const workflow = workflowRefusal(repo, by, baseSha, sha)
  if (workflow) throw new Refusal(403, workflow)
  // The pull request is closed first, so that the move of its base does not mark it a second time.
  pull.state = 'closed'
  moveRef(repo, by, `refs/heads/${pull.base}`, sha, 'pr_merge')
  pull.state = 'open'
  markMerged(pull, by, sha, baseSha)
  if (pull.stack) restack(pull, by)
  autoDelete(pull, by)
  return sha
}

/** Only when GitHub itself deletes a merged branch are the pull requests into it retargeted rather than closed. */
function autoDelete(pull: Pull, by: Token): void {
  const {repo} = pull
  if (!repo.settings.deleteBranchOnMerge || pull.headRepo !== repo) return
  if (by.kind === 'job' && !repo.hub.quirks.autoDeleteAfterTokenMerge) return
  if (protectionsOf(repo, pull.head).some(rule => !rule.allowDeletions)) return
  for (const child of pullsOf(repo))
    if (child.state === 'open' && child.base === pull.head) changeBase(child, by, pull.base)
  moveRef(repo, by, `refs/heads/${pull.head}`, undefined)
}

/** The rest of a native stack is rebased onto what has landed, which changes every head in it. */
function restack(merged: Pull, by: Token): void {
  const {repo} = merged
  const rest = merged.stack?.pulls.filter(pull => pull.state === 'open') ?? []
  if (rest[0]) changeBase(rest[0], by, merged.base)
  let oldParent = merged.headSha
  for (const pull of rest) {
    const own = commitsBetween(repo.git, [oldParent], pull.headSha)
    const tip = rebase(repo, by, own, found(tipOf(repo, pull.base)))
    if (!tip) return
    oldParent = pull.headSha
    moveRef(repo, by, `refs/heads/${pull.head}`, tip)
  }
}

export function mergePull(pull: Pull, by: Token, request: MergeRequest): string {
  const {quirks} = pull.repo.hub
  demand(by, pull.repo, 'contents', 'write')
  if (pull.stack)
    throw new Refusal(
      403,
      'Merging stacked pull requests via this endpoint is not supported. Use the asynchronous merge endpoint instead.'
    )
  if (quirks.baseModifiedRaces > 0) {
    quirks.baseModifiedRaces--
    throw new Refusal(405, 'Base branch was modified. Review and try the merge again.')
  }
  return mergeNow(pull, by, request)
}

/** Rules are checked only in the background. Every open pull request below this one in its stack is merged with it. */
export function mergeLater(pull: Pull, by: Token, request: MergeRequest, action: string): AsyncMerge {
  const {hub} = pull.repo
  const uuid = [8, 4, 4, 4, 12].map(length => hub.hex(length)).join('-')
  const expected = request.sha ?? pull.headSha
  const details = {
    message: 'Merge request enqueued.',
    uuid,
    merge_method: request.method,
    merge_action: action,
    expected_head_sha: expected
  }
  const merge: AsyncMerge = {uuid, pull, status: 'pending', details}
  pull.repo.asyncMerges.push(merge)
  hub.later(hub.quirks.asyncMergeMs, () => {
    try {
      if (expected !== pull.headSha) throw new Refusal(409, HEAD_MOVED)
      const below = pull.stack?.pulls.slice(0, pull.stack.pulls.indexOf(pull)) ?? []
      for (const lower of below) if (lower.state === 'open') mergeNow(lower, by, {method: request.method})
      const sha = mergeNow(pull, by, {...request, sha: undefined})
      Object.assign(merge, {status: 'merged', details: {message: 'Pull request was merged.', sha}})
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      Object.assign(merge, {status: 'failed', details: {message: error.message}})
    }
  })
  return merge
}
