import {expect, test} from '@jest/globals'
import {workflow} from '../support/train.js'
import {killLand, MERGE, readyTrain, sent} from './support.js'

const DEPLOYS = {policy: {'after-land': ['deploy.yml']}, files: {'.github/workflows/deploy.yml': workflow()}}

test.each(['merge', 'squash', 'rebase'])(
  'a %s that answers 502 after succeeding is made once, though the pull request still reads as open',
  async method => {
    const train = await readyTrain({policy: {'merge-method': method}}, 'a', 'b')
    const {model} = train.pulls.a
    let truth
    const hide = () => {
      truth = {state: model.state, merged: model.merged, events: model.events}
      model.events = model.events.filter(({event}) => event !== 'merged' && event !== 'closed')
      model.state = 'open'
      delete model.merged
    }
    train.github.intercept(MERGE, {failAfter: 502, after: hide})
    expect((await train.tick()).outputs.landed).toBe('1,2')
    await train.tick()
    Object.assign(model, truth)
    expect([sent(train, MERGE).length, train.repo.log().length, train.landed()]).toEqual([2, 3, ['a', 'b']])
    expect(train.outcomes('a')).toEqual([])
  }
)

test('a push to the base whose reply is lost is made once', async () => {
  const train = await readyTrain({policy: {'land-via': 'push'}}, 'a')
  const pushes = train.github.intercept(/^refs\/heads\/main$/, {failAfter: 'drop', times: Infinity})
  expect([(await train.tick()).outputs.landed, pushes.hits]).toEqual(['1', 1])
})

test('after "Base branch was modified" the merge is tried again if the base is as it was', async () => {
  const train = await readyTrain({}, 'a')
  train.github.quirks.baseModifiedRaces = 1
  expect((await train.tick()).outputs.landed).toBe('1')
  expect(sent(train, MERGE).map(({status}) => status)).toEqual([405, 200])
})

test('after "Base branch was modified" the train is built again if the base has moved', async () => {
  const train = await readyTrain({}, 'a')
  train.github.quirks.baseModifiedRaces = 1
  train.github.intercept(MERGE, {after: () => train.repo.commit('main', {'other.md': 'x'})})
  await train.tick()
  expect([sent(train, MERGE).length, train.status('a').state]).toEqual([1, 'pending'])
  await train.tick()
  expect(train.repo.file('other.md', train.run('a').sha)).toBe('x')
})

test('when half of a batch has merged, the base is gated at once, though the one before it was green', async () => {
  const train = await readyTrain({policy: {verify: 'batch'}}, 'old')
  await train.drain()
  await train.queue('a', 'b').tick()
  train.finish('old+a+b')
  train.github.intercept(MERGE, {after: () => train.pulls.b.close()})
  expect((await train.tick()).outputs).toMatchObject({landed: String(train.pulls.a.number), 'next-tick': 'true'})
  await train.tick()
  expect(train.repo.tree(train.run('old+a').sha)).toBe(train.repo.tree())
})

test('the success status of a tick that died before merging is taken back, even with the state gone', async () => {
  const train = await readyTrain({}, 'a')
  await killLand(train, MERGE, 'before')
  expect(train.status('a').state).toBe('success')
  train.pulls.a.unlabel('merge-train')
  train.repo.deleteArtifacts()
  await train.drain()
  expect([train.landed(), train.status('a').state]).toEqual([[], 'error'])
})

test('a landing by a tick that died is found, and its workflows are dispatched, even with the state gone', async () => {
  const train = await readyTrain(DEPLOYS, 'a')
  await killLand(train, MERGE, 'after')
  train.repo.deleteArtifacts()
  expect((await train.tick()).outputs.landed).toBe('1')
  expect(train.repo.runs({workflow: 'deploy.yml'}).map(({sha}) => sha)).toEqual([train.repo.sha()])
})

test('what a force push has taken off the base comes back with a change that holds it', async () => {
  const train = await readyTrain({policy: {'merge-method': 'squash'}}, 'a')
  const before = train.repo.sha()
  await train.drain()
  train.repo.push('main', before, {force: true})
  train.open('b', {from: 'a'})
  await train.queue('b').drain()
  expect(train.contents('main')).toBe('a+b')
})

test('a race that a tick died too soon to see still freezes the train', async () => {
  const train = await readyTrain({}, 'a', 'b')
  train.github.intercept(MERGE, {before: () => train.repo.commit('main', {'race.md': 'x'})})
  await killLand(train, MERGE, 'after')
  expect((await train.tick()).outputs.status).toBe('frozen')
  expect(train.landed()).toEqual(['a'])
})
