/** Recognizes the steps of a workflow that run the train, and the base that each is for. */
import {stepsOf, type Step, type Workflow} from './parse.js'

/** Which of the train's actions a step runs. `tick` is the composite one. */
export function trainActionOf({uses = ''}: Step): string | undefined {
  const action = /^(?:\.|[^/]+\/[^/]+)\/actions\/(build-train|verdict|land)(?:@|$)/.exec(uses)?.[1]
  return action ?? (/^[^/]+\/merge-train@/.test(uses) ? 'tick' : undefined)
}

/** Empty if the step has none. */
export const baseInputOf = (step: Step): string => (step.with.base ?? '').trim().replace(/^refs\/heads\//, '')

/** The `base` inputs of a workflow's train steps, each once. */
export function baseInputsOf(workflow: Workflow): string[] {
  return [...new Set(stepsOf(workflow).filter(trainActionOf).map(baseInputOf))]
}
