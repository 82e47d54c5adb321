/** The wording for the run of a gate, and for the jobs and tests that failed in it. */
import type {FailedJob, GateStatus} from '../state/board.js'
import {code, link, listOf, nameOf, testCode} from './text.js'

const GATE_STATES: Record<GateStatus['state'], string> = {
  waiting: 'not started',
  running: 'running',
  rerunning: 'running again',
  green: 'passed',
  red: 'failed',
  incomplete: 'gave no result',
  unaffected: 'not needed for this change'
}

export const testList = (ids: readonly string[], most = 3): string =>
  listOf(
    ids.map(id => testCode(id, 120)),
    most
  )

/** One cell of a table. */
export function gateCell({state, url, cases, failure, batch}: GateStatus): string {
  if (batch) return `${link(batch.isGreen ? 'passed' : 'running', batch.url)} in one batch with ${nameOf(batch.id)}`
  const failed = cases.length > 0 ? testList(cases) : listOf(failure?.jobs.map(({job}) => code(job, 120)) ?? [])
  const cell = link(GATE_STATES[state], url)
  if (failure && state === 'running') return `${cell}, and a job has failed${failed && `: ${failed}`}`
  if (failure && state === 'rerunning')
    return `${cell} after ${link('a failure', failure.url)}${failed && `: ${failed}`}`
  return `${cell}${failed && `: ${failed}`}`
}

/** A job with its matrix leg and its step. Of its tests, only those are named that `known` lacks. */
export function describeJob({job, step, tests, isFromLog}: FailedJob, known: readonly string[] = []): string {
  const others = tests.filter(id => !known.includes(id))
  const source = isFromLog ? "Failed tests, as read from the job's log" : 'Failed tests'
  const where = `The job ${code(job, 120)} failed${step ? ` at the step ${code(step, 120)}` : ''}.`
  return others.length > 0 ? `${where} ${source}: ${testList(others, 5)}.` : where
}
