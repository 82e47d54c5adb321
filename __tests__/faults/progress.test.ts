import {expect, test} from '@jest/globals'
import {memoryTrain, MERGE, pointerOf, readyTrain} from './support.js'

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

test('a new head that a dying tick has marked as pending is not left so when it is withdrawn', async () => {
  const train = (await memoryTrain({policy: {'max-prefixes': 1}})).queue('a', 'b')
  await train.tick()
  train.pulls.b.commit({'b.txt': 'better\n'})
  train.github.clock.advance(60_000)
  train.pulls.b.comment('/train add')
  const job = train.startTick()
  const running = train.launch(job, 'build-train')
  train.github.intercept(({path}) => path.endsWith(`/statuses/${train.pulls.b.headSha}`), {after: () => running.kill()})
  expect((await running).exitCode).toBeNull()
  job.run.finish('failure')
  train.pulls.b.unlabel('merge-train')
  await train.drain()
  expect(train.status('b').state).toBe('error')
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

test('a step that fails for a passing cause asks for another tick, three times in a row at most', async () => {
  const train = (await memoryTrain()).queue('a')
  const askedAgain = async () => {
    expect((await train.only('build-train')).exitCode).toBe(1)
    return train.repo.runs({workflow: 'merge-train.yml', status: 'queued'}).length
  }
  train.github.quirks.artifactQuotaFull = true
  for (const expected of [1, 1, 1, 0, 0]) expect(await askedAgain()).toBe(expected)

  train.github.quirks.artifactQuotaFull = false
  await train.drain()
  train.queue('b').github.quirks.artifactQuotaFull = true
  expect(await askedAgain()).toBe(1)
})

test('a rule against the branches of prefixes holds the entries, and ejects nobody', async () => {
  const train = (await memoryTrain()).queue('a', 'b')
  const rule = train.repo.protect('train-prefix/main/pr-*', {restrictCreations: true})
  for (let hours = 0; hours < 5; hours++) {
    await train.drain()
    train.github.clock.advance(3_600_000)
  }
  for (const name of ['a', 'b']) expect(train.comments(name)).toEqual([expect.stringContaining('rule violations')])
  rule.restrictCreations = false
  await train.drain()
  expect(train.landed()).toEqual(['a', 'b'])
})

test('a train that waits sits out a short hold, and needs no event to go on', async () => {
  const train = await readyTrain({}, 'a')
  train.github.intercept(MERGE, {fail: {status: 405, message: 'Base branch was modified.'}, times: 3})
  for (let ticks = 0; train.landed().length === 0 && ticks < 5; ticks++)
    expect((await train.tick({wait: '10m'})).outputs['next-tick']).toBe('true')
  expect(train.landed()).toEqual(['a'])
})

test('a culprit whose ejection cannot be written does not block those behind it', async () => {
  const train = (await memoryTrain()).queue('a', 'b')
  train.github.intercept(({body}) => String(body.body).includes('"outcome"'), {fail: 502, times: Infinity})
  await train.drain(names => (names.includes('a') ? ['x'] : []))
  expect(train.landed()).toEqual(['b'])
})

test('when the base moves between verdict and land, another tick follows', async () => {
  const train = await readyTrain({}, 'a')
  await train.tick({command: 'freeze'})
  await train.drain()
  const job = train.startTick({as: 'writer'})
  await train.step(job, 'build-train', {command: 'unfreeze'})
  expect((await train.step(job, 'verdict')).outputs.landable).toBe('true')
  train.repo.commit('main', {'other.md': 'x'})
  expect((await train.step(job, 'land')).outputs).toMatchObject({landed: '', 'next-tick': 'true'})
})

test('jobs that reach their own time limit are not taken for runs that cancel each other', async () => {
  const train = (await memoryTrain()).queue('a', 'b', 'c')
  await train.tick()
  train.github.clock.advance(10 * 60_000)
  for (const run of train.gateRuns('active')) run.finish({jobs: [{name: 'test', conclusion: 'cancelled'}]})
  await train.tick()
  train.finish('a')
  await train.tick()
  await train.tick()
  expect(train.running()).toEqual(['a+b', 'a+b+c'])
})

test('a stacked entry that had to wait for its parent is tested again when the base moves', async () => {
  const train = await memoryTrain({policy: {verify: 'batch', 'merge-method': 'squash'}})
  train.open('a', {files: {'a.txt': '', 'README.md': 'First.\n'}})
  train.open('b', {base: 'a', files: {'b.txt': '', 'README.md': 'Second.\n'}})
  await train.queue('a', 'b').tick()
  train.finish('a+b')
  expect((await train.tick()).result.events.map(({reason}) => reason?.code)).toContain('restack-waiting')
  train.repo.commit('main', {'other.md': 'x'})
  await train.drain()
  expect(train.landed()).toEqual(['a', 'b'])
})

test('the log says why another tick is dispatched', async () => {
  const train = (await memoryTrain()).queue('a', 'b')
  await train.tick()
  train.finish('a')
  expect((await train.tick({wait: '1s'})).log).toContain(
    'Another tick has been dispatched: a run has ended; an entry has landed; runs are under way.'
  )
})
