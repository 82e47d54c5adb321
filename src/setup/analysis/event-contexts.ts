/** Sample `github` and `inputs` contexts for each event, with which a workflow's expressions are evaluated. */
import {prefixFolder} from '../../github/names.js'
import {trainInputs} from '../../workflow/train-inputs.js'
import type {CheckoutFacts} from './checkout.js'
import type {Contexts} from '../../workflow/expressions.js'
import {pullTrigger} from './triggers.js'
import {titleOf, type Trigger, type Workflow} from '../../workflow/parse.js'

/** The contexts of a typical run of one workflow, for each way in which it can start. */
export interface EventContexts {
  pull: Contexts
  forkPull: Contexts
  /** A gate's run on a prefix. */
  prefix: Contexts
  /** The same on a second prefix, to see which values differ between prefixes. */
  otherPrefix: Contexts
  basePush: Contexts
  /** A run that `after-land` starts. */
  baseDispatch: Contexts
}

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

function pullRequest(repository: string, from: string, base: string): object {
  const owner = (name: string): object => ({login: name.split('/')[0]})
  const repo = (name: string): object => ({full_name: name, id: name, fork: name !== repository, owner: owner(name)})
  return {
    number: 7,
    id: 7,
    title: 'A change',
    body: 'Why.',
    html_url: 'pull/7',
    state: 'open',
    draft: false,
    merged: false,
    labels: [],
    user: {login: 'writer', type: 'User'},
    author_association: from === repository ? 'MEMBER' : 'NONE',
    head: {ref: 'topic', sha: shaOf(7), repo: repo(from)},
    base: {ref: base, sha: shaOf(9), repo: repo(repository)}
  }
}

export function eventContextsOf(
  workflow: Workflow,
  facts: CheckoutFacts,
  inputs: Record<string, string> = {}
): EventContexts {
  const {base} = facts
  const repository = expectedRepository(workflow, facts.repository)
  const contextsFor = (name: string, ref: string, number: number, event: object, more: object = {}): Contexts => ({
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
  const push = (branch: string): Contexts => {
    const event = {ref: `refs/heads/${branch}`, before: shaOf(8), after: shaOf(9), head_commit: {message: 'A change'}}
    return contextsFor('push', event.ref, 9, event)
  }
  const pull = (from: string): Contexts => {
    const event = {action: 'synchronize', number: 7, pull_request: pullRequest(repository, from, base)}
    return contextsFor('pull_request', 'refs/pull/7/merge', 8, event, {head_ref: 'topic', base_ref: base})
  }
  const dispatch = (branch: string, number: number, given: Record<string, string>): Contexts => {
    const trigger = workflow.on.workflow_dispatch
    const event = {ref: `refs/heads/${branch}`, inputs: inputsOf(trigger, given, false)}
    const actors = {actor: 'github-actions[bot]', triggering_actor: 'github-actions[bot]'}
    return {...contextsFor('workflow_dispatch', event.ref, number, event, actors), inputs: inputsOf(trigger, given)}
  }
  const prefix = (number: number): Contexts =>
    dispatch(prefixBranch(base, number), number, {...inputs, ...trainInputs(nonceOf(number), SAMPLE_BASE_SHA)})
  const checksPullsOnPush = workflow.on.push && pullTrigger(workflow, base) === workflow.on.push
  return {
    pull: checksPullsOnPush ? push('topic') : pull(repository),
    forkPull: checksPullsOnPush ? push('topic') : pull('outsider/fork'),
    prefix: prefix(1),
    otherPrefix: prefix(2),
    basePush: push(base),
    baseDispatch: dispatch(base, 9, {})
  }
}
