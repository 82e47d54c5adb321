import {associationOf, canSee, hasRole} from '../core/access.js'
import {timestamp} from '../core/hub.js'
import {shownEvents, updatedAtOf} from '../core/lags.js'
import {
  isPull,
  tipOf,
  type Comment,
  type Issue,
  type IssueEvent,
  type Json,
  type Pull,
  type Review
} from '../core/model.js'
import {mergeStateOf, opinions, reviewDecision} from '../core/protection.js'
import {baseShaOf, commitsOf, issueUrl, nodeId, pathsOf} from '../core/shapes.js'
import {actorNode, connection, labelNode, onlyArguments, spendWork, type Paging, type Viewer} from './graphql-common.js'
import {commitNode, refNode} from './graphql-git.js'
import {repoNode} from './graphql-root.js'

const EVENT_TYPES: Record<IssueEvent['event'], string> = {
  labeled: 'LabeledEvent',
  unlabeled: 'UnlabeledEvent',
  closed: 'ClosedEvent',
  reopened: 'ReopenedEvent',
  merged: 'MergedEvent',
  base_ref_changed: 'BaseRefChangedEvent',
  head_ref_force_pushed: 'HeadRefForcePushedEvent',
  ready_for_review: 'ReadyForReviewEvent',
  convert_to_draft: 'ConvertToDraftEvent'
}

export function stateOf(issue: Issue): string {
  return isPull(issue) && issue.merged ? 'MERGED' : issue.state.toUpperCase()
}

function authored(viewer: Viewer, issue: Issue, item: Comment | Issue): Json {
  return {
    databaseId: item.id,
    fullDatabaseId: String(item.id),
    body: item.body,
    author: actorNode(item.author),
    authorAssociation: associationOf(issue.repo, item.author),
    editor: actorNode(item.editor),
    viewerDidAuthor: item.author === viewer.token.account,
    createdAt: timestamp(item.createdAt),
    lastEditedAt: timestamp(item.editedAt)
  }
}

export function commentNode(viewer: Viewer, issue: Issue, comment: Comment): Json {
  return {
    __typename: 'IssueComment',
    id: nodeId('IC', comment.id),
    ...authored(viewer, issue, comment),
    url: `${issueUrl(issue)}#issuecomment-${comment.id}`,
    updatedAt: timestamp(updatedAtOf(viewer.hub, comment))
  }
}

function eventNode(
  viewer: Viewer,
  {repo}: Issue,
  {id, event, actor, createdAt, label, from = '', to = ''}: IssueEvent
): Json {
  return {
    __typename: EVENT_TYPES[event],
    id: nodeId('E', id),
    actor: actorNode(actor),
    createdAt: timestamp(createdAt),
    label: label && labelNode(label),
    previousRefName: from,
    currentRefName: to,
    beforeCommit: () => commitNode(viewer, repo, from),
    afterCommit: () => commitNode(viewer, repo, to),
    commit: () => commitNode(viewer, repo, to)
  }
}

function timeline(viewer: Viewer, issue: Issue, args: Paging & {itemTypes?: string[]; since?: string}): Json {
  onlyArguments(args, ['itemTypes', 'since'])
  spendWork(viewer)
  const typeOf = (item: Comment | IssueEvent): string =>
    'event' in item ? `${item.event.toUpperCase()}_EVENT` : 'ISSUE_COMMENT'
  const all = [...shownEvents(issue), ...issue.comments].sort((a, b) => a.id - b.id)
  const items = all.filter(
    item => (args.itemTypes?.includes(typeOf(item)) ?? true) && !(args.since && item.createdAt < Date.parse(args.since))
  )
  const node = (item: Comment | IssueEvent): Json =>
    'event' in item ? eventNode(viewer, issue, item) : commentNode(viewer, issue, item)
  return {...connection(items, args, node, item => item.id), totalCount: all.length, filteredCount: items.length}
}

