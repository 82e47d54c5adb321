import {describe, expect, test} from '@jest/globals'
import {gapsOf, isGateDispatch, memoryTrain, MERGE, readyTrain, SECONDARY, sent, timesOf} from './support.js'

describe('a read', () => {
  test.each([
    ['a 503', {fail: 503}],
    ['a dropped connection', {fail: 'drop'}],
    ['a body cut short', {failAfter: 'cut'}]
  ])('is repeated after %s, each time after a longer wait', async (_, fault) => {
    const train = (await memoryTrain()).queue('a')
    const times = timesOf(train, /\/activity$/)
    train.github.intercept(/\/activity$/, {...fault, times: 3})
    await train.tick()
    expect(gapsOf(times)).toEqual([500, 2000, 8000])
    expect(train.running()).toEqual(['a'])
  })

  test('by git is repeated too', async () => {
    const train = (await memoryTrain()).queue('a')
    const times = timesOf(train, 'git fetch')
    train.github.intercept('git fetch', {fail: 502, times: 2})
    await train.tick()
    expect(gapsOf(times).slice(0, 2)).toEqual([500, 2000])
    expect(train.running()).toEqual(['a'])
  })

  test.each([
    ['retry-after', {status: 403, message: SECONDARY, headers: {'retry-after': '77'}}, 77_000],
    ['retry-after, if the refusal has lost its text', {status: 403, message: '', headers: {'retry-after': '9'}}, 9000],
    ['a minute where GitHub names no time', {status: 429, message: SECONDARY}, 60_000]
  ])('waits for %s', async (_, fail, waitMs) => {
    const train = (await memoryTrain()).queue('a')
    const times = timesOf(train, /\/activity$/)
    train.github.intercept(/\/activity$/, {fail})
    await train.tick()
    expect(gapsOf(times)).toEqual([waitMs])
  })

  test('is not repeated after a refusal', async () => {
    const train = (await memoryTrain()).queue('a')
    const refusal = train.github.intercept(/\/activity$/, {fail: 422, times: Infinity})
    expect((await train.only('build-train')).result.waiting).toMatchObject([{reason: {code: 'unreadable'}}])
    expect(refusal.hits).toBe(1)
  })

  test('ends the step when the wait would outlast the job, and says until when', async () => {
    const train = (await memoryTrain()).queue('a')
    train.github.intercept(/\/activity$/, {fail: {status: 403, message: SECONDARY, headers: {'retry-after': '1800'}}})
    const {result} = await train.only('build-train')
    expect(result.problems).toEqual([
      expect.objectContaining({code: 'rate-limited', message: expect.stringContaining('00:30')})
    ])
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })
})

describe('a write', () => {
  test.each([502, 'drop', 'cut'])('that starts a run is sent once, and its run is found (%s)', async failAfter => {
    const train = (await memoryTrain()).queue('a')
    train.github.intercept(isGateDispatch, {failAfter})
    await train.drain()
    expect([train.landed(), train.gateRuns().length]).toEqual([['a'], 1])
  })

  test('that may have started a run, and has not, is followed by another only on a new branch', async () => {
    const train = (await memoryTrain()).queue('a')
    train.github.intercept(isGateDispatch, {fail: 502})
    await train.tick()
    await train.tick()
    expect(train.github.requests.filter(isGateDispatch)).toHaveLength(1)
    train.github.clock.advance(3 * 60_000)
    await train.drain()
    expect(new Set(train.github.requests.filter(isGateDispatch).map(({body}) => body.ref)).size).toBe(2)
    expect(train.landed()).toEqual(['a'])
    train.expectNothingLeftOver()
  })

  test('that ejects is made once, though its reply is lost', async () => {
    const train = (await memoryTrain()).queue('a')
    const lost = train.github.intercept(({body}) => String(body.body).includes('"outcome"'), {failAfter: 'drop'})
    await train.drain(names => (names.includes('a') ? ['x'] : []))
    await train.drain()
    expect([lost.hits, train.outcomes('a'), train.pulls.a.labels]).toEqual([1, ['culprit'], []])
  })

  test('that moves the state is recognized as done, though its reply is lost', async () => {
    const train = (await memoryTrain()).queue('a')
    const lost = train.github.intercept(/^refs\/merge-train\//, {failAfter: 'drop', times: Infinity})
    await train.drain()
    expect(train.landed()).toEqual(['a'])
    const pushed = sent(train, 'git push').flatMap(({body}) => body.updates.filter(({ref}) => ref.includes('/state/')))
    expect(new Set(pushed.map(({after}) => after)).size).toBe(lost.hits)
  })

  test('that merges is not sent after a rate limit without another look', async () => {
    const train = await readyTrain({}, 'a')
    const fail = {status: 403, message: SECONDARY, headers: {'retry-after': '60'}}
    train.github.intercept(MERGE, {fail, after: () => train.pulls.a.unlabel('merge-train')})
    await train.drain()
    expect([train.landed(), sent(train, MERGE).length, train.status('a').state]).toEqual([[], 1, 'error'])
  })
})

test('near the rate limit the train starts nothing, says so, polls slowly, and goes on by itself', async () => {
  const train = (await memoryTrain()).queue('a')
  const {github} = train
  github.quirks.rateLimit = 300
  await train.tick()
  const headers = {authorization: `token ${train.repo.jobToken({contents: 'read'})}`}
  while (github.requests.findLast(({kind}) => kind === 'rest').reply.headers['x-ratelimit-remaining'] !== '29')
    await github.fetch(`${github.url}/repos/acme/app`, {headers})

  const polls = timesOf(train, 'GET /repos/{owner}/{repo}/actions/runs/{run_id}')
  const {outputs, result} = await train.queue('b').tick({wait: '5m'})
  expect([train.running(), outputs.status, outputs['next-tick']]).toEqual([['a'], 'held', 'true'])
  expect(result.hold.code).toBe('rate-limit')
  expect(train.comments('b')).toEqual([expect.stringContaining('rate limit')])
  expect(gapsOf(polls).filter(gapMs => gapMs >= 60_000).length).toBeGreaterThanOrEqual(4)
  expect(polls.length).toBeLessThanOrEqual(7)

  train.finish('a')
  github.clock.advance(3_600_000)
  await train.drain()
  expect(train.landed()).toEqual(['a', 'b'])
})
