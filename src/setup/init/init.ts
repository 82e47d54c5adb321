/** Plans and writes the files that set up the train: the policy, the controller and what the gates need. */
import {mkdirSync, writeFileSync} from 'node:fs'
import {dirname, join} from 'node:path'
import {messageOf, TrainError, type Problem} from '../../errors.js'
import {parsePolicy} from '../../policy/parse.js'
import {
  gatesOfKind,
  POLICY_PATH,
  RUNNER_WORKFLOW,
  WORKFLOWS_FOLDER,
  type MergeMethod,
  type Policy,
  type WorkflowGate
} from '../../policy/policy.js'
import type {Workflow, YamlError} from '../../workflow/parse.js'
import {addDispatch} from './add-trigger.js'
import {botsOf} from '../analysis/bots.js'
import type {Checkout} from '../analysis/checkout.js'
import {examineFiles} from '../doctor/doctor.js'
import {requiredChecksOf, type Settings} from '../doctor/repo-settings.js'
import {setValue} from './edit-yaml.js'
import {guessCommand} from './guess-command.js'
import {guessMergeMethod} from './merge-method.js'
import {baseEditsOf, declareBase} from './pass-base.js'
import {InitPlanner, type FileChange} from './planner.js'
import {proposePackages} from './propose-packages.js'
import {suggestGates, type GateOptions, type Suggestion} from './suggest-gates.js'
import {queueConditionsOf, widenCondition} from './widen-conditions.js'
import {externalChecksOf} from '../analysis/gate-coverage.js'
import {trace} from '../analysis/job-conditions.js'
import {finding, quote, type Finding} from '../analysis/diagnostic.js'
import {installationOf, triggeringWorkflows, type Installation} from '../analysis/installation.js'
import {inOrder} from '../doctor/report.js'
import {keepingLineEnds} from '../../text/edit.js'
import {CONTROLLER_WORKFLOW, controllerWorkflow, OWN_COPY, PLACEHOLDER} from '../templates/controller.js'
import {policyFile, type GateDraft} from '../templates/policy.js'
import {runnerWorkflow, withSecrets} from '../templates/runner.js'

export interface InitOptions {
  uses?: string
  /** Where this copy of merge-train came from. It is the default for `uses` in a new workflow. */
  source?: string
  app?: boolean
  /** Dispatch every workflow, even with an App. */
  dispatch?: boolean
  /** Makes the policy one command gate. */
  command?: string
  /** What GitHub says of the repository, if it could be asked. */
  settings?: Settings
}

export interface InitPlan {
  changes: FileChange[]
  /** What is left to decide once the changes are made. */
  findings: Finding[]
  /** How the gates were chosen, if the policy is new and they come from the repository's CI. */
  suggestion?: Suggestion
  /** The train will act as an App. */
  app: boolean
  /** The changes bring in the App variant, which needs settings on GitHub. */
  needsApp: boolean
}

function syntaxProblem(path: string, {message, position}: YamlError): Problem {
  const where = position ? ` at line ${position.line}, column ${position.col}` : ''
  const hint = 'Correct it, and run init again.'
  return {code: 'workflow-syntax', message: `${path} is not valid YAML: ${message}${where}.`, hint}
}

function noGate({workflows}: Checkout): TrainError {
  const problems = workflows.flatMap(({path, yamlError}) => (yamlError ? [syntaxProblem(path, yamlError)] : []))
  if (problems.length > 0) return new TrainError(problems)
  const message = 'No workflow can judge a prefix, and no test command is apparent.'
  const hint =
    'Name one, as in: merge-train init --command "make test". If another CI tests pull requests, set GH_TOKEN and add --app: its required checks become the gate.'
  return new TrainError({code: 'no-gate', message, hint})
}

function keptPolicy(planner: InitPlanner, existing: Uint8Array, {command, app, dispatch}: InitOptions): Policy {
  const policy = parsePolicy(existing)
  if (command && !gatesOfKind(policy.gates, 'command').some(gate => gate.command === command)) {
    const hint = 'Add the gate to it, and run init again.'
    planner.warnLeftAlone(POLICY_PATH, 'There is a policy already, so --command had no effect.', hint)
  }
  const dispatches = policy.gates.every(({kind}) => kind === 'workflow')
  if (app && !dispatch && dispatches && !installationOf(planner.checkout)?.app) {
    const message = 'There is a policy already, so its gates are still dispatched.'
    const hint = 'To run the workflows unchanged on draft pull requests, delete the policy and run init again.'
    planner.findings.push(finding('warning', 'policy-kept', {file: POLICY_PATH}, message, hint))
  }
  return policy
}

