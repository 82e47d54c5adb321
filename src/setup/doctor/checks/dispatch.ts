/** Checks that a gate's workflow can be dispatched, and that its runs for several prefixes can go side by side. */
import {checkWorkflows} from '../../../github/gates/drivers.js'
import type {ChecksGate, Policy, WorkflowGate} from '../../../policy/policy.js'
import {isSerial} from '../../../workflow/concurrency.js'
import type {Checkout} from '../../analysis/checkout.js'
import {fill, isFilled, type Contexts} from '../../../workflow/expressions.js'
import {finding, quote, type Finding} from '../../analysis/diagnostic.js'
import {eventContextsOf} from '../../analysis/event-contexts.js'
import type {GateWorkflow} from '../../analysis/gate-coverage.js'
import type {EventKind, TracedJob} from '../../analysis/job-conditions.js'
import type {Place, Workflow} from '../../../workflow/parse.js'

/** The checks that `build-train` makes before it does anything. */
export async function checkDispatchable(checkout: Checkout, policy: Policy): Promise<Finding[]> {
  const problems = await checkWorkflows(policy, path => Promise.resolve(checkout.bytes(path)))
  // `checkSyntax` reports an invalid file, and in more detail.
  return problems.filter(({code}) => code !== 'workflow-invalid').map(problem => ({level: 'error', ...problem}))
}

/** Whatever runs only for GitHub's own merge queue, often the full test suite, would silently stop running. */
export function* checkMergeGroup({workflow, start}: GateWorkflow): Generator<Finding> {
  const lines = workflow.text.split('\n')
  const index = lines.findIndex(
    line =>
      /'merge_group'|event\.merge_group|gh-readonly-queue/.test(line) &&
      !/workflow_dispatch|base-sha|train-prefix|^\s*#/.test(line) &&
      // What treats a pull request and the queue alike also holds for a draft.
      !(start === 'draft' && /pull_request|!=\s*'merge_group'|event\.merge_group/.test(line))
  )
  if (index < 0) return
  const message = `${workflow.file} treats GitHub's merge queue in a special way, which does not apply to the train's runs.`
  const hint =
    start === 'prefix'
      ? 'Test for the event "workflow_dispatch" as well. For the base commit, declare the input "base-sha".'
      : 'Test for a branch under "train-prefix/" as well.'
  yield finding('warning', 'merge-group-only', {file: workflow.path, line: index + 1}, message, hint)
}

interface Group {
  template?: string
  place: Place
  contexts(eventKind: EventKind): Contexts
}

function groupsOf(checkout: Checkout, {workflow, jobs, start}: Omit<GateWorkflow, 'counted'>, inputs = {}): Group[] {
  const eventContexts = eventContextsOf(workflow, checkout.facts, inputs)
  return [
    {
      template: workflow.concurrency,
      place: workflow.at('concurrency'),
      contexts: eventKind => eventContexts[eventKind]
    },
    ...jobs
      .filter(job => job.runs(start) !== false)
      .flatMap(job => [
        {...job, template: job.job.concurrency, place: job.workflow.at('jobs', job.key, 'concurrency')},
        ...(job.caller ? [{...job, template: job.workflow.concurrency, place: job.workflow.at('concurrency')}] : [])
      ])
  ]
}

const nameIn = (group: Group, eventKind: EventKind): string => fill(group.template ?? '', group.contexts(eventKind))

/** The train starts drafts and pushes side by side, so a group that is the same for every pull request cancels them. */
export function* checkSharedGroups(checkout: Checkout, gate: ChecksGate, covered: GateWorkflow): Generator<Finding> {
  const isShared = (group: Group): boolean =>
    nameIn(group, covered.start) === nameIn(group, covered.start === 'draft' ? 'pull' : 'basePush')
  for (const group of groupsOf(checkout, {...covered, jobs: covered.counted})) {
    const name = nameIn(group, covered.start)
    if (!group.template || !isShared(group) || /github\.|needs\./.test(name)) continue
    const message = `The concurrency group is ${quote(name)} on every prefix. So the runs of the gate ${quote(gate.name)} may cancel each other.`
    const hint = 'Put ${{ github.ref }} into the group, or set "max-prefixes: 1".'
    yield finding('warning', 'concurrency-constant', group.place, message, hint)
  }
}

/** Runs of different prefixes that share a concurrency group cancel each other. */
export function* checkConcurrency(
  checkout: Checkout,
  policy: Policy,
  gate: WorkflowGate,
  workflow: Workflow,
  jobs: TracedJob[]
): Generator<Finding> {
  const groups = groupsOf(checkout, {workflow, jobs, start: 'prefix'}, gate.inputs)
  const shared = groups.filter(group => group.template && nameIn(group, 'prefix') === nameIn(group, 'otherPrefix'))
  const runsOneAtATime = isSerial(workflow)
  const effect = runsOneAtATime
    ? `So the gate ${quote(gate.name)} tests only one prefix at a time.`
    : `So the runs of the gate ${quote(gate.name)} cancel each other, and prove nothing.`
  const hint = 'Put ${{ github.ref }} into the group.'
  for (const group of shared) {
    const [onPull, onPrefix] = [nameIn(group, 'pull'), nameIn(group, 'prefix')]
    const message = `The concurrency group is ${quote(onPull)} on a pull request, and ${quote(onPrefix)} on every prefix. ${effect}`
    const isCertain = !runsOneAtATime && isFilled(onPrefix) && policy.maxPrefixes > 1
    yield finding(isCertain ? 'error' : 'warning', 'concurrency-constant', group.place, message, hint)
  }
  if (runsOneAtATime && shared.length === 0) {
    const message = `The train takes a concurrency group of ${workflow.file} to be the same on every prefix. ${effect}`
    yield finding('warning', 'concurrency-constant', {file: workflow.path}, message, hint)
  }
}
