import {describe, expect, test} from '@jest/globals'
import {junit, startTrain, WITH_RECORDS, workflow} from '../support/train.js'

const MINUTE = 60_000
const finished = result => result.events.filter(event => event.type === 'finished')

/** What the train makes of one run of one entry. */
async function judge(ending, options = {}) {
  const train = (await startTrain(options)).queue('a')
  await train.tick()
  train.run('a').finish(ending)
  const [event] = finished((await train.tick()).result)
  return {train, said: [event.outcome, event.detail ?? event.cases.join(', ')].filter(Boolean).join(' ')}
}

const filed = artifacts => ({jobs: [{name: 'test', artifacts}]})
const manyJobs = last => ({jobs: [...Array.from({length: 120}, (_, leg) => ({name: `unit (${leg})`})), last]})

describe('green is proved', () => {
  const jsonRecord = status => ({junit: {'tests.json': JSON.stringify({tests: [{id: 'billing', status}]})}})
  test.each([
    [
      'a skipped summary job',
      {jobs: [{name: 'unit'}, {name: 'summary', conclusion: 'skipped'}]},
      {},
      /^incomplete job-skipped: summary/
    ],
    [
      'tests that fail under a run that looks fine',
      {
        jobs: [
          {name: 'unit', conclusion: 'failure', continueOnError: true},
          {name: 'summary', conclusion: 'skipped'}
        ]
      },
      {},
      /^red unit/
    ],
    [
      'allowed skips and failures',
      {
        jobs: [
          {name: 'ci / unit (20)'},
          {name: 'deploy', conclusion: 'skipped'},
          {name: 'audit', conclusion: 'failure'}
        ]
      },
      {jobs: ['ci / unit'], 'may-skip': 'deploy', 'may-fail': 'audit'},
      /^green$/
    ],
    ['a job that must exist', {jobs: [{name: 'unit'}]}, {jobs: ['unit', 'e2e *']}, /^incomplete job-missing: e2e/],
    [
      'a failure with no step executed',
      {jobs: [{name: 'test', conclusion: 'failure', steps: []}]},
      {},
      /^incomplete no-steps/
    ],
    ['a failure with no jobs', 'startup_failure', {}, /^incomplete no-steps/],
    [
      'a fail-fast matrix',
      {
        jobs: [
          {name: 'unit (1)', conclusion: 'failure'},
          {name: 'unit (2)', conclusion: 'cancelled'}
        ]
      },
      {},
      /^red unit \(1\)/
    ],
    [
      'a summary job that fails because the run was cancelled',
      {
        conclusion: 'cancelled',
        jobs: [
          {name: 'unit', conclusion: 'cancelled'},
          {name: 'summary', conclusion: 'failure'}
        ]
      },
      {},
      /^incomplete cancelled/
    ],
    [
      'a skip on the second page of jobs',
      manyJobs({name: 'last', conclusion: 'skipped'}),
      {},
      /^incomplete job-skipped: last/
    ],
    ['a red record under a green job', filed({junit: {'r.xml': junit('totals')}}), WITH_RECORDS, /^red totals/],
    [
      'a green record under a red job',
      {jobs: [{name: 'test', conclusion: 'failure', artifacts: {junit: {'r.xml': junit()}}}]},
      WITH_RECORDS,
      /^red test: Run tests/
    ],
    [
      'no record',
      filed({junit: {'index.html': '<!doctype html><html></html>'}}),
      WITH_RECORDS,
      /^incomplete record-missing/
    ],
    [
      'a cut record beside a whole one',
      filed({junit: {'a.xml': junit(), 'b.xml': junit('x').slice(0, 40)}}),
      WITH_RECORDS,
      /^incomplete record-damaged/
    ],
    ['an empty record', filed({junit: {'r.xml': '<testsuites/>'}}), WITH_RECORDS, /^incomplete record-empty/],
    ['an unzipped record', filed({'junit.xml': junit()}), WITH_RECORDS, /^green$/],
    [
      'a test that must run and was skipped',
      filed({...jsonRecord('skip'), 'junit-2': {'r.xml': junit()}}),
      {...WITH_RECORDS, 'must-run': '*bill*'},
      /^incomplete test-missing/
    ],
    ['a test that must run and did', filed(jsonRecord('passed')), {...WITH_RECORDS, 'must-run': '*bill*'}, /^green$/]
  ])('%s', async (_, ending, gate, expected) => {
    const {train, said} = await judge(ending, {gate})
    expect(said).toMatch(expected)
    expect(train.landed()).toEqual(said === 'green' ? ['a'] : [])
    expect(train.outcomes('a')).toEqual([])
    if (said !== 'green') expect(train.running()).toContain('a')
  })

  test('an artifact whose bytes do not match its digest', async () => {
    const train = (await startTrain({gate: WITH_RECORDS})).queue('a')
    await train.tick()
    train.finish('a')
    train.repo.artifacts().find(({name}) => name === 'junit').digest = `sha256:${'0'.repeat(64)}`
    expect(finished((await train.tick()).result)[0].detail).toMatch(/record-damaged.*digest/i)
  })

  test("another run on the prefix's commit is not adopted", async () => {
    const train = (await startTrain()).queue('a')
    train.github.intercept(request => String(request.body.ref).startsWith('train-prefix/'), {failAfter: 502})
    await train.tick()
    train.repo.push('decoy', train.run('a').sha)
    train.repo.dispatch('ci.yml', {ref: 'decoy'}).finish()
    await train.tick()
    expect(train.landed()).toEqual([])
    await train.drain()
    expect([train.landed(), train.gateRuns().length]).toEqual([['a'], 1])
  })
})

