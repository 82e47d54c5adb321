/** Checks what the gates leave out: the main CI, required checks and other CI systems. Also names other merge queues. */
import {matchesJob} from '../../../policy/patterns.js'
import {gatesOfKind, POLICY_PATH, type Policy} from '../../../policy/policy.js'
import {reportersAmong} from '../../analysis/check-names.js'
import type {Checkout} from '../../analysis/checkout.js'
import {finding, quoteAll, type Finding} from '../../analysis/diagnostic.js'
import {coverageOf, externalChecksOf, pullWorkflowsOf, type GateWorkflow} from '../../analysis/gate-coverage.js'
import {trainActionOf} from '../../analysis/installation.js'
import {rootOf, trace, type TracedJob} from '../../analysis/job-conditions.js'
import {isAboutPull, isPullCheckName, isSummary, judgesCode, mayBeMainCi} from '../../analysis/job-roles.js'
import {ciReporting, otherCiOf, otherQueuesOf} from '../../analysis/other-tools.js'
import {firesOn, firesOnAnyBranch, pullTrigger} from '../../analysis/triggers.js'
import {stepsOf, type Workflow} from '../../../workflow/parse.js'

const PULL_EVENTS = ['pull_request', 'pull_request_target', 'merge_group']

interface Coverage {
  workflows: GateWorkflow[]
  /** The checks that gates name, and that no workflow reports. */
  external: string[]
  /** What some gate covers is not known: its required checks could not be read, or its workflow is missing. */
  isOpen: boolean
  /** Some gate seems to run the tests, or may. */
  hasTests: boolean
  /** One does so for more than the few files that a `paths` filter names. */
  hasWideTests: boolean
}

const isNarrow = ({facts}: Checkout, workflow: Workflow): boolean =>
  pullTrigger(workflow, facts.base)?.paths !== undefined

function coverageOfAll(checkout: Checkout, {gates}: Policy, required?: string[]): Coverage {
  const workflows = gates.flatMap(gate => coverageOf(checkout, gate, required))
  const lists = gatesOfKind(gates, 'checks').map(({checks}) => (checks === 'required' ? required : checks))
  const external = externalChecksOf(
    checkout,
    lists.flatMap(names => names ?? [])
  ).filter(name => !isPullCheckName(name))
  const isMisnamed = gatesOfKind(gates, 'workflow').some(({workflow}) => !checkout.workflow(workflow))
  const isOpen = isMisnamed || lists.includes(undefined)
  const isUnseen = isOpen || external.length > 0 || gates.some(({kind}) => kind === 'command')
  const mains = workflows.filter(({workflow, counted}) =>
    mayBeMainCi(
      workflow,
      counted.filter(job => job.runsBeforeMerge())
    )
  )
  const hasWideTests = isUnseen || mains.some(({workflow}) => !isNarrow(checkout, workflow))
  return {workflows, external, isOpen, hasTests: isUnseen || mains.length > 0, hasWideTests}
}

function* mainCiLeftOut(checkout: Checkout, coverage: Coverage, isEnforced: boolean): Generator<Finding> {
  const {workflows, isOpen} = coverage
  for (const workflow of checkout.workflows) {
    const {on, file} = workflow
    const isWide = pullTrigger(workflow, checkout.facts.base) !== undefined && !isNarrow(checkout, workflow)
    const hasTests = isWide ? coverage.hasWideTests : coverage.hasTests
    const isGate = workflows.some(each => each.workflow === workflow)
    if (isGate || isOpen || stepsOf(workflow).some(trainActionOf)) continue
    // Where the required checks are known, they say better than a trigger what must pass.
    const isQueued = !isEnforced && firesOn(on.merge_group, checkout.facts.base)
    const mayMatter = isQueued || (!hasTests && (PULL_EVENTS.some(event => on[event]) || firesOnAnyBranch(on.push)))
    const jobs = mayMatter ? trace(checkout, workflow) : []
    if (!mayBeMainCi(workflow, jobs) && !(isQueued && jobs.some(judgesCode))) continue
    const evidence = isQueued ? "runs in GitHub's merge queue" : 'may be the main CI'
    const effect = hasTests
      ? 'Entries land without it.'
      : 'No gate seems to run the tests, so entries would land untested.'
    const hint = `Add a gate for it to ${POLICY_PATH}, and run init again.`
    yield finding(
      hasTests ? 'warning' : 'error',
      'main-ci-left-out',
      {file: workflow.path},
      `${file} ${evidence}, and is no gate. ${effect}`,
      hint
    )
  }
}

function* otherCi(checkout: Checkout, {external, isOpen, hasTests}: Coverage): Generator<Finding> {
  for (const {name, file, pattern = 'NAME'} of otherCiOf(checkout)) {
    // A check that no known system is behind may be this one's.
    if (isOpen || external.some(check => (ciReporting(check)?.name ?? name) === name)) continue
    const effect = hasTests
      ? 'It does not judge a prefix.'
      : 'It may be the main CI, since no gate seems to run the tests.'
    const hint = `If it is in use and should judge entries, add a gate with "checks: ['${pattern}']".`
    yield finding(
      hasTests ? 'warning' : 'error',
      'other-ci',
      {file},
      `${name} is set up here, and is no gate. ${effect}`,
      hint
    )
  }
}

function* requiredLeftOut(
  checkout: Checkout,
  coverage: Coverage,
  policy: Policy,
  required: string[]
): Generator<Finding> {
  if (gatesOfKind(policy.gates, 'checks').some(({checks}) => checks === 'required')) return
  const reportersOf = reportersAmong(pullWorkflowsOf(checkout).flatMap(({jobs}) => jobs))
  const counted = coverage.workflows.flatMap(each => each.counted)
  const isCounted = (job: TracedJob): boolean =>
    counted.some(other =>
      [other, rootOf(other)].some(each => each.workflow.path === job.workflow.path && each.name === job.name)
    )
  const isSummedUp = (job: TracedJob): boolean => isSummary(job) && job.needed().some(isCounted)
  const missing = required.filter(check => {
    const jobs = reportersOf(check)
    if (jobs.length > 0) return !jobs.some(job => isCounted(job) || isAboutPull(job) || isSummedUp(job))
    return !isPullCheckName(check) && !coverage.external.some(pattern => matchesJob(pattern, check))
  })
  if (missing.length === 0) return
  const message = `${checkout.facts.base} requires ${quoteAll(missing)}, which no gate covers. It judges each pull request alone, and never a prefix.`
  const hint = 'If it tests the code, add a gate for it, or take it off "may-fail".'
  yield finding('warning', 'required-not-gated', {file: POLICY_PATH}, message, hint)
}

/** `required` are the base's required checks less the train's own, if they could be read. */
export function* checkCoverage(checkout: Checkout, policy: Policy, required?: string[]): Generator<Finding> {
  const coverage = coverageOfAll(checkout, policy, required)
  yield* mainCiLeftOut(checkout, coverage, Boolean(required?.length))
  yield* otherCi(checkout, coverage)
  if (required) yield* requiredLeftOut(checkout, coverage, policy, required)
  for (const {name, file} of otherQueuesOf(checkout)) {
    const message = `${name} is set up here. What it merges lands past the train, and voids the train's runs.`
    const hint = 'Turn it off once the train has landed something. See docs/getting-started.md.'
    yield finding('warning', 'other-queue', {file}, message, hint)
  }
}
