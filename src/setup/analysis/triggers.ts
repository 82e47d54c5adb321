/** Finds the triggers by which a workflow checks pull requests. */
import {firesOn} from '../../workflow/filters.js'
import type {Trigger, Workflow} from '../../workflow/parse.js'

export {firesOn, selects} from '../../workflow/filters.js'

/** Escapes a name, so that a filter matches it literally. */
export const asPattern = (name: string): string => name.replace(/[\\*?+![\]]/g, '\\$&')

/** A pull request trigger without `types` fires for these. */
const DEFAULT_TYPES = ['opened', 'synchronize', 'reopened']

/** Whether a `pull_request` or `pull_request_target` trigger fires for this activity on a pull request into `base`. */
export function firesFor(trigger: Trigger | undefined, type: string, base: string): boolean {
  return firesOn(trigger, base) && (trigger?.types ?? DEFAULT_TYPES).includes(type)
}

export const firesOnAnyBranch = (push: Trigger | undefined): boolean =>
  ['any-branch', 'any/branch'].some(branch => firesOn(push, branch))

/** The trigger by which a workflow checks each new commit of a pull request into `base`. */
export function pullTrigger({on}: Workflow, base: string): Trigger | undefined {
  if (firesFor(on.pull_request, 'synchronize', base)) return on.pull_request
  return firesOnAnyBranch(on.push) ? on.push : undefined
}

/** The event by which a workflow sees an open pull request into `base`, with the most usual one first. */
export function pullEventOf(workflow: Workflow, base: string): string | undefined {
  const {on} = workflow
  const trigger = pullTrigger(workflow, base)
  if (trigger) return trigger === on.push ? 'push' : 'pull_request'
  const seesOpen = (event: string): boolean =>
    firesOn(on[event], base) && (on[event]?.types ?? DEFAULT_TYPES).some(type => type !== 'closed')
  return ['merge_group', 'pull_request', 'pull_request_target'].find(seesOpen)
}