describe('reruns', () => {
  const shard = (name, artifact, ...failed) => ({
    name,
    conclusion: failed.length > 0 ? 'failure' : 'success',
    artifacts: {[artifact]: {'r.xml': junit(...failed)}}
  })

  test.each([
    ['the same name', 'junit-e2e', 'junit-e2e'],
    ['a name with the attempt', 'junit-e2e-1', 'junit-e2e-2']
  ])(
    'the first red record, under %s, never vetoes a green rerun; one not rerun still counts',
    async (_, first, second) => {
      const unit = {
        name: 'unit',
        artifacts: {'junit-unit': {'r.xml': '<testsuite><testcase name="billing"/></testsuite>'}}
      }
      const {train} = await judge(
        {jobs: [unit, shard('e2e', first, 'login')]},
        {gate: {...WITH_RECORDS, 'must-run': 'billing'}}
      )
      expect(train.run('a').attempt).toBe(2)
      train.run('a').finish({jobs: [shard('e2e', second)]})
      const job = train.startTick()
      expect((await train.step(job, 'verdict')).outputs.flaky).toBe('["login"]')
      expect((await train.step(job, 'land')).summary).toMatch(/Top flakes[^]*`login` \| test \| 1 /)
      expect(train.landed()).toEqual(['a'])
    }
  )

  test('a red record of a job that was not rerun leads to a fresh run, never to green', async () => {
    const quiet = {...shard('unit', 'junit-unit', 'totals'), conclusion: 'success'}
    const {train} = await judge({jobs: [quiet, shard('e2e', 'junit-e2e', 'login')]}, {gate: WITH_RECORDS})
    const first = train.run('a')
    first.finish({jobs: [shard('e2e', 'junit-e2e')]})
    await train.tick()
    expect(train.landed()).toEqual([])
    expect(train.run('a').id).not.toBe(first.id)
  })

  test('a read that still shows the first attempt is not taken for the rerun', async () => {
    const train = (await startTrain()).queue('a')
    train.github.quirks.staleReadsAfterRerun = 3
    await train.tick()
    train.finish('a', 'x')
    await train.tick()
    train.finish('base')
    expect(finished((await train.tick()).result).map(event => event.prefix)).toEqual([[]])
    expect(train.outcomes('a')).toEqual([])
  })

  test('a refused rerun becomes a fresh dispatch', async () => {
    const train = (await startTrain()).queue('a')
    await train.tick()
    const first = train.run('a')
    train.finish(first, 'x')
    train.github.intercept(/rerun-failed-jobs/, {fail: {status: 403, message: 'This workflow run cannot be retried'}})
    await train.tick()
    expect(train.run('a').id).not.toBe(first.id)
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test('a failed job is acted on before its run ends', async () => {
    const train = (
      await startTrain({
        files: {'.github/workflows/ci.yml': workflow({lint: {}, e2e: {}})},
        policy: {'max-prefixes': 3}
      })
    ).queue('a')
    await train.tick()
    train.run('a').finishJob({name: 'lint', conclusion: 'failure'})
    await train.tick()
    await train.queue('b').tick()
    expect(train.running()).toEqual(expect.arrayContaining(['a', 'b']))
  })
})

describe('blame', () => {
  test('a small entry that meets three unrelated flaky tests keeps its slot, and the flakes are named', async () => {
    const train = (await startTrain({gate: WITH_RECORDS})).queue('a')
    const flakes = [['one'], ['two'], ['three']]
    await train.tick()
    const events = await train.drain(names => (names.includes('a') ? (flakes.shift() ?? []) : []))
    expect([train.landed(), train.outcomes('a')]).toEqual([['a'], []])
    expect(events.filter(({type}) => type === 'flake').flatMap(({cases}) => cases)).toEqual(['one', 'two', 'three'])
  })

  test('a retry within a run counts as a flake', async () => {
    const report = '<testsuite><testcase name="wobbly"><flakyFailure/></testcase></testsuite>'
    const {train} = await judge(filed({junit: {'r.xml': report}}), {gate: WITH_RECORDS})
    expect(train.repo.issues()[0].body).toMatch(/flaky: `wobbly`[^]*Top flakes[^]*wobbly/)
  })

  test('a known flaky test that always fails with an entry still convicts it', async () => {
    const train = (await startTrain({gate: WITH_RECORDS})).queue('a')
    await train.tick()
    train.finish('a', 'wobbly')
    await train.drain()
    train.queue('bad')
    await train.drain(names => (names.includes('bad') ? ['wobbly'] : []))
    expect([train.landed(), train.outcomes('bad')]).toEqual([['a'], ['culprit']])
    expect(train.comments('bad').at(-1)).toContain('[run 3]')
  })

  test('an entry that fails on changing tests is reseated once, then ejected as unstable', async () => {
    const train = (await startTrain({gate: WITH_RECORDS})).queue('a')
    let count = 0
    const events = await train.drain(names => (names.includes('a') ? [`test-${count++}`] : []))
    expect(events.filter(({type}) => type === 'reseated')).toHaveLength(1)
    expect(train.outcomes('a')).toEqual(['unstable'])
  })

  test('of two that pass alone and fail together, the later goes; who inherits its failure stays', async () => {
    const train = (await startTrain({gate: WITH_RECORDS})).queue('a', 'b', 'c')
    train.tests.add('clash')
    await train.drain(names => (names.includes('a') && names.includes('b') ? ['clash'] : []))
    expect([train.landed(), train.outcomes('b')]).toEqual([['a', 'c'], ['culprit']])
    expect(
      train
        .gateRuns()
        .filter(run => train.contents(run.sha) === 'a+b+c')
        .map(run => run.attempt)
    ).toEqual([1])
    train.expectNothingLeftOver()
  })

  test('an entry that needs a later one is reseated behind it', async () => {
    const train = (await startTrain({gate: WITH_RECORDS})).queue('a', 'b')
    await train.drain(names => (names.includes('a') && !names.includes('b') ? ['import'] : []))
    expect(train.landed()).toEqual(['b', 'a'])
  })

  test('an entry whose runs keep timing out is ejected as incomplete, and its runs are cancelled', async () => {
    const train = (await startTrain({gate: {timeout: '10m'}})).queue('hang')
    for (let round = 0; round < 6 && train.outcomes('hang').length === 0; round++) {
      if (train.running().includes('base')) train.finish('base')
      train.github.clock.advance(11 * MINUTE)
      await train.tick()
    }
    expect(train.outcomes('hang')).toEqual(['incomplete'])
    expect(train.running()).toEqual([])
  })

  test('a run that never starts is noticed early, and dispatched again', async () => {
    const train = (await startTrain()).queue('a')
    await train.tick()
    const stuck = train.run('a')
    stuck.stick()
    train.github.clock.advance(6 * MINUTE)
    await train.tick()
    train.finish(train.gateRuns('active').find(run => run !== stuck))
    await train.tick()
    expect(train.landed()).toEqual(['a'])
  })

  test('runs that share a concurrency group get one prefix at a time', async () => {
    const concurrency = {group: '${{ github.workflow }}-${{ github.head_ref }}', 'cancel-in-progress': true}
    const train = (await startTrain({files: {'.github/workflows/ci.yml': workflow(undefined, {concurrency})}})).queue(
      'a',
      'b'
    )
    await train.tick()
    expect(train.running()).toEqual(['a'])
    await train.drain()
    expect(train.gateRuns().map(run => run.conclusion)).toEqual(['success', 'success'])
    expect(train.landed()).toEqual(['a', 'b'])
  })

  test('a skip that is there on the base too is a setup error', async () => {
    const train = (await startTrain()).queue('a')
    let result
    do {
      for (const run of train.gateRuns('active'))
        run.finish({jobs: [{name: 'lint'}, {name: 'test', conclusion: 'skipped'}]})
      ;({result} = await train.tick())
    } while (train.running().length > 0)
    expect(result.hold.code).toBe('base-incomplete')
    expect(train.outcomes('a')).toEqual([])
    expect(JSON.parse((await train.only('build-train')).outputs.result).problems).toEqual([
      expect.objectContaining({code: 'gate-never-green', hint: expect.stringContaining('may-skip')})
    ])
  })
})

describe('a failing base', () => {
  const unlessFixed = names => (names.includes('fix') ? [] : ['broken'])

  test.each([
    ['declared', train => train.open('fix').comment('/train add --fixes-base')],
    ['found', train => train.queue('fix')]
  ])('ejects nobody, and lets a %s fixer through first', async (_, sendFix) => {
    const train = (await startTrain({gate: WITH_RECORDS})).queue('a', 'b')
    await train.drain(unlessFixed)
    expect(train.comments('a')).toEqual([expect.stringContaining('The base fails by itself (`test: broken`)')])
    const runs = train.gateRuns().length
    await train.tick()
    expect(train.gateRuns()).toHaveLength(runs)

    sendFix(train)
    await train.drain(unlessFixed)
    expect(train.landed()).toEqual(['fix', 'a', 'b'])
  })

  test.each(['failure', 'cancelled'])(
    'an hour in which every run ends in %s ejects nobody, and the train then drains by itself',
    async ending => {
      const train = (await startTrain()).queue('a', 'b', 'c')
      const endMs = train.github.clock.now() + 60 * MINUTE
      while (train.github.clock.now() < endMs) {
        for (const run of train.gateRuns('active')) run.finish(ending)
        await train.tick()
        train.github.clock.advance(6 * MINUTE)
      }
      expect(train.gateRuns().length).toBeLessThan(25)
      // The hourly schedule is all that wakes a train on hold.
      train.github.clock.advance(60 * MINUTE)
      await train.drain()
      expect(train.landed()).toEqual(['a', 'b', 'c'])
      train.expectNothingLeftOver()
    }
  )
})
