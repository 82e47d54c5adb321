import {expect, test} from '@jest/globals'
import {startTrain, WITH_RECORDS} from '../support/train.js'

const red = (train, run) => train.finish(run, 'sums')
const redThenNothing = (train, run, nth) =>
  nth === 0 ? red(train, run) : run.finish({jobs: [{name: 'test', conclusion: 'cancelled'}]})

// In each round of ten minutes a good pull request arrives, and the runs without `a` pass.
test.each([
  ['fails more slowly than the others pass', 3, red, 'culprit'],
  ['fails once, and then gives no result', 2, redThenNothing, 'incomplete']
])('a busy train ejects a suspect that %s', async (_, rounds, fail, outcome) => {
  const train = await startTrain({gate: WITH_RECORDS})
  await train.queue('z').tick()
  await train.drain()
  train.queue('a')
  const started = new Map()
  const nameOf = run => `${run.id}.${run.attempt}`
  let failures = 0
  for (let round = 0; round < 14 && train.outcomes('a').length === 0; round++) {
    train.queue(`p${round}`)
    for (const run of train.gateRuns('active')) {
      if (!train.contents(run.sha).split('+').includes('a')) train.finish(run)
      else if (round - started.get(nameOf(run)) >= rounds) fail(train, run, failures++)
    }
    await train.tick()
    await train.tick()
    for (const run of train.gateRuns('active').filter(each => !started.has(nameOf(each)))) {
      started.set(nameOf(run), round)
      run.startJob({name: 'test'})
    }
    train.github.clock.advance(10 * 60_000)
  }
  expect(train.outcomes('a')).toEqual([outcome])
  expect(train.landed().length).toBeGreaterThan(3)
})
