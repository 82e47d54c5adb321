/** The routes that show rulesets. Each rule that is not classic protection is a ruleset of its own. */
import {canBypass} from '../core/access.js'
import {requiredAppId} from '../core/apps.js'
import type {Json, Protection, Repo} from '../core/model.js'
import {needsPull, protectionsOf} from '../core/protection.js'
import {found} from '../core/refusal.js'
import {ok, page, route} from './route.js'

const MERGE_QUEUE = {
  check_response_timeout_minutes: 60,
  grouping_strategy: 'ALLGREEN',
  max_entries_to_build: 5,
  max_entries_to_merge: 5,
  merge_method: 'MERGE',
  min_entries_to_merge: 1,
  min_entries_to_merge_wait_minutes: 5
}

function rulesOf(repo: Repo, rule: Protection): Json[] {
  const review = {
    required_approving_review_count: rule.requiredReviews ?? 0,
    dismiss_stale_reviews_on_push: rule.dismissStaleReviews ?? false,
    allowed_merge_methods: rule.allowedMethods ?? ['merge', 'squash', 'rebase'],
    required_review_thread_resolution: rule.resolvedConversations ?? false,
    ...{require_code_owner_review: false, require_last_push_approval: false}
  }
  const checks = {
    strict_required_status_checks_policy: rule.strict ?? false,
    required_status_checks: rule.requiredChecks?.map(context => ({
      context,
      integration_id: requiredAppId(repo, rule, context)
    }))
  }
  const deployments = {required_deployment_environments: rule.requiredDeployments}
  const workflows = rule.requiredWorkflows?.map(file => ({path: `.github/workflows/${file}`, repository_id: repo.id}))
  const tools = rule.codeScanning?.map(tool => ({tool, alerts_threshold: 'all', security_alerts_threshold: 'all'}))
  const source = {
    ruleset_source_type: 'Repository',
    ruleset_source: repo.fullName,
    ruleset_id: rule.id ?? repo.protections.indexOf(rule) + 1
  }
  return [
    rule.restrictCreations && {type: 'creation'},
    rule.restrictUpdates && {type: 'update'},
    !rule.allowDeletions && {type: 'deletion'},
    !rule.allowForcePushes && {type: 'non_fast_forward'},
    rule.linearHistory && {type: 'required_linear_history'},
    rule.signatures && {type: 'required_signatures'},
    rule.mergeQueue && {type: 'merge_queue', parameters: MERGE_QUEUE},
    rule.requiredDeployments && {type: 'required_deployments', parameters: deployments},
    workflows && {type: 'workflows', parameters: {workflows}},
    tools && {type: 'code_scanning', parameters: {code_scanning_tools: tools}},
    needsPull(rule) && {type: 'pull_request', parameters: review},
    rule.requiredChecks && {type: 'required_status_checks', parameters: checks}
  ].flatMap(each => (each ? [{...each, ...source}] : []))
}

export const ruleRoutes = [
  route('GET /rules/branches/{branch*}', 'metadata', call => {
    const rulesets = protectionsOf(call.repo, call.param('branch')).filter(rule => !rule.classic)
    return page(
      call,
      rulesets.flatMap(rule => rulesOf(call.repo, rule)),
      rule => rule
    )
  }),
  route('GET /rulesets/{ruleset_id}', 'metadata', ({repo, param, token}) => {
    const id = Number(param('ruleset_id'))
    const rule = found(repo.protections.find((each, index) => (each.id ?? index + 1) === id && !each.classic))
    const bypass = canBypass(token, repo) ? 'always' : 'never'
    return ok({
      id,
      name: rule.name ?? rule.branches,
      source: repo.fullName,
      enforcement: 'active',
      current_user_can_bypass: bypass
    })
  })
]
