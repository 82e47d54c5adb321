/** Says what the base's rules mean for a train with some policy, whoever may bypass them. */
import type {Policy} from '../../policy/policy.js'
import type {Reason} from '../../train/model.js'
import type {Demand} from '../config/rulesets.js'
import {STATUS_CONTEXT} from '../names.js'
import type {Pull} from '../pulls/queries.js'

/** Rules whose results the train's token may not read. Only GitHub's merge state shows whether they are met. */
const UNREADABLE: Record<string, string> = {
  required_deployments: 'a deployment to',
  workflows: 'the workflow',
  code_scanning: 'code scanning by'
}

export const isOwnStatus = (name: string): boolean => name.toLowerCase() === STATUS_CONTEXT

/** As much of classic protection as GitHub shows. "Up to date" and push restrictions are not part of that. */
export function classicDemands({baseRef}: Pull): Demand[] {
  const rule = baseRef?.refUpdateRule
  const names = (rule?.requiredStatusCheckContexts ?? []).filter(name => name !== null)
  return [
    ...(names.length > 0 ? [{type: 'required_status_checks', names}] : []),
    ...(rule?.requiresLinearHistory ? [{type: 'required_linear_history'}] : []),
    ...(rule?.requiresSignatures ? [{type: 'required_signatures'}] : [])
  ]
}

/** Why the rule lets no pull request land under this policy, if that is so. */
export function prohibitionBy({type, names}: Demand, {mergeMethod, landVia}: Policy): Reason | undefined {
  const pushes = landVia === 'push'
  const forbids = (detail: string, method?: string): Reason => ({
    code: 'rule-forbids',
    detail,
    ...(method && {commands: [`merge-method: ${method}`]})
  })
  switch (type) {
    case 'merge_queue':
      return forbids('merge-queue')
    case 'update':
      return forbids('restricted')
    case 'required_linear_history':
      return mergeMethod === 'merge' ? forbids('linear-history', 'squash') : undefined
    case 'required_signatures':
      return pushes || mergeMethod === 'rebase' ? forbids('signatures', 'merge') : undefined
    case 'pull_request':
      return !pushes && names?.includes(mergeMethod) === false ? forbids('merge-method', names[0]) : undefined
    case 'required_status_checks':
      return pushes && names?.some(isOwnStatus) ? forbids('own-status') : undefined
    default:
      return undefined
  }
}

/** What the rule asks for, if it is one whose result the train cannot read. */
export function describeUnreadable({type, names = []}: Demand): string | undefined {
  return UNREADABLE[type] && `${UNREADABLE[type]} ${names.join(', ')}`
}

/** A refusal, less its complaint that the train's own status does not count yet. Nobody has to act on that. */
export function withoutOwnStatus(refusal: string): string {
  const complaint = /Required status check "([^"]+)" is \w+\.\s*/g
  return refusal.replace(complaint, (text, name: string) => (isOwnStatus(name) ? '' : text)).trim()
}

/** Whether GitHub refused a merge for a rule that a person can meet. The train's own status is not one. */
export function isUnmetRule(refusal: string): boolean {
  const lines = refusal.split(/\n+|(?<=\.) /).filter(line => line.trim() !== '')
  const [first = '', ...rest] = lines
  const isOthers = (line: string): boolean =>
    !/status check/i.test(line) || [...line.matchAll(/"([^"]+)"/g)].some(([, name = '']) => !isOwnStatus(name))
  if (/^repository rule violations/i.test(first)) return rest.some(isOthers)
  const wordings =
    /must be resolved|approving review|requesting changes|code owner|deployment|status check|verified signature/i
  return lines.some(line => wordings.test(line) && isOthers(line))
}
