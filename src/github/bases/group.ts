/** Which branches the trains of one workflow serve, under the policy's `bases`. */
import {pathMatcher} from '../../policy/patterns.js'
import type {Policy} from '../../policy/policy.js'
import {isUnderPrefixes} from '../names.js'
import type {Session} from '../session.js'

export function isListed({bases = []}: Pick<Policy, 'bases'>, branch: string): boolean {
  return !isUnderPrefixes(branch) && pathMatcher(bases, 'narrow')(branch)
}

/** Also true of a branch that has been made since the job began, and gets its train with the next tick. */
export function isInGroup({group}: Session, branch: string): boolean {
  return group !== undefined && (group.bases.includes(branch) || isListed({bases: group.patterns}, branch))
}

/** Whether this is the train that sees to what belongs to no train: commands on issues, and requests on other branches. */
export function isLead({base, defaultBranch, group}: Session): boolean {
  return base === (group?.bases[0] ?? defaultBranch)
}
