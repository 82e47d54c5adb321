/** Reads the pull requests that were opened from a branch, and whether that branch is protected. */
import {z} from 'zod'
import type {Api} from '../api/client.js'
import {fetchRulesets, NO_RULES} from '../config/rulesets.js'
import {actor, nodesOf} from './queries.js'

/** Each branch on the way down a stack costs a request. */
export const DEPTH_MAX = 10

/** Rules that only a destination has. Others, such as for signatures, often cover every branch. */
const DESTINATION_RULES = ['pull_request', 'required_status_checks', 'merge_queue']

const BRANCH_INFO = `
query BranchInfo($owner: String!, $repo: String!, $branch: String!) {
  repository(owner: $owner, name: $repo) {
    ref(qualifiedName: $branch) { refUpdateRule { allowsDeletions } }
    pullRequests(headRefName: $branch, last: 50) {
      nodes { number state baseRefName mergedAt mergedBy { __typename login } isCrossRepository }
    }
  }
}`

const pullFromBranchSchema = z.object({
  number: z.number(),
  state: z.enum(['OPEN', 'CLOSED', 'MERGED']),
  baseRefName: z.string(),
  mergedAt: z.string().transform(Date.parse).nullable(),
  mergedBy: actor,
  isCrossRepository: z.boolean()
})
const branchInfoSchema = z.object({
  repository: z.object({
    ref: z.object({refUpdateRule: z.object({}).nullable()}).nullable(),
    pullRequests: nodesOf(pullFromBranchSchema)
  })
})

/** A pull request whose head is the branch. */
export type PullFromBranch = z.output<typeof pullFromBranchSchema>

export interface BranchInfo {
  /** Open or not, oldest first. */
  pulls: PullFromBranch[]
  exists: boolean
  isProtected: boolean
}

const ownPlace = ({owner, repo}: Api): string => `${owner}/${repo}`

/** Whether a ruleset protects a branch. `refUpdateRule` tells only of classic protection. */
export async function hasProtectingRuleset(api: Api, branch: string, place = ownPlace(api)): Promise<boolean> {
  const {types} = (await fetchRulesets(api, branch, place)).rules ?? NO_RULES
  return types.some(type => DESTINATION_RULES.includes(type))
}

export async function fetchBranchInfo(api: Api, branch: string, place = ownPlace(api)): Promise<BranchInfo> {
  const [owner, repo] = place.split('/')
  const {repository} = await api.query(BRANCH_INFO, {owner, repo, branch}, branchInfoSchema)
  return {
    pulls: repository.pullRequests.filter(({isCrossRepository}) => !isCrossRepository),
    exists: repository.ref !== null,
    isProtected: Boolean(repository.ref?.refUpdateRule) || (await hasProtectingRuleset(api, branch, place))
  }
}
