import {expect, test} from '@jest/globals'
import {startTrain} from '../support/train.js'

const MINUTE = 60_000

/** The gate is known to take 20 minutes. `a`, `b` and `c` are queued, and only `a` is under test. */
async function startLine() {
  const train = await startTrain({policy: {'max-prefixes': 1}})
  await train.queue('first').tick()
  train.github.clock.advance(20 * MINUTE)
  await train.drain()
  await train.queue('a', 'b', 'c').tick()
  expect(train.running()).toEqual(['first+a'])
  return train
}

test.each([
  ['spares a run that is nearly done', 15, ['first', 'a', 'c', 'b']],
  ['passes a run that has just begun', 2, ['first', 'c', 'a', 'b']]
])('priority for an entry that is already queued %s', async (_, minutes, landed) => {
  const train = await startLine()
  const run = train.run('first+a')
  train.github.clock.advance(minutes * MINUTE)
  train.pulls.c.comment('/train add --priority')
  await train.tick()
  expect(run.conclusion).toBe(landed[1] === 'a' ? null : 'cancelled')
  await train.drain()
  expect(train.landed()).toEqual(landed)
})

test('it goes behind an entry that had priority before it, and asking again moves neither', async () => {
  const train = await startLine()
  train.pulls.c.comment('/train add --priority')
  await train.tick()
  train.pulls.b.comment('/train add --priority')
  train.pulls.c.comment('/train retry')
  await train.tick()
  await train.drain()
  expect(train.landed()).toEqual(['first', 'c', 'b', 'a'])
})
