import {describe, expect, test} from '@jest/globals'
import {junit, startTrain, WITH_RECORDS, workflow} from '../support/train.js'

const MINUTE = 60_000
const HOUR = 60 * MINUTE
const range = length => Array.from({length}, (_, index) => index)

const start = options => startTrain({bundles: false, ...options})

/** The names of the gates' artifacts that have been downloaded, once for each time. */
function downloads({github, repo}) {
  const names = new Map(repo.artifacts().map(({id, name}) => [String(id), name]))
  return github.requests
    .filter(({route, status}) => route.endsWith('{archive_format}') && status === 302)
    .map(({path}) => names.get(path.split('/').at(-2)))
    .filter(name => name?.startsWith('junit'))
}

/** Another workflow uses up one of the quotas, until this much is left. */
async function spend({github, repo}, kind: 'rest' | 'graphql', left: number) {
  const headers = {authorization: `token ${repo.jobToken({contents: 'read'})}`}
  const send = () =>
    kind === 'rest'
      ? github.fetch(`${github.url}/repos/acme/app`, {headers})
      : github.fetch(`${github.url}/graphql`, {method: 'POST', headers, body: '{"query": "{viewer {login}}"}'})
  while (Number((await send()).headers.get('x-ratelimit-remaining')) > left);
}

/** Ends a run with one job that passes, and a report in each of so many artifacts. */
function finishWith(run, count: number, reportOf: (index: number) => string = () => junit()) {
  const artifacts = range(count).map(index => [`junit-${1000 + index}`, {'report.xml': reportOf(index)}])
  run.finish({jobs: [{name: 'test', artifacts: Object.fromEntries(artifacts)}]})
}

describe('a run with more reports than an hour pays for', () => {
  async function halfRead(reportOf = undefined) {
    const train = (await start({gate: {...WITH_RECORDS, timeout: '30m'}})).queue('a')
    train.github.quirks.rateLimit = 100
    await train.tick()
    finishWith(train.run('a'), 100, reportOf)
    await train.tick()
    const read = downloads(train).length
    expect(read).toBeGreaterThan(50)
    expect(read).toBeLessThan(90)
    return train
  }

  test('is read over two, each report once, is never overdue, and the train says what it costs', async () => {
    const train = await halfRead()
    train.github.clock.advance(40 * MINUTE)
    const {result} = await train.only('build-train')
    expect(result.hold.code).toBe('rate-limit')
    expect(result.problems).toMatchObject([{code: 'quota-too-small', message: expect.stringContaining('100 of them')}])
    await train.tick()
    train.github.clock.advance(HOUR)
    await train.tick()
    expect([train.landed(), train.gateRuns().length, downloads(train).length]).toEqual([['a'], 1, 100])
  })

  test.each([0, 99])('is vetoed by a failure in report %i', async failing => {
    const train = await halfRead(index => (index === failing ? junit('swallowed') : junit()))
    train.github.clock.advance(HOUR)
    const {result} = await train.tick()
    expect(train.landed()).toEqual([])
    expect(result.events).toContainEqual(expect.objectContaining({outcome: 'red', cases: ['swallowed']}))
  })

  test('is read again if what was saved is gone', async () => {
    const train = await halfRead()
    train.repo.deleteArtifacts(({name}) => name.startsWith('merge-train-reports-'))
    const before = downloads(train).length
    train.github.quirks.rateLimit = 1000
    await train.tick()
    expect([train.landed(), downloads(train).length]).toEqual([['a'], before + 100])
  })
})

test('a rate limit that comes without warning loses no report that was read', async () => {
  const train = (await start({gate: WITH_RECORDS})).queue('a')
  await train.tick()
  finishWith(train.run('a'), 6)
  const fail = {status: 403, message: 'You have exceeded a secondary rate limit.', headers: {'retry-after': '600'}}
  train.github.intercept(/\/zip$/, {skip: 5, fail})
  await expect(train.tick()).rejects.toThrow('rate-limited')
  expect(downloads(train).length).toBe(4)
  train.repo.runs({workflow: 'merge-train.yml', status: 'in_progress'})[0].finish('failure')
  await train.tick()
  expect([train.landed(), downloads(train).length]).toEqual([['a'], 6])
})

