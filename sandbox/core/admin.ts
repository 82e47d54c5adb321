/** What people do to a repository and the train never does, for both the handles and the REST routes. */
import {demand} from './access.js'
import {pullEvent} from './events.js'
import {branchOf} from './git.js'
import {pullsOf, tipOf, type Pull, type Repo, type Review, type Token} from './model.js'
import {moveRef} from './push.js'
import {found, Refusal} from './refusal.js'

export function forkRepo(repo: Repo, owner: string): Repo {
  const {private: isPrivate, defaultBranch} = repo.settings
  const fork = repo.hub.addRepo(`${owner}/${repo.name}`, {private: isPrivate, defaultBranch}, repo)
  fork.roles.set(owner, 'admin')
  for (const [ref, sha] of repo.git.refs()) if (branchOf(ref)) fork.git.setRef(ref, sha)
  return fork
}

/** The pull requests into the branch, the rules that name it and the default branch's setting follow. */
export function renameBranch(repo: Repo, by: Token, from: string, to: string): void {
  moveRef(repo, by, `refs/heads/${to}`, found(tipOf(repo, from), 'Branch not found'))
  if (repo.settings.defaultBranch === from) {
    repo.settings.defaultBranch = to
    repo.git.setHead?.(to)
  }
  for (const rule of repo.protections) if (rule.branches === from) rule.branches = to
  for (const pull of pullsOf(repo)) {
    if (pull.state === 'open' && pull.base === from) pull.base = to
    if (pull.stack?.base === from) pull.stack.base = to
  }
  moveRef(repo, by, `refs/heads/${from}`, undefined)
}

/** Makes a native stack of pull requests, bottom first. */
export function stackPulls(pulls: Pull[]): NonNullable<Pull['stack']> {
  const {repo, number, base} = found(pulls[0])
  const stack = {id: repo.hub.nextId(), number, base, pulls}
  for (const pull of pulls) pull.stack = stack
  return stack
}

export function addReview(pull: Pull, by: Token, state: Exclude<Review['state'], 'DISMISSED'>): Review {
  const {repo, author, reviews} = pull
  demand(by, repo, 'pull-requests', 'write', 'read')
  if (by.account === author && state !== 'COMMENTED') throw new Refusal(422, 'Can not review your own pull request')
  const review = {id: repo.hub.nextId(), author: by.account, state, sha: pull.headSha, createdAt: repo.hub.now()}
  reviews.push(review)
  pull.updatedAt = review.createdAt
  pullEvent(pull, by, 'submitted', {review: {state: state.toLowerCase()}}, 'pull_request_review')
  return review
}
