/** How often entries are defective, and how often a symptom comes from each of its possible causes. */
import type {History} from '../model.js'
import {experienceOf, shareOf} from './experience.js'
import {WHOLE_RUN, type Symptom} from './symptoms.js'

/** What is assumed before anything has been seen, and for how many observations that counts. All are tuned. */
const PRIOR = {
  defective: {rate: 0.06, weight: 30},
  /** A test that has never flaked does so. */
  firstFlake: {rate: 0.01, weight: 50},
  /** A step fails with no test to name. */
  stepFlake: {rate: 0.01, weight: 50},
  recurrence: {rate: 0.1, weight: 20},
  unnamedDefect: {rate: 0.5, weight: 4}
}
/** A cap on the defect rate, so that a run of ejections does not stop speculation altogether. */
const DEFECTIVE_MAX = 0.25
/** The share of defects in tests that show on any one known flaky test. */
const ON_FLAKY_TEST = 0.005
/** The chance that a test which has never flaked does so again on other content. */
const SECOND_FLAKE = 0.002
/** The share of defects that leave a run without a result, and the share of sound runs that end so. */
const INCOMPLETE = {defect: 0.05, flake: 0.05}
/** The share of the time in which an outage fails some job. It is taken to show in the ways that a defect does. */
const OUTAGE = 0.017

/** The observed rate, as if `weight` more had been seen at the prior's rate. It is never 0, so it may divide. */
function smoothed(hits: number, tries: number, {rate, weight}: {rate: number; weight: number}): number {
  return (hits + rate * weight) / (tries + weight)
}

export function defectRate({recent}: History): number {
  const {landed = 0, ejected = 0} = recent ?? {}
  return Math.min(DEFECTIVE_MAX, smoothed(ejected, landed + ejected, PRIOR.defective))
}

/** Probabilities for one symptom. For a test that has never flaked, they are those of any such test. */
export interface SymptomRates {
  /** That a defect shows as it. */
  defect: number
  /** That an outage is going on which shows as it. */
  outage: number
  /** That a run of sound content shows it. */
  flake: number
  /** The same, once it has shown on other content. */
  flakeElsewhere: number
  /** The same, once it has shown on this content. */
  flakeAgain: number
}

export function ratesOf({id, name, job, kind}: Symptom, gate: string, history: History): SymptomRates {
  const known = experienceOf(history.experience, gate)
  const recurs = smoothed(known.recurrences, known.reruns, PRIOR.recurrence)
  const rates = (defect: number, flake: number, flakeElsewhere = flake): SymptomRates => {
    return {defect, outage: OUTAGE * defect, flake, flakeElsewhere, flakeAgain: Math.min(1, recurs + flakeElsewhere)}
  }
  if (kind === 'incomplete') return {...rates(INCOMPLETE.defect, INCOMPLETE.flake), outage: OUTAGE}
  const unnamed = smoothed(known.unnamedCulprits, known.culprits, PRIOR.unnamedDefect)
  const flakes = known.flakes[id] ?? Number(history.flakyCases.has(name))
  if (kind === 'step') {
    const share = (job === WHOLE_RUN ? undefined : shareOf(known, [{job}])) || 1
    const prior = {...PRIOR.stepFlake, rate: PRIOR.stepFlake.rate * share}
    return rates(unnamed * share, smoothed(flakes, known.runs, prior))
  }
  if (flakes > 0) return rates(ON_FLAKY_TEST, flakes / (known.runs + PRIOR.firstFlake.weight))
  return rates(1 - unnamed, smoothed(known.firstFlakes, known.runs, PRIOR.firstFlake), SECOND_FLAKE)
}
