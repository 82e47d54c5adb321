import {createHash} from 'node:crypto'
import {readFileSync} from 'node:fs'
import {describe, expect, test} from '@jest/globals'
import {unzipSync} from 'fflate'
import {zip} from '../../sandbox/core/artifacts.js'
import {parseStateRef} from '../../src/github/store/state-ref.js'
import {documentOf} from '../../src/github/store/store.js'
import type {Train} from '../support/train.js'
import {memoryTrain, pointerOf, pointerRef, readyTrain, writePointer} from './support.js'

const fixture = (name: string) => readFileSync(new URL(`../fixtures/state-format-1/${name}`, import.meta.url), 'utf8')
const digestOf = (text: string) => createHash('sha256').update(text).digest('hex')
const artifactOf = (train: Train) => train.repo.artifacts().find(({id}) => id === pointerOf(train).artifact.id)
const textOf = (train: Train) => Buffer.from(unzipSync(artifactOf(train).content)['state.json']).toString()

/** Replaces the saved document, as a release that wrote this text would have left it. */
function plant(train: Train, text: string, pointer = pointerOf(train)) {
  const artifact = artifactOf(train)
  artifact.content = zip({'state.json': text})
  writePointer(
    train,
    JSON.stringify({...pointer, artifact: {...pointer.artifact, id: artifact.id, digest: digestOf(text)}})
  )
}

async function expectRefused(train: Train, code: string) {
  train.repo.runs({workflow: 'merge-train.yml', status: 'queued'}).forEach(run => run.cancel())
  const before = train.everything()
  for (const step of ['build-train', 'verdict', 'land']) {
    const {exitCode, result} = await train.only(step)
    expect([exitCode, result.problems.map(problem => problem.code)]).toEqual([1, [code]])
  }
  expect(train.everything()).toEqual(before)
}

// The fixtures were saved by a train in the middle of a landing. They are never edited: a new format adds a folder.
describe('state of format 1', () => {
  test('is read without loss', () => {
    expect(documentOf(fixture('state.json'), 1)).toMatchObject(JSON.parse(fixture('state.json')))
    expect(parseStateRef(fixture('pointer.json'), 'main')).toMatchObject(JSON.parse(fixture('pointer.json')))
  })

  test('is carried on by a train, which keeps its history', async () => {
    const train = (await memoryTrain()).queue('a')
    await train.tick()
    const saved = JSON.parse(fixture('state.json'))
    const pointer = JSON.parse(fixture('pointer.json'))
    // The commits of that landing are not in this repository.
    plant(train, fixture('state.json'), {
      ...pointer,
      owner: {...pointer.owner, released: true},
      durable: {...pointer.durable, landing: undefined}
    })
    await train.drain()
    const now = JSON.parse(textOf(train))
    expect(train.landed()).toEqual(['a'])
    expect([now.flakes, now.events.slice(0, saved.events.length)]).toEqual([saved.flakes, saved.events])
  })
})

describe('state is refused, and nothing is touched, when', () => {
  test.each([
    ['its document is of a newer format', 'state-too-new', text => text.replace('"version":1', '"version":2')],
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
    writePointer(train, JSON.stringify({version: 2}))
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
