import {expect, test} from '@jest/globals'
import {startTrain, WITH_RECORDS} from '../support/train.js'

test('each step run twice changes nothing', async () => {
  const train = (await startTrain({bundles: true, gate: WITH_RECORDS})).queue('a', 'bad')
  const twice = async () => {
    train.github.clock.advance(10_000)
    const job = train.startTick()
    for (const name of ['build-train', 'verdict', 'land']) {
      await train.step(job, name)
      const once = train.everything()
      await train.step(job, name)
      expect(train.everything()).toEqual(once)
    }
    job.run.finish()
  }
  await twice()
  train.finish('a')
  train.finish('a+bad', 'totals')
  await twice()
  train.finish('a')
  train.finish('a+bad', 'totals')
  await twice()
  expect(train.landed()).toEqual(['a'])
  expect(train.outcomes('bad')).toEqual(['culprit'])
})
