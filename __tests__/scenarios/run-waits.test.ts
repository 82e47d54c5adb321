import {describe, expect, test} from '@jest/globals'
import {startTrain, WITH_RECORDS, workflow} from '../support/train.js'

const MINUTE = 60_000
const CI = '.github/workflows/ci.yml'
const says = (train, name = 'a') => train.comments(name).at(-1)
const cancelled = train => train.gateRuns().filter(run => run.conclusion === 'cancelled').length

async function started(options = {}, ...names) {
  const train = (await startTrain(options)).queue(...(names.length > 0 ? names : ['a']))
  await train.tick()
  return train
}

async function tickAfter(train, minutes) {
  train.github.clock.advance(minutes * MINUTE)
  return train.tick()
}

describe('a run that waits', () => {
  test('for a runner keeps its place, and the pull request says so until it starts', async () => {
    const train = await started()
    const run = train.run('a')
    await tickAfter(train, 3)
    expect(says(train)).not.toContain('waits for a runner')
    await tickAfter(train, 200)
    expect(says(train)).toContain('waits for a runner')
    run.startJob()
    await tickAfter(train, 50)
    expect(says(train)).not.toContain('waits for a runner')
    train.finish(run)
    await train.tick()
    expect([train.landed(), train.gateRuns().length]).toEqual([['a'], 1])
  })

  test('for a runner between two jobs keeps its place too', async () => {
    const train = await started({files: {[CI]: workflow({build: {}, test: {needs: 'build'}})}})
    const run = train.run('a')
    run.finishJob({name: 'build'})
    run.awaitApproval('test')
    run.approve()
    await tickAfter(train, 120)
    expect([says(train), cancelled(train)]).toEqual([expect.stringContaining('waits for a runner'), 0])
  })

  test.each([
    ['of an environment', run => run.awaitApproval()],
    ['to start at all', run => run.finish('action_required')]
  ])('for the approval %s keeps its place, and lands once it has that', async (_, hold) => {
    const train = await started()
    const run = train.run('a')
    hold(run)
    await train.tick()
    expect(says(train)).toMatch(/waits for an approval.*Next:\*\* Get the run approved/s)
    await tickAfter(train, 180)
    run.approve()
    train.finish(run)
    await train.tick()
    expect([train.landed(), train.gateRuns().length]).toEqual([['a'], 1])
  })

  test('is not cut because GitHub fails to say what it does', async () => {
    const train = await started({bundles: false})
    train.github.intercept(/actions\/runs\/\{run_id\}$/, {fail: 502, times: Infinity})
    await tickAfter(train, 90)
    expect([train.running(), cancelled(train)]).toEqual([['a'], 0])
  })

  test('uses up no runner minutes', async () => {
    const train = await started({policy: {budget: {'day-minutes': 30}}})
    await tickAfter(train, 45)
    await train.queue('b').tick()
    expect(train.running()).toEqual(['a', 'a+b'])
  })

  test.each([
    ['for six hours', {}, 359, 'waited for six hours'],
    ['for as long as `timeout`', {timeout: '30m'}, 29, 'counts queueing too']
  ])('%s is replaced, and the pull request names the key', async (_, gate, minutes, text) => {
    const train = await started({gate})
    await tickAfter(train, minutes)
    expect(cancelled(train)).toBe(0)
    await tickAfter(train, 2)
    expect([cancelled(train), train.running()]).toEqual([1, ['a']])
    expect(says(train)).toMatch(new RegExp(`${text}.*\`timeout\` for \`test\``))
  })
})

describe('a run that executes for long, with no `timeout`', () => {
  test('is cut once, and the next entry is given the time that it took', async () => {
    const train = await started()
    train.run('a').startJob()
    await tickAfter(train, 61)
    expect([cancelled(train), says(train)]).toEqual([1, expect.stringContaining('set `timeout` for `test`')])
    for (const name of ['a', 'b']) {
      if (name === 'b') await train.queue('b').tick()
      const runs = train.gateRuns('active')
      for (const run of runs) run.startJob()
      await tickAfter(train, 170)
      for (const run of runs) train.finish(run)
      await train.tick()
    }
    expect([train.landed(), cancelled(train)]).toEqual([['a', 'b'], 1])
  })

  async function cutOnce() {
    const train = await started()
    train.run('a').startJob()
    await tickAfter(train, 61)
    expect(train.running().sort()).toEqual(['a', 'base'])
    train.run('a').startJob()
    return train
  }

  test('and never ends gets its entry ejected within five hours, beside a control that passes', async () => {
    const train = await cutOnce()
    train.finish('base')
    await tickAfter(train, 179)
    expect(cancelled(train)).toBe(1)
    await tickAfter(train, 2)
    train.run('a').startJob()
    await tickAfter(train, 61)
    expect([train.outcomes('a'), says(train)]).toEqual([['incomplete'], expect.stringContaining('`timeout`')])
  })

  test('has six hours after a cut if the gate is slow without its entry too', async () => {
    const train = await cutOnce()
    train.run('base').startJob()
    await tickAfter(train, 340)
    train.finish('base')
    await train.tick()
    await tickAfter(train, 10)
    train.finish('a')
    await train.tick()
    expect([train.landed(), cancelled(train)]).toEqual([['a'], 1])
  })
})

