/** Checks, from a workflow's file alone, that GitHub would accept the train's dispatch of it. */
import {closest} from 'fastest-levenshtein'
import type {Problem} from '../../errors.js'
import {WORKFLOWS_FOLDER} from '../../policy/policy.js'
import {decodeText} from '../../text/codec.js'
import {parseWorkflow, type Trigger} from '../../workflow/parse.js'
import type {ReadFile} from './driver.js'

export interface PlannedDispatch {
  /** The part of the policy that asks for the dispatch, as the subject of a message. */
  sender: string
  workflow: string
  /** The inputs that are always sent, so the workflow must declare them. */
  inputs?: readonly string[]
  /** The inputs that are sent only if the workflow declares them. */
  optionalInputs?: readonly string[]
  /** The secrets that the workflow must mention. */
  secrets?: readonly string[]
  /** What to do if the file does not exist. */
  hintIfMissing?: string
}

function* inputProblems(planned: PlannedDispatch, trigger: Trigger): Generator<Problem> {
  const {sender, workflow, inputs = [], optionalInputs = []} = planned
  const declared = Object.keys(trigger.inputs)
  for (const key of inputs.filter(each => !declared.includes(each))) {
    const hint =
      declared.length > 0 ? `Declare it there. Or did you mean "${closest(key, declared)}"?` : 'Declare it there.'
    const message = `${sender} sends the input "${key}", which ${workflow} does not declare.`
    yield {code: 'workflow-input-unknown', message, hint}
  }
  for (const [key, {isMandatory}] of Object.entries(trigger.inputs)) {
    if (!isMandatory || inputs.includes(key) || optionalInputs.includes(key)) continue
    const message = `${workflow} requires the input "${key}". ${sender} does not send it.`
    yield {code: 'workflow-input-missing', message, hint: 'Give it a default, or for a gate a value under "inputs".'}
  }
}

export async function checkDispatch(planned: PlannedDispatch, readFile: ReadFile): Promise<Problem[]> {
  const {sender, secrets = [], hintIfMissing = 'Correct the name in the policy, or add the workflow.'} = planned
  const path = `${WORKFLOWS_FOLDER}/${planned.workflow}`
  const bytes = await readFile(path)
  if (!bytes)
    return [{code: 'workflow-unknown', message: `${sender} needs ${path}, which does not exist.`, hint: hintIfMissing}]
  const file = parseWorkflow(path, decodeText(bytes))
  if (!file.hasRequiredKeys) {
    const message = `${path} is not a workflow: ${file.yamlError?.message ?? 'it needs "on" and "jobs"'}.`
    return [{code: 'workflow-invalid', message, hint: 'Correct the file.'}]
  }
  const trigger = file.on.workflow_dispatch
  if (!trigger) {
    const message = `${sender} needs to dispatch ${path}, which has no such trigger.`
    const hint = 'Add "workflow_dispatch:" under its "on:", or run "merge-train init".'
    return [{code: 'workflow-no-dispatch', message, hint}]
  }
  const unlisted = secrets.filter(secret => !new RegExp(`secrets\\.${secret}\\b`, 'i').test(file.text))
  return [
    ...inputProblems(planned, trigger),
    ...unlisted.map(secret => ({
      code: 'workflow-secret-unlisted',
      message: `${sender} passes the secret ${secret}, which ${path} does not list.`,
      hint: 'Run "merge-train init" again.'
    }))
  ]
}
