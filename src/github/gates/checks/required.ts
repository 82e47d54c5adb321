/** Finds out what `checks: required` stands for, and which App has set a status. */
import {z} from 'zod'
import {TrainError} from '../../../errors.js'
import type {ChecksGate, Gate, Policy, RequiredCheck} from '../../../policy/policy.js'
import type {Api} from '../../api/client.js'
import {isRefusal, isStatus} from '../../api/errors.js'
import {STATUS_CONTEXT} from '../../names.js'
import {JOB_LOGIN} from '../../pulls/identity.js'
import type {Session} from '../../session.js'
import type {Cache} from '../../store/cache.js'
import type {Check} from './commit-checks.js'
import {ACTIONS_APP_ID, wantedBy} from './wanted.js'

const FRESH_MS = 5 * 60_000

const ruleSchema = z.object({
  parameters: z
    .object({
      required_status_checks: z.array(z.object({context: z.string(), integration_id: z.number().nullish()})).optional()
    })
    .optional()
})
const branchSchema = z.object({
  protection: z
    .object({
      required_status_checks: z
        .object({checks: z.array(z.object({context: z.string(), app_id: z.number().nullish()})).optional()})
        .optional()
    })
    .optional()
})

export const followsRules = (gate: Gate): gate is ChecksGate => gate.kind === 'checks' && gate.checks === 'required'

/** Those of rulesets and of classic protection, in a fixed order and less the train's own status. */
export async function fetchRequiredChecks(api: Api, branch: string): Promise<RequiredCheck[]> {
  try {
    const rules = await api.list('GET /rules/branches/{branch}', {branch}, ruleSchema).catch((error: unknown) => {
      // A private repository on the Free plan has no rulesets. Any other refusal may hide some.
      if (isStatus(error, 403) && /upgrade/i.test(error.detail)) return []
      throw error
    })
    const {protection} = await api.get('GET /branches/{branch}', {branch}, branchSchema)
    const pairs = [
      ...rules
        .flatMap(rule => rule.parameters?.required_status_checks ?? [])
        .map(each => [each.context, each.integration_id] as const),
      ...(protection?.required_status_checks?.checks ?? []).map(each => [each.context, each.app_id] as const)
    ]
    const checks = pairs
      .filter(([name]) => name.toLowerCase() !== STATUS_CONTEXT)
      // Classic protection spells "any App" as -1.
      .map(([name, appId]): RequiredCheck => (appId && appId > 0 ? {name, appId} : {name}))
    return [...new Map(checks.map(check => [JSON.stringify(check), check]))]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, check]) => check)
  } catch (error) {
    if (!isRefusal(error)) throw error
    throw new TrainError({
      code: 'required-checks-unreadable',
      message: `"checks: required" needs the rules of ${branch}, which GitHub does not show: ${error.detail}.`,
      hint: 'Give the token "contents: read", or list the checks by name under "checks".'
    })
  }
}

/** Throws if the rules leave the gate nothing to wait for. */
export function withRequired(gate: ChecksGate, required: RequiredCheck[], base: string): ChecksGate {
  const filled = {...gate, required}
  if (wantedBy(filled).length > 0) return filled
  const besides = required.length > 0 ? 'those under "may-fail"' : "the train's own status"
  throw new TrainError({
    code: 'required-checks-empty',
    message: `The gate "${gate.name}" has "checks: required", but ${base} requires no check besides ${besides}.`,
    hint: `Require a check in a ruleset for ${base}, or list the checks by name under "checks".`
  })
}

/** The policy with `required` filled in. Only a usable answer is remembered, so that a correction counts at once. */
export async function withRequiredChecks(policy: Policy, {api, base}: Session, cache: Cache): Promise<Policy> {
  if (!policy.gates.some(followsRules)) return policy
  const known = cache.requiredChecks
  const reading =
    known && api.nowMs() - known.atMs < FRESH_MS
      ? known
      : {atMs: api.nowMs(), checks: await fetchRequiredChecks(api, base)}
  const gates = policy.gates.map(gate => (followsRules(gate) ? withRequired(gate, reading.checks, base) : gate))
  cache.requiredChecks = reading
  return {...policy, gates}
}

/** A status names only the bot that set it. Fills in that bot's App, where a rule asks for one. */
export async function addStatusApps(gate: ChecksGate, checks: readonly Check[], api: Api, cache: Cache): Promise<void> {
  const pinned = (gate.required ?? []).filter(({appId}) => appId !== undefined).map(({name}) => name.toLowerCase())
  for (const check of checks) {
    const {creator = '', name} = check
    if (!creator.endsWith('[bot]') || !pinned.includes(name.toLowerCase())) continue
    const known = (cache.appIds ??= {})
    if (!Object.hasOwn(known, creator)) known[creator] = await fetchAppId(api, creator)
    check.appId = known[creator] ?? undefined
  }
}

/** Null for a private App, which GitHub shows only to itself. */
async function fetchAppId(api: Api, login: string): Promise<number | null> {
  if (login === JOB_LOGIN) return ACTIONS_APP_ID
  try {
    return (await api.get('GET /apps/{app_slug}', {app_slug: login.replace('[bot]', '')}, z.object({id: z.number()})))
      .id
  } catch (error) {
    if (isStatus(error, 403, 404)) return null
    throw error
  }
}
