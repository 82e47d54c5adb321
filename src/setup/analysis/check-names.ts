/** Works out the names under which jobs appear as checks, and which jobs a check's name stands for. */
import {matchesJob, matchesName} from '../../policy/patterns.js'
import {asWildcard, isFilled} from '../../workflow/expressions.js'
import {legsOf, type Leg} from '../../workflow/matrix.js'
import type {TracedJob} from './job-conditions.js'
import {ciReporting} from './other-tools.js'

/** A job's legs under their full names, if its matrix is written out. A name may have `*` in it. */
export function namedLegsOf(traced: TracedJob): Leg[] | undefined {
  // Without `github`, a name that shows the event gets a `*` there, and fits the run of any event.
  const {inputs = {}} = traced.contexts('pull')
  return legsOf(traced.key, traced.job, {inputs})?.flatMap(leg =>
    underCaller(traced, leg.name).map(name => ({...leg, name}))
  )
}

function underCaller({caller}: TracedJob, name: string): string[] {
  return caller ? checkNamesOf(caller).map(outer => `${outer} / ${name}`) : [name]
}

export function checkNamesOf(traced: TracedJob): string[] {
  const {name = traced.key, strategy} = traced.job
  const own = asWildcard(name) + (strategy && isFilled(name) ? ' (*)' : '')
  return namedLegsOf(traced)?.map(leg => leg.name) ?? underCaller(traced, own)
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
