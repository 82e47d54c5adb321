import {describe, expect, test} from '@jest/globals'
import {runStep} from '../../sandbox/simulation/engine.js'
import {PERMISSIONS, workflow} from '../support/train.js'
import {killLand, memoryTrain, MERGE, readyTrain} from './support.js'

const MINUTE = 60_000
const LABEL = 'merge-train'
const UNLABEL = /^DELETE .*\/labels\//

const lagging = (train, quirks) => (Object.assign(train.github.quirks, quirks), train)
const issuesWith = (train, label) => train.repo.issues().filter(({labels}) => labels.includes(label))
const ticksQueued = train => train.repo.runs({workflow: 'merge-train.yml', status: 'queued'}).length
const statesOf = (train, name) =>
  train.repo.model.statuses.filter(({sha}) => sha === train.pulls[name].headSha).map(({state}) => state)

/** More issues or pull requests than any list of the latest holds. Returns a function that makes them the latest again. */
function crowd(train, kind: 'issues' | 'pulls', count = 101) {
  train.github.quirks.personStepMs = 0
  const open = index =>
    kind === 'issues' ? train.repo.openIssue('Bug') : train.repo.openPull({head: `x${index}`, files: {x: `${index}`}})
  const others = Array.from({length: count}, (_, index) => open(index))
  train.github.quirks.personStepMs = 2000
  return () => {
    train.github.clock.advance(1000)
    for (const {model} of others) model.updatedAt = train.github.hub.now()
  }
}

