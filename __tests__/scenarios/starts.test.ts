import {describe, expect, test} from '@jest/globals'
import {PollPace} from '../../src/github/gates/poll-pace.js'
import {runStep} from '../../sandbox/simulation/engine.js'
import {startTrain, WITH_RECORDS, workflow} from '../support/train.js'

const MINUTE = 60_000

/** Runs `build-train`, and then a `verdict` between whose polls `acts` happen, one at a time. Later pauses are long. */
async function waitThrough(train, acts, inputs = {}) {
  const {clock} = train.github
  const job = train.startTick()
  await train.step(job, 'build-train')
  const startMs = clock.now()
  const sleep = ms => {
    // A step also pauses while it acts, for a label's event or a push to show. A poll ends with a read by REST.
    const isPolling = train.running().length > 0 && /^GET /.test(train.github.requests.at(-1).route)
    const act = isPolling ? acts.shift() : undefined
    clock.advance(isPolling && !act ? MINUTE : ms)
    act?.()
  }
  const {outputs, exitCode, log} = await runStep(job, 'verdict', {wait: '3m', ...inputs}, {sleep})
  return {job, outputs, exitCode, log, minutes: Math.floor((clock.now() - startMs) / MINUTE)}
}

const ticksDue = train => train.repo.runs({workflow: 'merge-train.yml', status: 'queued'}).length

describe('verdict', () => {
  test('starts the runs of a label and of a command, and waits on for no longer than it was told', async () => {
    const train = (await startTrain({bundles: false})).queue('a')
    const comment = () => train.open('c').comment('/train add')
    const {job, outputs, minutes} = await waitThrough(train, [() => train.queue('b'), comment])
    expect(train.running()).toEqual(['a', 'a+b', 'a+b+c'])
    expect(train.comments('c')).toHaveLength(1)
    expect(JSON.parse(outputs.result).line).toHaveLength(3)
    expect([minutes, ticksDue(train)]).toEqual([3, 0])
    expect((await train.step(job, 'land')).outputs).toMatchObject({'next-tick': 'true', 'runs-wanted': 'false'})
  })

  test('reruns a failure, and ends when the rerun can land, with the outputs of the whole wait', async () => {
    const train = (await startTrain({bundles: false, gate: WITH_RECORDS})).queue('a')
    const {outputs, minutes} = await waitThrough(train, [() => train.finish('a', 'sums'), () => train.finish('a')])
    expect(outputs.landable).toBe('true')
    expect(minutes).toBeLessThan(3)
    expect(outputs.flaky).toContain('sums')
  })

  test('waits on after it has cancelled a failing run and started another', async () => {
    const files = {'.github/workflows/ci.yml': workflow({test: {}, slow: {}})}
    const train = (await startTrain({bundles: false, files})).queue('a')
    const failOne = () => {
      train.run('a').startJob({name: 'slow'})
      train.github.clock.advance(6 * MINUTE)
      train.run('a').finishJob({name: 'test', conclusion: 'failure'})
      train.github.clock.advance(7 * MINUTE)
    }
    const {outputs, minutes} = await waitThrough(train, [failOne], {wait: '16m'})
    expect(JSON.parse(outputs.result).events).toContainEqual(expect.objectContaining({outcome: 'rerun'}))
    expect(minutes).toBe(16)
  })

  test('ends at an ejection, having started the runs of the new line', async () => {
    const train = (await startTrain({bundles: false, policy: {'max-prefixes': 1}})).queue('a', 'b')
    const conflict = () => train.repo.commit('main', {'a.txt': 'In conflict.\n'})
    const {outputs, minutes} = await waitThrough(train, [conflict])
    expect([outputs.ejected, minutes]).toEqual([String(train.pulls.a.number), 0])
    expect(train.running()).toEqual(['a+b'])
  })

  test('leaves activity that changes nothing to the next tick', async () => {
    const train = (await startTrain({bundles: false})).queue('a')
    const chat = () => train.pulls.a.comment('Any news?')
    const acts = [chat, chat, chat]
    const {job} = await waitThrough(train, acts)
    expect(acts).toHaveLength(2)
    expect((await train.step(job, 'land')).log).toContain('a request or a command has arrived')
  })

  test('asks afresh who may write, each time that it acts', async () => {
    const train = (await startTrain({bundles: false})).queue('a')
    const askAgain = () => {
      train.queue('c')
      train.repo.setRole('writer', 'triage')
    }
    await waitThrough(train, [() => train.queue('b'), askAgain])
    expect(train.running()).toEqual(['a', 'a+b'])
    expect(train.outcomes('c')).toEqual(['not-a-writer'])
  })

  test('starts nothing on a new base whose setup is wrong', async () => {
    const train = (await startTrain({bundles: false})).queue('a')
    const policy = 'gates: {test: {workflow: ci.yml}}\nafter-land: [nowhere.yml]\n'
    const push = () => train.repo.commit('main', {'.github/merge-train.yml': policy})
    const {exitCode, log} = await waitThrough(train, [push])
    expect([exitCode, train.gateRuns().length]).toEqual([1, 1])
    expect(log).toContain('nowhere.yml')
  })

  test('fills a free place even if it does not wait', async () => {
    const train = (await startTrain({policy: {'max-prefixes': 2}})).queue('a', 'b', 'c')
    await train.tick()
    train.finish('a+b')
    await train.only('verdict')
    expect(train.running()).toEqual(['a', 'a+b+c'])
  })
})

