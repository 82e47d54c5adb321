/** Reads the checks that have ended while others of their attempt go on. */
import type {JobResult, JobsSoFar, SoFar} from '../../../train/evidence.js'
import {unlessPutOff} from '../../api/quota.js'
import type {DriverContext} from '../driver.js'
import {isProvisional} from '../workflow-gate.js'
import {readRun, type RunReading} from './actions-runs.js'
import type {Check} from './commit-checks.js'
import {resultOf} from './observation.js'
import type {Survey} from './survey.js'

/** Also the jobs that the gate does not name. A named one may need them, and appears only once they have ended. */
function passesOf({seen, checks, runs}: Survey): JobResult[] {
  const isOwn = (check: Check): boolean => (check.run ? runs.includes(check.run) : checks.includes(check))
  return seen.checks.filter(check => check.outcome === 'success' && isOwn(check)).map(resultOf)
}

/**
 * `failures` are the gate's checks that have failed. A workflow run is read when it has a new one.
 * `mayBeDiscarded` says whether the CI may have tested other content than the attempt's.
 */
export async function readSoFar(
  survey: Survey,
  failures: readonly Check[],
  mayBeDiscarded: () => Promise<boolean>,
  context: DriverContext
): Promise<SoFar> {
  const {watch} = context.poller
  const passed = passesOf(survey)
  const names = failures.map(({name}) => name)
  if (names.length === 0) {
    // Whoever reports a check can take a failure back, and can then fail it again.
    watch.noteFailuresRead(survey.attempt, [])
    return {ended: {kind: 'jobs', jobs: passed, reports: []}}
  }
  if (!watch.hasNewFailure(survey, names)) return {passed}
  const readings: RunReading[] = []
  for (const run of survey.runs.filter(each => failures.some(check => check.run === each))) {
    const reading = await readRun(survey, run, context, {isEarly: true}).catch(unlessPutOff)
    if (typeof reading !== 'object' || !reading.failed) return {passed}
    readings.push(reading)
  }
  const ended: JobsSoFar = {
    kind: 'jobs',
    jobs: [
      ...passed,
      ...failures.filter(({run}) => !run).map(resultOf),
      ...readings.flatMap(({observation}) => observation.jobs.filter(({outcome}) => outcome === 'failure'))
    ],
    reports: readings.flatMap(({observation}) => observation.reports),
    isProvisional:
      readings.some(({workflow, observation}) => isProvisional(survey.gate, workflow, observation)) ||
      (await mayBeDiscarded())
  }
  watch.noteFailuresRead(survey.attempt, names)
  return {ended}
}
