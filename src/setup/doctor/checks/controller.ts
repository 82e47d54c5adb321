/** Checks the train's own workflows: the permissions and triggers of the controller, and the secrets of the runner. */
import {RUNNER_WORKFLOW, WORKFLOWS_FOLDER, type Policy} from '../../../policy/policy.js'
import type {Checkout} from '../../analysis/checkout.js'
import {selects} from '../../analysis/triggers.js'
import {finding, quote, quoteAll, type Finding} from '../../analysis/diagnostic.js'
import {makesAppToken, trainActionOf, triggeringWorkflows, type Installation} from '../../analysis/installation.js'
import {CONTROLLER_WORKFLOW, REQUEST_PERMISSIONS, TICK_PERMISSIONS} from '../../templates/controller.js'
import {stepsOf, type Workflow} from '../../../workflow/parse.js'

const RUN_INIT = 'Run "merge-train init".'

const TRIGGERS = [
  ['workflow_dispatch', 'error', 'the train cannot start its next tick'],
  ['schedule', 'warning', 'nothing restarts the train when an event is lost'],
  ['issue_comment', 'warning', 'a /train comment waits for some other event']
] as const

function* checkPermissions(workflow: Workflow): Generator<Finding> {
  for (const [key, job] of Object.entries(workflow.jobs)) {
    const place = workflow.at('jobs', key, 'permissions')
    const steps = job.steps.filter(trainActionOf)
    if (steps.length > 0 && makesAppToken(job.steps) && job.environment === undefined) {
      const message = `The job ${quote(key)} reads the App's key outside an environment, so the code of any entry can read it in a gate.`
      yield finding(
        'warning',
        'app-key-exposed',
        place,
        message,
        'Keep the key in an environment that is limited to the default branch.'
      )
    }
    const own = steps.filter(step => !step.with.token || /github\.token|secrets\.GITHUB_TOKEN/i.test(step.with.token))
    const granted = job.permissions ?? workflow.permissions
    if (own.length === 0 || granted === 'write-all') continue
    const levelOf = (scope: string): string | undefined => (typeof granted === 'string' ? 'read' : granted?.[scope])
    const needed = own.every(step => step.with['record-only'] === 'true') ? REQUEST_PERMISSIONS : TICK_PERMISSIONS
    const lacking = needed.filter(([scope, level]) => levelOf(scope) !== 'write' && levelOf(scope) !== level)
    if (lacking.length === 0) continue
    const list = lacking.map(([scope, level]) => `${scope}: ${level}`).join(', ')
    // With no `permissions` key, the repository's default permissions may be enough.
    const level = granted === undefined ? 'warning' : 'error'
    yield finding(
      level,
      'permission-missing',
      place,
      `The job ${quote(key)} does not ask for ${list}.`,
      'Add that to its "permissions".'
    )
  }
}

function* checkWakeTriggers(checkout: Checkout, policy: Policy, {workflow, app}: Installation): Generator<Finding> {
  for (const [event, level, effect] of TRIGGERS.filter(([name]) => !workflow.on[name])) {
    yield finding(
      level,
      'trigger-missing',
      workflow.at('on'),
      `${workflow.file} has no ${event} trigger, so ${effect}.`,
      'Add it.'
    )
  }
  const listed = workflow.on.workflow_run?.workflows ?? []
  const missing = triggeringWorkflows(checkout, policy, app).filter(name => !selects(listed, name))
  if (missing.length > 0) {
    const message = `The end of ${quoteAll(missing)} does not wake the train, so an entry that waits for it waits for the schedule.`
    yield finding(
      'warning',
      'wake-missing',
      workflow.at('on', 'workflow_run'),
      message,
      'Add it to "workflows" of the workflow_run trigger.'
    )
  }
  if (!app && stepsOf(workflow).some(step => trainActionOf(step) && /^0[smh]?$/.test(step.with.wait ?? ''))) {
    const message =
      'With "wait: 0" nothing wakes the train, since a gate that GITHUB_TOKEN dispatched fires no workflow_run.'
    yield finding('warning', 'wake-missing', workflow.at('jobs'), message, 'Remove "wait", or use an App token.')
  }
}

/** In a job of its own, a second `build-train` would wait for a runner just as the next tick does. */
function* checkStepAfterLand(workflow: Workflow): Generator<Finding> {
  for (const [key, job] of Object.entries(workflow.jobs)) {
    const actions = job.steps.flatMap(step => trainActionOf(step) ?? [])
    if (actions.at(-1) !== 'land' || !actions.includes('build-train')) continue
    yield finding(
      'note',
      'starts-wait',
      workflow.at('jobs', key),
      `The job ${quote(key)} ends with "land", so runs that a landing makes room for wait for the next tick's runner.`,
      `${RUN_INIT} If you have edited the file, run "build-train" again when the output "runs-wanted" of "land" is true.`
    )
  }
}

export function* checkController(
  checkout: Checkout,
  policy: Policy | undefined,
  installed?: Installation
): Generator<Finding> {
  if (!installed) {
    const place = {file: `${WORKFLOWS_FOLDER}/${CONTROLLER_WORKFLOW}`}
    yield finding(
      'error',
      'controller-missing',
      place,
      'No workflow runs the train, so no request is ever heard.',
      RUN_INIT
    )
    return
  }
  const {workflow} = installed
  if (stepsOf(workflow).some(step => step.uses?.startsWith('OWNER/'))) {
    const line = workflow.text.split('\n').findIndex(text => /uses:.*OWNER\//.test(text)) + 1
    const message = 'THE TRAIN CANNOT RUN YET: "OWNER" is a placeholder for the address of the merge-train actions.'
    const hint = 'Run "merge-train init --uses OWNER/REPO@REF" with the repository and tag that you take them from.'
    yield finding('error', 'uses-placeholder', {file: workflow.path, line}, message, hint)
  }
  yield* checkPermissions(workflow)
  yield* checkStepAfterLand(workflow)
  if (policy) yield* checkWakeTriggers(checkout, policy, installed)
}

export function* checkRunner(checkout: Checkout, policy: Policy): Generator<Finding> {
  const runner = checkout.workflow(RUNNER_WORKFLOW)
  if (!runner || !policy.gates.some(gate => gate.kind === 'command')) return
  const env = stepsOf(runner).find(step => 'MERGE_TRAIN_COMMAND' in step.env)?.env ?? {}
  const filtered = env.MERGE_TRAIN_SECRETS?.split(' ') ?? []
  const shared = Object.keys(env).filter(name => env[name]?.includes('secrets.') && !filtered.includes(name))
  if (shared.length > 0) {
    const message = `Every command gets the secret in ${quoteAll(shared)}, whatever its "pass-env" says.`
    yield finding(
      'warning',
      'secret-unfiltered',
      {file: runner.path},
      message,
      `Take it out, and name it in "pass-env". ${RUN_INIT}`
    )
  }
}
