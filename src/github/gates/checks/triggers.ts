/** Tells from a workflow's file whether the train's branch or draft starts it. */
import {pathMatcher} from '../../../policy/patterns.js'
import type {ChecksGate} from '../../../policy/policy.js'
import {firesOn} from '../../../workflow/filters.js'
import type {Trigger, Workflow} from '../../../workflow/parse.js'

/** What the train does to start the CI. */
export interface Occasion {
  via: ChecksGate['via']
  branch: string
  /** The branch that the draft is to be merged into. */
  target: string
}

/** The triggers that fire for a draft, whatever files it changes. */
export function draftTriggers({on}: Workflow, target: string): Trigger[] {
  return [on.pull_request, on.pull_request_target].flatMap(trigger =>
    trigger && firesOn(trigger, target) && (trigger.types?.includes('opened') ?? true) ? trigger : []
  )
}

/** The triggers that fire, whatever files change. A draft's branch is pushed too. */
export function triggersFor(workflow: Workflow, {via, branch, target}: Occasion): Trigger[] {
  const {push} = workflow.on
  return [
    ...(via === 'pull-request' ? draftTriggers(workflow, target) : []),
    ...(push && firesOn(push, branch) ? [push] : [])
  ]
}

/** Where a pattern can be read in two ways, the workflow is taken to start. */
export function passesPaths({paths, 'paths-ignore': ignored}: Trigger, files: readonly string[]): boolean {
  if (paths) return files.some(pathMatcher(paths))
  return !ignored || !files.every(pathMatcher(ignored, 'narrow'))
}
