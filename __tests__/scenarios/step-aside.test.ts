import {describe, expect, test} from '@jest/globals'
import {report, startTrain, WITH_RECORDS} from '../support/train.js'

const MINUTE = 60_000

async function end(train, contents, ...failed) {
  train.github.clock.advance(MINUTE)
  train.finish(contents, ...failed)
  await train.tick()
  await train.tick()
}

/** `a` has failed once. Its rerun is under way, beside the runs without it. */
async function suspected(options = {}, ask = train => train.queue('a', 'b', 'c').tick()) {
  const train = await startTrain({gate: WITH_RECORDS, ...options})
  train.tests.add('sums')
  await train.queue('z').tick()
  await train.drain()
  await ask(train)
  train.github.clock.advance(MINUTE)
  for (const run of train.gateRuns('active')) train.finish(run, 'sums')
  await train.tick()
  await train.tick()
  return train
}

describe('a suspect steps aside', () => {
  test('for a green entry, and its rerun still ejects it', async () => {
    const train = await suspected()
    const rerun = train.run('z+a')
    await end(train, 'z+b')
    expect(train.landed()).toEqual(['z', 'b'])
    expect(train.comments('a').at(-1)).toContain('stepped aside')
    expect(train.running()).toEqual(['z+a', 'z+b+c'])

    await end(train, rerun, 'sums')
    expect(train.outcomes('a')).toEqual(['culprit'])
    await train.drain()
    expect(train.landed()).toEqual(['z', 'b', 'c'])
    train.expectNothingLeftOver()
  })

  test('and is not ejected on the green of an entry that may have fixed the base', async () => {
    const train = await startTrain({gate: WITH_RECORDS})
    const run = (contents, failed, passed) => {
      train.github.clock.advance(MINUTE)
      const artifacts = {'junit-test': {'report.xml': report(failed, passed)}}
      contents.finish({jobs: [{name: 'test', conclusion: failed.length > 0 ? 'failure' : 'success', artifacts}]})
    }
    await train.queue('z').tick()
    run(train.run('z'), [], [])
    await train.tick()
    await train.queue('a', 'fix').tick()
    run(train.run('z+a'), ['x'], [])
    await train.tick()
    await train.tick()
    const rerun = train.run('z+a')
    run(train.run('z+fix'), [], ['x'])
    await train.tick()
    await train.tick()
    expect(train.landed()).toEqual(['z', 'fix'])

    run(rerun, ['x'], [])
    await train.tick()
    await train.tick()
    expect([train.outcomes('a'), train.running()]).toEqual([[], ['z+a+fix']])
  })

  test('and once cleared, lands on a run of its new place, and restarts nobody', async () => {
    const train = await suspected()
    const follower = train.run('z+b+c')
    await end(train, 'z+b')
    await end(train, 'z+a')
    expect(train.landed()).toEqual(['z', 'b'])
    expect([train.running(), train.run('z+b+c').id]).toEqual([['z+a+b+c', 'z+b+c'], follower.id])
    await train.drain()
    expect(train.landed()).toEqual(['z', 'b', 'c', 'a'])
  })

  test('but keeps its place if its rerun passes first', async () => {
    const train = await suspected()
    await end(train, 'z+a')
    await train.drain()
    expect(train.landed()).toEqual(['z', 'a', 'b', 'c'])
  })

  test('together with an entry that depends on it', async () => {
    const train = await suspected({}, train => {
      train.open('a')
      train.open('b', {body: `Depends-On: #${train.pulls.a.number}`})
      return train.queue('a', 'b', 'c').tick()
    })
    await end(train, 'z+c')
    expect(train.landed()).toEqual(['z', 'c'])
    expect(train.comments('b').at(-1)).toContain('that it depends on')
    await train.drain()
    expect(train.landed()).toEqual(['z', 'c', 'a', 'b'])
  })

  test('and together with a dependant that is blocked, however many greens there are', async () => {
    const train = await suspected({}, train => {
      train.open('a', {files: {'a.txt': 'a', same: '1'}})
      train.open('d', {files: {'d.txt': 'd', same: '2'}, body: `Depends-On: #${train.pulls.a.number}`})
      return train.queue('a', 'd', 'b', 'c').tick()
    })
    train.finish('z+b')
    await end(train, 'z+b+c')
    expect(train.landed()).toEqual(['z', 'b', 'c'])
  })

  test('but is not put further back if it has priority', async () => {
    const train = await suspected({}, train => {
      train.open('a').comment('/train add --priority')
      return train.queue('b', 'c', 'd').tick()
    })
    await end(train, 'z+b')
    await end(train, 'z+a')
    await train.drain()
    expect(train.landed()).toEqual(['z', 'b', 'a', 'c', 'd'])
  })
})

describe('nobody passes a suspect', () => {
  const asList = train => train.tick({prs: ['a', 'b', 'c'].map(name => train.open(name).number).join(' ')})

  test.each([
    ['under a strict order', {policy: {order: 'strict'}}, undefined],
    ['within a manual list', {}, asList]
  ])('%s', async (_, options, ask) => {
    const train = await suspected(options, ask)
    await end(train, 'z+b')
    expect(train.landed()).toEqual(['z'])
    await train.drain()
    expect(train.landed()).toEqual(['z', 'a', 'b', 'c'])
  })
})