function commandGate({checkout, findings}: InitPlanner, given: string | undefined): GateDraft {
  const isBroken = checkout.workflows.some(({yamlError}) => yamlError)
  const command = given ?? (isBroken ? undefined : guessCommand(checkout))
  if (!command) throw noGate(checkout)
  const message = `No workflow can judge a prefix, so the gate is the command ${quote(command)}, which is a guess.`
  const hint = `Check it. If it needs tools that a runner lacks, install them in ${RUNNER_WORKFLOW}.`
  if (!given) findings.push(finding('warning', 'command-guessed', {file: POLICY_PATH}, message, hint))
  return {name: 'test', command}
}

function allowedMethods({methods, baseRules}: Settings): MergeMethod[] | undefined {
  return methods?.filter(
    method => (baseRules?.methods?.includes(method) ?? true) && !(baseRules?.linear && method === 'merge')
  )
}

/** The gates are worked out for the workflows as they will be. A condition that cannot be widened stays a finding. */
function planSuggestion(planner: InitPlanner, options: GateOptions): Suggestion {
  const first = suggestGates(planner.checkout, options)
  for (const {file, path} of first.choice.chosen.flatMap(({counted}) => queueConditionsOf(counted))) {
    const what = "what ran only in GitHub's merge queue runs on prefixes too"
    planner.edit(
      file,
      what,
      keepingLineEnds(text => widenCondition(text, path))
    )
  }
  return planner.changes.length > 0 ? suggestGates(planner.result(), options) : first
}

function planPolicy(planner: InitPlanner, options: InitOptions, uses: string, suggestion?: Suggestion): Policy {
  const {checkout} = planner
  planner.findings.push(...(suggestion?.findings ?? []))
  const gates = suggestion?.gates.length ? suggestion.gates : [commandGate(planner, options.command)]
  const mergeMethod = guessMergeMethod(checkout.facts, options.settings && allowedMethods(options.settings))
  const bots = botsOf(checkout).map(({login}) => login)
  const text = policyFile({gates, mergeMethod, bots, uses})
  const judge = gates[0]?.command ? `, judged by ${gates[0].command}` : ''
  const allowed = bots.length > 0 ? `; ${bots.join(' and ')} may ask` : ''
  planner.create(POLICY_PATH, `the policy: ${mergeMethod}${judge}${allowed}`, text)
  return parsePolicy(text)
}

function planBase(planner: InitPlanner, workflow: Workflow, gate: WorkflowGate): void {
  const checkout = planner.result()
  const edits = baseEditsOf(checkout, trace(checkout, checkout.workflow(workflow.file) ?? workflow, gate.inputs))
  if (edits.length === 0) return
  const isDeclared =
    workflow.on.workflow_dispatch?.inputs['base-sha'] !== undefined ||
    planner.edit(workflow.path, 'its input base-sha', keepingLineEnds(declareBase))
  for (const {file, tool, path, value} of edits) {
    const what = `the base for ${tool}, in place of a guess such as the last commit`
    const edit = keepingLineEnds(text => setValue(text, path, value))
    if (isDeclared && planner.edit(file, what, edit)) continue
    const hint = `Declare the workflow_dispatch input "base-sha", and set ${path.slice(-2).join('.')} of that step to ${value}.`
    planner.warnLeftAlone(file, `The step with ${tool} is written in a way that init cannot add the base to.`, hint)
  }
}

function planWorkflowGates(planner: InitPlanner, {gates}: Policy): void {
  for (const workflow of planner.checkout.workflows.filter(({yamlError}) => !yamlError)) {
    const {path, file, on} = workflow
    const gate = gatesOfKind(gates, 'workflow').find(each => each.workflow === file)
    if (!gate) continue
    if (on.workflow_dispatch || planner.edit(path, 'the workflow_dispatch trigger', addDispatch))
      planBase(planner, workflow, gate)
    else
      planner.warnLeftAlone(
        path,
        'Its "on:" is written in a way that init cannot add to.',
        'Add "workflow_dispatch:" by hand.'
      )
  }
}

function planRunner(planner: InitPlanner, {gates}: Policy): void {
  const commandGates = gatesOfKind(gates, 'command')
  if (commandGates.length === 0) return
  const path = `${WORKFLOWS_FOLDER}/${RUNNER_WORKFLOW}`
  const secrets = commandGates.flatMap(gate => gate.passEnv)
  if (!planner.checkout.bytes(path))
    planner.create(path, 'the workflow that runs command gates', runnerWorkflow(secrets))
  else if (
    !planner.edit(
      path,
      'the secrets that pass-env names',
      keepingLineEnds(text => withSecrets(text, secrets))
    )
  ) {
    planner.warnLeftAlone(
      path,
      'The comments around its list of secrets are gone.',
      'Keep the list by hand, or delete the file and run init again.'
    )
  }
}

