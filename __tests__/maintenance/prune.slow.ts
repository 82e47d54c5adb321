import {expect, test} from '@jest/globals'
import {MemoryGit} from '../../sandbox/simulation/memory-git.js'
import {MemoryRemote} from '../../sandbox/simulation/memory-remote.js'
import {Process} from '../../sandbox/simulation/process.js'
import {Api} from '../../src/github/api/client.js'
import {pruneTrain, readTrain} from '../../src/github/maintenance.js'
import {startTrain, WITH_RECORDS, type Train} from '../support/train.js'

const ORPHAN = 'train-prefix/main/pr-9-test-0123456789ab'

/** The train as the CLI reaches it, with a person's token. */
function outside({github, repo}: Train, base = 'main') {
  const process = new Process(github, ms => github.clock.advance(ms))
  const address = {repository: repo.fullName, token: github.userToken('writer'), apiUrl: github.url}
  const api = new Api({...address, clock: process, fetch: process.fetch})
  return {api, remote: new MemoryRemote(process, new MemoryGit(), address), base}
}

const prune = (train: Train, dryRun = false) => pruneTrain(outside(train), {dryRun})
const states = ({repo}: Train) => repo.artifacts().filter(({name}) => name.startsWith('merge-train-state-'))

async function running() {
  const train = (await startTrain({bundles: false, gate: WITH_RECORDS})).queue('a', 'b')
  await train.tick()
  return train
}

test('removes its own leftovers, and nothing of another base, workflow or person', async () => {
  const train = await running()
  const {repo} = train
  const own = states(train)
  repo.push('release', 'main')
  train.open('c', {base: 'release'}).label('merge-train')
  await train.tick({base: 'release'})
  const others = ['train-prefix/main/notes', 'train-prefix/main/1/pr-9-test-0123456789ab']
  for (const branch of [ORPHAN, ...others]) repo.push(branch, 'main')
  const stray = repo.dispatch('ci.yml', {ref: ORPHAN})
  const gate = train.run('a').startJob({name: 'test'})
  gate.upload(own[0].name, own[0].content)
  train.startTick({as: 'writer'}).upload('merge-train-state-1-0123456789ab', {'state.json': 'damaged'})
  const current = (await readTrain(outside(train))).stateRef.artifact.id
  const before = {all: train.everything(), artifacts: repo.artifacts().map(({id}) => id)}

  const planned = await prune(train, true)
  expect(train.everything()).toEqual(before.all)
  expect(await prune(train)).toEqual(planned)
  const superseded = own.map(({id}) => id).filter(id => id !== current)
  expect(superseded).not.toEqual([])
  expect(planned).toMatchObject({runs: [stray.id], branches: [ORPHAN], more: false})
  expect(stray.conclusion).toBe('cancelled')
  expect(Object.keys(before.all.refs).filter(ref => !(ref in repo.refs('refs/')))).toEqual([`refs/heads/${ORPHAN}`])
  expect(before.artifacts.filter(id => !repo.artifacts().some(each => each.id === id))).toEqual(superseded)
  expect(train.running()).toEqual(['a', 'a+b', 'c'])
})

test('a train that is pruned before and after each of its writes does just what it would have done', async () => {
  const play = async (isPruned: boolean) => {
    const train = (await startTrain({bundles: false, gate: WITH_RECORDS})).queue('a', 'bad', 'c')
    let removed = 0
    const meddle = async () => void (removed += isPruned ? (await prune(train)).artifacts.length : 0)
    const isTicks = request => request.write && request.token?.account.login !== 'writer'
    train.github.quirks.rateLimit = 1e6
    train.github.intercept(isTicks, {times: Infinity, before: meddle, after: meddle})
    const events = await train.drain(names => (names.includes('bad') ? ['broken'] : []))
    train.expectNothingLeftOver()
    const story = events.map(({type, id, prefix, outcome}) => [type, id, prefix, outcome])
    return {story, landed: train.landed(), removed, left: states(train).length}
  }
  const [alone, pruned] = [await play(false), await play(true)]
  expect(pruned).toMatchObject({story: alone.story, landed: ['a', 'c'], left: 1})
  expect(pruned.removed).toBeGreaterThan(0)
})

test('the branch of a failed run stays while that run may be repeated', async () => {
  const train = await running()
  const failed = train.run('a+b')
  train.finish(failed, 'broken')
  train.finish('a', 'broken')
  await train.tick()
  const {attempts} = (await readTrain(outside(train))).document
  expect(attempts).toContainEqual(expect.objectContaining({ref: failed.branch, state: 'red'}))
  expect((await prune(train)).branches).toEqual([])
})

test.each([1, 2, 3])('a whole tick between its first requests (after %i) loses nothing', async skip => {
  const train = await running()
  train.queue('c')
  const hook = train.github.intercept(request => request.token?.account.login === 'writer', {
    skip,
    before: () => train.tick()
  })
  await prune(train)
  expect(hook.hits).toBe(1)
  expect(train.running()).toEqual(['a', 'a+b', 'a+b+c'])
  expect((await readTrain(outside(train))).document.board.line).toHaveLength(3)
})

test('a state that is replaced and pruned while it is being read is read again', async () => {
  const train = await running()
  train.queue('c')
  const overtake = () => train.tick().then(() => prune(train))
  train.github.intercept(/archive_format/, {before: overtake})
  expect((await readTrain(outside(train))).document.board.line).toHaveLength(3)
})

test('with the state gone, it is busy while a tick has the train, and sweeps once that has ended', async () => {
  const train = (await startTrain({bundles: false})).queue('a')
  const job = train.startTick()
  await train.step(job, 'build-train')
  train.repo.deleteArtifacts()
  await expect(prune(train)).rejects.toThrow('[busy]')
  expect(train.running()).toEqual(['a'])
  job.run.finish('cancelled')
  await prune(train)
  train.expectNothingLeftOver()
})

test('a damaged state removes nothing', async () => {
  const train = await running()
  train.repo.push(ORPHAN, 'main')
  for (const artifact of states(train)) artifact.content = artifact.content.subarray(0, 40)
  const before = train.everything()
  await expect(prune(train)).rejects.toThrow('[state-damaged]')
  expect(train.everything()).toEqual(before)
})

test('it leaves the end of the rate limit to the ticks', async () => {
  const train = await running()
  const site = outside(train)
  train.github.quirks.rateLimit = 100
  for (let page = 0; !site.api.quotaLowUntilMs(); page++) await site.api.probe('GET /actions/runs', {page})
  expect(await pruneTrain(site, {dryRun: false})).toMatchObject({artifacts: [], more: true})
})
