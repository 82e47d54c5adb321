import {canBypass, demand} from '../core/access.js'
import {appIdOf} from '../core/apps.js'
import {appOfCheck, latestChecks, latestStatuses} from '../core/checks.js'
import {branchOf, entryAt, entryType, qualify, resolve, shortName, subjectOf, type Signature} from '../core/git.js'
import {timestamp} from '../core/hub.js'
import {pullsOf, type Check, type Json, type Repo, type Status} from '../core/model.js'
import {needsPull, protectionsOf} from '../core/protection.js'
import {Refusal} from '../core/refusal.js'
import {nodeId, webUrl} from '../core/shapes.js'
import {actorNode, connection, guarded, onlyArguments, type Paging, type Viewer} from './graphql-common.js'

const TEXT_MAX = 512 * 1024

function isRequired(repo: Repo, name: string) {
  return ({pullRequestNumber, pullRequestId}: {pullRequestNumber?: number; pullRequestId?: string}): boolean => {
    const pull = pullsOf(repo).find(
      ({number, id}) => number === pullRequestNumber || nodeId('PR', id) === pullRequestId
    )
    if (!pull) throw new Refusal(422, 'A pull request ID or pull request number is required.')
    return protectionsOf(repo, pull.base).some(rule => rule.requiredChecks?.includes(name))
  }
}

function suiteNode({hub}: Repo, createdAt: number, {run, app}: Pick<Check, 'run' | 'app'>): Json {
  const slug = appOfCheck({run, app})
  const workflowRun = run && {
    databaseId: run.id,
    runNumber: run.number,
    event: run.event,
    url: webUrl(run.repo, `/actions/runs/${run.id}`),
    file: {path: run.workflow.path},
    workflow: {id: nodeId('W', run.workflow.id), name: run.file.name ?? run.workflow.path}
  }
  const branch = run && run.headRepo === run.repo ? {name: run.headBranch} : null
  // The suite of another App often stays queued, whatever its check runs do.
  const progress = {
    status: run?.latest.status.toUpperCase() ?? 'QUEUED',
    conclusion: run?.latest.conclusion?.toUpperCase()
  }
  return {
    createdAt: timestamp(createdAt),
    app: {slug, databaseId: appIdOf(hub, slug)},
    branch,
    workflowRun,
    ...progress
  }
}

function suitesOf(repo: Repo, sha: string): Json[] {
  const others = repo.checks.filter(check => check.sha === sha)
  const suites = [
    ...repo.runs.filter(run => run.headSha === sha).map(run => ({at: run.createdAt, run})),
    ...others
      .filter((check, index) => others.findIndex(({app}) => app === check.app) === index)
      .map(({createdAt, app}) => ({at: createdAt, app}))
  ]
  return suites.sort((a, b) => a.at - b.at).map(({at, ...source}) => suiteNode(repo, at, source))
}

function contextNode(viewer: Viewer, repo: Repo, item: Check | Status): Json {
  demand(viewer.token, repo, 'context' in item ? 'statuses' : 'checks', 'read')
  if ('context' in item) {
    const {context, description, targetUrl} = item
    const state = item.state.toUpperCase()
    const origin = {createdAt: timestamp(item.createdAt), creator: actorNode(item.creator)}
    return {
      __typename: 'StatusContext',
      context,
      description,
      targetUrl,
      state,
      ...origin,
      isRequired: isRequired(repo, context)
    }
  }
  return {
    __typename: 'CheckRun',
    name: item.name,
    status: item.conclusion ? 'COMPLETED' : (item.waits?.toUpperCase() ?? 'IN_PROGRESS'),
    conclusion: item.conclusion?.toUpperCase(),
    startedAt: timestamp(item.startedAt ?? item.createdAt),
    completedAt: timestamp(item.completedAt),
    detailsUrl: item.url ?? webUrl(repo, `/runs/${item.id}`),
    checkSuite: suiteNode(repo, item.run?.createdAt ?? item.createdAt, item),
    isRequired: isRequired(repo, item.name)
  }
}

function rollupNode(viewer: Viewer, repo: Repo, sha: string): Json | null {
  const items = [...latestChecks(repo, sha), ...latestStatuses(repo, sha)]
  if (items.length === 0) return null
  const results = items.map(item => ('context' in item ? item.state : (item.conclusion ?? 'pending')))
  const failed = results.some(result => !['pending', 'success', 'neutral', 'skipped'].includes(result))
  // A node that the token may not read is null, with an error of its own, and the others still arrive.
  const node = (item: Check | Status): Json => {
    try {
      return contextNode(viewer, repo, item)
    } catch (error) {
      return error as Json
    }
  }
  return {
    state: (failed && 'FAILURE') || (results.includes('pending') ? 'PENDING' : 'SUCCESS'),
    contexts: (paging: Paging) => connection(items, paging, node)
  }
}

