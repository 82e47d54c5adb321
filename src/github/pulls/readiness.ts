/** Whether a pull request meets what GitHub requires before a merge: reviews, required checks, and being no draft. */
import type {Reason} from '../../train/model.js'
import {fetchRulesets, NO_RULES} from '../config/rulesets.js'
import {STATUS_CONTEXT} from '../names.js'
import type {Session} from '../session.js'
import type {Cache} from '../store/cache.js'
import type {Check, Pull} from './queries.js'
import {checksOf} from './reader.js'

const RULES_FRESH_MS = 15 * 60_000
const PASSING = ['SUCCESS', 'NEUTRAL', 'SKIPPED']

/** What the base's rulesets require of a pull request. GitHub enforces them at the merge in any case. */
export type Rules = NonNullable<Cache['rules']>

export async function fetchRules({api, base}: Session, cache: Cache, freshMs = RULES_FRESH_MS): Promise<Rules> {
  const known = cache.rules
  if (known?.demands && api.nowMs() - known.atMs < freshMs) return known
  const {approvals, checks, conversations, demands} = (await fetchRulesets(api, base)).rules ?? NO_RULES
  return (cache.rules = {atMs: api.nowMs(), approvals, checks, conversations, demands})
}

const startOf = ({startedAt}: Check): number => (startedAt ? Date.parse(startedAt) : Number.MAX_SAFE_INTEGER)

/** What reports a check: a workflow, another App, or whoever sets a status. */
export function reporterOf({__typename, checkSuite}: Check): string {
  return checkSuite?.workflowRun?.workflow.id ?? checkSuite?.app?.slug ?? __typename
}

/** Whether `later` is a repeat of `check`, as opposed to another check of the same name. */
function supersedes(later: Check, check: Check): boolean {
  const [laterRun, run] = [later.checkSuite?.workflowRun, check.checkSuite?.workflowRun]
  if (reporterOf(later) !== reporterOf(check) || laterRun?.event !== run?.event) return false
  if (startOf(later) === startOf(check)) return (laterRun?.runNumber ?? 0) > (run?.runNumber ?? 0)
  // Two jobs of one run can share a name. A rerun starts only after the job that it repeats has ended.
  const isSibling = run && run.runNumber === laterRun?.runNumber && startOf(later) < Date.parse(check.completedAt ?? '')
  return startOf(later) > startOf(check) && !isSibling
}

/** The checks of a name that still count. GitHub lists superseded ones too, in no order. */
export function currentChecks(name: string, checks: readonly Check[]): Check[] {
  const named = checks.filter(check => check.name.toLowerCase() === name.toLowerCase())
  return named.filter(check => !named.some(other => supersedes(other, check)))
}

/** Everything that reports under the name must pass. */
function resultOf(name: string, checks: Check[]): 'passed' | 'pending' | 'failed' {
  const results = currentChecks(name, checks).map(({conclusion, state}) => conclusion ?? state ?? 'PENDING')
  if (results.length > 0 && results.every(result => PASSING.includes(result))) return 'passed'
  return results.every(result => [...PASSING, 'PENDING', 'EXPECTED'].includes(result)) ? 'pending' : 'failed'
}

/** The checks that the base requires, less the train's own status. */
export function requiredChecks({baseRef}: Pull, rules: Rules): string[] {
  const names = new Set([...rules.checks, ...(baseRef?.refUpdateRule?.requiredStatusCheckContexts ?? [])])
  return [...names].flatMap(name => (name && name.toLowerCase() !== STATUS_CONTEXT ? [name] : []))
}

/** Why a pull request cannot be merged yet, whatever the train finds. */
export function blockerOf(pull: Pull, rules: Rules): Reason | undefined {
  if (pull.isDraft) return {code: 'draft'}
  if (pull.autoMergeRequest) return {code: 'auto-merge'}
  const classic = pull.baseRef?.refUpdateRule
  const reviews = (pull.latestOpinionatedReviews ?? []).map(({state}) => state)
  if (pull.reviewDecision === 'CHANGES_REQUESTED' || reviews.includes('CHANGES_REQUESTED'))
    return {code: 'changes-requested'}
  // The decision has been seen to be null while a review was owed, so the approvals are counted too.
  const needed = Math.max(rules.approvals, classic?.requiredApprovingReviewCount ?? 0)
  const approvals = reviews.filter(state => state === 'APPROVED').length
  if (pull.reviewDecision === 'REVIEW_REQUIRED' || approvals < needed) return {code: 'review-required'}
  const required = requiredChecks(pull, rules)
  for (const result of ['failed', 'pending'] as const) {
    const found = required.filter(name => resultOf(name, checksOf(pull)) === result)
    if (found.length > 0) return {code: `checks-${result}`, detail: found.join(', ')}
  }
  return undefined
}
