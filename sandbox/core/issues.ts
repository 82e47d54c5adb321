import {demand, scopeOf} from './access.js'
import {commentEvent, issueEvent} from './events.js'
import {isPull, type Comment, type Issue, type IssueEvent, type Label, type Repo, type Token} from './model.js'
import {found, invalid, Refusal} from './refusal.js'
import {labelShape} from './shapes.js'

const BODY_MAX = 65_536

function checkBody(resource: string, body: string): void {
  if (body.length > BODY_MAX && [...body].length > BODY_MAX) {
    throw invalid(resource, 'body', `Body is too long (maximum is ${BODY_MAX} characters)`)
  }
}

export function record(issue: Issue, by: Token, event: IssueEvent['event'], details: Partial<IssueEvent> = {}): void {
  const {hub} = issue.repo
  issue.updatedAt = hub.now()
  const times = {createdAt: hub.now(), writtenAtMs: hub.clock.now()}
  issue.events.push({id: hub.nextId(), event, actor: by.account, ...times, ...details})
}

/** What issues and pull requests have in common. The caller adds it to the repository. */
export function blankIssue(repo: Repo, by: Token, title: string, body: string): Issue {
  checkBody('Issue', body)
  const now = repo.hub.now()
  const identity = {repo, id: repo.hub.nextId(), number: ++repo.lastNumber, author: by.account}
  return {...identity, title, body, state: 'open', createdAt: now, updatedAt: now, labels: [], comments: [], events: []}
}

export function openIssue(repo: Repo, by: Token, title: string, body: string): Issue {
  demand(by, repo, 'issues', 'write', 'read')
  if (!repo.settings.hasIssues) throw new Refusal(410, 'Issues has been disabled in this repository.')
  const issue = blankIssue(repo, by, title, body)
  repo.issues.push(issue)
  issueEvent(issue, by, 'opened')
  return issue
}

/** Authors may edit and close what they opened. */
export function demandEdit(issue: Issue, by: Token | undefined): void {
  demand(by, issue.repo, scopeOf(issue), 'write', by?.account === issue.author ? 'read' : 'triage')
}

export function editIssue(
  issue: Issue,
  by: Token,
  {title = issue.title, body = issue.body}: {title?: string; body?: string}
): void {
  checkBody('Issue', body)
  if (title === issue.title && body === issue.body) return
  const now = issue.repo.hub.now()
  if (body !== issue.body) Object.assign(issue, {editedAt: now, editor: by.account})
  Object.assign(issue, {title, body, updatedAt: now})
  issueEvent(issue, by, 'edited')
}

export function closeIssue(issue: Issue, by: Token): void {
  if (issue.state === 'closed') return
  issue.state = 'closed'
  issue.closedAt = issue.repo.hub.now()
  if (isPull(issue)) issue.autoMerge = undefined
  record(issue, by, 'closed')
  issueEvent(issue, by, 'closed')
}

export function closeReferencedIssues(pull: Issue, by: Token): void {
  for (const [, number] of pull.body.matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)/gi)) {
    const issue = pull.repo.issues.find(each => each.number === Number(number))
    if (issue && !isPull(issue)) closeIssue(issue, by)
  }
}

export function findLabel(labels: Label[], name: string): Label | undefined {
  return labels.find(label => label.name.toLowerCase() === name.toLowerCase())
}

export function createLabel(repo: Repo, name: string, color = 'ededed', description: string | null = null): Label {
  if (findLabel(repo.labels, name)) throw invalid('Label', 'name', 'name already exists', 'already_exists')
  if (name.length > 50) throw invalid('Label', 'name', 'name is too long (maximum is 50 characters)')
  if ((description ?? '').length > 100)
    throw invalid('Label', 'description', 'description is too long (maximum is 100 characters)')
  const label = {id: repo.hub.nextId(), name, color, description}
  repo.labels.push(label)
  return label
}

/** A label that is already there leaves no event. One that the repository lacks is made. */
export function addLabel(issue: Issue, by: Token, name: string): void {
  demand(by, issue.repo, scopeOf(issue), 'write', 'triage')
  if (findLabel(issue.labels, name)) return
  const label = findLabel(issue.repo.labels, name) ?? createLabel(issue.repo, name)
  issue.labels.push(label)
  record(issue, by, 'labeled', {label})
  issueEvent(issue, by, 'labeled', {label: labelShape(issue.repo, label)})
}

export function removeLabel(issue: Issue, by: Token, name: string): void {
  demand(by, issue.repo, scopeOf(issue), 'write', 'triage')
  const label = found(findLabel(issue.labels, name), 'Label does not exist')
  issue.labels = issue.labels.filter(other => other !== label)
  record(issue, by, 'unlabeled', {label})
  issueEvent(issue, by, 'unlabeled', {label: labelShape(issue.repo, label)})
}

function checkComment(body: string): void {
  if (body.trim() === '') throw invalid('IssueComment', 'body', 'Body cannot be blank')
  checkBody('IssueComment', body)
}

export function addComment(issue: Issue, by: Token, body: string): Comment {
  const {hub} = issue.repo
  demand(by, issue.repo, scopeOf(issue), 'write', 'read')
  checkComment(body)
  const comment = {id: hub.nextId(), author: by.account, body, createdAt: hub.now(), reactions: []}
  issue.comments.push(comment)
  issue.updatedAt = hub.now()
  commentEvent(issue, comment, by, 'created')
  return comment
}

/** Any writer may rewrite anybody's comment, and its author stays the same. */
export function editComment(issue: Issue, comment: Comment, by: Token, body: string): void {
  demand(by, issue.repo, scopeOf(issue), 'write', by.account === comment.author ? 'read' : 'write')
  checkComment(body)
  if (body === comment.body) return
  issue.updatedAt = issue.repo.hub.now()
  Object.assign(comment, {body, editedAt: issue.updatedAt, editor: by.account})
  commentEvent(issue, comment, by, 'edited')
}

export function deleteComment(issue: Issue, comment: Comment, by: Token): void {
  demand(by, issue.repo, scopeOf(issue), 'write', by.account === comment.author ? 'read' : 'write')
  issue.comments = issue.comments.filter(other => other !== comment)
  commentEvent(issue, comment, by, 'deleted')
}

export function commentsOf(repo: Repo): {issue: Issue; comment: Comment}[] {
  return repo.issues.flatMap(issue => issue.comments.map(comment => ({issue, comment})))
}
