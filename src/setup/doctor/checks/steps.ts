/** Checks the steps of a gate's workflow for what goes wrong under a dispatch, such as publishing unmerged code. */
import type {Policy} from '../../../policy/policy.js'
import {expressionsIn, fill, isFilled} from '../../../workflow/expressions.js'
import {finding, quote, quoteAll, type Finding} from '../../analysis/diagnostic.js'
import {isTestStep, jobPublishes, publishes, usesAction} from '../../analysis/heuristics.js'
import {onlyIn, type EventKind, type TracedJob, type TracedStep} from '../../analysis/job-conditions.js'
import {stepName} from '../../../workflow/parse.js'

const NOT_ON_PREFIXES = `Add "!startsWith(github.ref_name, 'train-prefix/')" to the condition that allows it.`

const nameOf = (job: TracedJob, {step}: TracedStep): string => `The step ${quote(stepName(step))} of ${quote(job.name)}`

/** A step that also publishes on a pull request, as a preview does, is meant to publish unmerged code and is fine. */
function publishesUnmerged(traced: TracedStep): boolean {
  // A script that looks at the event by itself cannot be evaluated.
  const decidesInScript = /GITHUB_EVENT_NAME|github\.event_name/.test(
    JSON.stringify([traced.step.run, traced.step.env])
  )
  return publishes(traced, 'prefix') && (!publishes(traced, 'pull') || decidesInScript)
}

function* publishing(job: TracedJob): Generator<Finding> {
  const steps = job.steps.filter(publishesUnmerged)
  const found = steps.map(step => ({subject: nameOf(job, step), place: step.place}))
  if (steps.length === 0 && onlyIn(job, 'prefix', 'pull') && jobPublishes(job, 'prefix')) {
    found.push({subject: `The job ${quote(job.name)}`, place: job.place})
  }
  for (const {subject, place} of found) {
    const message = `${subject} seems to publish or deploy when the event is not a pull request. The train dispatches this workflow on every prefix, so IT WOULD PUBLISH UNMERGED CODE.`
    yield finding('danger', 'publishes-unmerged', place, message, NOT_ON_PREFIXES)
  }
}

function* differences(job: TracedJob): Generator<Finding> {
  if (onlyIn(job, 'prefix', 'pull')) {
    const message = `The job ${quote(job.name)} is skipped on a pull request, but ${job.runs('prefix') ? 'runs' : 'may run'} on a prefix.`
    if (!jobPublishes(job, 'prefix'))
      yield finding('note', 'job-added', job.place, message, `If it should not: ${NOT_ON_PREFIXES}`)
    return
  }
  for (const step of job.steps) {
    const condition = `(if: ${step.step.if?.trim()})`
    if (onlyIn(step, 'pull', 'prefix')) {
      const message = `${nameOf(job, step)} runs on a pull request, but not on a prefix ${condition}. The job passes without it.`
      const hint = `If it should judge entries, add "|| github.event_name == 'workflow_dispatch'" to its condition.`
      yield finding(isTestStep(step.step) ? 'danger' : 'note', 'step-skipped', step.place, message, hint)
    } else if (onlyIn(step, 'prefix', 'pull') && !publishesUnmerged(step)) {
      const message = `${nameOf(job, step)} is skipped on a pull request, but not on a prefix ${condition}.`
      yield finding(
        'warning',
        'step-added',
        step.place,
        message,
        `If it should not run on unmerged code: ${NOT_ON_PREFIXES}`
      )
    }
  }
}

function* emptyValues(job: TracedJob): Generator<Finding> {
  // actions/checkout is left out: with an empty `ref` it checks out the prefix, which is right.
  for (const traced of job.steps.filter(
    each => each.runs('prefix') !== false && !usesAction(each.step, 'actions/checkout')
  )) {
    const {run = '', env, with: inputs} = traced.step
    const isLost = (expression: string): boolean => {
      const onPull = fill(expression, traced.contexts('pull'))
      return isFilled(onPull) && onPull !== '' && fill(expression, traced.contexts('prefix')) === ''
    }
    const lost = [run, ...Object.values(env), ...Object.values(inputs)].flatMap(expressionsIn).filter(isLost)
    if (lost.length === 0) continue
    const message = `${nameOf(job, traced)} reads ${quoteAll(lost)}, which is empty under a dispatch.`
    const hint =
      'Give it a fallback. For the base commit, declare the workflow_dispatch input "base-sha", which the train fills in.'
    yield finding('warning', 'value-empty', traced.place, message, hint)
  }
}

function* wrongCheckout(job: TracedJob): Generator<Finding> {
  const filled = (traced: TracedStep, key: string, eventKind: EventKind): string =>
    fill(traced.step.with[key] ?? '', traced.contexts(eventKind))
  const checkouts = job.steps.filter(
    each =>
      usesAction(each.step, 'actions/checkout') &&
      each.runs('prefix') !== false &&
      ['', fill('${{ github.repository }}', each.contexts('prefix'))].includes(filled(each, 'repository', 'prefix'))
  )
  const isFixed = (traced: TracedStep): boolean => {
    const ref = filled(traced, 'ref', 'prefix')
    return ref !== '' && isFilled(ref) && ref === filled(traced, 'ref', 'otherPrefix')
  }
  const [first] = checkouts
  if (!first || !checkouts.every(isFixed)) return
  const message = `Under a dispatch the job ${quote(job.name)} checks out ${quote(filled(first, 'ref', 'prefix'))}, so IT DOES NOT TEST THE PREFIX.`
  yield finding(
    'danger',
    'checkout-not-prefix',
    first.place,
    message,
    'Remove "ref", or let it fall back to github.sha.'
  )
}

function* forkGuards(job: TracedJob): Generator<Finding> {
  const isGuarded = (traced: TracedJob | TracedStep): boolean =>
    onlyIn(traced, 'pull', 'forkPull') && traced.runs('prefix') !== false
  const found = isGuarded(job)
    ? [{subject: `The job ${quote(job.name)}`, place: job.place}]
    : job.steps.filter(isGuarded).map(step => ({subject: nameOf(job, step), place: step.place}))
  for (const {subject, place} of found) {
    const message = `${subject} is kept from forks, but that guard passes under a dispatch, and "forks" is on. A fork's code would reach it, with your secrets.`
    yield finding(
      'warning',
      'fork-guard',
      place,
      message,
      `Set "forks: false", or keep it from prefixes: ${NOT_ON_PREFIXES}`
    )
  }
}

/** What a gate's workflow does differently on a prefix than on a pull request. */
export function* checkSteps(policy: Policy, jobs: TracedJob[]): Generator<Finding> {
  for (const job of jobs.filter(each => each.runs('prefix') !== false)) {
    for (const check of [publishing, differences, emptyValues, wrongCheckout]) yield* check(job)
    if (policy.forks) yield* forkGuards(job)
  }
}
