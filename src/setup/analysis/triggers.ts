/** Finds the triggers by which a workflow checks pull requests. */
import {firesOn} from '../../workflow/filters.js'
import type {Trigger, Workflow} from '../../workflow/parse.js'

export {firesOn, selects} from '../../workflow/filters.js'

/** Escapes a name, so that a filter matches it literally. */
export const asPattern = (name: string): string => name.replace(/[\\*?+![\]]/g, '\\$&')

/** The trigger by which a workflow checks each new commit of a pull request into `base`. */
export function pullTrigger({on}: Workflow, base: string): Trigger | undefined {
  const {pull_request: pull, push} = on
  const followsCommits = pull?.types?.includes('synchronize') ?? true
  if (followsCommits && firesOn(pull, base)) return pull
  return ['any-branch', 'any/branch'].some(branch => firesOn(push, branch)) ? push : undefined
}
