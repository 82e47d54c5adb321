/** Works out the names under which jobs appear as checks, and which jobs a check's name stands for. */
import {matchesJob, matchesName} from '../../policy/patterns.js'
import {asWildcard, isFilled} from '../../workflow/expressions.js'
import {legsOf, type Leg} from '../../workflow/matrix.js'
import type {TracedJob} from './job-conditions.js'
import {ciReporting} from './other-tools.js'

/** Matrices multiply through called workflows. Past this many names, a job goes by a pattern instead. */
const NAMES_MAX = 1024

const callerNamesOf = ({caller}: TracedJob): string[] =>
  caller ? checkNamesOf(caller).map(name => `${name} / `) : ['']

function legsUnder(callers: string[], traced: TracedJob): Leg[] | undefined {
  // Without `github`, a name that shows the event gets a `*` there, and fits the run of any event.
  const {inputs = {}} = traced.contexts('pull')
  const legs = legsOf(traced.key, traced.job, {inputs})
  if (!legs || legs.length * callers.length > NAMES_MAX) return undefined
  return legs.flatMap(leg => callers.map(caller => ({...leg, name: caller + leg.name})))
}

/** A job's legs under their full names, if its matrix is written out. A name may have `*` in it. */
export const namedLegsOf = (traced: TracedJob): Leg[] | undefined => legsUnder(callerNamesOf(traced), traced)

export function checkNamesOf(traced: TracedJob): string[] {
  const {name = traced.key, strategy} = traced.job
  const own = asWildcard(name) + (strategy && isFilled(name) ? ' (*)' : '')
  const callers = callerNamesOf(traced)
  return legsUnder(callers, traced)?.map(leg => leg.name) ?? callers.map(caller => caller + own)
}

/**
 * Returns a search for the jobs that report a check, or that match a pattern of the policy. A name that only a run
 * knows in full matches only if no other does.
 */
export function reportersAmong(jobs: TracedJob[]): (check: string) => TracedJob[] {
  const named = jobs.map(job => ({job, names: checkNamesOf(job)}))
  const having = (test: (name: string) => boolean): TracedJob[] =>
    named.filter(({names}) => names.some(test)).map(({job}) => job)
  return check => {
    const sure = having(name => matchesJob(check, name) || (!name.includes('*') && check.startsWith(`${name} / `)))
    return sure.length > 0 || ciReporting(check)
      ? sure
      : having(name => matchesName(name, check) || matchesName(`${name} / *`, check))
  }
}
