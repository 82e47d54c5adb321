import picomatch from 'picomatch'
import {canBypass, hasRole} from './access.js'
import {checkState} from './checks.js'
import {commitsBetween} from './git.js'
import {
  pullsOf,
  tipOf,
  type Attestation,
  type MergeMethod,
  type Protection,
  type Pull,
  type Repo,
  type Review,
  type Token
} from './model.js'

export function protectionsOf(repo: Repo, branch: string): Protection[] {
  return repo.protections.filter(rule => picomatch.isMatch(branch, rule.branches, {dot: true}))
}

export function needsPull(rule: Protection): boolean {
  return Boolean(
    rule.requirePullRequest ?? (rule.requiredReviews !== undefined || rule.allowedMethods || rule.resolvedConversations)
  )
}

/** Each reviewer's last approval or request for changes, unless it was dismissed. */
export function opinions(pull: Pull, writersOnly: boolean): Review[] {
  const last = new Map(
    pull.reviews.filter(review => review.state !== 'COMMENTED').map(review => [review.author, review])
  )
  return [...last.values()].filter(
    ({state, author}) => state !== 'DISMISSED' && (!writersOnly || hasRole(pull.repo, author, 'write'))
  )
}

export function reviewDecision(pull: Pull): 'APPROVED' | 'CHANGES_REQUESTED' | 'REVIEW_REQUIRED' | null {
  const required = Math.max(0, ...protectionsOf(pull.repo, pull.base).map(rule => rule.requiredReviews ?? 0))
  if (required === 0) return null
  const reviews = opinions(pull, true)
  if (reviews.some(review => review.state === 'CHANGES_REQUESTED')) return 'CHANGES_REQUESTED'
  return reviews.length >= required ? 'APPROVED' : 'REVIEW_REQUIRED'
}

function unmetChecks(repo: Repo, rule: Protection, sha: string): string[] {
  return (rule.requiredChecks ?? []).flatMap(name => {
    const state = checkState(repo, sha, name, rule.checkApps?.[name])
    return state === 'passing' ? [] : [`Required status check "${name}" is ${state}.`]
  })
}

/** The rules that neither a review nor a status check meets. */
function unmetOtherwise({repo, headSha, threads}: Pull, rule: Protection): string[] {
  const hasPassed = (kind: Attestation['kind'], name: string): boolean =>
    repo.attestations.findLast(each => each.kind === kind && each.sha === headSha && each.name === name)?.passed ??
    false
  const hasRun = (file: string): boolean =>
    repo.runs.findLast(
      run => run.headSha === headSha && run.event === 'pull_request' && run.workflow.path.endsWith(`/${file}`)
    )?.latest.conclusion === 'success'
  const conversation = rule.classic
    ? 'All comments must be resolved.'
    : 'A conversation must be resolved before this pull request can be merged.'
  return [
    ...(rule.resolvedConversations && threads.some(({isResolved}) => !isResolved) ? [conversation] : []),
    ...(rule.requiredDeployments ?? []).flatMap(name =>
      hasPassed('deployment', name) ? [] : `Missing successful active ${name} deployment.`
    ),
    ...(rule.requiredWorkflows ?? []).flatMap(file =>
      hasRun(file) ? [] : `Required workflow '${file}' is not satisfied`
    ),
    ...(rule.codeScanning ?? []).flatMap(tool =>
      hasPassed('scan', tool) ? [] : `Code scanning is waiting for results from ${tool}.`
    )
  ]
}

/** What a rule still wants of a pull request, however it is merged. */
export function unmetByPull(pull: Pull, rule: Protection, baseSha: string): string[] {
  const unmet = unmetChecks(pull.repo, rule, pull.headSha)
  const [check] = rule.requiredChecks ?? []
  if (unmet.length === 0 && rule.strict && check && !pull.repo.git.isAncestor(baseSha, pull.headSha)) {
    // GitHub does not say that the branch is behind: it looks for the checks on a commit that has none.
    unmet.push(`Required status check "${check}" is expected.`)
  }
  const reviews = opinions(pull, true)
  const required = rule.requiredReviews ?? 0
  if (needsPull(rule) && reviews.some(review => review.state === 'CHANGES_REQUESTED')) {
    unmet.push('1 review requesting changes by reviewers with write access.')
  } else if (reviews.length < required) {
    unmet.push(
      `At least ${required} approving ${required === 1 ? 'review is' : 'reviews are'} required by reviewers with write access.`
    )
  }
  return [...unmet, ...unmetOtherwise(pull, rule)]
}

