/** Checks the repository's settings and branch rules against the policy. */
import {gateWorkflows} from '../../../github/gates/drivers.js'
import {POLICY_PATH, gatesOfKind, WORKFLOWS_FOLDER, type Policy} from '../../../policy/policy.js'
import {finding, quote, type Finding} from '../../analysis/diagnostic.js'
import type {Installation} from '../../analysis/installation.js'
import type {Protection, Settings} from '../repo-settings.js'

const POLICY = {file: POLICY_PATH}

type Blocker = [applies: boolean | undefined, code: string, message: string, hint: string]

/** GITHUB_TOKEN can bypass no rule. An App may be allowed to, which `doctor` cannot see, so then these are warnings. */
function* blockerFindings(blockers: Blocker[], app: boolean): Generator<Finding> {
  for (const [, code, message, hint] of blockers.filter(([applies]) => applies)) {
    yield finding(app ? 'warning' : 'error', code, {}, message, app ? `${hint} Or let the App bypass the rule.` : hint)
  }
}

function baseBlockers(base: string, rules: Protection, {mergeMethod, landVia}: Policy): Blocker[] {
  const pushes = landVia === 'push'
  return [
    [
      rules.mergeQueue,
      'native-queue',
      `${base} requires GitHub's own merge queue, which refuses the train's merges.`,
      'Turn off "Require merge queue".'
    ],
    [
      rules.strict,
      'require-up-to-date',
      `${base} requires branches to be up to date, so after one landing every other entry is refused.`,
      'Turn that off. The train tests every entry on the newest base, which is what the rule is for.'
    ],
    [
      rules.linear && mergeMethod === 'merge',
      'linear-history',
      `${base} requires a linear history, and "merge-method" is merge.`,
      'Use squash or rebase, with "land-via: api".'
    ],
    [
      rules.methods && !rules.methods.includes(mergeMethod) && !pushes,
      'merge-method-refused',
      `A rule on ${base} does not allow "merge-method: ${mergeMethod}".`,
      `Use ${rules.methods?.join(' or ')}.`
    ],
    [
      rules.signatures && (pushes || mergeMethod === 'rebase'),
      'signed-commits',
      `${base} requires signed commits, and ${pushes ? "the train's own commits" : 'rebased commits'} are not signed.`,
      'Use "merge-method: merge" with "land-via: api".'
    ],
    [
      rules.noUpdates,
      'base-restricted',
      `Only some actors may update ${base}.`,
      'Lift that rule. GITHUB_TOKEN cannot be made one of them.'
    ],
    [
      pushes && (rules.pullRequest || rules.checks.length > 0),
      'push-refused',
      `${base} requires a pull request or checks, and "land-via" is push.`,
      'Use "land-via: api".'
    ]
  ]
}

function prefixBlocker(rules: Protection): Blocker {
  const named = {
    'restricts creation': rules.noCreation,
    'restricts deletion': rules.noDeletion,
    'requires signed commits': rules.signatures,
    'requires a linear history': rules.linear,
    'requires a pull request': rules.pullRequest,
    'requires checks': rules.checks.length > 0
  }
  const found = Object.entries(named).flatMap(([name, applies]) => (applies ? [name] : []))
  const message = `A ruleset covers the branches that the train creates and deletes. It ${found.join(', ')}.`
  return [found.length > 0, 'prefix-rules', message, 'Exclude "train-prefix/**/*" from that ruleset.']
}

function* rulesOnBase(base: string, rules: Protection, policy: Policy, app: boolean): Generator<Finding> {
  yield* blockerFindings(baseBlockers(base, rules, policy), app)
  if (rules.signatures && policy.landVia === 'api' && policy.mergeMethod !== 'rebase') {
    const effect =
      policy.mergeMethod === 'squash'
        ? "GitHub may let only a pull request's author squash it there."
        : 'An entry with an unsigned commit is refused when it lands.'
    yield finding(
      'warning',
      'signed-commits',
      {},
      `${base} requires signed commits. ${effect}`,
      'Sign every commit, and use "merge-method: merge".'
    )
  }
  if (policy.landVia === 'api' && !rules.checks.some(check => check.toLowerCase() === 'merge-train')) {
    const message = `The status "merge-train" is not required on ${base}, so a pull request can be merged past the train.`
    yield finding(
      'note',
      'status-not-required',
      {},
      message,
      'Make it a required check, once the train has landed something.'
    )
  }
}

function* workflowStates({workflows}: Settings, files: string[], controller?: string): Generator<Finding> {
  for (const file of workflows ? new Set(files) : []) {
    const place = {file: `${WORKFLOWS_FOLDER}/${file}`}
    const state = workflows?.find(({path}) => path === place.file)?.state
    if (state === undefined) {
      yield finding(
        'warning',
        'workflow-not-pushed',
        place,
        `GitHub does not have ${file} yet.`,
        'Get it onto the default branch.'
      )
    } else if (state !== 'active') {
      const why =
        state === 'disabled_inactivity'
          ? 'GitHub does that to a scheduled workflow after 60 days without activity.'
          : `Its state is ${state}.`
      const code = file === controller ? 'schedule-disabled' : 'workflow-disabled'
      yield finding('error', code, place, `${file} is switched off. ${why}`, 'Enable it on the Actions tab.')
    }
  }
}

function* gateHistory({conclusions}: Settings, base: string, {gates}: Policy): Generator<Finding> {
  for (const gate of gatesOfKind(gates, 'workflow')) {
    const ended = conclusions.get(gate.workflow)
    if (!ended || ended.includes('success')) continue
    const hint = `Run ${gate.workflow} by hand on ${base}, and see that it passes. On a red base only a fix lands.`
    const place = {file: `${WORKFLOWS_FOLDER}/${gate.workflow}`}
    yield ended.length > 0
      ? finding(
          'warning',
          'gate-never-green',
          place,
          `The gate ${quote(gate.name)} was green in none of its last runs on ${base} (${ended.length}).`,
          hint
        )
      : finding(
          'unchecked',
          'gate-never-run',
          place,
          `GitHub lists no run of the gate ${quote(gate.name)} on ${base}.`,
          hint
        )
  }
}

/** Whether the repository's settings let the train work. */
export function* checkSettings(
  settings: Settings,
  base: string,
  policy: Policy,
  installed?: Installation
): Generator<Finding> {
  const {methods, baseRules, prefixRules, hasIssues} = settings
  const app = installed?.app ?? false
  if (methods && policy.landVia === 'api' && !methods.includes(policy.mergeMethod)) {
    const message = `The repository does not allow "merge-method: ${policy.mergeMethod}".`
    yield finding(
      'error',
      'merge-method-disabled',
      POLICY,
      message,
      `Use ${methods.join(' or ')}, or allow it in the repository's settings.`
    )
  }
  if (baseRules) yield* rulesOnBase(base, baseRules, policy, app)
  if (prefixRules)
    yield* blockerFindings(
      [prefixBlocker({...prefixRules, linear: prefixRules.linear && policy.mergeMethod === 'merge'})],
      app
    )
  if (hasIssues === false) {
    yield finding(
      'warning',
      'issues-disabled',
      {},
      'Issues are off, and the dashboard and a freeze are issues.',
      "Turn them on in the repository's settings."
    )
  }
  const controller = installed?.workflow.file
  yield* workflowStates(
    settings,
    [...(controller ? [controller] : []), ...gateWorkflows(policy.gates), ...policy.afterLand],
    controller
  )
  yield* gateHistory(settings, base, policy)
}
