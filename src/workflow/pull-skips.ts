/** Tells from a workflow's file which of its jobs no pull request can run, and which run by the changed files alone. */
import {expressionsIn, isFilled, isTrue, UNKNOWN} from './expressions.js'
import type {Job, Workflow} from './parse.js'

const IGNORES_SKIPS = /\b(always|cancelled|failure)\s*\(/i
const CHANGED_FILE_TOOL = /^(dorny|step-security|tj-actions)\/(paths-filter|changed-files)@/i
/** A name in an expression that is no function's, with the properties after it. */
const REFERENCE = /(?<![\w.-])[a-z_][\w-]*(?:\.[\w*-]+)*(?![\w.*-]|\s*\()/gi
/** What is the same for every pull request into a base. */
const SAME_FOR_ALL =
  /^(true|false|null|needs\.[\w*-]+\.result|secrets\.[\w-]+|github\.(event_name|base_ref|token|repository(_owner)?))$/i

/** Only the event is taken as known, that the ref is neither a branch nor a tag, and that these jobs are skipped. */
function isFalseOnPulls(condition = '', skipped: readonly string[]): boolean {
  // An input that is not given would count as null, and a sample of a pull request's ref proves nothing of another.
  if (/github\s*\[|\binputs\b|refs\/pull/i.test(condition)) return false
  const read = [...condition.matchAll(/github\.([\w-]+)/gi)].map(([, name = '']) => [name.toLowerCase(), UNKNOWN])
  const github = {...(Object.fromEntries(read) as object), event_name: 'pull_request', ref: 'refs/pull/1/merge'}
  const needs = Object.fromEntries(skipped.map(key => [key, {result: 'skipped'}]))
  return isTrue(condition, {github, needs}) === false
}

/** Whether every green run for a pull request skips the job, by its own `if` or with a job that it needs. */
export function isSkippedOnPulls(workflow: Workflow, key: string): boolean {
  if (workflow.on.pull_request_target) return false
  const known = new Map<string, boolean>()
  const isSkipped = (each: string): boolean => {
    const job = workflow.jobs[each]
    if (!job || known.has(each)) return known.get(each) ?? false
    // Stored first, so that a cycle of `needs` ends.
    known.set(each, false)
    const skipped = (job.needs ?? []).filter(isSkipped)
    const result = (skipped.length > 0 && !IGNORES_SKIPS.test(job.if ?? '')) || isFalseOnPulls(job.if, skipped)
    known.set(each, result)
    return result
  }
  return isSkipped(key)
}

/** What these expressions read that may differ between two pull requests. */
function variablesIn(expressions: readonly string[]): string[] {
  const source = expressions
    .join(' ')
    .replace(/github\.ref(?=\s*[=!]=\s*'refs\/(heads|tags)\/)/gi, '')
    .replace(/'[^']*'/g, '')
  return (source.match(REFERENCE) ?? []).filter(name => !SAME_FOR_ALL.test(name))
}

const conditionOf = ({if: text = ''}: {if?: string}): string[] => (isFilled(text) ? [text] : expressionsIn(text))

function isToolOutput({steps}: Job, reference: string): boolean {
  const id = /^steps\.([\w-]+)\.outputs\./.exec(reference)?.[1]
  const step = id === undefined ? undefined : steps.find(each => each.id === id)
  if (!step || !CHANGED_FILE_TOOL.test(step.uses ?? '')) return false
  return variablesIn([...conditionOf(step), ...Object.values(step.with).flatMap(expressionsIn)]).length === 0
}

/** Whether a known changed-file tool decides if the job runs, and nothing else about the pull request has a say. */
export function goesByChangedFiles({jobs}: Workflow, key: string): boolean {
  const keys = new Set([key])
  for (const each of keys) for (const need of jobs[each]?.needs ?? []) keys.add(need)
  const isFromTool = (reference: string): boolean => {
    const [, source = '', output = ''] = /^needs\.([\w-]+)\.outputs\.([\w-]+)$/.exec(reference) ?? []
    const job = jobs[source]
    const read = variablesIn(expressionsIn(job?.outputs[output] ?? ''))
    return job !== undefined && read.length > 0 && read.every(each => isToolOutput(job, each))
  }
  const read = variablesIn([...keys].flatMap(each => conditionOf(jobs[each] ?? {})))
  return read.length > 0 && read.every(isFromTool)
}
