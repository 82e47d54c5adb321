import {expect, test} from '@jest/globals'
import {memoryTrain, pointerOf} from './support.js'

test('after a burst of 503s nobody is blamed, and the next tick carries on', async () => {
  const train = (await memoryTrain()).queue('a', 'b')
  await train.tick()
  for (const run of train.gateRuns('active')) train.finish(run)
  const outage = train.github.intercept(({kind}) => kind !== 'git', {fail: 503, times: Infinity})
  for (const step of ['build-train', 'verdict', 'land']) {
    const {exitCode, result} = await train.only(step)
    expect([exitCode, result.problems[0].code]).toEqual([1, 'github-unavailable'])
  }
  outage.remove()
  expect((await train.tick()).outputs.landed).toBe('1,2')
  expect(train.gateRuns()).toHaveLength(2)
})

test('a batch that keeps failing is run a bounded number of times, and its culprit is isolated', async () => {
  const names = [...'abcdef']
  const train = (await memoryTrain({policy: {verify: 'batch', 'max-prefixes': 2}})).queue(...names)
  await train.drain(held => (held.includes('d') ? ['x'] : []))
  expect([train.landed(), train.outcomes('d')]).toEqual([[...'abcef'], ['culprit']])
  const executions = train.gateRuns().flatMap(run => Array(run.attempt).fill(train.contents(run.sha)))
  expect(Math.max(...executions.map(one => executions.filter(other => other === one).length))).toBeLessThanOrEqual(2)
})

test('a run that is stuck, and refuses to be cancelled, is replaced long before its timeout', async () => {
  const train = (await memoryTrain()).queue('a')
  await train.tick()
  const stuck = train.run('a')
  stuck.stick()
  train.github.clock.advance(6 * 60_000)
  await train.tick()
  train.finish(train.gateRuns('active').find(run => run !== stuck))
  await train.tick()
  await train.tick()
  expect([train.landed(), train.repo.refs('refs/heads/train-prefix/')]).toEqual([['a'], {}])
})

test('the runs of prefixes that a push has invalidated are cancelled, duplicates included', async () => {
  const train = (await memoryTrain()).queue('a', 'b')
  await train.tick()
  train.repo.dispatch('ci.yml', {ref: train.run('a+b').branch})
  const old = train.gateRuns('active')
  train.pulls.a.commit({'a.txt': 'changed\n'})
  await train.tick()
  expect(old.map(run => run.conclusion)).toEqual(['cancelled', 'cancelled', 'cancelled'])
  expect(train.running()).toEqual(['b'])
})

test('a cancellation that fails is tried again, and the branch stays until then', async () => {
  const train = (await memoryTrain()).queue('a')
  await train.tick()
  const run = train.run('a')
  train.pulls.a.unlabel('merge-train')
  const outage = train.github.intercept(/\/cancel$/, {fail: 503, times: Infinity})
  await train.tick()
  expect(Object.keys(train.repo.refs('refs/heads/train-prefix/'))).toEqual([`refs/heads/${run.branch}`])
  outage.remove()
  await train.tick()
  train.expectNothingLeftOver()
})

test.each([
  ['is under way', 0],
  ['is too new to be found by its id', 30_000]
])('a tick leaves the train to a run that %s', async (_, newRunLagMs) => {
  const train = (await memoryTrain()).queue('a')
  train.github.quirks.newRunLagMs = newRunLagMs
  const first = train.startTick()
  await train.step(first, 'build-train')
  const before = pointerOf(train)
  const second = await train.attempt(train.startTick(), 'build-train')
  expect([second.exitCode, second.outputs.status, pointerOf(train)]).toEqual([0, 'busy', before])
})

test('of two ticks that find the train free at once, one starts the runs', async () => {
  const train = (await memoryTrain()).queue('a')
  const [first, second] = [train.startTick(), train.startTick()]
  train.github.intercept('git push', {before: () => train.step(second, 'build-train')})
  expect((await train.step(first, 'build-train')).outputs.status).toBe('busy')
  expect(train.running()).toEqual(['a'])
})
