/** Checks the steps of a gate's workflow for what goes wrong on a prefix, such as publishing unmerged code. */
import {matchesJob} from '../../../policy/patterns.js'
import type {ChecksGate, Policy, WorkflowGate} from '../../../policy/policy.js'
import {stepCaseId} from '../../../train/evidence.js'
import {listedName} from '../../../workflow/failure-handlers.js'
import {asWildcard, fill, isFilled} from '../../../workflow/expressions.js'
import {finding, quote, quoteAll, type Finding} from '../../analysis/diagnostic.js'
import {examinesCode, isTestStep, jobPublishes, needsPull, publishes, usesAction} from '../../analysis/heuristics.js'
import {isLostUnder, onlyIn, type EventKind, type TracedJob, type TracedStep} from '../../analysis/job-conditions.js'
import type {GateStart, GateWorkflow} from '../../analysis/gate-coverage.js'
import {emptyValuesOf} from '../../analysis/empty-values.js'
import {UNDER, whereItRuns} from '../../analysis/job-exemptions.js'
import {
  isAboutPull,
  isJudgingStep,
  isPullCheckStep,
  isSkippedAsDraft,
  isSummary,
  judgesCode,
  pushesOwnBranch,
  readsDraftFlag,
  readsEventName,
  valuesOf
} from '../../analysis/job-roles.js'
import {WIDENING} from './jobs.js'
import {stepName} from '../../../workflow/parse.js'

const NOT_ON_PREFIXES = `Add "!startsWith(github.ref_name, 'train-prefix/')" to the condition that allows it.`

/** Steps that only tell of a result. */
const REPORTS = /comment|report|upload|summary|annotat|coverage|codecov|label|notif|cache|preview|deploy|publish/i

/** A cluster on the runner itself, to which a test deploys. */
const OWN_CLUSTER = /k3[ds]|minikube|microk8s|kind[- ](action|create)|setup-kind/

const nameOf = (job: TracedJob, {step}: TracedStep): string => `The step ${quote(stepName(step))} of ${quote(job.name)}`

