import {describe, expect, test} from '@jest/globals'
import {startTrain, workflow} from '../support/train.js'

const HOUR = 3_600_000
const runsOf = train =>
  train
    .gateRuns('active')
    .map(run => `${run.workflow} ${train.contents(run.sha)}`)
    .sort()

test('an idle tick makes at most six requests, and writes nothing', async () => {
  const train = await startTrain()
  const idleTick = async () => {
    const from = train.github.requests.length
    expect((await train.tick()).outputs).toMatchObject({status: 'idle', 'next-tick': 'false'})
    const requests = train.github.requests.slice(from)
    expect(requests.filter(({kind}) => kind !== 'git').length).toBeLessThanOrEqual(6)
    expect(requests.filter(({write}) => write)).toEqual([])
  }
  await idleTick()
  await train.queue('a').drain()
  await idleTick()
})

describe('lanes', () => {
  const lanes = {
    policy: {
      gates: {
        api: {workflow: 'ci.yml', paths: 'api/**'},
        web: {workflow: 'web.yml', paths: 'web/**', 'paths-ignore': '**/*.md'}
      }
    },
    files: {'.github/workflows/web.yml': workflow()}
  }
  const openIn = (train, folder, name) => train.open(name, {files: {[`${folder}/${name}.txt`]: ''}})

  test('a gate that an entry does not affect is not run, and an independent entry passes a slow one', async () => {
    const train = await startTrain(lanes)
    await train.queue('shared').drain()
    openIn(train, 'api', 'slow')
    openIn(train, 'web', 'quick')
    await train.queue('slow', 'quick').tick()
    expect(runsOf(train)).toEqual(['ci.yml shared+slow', 'web.yml shared+slow+quick'])

    train.finish('shared+slow+quick')
    await train.tick()
    expect(train.landed()).toEqual(['shared', 'quick'])
    train.repo.commit('main', {'web/notes.md': 'read by no gate'})
    await train.drain()
    expect([train.landed(), train.gateRuns().length]).toEqual([['shared', 'quick', 'slow'], 4])
  })
})

test('a prerequisite gate runs before the gate that needs it', async () => {
  const gates = {lint: {workflow: 'lint.yml'}, test: {workflow: 'ci.yml', needs: 'lint'}}
  const train = (await startTrain({policy: {gates}, files: {'.github/workflows/lint.yml': workflow()}})).queue(
    'good',
    'bad'
  )
  await train.drain((names, run) => (run.workflow === 'lint.yml' && names.includes('bad') ? ['style'] : []))
  expect([train.landed(), train.outcomes('bad')]).toEqual([['good'], ['culprit']])
  expect(
    train
      .gateRuns()
      .filter(run => run.workflow === 'ci.yml')
      .map(run => train.contents(run.sha))
  ).toEqual(['good'])
})

test('a gate gets its inputs, and the nonce and the base only if it declares them', async () => {
  const on = {workflow_dispatch: {inputs: {suite: {required: true}, 'base-sha': {}}}}
  const train = (
    await startTrain({gate: {inputs: {suite: 'full'}}, files: {'.github/workflows/ci.yml': workflow(undefined, {on})}})
  ).queue('a')
  await train.tick()
  expect(train.run('a').inputs).toEqual({suite: 'full', 'base-sha': train.repo.sha()})
})

test('with verify: batch a later green lands the entries before it, and their runs are cancelled', async () => {
  const train = (await startTrain({policy: {verify: 'batch'}})).queue('a', 'b', 'c')
  await train.tick()
  train.finish('a+b+c')
  await train.tick()
  expect(train.landed()).toEqual(['a', 'b', 'c'])
  await train.tick()
  train.expectNothingLeftOver()
})

describe('reuse', () => {
  test('evidence expires', async () => {
    const train = (await startTrain({policy: {reuse: '2h'}})).queue('a', 'b')
    await train.tick()
    train.finish('a+b')
    await train.tick()
    train.github.clock.advance(3 * HOUR)
    train.finish('a')
    await train.tick()
    expect([train.landed(), train.running()]).toEqual([['a'], ['a+b']])
  })

  test('with reuse: false, a squash ahead costs a new run', async () => {
    const train = (await startTrain({policy: {reuse: false, 'merge-method': 'squash'}})).queue('a', 'b')
    await train.tick()
    const first = train.run('a+b')
    train.finish('a')
    await train.tick()
    await train.tick()
    expect([first.conclusion, train.repo.log(train.run('a+b').sha)[1].sha]).toEqual(['cancelled', train.repo.sha()])
  })

  test.each([
    ['is reused when it is up to date', () => {}, 'success', 0],
    ['is not when the base has moved', train => train.repo.commit('main', {'x.md': ''}), 'success', 1],
    ['is not when it skipped a job', () => {}, {jobs: [{name: 'lint'}, {name: 'test', conclusion: 'skipped'}]}, 1]
  ])("a pull request's own green run %s", async (_, meanwhile, ending, runs) => {
    const files = {'.github/workflows/ci.yml': workflow(undefined, {on: ['pull_request', 'workflow_dispatch']})}
    const train = await startTrain({gate: {'reuse-pr-run': true}, files})
    train.open('a')
    train.repo.runs({event: 'pull_request'})[0].finish(ending)
    meanwhile(train)
    await train.queue('a').drain()
    expect([train.landed(), train.gateRuns().length]).toEqual([['a'], runs])
    expect(train.repo.issues()[0].body.includes('reused')).toBe(runs === 0)
  })
})

describe('budgets hold, and never pass or blame', () => {
  test("an entry's, until a writer asks again", async () => {
    const train = (await startTrain({policy: {budget: {'entry-minutes': 1}}})).queue('a')
    await train.drain(names => (names.includes('a') ? ['x'] : []))
    expect([train.landed(), train.comments('a')]).toEqual([
      [],
      [expect.stringContaining('budget of `1` runner minutes')]
    ])
    await train.queue('b').drain()
    train.pulls.a.comment('/train retry')
    await train.drain()
    expect(train.landed()).toEqual(['b', 'a'])
  })

  test("a day's, until the next day", async () => {
    const train = await startTrain({policy: {budget: {'day-minutes': 1}, 'max-prefixes': 1}})
    train.github.clock.advance(24 * HOUR - (train.github.clock.now() % (24 * HOUR)))
    await train.queue('a', 'b').drain()
    expect([train.landed(), train.comments('b')]).toEqual([['a'], [expect.stringContaining("Today's budget")]])
    train.github.clock.advance(24 * HOUR)
    await train.drain()
    expect(train.landed()).toEqual(['a', 'b'])
  })
})
