/** Makes the jobs and steps that run only in GitHub's merge queue run on the train's prefixes too. */
import {isScalar, parseDocument} from 'yaml'
import {jobPublishes, publishes} from '../analysis/heuristics.js'
import type {RunConditions, TracedJob} from '../analysis/job-conditions.js'
import type {Path} from './edit-yaml.js'

const IN_QUEUE = /github\.event_name\s*==\s*'merge_group'/g
/** True for a draft, a push and a dispatch alike. */
const ON_PREFIX = "startsWith(github.head_ref || github.ref_name, 'train-prefix/')"

export interface QueueCondition {
  file: string
  path: Path
}

const callersOf = ({caller}: TracedJob): TracedJob[] => (caller ? [caller, ...callersOf(caller)] : [])

/** What publishes from the queue is left as it is, since a prefix may never land. */
export function queueConditionsOf(jobs: TracedJob[]): QueueCondition[] {
  const isQueueOnly = (traced: RunConditions, condition = ''): boolean =>
    condition.search(IN_QUEUE) >= 0 && !condition.includes('train-prefix/') && traced.runs('pull') === false
  const publishing = jobs.filter(job => jobPublishes(job, 'mergeGroup')).flatMap(job => [job, ...callersOf(job)])
  return [...new Set(jobs.flatMap(job => [job, ...callersOf(job)]))].flatMap(job => {
    const at = (...keys: Path): QueueCondition => ({file: job.workflow.path, path: ['jobs', job.key, ...keys, 'if']})
    const steps = job.steps.flatMap((each, index) =>
      isQueueOnly(each, each.step.if) && !publishes(each, 'mergeGroup') ? [at('steps', index)] : []
    )
    return isQueueOnly(job, job.job.if) && !publishing.includes(job) ? [at(), ...steps] : steps
  })
}

/** Undefined unless the condition, and nothing else, reads as widened afterwards. */
export function widenCondition(text: string, path: Path): string | undefined {
  const conditionIn = (source: string): unknown => parseDocument(source, {schema: 'core'}).getIn(path, true)
  const widened = (condition: string): string => condition.replace(IN_QUEUE, test => `(${test} || ${ON_PREFIX})`)
  const before = conditionIn(text)
  if (!isScalar(before) || !before.range) return undefined
  if (String(before.value).includes(ON_PREFIX)) return text
  const [start, end] = before.range
  const result = text.slice(0, start) + widened(text.slice(start, end)) + text.slice(end)
  const after = conditionIn(result)
  return isScalar(after) && after.value === widened(String(before.value)) ? result : undefined
}