/** Whether the workflow is still as init wrote it, so that writing it again loses nothing. */
function isUntouched({workflow, uses, app}: Installation): boolean {
  const wakeOn = workflow.on.workflow_run?.workflows?.map(pattern => pattern.replace(/\\(.)/g, '$1')) ?? []
  const both = [false, true]
  const variants = both.flatMap(polls =>
    both.flatMap(wakeOnAnyPull => both.map(endsWithLand => ({polls, wakeOnAnyPull, endsWithLand})))
  )
  return variants.some(variant => workflow.text === controllerWorkflow({uses, app, wakeOn, ...variant}))
}

/** Points each `uses:` of the train's actions at another repository or ref. */
function replaceActionAddress(text: string, from: string, to: string): string {
  const forms = ['', '/actions/build-train', '/actions/verdict', '/actions/land', '/actions/doctor']
  const targets = new Map(forms.map(folder => [from.replace('@', `${folder}@`), to.replace('@', `${folder}@`)]))
  return text.replace(/(?<=uses:\s*['"]?)[\w./@-]+/g, address => targets.get(address) ?? address)
}

function planController(planner: InitPlanner, policy: Policy, options: InitOptions, uses: string): void {
  const installed = installationOf(planner.checkout)
  const app = options.app ?? installed?.app ?? false
  const wakeOnAnyPull = Boolean(policy.autoAdd ?? policy.blockLabels)
  const result = planner.result()
  const polls = gatesOfKind(policy.gates, 'checks').some(
    gate => gate.checks === 'required' || externalChecksOf(result, gate.checks).length > 0
  )
  const text = controllerWorkflow({uses, app, polls, wakeOnAnyPull, wakeOn: triggeringWorkflows(result, policy, app)})
  const path = installed?.workflow.path ?? `${WORKFLOWS_FOLDER}/${CONTROLLER_WORKFLOW}`
  if (!installed && planner.checkout.bytes(path)) {
    const message = `${path} exists, and does not run the train.`
    throw new TrainError({code: 'file-in-the-way', message, hint: 'Rename or delete it, and run init again.'})
  }
  if (!installed) planner.create(path, `the workflow that runs the train, with ${uses}`, text)
  else if (isUntouched(installed))
    planner.edit(
      path,
      'written again for the present options and workflows',
      keepingLineEnds(() => text)
    )
  else {
    if (installed.uses !== OWN_COPY)
      planner.edit(path, `the actions' address, ${uses}`, old => replaceActionAddress(old, installed.uses, uses))
    if (app !== installed.app)
      planner.warnLeftAlone(path, 'It has been edited, so --app had no effect.', 'Delete it, and run init again.')
  }
}

/** Works out what `init` would write. It changes nothing. */
export async function planInit(checkout: Checkout, options: InitOptions): Promise<InitPlan> {
  const planner = new InitPlanner(checkout)
  const before = installationOf(checkout)
  const present = before?.uses === PLACEHOLDER ? undefined : before?.uses
  const uses = options.uses ?? present ?? options.source ?? PLACEHOLDER
  const {settings} = options
  const required = settings && requiredChecksOf(settings)
  const disabled = settings?.workflows?.filter(({state}) => state !== 'active').map(({path}) => path)
  const existing = checkout.bytes(POLICY_PATH)
  const gateOptions = {app: options.app ?? before?.app, dispatch: options.dispatch, required, disabled}
  const suggestion = existing || options.command ? undefined : planSuggestion(planner, gateOptions)
  if (suggestion) suggestion.gates = await proposePackages(checkout, suggestion.gates)
  const policy = existing ? keptPolicy(planner, existing, options) : planPolicy(planner, options, uses, suggestion)
  planWorkflowGates(planner, policy)
  planRunner(planner, policy)
  planController(planner, policy, options, uses)
  const after = planner.result()
  const app = installationOf(after)?.app ?? false
  const findings = inOrder([...planner.findings, ...(await examineFiles(after, required))])
  return {changes: planner.changes, findings, suggestion, app, needsApp: app && !before?.app}
}

export function writeChanges({root}: Checkout, changes: FileChange[]): void {
  for (const {path, content} of changes) {
    try {
      mkdirSync(dirname(join(root, path)), {recursive: true})
      writeFileSync(join(root, path), content)
    } catch (error) {
      const message = `${path} could not be written: ${messageOf(error)}`
      throw new TrainError({code: 'write-failed', message, hint: 'Put that right, and run init again: it carries on.'})
    }
  }
}
