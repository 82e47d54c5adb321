/** Describes the failures of a run in terms that can be compared between runs, whether or not it has ended. */
import {digestOf, isNamedTest, ranCase} from '../coverage.js'
import {stepCaseId} from '../evidence.js'
import type {Attempt, JobFailure} from '../model.js'

/** Further failures of one run add little, and each costs time to weigh. */
const SYMPTOMS_MAX = {ofJob: 3, ofRun: 8}
/** Stands for the job where a run has only one, or where it is not known which failed. */
export const WHOLE_RUN = ''

/** One way in which a run failed. */
export interface Symptom {
  /** Short, and equal for like failures of one gate. */
  id: string
  /** A test's id, a log's signature, or a job and its step. */
  name: string
  job: string
  /**
   * `named`: a test or a signature, which two causes rarely share. `step`: only the job and step are known, so any
   * failure there looks the same. `incomplete`: the run gave no result.
   */
  kind: 'named' | 'step' | 'incomplete'
}

function symptom(job: string, name: string, kind: Symptom['kind']): Symptom {
  return {id: digestOf(`${job}\0${name}`), name, job, kind}
}

function symptomsOfJob({job, step, tests, signature}: JobFailure): Symptom[] {
  const names = tests.length > 0 ? tests.slice(0, SYMPTOMS_MAX.ofJob) : signature === undefined ? [] : [signature]
  return names.length > 0
    ? names.map(name => symptom(job, name, 'named'))
    : [symptom(job, stepCaseId(job, step), 'step')]
}

const INCOMPLETE = [symptom(WHOLE_RUN, 'incomplete', 'incomplete')]
const UNKNOWN = [symptom(WHOLE_RUN, 'failing', 'step')]
const NONE: Symptom[] = []
/** By the list that they were read from, which is replaced and never changed. */
const known = new WeakMap<object, Symptom[]>()

export function symptomsOf({state, jobs, cases, failedAtMs, revertOf}: Attempt): readonly Symptom[] {
  // A revert is an odd diff, which can fail just for being one.
  if (state === 'green' || state === 'forgiven' || revertOf !== undefined) return NONE
  const source = jobs?.failed.length ? jobs.failed : cases
  if (source.length === 0)
    return state === 'incomplete' ? INCOMPLETE : state === 'pending' && failedAtMs !== undefined ? UNKNOWN : NONE
  let symptoms = known.get(source)
  if (!symptoms) {
    const all = jobs?.failed.length
      ? jobs.failed.flatMap(symptomsOfJob)
      : cases.map(each => symptom(WHOLE_RUN, each.id, isNamedTest(each) ? 'named' : 'step'))
    known.set(source, (symptoms = all.slice(0, SYMPTOMS_MAX.ofRun)))
  }
  return symptoms
}

/** Whether the run has got past the place of the symptom without showing it. */
export function hasPassed(attempt: Attempt, {job, name, kind}: Symptom): boolean {
  const {state, jobs, cases} = attempt
  if (jobs?.passed.some(passed => passed.job === job)) return true
  if (state === 'green') {
    const id = job === WHOLE_RUN ? name : job
    return kind === 'incomplete' || id === UNKNOWN[0]?.name || ranCase(attempt, {id}) !== false
  }
  // The job ran its tests, and others failed.
  const isWhole = job === WHOLE_RUN && state === 'red' && cases.every(isNamedTest)
  const tests = isWhole ? cases.map(({id}) => id) : (jobs?.failed.find(failed => failed.job === job)?.tests ?? [])
  return kind === 'named' && tests.length > 0 && tests.length <= SYMPTOMS_MAX.ofJob && !tests.includes(name)
}
