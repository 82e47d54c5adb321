/** Checks that the checks which a `checks` gate waits for can ever be reported, and that the train will notice them. */
import {needsAppToken, wrongToken} from '../../../github/gates/checks/checks-gate.js'
import {withRequired} from '../../../github/gates/checks/required.js'
import {triggersFor} from '../../../github/gates/checks/triggers.js'
import {jobsReporting, wantedBy, type Wanted} from '../../../github/gates/checks/wanted.js'
import {CHECKS_PART, prefixFolder, STATUS_CONTEXT} from '../../../github/names.js'
import {TrainError} from '../../../errors.js'
import {gatesOfKind, POLICY_PATH, type ChecksGate, type Policy} from '../../../policy/policy.js'
import {stepsOf, type Workflow} from '../../../workflow/parse.js'
import type {Checkout} from '../../analysis/checkout.js'
import {finding, quote, quoteAll, type Finding} from '../../analysis/diagnostic.js'
import {trainActionOf, type Installation} from '../../analysis/installation.js'

const POLICY = {file: POLICY_PATH}

/** The workflows that have a job of that name, and those of them that the train's branch or draft starts. */
function sourcesOf(checkout: Checkout, {via}: ChecksGate, wanted: Wanted): {all: Workflow[]; started: Workflow[]} {
  const {base} = checkout.facts
  const occasion = {via, target: base, branch: `${prefixFolder(base)}pr-1-${CHECKS_PART}-0123456789ab`}
  const all = checkout.workflows.filter(
    each => !stepsOf(each).some(trainActionOf) && jobsReporting(each, wanted).length > 0
  )
  return {all, started: all.filter(workflow => triggersFor(workflow, occasion).length > 0)}
}

function* checkToken(gate: ChecksGate, fromActions: Wanted[], {workflow}: Installation): Generator<Finding> {
  const isJobToken = (token = ''): boolean => !token || /github\.token|secrets\.GITHUB_TOKEN/i.test(token)
  const starts = stepsOf(workflow).filter(step =>
    ['build-train', 'verdict', 'tick'].includes(trainActionOf(step) ?? '')
  )
  const lacksApp = starts.some(step => step.with['record-only'] !== 'true' && isJobToken(step.with.token))
  // A job's name alone leaves a doubt, since another CI may report a check of the same name.
  const level = needsAppToken(gate) ? 'error' : 'warning'
  if (lacksApp && (level === 'error' || fromActions.length > 0)) yield {level, ...wrongToken(gate), file: workflow.path}
}

function* checkPolling(gate: ChecksGate, foreign: Wanted[], {workflow}: Installation): Generator<Finding> {
  if (!stepsOf(workflow).some(step => trainActionOf(step) && /^0[smh]?$/.test(step.with.wait ?? ''))) return
  const place = workflow.at('jobs')
  if (foreign.length > 0) {
    const message = `With "wait: 0" the train does not poll, and a check from outside Actions wakes nothing. So it sees ${quoteAll(foreign.map(({name}) => name))} only at the next event, or up to an hour late.`
    yield finding('warning', 'wake-missing', place, message, 'Remove "wait" from the step.')
  } else {
    const message = `With "wait: 0" the gate ${quote(gate.name)} is judged when a whole workflow ends. A failed job, or a check that never appears, is not noticed sooner.`
    yield finding('note', 'not-polled', place, message, 'Nothing, or remove "wait" to spend runner minutes on polling.')
  }
}

function* checkNamed(checkout: Checkout, gate: ChecksGate, installed: Installation | undefined): Generator<Finding> {
  const sources = wantedBy(gate).map(wanted => ({wanted, ...sourcesOf(checkout, gate, wanted)}))
  for (const {wanted, all} of sources.filter(({all, started}) => all.length > 0 && started.length === 0)) {
    const occasion =
      gate.via === 'branch'
        ? 'the push of a branch under train-prefix/'
        : `a new pull request into ${checkout.facts.base}`
    const message = `The gate ${quote(gate.name)} waits for ${quote(wanted.name)}, but ${quoteAll(all.map(({file}) => file))} does not start for ${occasion}.`
    const hint =
      gate.via === 'branch'
        ? 'Set "via: pull-request", or widen its "push" trigger.'
        : 'Widen its trigger, or put the check under "may-fail".'
    yield finding(
      wanted.kind === 'workflow' ? 'error' : 'warning',
      'check-not-started',
      all[0]?.at('on') ?? POLICY,
      message,
      hint
    )
  }
  const foreign = sources.flatMap(({wanted, all}) => (all.length === 0 && wanted.kind !== 'workflow' ? wanted : []))
  if (foreign.length > 0) {
    const message = `No workflow has a job called ${quoteAll(foreign.map(({name}) => name))}, so another CI must report that, and doctor cannot see it.`
    const hint = `Check the spelling, and that it builds ${gate.via === 'branch' ? 'branches under train-prefix/' : 'draft pull requests'}.`
    yield finding('unchecked', 'check-elsewhere', POLICY, message, hint)
  }
  if (!installed) return
  yield* checkToken(
    gate,
    sources.flatMap(({wanted, all}) => (all.length > 0 ? wanted : [])),
    installed
  )
  yield* checkPolling(gate, foreign, installed)
}

/** `required` are the names of the base's required checks, if they are known. */
export function* checkChecksGates(
  checkout: Checkout,
  policy: Policy,
  installed: Installation | undefined,
  required?: readonly string[]
): Generator<Finding> {
  const rules = [...new Set(required)].filter(name => name.toLowerCase() !== STATUS_CONTEXT).map(name => ({name}))
  for (const gate of gatesOfKind(policy.gates, 'checks')) {
    try {
      const isFilled = gate.checks === 'required' && required !== undefined
      yield* checkNamed(checkout, isFilled ? withRequired(gate, rules, checkout.facts.base) : gate, installed)
    } catch (error) {
      if (!(error instanceof TrainError)) throw error
      yield* error.problems.map((problem): Finding => ({level: 'error', ...problem, ...POLICY}))
    }
  }
}