describe('a landing', () => {
  async function landFirst(...names: string[]) {
    const train = (await startTrain({policy: {'max-prefixes': 1}})).queue(...names)
    const job = train.startTick()
    await train.step(job, 'build-train')
    train.finish('a')
    await train.step(job, 'verdict')
    return {train, job, landing: await train.step(job, 'land')}
  }

  test('goes before the run that it makes room for, which a second build-train starts', async () => {
    const {train, job, landing} = await landFirst('a', 'b')
    expect([train.landed(), train.running(), landing.outputs['runs-wanted']]).toEqual([['a'], [], 'true'])
    // The tick that land has dispatched is lost, as it is when it finds the train busy.
    train.repo.runs({workflow: 'merge-train.yml', status: 'queued'})[0].cancel()
    expect((await train.step(job, 'build-train')).outputs.started).toBe('1')
    expect([train.running(), ticksDue(train)]).toEqual([['a+b'], 1])
    // The job has not ended, and yet the train is free.
    await train.drain()
    expect(train.landed()).toEqual(['a', 'b'])
    train.expectNothingLeftOver()
  })

  test('asks for no second build-train if no run waits', async () => {
    expect((await landFirst('a')).landing.outputs).toMatchObject({landed: '1', 'runs-wanted': 'false'})
  })
})

describe('polls', () => {
  test('of a list that has not changed are free in the later steps of a job too', async () => {
    const train = (await startTrain()).queue('a')
    await train.tick()
    train.finish('a')
    const from = train.github.requests.length
    await train.tick()
    const reads = train.github.requests.slice(from).filter(({route}) => /^GET .*\/issues\/comments$/.test(route))
    expect([train.landed(), reads.map(({counted}) => counted)]).toEqual([['a'], [true, false]])
  })

  function pausesOf(isPaid: boolean) {
    let nowMs = 1e9
    const api = {paidReplies: 0, nowMs: () => nowMs, quotaLowUntilMs: () => undefined}
    const pace = new PollPace(api)
    return Array.from({length: 40}, () => {
      if (isPaid) api.paidReplies++
      const pauseMs = pace.nextPauseMs()
      nowMs += pauseMs
      return pauseMs
    })
  }

  test('are 4 s apart while they are free, and 15 s while they cost quota', () => {
    expect(new Set(pausesOf(false).slice(10))).toEqual(new Set([4000]))
    expect(new Set(pausesOf(true).slice(10))).toEqual(new Set([15_000]))
  })
})
