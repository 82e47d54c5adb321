/** Sample `github` and `inputs` contexts for each event, with which a workflow's expressions are evaluated. */
import {prefixFolder} from '../../github/names.js'
import {trainInputs} from '../../workflow/train-inputs.js'
import type {CheckoutFacts} from './checkout.js'
import {UNKNOWN, type Contexts} from '../../workflow/expressions.js'
import {pullEventOf} from './triggers.js'
import {titleOf, type Trigger, type Workflow} from '../../workflow/parse.js'

/** The contexts of a typical run of one workflow, for each way in which it can start. */
export interface EventContexts {
  /** The run that checks a writer's pull request, by whichever event the workflow does that. */
  pull: Contexts
  forkPull: Contexts
  /** A run in GitHub's own merge queue. */
  mergeGroup: Contexts
  /** The run for a pull request that has just been merged. */
  merged: Contexts
  /** The run for the draft pull request that the train opens from a prefix. */
  draft: Contexts
  /** The run that an App's push of a prefix starts. */
  prefixPush: Contexts
  /** A gate's dispatched run on a prefix. */
  prefix: Contexts
  /** The same on a second prefix, to see which values differ between prefixes. */
  otherPrefix: Contexts
  basePush: Contexts
  /** A run that starts when another has passed on a push to the base. */
  followsPush: Contexts
  /** A run that `after-land` starts. */
  baseDispatch: Contexts
}

const APP = 'merge-train[bot]'
const BY_APP = {actor: APP, triggering_actor: APP}

const nonceOf = (number: number): string => String(number).repeat(12)

/** A sample name of a prefix branch. */
export const prefixBranch = (base: string, number = 1): string =>
  `${prefixFolder(base)}pr-${number}-gate-${nonceOf(number)}`

const shaOf = (number: number): string => String(number).repeat(40)

/** `github.sha` and the input `base-sha` in the contexts of `prefix`. */
export const SAMPLE_PREFIX_SHA = shaOf(1)
export const SAMPLE_BASE_SHA = shaOf(9)

/** The repository that the workflow expects, so that `github.repository == 'x/y'` is true even in a fork's checkout. */
function expectedRepository({text}: Workflow, repository = 'OWNER/REPO'): string {
  const literals = (key: string): string[] =>
    [...text.matchAll(new RegExp(`github\\.${key}\\s*[=!]=\\s*'([^']+)'`, 'g'))].map(match => match[1] ?? '')
  const [named, [owner]] = [literals('repository'), literals('repository_owner')]
  if (named.includes(repository)) return repository
  return named[0] ?? (owner ? repository.replace(/^[^/]*/, () => owner) : repository)
}

/** Inputs with their defaults. A boolean input is a boolean in `inputs`, and text in `github.event.inputs`. */
export function inputsOf(trigger: Trigger | undefined, given: Record<string, string>, typed = true): object {
  return Object.fromEntries(
    Object.entries(trigger?.inputs ?? {}).map(([name, input]): [string, unknown] => {
      const value = given[name] ?? input.default ?? ''
      // The evaluator takes an empty object for an input whose value is unknown.
      if (value.includes('${{')) return [name, {}]
      return [name, typed && input.type === 'boolean' ? value === 'true' : value]
    })
  )
}

function pullRequest(repository: string, from: string, base: string, branch = 'topic', number = 7): object {
  const owner = (name: string): object => ({login: name.split('/')[0]})
  const repo = (name: string): object => ({full_name: name, id: name, fork: name !== repository, owner: owner(name)})
  return {
    number,
    id: number,
    title: 'A change',
    body: 'Why.',
    html_url: 'pull/7',
    state: 'open',
    draft: false,
    merged: false,
    labels: [],
    ...{commits: 1, changed_files: 1, additions: 1, deletions: 1},
    user: {login: 'writer', type: 'User'},
    author_association: from === repository ? 'MEMBER' : 'NONE',
    head: {ref: branch, sha: shaOf(number), repo: repo(from)},
    base: {ref: base, sha: shaOf(9), repo: repo(repository)}
  }
}

/** `number` tells the run and its commit from the others. `more` are further keys of `github`. */
type ContextsFor = (eventName: string, ref: string, number: number, event: object, more?: object) => Contexts

