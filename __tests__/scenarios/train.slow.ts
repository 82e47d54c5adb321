import {expect, test} from '@jest/globals'
import {startTrain, WITH_RECORDS} from '../support/train.js'

test('tests every prefix at once and lands in order, whichever run ends first', async () => {
  const train = await startTrain({bundles: true})
  for (const name of ['a', 'b', 'c']) train.open(name)
  await train.tick({prs: '3,1,2'})
  expect(train.running()).toEqual(['a+b+c', 'a+c', 'c'])

  train.finish('a+b+c')
  train.finish('a+c')
  await train.tick()
  expect(train.landed()).toEqual([])

  const tested = train.gateRuns().map(run => train.repo.tree(run.sha))
  train.finish('c')
  const {outputs} = await train.tick()
  expect(outputs).toMatchObject({landed: '3,1,2', sha: train.repo.sha(), 'next-tick': 'true'})
  expect(train.landed()).toEqual(['c', 'a', 'b'])
  expect(['c', 'a', 'b'].map(name => train.repo.tree(train.pulls[name].mergeSha))).toEqual(tested)

  expect((await train.tick()).outputs).toMatchObject({status: 'idle', 'next-tick': 'false'})
  train.expectNothingLeftOver()
})

test('ejects a culprit beside a green control, and retests its followers without it', async () => {
  const train = (await startTrain({bundles: true, gate: WITH_RECORDS})).queue('a', 'bad', 'c')
  train.tests.add('totals')
  await train.tick()
  train.finish('a')
  train.finish('a+bad', 'totals')
  train.finish('a+bad+c', 'totals')
  await train.tick()
  expect(train.landed()).toEqual(['a'])
  expect(train.running()).toEqual(['a+bad', 'a+c'])
  expect(train.run('a+bad').attempt).toBe(2)

  const control = train.run('a+c')
  train.finish('a+bad', 'totals')
  await train.tick()
  expect(train.outcomes('bad')).toEqual([])

  train.finish(control)
  expect((await train.tick()).outputs).toMatchObject({ejected: '2', landed: '3'})
  expect(train.contents('main')).toBe('a+c')
  expect(train.outcomes('bad')).toEqual(['culprit'])
  expect(train.comments('bad').at(-1)).toMatch(new RegExp(`/train add[^]*totals broke[^]*runs/${control.id}`))
  expect(train.pulls.bad.labels).toEqual([])
  expect(train.status('bad').state).toBe('failure')
})

test('squashing an entry costs those behind it no run', async () => {
  const train = (await startTrain({bundles: true, policy: {'merge-method': 'squash', 'max-prefixes': 2}})).queue(
    'a',
    'b',
    'c'
  )
  await train.tick()
  const second = train.run('a+b')
  train.finish('a')
  await train.tick()
  expect(train.landed()).toEqual(['a'])

  train.finish(second)
  await train.drain()
  expect(train.landed()).toEqual(['a', 'b', 'c'])
  expect(train.gateRuns()).toHaveLength(3)
  expect(train.repo.log().map(commit => commit.parents.length)).toEqual([1, 1, 1, 0])
})

test('an outside push to the base never lets a stale prefix land', async () => {
  const train = (await startTrain({bundles: true})).queue('a', 'b')
  await train.tick()
  const stale = train.run('a+b')
  train.finish('a')
  const job = train.startTick()
  expect((await train.step(job, 'verdict')).outputs.landable).toBe('true')
  train.repo.commit('main', {'outside.md': 'pushed by hand\n'})
  expect((await train.step(job, 'land')).outputs.landed).toBe('')
  job.run.finish()

  await train.tick()
  expect(stale.conclusion).toBe('cancelled')
  expect(train.gateRuns('active').map(run => train.repo.file('outside.md', run.sha))).toEqual(
    Array(2).fill('pushed by hand\n')
  )
  await train.drain()
  expect(train.landed()).toEqual(['a', 'b'])
})
