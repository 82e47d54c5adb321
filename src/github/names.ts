/** The names of what the train makes on GitHub: labels, the status, the state ref and the prefix branches. */
import {createHash} from 'node:crypto'

export {LABEL} from '../policy/policy.js'
export const STATUS_CONTEXT = 'merge-train'
export const FREEZE_LABEL = 'merge-train-freeze'
export const DASHBOARD_LABEL = 'merge-train-dashboard'

export const sha256 = (content: string | Uint8Array): string => createHash('sha256').update(content).digest('hex')

export const STATE_REFS = 'refs/merge-train/state/*'

/** Hashed, because one branch name can be a folder of another's. */
export function stateRefName(base: string): string {
  return `refs/merge-train/state/${sha256(base).slice(0, 16)}`
}

export function prefixFolder(base: string): string {
  return `train-prefix/${base}/`
}

export const isUnderPrefixes = (branch: string): boolean => branch.startsWith('train-prefix/')

/** Whether this train made a branch. The train of `release/1` has a folder inside that of `release`. */
export function isPrefixBranch(base: string, branch: string): boolean {
  const folder = prefixFolder(base)
  return branch.startsWith(folder) && /^(base|pr-\d+)-[\w-]+-[0-9a-f]{12}$/.test(branch.slice(folder.length))
}

/** What a branch has in place of a gate's name when the CI starts on it by itself. No gate's name begins with a hyphen. */
export const CHECKS_PART = '-checks'

export const isChecksBranch = (branch: string): boolean => /--(checks|parent)-[0-9a-f]{12}$/.test(branch)

/** The branch into which a control's draft is opened, when it is compared with a commit that is not on the base. */
export const sideBranchOf = (branch: string): string => branch.replace(/--checks(-[0-9a-f]{12})$/, '--parent$1')