/** A step that also publishes on a pull request, as a preview does, is meant to publish unmerged code and is fine. */
function publishesUnmerged(traced: TracedStep): boolean {
  return publishes(traced, 'prefix') && (!publishes(traced, 'pull') || readsEventName(traced))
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

/** Without a pull request, only the tool itself can tell that what it publishes is a preview. */
function* previews(job: TracedJob, start: GateStart): Generator<Finding> {
  const hasOwnCluster = job.job.steps.some(({uses, run}) => OWN_CLUSTER.test(uses ?? run ?? ''))
  const isPreview = (each: TracedStep): boolean =>
    publishes(each, start) &&
    !(hasOwnCluster && /\b(kubectl|helm)\b/.test(each.step.run ?? '')) &&
    !pushesOwnBranch(each.step) &&
    !(start === 'prefix' && publishesUnmerged(each))
  for (const step of job.steps.filter(isPreview)) {
    const message = `${nameOf(job, step)} seems to publish, and runs ${UNDER[start]} too. So each prefix may be published, as any other branch is.`
    const hint = `Nothing, if that is only a preview. Otherwise: ${NOT_ON_PREFIXES}`
    yield finding('warning', 'publishes-unmerged', step.place, message, hint)
  }
}

function* additions(job: TracedJob): Generator<Finding> {
  if (!job.runsBeforeMerge()) {
    const message = `The job ${quote(job.name)} is skipped on a pull request, but ${job.runs('prefix') ? 'runs' : 'may run'} on a prefix.`
    if (!jobPublishes(job, 'prefix'))
      yield finding(
        job.runs('prefix') && !job.job.steps.some(isTestStep) ? 'warning' : 'note',
        'job-added',
        job.place,
        message,
        `If it should not: ${NOT_ON_PREFIXES}`
      )
    return
  }
  const isAdded = (step: TracedStep): boolean => !step.runsBeforeMerge() && step.runs('prefix') !== false
  for (const step of job.steps.filter(each => isAdded(each) && !publishesUnmerged(each))) {
    const message = `${nameOf(job, step)} is skipped on a pull request, but not on a prefix (if: ${step.step.if?.trim()}).`
    const hint = `If it should not run on unmerged code: ${NOT_ON_PREFIXES}`
    yield finding(isJudgingStep(step.step) ? 'note' : 'warning', 'step-added', step.place, message, hint)
  }
}

function* lostSteps(job: TracedJob, start: GateStart): Generator<Finding> {
  for (const traced of job.steps.filter(
    each => isLostUnder(each, start) && !(start === 'draft' && isSkippedAsDraft(each))
  )) {
    const {step, place} = traced
    const before = whereItRuns(traced)
    const message = `${nameOf(job, traced)} runs ${before}, but not on a prefix (if: ${step.if?.trim()}). The job passes without it.`
    const hint = `If it should judge entries, add "${WIDENING[start]}" to its condition.`
    const isOfPull = isPullCheckStep(step) || /event\.(pull_request\.)?number/.test(JSON.stringify(step))
    const isHarmless = isOfPull || !judgesCode(job) || needsPull(step) || REPORTS.test(`${step.name} ${step.uses}`)
    const level = isHarmless && !examinesCode(step) ? 'note' : isTestStep(step) ? 'danger' : 'warning'
    yield finding(level, 'step-skipped', place, message, hint)
  }
}

function* emptyValues(job: TracedJob): Generator<Finding> {
  for (const {step, values} of emptyValuesOf(job)) {
    const subject = step ? nameOf(job, step) : `The job ${quote(job.name)}`
    const message = `${subject} reads ${quoteAll(values)}, which is empty under a dispatch.`
    const hint =
      'Give it a fallback. For the base commit, declare the workflow_dispatch input "base-sha", which the train fills in.'
    yield finding('warning', 'value-empty', (step ?? job).place, message, hint)
  }
}

/** A prefix has no labels, so a label no longer spares a job, and no longer asks for more. */
function* labelUses(job: TracedJob, start: GateStart): Generator<Finding> {
  const readsLabels = (text = ''): boolean => /pull_request\.labels/.test(text)
  const isSpared = readsLabels(job.job.if) && job.runs(start) === true
  if (!isSpared && !readsLabels(valuesOf(job.job))) return
  const effect = isSpared ? 'It runs even for an entry whose label spares it.' : 'It does what it would without any.'
  const message = `The job ${quote(job.name)} looks at labels, and a prefix has none. ${effect}`
  const hint =
    'If that would fail a labelled entry, or skip a job that ran for it, add that job to "may-fail" or "may-skip".'
  yield finding(
    isSpared && (isSummary(job) || job.job.steps.some(isJudgingStep)) ? 'note' : 'warning',
    'labels-empty',
    job.place,
    message,
    hint
  )
}

function* pullCheckSteps(job: TracedJob, start: GateStart): Generator<Finding> {
  for (const step of job.steps.filter(each => isPullCheckStep(each.step) && each.runs(start) !== false)) {
    const message = `${nameOf(job, step)} checks the pull request itself. A prefix has no entry's title, number or labels, so the job may fail on it.`
    const hint = `Add "!startsWith(github.head_ref || github.ref_name, 'train-prefix/')" to the step's condition.`
    yield finding('warning', 'step-checks-pull', step.place, message, hint)
  }
}

function* eventUses(job: TracedJob): Generator<Finding> {
  const isUnprepared = (each: TracedStep): boolean =>
    readsEventName(each) && !/workflow_dispatch/.test(JSON.stringify(each.step)) && !publishesUnmerged(each)
  for (const step of job.steps.filter(each => each.runs('prefix') !== false && isUnprepared(each))) {
    const message = `${nameOf(job, step)} decides by the event in a script, which doctor cannot evaluate. On a prefix the event is workflow_dispatch.`
    const hint = 'Check that it then tests as much as for a pull request, and publishes nothing.'
    yield finding('warning', 'reads-event', step.place, message, hint)
  }
}

function* draftUses(job: TracedJob, maySkip: string[]): Generator<Finding> {
  for (const traced of job.steps.filter(isSkippedAsDraft)) {
    const name = stepCaseId(job.name, asWildcard(listedName(traced.step)))
    if (maySkip.some(pattern => matchesJob(pattern, name))) continue
    const message = `${nameOf(job, traced)} is skipped for a draft, and the train's is one. The gate can never be green.`
    const hint = `Either add "${WIDENING.draft}" to its condition, or, to land without it, add ${quote(name)} to "may-skip".`
    yield finding('error', 'step-skipped', traced.place, message, hint)
  }
  if (!readsDraftFlag(job.job)) return
  const message = `The job ${quote(job.name)} reads whether the pull request is a draft, and the train's is one. It may test less.`
  yield finding('warning', 'reads-draft', job.place, message, 'Have it treat a head under "train-prefix/" as ready.')
}

/** The train's branch must stay on the commit that it tests. */
function* ownPushes(job: TracedJob, start: GateStart): Generator<Finding> {
  for (const step of job.steps.filter(each => pushesOwnBranch(each.step) && each.runs(start) !== false)) {
    const message = `${nameOf(job, step)} seems to push to the branch that it runs on. On a prefix, what it pushes never lands.`
    const hint = 'If it repairs files, have it fail instead on a branch under "train-prefix/".'
    yield finding('warning', 'pushes-to-prefix', step.place, message, hint)
  }
}

/** A job is skipped if one that it needs fails, whatever the policy says of that job. */
function* neededPullChecks(job: TracedJob, start: GateStart): Generator<Finding> {
  const needed = job.needed().filter(each => isAboutPull(each) && each.runs(start) !== false)
  if (needed.length === 0 || isSummary(job)) return
  const message = `The job ${quote(job.name)} needs ${quoteAll(needed.map(({name}) => name))}, which checks the pull request itself and may fail on a prefix.`
  yield finding(
    'warning',
    'job-may-fail',
    job.place,
    message,
    'Have that check pass on a branch under "train-prefix/".'
  )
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

function* forkGuards(job: TracedJob, start: GateStart): Generator<Finding> {
  const isGuarded = (traced: TracedJob | TracedStep): boolean =>
    onlyIn(traced, 'pull', 'forkPull') && traced.runs(start) !== false
  const found = isGuarded(job)
    ? [{subject: `The job ${quote(job.name)}`, place: job.place}]
    : job.steps.filter(isGuarded).map(step => ({subject: nameOf(job, step), place: step.place}))
  for (const {subject, place} of found) {
    const message = `${subject} is kept from forks, but that guard passes ${UNDER[start]}, and "forks" is on. A fork's code would reach it, with your secrets.`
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
export function* checkSteps(
  policy: Policy,
  gate: WorkflowGate | ChecksGate,
  {jobs, counted, start}: GateWorkflow
): Generator<Finding> {
  for (const job of jobs.filter(each => each.runs(start) !== false)) {
    // A job runs whether or not the gate counts it.
    yield* ownPushes(job, start)
    if (start === 'prefix') for (const check of [publishing, additions, eventUses]) yield* check(job)
    if (start !== 'draft') yield* previews(job, start)
    if (policy.forks) yield* forkGuards(job, start)
    if (!counted.includes(job) || isAboutPull(job)) continue
    for (const check of [lostSteps, labelUses, pullCheckSteps, neededPullChecks]) yield* check(job, start)
    if (start === 'prefix') for (const check of [emptyValues, wrongCheckout]) yield* check(job)
    if (start === 'draft') yield* draftUses(job, gate.maySkip)
  }
}
