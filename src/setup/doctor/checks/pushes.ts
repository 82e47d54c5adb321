/** Checks the workflows that a merge or a push starts, which the train's landings and prefix branches affect. */
import {POLICY_PATH, type Policy} from '../../../policy/policy.js'
import type {Checkout} from '../../analysis/checkout.js'
import {firesFor, firesOn, pullEventOf, selects} from '../../analysis/triggers.js'
import {finding, quoteAll, type Finding} from '../../analysis/diagnostic.js'
import {prefixBranch} from '../../analysis/event-contexts.js'
import {coverageOf} from '../../analysis/gate-coverage.js'
import {trainActionOf} from '../../analysis/installation.js'
import {isCodeScan, isJudgingStep} from '../../analysis/job-roles.js'
import {jobPublishes, publishes} from '../../analysis/heuristics.js'
import {onlyIn, trace, type EventKind, type TracedJob} from '../../analysis/job-conditions.js'
import {stepName, stepsOf, titleOf, type Place, type Workflow} from '../../../workflow/parse.js'

const USE_APP = 'land with an App token, which starts it as before ("merge-train init --app")'

/** The jobs, and the steps of the other jobs, that run under one event and not under the other. */
function namesOnlyIn(jobs: TracedJob[], eventKind: EventKind, other: EventKind): string[] {
  return jobs.flatMap(job => {
    if (onlyIn(job, eventKind, other)) return [job.name]
    return job.steps.filter(step => onlyIn(step, eventKind, other)).map(({step}) => stepName(step))
  })
}

/** How a dispatch on the base differs from a push to it. */
function describeDispatchDifference(jobs: TracedJob[]): string | undefined {
  const skipped = namesOnlyIn(jobs, 'basePush', 'baseDispatch')
  const added = namesOnlyIn(jobs, 'baseDispatch', 'basePush')
  const parts = [skipped.length > 0 && `skips ${quoteAll(skipped)}`, added.length > 0 && `also runs ${quoteAll(added)}`]
  return parts.filter(Boolean).join(' and ') || undefined
}

const NO_EVENTS = 'a landing made with GITHUB_TOKEN starts no workflow'

/** A workflow that only tests or scans loses little. One that does anything else may be a deployment in disguise. */
function goesQuiet(
  place: Place,
  cause: string,
  jobs: TracedJob[],
  eventKind: EventKind,
  hint: string,
  checksPulls = false
): Finding {
  const live = jobs.filter(job => job.runs(eventKind) !== false)
  const publishers = live.filter(job => jobPublishes(job, eventKind)).map(({name}) => name)
  const warning = (effect: string): Finding =>
    finding('warning', 'deploy-goes-quiet', place, `${cause} ${effect}`, hint)
  if (publishers.length > 0) return warning(`So ${quoteAll(publishers)} will stop publishing.`)
  const checks = (job: TracedJob): boolean => job.job.steps.some(isJudgingStep) || isCodeScan(job)
  if (eventKind === 'merged' || !(checksPulls || live.some(checks)))
    return warning(
      `So ${quoteAll(live.map(({name}) => name))} will stop, with any deployment or release that it makes.`
    )
  const effect = 'Caches that it keeps warm will go cold, and prefixes share no others.'
  return finding('note', 'push-goes-quiet', place, `${cause} ${effect}`, hint)
}

function notStartedByPush(workflow: Workflow, jobs: TracedJob[], base: string): Finding {
  const differs = describeDispatchDifference(jobs)
  const trigger = workflow.on.workflow_dispatch ? '' : 'give it a workflow_dispatch trigger and '
  const caveat = differs ? ` A dispatch is not a push: here it ${differs}.` : ''
  const hint = `Either ${USE_APP}, or ${trigger}add it to "after-land".${caveat}`
  const cause = `${workflow.file} runs on a push to ${base}, and ${NO_EVENTS}.`
  return goesQuiet(workflow.at('on', 'push'), cause, jobs, 'basePush', hint, pullEventOf(workflow, base) !== undefined)
}

