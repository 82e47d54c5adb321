/** Tells from a workflow's file which of its jobs no pull request can run, such as a deployment. */
import {isTrue, UNKNOWN} from './expressions.js'
import type {Workflow} from './parse.js'

const IGNORES_SKIPS = /\b(always|cancelled|failure)\s*\(/i

/** Only the event is taken as known, and that the ref is neither a branch nor a tag. */
function isFalseOnPulls(condition = ''): boolean {
  // An input that is not given would count as null, and a sample of a pull request's ref proves nothing of another.
  if (/github\s*\[|\binputs\b|refs\/pull/i.test(condition)) return false
  const read = [...condition.matchAll(/github\.([\w-]+)/gi)].map(([, name = '']) => [name.toLowerCase(), UNKNOWN])
  const github = {...(Object.fromEntries(read) as object), event_name: 'pull_request', ref: 'refs/pull/1/merge'}
  return isTrue(condition, {github}) === false
}

/** Whether every green run for a pull request skips the job, by its own `if` or with a job that it needs. */
export function isSkippedOnPulls(workflow: Workflow, key: string): boolean {
  if (workflow.on.pull_request_target) return false
  const keys = new Set([key])
  for (const each of keys) {
    const job = workflow.jobs[each]
    if (isFalseOnPulls(job?.if)) return true
    if (!IGNORES_SKIPS.test(job?.if ?? '')) for (const need of job?.needs ?? []) keys.add(need)
  }
  return false
}
