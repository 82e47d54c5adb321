import {describe, expect, test} from '@jest/globals'
import {zip} from '../../sandbox/core/artifacts.js'
import {STATE_VERSION} from '../../src/state/schema.js'
import type {Train} from '../support/train.js'
import {artifactOf, memoryTrain, plant, pointerRef, readyTrain, textOf, writePointer} from './support.js'

async function expectRefused(train: Train, code: string) {
  train.repo.runs({workflow: 'merge-train.yml', status: 'queued'}).forEach(run => run.cancel())
  const before = train.everything()
  for (const step of ['build-train', 'verdict', 'land']) {
    const {exitCode, result} = await train.only(step)
    expect([exitCode, result.problems.map(problem => problem.code)]).toEqual([1, [code]])
  }
  expect(train.everything()).toEqual(before)
}

describe('state is refused, and nothing is touched, when', () => {
  test.each([
    [
      'its document is of a newer format',
      'state-too-new',
      text => text.replace(/"version":\d+/, `"version":${STATE_VERSION + 1}`)
    ],
    ['its document is cut short', 'state-damaged', text => text.slice(0, 200)],
    ['its document has a field of the wrong kind', 'state-damaged', text => text.replace('"flakes":[]', '"flakes":7')]
  ])('%s', async (_, code, change) => {
    const train = await readyTrain({}, 'a')
    plant(train, change(textOf(train)))
    await expectRefused(train, code)
  })

  test('its artifact is not what was saved', async () => {
    const train = await readyTrain({}, 'a')
    artifactOf(train).content = zip({'state.json': textOf(train).replace('"pending"', '"green"')})
    await expectRefused(train, 'state-damaged')
  })

  test('its pointer is of a newer format', async () => {
    const train = await readyTrain({}, 'a')
    writePointer(train, JSON.stringify({version: STATE_VERSION + 1}))
    await expectRefused(train, 'state-too-new')
  })

  test('its pointer is damaged, until that is deleted', async () => {
    const train = await readyTrain({}, 'a')
    writePointer(train, 'not JSON')
    await expectRefused(train, 'state-damaged')
    train.repo.push(pointerRef(train), null)
    await train.drain()
    expect(train.landed()).toEqual(['a'])
    train.expectNothingLeftOver()
  })
})

test.each([
  ['deleted', train => train.repo.deleteArtifacts()],
  ['deleted, and older ones remain', train => train.repo.deleteArtifacts(({id}) => id === artifactOf(train).id)],
  ['expired', train => (artifactOf(train).expiresAt = 0)],
  ['erased by "Re-run all jobs"', train => train.repo.run(artifactOf(train).job.run.id).rerun('all')]
])('when the state is %s, the train rebuilds it, says so, and leaves nothing behind', async (_, lose) => {
  const train = (await memoryTrain()).queue('a', 'b')
  await train.tick()
  const old = train.gateRuns('active')
  lose(train)
  train.pulls.b.unlabel('merge-train')
  const {result} = await train.tick()
  expect(result.events.map(({type}) => type)).toContain('state-rebuilt')
  expect(old.map(run => run.conclusion)).toEqual(['cancelled', 'cancelled'])
  await train.drain()
  expect([train.landed(), train.status('b').state]).toEqual([['a'], 'error'])
  train.expectNothingLeftOver()
})

test.each([
  ['landed', [], 'has landed already'],
  ['been ejected', ['sums'], 'No longer in the train']
])(
  'an entry that has %s is told so, though the state is lost before its comment is edited',
  async (_, failed, says) => {
    const train = (await memoryTrain()).queue('a')
    await train.tick()
    const outage = train.github.intercept(/^mutation Show/, {fail: 'drop', times: Infinity})
    for (let ticks = 0; ticks < 6 && train.pulls.a.state === 'open' && train.outcomes('a').length === 0; ticks++) {
      for (const run of train.gateRuns('active')) train.finish(run, ...(train.contents(run.sha) === 'a' ? failed : []))
      await train.tick()
    }
    expect(train.comments('a')[0]).toContain('Being tested')
    outage.remove()
    train.repo.deleteArtifacts()
    await train.drain()
    expect(train.comments('a')[0]).toContain(says)
    expect(train.outcomes('a')).toEqual(failed.map(() => 'culprit'))
    train.expectNothingLeftOver()
  }
)

test('an entry that a tick has shown as queued is told that it has left, though that tick died', async () => {
  const train = await memoryTrain()
  train.open('a', {draft: true}).label('merge-train')
  const job = train.startTick()
  const running = train.launch(job, 'build-train')
  train.github.intercept(({path}) => path.endsWith(`/statuses/${train.pulls.a.headSha}`), {after: () => running.kill()})
  await running
  job.run.finish('failure')
  expect(train.status('a').state).toBe('pending')
  train.pulls.a.unlabel('merge-train')
  await train.drain()
  expect(train.status('a').state).toBe('error')
})

test('decoy artifacts that claim a green are never read', async () => {
  const train = (await memoryTrain()).queue('a')
  await train.tick()
  const {name} = artifactOf(train)
  const forged = {'state.json': textOf(train).replace('"state":"pending"', '"state":"green"')}
  expect(forged['state.json']).not.toBe(textOf(train))
  const job = train.run('a').startJob()
  const decoys = [name, name.replace(/state-\d+/, 'state-999')].map(each => job.upload(each, forged).id)
  await train.tick()
  expect([train.landed(), train.running()]).toEqual([[], ['a']])
  expect(train.github.requests.filter(({path}) => decoys.some(id => path.includes(String(id))))).toEqual([])
})

test('with the artifact quota full nothing is started unrecorded, and the error names the quota', async () => {
  const train = (await memoryTrain()).queue('a')
  train.github.quirks.artifactQuotaFull = true
  const {result} = await train.only('build-train')
  expect(result.problems).toEqual([
    expect.objectContaining({code: 'state-save-failed', hint: expect.stringContaining('quota')})
  ])
  train.expectNothingLeftOver()
  train.github.quirks.artifactQuotaFull = false
  await train.drain()
  expect(train.landed()).toEqual(['a'])
})

test('a cache that cannot be read costs requests, and nothing else', async () => {
  const train = await readyTrain({}, 'a')
  plant(train, JSON.stringify({...JSON.parse(textOf(train)), cache: {pulls: 'damaged'}}))
  await train.tick()
  expect([train.landed(), train.gateRuns().length]).toEqual([['a'], 1])
})
