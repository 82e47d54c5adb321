/** Turns the chosen workflows and checks into the gates of a new policy. */
import {matchesJob} from '../../policy/patterns.js'
import {POLICY_PATH} from '../../policy/policy.js'
import {asWildcard} from '../../workflow/expressions.js'
import {importPaths} from '../../workflow/import-paths.js'
import type {Workflow} from '../../workflow/parse.js'
import {TRAIN_INPUTS} from '../../workflow/train-inputs.js'
import {checkNamesOf, reportersAmong} from '../analysis/check-names.js'
import type {Checkout} from '../analysis/checkout.js'
import {finding, quote, quoteAll, type Finding} from '../analysis/diagnostic.js'
import type {GateStart} from '../analysis/gate-coverage.js'
import {usesAction} from '../analysis/heuristics.js'
import {trace, type TracedJob} from '../analysis/job-conditions.js'
import {exemptionsOf, isObservable} from '../analysis/job-exemptions.js'
import {mayBeMainCi} from '../analysis/job-roles.js'
import {ciReporting, otherCiOf} from '../analysis/other-tools.js'
import {pullEventOf, pullTrigger} from '../analysis/triggers.js'
import type {Allowance, GateDraft} from '../templates/policy.js'
import {chooseStart} from './choose-start.js'
import {chooseWorkflows, type Choice, type Chosen} from './choose-workflows.js'

export interface GateOptions {
  /** The train acts as a GitHub App. */
  app?: boolean
  /** Dispatch every workflow, even with an App. */
  dispatch?: boolean
  /** The base's required checks, less the train's own. */
  required?: string[]
  /** The paths of the workflows that are switched off. */
  disabled?: string[]
}

export interface Suggestion {
  gates: GateDraft[]
  choice: Choice
  /** What a person should know about the choice. */
  findings: Finding[]
}

/** Only a file that can be nothing but a test report is taken. A wrong guess would keep the gate from being green. */
const REPORT_FILE = /^(.*junit.*\.xml|TEST-.*\.xml|.*\.trx)$/i
const QUEUEING_MINUTES = 15
/** Without a `timeout`, which would count queueing too, a slow run is sure to be given this long. */
const ASSURED_MINUTES = 180

/** Guesses a value for each input that a dispatch must send. */
function requiredInputs(workflow: Workflow): Record<string, string> {
  const inputs = Object.entries(workflow.on.workflow_dispatch?.inputs ?? {})
  const open = inputs.filter(
    ([name, input]) => input.required === 'true' && !input.default && !TRAIN_INPUTS.includes(name)
  )
  const byType: Record<string, string> = {boolean: 'false', number: '0'}
  return Object.fromEntries(
    open.map(([name, {options, type = ''}]) => [name, options?.[0] ?? byType[type] ?? 'merge-train'])
  )
}

