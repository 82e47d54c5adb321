/** Checks that each workflow of the train serves and wakes its own bases, and is woken by what the policy listens to. */
import {isListed} from '../../../github/bases/group.js'
import {LABEL, POLICY_PATH, type Policy} from '../../../policy/policy.js'
import type {Job, Workflow} from '../../../workflow/parse.js'
import {baseInputOf, baseInputsOf, trainActionOf} from '../../../workflow/train-steps.js'
import type {Checkout} from '../../analysis/checkout.js'
import {finding, quote, quoteAll, type Finding} from '../../analysis/diagnostic.js'

const USE_BASES = 'Or delete the copy, and add its base to "bases" in the policy.'

const DISPATCH = /(?:actions\/workflows\/|\bgh workflow run\s+["']?)([\w.-]+\.ya?ml)/g

const dispatchedBy = ({steps}: Job): string[] =>
  steps.flatMap(({run = ''}) => [...run.matchAll(DISPATCH)].map(([, file = '']) => file))

function describe(workflow: Workflow): string {
  const [base] = baseInputsOf(workflow).filter(Boolean)
  return base ? `the train of ${quote(base)}` : "the default branch's train"
}

/** The concurrency groups that its ticks wait in. One that holds the workflow's name or path is its own. */
function groupsOf(workflow: Workflow): string[] {
  const jobs = Object.values(workflow.jobs).filter(({steps}) => steps.some(trainActionOf))
  const groups = [workflow, ...jobs].flatMap(({concurrency}) => concurrency?.toLowerCase() ?? [])
  return groups
    .filter(group => !/github\.workflow_ref|matrix\./.test(group))
    .map(group => group.replace('github.workflow', workflow.name ?? workflow.path))
}

function* checkCopy(workflow: Workflow, all: readonly Workflow[], policy: Policy): Generator<Finding> {
  const others = all.filter(other => other !== workflow)
  const bases = baseInputsOf(workflow)
  for (const [key, job] of Object.entries(workflow.jobs)) {
    const files = dispatchedBy(job)
    const woken = others.find(({file}) => files.includes(file))
    const isWrong = woken && !files.includes(workflow.file) && baseInputsOf(woken).join() !== bases.join()
    if (isWrong) {
      const message = `The job ${quote(key)} dispatches ${woken.file}, so a label or review wakes ${describe(woken)}, and ${describe(workflow)} waits for the schedule.`
      const hint = `Dispatch ${workflow.file} there. ${USE_BASES}`
      yield finding('error', 'wakes-other-train', workflow.at('jobs', key), message, hint)
    }
  }
  const sharer = others.find(
    other =>
      all.indexOf(other) > all.indexOf(workflow) && groupsOf(other).some(group => groupsOf(workflow).includes(group))
  )
  if (sharer) {
    const message = `${workflow.file} and ${sharer.file} share a concurrency group, in which each train's tick cancels the other's that waits.`
    yield finding(
      'warning',
      'ticks-share-group',
      workflow.at('jobs'),
      message,
      `Give each a group of its own. ${USE_BASES}`
    )
  }
  const twice = bases.filter(base => base !== '' && isListed(policy, base))
  if (twice.length > 0 && others.some(other => baseInputsOf(other).includes(''))) {
    const message = `${quoteAll(twice)} has a train by "bases", and ${workflow.file} runs it too, so their ticks keep each other waiting.`
    yield finding(
      'warning',
      'base-served-twice',
      workflow.at('jobs'),
      message,
      'Delete that workflow, or take the branch out of "bases".'
    )
  }
}

/** A copy in which some steps were given the `base` and others not. */
function* checkSteps(workflow: Workflow, defaultBranch: string): Generator<Finding> {
  const actionsFor = (base: string): string[] =>
    Object.values(workflow.jobs).flatMap(({steps}) =>
      steps.flatMap(step => ((baseInputOf(step) || defaultBranch) === base ? (trainActionOf(step) ?? []) : []))
    )
  const bases = [...new Set(baseInputsOf(workflow).map(base => base || defaultBranch))]
  const partial = bases.find(base => !actionsFor(base).includes('tick') && new Set(actionsFor(base)).size < 3)
  if (bases.length < 2 || partial === undefined) return
  const message = `The steps of ${workflow.file} are for different bases, and only ${quoteAll(actionsFor(partial))} is for ${quote(partial)}.`
  yield finding('error', 'bases-differ', workflow.at('jobs'), message, 'Give all of them the same "base" input.')
}

/** The events on a pull request outside the train, or of another label, that `auto-add` and `block-labels` wait for. */
function* checkWake(workflow: Workflow, {autoAdd, blockLabels}: Policy): Generator<Finding> {
  const types = workflow.on.pull_request?.types ?? []
  const conditions = Object.values(workflow.jobs).flatMap(job =>
    dispatchedBy(job).includes(workflow.file) ? (job.if ?? '') : []
  )
  const passesAny = conditions.some(condition => !condition.includes(`'${LABEL}'`))
  const passesAnyLabel = passesAny || conditions.some(condition => !/github\.event\.label\b/.test(condition))
  const missed = [
    autoAdd?.approved && !(passesAny && workflow.on.pull_request_review) && 'an approval',
    autoAdd?.labels.length && !(passesAny && types.includes('labeled')) && 'a label of "auto-add"',
    blockLabels && !(passesAnyLabel && types.includes('unlabeled')) && 'taking off a block label'
  ].filter(each => typeof each === 'string')
  if (missed.length === 0) return
  const message = `The train is not woken by ${missed.join(' or ')}, so that can take an hour to have its effect.`
  const hint = 'Run "merge-train init", or let the job "wake" pass on every such event, as docs/commands.md shows.'
  yield finding('warning', 'wake-missing', workflow.at('jobs', 'wake'), message, hint)
}

export function* checkBases(checkout: Checkout, policy: Policy): Generator<Finding> {
  const {base} = checkout.facts
  const all = checkout.workflows.filter(workflow => baseInputsOf(workflow).length > 0)
  for (const workflow of all) {
    yield* checkCopy(workflow, all, policy)
    yield* checkSteps(workflow, base)
    if (baseInputsOf(workflow).some(each => each === '' || each === base)) yield* checkWake(workflow, policy)
  }
  if (policy.bases && all.length > 0 && !all.some(workflow => baseInputsOf(workflow).includes(''))) {
    const message = '"bases" has no effect, since every step of the train has a "base" input, which wins.'
    yield finding('warning', 'bases-unused', {file: POLICY_PATH}, message, 'Remove that input, or "bases".')
  }
}