export function issueNode(viewer: Viewer, issue: Issue): Json {
  return {
    __typename: isPull(issue) ? 'PullRequest' : 'Issue',
    id: nodeId(isPull(issue) ? 'PR' : 'I', issue.id),
    ...authored(viewer, issue, issue),
    number: issue.number,
    title: issue.title,
    url: issueUrl(issue),
    state: stateOf(issue),
    closed: issue.state === 'closed',
    closedAt: timestamp(issue.closedAt),
    updatedAt: timestamp(issue.updatedAt),
    locked: false,
    repository: () => repoNode(viewer, issue.repo),
    labels: (paging: Paging) => connection(issue.labels, paging, labelNode),
    comments: (paging: Paging) => {
      onlyArguments(paging, [])
      return connection(
        issue.comments,
        paging,
        comment => commentNode(viewer, issue, comment),
        comment => comment.id
      )
    },
    timelineItems: (args: Paging) => timeline(viewer, issue, args),
    ...(isPull(issue) && {...pullFields(viewer, issue), ...stackFields(viewer, issue)})
  }
}

function reviewNode(viewer: Viewer, {repo}: Pull, {id, state, author, sha, createdAt}: Review): Json {
  return {
    id: nodeId('PRR', id),
    state,
    author: actorNode(author),
    authorCanPushToRepository: hasRole(repo, author, 'write'),
    createdAt: timestamp(createdAt),
    submittedAt: timestamp(createdAt),
    commit: () => commitNode(viewer, repo, sha)
  }
}

function pullFields(viewer: Viewer, pull: Pull): Json {
  const {repo, merged, autoMerge} = pull
  return {
    isDraft: pull.draft,
    merged: merged !== undefined,
    mergedAt: timestamp(merged?.at),
    mergedBy: actorNode(merged?.by),
    mergeCommit: () => merged && commitNode(viewer, repo, merged.sha),
    mergeable: () => {
      const base = tipOf(repo, pull.base)
      const known = pull.mergeabilityOf === `${base} ${pull.headSha}`
      pull.mergeabilityOf = `${base} ${pull.headSha}`
      if (!known || !base || pull.state === 'closed') return 'UNKNOWN'
      return repo.git.merge(base, pull.headSha) ? 'MERGEABLE' : 'CONFLICTING'
    },
    mergeStateStatus: () => mergeStateOf(pull).toUpperCase(),
    reviewThreads: (paging: Paging) =>
      connection(pull.threads, paging, ({id, isResolved}) => ({id: nodeId('PRRT', id), isResolved})),
    baseRefName: pull.base,
    baseRefOid: baseShaOf(pull) ?? tipOf(repo),
    baseRef: () => refNode(viewer, repo, `refs/heads/${pull.base}`),
    headRefName: pull.head,
    headRefOid: pull.headSha,
    headRef: () =>
      canSee(viewer.token, pull.headRepo) ? refNode(viewer, pull.headRepo, `refs/heads/${pull.head}`) : null,
    headRepository: () => repoNode(viewer, pull.headRepo),
    headRepositoryOwner: actorNode(pull.headRepo.owner),
    isCrossRepository: pull.headRepo !== repo,
    maintainerCanModify: pull.maintainerCanModify,
    isInMergeQueue: false,
    autoMergeRequest: autoMerge && {enabledAt: timestamp(autoMerge.at), enabledBy: actorNode(autoMerge.by)},
    reviewDecision: () => (repo.hub.quirks.nullReviewDecision ? null : reviewDecision(pull)),
    latestOpinionatedReviews: (args: Paging & {writersOnly: boolean}) =>
      connection(opinions(pull, args.writersOnly), args, review => reviewNode(viewer, pull, review)),
    commits: (paging: Paging) => connection(commitsOf(pull), paging, sha => ({commit: commitNode(viewer, repo, sha)})),
    files: (paging: Paging) => connection(pathsOf(pull).slice(0, 3000), paging, path => ({path}))
  }
}

function stackFields(viewer: Viewer, pull: Pull): Json {
  const {stack} = pull
  if (!stack) return {stack: null, stackEntry: null}
  const entry = (member: Pull): Json => {
    return {
      id: nodeId('PRSE', member.id),
      position: stack.pulls.indexOf(member) + 1,
      pullRequest: () => issueNode(viewer, member),
      stack: () => node
    }
  }
  const entries = (paging: Paging): Json => connection(stack.pulls, paging, entry)
  const node: Json = {
    id: nodeId('PRS', stack.id),
    number: stack.number,
    size: stack.pulls.length,
    baseRefName: stack.base,
    entries
  }
  return {stack: node, stackEntry: entry(pull)}
}
