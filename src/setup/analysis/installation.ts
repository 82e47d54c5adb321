/** Finds the workflow that runs the train in a checkout, and reads how it is set up. */
import type {Checkout} from './checkout.js'
import {pullTrigger} from './triggers.js'
import {usesAction} from './heuristics.js'
import {CONTROLLER_WORKFLOW, OWN_COPY} from '../templates/controller.js'
import {RUNNER_NAME} from '../templates/runner.js'
import {stepsOf, titleOf, type Step, type Workflow} from '../../workflow/parse.js'
import {trainActionOf} from '../../workflow/train-steps.js'
import {gateWorkflows} from '../../github/gates/drivers.js'
import {RUNNER_WORKFLOW, type Policy} from '../../policy/policy.js'

/** The train's workflow, as a repository has it. */
export interface Installation {
  workflow: Workflow
  uses: string
  /** The train lands with a token other than GITHUB_TOKEN. */
  app: boolean
  /** The base, where the workflow names one. */
  base?: string
}

export {trainActionOf}

export function installationOf(checkout: Checkout): Installation | undefined {
  const landing = (workflow: Workflow): Step | undefined =>
    stepsOf(workflow).find(step => ['land', 'tick'].includes(trainActionOf(step) ?? ''))
  const workflows = checkout.workflows.filter(landing)
  const workflow = workflows.find(({file}) => file === CONTROLLER_WORKFLOW) ?? workflows[0]
  const step = workflow && landing(workflow)
  if (!step?.uses || !workflow) return undefined
  const {token, base} = step.with
  return {
    workflow,
    uses: step.uses.startsWith('./') ? OWN_COPY : step.uses.replace('/actions/land@', '@'),
    app: token !== undefined && !/github\.token|secrets\.GITHUB_TOKEN/i.test(token),
    base: base && !base.includes('${{') ? base : undefined
  }
}

export const makesAppToken = (steps: Step[]): boolean =>
  steps.some(step => usesAction(step, 'actions/create-github-app-token'))

/**
 * The workflows whose end must wake the train: each that checks pull requests, since it may be a required check, and with
 * an App the gates' too. A run that GITHUB_TOKEN dispatched fires no `workflow_run`.
 */
export function triggeringWorkflows(checkout: Checkout, policy: Policy, app: boolean): string[] {
  const isCheck = (workflow: Workflow): boolean => pullTrigger(workflow, checkout.facts.base) !== undefined
  const checks = checkout.workflows.filter(each => isCheck(each) && !stepsOf(each).some(trainActionOf)).map(titleOf)
  const gates = gateWorkflows(policy.gates).flatMap(file => {
    const workflow = checkout.workflow(file)
    return workflow ? [titleOf(workflow)] : file === RUNNER_WORKFLOW ? [RUNNER_NAME] : []
  })
  return [...new Set([...checks, ...(app ? gates : [])])].sort()
}
