import {z} from 'zod'
import {can, demand, scopeOf} from '../core/access.js'
import {timestamp} from '../core/hub.js'
import {
  addComment,
  addLabel,
  commentsOf,
  createLabel,
  deleteComment,
  demandEdit,
  editComment,
  editIssue,
  findLabel,
  openIssue,
  removeLabel
} from '../core/issues.js'
import {asIndexed, shownEvents, updatedAtOf} from '../core/lags.js'
import type {Comment, Issue, IssueEvent, Json} from '../core/model.js'
import {setState} from '../core/pulls.js'
import {found} from '../core/refusal.js'
import {apiUrl, commentShape, issueShape, labelShape, nodeId, userShape} from '../core/shapes.js'
import {ok, ordered, page, payload, route, since, type Call} from './route.js'
import type {Reply} from './traffic.js'

/** Either scope reaches these routes; the issue or pull request then decides which it must be. */
const EITHER = ['issues', 'pull-requests']

const text = z.object({body: z.string()})
const newIssue = z.object({
  title: z.string().min(1),
  body: z.string().default(''),
  labels: z.array(z.string()).default([])
})
const newLabel = z.object({
  name: z.string().min(1),
  color: z
    .string()
    .regex(/^[0-9a-f]{6}$/i)
    .optional(),
  description: z.string().optional()
})
const labelNames = z.object({labels: z.array(z.string()).min(1)})
const reaction = z.object({content: z.enum(['+1', '-1', 'laugh', 'confused', 'heart', 'hooray', 'rocket', 'eyes'])})
export const issueEdit = z.object({
  title: z.string().optional(),
  body: z.string().optional(),
  state: z.enum(['open', 'closed']).optional()
})

function issueOf({repo, token, param}: Call): Issue {
  const issue = found(repo.issues.find(({number}) => number === Number(param('issue_number'))))
  demand(token, repo, scopeOf(issue), 'read')
  return issue
}

function commentOf({repo, token, param}: Call): {issue: Issue; comment: Comment} {
  const match = found(commentsOf(repo).find(({comment}) => comment.id === Number(param('comment_id'))))
  demand(token, repo, scopeOf(match.issue), 'read')
  return match
}

export function inState({query}: Call, issue: Pick<Issue, 'state'>): boolean {
  return query.state === 'all' || issue.state === (query.state ?? 'open')
}

/** Pull requests are listed among the issues. */
function listIssues(call: Call): Reply {
  const {repo, token, query} = call
  const issues = repo.issues.filter(
    issue =>
      can(token, repo, scopeOf(issue), 'read') &&
      inState(call, query.labels ? asIndexed(issue) : issue) &&
      since(call, issue.updatedAt) &&
      (query.creator ?? issue.author.login) === issue.author.login &&
      (query.labels?.split(',') ?? []).every(name => findLabel(asIndexed(issue).labels, name))
  )
  const key = (issue: Issue): number => (query.sort === 'updated' ? issue.updatedAt : issue.createdAt)
  return page(call, ordered(issues, key, query.direction ?? 'desc'), issueShape)
}

/** `direction` is ignored without `sort`. */
function listRepoComments(call: Call): Reply {
  const {hub, repo, token, query} = call
  const all = ordered(commentsOf(repo), ({comment}) => comment.id, 'asc').filter(
    ({issue, comment}) => can(token, repo, scopeOf(issue), 'read') && since(call, updatedAtOf(hub, comment))
  )
  const key = ({comment}: {comment: Comment}): number =>
    query.sort === 'updated' ? updatedAtOf(hub, comment) : comment.createdAt
  return page(call, query.sort ? ordered(all, key, query.direction ?? 'desc') : all, ({issue, comment}) =>
    commentShape(issue, comment)
  )
}

function reactionShape({hub}: Call, {id, user, content, createdAt}: Comment['reactions'][number]): Json {
  return {id, node_id: nodeId('REA', id), user: userShape(hub, user), content, created_at: timestamp(createdAt)}
}

function react(call: Call): Reply {
  const {hub, repo, token} = call
  const {issue, comment} = commentOf(call)
  demand(token, repo, scopeOf(issue), 'write', 'read')
  const {content} = payload(call, reaction)
  const old = comment.reactions.find(each => each.user === token.account && each.content === content)
  if (old) return ok(reactionShape(call, old))
  const added = {id: hub.nextId(), user: token.account, content, createdAt: hub.now()}
  comment.reactions.push(added)
  return ok(reactionShape(call, added), 201)
}

