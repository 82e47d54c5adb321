/** Finds the changes to the policy that may put right a run which its reports kept from being green. */
import {matchesName} from '../policy/patterns.js'
import type {Gate} from '../policy/policy.js'
import type {JobsObservation} from './evidence.js'
import type {Hint, IncompleteReason} from './model.js'
import {caseId, mayFail, retriedIds, type ReportResult} from './reports.js'

const hint = (code: Hint['code'], detail: string | undefined): Hint[] =>
  detail === undefined ? [] : [{code, detail: caseId(detail)}]

function unmarkedRetry(gate: Gate, {jobs}: JobsObservation, reports: ReportResult[]): string | undefined {
  // The key would change nothing for a red job.
  if (jobs.some(({name, outcome}) => outcome === 'failure' && !mayFail(gate, name))) return undefined
  return reports.flatMap(report => [...retriedIds(report)])[0]
}

/** An artifact that blocks, and that a `may-fail` job may have uploaded. */
function untiedArtifact(gate: Gate, observation: JobsObservation, reports: ReportResult[]): string | undefined {
  const ran = observation.jobs.filter(({outcome}) => outcome !== 'skipped').map(({name}) => name)
  return reports.find(
    ({verdict, jobs = ran}) => (verdict === 'red' || verdict === 'unreadable') && jobs.some(job => mayFail(gate, job))
  )?.artifact
}

function gapHints({jobs, artifacts}: JobsObservation, {code, detail = ''}: IncompleteReason): Hint[] {
  if (!artifacts || !['record-missing', 'record-empty', 'test-missing'].includes(code)) return []
  const isPattern = code !== 'test-missing' && artifacts.required.includes(detail)
  const leftOut = artifacts.leftOut.find(name => !isPattern || matchesName(detail, name))
  if (leftOut !== undefined) return hint('may-fail-artifact', leftOut)
  const mayBeOptional =
    code === 'record-empty' ? artifacts.required.length > 1 : jobs.some(({outcome}) => outcome !== 'success')
  return isPattern && mayBeOptional ? hint('optional-artifact', detail) : []
}

/** What points to a mistake in the setup of the CI, rather than in the entry. */
function setupHints(gate: Gate, {jobs, gap: runProblem}: JobsObservation, {code, detail}: IncompleteReason): Hint[] {
  if (code === 'job-skipped' && jobs.some(({name, skip}) => name === detail && skip === 'unusual'))
    return hint('check-skipped', detail)
  const isSilent =
    gate.kind === 'checks' && jobs.every(({gap, outcome}) => gap === 'job-missing' || outcome === 'skipped')
  return code === 'job-missing' && isSilent && !runProblem ? hint('ci-silent', detail) : []
}

/** `reports` have the gate's excuses applied. */
export function hintsFor(
  gate: Gate,
  observation: JobsObservation,
  reports: ReportResult[],
  gap?: IncompleteReason
): Hint[] | undefined {
  const hints = [
    ...hint('unmarked-retries', unmarkedRetry(gate, observation, reports)),
    ...hint('untied-artifact', untiedArtifact(gate, observation, reports)),
    ...(gap ? [...gapHints(observation, gap), ...setupHints(gate, observation, gap)] : [])
  ]
  return hints.length > 0 ? hints : undefined
}