/** `mergeable_state`, which knows of nobody's bypass. The first read after a change only starts the job that works it out. */
export function mergeStateOf(pull: Pull): 'unknown' | 'dirty' | 'behind' | 'blocked' | 'clean' {
  const {repo, headSha} = pull
  const base = tipOf(repo, pull.base)
  const isKnown = pull.mergeabilityOf === `${base} ${headSha}`
  pull.mergeabilityOf = `${base} ${headSha}`
  if (!isKnown || !base || pull.state === 'closed') return 'unknown'
  if (!repo.git.merge(base, headSha)) return 'dirty'
  const rules = protectionsOf(repo, pull.base)
  if (rules.some(rule => rule.strict && rule.requiredChecks?.length) && !repo.git.isAncestor(base, headSha))
    return 'behind'
  const isBlocked =
    repo.hub.quirks.shownAsBlocked.includes(pull.number) || rules.some(rule => unmetByPull(pull, rule, base).length > 0)
  return isBlocked ? 'blocked' : 'clean'
}

export interface Violation {
  classic: boolean
  reasons: string[]
}

function violation(
  repo: Repo,
  branch: string,
  by: Token,
  judge: (rule: Protection) => (string | false | undefined)[]
): Violation | undefined {
  if (canBypass(by, repo)) return undefined
  const broken = protectionsOf(repo, branch)
    .map(rule => ({rule, reasons: judge(rule).filter(reason => typeof reason === 'string')}))
    .filter(({reasons}) => reasons.length > 0)
  if (broken.length === 0) return undefined
  return {classic: broken.every(({rule}) => rule.classic), reasons: broken.flatMap(({reasons}) => reasons)}
}

const UNSIGNED = 'Commits must have verified signatures.'
const RESTRICTED = 'Cannot update this protected ref.'
const QUEUE_ONLY = 'Changes must be made through the merge queue'

export function mergeViolation(pull: Pull, by: Token, method: MergeMethod, baseSha: string): Violation | undefined {
  const {repo} = pull
  const signed = (): boolean => {
    if (method === 'squash') return by.account === pull.author
    return (
      method === 'merge' &&
      commitsBetween(repo.git, [baseSha], pull.headSha).every(sha => repo.hub.signedCommits.has(sha))
    )
  }
  return violation(repo, pull.base, by, rule => [
    ...unmetByPull(pull, rule, baseSha),
    rule.linearHistory && method === 'merge' && 'This branch must not contain merge commits.',
    rule.allowedMethods?.includes(method) === false && `The ${method} method is not allowed on this branch.`,
    rule.signatures && !signed() && UNSIGNED,
    rule.mergeQueue && QUEUE_ONLY,
    rule.restrictUpdates && RESTRICTED
  ])
}

/** A direct push stands for one pull request that is up to date and meets the rule: its head, or one merge of it. */
function landsOnePull(repo: Repo, branch: string, rule: Protection, before: string, after: string): boolean {
  const {git} = repo
  const {parents, tree} = git.commit(after)
  return pullsOf(repo).some(pull => {
    if (pull.state !== 'open' || pull.base !== branch || !git.isAncestor(before, pull.headSha)) return false
    const isMerge = parents.join() === [before, pull.headSha].join() && tree === git.commit(pull.headSha).tree
    return (after === pull.headSha || isMerge) && unmetByPull(pull, rule, before).length === 0
  })
}

export function pushViolation(
  repo: Repo,
  by: Token,
  branch: string,
  before?: string,
  after?: string
): Violation | undefined {
  const {git, hub} = repo
  return violation(repo, branch, by, rule => {
    if (!after) return [!rule.allowDeletions && 'Cannot delete this branch']
    const added = commitsBetween(git, before ? [before] : git.refs().values(), after)
    const viaPull = before !== undefined && landsOnePull(repo, branch, rule, before, after)
    const content = [
      rule.linearHistory &&
        added.some(sha => git.commit(sha).parents.length > 1) &&
        'This branch must not contain merge commits.',
      rule.signatures && added.some(sha => !hub.signedCommits.has(sha)) && UNSIGNED,
      ...(viaPull ? [] : unmetChecks(repo, rule, after))
    ]
    if (!before) return [rule.restrictCreations && 'Cannot create ref due to creations being restricted.', ...content]
    return [
      rule.restrictUpdates && RESTRICTED,
      !rule.allowForcePushes && !git.isAncestor(before, after) && 'Cannot force-push to this branch',
      needsPull(rule) && !viaPull && 'Changes must be made through a pull request.',
      rule.mergeQueue && QUEUE_ONLY,
      ...content
    ]
  })
}

export function violationMessage({classic, reasons}: Violation): string {
  return classic ? reasons.join(' ') : `Repository rule violations found\n\n${reasons.join('\n\n')}\n\n`
}
