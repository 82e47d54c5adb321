import {canSee, demand, scopeOf} from '../core/access.js'
import {ZERO_SHA} from '../core/git.js'
import {addComment, commentsOf, demandEdit, editComment, editIssue, findLabel} from '../core/issues.js'
import {asIndexed} from '../core/lags.js'
import {isPull, pullsOf, type Issue, type Json, type Repo} from '../core/model.js'
import {setState} from '../core/pulls.js'
import {pushOrThrow} from '../core/push.js'
import {found, Refusal} from '../core/refusal.js'
import {nodeId, webUrl} from '../core/shapes.js'
import {
  actorNode,
  connection,
  guarded,
  labelNode,
  onlyArguments,
  spendWork,
  type Paging,
  type Viewer
} from './graphql-common.js'
import {objectNode, oidOfExpression, refNode} from './graphql-git.js'
import {commentNode, issueNode, stateOf} from './graphql-issues.js'
import {runSuiteNode} from './graphql-suites.js'
import {ordered} from './route.js'

interface Filters {
  states?: string[] | null
  labels?: string[] | null
  createdBy?: string | null
  since?: string | null
  baseRefName?: string | null
  headRefName?: string | null
}

type ListArguments = Paging & Filters & {filterBy?: Filters | null; orderBy?: {field: string; direction: string} | null}

function fits(issue: Issue, {states, labels, createdBy, since, baseRefName, headRefName}: Filters): boolean {
  const known = labels ? asIndexed(issue) : issue
  return (
    (states?.includes(known.state === 'open' ? 'OPEN' : stateOf({...issue, state: 'closed'})) ?? true) &&
    // Any one of the labels is enough, where REST wants them all.
    (labels?.some(name => findLabel(known.labels, name)) ?? true) &&
    (createdBy ?? issue.author.login) === issue.author.login &&
    !(since && issue.updatedAt < Date.parse(since)) &&
    (!isPull(issue) || ((baseRefName ?? issue.base) === issue.base && (headRefName ?? issue.head) === issue.head))
  )
}

function list(viewer: Viewer, all: Issue[], args: ListArguments): Json {
  const {filterBy, orderBy} = args
  onlyArguments(filterBy ?? {}, ['states', 'labels', 'createdBy', 'since'])
  const key = (issue: Issue): number =>
    ({UPDATED_AT: issue.updatedAt, COMMENTS: issue.comments.length})[orderBy?.field ?? ''] ?? issue.createdAt
  const issues = ordered(
    all.filter(issue => fits(issue, args) && fits(issue, filterBy ?? {})),
    key,
    orderBy?.direction ?? 'asc'
  )
  return connection(issues, args, issue => issueNode(viewer, issue))
}

export function repoNode(viewer: Viewer, repo: Repo): Json {
  const {settings} = repo
  const issues = (): Issue[] => repo.issues.filter(issue => !isPull(issue))
  const one = (among: Issue[], number: number, kind: string): Json =>
    issueNode(
      viewer,
      found(
        among.find(issue => issue.number === number),
        `Could not resolve to ${kind} with the number of ${number}.`
      )
    )
  return {
    __typename: 'Repository',
    id: nodeId('R', repo.id),
    databaseId: repo.id,
    name: repo.name,
    nameWithOwner: repo.fullName,
    owner: actorNode(repo.owner),
    url: webUrl(repo),
    isPrivate: settings.private,
    isFork: repo.parent !== undefined,
    isArchived: false,
    hasIssuesEnabled: settings.hasIssues,
    mergeCommitAllowed: settings.mergeMethods.includes('merge'),
    squashMergeAllowed: settings.mergeMethods.includes('squash'),
    rebaseMergeAllowed: settings.mergeMethods.includes('rebase'),
    squashMergeCommitTitle: settings.squashTitle,
    squashMergeCommitMessage: settings.squashMessage,
    deleteBranchOnMerge: settings.deleteBranchOnMerge,
    defaultBranchRef: () => refNode(viewer, repo, `refs/heads/${settings.defaultBranch}`),
    ref: ({qualifiedName}: {qualifiedName: string}) => refNode(viewer, repo, qualifiedName),
    object: guarded(viewer, repo, 'contents', ({oid, expression}: {oid?: string; expression?: string}) => {
      return objectNode(viewer, repo, oid ?? oidOfExpression(repo, expression ?? ''))
    }),
    label: ({name}: {name: string}) => {
      const label = findLabel(repo.labels, name)
      return label && labelNode(label)
    },
    pullRequest: guarded(viewer, repo, 'pull-requests', ({number}: {number: number}) =>
      one(pullsOf(repo), number, 'a PullRequest')
    ),
    pullRequests: guarded(viewer, repo, 'pull-requests', (args: ListArguments) => list(viewer, pullsOf(repo), args)),
    issue: guarded(viewer, repo, 'issues', ({number}: {number: number}) => one(issues(), number, 'an Issue')),
    issues: guarded(viewer, repo, 'issues', (args: ListArguments) => list(viewer, issues(), args))
  }
}

