import {demand} from './access.js'
import {deliver} from './apps.js'
import {branchOf, changedPaths, mergeBase, qualify, shortName, ZERO_SHA} from './git.js'
import {keptTestMerge} from './lags.js'
import {signatureOf} from './merge.js'
import {
  isPull,
  tipOf,
  type Comment,
  type Issue,
  type Json,
  type Pull,
  type Repo,
  type Run,
  type Token,
  type Workflow
} from './model.js'
import {found, Refusal} from './refusal.js'
import {createRun, endRun, type Cause} from './runs.js'
import {commentShape, issueShape, pullShape} from './shapes.js'
import {runShape, workflowShape} from './shapes-actions.js'
import {workflowAt, workflowFiles, type InputDefinition, type Trigger} from './workflow-file.js'

const PULL_TYPES = ['opened', 'synchronize', 'reopened']

/** What the filters of a trigger look at. */
interface Subject {
  action?: string
  branch?: string
  tag?: string
  workflow?: string
  paths?: () => string[]
}

const FILTER_MARKS: Record<string, string> = {'**/': '(?:.*/)?', '**': '.*', '*': '[^/]*', '?': '?', '+': '+'}

/** A filter is no shell glob: `?` and `+` repeat what stands before them, `**` always crosses folders, and braces are text. */
function matchesFilter(filter: string, name: string): boolean {
  const source = filter.replace(/\\.|\[[A-Za-z0-9-]+\]|\*\*\/?|\W/g, token =>
    /^\[./.test(token) ? token : (FILTER_MARKS[token] ?? token.slice(-1).replace(/\W/, '\\$&'))
  )
  return new RegExp(`^${source}$`).test(name)
}

/** The last pattern that matches decides, and `!` negates. */
function selected(patterns: string | string[], name: string): boolean {
  const last = [patterns].flat().findLast(pattern => matchesFilter(pattern.replace(/^!/, ''), name))
  return last !== undefined && !last.startsWith('!')
}

function passes(trigger: Trigger, filter: 'branches' | 'tags' | 'paths', name: string): boolean {
  const [only, ignored] = [trigger[filter], trigger[`${filter}-ignore`]]
  return (!only || selected(only, name)) && !(ignored && selected(ignored, name))
}

function wants(event: string, trigger: Trigger, {action, branch, tag, workflow, paths}: Subject): boolean {
  const filters = (filter: 'branches' | 'tags' | 'paths'): boolean =>
    Boolean(trigger[filter] ?? trigger[`${filter}-ignore`])
  const types = trigger.types ?? (['pull_request', 'pull_request_target'].includes(event) ? PULL_TYPES : undefined)
  if (action && types && ![types].flat().includes(action)) return false
  if (workflow !== undefined && !selected(trigger.workflows ?? [], workflow)) return false
  if (tag) return filters('tags') ? passes(trigger, 'tags', tag) : !filters('branches')
  if (branch && (filters('branches') ? !passes(trigger, 'branches', branch) : filters('tags'))) return false
  return !paths || !filters('paths') || paths().some(path => passes(trigger, 'paths', path))
}

function listeners(repo: Repo, sha: string | undefined, event: string, subject: Subject): Workflow[] {
  return [...workflowFiles(repo.git, sha)]
    .filter(([, {on}]) => on[event] && wants(event, on[event], subject))
    .map(([path]) => workflowAt(repo, path))
    .filter(workflow => workflow.state === 'active')
}

function onDefaultBranch(repo: Repo, by: Token, event: string, subject: Subject, details: () => Partial<Cause>): Run[] {
  const place = {ref: `refs/heads/${repo.settings.defaultBranch}`, sha: tipOf(repo) ?? ZERO_SHA}
  return listeners(repo, tipOf(repo), event, subject).map(workflow =>
    createRun(repo, workflow, {event, by, payload: {}, ...place, ...details()})
  )
}

export function pushEvent(
  repo: Repo,
  by: Token,
  {ref, before, after}: {ref: string; before?: string; after: string}
): void {
  const branch = branchOf(ref)
  if (branch) deliver(repo, by, {sha: after, branch})
  if (by.kind === 'job') return
  const paths = (): string[] => changedPaths(repo.git, before ?? repo.git.commit(after).parents[0], after)
  for (const workflow of listeners(repo, after, 'push', branch ? {branch, paths} : {tag: shortName(ref)})) {
    const payload = {
      ref,
      before: before ?? ZERO_SHA,
      after,
      created: !before,
      head_commit: {id: after, message: repo.git.commit(after).message}
    }
    createRun(repo, workflow, {event: 'push', by, ref, sha: after, payload})
  }
}

/** GitHub's test merge, which is made only when something needs it and so can be stale. */
export function refreshMergeRef(pull: Pull): string | undefined {
  const {repo} = pull
  const base = tipOf(repo, pull.base)
  const tree = base && repo.git.merge(base, pull.headSha)
  if (!base || !tree) return undefined
  const kept = keptTestMerge(pull)
  if (kept) return kept
  const signature = signatureOf(repo)
  const message = `Merge ${pull.headSha} into ${base}`
  const sha = repo.git.writeCommit({
    tree,
    parents: [base, pull.headSha],
    message,
    author: signature,
    committer: signature
  })
  repo.git.setRef(`refs/pull/${pull.number}/merge`, sha)
  return sha
}

export function pullEvent(pull: Pull, by: Token, action: string, extra: Json = {}, event = 'pull_request'): void {
  const {repo} = pull
  const base = tipOf(repo, pull.base)
  const paths = (): string[] => changedPaths(repo.git, base && mergeBase(repo.git, base, pull.headSha), pull.headSha)
  const subject = {action, branch: pull.base, paths}
  const details = (): Pick<Cause, 'payload' | 'pull'> => ({
    pull,
    payload: {action, number: pull.number, pull_request: pullShape(pull), ...extra}
  })
  if (event === 'pull_request' && PULL_TYPES.includes(action))
    deliver(repo, by, {sha: pull.headSha, branch: pull.head, pull})
  const targetAllowed = repo.settings.private || repo.settings.allowPullRequestTarget
  if (event === 'pull_request' && by.kind !== 'job' && targetAllowed)
    onDefaultBranch(repo, by, 'pull_request_target', subject, details)

  if (by.kind === 'job' && !PULL_TYPES.includes(action)) return
  // Making a test merge that nothing listens to matters only if a later event would reuse it.
  const isHeard = [base, pull.headSha].some(sha => listeners(repo, sha, event, subject).length > 0)
  if (!isHeard && !repo.hub.quirks.staleTestMerges) return
  // With a conflict there is no test merge, and so no run.
  const sha = pull.merged?.sha ?? refreshMergeRef(pull)
  if (!sha) return
  const ref = pull.merged ? `refs/heads/${pull.base}` : `refs/pull/${pull.number}/merge`
  for (const workflow of listeners(repo, sha, event, subject)) {
    const run = createRun(repo, workflow, {event, by, ref, sha, ...details()})
    if (by.kind === 'job') endRun(run, 'action_required')
  }
}

export function issueEvent(issue: Issue, by: Token, action: string, extra: Json = {}): void {
  if (isPull(issue)) return pullEvent(issue, by, action, extra)
  if (by.kind === 'job') return
  onDefaultBranch(issue.repo, by, 'issues', {action}, () => ({
    title: issue.title,
    payload: {action, issue: issueShape(issue), ...extra}
  }))
}

export function commentEvent(issue: Issue, comment: Comment, by: Token, action: string): void {
  if (by.kind === 'job') return
  onDefaultBranch(issue.repo, by, 'issue_comment', {action}, () => {
    return {title: issue.title, payload: {action, issue: issueShape(issue), comment: commentShape(issue, comment)}}
  })
}

export function scheduleEvent(repo: Repo, by: Token): Run[] {
  return onDefaultBranch(repo, by, 'schedule', {}, () => ({}))
}

/** Nothing follows an attempt that a job token started, and a chain stops after three followers. */
export function runEvent(run: Run, action: 'requested' | 'in_progress' | 'completed'): void {
  const {by} = run.latest
  if (by.kind === 'job' || run.depth >= 3) return
  const subject = {action, branch: run.headBranch, workflow: run.file.name ?? run.workflow.path}
  onDefaultBranch(run.repo, by, 'workflow_run', subject, () => {
    return {
      depth: run.depth + 1,
      payload: {action, workflow_run: runShape(run, run.latest), workflow: workflowShape(run.repo, run.workflow)}
    }
  })
}

function dispatchInputs(
  declared: Record<string, InputDefinition | null>,
  given: Record<string, string>
): Record<string, string> {
  const unexpected = Object.keys(given).filter(name => !Object.hasOwn(declared, name))
  if (unexpected.length > 0)
    throw new Refusal(422, `Unexpected inputs provided: [${unexpected.map(name => JSON.stringify(name)).join(', ')}]`)
  if (Object.keys(given).length > 25 || JSON.stringify(given).length > 65_535)
    throw new Refusal(422, 'inputs are too large.')
  const values = Object.entries(declared).map(([name, input]): [string, string] => {
    const value = given[name] || String(input?.default ?? '')
    if (value === '' && input?.required) throw new Refusal(422, `Required input '${name}' not provided`)
    const allowed = input?.type === 'boolean' ? ['true', 'false'] : input?.options?.map(String)
    if (value !== '' && allowed?.includes(value) === false) {
      throw new Refusal(422, `Provided value '${value}' for input '${name}' not in the list of allowed values`)
    }
    return [name, value]
  })
  return Object.fromEntries(values)
}

/** The trigger and the inputs are those of the file on the dispatched ref. */
export function dispatch(
  repo: Repo,
  by: Token,
  workflow: Workflow,
  refName: string,
  given: Record<string, string>
): Run {
  demand(by, repo, 'actions', 'write')
  const ref = qualify(repo.git, refName)
  if (!ref || !/^refs\/(heads|tags)\//.test(ref)) throw new Refusal(422, `No ref found for: ${refName}`)
  if (workflow.state !== 'active') throw new Refusal(422, "Cannot trigger a 'workflow_dispatch' on a disabled workflow")
  const sha = found(repo.git.refs().get(ref))
  const trigger = workflowFiles(repo.git, sha).get(workflow.path)?.on.workflow_dispatch
  if (!trigger) throw new Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
  const texts = dispatchInputs(trigger.inputs ?? {}, given)
  const typed = Object.entries(texts).map(
    ([name, text]) => [name, trigger.inputs?.[name]?.type === 'boolean' ? text === 'true' : text] as const
  )
  const payload = {ref, inputs: texts, workflow: workflow.path}
  return createRun(repo, workflow, {
    event: 'workflow_dispatch',
    by,
    ref,
    sha,
    payload,
    inputs: Object.fromEntries(typed)
  })
}
