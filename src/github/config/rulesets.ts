/** Reads what rulesets demand of a branch. Classic branch protection is a separate API, and is not included. */
import {z} from 'zod'
import type {Api} from '../api/client.js'
import {ifRefused, isStatus, type ApiError} from '../api/errors.js'

const ruleSchema = z.object({
  type: z.string(),
  ruleset_id: z.number().optional(),
  parameters: z
    .object({
      allowed_merge_methods: z.array(z.string()).optional(),
      required_approving_review_count: z.number().optional(),
      required_review_thread_resolution: z.boolean().optional(),
      required_deployment_environments: z.array(z.string()).optional(),
      workflows: z.array(z.object({path: z.string()})).optional(),
      code_scanning_tools: z.array(z.object({tool: z.string()})).optional(),
      required_status_checks: z.array(z.object({context: z.string()})).optional(),
      strict_required_status_checks_policy: z.boolean().optional()
    })
    .default({})
})

/** One rule, for the questions that depend on which ruleset it is in. `names` is what its parameters list. */
export const demandSchema = z.object({
  ruleset: z.number().optional(),
  type: z.string(),
  names: z.array(z.string()).optional()
})
/** `type` is GitHub's name, or `up_to_date` for that option of required checks. Classic protection has no `ruleset`. */
export type Demand = z.infer<typeof demandSchema>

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
  /** Whether review conversations must be resolved. */
  conversations: boolean
  demands: Demand[]
}

export const NO_RULES: Readonly<BranchRules> = {
  types: [],
  approvals: 0,
  checks: [],
  strict: false,
  conversations: false,
  demands: []
}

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

/** Only a clear "never" is a no. */
export async function mayBypass(api: Api, ruleset: number): Promise<boolean> {
  const schema = z.object({current_user_can_bypass: z.string().optional()})
  const reply = await api
    .get('GET /rulesets/{ruleset_id}', {ruleset_id: ruleset}, schema)
    .catch(ifRefused(() => undefined))
  return reply?.current_user_can_bypass !== 'never'
}

function demandsOf({type, ruleset_id: ruleset, parameters}: z.output<typeof ruleSchema>): Demand[] {
  const names =
    parameters.allowed_merge_methods ??
    parameters.required_deployment_environments ??
    parameters.required_status_checks?.map(({context}) => context) ??
    parameters.workflows?.map(({path}) => path) ??
    parameters.code_scanning_tools?.map(({tool}) => tool)
  // "Up to date" has no effect unless some check is required.
  const isStrict = parameters.strict_required_status_checks_policy && names?.length
  return [{ruleset, type, names}, ...(isStrict ? [{ruleset, type: 'up_to_date'}] : [])]
}

function combine(rules: z.output<typeof ruleSchema>[]): BranchRules {
  const parameters = rules.map(rule => rule.parameters)
  const limits = parameters.map(each => each.allowed_merge_methods).filter(methods => methods !== undefined)
  return {
    types: rules.map(({type}) => type),
    approvals: Math.max(0, ...parameters.map(each => each.required_approving_review_count ?? 0)),
    checks: parameters.flatMap(each => each.required_status_checks ?? []).map(({context}) => context),
    strict: parameters.some(each => each.strict_required_status_checks_policy),
    methods: limits[0]?.filter(method => limits.every(limit => limit.includes(method))),
    conversations: parameters.some(each => each.required_review_thread_resolution),
    demands: rules.flatMap(demandsOf)
  }
}