function visibleRepos({hub, token}: Viewer): Repo[] {
  return [...hub.repos.values()].filter(repo => canSee(token, repo))
}

function byId<T>(candidates: T[], id: string, idOf: (item: T) => string): T {
  return found(
    candidates.find(item => idOf(item) === id),
    `Could not resolve to a node with the global id of '${id}'`
  )
}

function issueById(viewer: Viewer, id: string): Issue {
  const issue = byId(
    visibleRepos(viewer).flatMap(repo => repo.issues),
    id,
    each => nodeId(isPull(each) ? 'PR' : 'I', each.id)
  )
  demand(viewer.token, issue.repo, scopeOf(issue), 'read')
  return issue
}

/** Only the check suites of workflow runs are modelled. One that fails is null, with an error of its own. */
function nodesById(viewer: Viewer, ids: string[]): Json[] {
  if (ids.length > 100)
    throw new Refusal(422, `You may not provide more than 100 node ids; you provided ${ids.length}.`)
  const runs = visibleRepos(viewer).flatMap(repo => repo.runs)
  return ids.map(id => {
    try {
      return runSuiteNode(
        viewer,
        byId(runs, id, run => nodeId('CS', run.id))
      )
    } catch (error) {
      return error as Json
    }
  })
}

interface Input<T> {
  input: T & {clientMutationId?: string}
}

interface RefChange {
  name: string
  afterOid: string
  beforeOid?: string | null
  force?: boolean
}

function mutations(viewer: Viewer): Json {
  const {token} = viewer
  return {
    addComment({input}: Input<{subjectId: string; body: string}>) {
      spendWork(viewer)
      const issue = issueById(viewer, input.subjectId)
      const node = commentNode(viewer, issue, addComment(issue, token, input.body))
      return {clientMutationId: input.clientMutationId, commentEdge: {node}, subject: issueNode(viewer, issue)}
    },
    updateIssueComment({input}: Input<{id: string; body: string}>) {
      spendWork(viewer)
      const {issue, comment} = byId(visibleRepos(viewer).flatMap(commentsOf), input.id, each =>
        nodeId('IC', each.comment.id)
      )
      editComment(issue, comment, token, input.body)
      return {clientMutationId: input.clientMutationId, issueComment: commentNode(viewer, issue, comment)}
    },
    updateIssue({input}: Input<{id: string; title?: string | null; body?: string | null; state?: string}>) {
      spendWork(viewer)
      onlyArguments(input, ['id', 'title', 'body', 'state', 'clientMutationId'])
      const issue = issueById(viewer, input.id)
      if (isPull(issue)) throw new Refusal(404, `Could not resolve to Issue node with the global id of '${input.id}'.`)
      demandEdit(issue, token)
      editIssue(issue, token, {title: input.title ?? undefined, body: input.body ?? undefined})
      if (input.state) setState(issue, token, input.state === 'OPEN' ? 'open' : 'closed')
      return {clientMutationId: input.clientMutationId, issue: issueNode(viewer, issue)}
    },
    updateRefs({input}: Input<{repositoryId: string; refUpdates: RefChange[]}>) {
      const repo = byId(visibleRepos(viewer), input.repositoryId, each => nodeId('R', each.id))
      const updates = input.refUpdates.map(({name, afterOid, beforeOid, force}) => {
        return {ref: name, after: afterOid === ZERO_SHA ? undefined : afterOid, expected: beforeOid ?? undefined, force}
      })
      pushOrThrow(repo, token, updates)
      return {clientMutationId: input.clientMutationId}
    }
  }
}

export function rootNode(viewer: Viewer): Json {
  const {account} = viewer.token
  return {
    // This is the one place where a bot keeps its suffix.
    viewer: {...actorNode(account), login: account.login},
    repository({owner, name}: {owner: string; name: string}) {
      const repo = visibleRepos(viewer).find(each => each === viewer.hub.findRepo(`${owner}/${name}`))
      return repoNode(viewer, found(repo, `Could not resolve to a Repository with the name '${owner}/${name}'.`))
    },
    nodes: ({ids}: {ids: string[]}) => nodesById(viewer, ids),
    ...mutations(viewer)
  }
}
