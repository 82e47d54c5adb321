/** Checks the workflows with a `push` trigger, which the train's landings and prefix branches affect. */
import {POLICY_PATH, type Policy} from '../../../policy/policy.js'
import type {Checkout} from '../../analysis/checkout.js'
import {firesOn} from '../../analysis/triggers.js'
import {finding, quoteAll, type Finding} from '../../analysis/diagnostic.js'
import {prefixBranch} from '../../analysis/event-contexts.js'
import {jobPublishes} from '../../analysis/heuristics.js'
import {onlyIn, trace, type EventKind, type TracedJob} from '../../analysis/job-conditions.js'
import {stepName, type Workflow} from '../../../workflow/parse.js'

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

function notStartedByLanding(workflow: Workflow, jobs: TracedJob[], base: string): Finding {
  const publishers = jobs.filter(job => jobPublishes(job, 'basePush')).map(job => job.name)
  const place = workflow.at('on', 'push')
  const quiet = `${workflow.file} runs on a push to ${base}, and a landing made with GITHUB_TOKEN starts no workflow.`
  const differs = describeDispatchDifference(jobs)
  const trigger = workflow.on.workflow_dispatch ? '' : 'give it a workflow_dispatch trigger and '
  const caveat = differs ? ` A dispatch is not a push: here it ${differs}.` : ''
  const hint = `Either ${USE_APP}, or ${trigger}add it to "after-land".${caveat}`
  if (publishers.length > 0) {
    return finding(
      'warning',
      'deploy-goes-quiet',
      place,
      `${quiet} So ${quoteAll(publishers)} will stop publishing.`,
      hint
    )
  }
  const effect = `Caches that it keeps warm on ${base} will go cold, and prefixes share no others.`
  return finding('note', 'push-goes-quiet', place, `${quiet} ${effect}`, hint)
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

function startedByPrefixes(workflow: Workflow, app: boolean): Finding {
  const effect = app
    ? 'The App pushes them, so it runs on every prefix, unmerged as that is.'
    : 'That is harmless with GITHUB_TOKEN, but with an App token it would run on every prefix.'
  const hint = workflow.on.push?.branches
    ? `End its "branches" with '!train-prefix/**'.`
    : `Add 'train-prefix/**' to "branches-ignore" of the trigger. With only that filter, it also needs "tags" to run for tags.`
  const message = `The push trigger of ${workflow.file} matches the train's branches. ${effect}`
  return finding(app ? 'warning' : 'note', 'push-matches-prefix', workflow.at('on', 'push'), message, hint)
}

/** Finds workflows that a prefix branch would start, and workflows that a landing no longer starts. */
export function* checkPushes(checkout: Checkout, policy: Policy, app: boolean): Generator<Finding> {
  const {base} = checkout.facts
  for (const workflow of checkout.workflows.filter(each => each.on.push)) {
    const jobs = trace(checkout, workflow)
    if (firesOn(workflow.on.push, prefixBranch(base))) yield startedByPrefixes(workflow, app)
    if (policy.afterLand.includes(workflow.file)) yield* checkAfterLand(workflow, jobs, base, app)
    else if (!app && firesOn(workflow.on.push, base)) yield notStartedByLanding(workflow, jobs, base)
  }
}
