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
  otherPrefix: Contexts
  basePush: Contexts
  /** A run that `after-land` starts. */
  baseDispatch: Contexts
}

const nonceOf = (number: number): string => String(number).repeat(12)

/** A branch such as the train makes. */
export const prefixBranch = (base: string, number = 1): string =>
  `${prefixFolder(base)}pr-${number}-gate-${nonceOf(number)}`

const shaOf = (number: number): string => String(number).repeat(40)

/** Guards such as `github.repository == 'x/y'` are there to hold at home, even if this checkout is of a fork. */
function homeOf({text}: Workflow, repository = 'OWNER/REPO'): string {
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
      if (value.includes('${{')) return [name, {}]
      return [name, typed && input.type === 'boolean' ? value === 'true' : value]
    })
  )
}

function pullRequest(home: string, from: string, base: string): object {
  const owner = (name: string): object => ({login: name.split('/')[0]})
  const repo = (name: string): object => ({full_name: name, id: name, fork: name !== home, owner: owner(name)})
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
    author_association: from === home ? 'MEMBER' : 'NONE',
    head: {ref: 'topic', sha: shaOf(7), repo: repo(from)},
    base: {ref: base, sha: shaOf(9), repo: repo(home)}
  }
}

export function eventContextsOf(
  workflow: Workflow,
  facts: CheckoutFacts,
  inputs: Record<string, string> = {}
): EventContexts {
  const {base} = facts
  const home = homeOf(workflow, facts.repository)
  const eventKind = (name: string, ref: string, number: number, event: object, more: object = {}): Contexts => ({
    github: {
      event_name: name,
      event: {repository: {full_name: home, id: home, default_branch: base, fork: false}, ...event},
      ...{ref, ref_name: ref.replace(/^refs\/\w+\//, ''), ref_type: 'branch', head_ref: '', base_ref: ''},
      ...{sha: shaOf(number), run_id: `${number}00`, run_number: String(number), run_attempt: '1'},
      ...{workflow: titleOf(workflow), workflow_ref: `${home}/${workflow.path}@${ref}`, workflow_sha: shaOf(number)},
      ...{repository: home, repository_id: home, repository_owner: home.split('/')[0]},
      ...{actor: 'writer', triggering_actor: 'writer', ...more}
    }
  })
  const push = (branch: string): Contexts => {
    const event = {ref: `refs/heads/${branch}`, before: shaOf(8), after: shaOf(9), head_commit: {message: 'A change'}}
    return eventKind('push', event.ref, 9, event)
  }
  const pull = (from: string): Contexts => {
    const event = {action: 'synchronize', number: 7, pull_request: pullRequest(home, from, base)}
    return eventKind('pull_request', 'refs/pull/7/merge', 8, event, {head_ref: 'topic', base_ref: base})
  }
  const dispatch = (branch: string, number: number, given: Record<string, string>): Contexts => {
    const trigger = workflow.on.workflow_dispatch
    const event = {ref: `refs/heads/${branch}`, inputs: inputsOf(trigger, given, false)}
    const actors = {actor: 'github-actions[bot]', triggering_actor: 'github-actions[bot]'}
    return {...eventKind('workflow_dispatch', event.ref, number, event, actors), inputs: inputsOf(trigger, given)}
  }
  const prefix = (number: number): Contexts =>
    dispatch(prefixBranch(base, number), number, {...inputs, ...trainInputs(nonceOf(number), shaOf(9))})
  const checksByPush = workflow.on.push && pullTrigger(workflow, base) === workflow.on.push
  return {
    pull: checksByPush ? push('topic') : pull(home),
    forkPull: checksByPush ? push('topic') : pull('outsider/fork'),
    prefix: prefix(1),
    otherPrefix: prefix(2),
    basePush: push(base),
    baseDispatch: dispatch(base, 9, {})
  }
}