describe('while lists by label lag', () => {
  const slowTrain = async (options = {}) => lagging(await memoryTrain(options), {labelFilterLagMs: 60 * MINUTE})

  test.each([
    ['a label', train => train.queue('a').tick()],
    ['a comment', train => (train.pulls.a.comment('/train add'), train.tick())],
    ['a manual run', train => train.tick({prs: '1'})]
  ])('a request by %s starts its run in the first tick, and lands', async (_, ask) => {
    const train = await slowTrain()
    train.open('a')
    await ask(train)
    expect(train.running()).toEqual(['a'])
    await train.drain()
    expect([train.landed(), train.gateRuns().length, issuesWith(train, 'merge-train-dashboard').length]).toEqual([
      ['a'],
      1,
      1
    ])
  })

  test('a label is found behind a burst of other updates', async () => {
    const train = await slowTrain()
    const bury = crowd(train, 'pulls', 30)
    train.queue('a')
    bury()
    await train.tick()
    expect(train.running()).toEqual(['a'])
  })

  test('an entry that no list shows keeps its place, even if the state is lost', async () => {
    const train = await slowTrain()
    train.github.intercept(/^POST .*\/labels$/, {after: crowd(train, 'pulls')})
    const bury = () =>
      train.repo.pulls().forEach(({model}) => (model.updatedAt += model.head === 'a' ? 0 : 60 * MINUTE))
    train.open('a').comment('/train add')
    await train.tick()
    bury()
    train.repo.deleteArtifacts(() => true)
    const events = await train.drain()
    expect([train.landed(), events.filter(({type}) => type === 'left')]).toEqual([['a'], []])
  })

  test('a freeze that no list shows holds in later ticks', async () => {
    const train = lagging(await readyTrain({}, 'a'), {labelFilterLagMs: 60 * MINUTE})
    const bury = crowd(train, 'issues')
    train.pulls.a.comment('/train freeze')
    await train.only('build-train')
    bury()
    await train.drain()
    expect(train.landed()).toEqual([])
    issuesWith(train, 'merge-train-freeze')[0].close()
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test('a freeze by a job that keeps no state is found behind a burst of other updates', async () => {
    const train = lagging(await readyTrain({}, 'a'), {labelFilterLagMs: 60 * MINUTE})
    const bury = crowd(train, 'issues', 30)
    await train.only('build-train', {command: 'freeze', 'record-only': true}, {as: 'writer'})
    bury()
    await train.tick()
    expect(train.landed()).toEqual([])
  })

  test('a waiting tick takes neither a missing nor a leftover item for news', async () => {
    const train = (await memoryTrain()).queue('gone')
    await train.tick()
    train.github.clock.advance(60 * MINUTE)
    lagging(train, {labelFilterLagMs: 30 * MINUTE})
      .queue('a')
      .pulls.gone.unlabel(LABEL)
    const startMs = train.github.clock.now()
    await train.tick({wait: '5m'})
    expect(train.github.clock.now() - startMs).toBeGreaterThan(5 * MINUTE)
    expect([train.running(), train.outcomes('gone')]).toEqual([['a'], []])
  })
})

describe("while a label's events lag", () => {
  const slowTrain = async labelEventLagMs => lagging(await memoryTrain(), {labelEventLagMs})

  test.each([25_000, 2 * MINUTE])('by %i ms, a new label is a request all the same', async lagMs => {
    const train = (await slowTrain(lagMs)).queue('a')
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([['a'], []])
  })

  test('for ever, the label is refused in the end', async () => {
    const train = (await slowTrain(Infinity)).queue('a')
    await train.drain()
    expect([train.landed(), train.outcomes('a'), train.pulls.a.labels]).toEqual([[], ['no-request'], []])
  })

  test('a label that was renewed for a new head is put back after the old request is refused', async () => {
    const train = (await memoryTrain()).queue('a')
    await train.tick()
    train.pulls.a.commit({'a.txt': 'better\n'})
    train.pulls.a.unlabel(LABEL).label(LABEL)
    await lagging(train, {labelEventLagMs: 18_000}).tick()
    await train.drain()
    expect([train.outcomes('a'), train.landed()]).toEqual([['head-changed'], ['a']])
  })

  test.each([
    ['succeeds', undefined],
    ['gets no reply', 'drop'],
    ['is answered with an error', 502]
  ])('it is put back if it is renewed just before a removal that %s', async (_, failAfter) => {
    const train = (await memoryTrain()).queue('a')
    await train.tick()
    train.pulls.a.commit({'a.txt': 'better\n'})
    train.github.intercept(UNLABEL, {before: () => train.pulls.a.unlabel(LABEL).label(LABEL), failAfter})
    await train.drain()
    expect([train.outcomes('a'), train.landed()]).toEqual([['head-changed'], ['a']])
  })

  test("a workflow's later removal of the label counts, though the train never got to take it off", async () => {
    const train = (await memoryTrain()).queue('a')
    await train.tick()
    train.pulls.a.commit({'a.txt': 'better\n'})
    train.github.intercept(UNLABEL, {before: () => train.pulls.a.unlabel(LABEL)})
    await train.tick()
    train.pulls.a.label(LABEL)
    await train.tick()
    train.github.clock.advance(4 * MINUTE)
    train.pulls.a.unlabel(LABEL, {as: 'github-actions[bot]'})
    train.pulls.a.comment('Not yet.')
    await train.drain()
    expect([train.pulls.a.labels, train.landed()]).toEqual([[], []])
  })

  test.each([UNLABEL, /ci\.yml\/dispatches$/])('it is put back though the tick dies after %s', async request => {
    const train = (await memoryTrain()).queue('a', 'b')
    await train.tick()
    train.pulls.a.commit({'a.txt': 'better\n'})
    train.pulls.a.unlabel(LABEL).label(LABEL)
    const job = lagging(train, {labelEventLagMs: 18_000}).startTick()
    const running = train.launch(job, 'build-train')
    train.github.intercept(request, {after: () => running.kill()})
    expect((await running).exitCode).toBeNull()
    job.run.finish('failure')
    await train.drain()
    expect([train.outcomes('a'), train.landed().sort()]).toEqual([['head-changed'], ['a', 'b']])
  })

  test('a label that comes back after a tick has died at taking it off is a new request', async () => {
    const train = (await memoryTrain()).queue('a')
    await train.tick()
    train.pulls.a.commit({'a.txt': 'better\n'})
    train.github.clock.advance(MINUTE)
    const job = lagging(train, {labelEventLagMs: 25_000}).startTick()
    const running = train.launch(job, 'build-train')
    train.github.intercept(UNLABEL, {after: () => running.kill()})
    await running
    job.run.finish('failure')
    await train.queue('a').drain()
    expect(train.landed()).toEqual(['a'])
  })

  test.each([25_000, 2 * MINUTE])('by %i ms, a comment does not undo the later removal of the label', async lagMs => {
    const train = await readyTrain({}, 'a')
    train.github.clock.advance(10 * MINUTE)
    train.pulls.a.comment('/train add')
    train.pulls.a.unlabel(LABEL)
    await lagging(train, {labelEventLagMs: lagMs}).drain()
    expect([train.landed(), train.pulls.a.labels, train.outcomes('a')]).toEqual([[], [], []])
  })

  test('a comment after the removal of the label is not lost', async () => {
    const train = await readyTrain({}, 'a')
    train.github.clock.advance(10 * MINUTE)
    train.pulls.a.unlabel(LABEL).comment('/train add')
    await lagging(train, {labelEventLagMs: 2 * MINUTE}).drain()
    expect(train.landed()).toEqual(['a'])
  })
})

describe('a required status that counts late', () => {
  async function protectedTrain(statusLagMs, policy, ...names) {
    const train = lagging(await readyTrain({policy}, ...names), {statusLagMs})
    train.repo.protect('main', {requiredChecks: [LABEL]})
    return train
  }

  test.each([100, 45_000])('by %i ms is posted once, and waited for', async lagMs => {
    const train = await protectedTrain(lagMs, {}, 'a')
    await train.tick()
    expect([train.landed(), statesOf(train, 'a')]).toEqual([['a'], ['pending', 'success']])
  })

  test('is posted once for each entry of a batch', async () => {
    const train = await protectedTrain(5000, {verify: 'batch', 'max-prefixes': 1}, 'a', 'b', 'c')
    await train.tick()
    expect(train.landed()).toEqual(['a', 'b', 'c'])
    for (const name of 'abc') expect(statesOf(train, name).filter(state => state === 'success')).toHaveLength(1)
  })

  test('is taken back if the request ends during the wait', async () => {
    const train = await protectedTrain(5000, {}, 'a')
    train.github.intercept(MERGE, {after: () => train.pulls.a.unlabel(LABEL)})
    await train.tick()
    expect([train.landed(), train.status('a').state]).toEqual([[], 'pending'])
  })

  test('is taken back from the rest of a batch when an error ends the step', async () => {
    const train = await protectedTrain(5000, {verify: 'batch', 'max-prefixes': 1}, 'a', 'b')
    train.github.intercept(MERGE, {fail: {status: 401, message: 'Bad credentials'}})
    await expect(train.tick()).rejects.toThrow('permission-missing')
    expect([statesOf(train, 'b').slice(-2), train.status('a').state]).toEqual([['success', 'pending'], 'pending'])
  })

  test('is taken back after a tick that has died during the wait', async () => {
    const train = await protectedTrain(5000, {}, 'a')
    await killLand(train, MERGE, 'after')
    await train.only('build-train')
    expect(train.status('a').state).toBe('pending')
  })
})

test('a partial reply loses no entry and no comment, and doubles none', async () => {
  const train = lagging(await memoryTrain(), {graphqlWorkMax: 1}).queue('a', 'b', 'c')
  await train.drain()
  expect(train.landed()).toEqual(['a', 'b', 'c'])
  for (const name of 'abc') expect(train.comments(name)).toEqual([expect.stringContaining('Landed')])
})

test('a push that fails inside GitHub holds nobody', async () => {
  const train = lagging(await memoryTrain({policy: {'land-via': 'push'}}), {pushFailsEvery: 2}).queue('a', 'b')
  const events = await train.drain()
  expect([train.landed(), events.filter(({type}) => type === 'held')]).toEqual([['a', 'b'], []])
  train.expectNothingLeftOver()
})

test('a push to the base that has failed is not repeated once the request is withdrawn', async () => {
  const train = (await memoryTrain({policy: {'land-via': 'push'}})).queue('a')
  train.github.intercept(/^refs\/heads\/main$/, {
    before: () => (train.github.quirks.pushFailsEvery = 1),
    after() {
      train.github.quirks.pushFailsEvery = Infinity
      train.pulls.a.unlabel(LABEL)
    }
  })
  await train.drain()
  expect([train.landed(), train.pulls.a.labels]).toEqual([[], []])
})

test('a list that changes between two pages is a passing failure, and another tick follows', async () => {
  const train = (await memoryTrain()).queue(...Array.from({length: 30}, (_, index) => `p${index}`))
  train.github.intercept(({body}) => String(body.query).includes('query Snapshot') && Boolean(body.variables.cursor), {
    before: () => Object.values(train.pulls).forEach(pull => pull.close())
  })
  const {result} = await train.only('build-train')
  expect([result.problems[0].code, ticksQueued(train)]).toEqual(['github-unavailable', 1])
})

test('a comment whose two times differ is obeyed, once', async () => {
  const train = lagging(await memoryTrain(), {commentTimesDiffer: true})
  train.open('a').comment('/train add')
  train.pulls.a.comment('/train help')
  await train.drain()
  expect([train.landed(), train.comments('a').filter(body => body.includes('"reply"')).length]).toEqual([['a'], 1])
})

test("a pull request's run is not borrowed if its test merge may hold a commit that has left the base", async () => {
  const ci = workflow(undefined, {on: {pull_request: {types: ['labeled']}, workflow_dispatch: null}})
  const train = await memoryTrain({gate: {'reuse-pr-run': true}, files: {'.github/workflows/ci.yml': ci}})
  const base = lagging(train, {staleTestMerges: true}).repo.sha()
  train.repo.commit('main', {'helper.txt': 'a needs this\n'})
  train.open('a', {from: base})
  train.repo.push('main', base, {force: true})
  const [own] = train.queue('a').repo.runs({event: 'pull_request'})
  expect(train.repo.paths(own.model.sha)).toContain('helper.txt')
  own.finish('success')
  await train.tick()
  expect([train.landed(), train.running()]).toEqual([[], ['a']])
})

describe('a job with 15 minutes', () => {
  async function slimTrain(runner = 'ubuntu-slim') {
    const tick = {'runs-on': runner, permissions: PERMISSIONS}
    const train = await memoryTrain({
      gate: {timeout: '5h'},
      files: {'.github/workflows/merge-train.yml': workflow({tick})}
    })
    return lagging(train, {slimJobsAreKilled: true}).queue('a')
  }

  /** A tick whose fetch of the base outlasts the job. Returns how many ticks are queued after it. */
  async function killedTick(train) {
    const job = train.startTick()
    let onTimer
    const fetchSlowly = async () => {
      for (let minute = 0; minute < 15; minute++) {
        await onTimer()
        train.github.clock.advance(MINUTE)
      }
    }
    const hasAsked = () => train.github.requests.some(({kind, token}) => kind === 'rest' && token?.value === job.token)
    train.github.intercept(({route}) => route === 'git fetch' && hasAsked(), {before: fetchSlowly})
    const {exitCode, log} = await runStep(job, 'build-train', {}, {onTimer: act => (onTimer = act)})
    expect(exitCode).toBeNull()
    job.run.finish('cancelled')
    return {queued: ticksQueued(train), log}
  }

  test.each([0, 8])('cuts its wait short after a setup of %i minutes, and ends by itself', async minutes => {
    const train = await slimTrain()
    const job = train.startTick()
    train.github.clock.advance(minutes * MINUTE)
    await train.step(job, 'build-train')
    train.run('a').startJob()
    await train.step(job, 'verdict', {wait: '30m'})
    await train.step(job, 'land')
    expect([Math.floor((train.github.hub.now() - job.model.startedAt) / MINUTE), ticksQueued(train)]).toEqual([11, 1])
  })

  test('keeps its whole wait on another runner, with one successor arranged', async () => {
    const train = await slimTrain('ubuntu-latest')
    const job = train.startTick()
    await train.step(job, 'build-train')
    train.run('a').startJob()
    await train.step(job, 'verdict', {wait: '30m'})
    expect([train.github.hub.now() - job.model.startedAt >= 30 * MINUTE, ticksQueued(train)]).toEqual([true, 1])
  })

  test('has a successor when it is killed, though not for ever', async () => {
    const train = await slimTrain()
    for (let kills = 0; kills < 3; kills++) expect((await killedTick(train)).queued).toBe(1)
    expect(await killedTick(train)).toEqual({queued: 0, log: expect.stringContaining('runs-on: ubuntu-latest')})
  })
})
