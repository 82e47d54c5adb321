import {demand} from './access.js'
import {issueEvent, pullEvent} from './events.js'
import {blankIssue, closeIssue, record} from './issues.js'
import {isPull, pullsOf, tipOf, type Issue, type Pull, type Repo, type Token} from './model.js'
import {invalid} from './refusal.js'
import {followHead} from './push.js'

export type NewPull = Pick<Pull, 'title' | 'body' | 'base' | 'head' | 'headRepo' | 'draft' | 'maintainerCanModify'>

function checkBase(repo: Repo, pull: Pick<Pull, 'base' | 'head' | 'headRepo'>, headSha: string): void {
  const baseSha = tipOf(repo, pull.base)
  if (!baseSha) throw invalid('PullRequest', 'base', `Proposed base branch '${pull.base}' was not found`, 'invalid')
  if (repo.git.isAncestor(headSha, baseSha)) {
    throw invalid(
      'PullRequest',
      'base',
      `There are no new commits between base branch '${pull.base}' and head branch '${pull.head}'`,
      'invalid'
    )
  }
  const twin = (other: Pull): boolean =>
    other.base === pull.base && other.head === pull.head && other.headRepo === pull.headRepo
  if (pullsOf(repo).some(other => other.state === 'open' && twin(other))) {
    throw invalid('PullRequest', 'base', `A pull request already exists for ${pull.headRepo.owner.login}:${pull.head}.`)
  }
}

export function openPull(repo: Repo, by: Token, fields: NewPull): Pull {
  // Whoever has a fork has been able to read its parent.
  if (fields.headRepo === repo) demand(by, repo, 'pull-requests', 'write', 'read')
  const headSha = tipOf(fields.headRepo, fields.head)
  if (!headSha) throw invalid('PullRequest', 'head', `Head branch '${fields.head}' was not found`, 'invalid')
  checkBase(repo, fields, headSha)
  if (fields.draft && !repo.settings.hasDrafts)
    throw invalid('PullRequest', 'draft', 'Draft pull requests are not supported in this repository.')
  const pull: Pull = {...blankIssue(repo, by, fields.title, fields.body), ...fields, headSha, reviews: [], threads: []}
  repo.issues.push(pull)
  repo.git.setRef(`refs/pull/${pull.number}/head`, headSha)
  pullEvent(pull, by, 'opened')
  return pull
}

export function retarget(pull: Pull, by: Token, base: string): void {
  if (base === pull.base) return
  if (pull.state === 'closed')
    throw invalid('PullRequest', 'base', 'Cannot change the base branch of a closed pull request.', 'invalid')
  checkBase(pull.repo, {...pull, base}, pull.headSha)
  changeBase(pull, by, base)
}

export function changeBase(pull: Pull, by: Token, base: string): void {
  const from = pull.base
  pull.base = base
  record(pull, by, 'base_ref_changed', {from, to: base})
  pullEvent(pull, by, 'edited', {changes: {base: {ref: {from}}}})
}

export function setState(issue: Issue, by: Token, state: Issue['state']): void {
  if (state === 'closed') return closeIssue(issue, by)
  if (issue.state === 'open') return
  const headSha = isPull(issue) ? reopenableHead(issue) : undefined
  issue.state = 'open'
  issue.closedAt = undefined
  record(issue, by, 'reopened')
  if (isPull(issue) && headSha && headSha !== issue.headSha) followHead(issue, by, headSha)
  issueEvent(issue, by, 'reopened')
}

function reopenableHead(pull: Pull): string {
  const refuse = (why: string): Error => invalid('PullRequest', 'state', `state cannot be changed. ${why}`)
  const headSha = tipOf(pull.headRepo, pull.head)
  if (pull.merged) throw refuse('The pull request has been merged.')
  if (!headSha) throw refuse(`The ${pull.head} branch has been deleted.`)
  if (!tipOf(pull.repo, pull.base)) throw refuse(`The ${pull.base} branch has been deleted.`)
  if (!pull.repo.git.isAncestor(pull.headSha, headSha))
    throw refuse(`The ${pull.head} branch was force-pushed or recreated.`)
  return headSha
}