export function commitNode(viewer: Viewer, repo: Repo, sha: string): Json {
  const {message, tree, parents, author, committer} = repo.git.commit(sha)
  const person = ({name, email, timeMs}: Signature): Json => {
    const account = repo.hub.findAccount(email.replace(/@github\.localhost$/, ''))
    return {name, email, date: timestamp(timeMs), user: actorNode(account?.type === 'User' ? account : undefined)}
  }
  return {
    __typename: 'Commit',
    id: nodeId('C', sha),
    oid: sha,
    url: webUrl(repo, `/commit/${sha}`),
    message: message.trimEnd(),
    messageHeadline: subjectOf(message),
    author: person(author),
    committer: person(committer),
    authoredDate: timestamp(author.timeMs),
    committedDate: timestamp(committer.timeMs),
    signature: repo.hub.signedCommits.has(sha) ? {__typename: 'GpgSignature', isValid: true} : null,
    tree: () => objectNode(viewer, repo, tree),
    parents: (paging: Paging) => connection(parents, paging, parent => commitNode(viewer, repo, parent)),
    checkSuites: guarded(viewer, repo, 'checks', (paging: Paging) => {
      onlyArguments(paging, [])
      return connection(suitesOf(repo, sha), paging, suite => suite)
    }),
    statusCheckRollup: () => rollupNode(viewer, repo, sha)
  }
}

function blobNode(content: Buffer, oid: string): Json {
  // Git's own test, by which UTF-16 is binary.
  const isBinary = content.subarray(0, 8000).includes(0)
  const text = isBinary ? null : content.toString('utf8', 0, TEXT_MAX)
  return {
    __typename: 'Blob',
    oid,
    byteSize: content.length,
    isBinary,
    isTruncated: !isBinary && content.length > TEXT_MAX,
    text
  }
}

export function objectNode(viewer: Viewer, repo: Repo, oid: string | undefined): Json | null {
  const type = oid && repo.git.typeOf(oid)
  if (!oid || !type) return null
  if (type === 'commit') return commitNode(viewer, repo, oid)
  if (type === 'blob') return blobNode(repo.git.blob(oid), oid)
  const entries = (): Json[] =>
    repo.git.tree(oid).map(entry => {
      const object = (): Json | null => (entryType(entry) === 'commit' ? null : objectNode(viewer, repo, entry.oid))
      return {name: entry.name, oid: entry.oid, mode: parseInt(entry.mode, 8), type: entryType(entry), object}
    })
  return {__typename: 'Tree', oid, entries}
}

/** `REV` or `REV:PATH`. */
export function oidOfExpression(repo: Repo, expression: string): string | undefined {
  const [revision = '', ...path] = expression.split(':')
  const sha = resolve(repo.git, revision === 'HEAD' ? repo.settings.defaultBranch : revision)
  if (!sha || path.length === 0) return sha
  const entry = entryAt(repo.git, sha, path.join(':'))
  return entry && entryType(entry) !== 'commit' ? entry.oid : undefined
}

/** Classic protection only, and without its strict flag. A viewer who may bypass it reads that no approval is needed. */
function updateRuleNode(viewer: Viewer, repo: Repo, branch: string | undefined): Json | null {
  const rule = branch && protectionsOf(repo, branch).find(each => each.classic)
  if (!rule) return null
  const approvals = canBypass(viewer.token, repo) ? 0 : (rule.requiredReviews ?? 0)
  return {
    pattern: rule.branches,
    allowsDeletions: rule.allowDeletions ?? false,
    allowsForcePushes: rule.allowForcePushes ?? false,
    blocksCreations: rule.restrictCreations ?? false,
    requiredApprovingReviewCount: needsPull(rule) ? approvals : null,
    requiredStatusCheckContexts: rule.requiredChecks ?? [],
    requiresLinearHistory: rule.linearHistory ?? false,
    requiresSignatures: rule.signatures ?? false,
    viewerCanPush: !rule.restrictUpdates || canBypass(viewer.token, repo),
    requiresConversationResolution: rule.resolvedConversations ?? false,
    ...{requiresCodeOwnerReviews: false, viewerAllowedToDismissReviews: false}
  }
}

export function refNode(viewer: Viewer, repo: Repo, name: string): Json | null {
  demand(viewer.token, repo, 'contents', 'read')
  const ref = qualify(repo.git, name)
  if (!ref) return null
  const short = /^refs\/(heads|tags)\//.test(ref) ? shortName(ref) : ref.split('/').slice(2).join('/')
  return {
    id: nodeId('REF', ref),
    name: short,
    prefix: ref.slice(0, -short.length),
    target: () => objectNode(viewer, repo, repo.git.refs().get(ref)),
    refUpdateRule: () => updateRuleNode(viewer, repo, branchOf(ref))
  }
}