function eventShape({hub, repo}: Call, {id, event, actor, createdAt, label, to}: IssueEvent): Json {
  const commit = event === 'merged' || event === 'head_ref_force_pushed' ? to : undefined
  return {
    id,
    node_id: nodeId('E', id),
    url: apiUrl(repo, `/issues/events/${id}`),
    event,
    actor: userShape(hub, actor),
    commit_id: commit ?? null,
    commit_url: commit ? apiUrl(repo, `/commits/${commit}`) : null,
    created_at: timestamp(createdAt),
    performed_via_github_app: null,
    ...(label && {label: {name: label.name, color: label.color}})
  }
}

function create(call: Call): Reply {
  const {title, body, labels} = payload(call, newIssue)
  const issue = openIssue(call.repo, call.token, title, body)
  for (const name of labels) addLabel(issue, call.token, name)
  return ok(issueShape(issue), 201)
}

function update(call: Call): Reply {
  const issue = issueOf(call)
  demandEdit(issue, call.token)
  const {state, ...texts} = payload(call, issueEdit)
  editIssue(issue, call.token, texts)
  if (state) setState(issue, call.token, state)
  return ok(issueShape(issue))
}

function comment(call: Call): Reply {
  const issue = issueOf(call)
  demand(call.token, call.repo, scopeOf(issue), 'write', 'read')
  return ok(commentShape(issue, addComment(issue, call.token, payload(call, text).body)), 201)
}

function updateComment(call: Call): Reply {
  const {issue, comment} = commentOf(call)
  demand(call.token, call.repo, scopeOf(issue), 'write', 'read')
  editComment(issue, comment, call.token, payload(call, text).body)
  return ok(commentShape(issue, comment))
}

function relabel(call: Call, change: (issue: Issue) => void): Reply {
  const issue = issueOf(call)
  demand(call.token, call.repo, scopeOf(issue), 'write', 'triage')
  change(issue)
  return ok(issue.labels.map(label => labelShape(call.repo, label)))
}

function addLabels(call: Call): Reply {
  return relabel(call, issue => payload(call, labelNames).labels.forEach(name => addLabel(issue, call.token, name)))
}

function dropLabel(call: Call): Reply {
  return relabel(call, issue => removeLabel(issue, call.token, call.param('name')))
}

export const issueRoutes = [
  route('GET /issues', EITHER, listIssues),
  route('POST /issues', 'issues', create, 'read'),
  route('GET /issues/comments', EITHER, listRepoComments),
  route('GET /issues/comments/{comment_id}', EITHER, call => {
    const {issue, comment} = commentOf(call)
    return ok(commentShape(issue, comment))
  }),
  route('PATCH /issues/comments/{comment_id}', EITHER, updateComment, 'read'),
  route('DELETE /issues/comments/{comment_id}', EITHER, call => {
    const {issue, comment} = commentOf(call)
    deleteComment(issue, comment, call.token)
    return {status: 204}
  }),
  route('GET /issues/comments/{comment_id}/reactions', EITHER, call =>
    page(call, commentOf(call).comment.reactions, each => reactionShape(call, each))
  ),
  route('POST /issues/comments/{comment_id}/reactions', EITHER, react, 'read'),
  route('GET /issues/{issue_number}', EITHER, call => ok(issueShape(issueOf(call)))),
  route('PATCH /issues/{issue_number}', EITHER, update, 'read'),
  route('GET /issues/{issue_number}/comments', EITHER, call => {
    const issue = issueOf(call)
    const comments = issue.comments.filter(each => since(call, updatedAtOf(call.hub, each)))
    return page(call, comments, each => commentShape(issue, each))
  }),
  route('POST /issues/{issue_number}/comments', EITHER, comment, 'read'),
  route('GET /issues/{issue_number}/events', EITHER, call =>
    page(call, shownEvents(issueOf(call)), event => eventShape(call, event))
  ),
  route('GET /issues/{issue_number}/labels', EITHER, call =>
    page(call, issueOf(call).labels, label => labelShape(call.repo, label))
  ),
  route('POST /issues/{issue_number}/labels', EITHER, addLabels, 'triage'),
  route('DELETE /issues/{issue_number}/labels/{name}', EITHER, dropLabel, 'triage'),
  route('GET /labels', EITHER, call => page(call, call.repo.labels, label => labelShape(call.repo, label))),
  route('GET /labels/{name}', EITHER, ({repo, param}) =>
    ok(labelShape(repo, found(findLabel(repo.labels, param('name')))))
  ),
  route('POST /labels', EITHER, call => {
    const {name, color, description} = payload(call, newLabel)
    return ok(labelShape(call.repo, createLabel(call.repo, name, color, description)), 201)
  })
]
