import {can, demand} from './access.js'
import {pullEvent, pushEvent} from './events.js'
import {branchOf, changedPaths, entryAt, mergeBase, ZERO_SHA} from './git.js'
import {closeIssue, closeReferencedIssues, record} from './issues.js'
import {pullsOf, tipOf, type Activity, type Pull, type Repo, type Token} from './model.js'
import {protectionsOf, pushViolation, violationMessage} from './protection.js'
import {Refusal} from './refusal.js'
import {workflowBlobs} from './workflow-file.js'

export interface RefUpdate {
  ref: string
  /** Nothing deletes the ref. */
  after?: string
  /** The value that the ref must have; forty zeros if it must not exist. */
  expected?: string
  force?: boolean
}

export interface Rejection {
  /** What git shows after `[remote rejected]`. */
  reason: string
  /** What git shows as `remote:` lines. */
  remote?: string[]
  /** What the REST and GraphQL APIs answer instead. */
  api: Refusal
}

function rejection(reason: string, apiMessage = reason, status = 422): Rejection {
  return {reason, api: new Refusal(status, apiMessage)}
}

/** Why a token without the `workflows` permission may not move a ref from `before` to `after`, if it may not. */
export function workflowRefusal(repo: Repo, by: Token, before: string | undefined, after: string): string | undefined {
  if (by.kind === 'user' || (by.kind === 'app' && by.permissions.workflows === 'write')) return undefined
  const {git, hub} = repo
  if (hub.quirks.workflowCheckTimeouts > 0) {
    hub.quirks.workflowCheckTimeouts--
    return 'Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required.'
  }
  const branches = [...git.refs()].filter(([ref]) => branchOf(ref)).map(([, sha]) => sha)
  const known = [before ?? tipOf(repo), ...(hub.quirks.knownWorkflowFilesPass ? branches : [])]
  for (const [path, oid] of workflowBlobs(git, after)) {
    if (known.some(sha => sha && workflowBlobs(git, sha).get(path) === oid)) continue
    return `refusing to allow a GitHub App to create or update workflow \`${path}\` without \`workflows\` permission`
  }
  return undefined
}