describe('the reports of a matrix', () => {
  const upload = {uses: 'actions/upload-artifact@v4', with: {name: 'junit-${{ matrix.shard }}', path: 'report.xml'}}
  const matrixOf = count => ({
    gate: WITH_RECORDS,
    files: {
      '.github/workflows/ci.yml': workflow({test: {strategy: {matrix: {shard: range(count)}}, steps: [upload]}})
    }
  })
  const finish = (run, count, failing: (index: number) => string[] = () => []) =>
    run.finish({
      jobs: range(count).map(shard => ({
        name: `test (${shard})`,
        conclusion: failing(shard).length > 0 ? 'failure' : 'success',
        artifacts: {[`junit-${shard}`]: {'report.xml': junit(...failing(shard))}}
      }))
    })

  test('are said to be too many before a run has ended', async () => {
    const {result} = await (await start(matrixOf(256))).queue('a').only('build-train')
    expect(result.problems).toMatchObject([{code: 'quota-too-small', hint: expect.stringContaining('one artifact')}])
    expect((await (await start(matrixOf(20))).queue('a').only('build-train')).result.problems).toEqual([])
  })

  test('are read only from the jobs that failed', async () => {
    const train = (await start(matrixOf(12))).queue('a')
    await train.tick()
    finish(train.run('a'), 12, shard => (shard === 7 ? ['broken'] : []))
    const {result} = await train.tick()
    expect(result.events).toContainEqual(expect.objectContaining({outcome: 'red', cases: ['broken']}))
    expect(downloads(train)).toEqual(['junit-7'])
  })

  test('are read only until they name as many failures as are kept', async () => {
    const train = (await start(matrixOf(12))).queue('a')
    await train.tick()
    finish(train.run('a'), 12, shard => range(25).map(index => `t${shard}.${index}`))
    await train.tick()
    expect(downloads(train)).toEqual(['junit-0', 'junit-1'])
  })

  test('are not read for a prefix that a longer one lands', async () => {
    const train = (await start({...matrixOf(12), policy: {verify: 'batch'}})).queue('a', 'b', 'c')
    await train.tick()
    for (const run of train.gateRuns('active')) finish(run, 12)
    await train.tick()
    await train.tick()
    expect([train.landed(), downloads(train).length]).toEqual([['a', 'b', 'c'], 12])
  })
})

describe.each(['rest', 'graphql'] as const)('with little of the %s quota left', kind => {
  async function nearlySpent(left: number, ...green: string[]) {
    const train = (await start({})).queue('a', 'b')
    train.github.quirks.rateLimit = 400
    await train.tick()
    for (const contents of green) train.finish(contents)
    await train.only('verdict')
    await spend(train, kind, left)
    return train
  }

  test('no run starts, and what is proved still lands', async () => {
    const train = await nearlySpent(19, 'a')
    await train.queue('c').tick()
    expect([train.landed(), train.running()]).toEqual([['a'], ['a+b']])
  })

  test('waiting leaves the last twentieth alone, however busy the base is', async () => {
    const train = await nearlySpent(19)
    train.finish('a+b')
    train.github.intercept('GET /rate_limit', {
      times: 20,
      before: () => train.repo.commit('main', {'x.md': `${train.github.clock.now()}`})
    })
    const [from, startMs] = [train.github.requests.length, train.github.clock.now()]
    await train.only('verdict', {wait: '10m'})
    expect(train.github.clock.now() - startMs).toBeGreaterThan(10 * MINUTE)
    expect(train.github.requests.slice(from).filter(({counted}) => counted).length).toBeLessThanOrEqual(3)
  })

  test('a freeze ends the wait, and goes ahead of the commands before it', async () => {
    const train = await nearlySpent(38)
    for (const index of range(25)) train.pulls.b.comment(`/train status\n${index}`)
    train.pulls.a.comment('/train freeze')
    const startMs = train.github.clock.now()
    await train.only('verdict', {wait: '10m'})
    expect(train.github.clock.now() - startMs).toBeLessThan(MINUTE)
    expect((await train.tick()).outputs.status).toBe('frozen')
    expect(train.comments('b').length).toBeLessThanOrEqual(3)
    train.github.clock.advance(HOUR)
    await train.tick()
    await train.tick()
    expect(train.comments('b').length).toBe(26)
  })
})

describe('with several gates', () => {
  const names = ['one', 'two', 'three']
  async function waitAfterFirst(conclusion: string, extra = {}) {
    const gates = {...Object.fromEntries(names.map(name => [name, {workflow: `${name}.yml`}])), ...extra}
    const files = Object.fromEntries(names.map(name => [`.github/workflows/${name}.yml`, workflow()]))
    const train = (await start({policy: {gates}, files})).queue('a', 'b')
    await train.tick()
    for (const run of train.gateRuns('active')) run.startJob()
    train.run('a', 'one.yml').finish(conclusion)
    const [from, startMs] = [train.github.requests.length, train.github.clock.now()]
    const {result} = await train.only('verdict', {wait: '10m'})
    expect(result.events).toContainEqual(expect.objectContaining({type: 'finished', gate: 'one'}))
    const lists = train.github.requests.slice(from).filter(({route, counted}) => counted && route.endsWith('/runs'))
    const starts = result.events.filter(({type}) => type === 'started').map(({atMs}) => atMs - startMs)
    return {minutes: Math.floor((train.github.clock.now() - startMs) / MINUTE), lists: lists.length, starts}
  }

  test('a green that decides nothing costs no tick, and one list serves all workflows', async () => {
    expect(await waitAfterFirst('success')).toEqual({minutes: 10, lists: 1, starts: []})
  })

  test('a red, or a green that another gate needs, is acted on at once', async () => {
    expect((await waitAfterFirst('failure')).starts[0]).toBeLessThan(MINUTE)
    const needed = await waitAfterFirst('success', {three: {workflow: 'three.yml', needs: 'one'}})
    expect(needed.starts[0]).toBeLessThan(MINUTE)
  })
})