function reportsOf(jobs: TracedJob[], start: GateStart): Pick<GateDraft, 'artifacts' | 'records'> {
  const uploads = jobs
    .flatMap(job => job.steps)
    .filter(
      each => usesAction(each.step, 'actions/upload-artifact') && each.runs(start) && each.step.with.archive !== 'false'
    )
    .map(({step}) => {
      const names = asWildcard(step.with.path ?? '')
        .split('\n')
        .filter(line => !line.trim().startsWith('!'))
        .map(line => line.trim().replace(/.*\//, ''))
      return {name: asWildcard(step.with.name ?? 'artifact'), files: names.filter(name => REPORT_FILE.test(name))}
    })
    .filter(({files}) => files.length > 0)
  return {
    artifacts: [...new Set(uploads.map(({name}) => name))],
    records: [...new Set(uploads.flatMap(({files}) => files.map(file => `**/${file}`)))]
  }
}

function gateName(file: string, taken: GateDraft[]): string {
  const stem =
    file
      .replace(/\.ya?ml$/, '')
      .replace(/[^\w-]+/g, '-')
      .replace(/^[_-]+/, '')
      .slice(0, 36) || 'ci'
  return taken.some(gate => gate.name === stem) ? `${stem}-${taken.length + 1}` : stem
}

/** An advisory job whose name would also cover a job that counts is only proposed. */
function advisoryAllowances({advisory, advisoryLegs = [], counted}: Chosen): Allowance[] {
  const names = counted.flatMap(job => [job.name, ...checkNamesOf(job)]).filter(name => !advisoryLegs.includes(name))
  return [...advisory, ...advisoryLegs].map(name => {
    const isProposed = names.some(other => matchesJob(name, other))
    return {key: 'may-fail', name, why: 'advisory: nothing that is required waits for it', isProposed}
  })
}

/** A skip that the train can compare with the entries' own runs is listed only if the job surely judges nothing. */
function exemptionAllowances(counted: TracedJob[], start: GateStart): Allowance[] {
  return exemptionsOf(counted, start)
    .filter(exemption => !isObservable(exemption) || (start === 'prefix' && !exemption.risky))
    .flatMap(({key, names, why, risky}) => names.map(name => ({key, name, why, isProposed: risky})))
}

function dispatchGate(checkout: Checkout, chosen: Chosen): Omit<GateDraft, 'name'> {
  const {workflow} = chosen
  const inputs = requiredInputs(workflow)
  const counted = trace(checkout, workflow, inputs).filter((_, index) => chosen.counted.includes(chosen.jobs[index]!))
  const trigger = pullTrigger(workflow, checkout.facts.base)
  const maySkipUnforeseen =
    counted.some(({job}) => job.uses) || exemptionsOf(counted).some(each => isObservable(each) && each.risky)
  return {
    workflow: workflow.file,
    inputs,
    // A workflow that runs only in GitHub's queue has no run on an entry's head to compare with.
    skips:
      maySkipUnforeseen && pullEventOf(workflow, checkout.facts.base) !== 'merge_group'
        ? 'as-on-pull-requests'
        : undefined,
    allowances: [...exemptionAllowances(counted, 'prefix'), ...advisoryAllowances(chosen)],
    onlyPaths: importPaths(trigger?.paths, 'wide'),
    pathsIgnore: importPaths(trigger?.['paths-ignore'], 'narrow')
  }
}

/** A summary job that may fail cannot stand for the jobs that it needs. */
const losesSummary = ({counted}: Chosen, start: GateStart): boolean =>
  exemptionsOf(counted, start).some(({cause}) => cause === 'sums-up')

/** A summary job's name keeps up with the workflow: a job that is added later counts only if the summary needs it. */
function checksGate(chosen: Chosen, start: GateStart, choice: Choice): Omit<GateDraft, 'name'> {
  const reportersOf = reportersAmong([...choice.chosen, ...choice.leftOut].flatMap(({jobs}) => jobs))
  const isOwnName = ({name}: TracedJob): boolean => !name.includes('*') && reportersOf(name).length === 1
  const {summaries, counted, workflow} = chosen
  const isBySummary = summaries.length > 0 && summaries.every(isOwnName) && !losesSummary(chosen, start)
  const awaited = new Set(summaries.flatMap(job => job.needed().map(({name}) => name)))
  const advisory = advisoryAllowances(chosen).filter(({name}) => !isBySummary || awaited.has(name))
  return {
    checks: isBySummary ? summaries.map(({name}) => name) : [workflow.file],
    via: start === 'draft' ? 'pull-request' : 'branch',
    allowances: [...exemptionAllowances(counted, start), ...advisory]
  }
}

function limitsOf(counted: TracedJob[], start: GateStart): Partial<GateDraft> {
  const longest = Math.max(0, ...counted.map(({job}) => Number(job['timeout-minutes']) || 0))
  return {
    ...reportsOf(counted, start),
    timeout: longest > ASSURED_MINUTES ? `${longest + QUEUEING_MINUTES}m` : undefined
  }
}

function requiredGate({chosen, pullChecks}: Choice): GateDraft {
  const ownChecks = pullChecks.map((name): Allowance => ({
    key: 'may-fail',
    name,
    why: 'checks the pull request itself'
  }))
  const counted = chosen.flatMap(each => each.counted)
  const allowances = [...chosen.flatMap(each => exemptionAllowances(each.counted, 'draft')), ...ownChecks]
  return {name: 'ci', checks: 'required', via: 'pull-request', allowances, ...limitsOf(counted, 'draft')}
}

/** Gates for what a CI other than Actions reports: its required checks, or else all of them if it must be the main CI. */
function externalGates(
  checkout: Checkout,
  {external, chosen, basis}: Choice,
  drafts: boolean
): [GateDraft[], Finding[]] {
  const via = drafts ? 'pull-request' : 'branch'
  // On a branch, only a CI reports. A service that looks at pull requests does not.
  const checks = external.filter(name => drafts || (ciReporting(name) && !/[/-]pr\b|pull.?request/i.test(name)))
  if (checks.length > 0) return [[{name: 'other-ci', checks, via}], []]
  if (basis === 'required checks' || chosen.some(each => mayBeMainCi(each.workflow, each.counted))) return [[], []]
  const known = otherCiOf(checkout).flatMap(({pattern, ...rest}) => (pattern ? [{...rest, pattern}] : []))
  const findings = known.map(({name, file, pattern}) => {
    const message = `No workflow seems to run the tests, so ${name} is a gate. The name of its checks, ${quote(pattern)}, is a guess.`
    const hint = `Compare "checks" in ${POLICY_PATH} with a pull request's${drafts ? '' : `, and see that ${name} builds branches`}.`
    return finding('warning', 'other-ci', {file}, message, hint)
  })
  return [known.map(({name, pattern}) => ({name: name.toLowerCase(), checks: [pattern], via})), findings]
}

function* guessesIn(gate: GateDraft, {workflow}: Chosen): Generator<Finding> {
  for (const [name, value] of Object.entries(gate.inputs ?? {})) {
    const message = `${workflow.file} requires the input ${quote(name)}, and ${quote(value)} is a guess.`
    const place = workflow.at('on', 'workflow_dispatch', 'inputs', name)
    yield finding('warning', 'input-guessed', place, message, `Check "inputs" of the gate ${quote(gate.name)}.`)
  }
  const blocking = gate.allowances?.filter(each => each.isProposed && each.why.startsWith('advisory')) ?? []
  if (blocking.length === 0) return
  const message = `${quoteAll(blocking.map(({name}) => name))} seems to be advisory, but will block landings: that name also matches a job that counts.`
  const hint = `Give the job a name of its own, and add that to "may-fail" of the gate ${quote(gate.name)}.`
  yield finding('warning', 'advisory-blocks', {file: workflow.path}, message, hint)
}

function notAGate({workflow, why}: Choice['leftOut'][number]): Finding {
  const hint = 'If it should judge entries, add a gate for it to the policy, and run init again.'
  return finding('note', 'not-a-gate', {file: workflow.path}, `${workflow.file} is no gate: it ${why}.`, hint)
}

export function suggestGates(checkout: Checkout, options: GateOptions = {}): Suggestion {
  const {app = false, dispatch = false, required = [], disabled = []} = options
  const drafts = app && !dispatch
  const choice = chooseWorkflows(checkout, drafts, required, disabled)
  const started = choice.chosen.map(each => [each, drafts ? chooseStart(each, checkout.facts.base) : 'prefix'] as const)
  const findings = choice.leftOut.map(notAGate)
  if (
    drafts &&
    choice.basis === 'required checks' &&
    started.every(([chosen, start]) => start === 'draft' && !losesSummary(chosen, start))
  )
    return {gates: [requiredGate(choice)], choice, findings}
  const gates: GateDraft[] = []
  for (const [chosen, start] of started) {
    const own = start === 'prefix' ? dispatchGate(checkout, chosen) : checksGate(chosen, start, choice)
    const gate = {name: gateName(chosen.workflow.file, gates), ...own, ...limitsOf(chosen.counted, start)}
    gates.push(gate)
    findings.push(...guessesIn(gate, chosen))
  }
  const [external, guesses] = externalGates(checkout, choice, drafts)
  for (const gate of external) gates.push({...gate, name: gateName(gate.name, gates)})
  return {gates, choice, findings: [...findings, ...guesses]}
}
