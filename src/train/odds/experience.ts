/**
 * What the train has learned of each gate from its own runs: how long its jobs take, and how it flakes. Content that has
 * landed is taken to be sound, so every failure on it was a flake. Only the planner reads this.
 */
import {z} from 'zod'
import {endOf, isGreen} from '../attempts.js'
import type {Attempt} from '../model.js'
import {symptomsOf} from './symptoms.js'

/** After this many runs all counts are halved, so that old habits fade. */
const RUNS_MAX = 1000
const KEPT = {flakes: 100, jobs: 50}
/** The weight of the latest time in a moving average. */
const LATEST_WEIGHT = 0.1

const gateExperienceSchema = z.object({
  /** First runs of sound content. One that was cut short counts for the share of its jobs that ended. */
  runs: z.number(),
  /** By symptom id: in how many of those runs it showed. */
  flakes: z.record(z.string(), z.number()),
  /** How many of those were of a test that had not flaked before. */
  firstFlakes: z.number(),
  /** Reruns of sound content after a flake, and how many of them showed it again. */
  reruns: z.number(),
  recurrences: z.number(),
  /** Ejected entries, and how many of them failed with no test or signature to name the failure. */
  culprits: z.number(),
  unnamedCulprits: z.number(),
  /** The usual times of a green run, and of its jobs by name. */
  runMs: z.number().optional(),
  jobs: z.array(z.object({job: z.string(), ms: z.number()})).readonly()
})
export type GateExperience = z.infer<typeof gateExperienceSchema>

/** By gate name. */
export const experienceSchema = z.array(gateExperienceSchema.extend({gate: z.string()})).readonly()
export type Experience = z.infer<typeof experienceSchema>

const NO_EXPERIENCE: GateExperience = {
  ...{runs: 0, flakes: {}, firstFlakes: 0, reruns: 0, recurrences: 0},
  ...{culprits: 0, unnamedCulprits: 0, jobs: []}
}

export function experienceOf(experience: Experience | undefined, gate: string): GateExperience {
  return experience?.find(each => each.gate === gate) ?? NO_EXPERIENCE
}

/** The share of the gate's job time that these jobs take. Flakes and defects are taken to fall on jobs by that share. */
export function shareOf({jobs}: GateExperience, ended: readonly {job: string}[]): number | undefined {
  let [own, all] = [0, 0]
  for (const {job, ms} of jobs) {
    all += ms
    if (ended.some(other => other.job === job)) own += ms
  }
  return all > 0 ? own / all : undefined
}

const averaged = (usual: number | undefined, latest: number): number =>
  Math.round(usual === undefined ? latest : usual + LATEST_WEIGHT * (latest - usual))

function withTimes(known: GateExperience, first: Attempt): GateExperience {
  if (!isGreen(first) || first.borrowed) return known
  const jobs = (first.jobs?.passed ?? [])
    .map(({job, ms}) => ({job, ms: averaged(known.jobs.find(other => other.job === job)?.ms, ms)}))
    .slice(0, KEPT.jobs)
  return {...known, jobs, runMs: averaged(known.runMs, endOf(first) - first.requestedAtMs - (first.waitedMs ?? 0))}
}

function withFirstRun(known: GateExperience, attempt: Attempt): GateExperience {
  const {state, jobs} = attempt
  const ended = jobs && shareOf(known, [...jobs.passed, ...jobs.failed])
  const runs = known.runs + (state === 'green' ? 1 : (ended ?? (state === 'red' ? 1 : 0)))
  const symptoms = symptomsOf(attempt).filter(({kind}) => kind !== 'incomplete')
  if (symptoms.length === 0) return {...known, runs}
  const isFirst = symptoms.some(({id, kind}) => kind === 'named' && known.flakes[id] === undefined)
  const counted = symptoms.map(({id}): [string, number] => [id, (known.flakes[id] ?? 0) + 1])
  const others = Object.entries(known.flakes).filter(([id]) => !counted.some(([other]) => other === id))
  const flakes = [...counted, ...others.sort(([, a], [, b]) => b - a)].slice(0, KEPT.flakes)
  return {...known, runs, flakes: Object.fromEntries(flakes), firstFlakes: known.firstFlakes + Number(isFirst)}
}

function withRerun(known: GateExperience, before: Attempt, attempt: Attempt): GateExperience {
  if (before.state !== 'red' || !['green', 'red'].includes(attempt.state)) return known
  const recurred = symptomsOf(attempt).some(({id}) => symptomsOf(before).some(other => other.id === id))
  return {...known, reruns: known.reruns + 1, recurrences: known.recurrences + Number(recurred)}
}

function faded(known: GateExperience): GateExperience {
  if (known.runs < RUNS_MAX) return known
  const flakes = Object.entries(known.flakes).flatMap(([id, count]) => (count >= 1 ? [[id, count / 2] as const] : []))
  const counts = ['runs', 'firstFlakes', 'reruns', 'recurrences', 'culprits', 'unnamedCulprits'] as const
  const halved = Object.fromEntries(counts.map(name => [name, known[name] / 2]))
  return {...known, ...halved, flakes: Object.fromEntries(flakes)}
}

function updated(experience: Experience, gate: string, change: (known: GateExperience) => GateExperience): Experience {
  return [...experience.filter(each => each.gate !== gate), {...change(experienceOf(experience, gate)), gate}]
}

/** Learns from the attempts that end with an entry which has just landed, and that hold only landed entries. */
export function learnFromLanding(
  experience: Experience,
  attempts: readonly Attempt[],
  entryRef: string,
  landed: ReadonlySet<string>
): Experience {
  const sound = attempts.filter(
    ({members, revertOf}) => members.at(-1) === entryRef && !revertOf && members.every(member => landed.has(member))
  )
  return sound.reduce((learned, attempt, index) => {
    const before = sound.slice(0, index).findLast(({key}) => key === attempt.key)
    return updated(learned, attempt.gate, known =>
      before ? withRerun(known, before, attempt) : faded(withFirstRun(withTimes(known, attempt), attempt))
    )
  }, experience)
}

/** Learns how defects show, from the last failure of an entry that was ejected. */
export function learnFromEjection(experience: Experience, failure: Attempt): Experience {
  const isUnnamed = !symptomsOf(failure).some(({kind}) => kind === 'named')
  return updated(experience, failure.gate, known => ({
    ...known,
    culprits: known.culprits + 1,
    unnamedCulprits: known.unnamedCulprits + Number(isUnnamed)
  }))
}
