import {expect} from '@jest/globals'
import {textOf} from '../faults/support.js'
import {startTrain, workflow} from '../support/train.js'

export const CI = '.github/workflows/ci.yml'
export const LOGS = 'GET /repos/{owner}/{repo}/actions/jobs/{job_id}/logs'
export const ROUNDS = 'A line that is not kept\nnot ok 1 - rounds\n'
export const READ = {tests: ['rounds'], isFromLog: true}
export const NOTHING = {tests: [], isFromLog: true}

export const failing = (log: string | Buffer = ROUNDS, name = 'test') => ({name, conclusion: 'failure', log})
export const requestsTo = (train, route) => train.github.requests.filter(each => each.route === route)
export const attemptsOf = train => JSON.parse(textOf(train)).attempts
export const failuresOf = train => attemptsOf(train).find(({jobs}) => jobs?.failed.length > 0).jobs.failed
export const withJobs = (...names) => ({files: {[CI]: workflow(Object.fromEntries(names.map(name => [name, {}])))}})

export async function started(options = {}) {
  const train = await startTrain({bundles: false, ...options})
  await train.queue('a').tick()
  return train
}

/** Ends the run of `a` with these jobs, and returns what `verdict` stores of those that failed. */
export async function failuresAfter(train, ...jobs) {
  train.run('a').finish({jobs})
  const {exitCode, annotations} = await train.only('verdict')
  expect([exitCode, annotations.filter(({level}) => level === 'error')]).toEqual([0, []])
  return failuresOf(train)
}

/** Ticks until nothing runs. `jobsFor` is given what a run holds, such as `a+b`. */
export async function play(train, jobsFor, inputs = {}) {
  const steps = []
  for (let round = 0; round < 12 && (round === 0 || train.running().length > 0); round++) {
    for (const run of train.gateRuns('active')) run.finish({jobs: jobsFor(train.contents(run.sha))})
    steps.push(await train.tick(inputs), await train.tick(inputs))
  }
  return steps
}
