/** Plans and writes the files that set up the train: the policy, the controller and what the gates need. */
import {mkdirSync, writeFileSync} from 'node:fs'
import {dirname, join} from 'node:path'
import {messageOf, TrainError, type Problem} from '../../errors.js'
import {parsePolicy} from '../../policy/parse.js'
import {gatesOfKind, POLICY_PATH, RUNNER_WORKFLOW, WORKFLOWS_FOLDER, type Policy} from '../../policy/policy.js'
import type {YamlError} from '../../workflow/parse.js'
import {addDispatch} from './add-trigger.js'
import {botsOf} from '../analysis/bots.js'
import type {Checkout} from '../analysis/checkout.js'
import {examineFiles} from '../doctor/doctor.js'
import {suggestGates, guessCommand, guessMergeMethod} from './suggest-gates.js'
import {finding, quote, type Finding} from '../analysis/diagnostic.js'
import {installationOf, triggeringWorkflows, type Installation} from '../analysis/installation.js'
import {inOrder} from '../doctor/report.js'
import {editText, keepingLineEnds, UnencodableError, type Edit} from '../../text/edit.js'
import {CONTROLLER_WORKFLOW, controllerWorkflow, OWN_COPY, PLACEHOLDER} from '../templates/controller.js'
import {policyFile} from '../templates/policy.js'
import {runnerWorkflow, withSecrets} from '../templates/runner.js'

export interface InitOptions {
  uses?: string
  /** Where this copy of merge-train came from. It is the default for `uses` in a new workflow. */
  source?: string
  app?: boolean
  /** Makes the policy one command gate. */
  command?: string
}

export interface FileChange {
  path: string
  isNew: boolean
  what: string
  content: Uint8Array
}

export interface InitPlan {
  changes: FileChange[]
  /** What is left to decide once the changes are made. */
  findings: Finding[]
  /** The changes bring in the App variant, which needs settings on GitHub. */
  needsApp: boolean
}

function editFile(path: string, bytes: Uint8Array, edit: Edit): Uint8Array | undefined {
  try {
    return editText(bytes, edit)
  } catch (error) {
    if (!(error instanceof UnencodableError)) throw error
    const hint = 'Save it as UTF-8, and run init again.'
    throw new TrainError({code: 'write-failed', message: `${path} ${error.message}.`, hint})
  }
}

class InitPlanner {
  readonly changes: FileChange[] = []
  readonly findings: Finding[] = []

  constructor(readonly checkout: Checkout) {}

  create(path: string, what: string, text: string): void {
    this.changes.push({path, isNew: true, what, content: Buffer.from(text)})
  }

  /** False if the edit could not be made. */
  edit(path: string, what: string, edit: Edit): boolean {
    const bytes = this.checkout.bytes(path)
    const content = bytes && editFile(path, bytes, edit)
    if (bytes && content && Buffer.compare(bytes, content) !== 0) this.changes.push({path, isNew: false, what, content})
    return content !== undefined
  }

  /** Warns of a change that init would not or could not make. */
  warnLeftAlone(path: string, message: string, hint: string): void {
    this.findings.push(finding('warning', 'left-alone', {file: path}, message, hint))
  }

  /** The checkout as it will be after the changes. */
  result(): Checkout {
    return this.checkout.withFiles(this.changes.map(({path, content}) => [path, content]))
  }
}

function syntaxProblem(path: string, {message, position}: YamlError): Problem {
  const where = position ? ` at line ${position.line}, column ${position.col}` : ''
  const hint = 'Correct it, and run init again.'
  return {code: 'workflow-syntax', message: `${path} is not valid YAML: ${message}${where}.`, hint}
}

function noGate({workflows}: Checkout): TrainError {
  const problems = workflows.flatMap(({path, yamlError}) => (yamlError ? [syntaxProblem(path, yamlError)] : []))
  if (problems.length > 0) return new TrainError(problems)
  const message = 'No workflow checks pull requests, and no test command is apparent.'
  return new TrainError({code: 'no-gate', message, hint: 'Name one, as in: merge-train init --command "make test"'})
}

function planPolicy(planner: InitPlanner, {command}: InitOptions, uses: string): Policy {
  const {checkout, findings} = planner
  const existing = checkout.bytes(POLICY_PATH)
  if (existing) {
    const policy = parsePolicy(existing)
    if (command && !gatesOfKind(policy.gates, 'command').some(gate => gate.command === command)) {
      planner.warnLeftAlone(
        POLICY_PATH,
        'There is a policy already, so --command had no effect.',
        'Add the gate to it, and run init again.'
      )
    }
    return policy
  }
  const suggested = command ? {gates: [], findings: []} : suggestGates(checkout)
  const {gates} = suggested
  findings.push(...suggested.findings)
  if (gates.length === 0) {
    const isBroken = checkout.workflows.some(({yamlError}) => yamlError)
    const chosen = command ?? (isBroken ? undefined : guessCommand(checkout))
    if (!chosen) throw noGate(checkout)
    gates.push({name: 'test', command: chosen})
    const message = `No workflow checks pull requests, so the gate is the command ${quote(chosen)}, which is a guess.`
    const hint = `Check it. If it needs tools that a runner lacks, install them in ${RUNNER_WORKFLOW}.`
    if (!command) findings.push(finding('warning', 'command-guessed', {file: POLICY_PATH}, message, hint))
  }
  const mergeMethod = guessMergeMethod(checkout)
  const bots = botsOf(checkout).map(({login}) => login)
  const text = policyFile({gates, mergeMethod, bots, uses})
  const names = gates.map(gate => `${gate.name} (${gate.workflow ?? gate.command})`).join(', ')
  const allowed = bots.length > 0 ? `; ${bots.join(' and ')} may ask` : ''
  planner.create(POLICY_PATH, `the policy: ${mergeMethod}, judged by ${names}${allowed}`, text)
  return parsePolicy(text)
}

function planGates(planner: InitPlanner, {gates}: Policy): void {
  for (const {path, file, on, yamlError} of planner.checkout.workflows) {
    if (yamlError || on.workflow_dispatch || !gatesOfKind(gates, 'workflow').some(gate => gate.workflow === file))
      continue
    if (!planner.edit(path, 'the workflow_dispatch trigger', addDispatch)) {
      planner.warnLeftAlone(
        path,
        'Its "on:" is written in a way that init cannot add to.',
        'Add "workflow_dispatch:" by hand.'
      )
    }
  }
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
  return [false, true].some(wakeOnAnyPull => workflow.text === controllerWorkflow({uses, app, wakeOn, wakeOnAnyPull}))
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
  const text = controllerWorkflow({
    uses,
    app,
    wakeOn: triggeringWorkflows(planner.result(), policy, app),
    wakeOnAnyPull
  })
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
  const policy = planPolicy(planner, options, uses)
  planGates(planner, policy)
  planController(planner, policy, options, uses)
  const after = planner.result()
  return {
    changes: planner.changes,
    findings: inOrder([...planner.findings, ...(await examineFiles(after))]),
    needsApp: !before?.app && (installationOf(after)?.app ?? false)
  }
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
