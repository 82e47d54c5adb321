/** Finds the values that a job reads from a pull request's event, and that a dispatch leaves empty. */
import {expressionsIn, fill, isFilled} from '../../workflow/expressions.js'
import {usesAction} from './heuristics.js'
import type {RunConditions, TracedJob, TracedStep} from './job-conditions.js'

export interface EmptyValues {
  /** Absent if the job itself reads them, in its `env`, `with` or `outputs`. */
  step?: TracedStep
  values: string[]
}

/** These work with or without a pull request. */
const TOLERANT_ACTION = /cache|codecov|coveralls/i
/** What only a pull request's run has, where a script gives it no fallback. */
const PULL_VARIABLE = /\$\{?GITHUB_(?:BASE|HEAD)_REF\b(?!:?-)\}?|context\.(?:issue\.number|payload\.pull_request\.\w+)/g

function emptyIn(texts: string[], traced: RunConditions): string[] {
  const isLost = (expression: string): boolean => {
    const onPull = fill(expression, traced.contexts('pull'))
    return isFilled(onPull) && onPull !== '' && fill(expression, traced.contexts('prefix')) === ''
  }
  // What `env` or `inputs` only hands on is found where it is set.
  return texts.flatMap(expressionsIn).filter(expression => expression.includes('github.') && isLost(expression))
}

function ofStep(traced: TracedStep): EmptyValues {
  const {run = '', env, with: inputs} = traced.step
  const texts = [run, ...Object.values(env), ...Object.values(inputs)]
  return {step: traced, values: [...emptyIn(texts, traced), ...texts.flatMap(text => text.match(PULL_VARIABLE) ?? [])]}
}

export function emptyValuesOf(traced: TracedJob): EmptyValues[] {
  const {job, workflow, caller} = traced
  const steps = traced.steps.filter(each => each.runs('prefix') !== false)
  const source = JSON.stringify(steps.map(({step}) => step))
  const inherited = Object.entries(workflow.env).flatMap(([name, value]) => (source.includes(name) ? [value] : []))
  const own = [job.env, job.with, job.outputs, caller?.job.with ?? {}].flatMap(values => Object.values(values))
  // With an empty `ref`, actions/checkout checks out the prefix. That is right for the head, and wrong for the base.
  const isTolerant = ({step}: TracedStep): boolean =>
    usesAction(step, 'actions/checkout') ? !/base/.test(step.with.ref ?? '') : TOLERANT_ACTION.test(step.uses ?? '')
  const readers = steps.filter(each => !isTolerant(each))
  return [{values: emptyIn([...own, ...inherited], traced)}, ...readers.map(ofStep)].filter(
    ({values}) => values.length > 0
  )
}