describe('a rerun that someone else starts', () => {
  const FLAKE = 'Flaky, and passed on a retry: `login`'

  test('before the train has seen the failure clears it, as a flake', async () => {
    const train = await started({gate: WITH_RECORDS})
    const run = train.run('a')
    train.finish(run, 'login')
    run.rerun('failed')
    train.finish(run)
    await train.tick()
    expect([train.landed(), train.gateRuns().length, says(train)]).toEqual([['a'], 1, expect.stringContaining(FLAKE)])
  })

  test('is left to run', async () => {
    const train = await started()
    const run = train.run('a')
    run.startJob()
    run.cancel()
    run.rerun('all')
    await train.tick()
    expect(train.gateRuns().map(each => [each.attempt, each.status])).toEqual([[2, 'queued']])
  })

  test('must run what failed', async () => {
    const train = await started()
    const run = train.run('a')
    run.finish('failure')
    run.rerun('all')
    run.finish({jobs: [{name: 'test', steps: [{name: 'Run tests', conclusion: 'skipped'}]}]})
    const {result} = await train.tick()
    expect(result.events.filter(({type}) => type === 'finished').map(({outcome}) => outcome)).toEqual([
      'red',
      'incomplete'
    ])
    expect(train.landed()).toEqual([])
  })

  test.each([
    ['lost its runner', {conclusion: 'failure', steps: []}],
    ['was cancelled in it', {conclusion: 'cancelled', steps: [{name: 'Run tests', conclusion: 'cancelled'}]}]
  ])('that skips a step is replaced by a new run, if the job %s before', async (_, job) => {
    const train = await started()
    const run = train.run('a')
    run.finish({jobs: [{name: 'test', ...job}]})
    run.rerun('all')
    run.finish({jobs: [{name: 'test', steps: [{name: 'Run tests', conclusion: 'skipped'}]}]})
    await train.tick()
    expect([train.landed(), train.running(), train.gateRuns().length]).toEqual([[], ['a'], 2])
  })

  test('a moment before the train asks for its own takes the place of that', async () => {
    const train = await started({gate: WITH_RECORDS})
    const run = train.run('a')
    train.finish(run, 'login')
    train.github.intercept(/rerun-failed-jobs$/, {before: () => run.rerun('failed')})
    await train.tick()
    expect(train.gateRuns().filter(each => train.contents(each.sha) === 'a').length).toBe(1)
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test('of a red base ends the back-off', async () => {
    const train = (await startTrain({gate: WITH_RECORDS})).queue('a')
    await train.drain(() => ['outage'])
    const run = train.gateRuns().findLast(each => train.contents(each.sha) === 'base')
    run.rerun('all')
    train.finish(run)
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })
})

describe('runs that are cancelled just after they began', () => {
  const reusable = {files: {[CI]: workflow({test: {}, more: {uses: './.github/workflows/more.yml'}})}}

  test.each([
    ['by a person leave the gate parallel', {}, ['a', 'a+b'], true],
    ['all at once leave it parallel, even where a group may be hidden', reusable, ['a', 'a+b', 'a+b+c'], true],
    ['but for the newest make it serial, where a group may be hidden', reusable, ['a', 'a+b'], false]
  ])('%s', async (_, options, victims, isParallel) => {
    const train = await started(options, 'a', 'b', 'c')
    for (const contents of victims) train.run(contents).cancel()
    await train.tick()
    let most = 0
    await train.drain(() => {
      most = Math.max(most, train.running().length)
      return []
    })
    expect([most > 1, train.landed()]).toEqual([isParallel, ['a', 'b', 'c']])
  })
})

describe('a base that moves faster than the gates finish', () => {
  async function outrun(gate) {
    const train = await started({gate}, 'a', 'b')
    const notes = []
    for (const content of ['1', '2']) {
      train.repo.commit('main', {'badge.svg': content})
      await train.tick()
      notes.push(['a', 'b'].filter(name => /base keeps moving.*`badge.svg`.*`paths-ignore`/.test(says(train, name))))
    }
    return {train, notes}
  }

  test('is named from the second push on, until something lands', async () => {
    const {train, notes} = await outrun({})
    expect(notes).toEqual([[], ['a', 'b']])
    train.finish('a')
    await train.tick()
    await train.tick()
    expect([train.landed(), says(train, 'b')]).toEqual([['a'], expect.not.stringContaining('keeps moving')])
  })

  test('costs nothing with the remedy that is named', async () => {
    const {train, notes} = await outrun({'paths-ignore': 'badge.svg'})
    await train.drain()
    expect([notes.flat(), train.landed(), train.gateRuns().length]).toEqual([[], ['a', 'b'], 2])
  })
})