function contextMaker(workflow: Workflow, repository: string, base: string): ContextsFor {
  return (name, ref, number, event, more = {}) => ({
    github: {
      event_name: name,
      event: {repository: {full_name: repository, id: repository, default_branch: base, fork: false}, ...event},
      ...{ref, ref_name: ref.replace(/^refs\/\w+\//, ''), ref_type: 'branch', head_ref: '', base_ref: ''},
      ...{sha: shaOf(number), run_id: `${number}00`, run_number: String(number), run_attempt: '1'},
      ...{
        workflow: titleOf(workflow),
        workflow_ref: `${repository}/${workflow.path}@${ref}`,
        workflow_sha: shaOf(number)
      },
      ...{repository: repository, repository_id: repository, repository_owner: repository.split('/')[0]},
      ...{actor: 'writer', triggering_actor: 'writer', ...more}
    }
  })
}

function pullContexts(
  workflow: Workflow,
  repository: string,
  base: string
): Pick<EventContexts, 'pull' | 'forkPull' | 'draft' | 'merged' | 'mergeGroup'> {
  const contextsFor = contextMaker(workflow, repository, base)
  const pullEvent = pullEventOf(workflow, base)
  const pull = (from: string): Contexts => {
    const event = {action: 'synchronize', number: 7, pull_request: pullRequest(repository, from, base)}
    const branches = {head_ref: 'topic', base_ref: base}
    return pullEvent === 'pull_request_target'
      ? contextsFor(pullEvent, `refs/heads/${base}`, 9, event, branches)
      : contextsFor('pull_request', 'refs/pull/7/merge', 8, event, branches)
  }
  const draft = (): Contexts => {
    const author = {user: {login: APP, type: 'Bot'}, author_association: 'NONE'}
    const own = {...pullRequest(repository, repository, base, prefixBranch(base), 1), ...author, draft: true}
    const branches = {head_ref: prefixBranch(base), base_ref: base, ...BY_APP}
    return contextsFor(
      'pull_request',
      'refs/pull/1/merge',
      3,
      {action: 'opened', number: 1, pull_request: own},
      branches
    )
  }
  const merged = (): Contexts => {
    const name = workflow.on.pull_request ? 'pull_request' : 'pull_request_target'
    const any = {title: UNKNOWN, body: UNKNOWN, labels: UNKNOWN, user: UNKNOWN, head: UNKNOWN, milestone: UNKNOWN}
    const closed = {...pullRequest(repository, repository, base), ...any, state: 'closed', merged: true}
    const event = {action: 'closed', number: 7, pull_request: closed}
    return contextsFor(name, `refs/heads/${base}`, 9, event, {head_ref: UNKNOWN, base_ref: base})
  }
  const mergeGroup = (): Contexts => {
    const ref = `refs/heads/gh-readonly-queue/${base}/pr-7-${shaOf(9)}`
    const group = {base_ref: `refs/heads/${base}`, base_sha: shaOf(9), head_ref: ref, head_sha: shaOf(6)}
    return contextsFor('merge_group', ref, 6, {action: 'checks_requested', merge_group: group})
  }
  return {
    pull: pull(repository),
    forkPull: pull('outsider/fork'),
    draft: draft(),
    merged: merged(),
    mergeGroup: mergeGroup()
  }
}

export function eventContextsOf(
  workflow: Workflow,
  facts: CheckoutFacts,
  inputs: Record<string, string> = {}
): EventContexts {
  const {base} = facts
  const repository = expectedRepository(workflow, facts.repository)
  const contextsFor = contextMaker(workflow, repository, base)
  const push = (branch: string, number = 9, more: object = {}): Contexts => {
    // A release often goes by the message of what has landed.
    const last = branch === base ? UNKNOWN : {message: 'A change'}
    const commits = {before: shaOf(8), after: shaOf(number), head_commit: last}
    return contextsFor('push', `refs/heads/${branch}`, number, {ref: `refs/heads/${branch}`, ...commits}, more)
  }
  const dispatch = (branch: string, number: number, given: Record<string, string>): Contexts => {
    const trigger = workflow.on.workflow_dispatch
    const event = {ref: `refs/heads/${branch}`, inputs: inputsOf(trigger, given, false)}
    const actors = {actor: 'github-actions[bot]', triggering_actor: 'github-actions[bot]'}
    return {...contextsFor('workflow_dispatch', event.ref, number, event, actors), inputs: inputsOf(trigger, given)}
  }
  const prefix = (number: number): Contexts =>
    dispatch(prefixBranch(base, number), number, {...inputs, ...trainInputs(nonceOf(number), SAMPLE_BASE_SHA)})
  const pushRun = {
    event: 'push',
    conclusion: 'success',
    head_branch: base,
    head_commit: UNKNOWN,
    head_repository: {full_name: repository}
  }
  const ofPulls = pullContexts(workflow, repository, base)
  const pullEvent = pullEventOf(workflow, base)
  const instead = pullEvent === 'push' ? push('topic') : pullEvent === 'merge_group' ? ofPulls.mergeGroup : undefined
  return {
    ...ofPulls,
    ...(instead && {pull: instead, forkPull: instead}),
    prefixPush: push(prefixBranch(base), 1, BY_APP),
    prefix: prefix(1),
    otherPrefix: prefix(2),
    basePush: push(base),
    followsPush: contextsFor('workflow_run', `refs/heads/${base}`, 9, {action: 'completed', workflow_run: pushRun}),
    baseDispatch: dispatch(base, 9, {})
  }
}