function isValidRefName(ref: string): boolean {
  const hasControl = [...ref].some(char => char <= ' ' || char === '\x7f')
  return /^refs\/[^/]+\/./.test(ref) && !hasControl && !/[~^:?*[\\]|\.\.|@\{|\/[./]|\.lock(\/|$)|[./]$/.test(ref)
}

function judgeRef(repo: Repo, {ref, after, expected, force}: RefUpdate): Rejection | undefined {
  const {git} = repo
  const before = git.refs().get(ref)
  if (ref.startsWith('refs/pull/')) return rejection('deny updating a hidden ref', `${ref} is read-only.`)
  if (!isValidRefName(ref)) return rejection('funny refname', `${ref} is not a valid ref name.`)
  if (expected !== undefined && expected !== (before ?? ZERO_SHA)) {
    if (!before)
      return rejection(`cannot lock ref '${ref}': unable to resolve reference '${ref}'`, 'Reference does not exist')
    if (expected === ZERO_SHA)
      return rejection(`cannot lock ref '${ref}': reference already exists`, 'Reference already exists')
    return rejection(`cannot lock ref '${ref}': is at ${before} but expected ${expected}`)
  }
  if (!after) {
    if (branchOf(ref) !== repo.settings.defaultBranch) return undefined
    return rejection(`refusing to delete the current branch: ${ref}`, 'Cannot delete the default branch')
  }
  if (git.typeOf(after) !== 'commit') return rejection('missing necessary objects', 'Object does not exist')
  const clash = [...git.refs().keys()].find(other => other.startsWith(`${ref}/`) || ref.startsWith(`${other}/`))
  if (clash)
    return rejection(`cannot lock ref '${ref}': '${clash}' exists; cannot create '${ref}'`, 'Reference update failed')
  if (before && !force && !git.isAncestor(before, after))
    return rejection('non-fast-forward', 'Update is not a fast forward')
  return undefined
}

function judgeRules(repo: Repo, by: Token, {ref, after}: RefUpdate): Rejection | undefined {
  const before = repo.git.refs().get(ref)
  const workflow = after && workflowRefusal(repo, by, before, after)
  if (workflow) return rejection(workflow, workflow, 403)
  const branch = branchOf(ref)
  const broken = branch && pushViolation(repo, by, branch, before, after)
  if (!broken) return undefined
  const heading = broken.classic ? 'GH006: Protected branch update failed' : 'GH013: Repository rule violations found'
  return {
    ...rejection(
      broken.classic ? 'protected branch hook declined' : 'push declined due to repository rule violations',
      violationMessage(broken)
    ),
    remote: [`error: ${heading} for ${ref}.`, ...broken.reasons.map(reason => `- ${reason}`)]
  }
}

/** Judges and applies a push, whichever way it came. The answer has a rejection, or nothing, for each update. */
export function push(repo: Repo, by: Token, updates: RefUpdate[], atomic: boolean): (Rejection | undefined)[] {
  demand(by, repo, 'contents', 'write')
  const results = updates.map(update => judgeRef(repo, update) ?? judgeRules(repo, by, update))
  if (atomic && results.some(Boolean)) return results.map(result => result ?? rejection(ATOMIC_FAILURE))
  const accepted = updates.filter((_, index) => !results[index])
  const moves = accepted.map(({ref, after}) => ({ref, before: repo.git.refs().get(ref), after}))
  for (const {ref, after} of moves) repo.git.setRef(ref, after)
  for (const move of moves) afterMove(repo, by, move)
  return results
}

/** A push by git, which can fail inside GitHub with no effect and pass when it is repeated. */
export function gitPush(repo: Repo, by: Token, updates: RefUpdate[], atomic: boolean): (Rejection | undefined)[] {
  const {hub} = repo
  if (++hub.pushes % hub.quirks.pushFailsEvery !== 0) return push(repo, by, updates, atomic)
  const failure =
    hub.random(2) === 0
      ? {...rejection('failure'), remote: ['fatal error in commit_refs']}
      : rejection('Internal Server Error')
  return updates.map(() => failure)
}

const ATOMIC_FAILURE = 'atomic transaction failed'

/** An atomic push for the APIs and for people, which throws the first real rejection. */
export function pushOrThrow(repo: Repo, by: Token, updates: RefUpdate[]): void {
  const refused = push(repo, by, updates, true).find(result => result && result.reason !== ATOMIC_FAILURE)
  if (refused) throw refused.api
}

/** GitHub's own ref changes, which no rule judges. */
export function moveRef(repo: Repo, by: Token, ref: string, after: string | undefined, type?: Activity['type']): void {
  const before = repo.git.refs().get(ref)
  repo.git.setRef(ref, after)
  afterMove(repo, by, {ref, before, after}, type)
}

interface Move {
  ref: string
  before?: string
  after?: string
}

function activityType(repo: Repo, {before, after}: Move): Activity['type'] {
  if (!before) return 'branch_creation'
  if (!after) return 'branch_deletion'
  return repo.git.isAncestor(before, after) ? 'push' : 'force_push'
}

function afterMove(repo: Repo, by: Token, move: Move, type = activityType(repo, move)): void {
  const {hub} = repo
  const {ref, before, after} = move
  if (before === after) return
  const branch = branchOf(ref)
  if (branch) {
    repo.activity.push({
      id: hub.nextId(),
      ref,
      before: before ?? ZERO_SHA,
      after: after ?? ZERO_SHA,
      type,
      actor: by.account,
      at: hub.now()
    })
    for (const pull of [...hub.repos.values()].flatMap(pullsOf).filter(({state}) => state === 'open')) {
      const isHead = pull.headRepo === repo && pull.head === branch
      const isBase = pull.repo === repo && pull.base === branch
      if (!after && (isHead || isBase)) closeIssue(pull, by)
      else if (after && isHead) followHead(pull, by, after)
      else if (after && isBase) hub.afterLag(hub.quirks.markMergedLagMs, () => markIfReachable(pull, by))
    }
  }
  if (after && (branch || ref.startsWith('refs/tags/'))) pushEvent(repo, by, {ref, before, after})
}

export function followHead(pull: Pull, by: Token, after: string): void {
  const {repo, headSha: before} = pull
  const {git, hub} = repo
  pull.headSha = after
  pull.updatedAt = hub.now()
  hub.afterLag(hub.quirks.pullRefLagMs, () => git.setRef(`refs/pull/${pull.number}/head`, after))
  if (!git.isAncestor(before, after)) record(pull, by, 'head_ref_force_pushed', {from: before, to: after})
  if (protectionsOf(repo, pull.base).some(rule => rule.dismissStaleReviews)) {
    for (const review of pull.reviews) if (review.state === 'APPROVED') review.state = 'DISMISSED'
  }
  // An approval that survives a rebase or "Update branch" is shown as one of the new head, which nobody has reviewed.
  if (!git.isAncestor(before, after) || git.commit(after).parents.length > 1) {
    const diffOf = (head: string): string => {
      const base = mergeBase(git, tipOf(repo, pull.base) ?? head, head)
      return JSON.stringify(changedPaths(git, base, head).map(path => [path, entryAt(git, head, path)?.oid]))
    }
    for (const review of pull.reviews)
      if (review.state === 'APPROVED' && review.sha === before && diffOf(before) === diffOf(after)) review.sha = after
  }
  pullEvent(pull, by, 'synchronize', {before, after})
}

/** A pull request counts as merged once its base contains its head, whatever its own rules say. */
function markIfReachable(pull: Pull, by: Token): void {
  const {git} = pull.repo
  let sha = tipOf(pull.repo, pull.base)
  if (pull.state !== 'open' || !sha || !git.isAncestor(pull.headSha, sha)) return
  let [parent] = git.commit(sha).parents
  while (parent && git.isAncestor(pull.headSha, parent)) {
    sha = parent
    parent = git.commit(sha).parents[0]
  }
  markMerged(pull, by, sha, parent ?? sha)
}

export function markMerged(pull: Pull, by: Token, sha: string, baseSha: string): void {
  pull.merged = {sha, by: by.account, at: pull.repo.hub.now(), baseSha}
  record(pull, by, 'merged', {to: sha})
  closeIssue(pull, by)
  if (pull.base === pull.repo.settings.defaultBranch && can(by, pull.repo, 'issues', 'write'))
    closeReferencedIssues(pull, by)
}
