/** Says which checks a gate asks for, and which jobs of a workflow may report them. */
import {matchesJob} from '../../../policy/patterns.js'
import type {ChecksGate} from '../../../policy/policy.js'
import {mayFail} from '../../../train/reports.js'
import type {Job, Workflow} from '../../../workflow/parse.js'
import type {Check} from './commit-checks.js'

export const ACTIONS_APP_ID = 15_368

/** One item of a gate's `checks`. A `workflow` is all the jobs of that file, and a `required` name is taken literally. */
export interface Wanted {
  kind: 'pattern' | 'workflow' | 'required'
  name: string
  appId?: number
}

/** What is under `may-fail` is not even awaited. */
export function wantedBy(gate: ChecksGate): Wanted[] {
  const all =
    gate.checks === 'required'
      ? (gate.required ?? []).map((check): Wanted => ({kind: 'required', ...check}))
      : gate.checks.map((name): Wanted => {
          const [, file] = /^(?:(?:\.\/)?\.github\/workflows\/)?([^/*]+\.ya?ml)$/.exec(name) ?? []
          return file ? {kind: 'workflow', name: file} : {kind: 'pattern', name}
        })
  return all.filter(({kind, name}) => kind === 'workflow' || !mayFail(gate, name))
}

/** A name with its expressions as wildcards. */
export const asGlob = (name: string): string => name.replace(/\$\{\{.*?\}\}/gs, '*')

/** Whether a skipped job stands for one of this name. GitHub lists a skipped matrix or call once, unexpanded. */
export const standsFor = (skipped: string, name: string): boolean => matchesJob(asGlob(skipped), name)

type Named = Pick<Check, 'name' | 'run' | 'appId' | 'creator'> & {outcome: string}

/** `appId` of a status is that of the App that set it. It is undefined for a person, and for an App that hides its id. */
export function isWanted({kind, name, appId}: Wanted, check: Named): boolean {
  if (kind === 'workflow') return check.run?.workflow === name
  const isHiddenApp = check.appId === undefined && check.creator?.endsWith('[bot]') === true
  if (appId !== undefined && check.appId !== appId && !(isHiddenApp && appId !== ACTIONS_APP_ID)) return false
  if (check.run && check.outcome === 'skipped' && hasWords(check.name) && standsFor(check.name, name)) return true
  // GitHub ignores the case of a status's name.
  const fold = (text: string): string => (check.creator === undefined ? text : text.toLowerCase())
  return kind === 'required' ? fold(name) === fold(check.name) : matchesJob(fold(name), fold(check.name))
}

/** A name that is all expressions could be any check's, so nothing is concluded from it. */
const hasWords = (name: string): boolean => /[\p{L}\p{N}]/u.test(asGlob(name))

/** Whether some name fits both patterns. */
function overlap(one: string, other: string): boolean {
  if (!one.includes('*') || !other.includes('*')) return matchesJob(one, other) || matchesJob(other, one)
  const [a, b] = [one.split('*'), other.split('*')]
  const [startA = '', startB = '', endA = '', endB = ''] = [a[0], b[0], a.at(-1), b.at(-1)]
  return (startA.startsWith(startB) || startB.startsWith(startA)) && (endA.endsWith(endB) || endB.endsWith(endA))
}

/** The jobs of a workflow that may report a wanted check, by key. */
export function jobsReporting(workflow: Workflow, {kind, name, appId = ACTIONS_APP_ID}: Wanted): [string, Job][] {
  const jobs = Object.entries(workflow.jobs)
  if (kind === 'workflow') return workflow.file === name ? jobs : []
  if (appId !== ACTIONS_APP_ID) return []
  return jobs.filter(([key, job]) => hasWords(job.name ?? key) && overlap(asGlob(job.name ?? key), name))
}

/** The jobs of a workflow that GitHub may list under this name. */
export function definitionsOf(workflow: Workflow, name: string): [string, Job][] {
  const jobs = Object.entries(workflow.jobs)
  const exact = jobs.filter(([key, job]) => (job.name ?? key) === name)
  const fitting = jobs.filter(([key, job]) => standsFor(job.name ?? key, name))
  const worded = fitting.filter(([key, job]) => hasWords(job.name ?? key))
  return [exact, worded].find(found => found.length > 0) ?? fitting
}

/** These keys, and those of all the jobs that they need, however indirectly. */
export function withNeeds(workflow: Workflow, keys: readonly string[]): Set<string> {
  const found = new Set(keys)
  for (const key of found) for (const need of workflow.jobs[key]?.needs ?? []) found.add(need)
  return found
}

export const testsForDraft = (condition = ''): boolean => /pull_request\.draft/.test(condition)