/** The workflows that start only indirectly for a landing: for the closed pull request, or after another workflow. */
function* notStartedByMerge(checkout: Checkout): Generator<Finding> {
  const {base} = checkout.facts
  const others = checkout.workflows.filter(each => !stepsOf(each).some(trainActionOf))
  const quiet = new Set(others.filter(({on}) => firesOn(on.push, base)))
  const hint = `To keep it, ${USE_APP}.`
  for (const workflow of others) {
    const event = ['pull_request', 'pull_request_target'].find(name => firesFor(workflow.on[name], 'closed', base))
    const jobs = event ? trace(checkout, workflow) : []
    if (!event || jobs.every(job => job.runs('merged') === false)) continue
    quiet.add(workflow)
    const cause = `${workflow.file} runs when a pull request is closed, and ${NO_EVENTS}.`
    yield goesQuiet(workflow.at('on', event), cause, jobs, 'merged', hint)
  }
  // A set's iterator also visits what is added on the way, so this follows chains.
  for (const leader of quiet) {
    const follows = ({on}: Workflow): boolean =>
      firesOn(on.workflow_run, base) && selects(on.workflow_run?.workflows ?? [], titleOf(leader))
    for (const workflow of others.filter(each => !quiet.has(each) && follows(each))) {
      const jobs = trace(checkout, workflow)
      if (jobs.every(job => job.runs('followsPush') === false)) continue
      quiet.add(workflow)
      const cause = `${workflow.file} runs after ${leader.file}, and neither a landing nor a dispatch made with GITHUB_TOKEN leads to that.`
      yield goesQuiet(workflow.at('on', 'workflow_run'), cause, jobs, 'followsPush', hint)
    }
  }
}

function* checkAfterLand(workflow: Workflow, jobs: TracedJob[], base: string, app: boolean): Generator<Finding> {
  if (!firesOn(workflow.on.push, base)) return
  const differs = describeDispatchDifference(jobs)
  const {paths, 'paths-ignore': ignored} = workflow.on.push ?? {}
  if (app) {
    const message = `${workflow.file} runs twice for a landing: for the App's push, and for "after-land".`
    yield finding('warning', 'after-land-twice', {file: POLICY_PATH}, message, 'Take it out of "after-land".')
  } else if (differs || paths || ignored) {
    const message = `"after-land" dispatches ${workflow.file}, and a dispatch is not a push: it ${differs ?? 'ignores the path filter'}.`
    const hint = `Make it treat both events alike, or ${USE_APP}.`
    yield finding('warning', 'after-land-differs', workflow.at('on', 'push'), message, hint)
  }
}

function startedByPrefixes(workflow: Workflow, jobs: TracedJob[], app: boolean): Finding {
  const hint = workflow.on.push?.branches
    ? `End its "branches" with '!train-prefix/**'.`
    : `Add 'train-prefix/**' to "branches-ignore" of the trigger. With only that filter, it also needs "tags" to run for tags.`
  const cause = `The push trigger of ${workflow.file} matches the train's branches.`
  const place = workflow.at('on', 'push')
  if (!app) {
    const message = `${cause} That is harmless with GITHUB_TOKEN, but with an App token it would run on every prefix.`
    return finding('note', 'push-matches-prefix', place, message, hint)
  }
  // What publishes for a pull request too is a preview, and is meant for unmerged code.
  const isPreview = (job: TracedJob): boolean =>
    workflow.on.pull_request !== undefined &&
    jobPublishes(job, 'draft') &&
    job.steps.every(step => publishes(step, 'draft') || !publishes(step, 'prefixPush'))
  const publishers = jobs.filter(job => jobPublishes(job, 'prefixPush') && !isPreview(job)).map(({name}) => name)
  if (publishers.length > 0) {
    const message = `${cause} So ${quoteAll(publishers)} may publish each prefix, as it does any other branch.`
    return finding('warning', 'publishes-unmerged', place, message, hint)
  }
  const isRare = workflow.on.push?.paths !== undefined
  const message = `${cause} The App pushes them, so it runs for ${isRare ? 'a prefix that passes its path filter' : 'every prefix'}, which costs runner time.`
  return finding(
    isRare ? 'note' : 'warning',
    'push-matches-prefix',
    place,
    message,
    `Nothing, unless you want to save that. ${hint}`
  )
}

/** Finds workflows that a prefix branch would start, and workflows that a landing no longer starts. */
export function* checkPushes(checkout: Checkout, policy: Policy, app: boolean): Generator<Finding> {
  const {base} = checkout.facts
  const awaited = policy.gates.flatMap(gate => coverageOf(checkout, gate)).filter(({start}) => start === 'prefixPush')
  for (const workflow of checkout.workflows.filter(each => each.on.push)) {
    const jobs = trace(checkout, workflow)
    const runs = (eventKind: EventKind): boolean => jobs.some(job => job.runs(eventKind) !== false)
    const isAwaited = awaited.some(each => each.workflow === workflow)
    if (firesOn(workflow.on.push, prefixBranch(base)) && runs('prefixPush') && !isAwaited)
      yield startedByPrefixes(workflow, jobs, app)
    if (policy.afterLand.includes(workflow.file)) yield* checkAfterLand(workflow, jobs, base, app)
    else if (!app && firesOn(workflow.on.push, base) && runs('basePush')) yield notStartedByPush(workflow, jobs, base)
  }
  if (!app) yield* notStartedByMerge(checkout)
}
