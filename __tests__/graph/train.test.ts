import {describe, expect, test} from '@jest/globals'
import {startTrain, workflow} from '../support/train.js'
import {WORKSPACE} from './rig.js'

const KEYS = {
  packages: name => ({packages: [name]}),
  reach: name => ({reach: [`packages/${name}/**/*.test.js`]})
}

/** A train whose base is known to be green, as it is once anything has landed. */
async function startMonorepo(keysOf) {
  const gates = Object.fromEntries(['api', 'web'].map(name => [name, {workflow: `${name}.yml`, ...keysOf(name)}]))
  const workflows = {'.github/workflows/api.yml': workflow(), '.github/workflows/web.yml': workflow()}
  const train = await startTrain({policy: {gates}, files: {...WORKSPACE, ...workflows}})
  await train.queue('first').drain()
  const ask = (name, files) => train.open(name, {files}).label('merge-train')
  const running = () =>
    train
      .gateRuns('active')
      .map(run => run.workflow)
      .sort()
  const pass = file => train.gateRuns('active').forEach(run => run.workflow === file && train.finish(run))
  return {train, ask, running, pass}
}

describe.each(Object.keys(KEYS))('with %s', key => {
  test("a leaf lands past a slow one without the other's gate, and the shared library runs both", async () => {
    const {train, ask, running, pass} = await startMonorepo(KEYS[key])
    const runsBefore = train.gateRuns().length
    ask('slow', {'packages/web/web.js': "export * from '@shop/lib' // slow"})
    ask('leaf', {'packages/api/api.js': "export * from '@shop/lib' // leaf"})
    await train.tick()
    expect(running()).toEqual(['api.yml', 'web.yml'])
    pass('api.yml')
    await train.tick()
    expect([train.landed(), running()]).toEqual([['first', 'leaf'], ['web.yml']])
    await train.drain()
    expect([train.landed(), train.gateRuns().length - runsBefore]).toEqual([['first', 'leaf', 'slow'], 2])

    ask('shared', {'packages/lib/src/index.js': 'export const one = 2'})
    await train.tick()
    expect(running()).toEqual(['api.yml', 'web.yml'])
  })

  test('an entry that adds an edge is judged with it, and so is the entry behind', async () => {
    const {train, ask, running, pass} = await startMonorepo(KEYS[key])
    ask('edge', {
      'packages/api/api.js': "export * from '@shop/web/web.js'",
      ...(key === 'packages' && {'packages/api/package.json': '{"name": "api", "dependencies": {"@shop/web": "*"}}'})
    })
    ask('web', {'packages/web/web.js': "export * from '@shop/lib' // breaks api"})
    await train.tick()
    expect(running()).toEqual(['api.yml', 'api.yml', 'web.yml'])
    pass('web.yml')
    await train.tick()
    expect(train.landed()).toEqual(['first'])
    const isBroken = run =>
      run.workflow === 'api.yml' && train.repo.file('packages/web/web.js', run.sha).includes('breaks')
    await train.drain((_, run) => (isBroken(run) ? ['api'] : []))
    expect([train.landed(), train.outcomes('web')]).toEqual([['first', 'edge'], ['culprit']])
  })
})

test('an entry whose new import leads to a slow entry ahead does not pass it on their joint green', async () => {
  const {train, ask, pass} = await startMonorepo(KEYS.reach)
  ask('slow', {'packages/web/web.js': "export * from '@shop/lib' // adds what edge needs"})
  ask('edge', {'packages/api/api.js': "export * from '@shop/web/web.js'"})
  await train.tick()
  pass('api.yml')
  await train.tick()
  await train.tick()
  expect(train.landed()).toEqual(['first'])
  await train.drain((_, run) => (train.repo.file('packages/web/web.js', run.sha).includes('needs') ? [] : ['api']))
  expect(train.landed()).toEqual(['first', 'slow', 'edge'])
})

test('the import cache is an artifact of its own, and the train carries on without it', async () => {
  const {train, ask} = await startMonorepo(KEYS.reach)
  const caches = () => train.repo.artifacts().filter(({name}) => name.startsWith('merge-train-imports-'))
  expect(caches()).toHaveLength(1)
  train.repo.model.artifacts = train.repo.model.artifacts.filter(({id}) => id !== caches()[0].id)
  ask('leaf', {'packages/api/api.js': '// leaf'})
  await train.drain()
  expect([train.landed(), caches().length]).toEqual([['first', 'leaf'], 1])
})
