/** Reads what rulesets demand of a branch. Classic branch protection is a separate API, and is not included. */
import {z} from 'zod'
import type {Api} from '../api/client.js'
import {isStatus, type ApiError} from '../api/errors.js'

const ruleSchema = z.object({
  type: z.string(),
  parameters: z
    .object({
      allowed_merge_methods: z.array(z.string()).optional(),
      required_approving_review_count: z.number().optional(),
      required_status_checks: z.array(z.object({context: z.string()})).optional(),
      strict_required_status_checks_policy: z.boolean().optional()
    })
    .default({})
})

/** The demands of all active rulesets that match a branch. Where they differ, the strictest applies. */
export interface BranchRules {
  /** The types of rule, by GitHub's names, such as `pull_request` and `required_signatures`. */
  types: readonly string[]
  approvals: number
  checks: string[]
  /** Whether a pull request must be up to date with the branch. */
  strict: boolean
  /** The merge methods that every ruleset allows. Absent if none limits them. */
  methods?: string[]
}

export const NO_RULES: Readonly<BranchRules> = {types: [], approvals: 0, checks: [], strict: false}

/**
 * A branch without rulesets has `rules` that demand nothing. `refusal` means that GitHub would not say, which is how
 * it answers for a private repository on the Free plan, where there are no rulesets.
 */
export type RulesetReading = {rules: BranchRules; refusal?: undefined} | {rules?: undefined; refusal: ApiError}

/** The branch need not exist. An outage or a missing permission is thrown, so that it never passes for "no rules". */
export async function fetchRulesets(
  api: Api,
  branch: string,
  repository = `${api.owner}/${api.repo}`
): Promise<RulesetReading> {
  const [owner, repo] = repository.split('/')
  try {
    return {rules: combine(await api.list('GET /rules/branches/{branch}', {owner, repo, branch}, ruleSchema))}
  } catch (error) {
    if (isStatus(error, 403, 404)) return {refusal: error}
    throw error
  }
}

function combine(rules: z.output<typeof ruleSchema>[]): BranchRules {
  const parameters = rules.map(rule => rule.parameters)
  const limits = parameters.map(each => each.allowed_merge_methods).filter(methods => methods !== undefined)
  return {
    types: rules.map(({type}) => type),
    approvals: Math.max(0, ...parameters.map(each => each.required_approving_review_count ?? 0)),
    checks: parameters.flatMap(each => each.required_status_checks ?? []).map(({context}) => context),
    strict: parameters.some(each => each.strict_required_status_checks_policy),
    methods: limits[0]?.filter(method => limits.every(limit => limit.includes(method)))
  }
}
