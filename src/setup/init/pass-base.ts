/** Gives the train's base commit to the tools that work out what has changed. Under a dispatch they would guess it. */
import {expressionsIn, fill} from '../../workflow/expressions.js'
import {stepName} from '../../workflow/parse.js'
import type {Checkout} from '../analysis/checkout.js'
import {baseVariablesOf, CHANGED_FILES} from '../analysis/commit-uses.js'
import {usesAction} from '../analysis/heuristics.js'
import type {TracedJob, TracedStep} from '../analysis/job-conditions.js'
import {setValue, withTriggersAsMap, type Path} from './edit-yaml.js'

export interface BaseEdit {
  /** The workflow that has the step. It may be one that the gate's workflow calls. */
  file: string
  tool: string
  path: Path
  value: string
}

/** Unlike `inputs`, this also reaches into a called workflow. It is empty for any other event. */
const BASE = 'github.event.inputs.base-sha'
const PULL_BASE = /\$\{\{\s*(github\.event\.pull_request\.base\.sha)\s*\}\}/g
const BASE_INPUTS = [...CHANGED_FILES.map(action => [action, 'base_sha']), ['dorny/paths-filter', 'base']] as const

/** The new value of a tool's input. Undefined if that names a base of its own under a dispatch. */
function inputValue(traced: TracedStep, input: string): string | undefined {
  const present = traced.step.with[input]?.trim()
  if (!present) return `\${{ ${BASE} }}`
  const onPrefix = fill(present, traced.contexts('prefix'))
  const ownBranch = ['${{ github.ref }}', '${{ github.ref_name }}'].map(ref => fill(ref, traced.contexts('prefix')))
  const isLost = expressionsIn(present)[0] === present && ['', ...ownBranch].includes(onPrefix)
  return isLost ? `\${{ ${BASE} || ${present.slice(3).trim()}` : undefined
}

function editsOf(checkout: Checkout, job: TracedJob, traced: TracedStep, index: number): BaseEdit[] {
  const {step} = traced
  const edit = (tool: string, value: string, ...keys: Path): BaseEdit => {
    return {file: job.workflow.path, tool, value, path: ['jobs', job.key, 'steps', index, ...keys]}
  }
  const inputs = BASE_INPUTS.filter(([action]) => usesAction(step, action) && !step.with.since).flatMap(
    ([tool, input]) => {
      const value = inputValue(traced, input)
      return value ? [edit(tool, value, 'with', input)] : []
    }
  )
  // An earlier step, such as nrwl/nx-set-shas, may have set the variable for the other events.
  const variables = baseVariablesOf(checkout, job, step)
    .filter(({name}) => !(name in step.env))
    .map(({name, tool}) => edit(tool, `\${{ ${BASE} || env.${name} }}`, 'env', name))
  // Any other tool that is handed the pull request's base gets the train's in the same place.
  const handed = (['with', 'env'] as const).flatMap(key =>
    Object.entries(step[key])
      .filter(([, text]) => !text.includes('\n') && text.search(PULL_BASE) >= 0)
      .map(([name, text]) => edit(`"${stepName(step)}"`, text.replace(PULL_BASE, `\${{ ${BASE} || $1 }}`), key, name))
  )
  return [...handed, ...inputs, ...variables]
}

export function baseEditsOf(checkout: Checkout, jobs: TracedJob[]): BaseEdit[] {
  const edits = jobs.flatMap(job =>
    job.steps.flatMap((step, index) => (step.runs('prefix') === false ? [] : editsOf(checkout, job, step, index)))
  )
  // A workflow that is called twice is edited once.
  return [...new Map(edits.map(edit => [JSON.stringify([edit.file, edit.path]), edit])).values()]
}

/** Declares the input `base-sha`, which the train fills in. */
export function declareBase(text: string): string | undefined {
  const asMap = withTriggersAsMap(text)
  const input = {description: 'The commit to compare with. The merge train fills it in.', type: 'string'}
  return asMap && setValue(asMap, ['on', 'workflow_dispatch', 'inputs', 'base-sha'], input)
}
