/** Tells from a workflow's file whether the train's branch or draft starts it. */
import type {Problem} from '../../../errors.js'
import {pathMatcher} from '../../../policy/patterns.js'
import type {ChecksGate} from '../../../policy/policy.js'
import {firesOn} from '../../../workflow/filters.js'
import {importPaths} from '../../../workflow/import-paths.js'
import type {Trigger, Workflow} from '../../../workflow/parse.js'
import {CHECKS_PART, prefixFolder} from '../../names.js'
import {wantedBy} from './wanted.js'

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
  if (paths) return files.some(pathMatcher(importPaths(paths, 'wide') ?? []))
  return !ignored || !files.every(pathMatcher(importPaths(ignored, 'narrow') ?? [], 'narrow'))
}

/** The workflow files that a gate names, and whose filters of branches keep them from starting for this base's train. */
export async function branchFilterProblems(
  gate: ChecksGate,
  base: string,
  read: (file: string) => Promise<Workflow>
): Promise<Problem[]> {
  const occasion = {via: gate.via, target: base, branch: `${prefixFolder(base)}pr-1-${CHECKS_PART}-0123456789ab`}
  const what =
    gate.via === 'branch' ? `the push of a branch under ${prefixFolder(base)}` : `a new pull request into ${base}`
  const problems: Problem[] = []
  for (const {name} of wantedBy(gate).filter(({kind}) => kind === 'workflow')) {
    const workflow = await read(name)
    const message = `The gate "${gate.name}" waits for ${name}, which does not start for ${what}.`
    // A file that is missing or invalid is reported as such.
    if (workflow.hasRequiredKeys && triggersFor(workflow, occasion).length === 0)
      problems.push({code: 'workflow-no-trigger', message, hint: 'Widen the "branches" or "types" of its trigger.'})
  }
  return problems
}
