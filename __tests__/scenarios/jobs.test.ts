import {describe, expect, test} from '@jest/globals'
import {runStep} from '../../sandbox/simulation/engine.js'
import {PREFIXES, startChecksTrain, startDraftTrain} from '../checks/support.js'
import {textOf} from '../faults/support.js'
import {PERMISSIONS, report, startTrain, WITH_RECORDS, workflow} from '../support/train.js'

const MINUTE = 60_000
const CI = '.github/workflows/ci.yml'
const NAMES = ['lint', 'unit', 'slow']
const upload = name => ({uses: 'actions/upload-artifact@v4', with: {name}})
const uploading = name => ({steps: [{name: 'Test', run: 'true'}, upload(`junit-${name}`)]})
const JOBS = Object.fromEntries(NAMES.map(name => [name, uploading(name)]))

const attemptsOf = train => JSON.parse(textOf(train)).attempts
const attemptOf = (train, run) => attemptsOf(train).findLast(({commit}) => commit === run.model.headSha)
const namesOf = list => list.map(({job}) => job).sort()
const idsOf = cases => cases.map(({id}) => id)
const count = (train, route) => train.github.requests.filter(each => each.counted && route.test(each.route)).length
const JOB_LISTS = /attempts\/.*\/jobs$/

function end(run, name, ...failed) {
  const artifacts = {[`junit-${name}`]: {'report.xml': report(failed, failed.length > 0 ? [] : ['sums'])}}
  run.finishJob({name, conclusion: failed.length > 0 ? 'failure' : 'success', artifacts})
}

/** A train with every job of every run started. */
async function started({jobs = JOBS, files = {}, ...options} = {}, ...names) {
  const train = await startTrain({
    bundles: false,
    gate: WITH_RECORDS,
    files: {[CI]: workflow(jobs), ...files},
    ...options
  })
  await train.queue(...(names.length > 0 ? names : ['a'])).tick()
  for (const run of train.gateRuns('active')) for (const name of NAMES) run.startJob({name})
  return train
}

/** Runs `verdict` alone. `at` has what happens after so many seconds. */
async function watch(train, wait = '0', at = {}, permissions = undefined) {
  const {clock} = train.github
  const job = train.startTick({permissions})
  const [startMs, coming] = [clock.now(), Object.entries(at)]
  const sleep = ms => {
    clock.advance(ms)
    while (coming.length > 0 && clock.now() >= startMs + 1000 * Number(coming[0][0])) coming.shift()[1]()
  }
  const {exitCode, log} = await runStep(job, 'verdict', {wait}, {sleep})
  expect([exitCode, log]).toEqual([0, expect.any(String)])
  job.run.finish()
}

describe('while a run goes on', () => {
  test('a failed job counts beside one that hangs, with the cases that the ended run has', async () => {
    const train = await started()
    const run = train.run('a')
    train.github.quirks.artifactListLagMs = 3000
    end(run, 'lint')
    end(run, 'unit', 'sums')
    await watch(train)
    const early = attemptOf(train, run)
    expect([early.state, namesOf(early.jobs.passed), idsOf(early.cases)]).toEqual(['pending', ['lint'], ['sums']])
    expect(early.jobs.failed).toEqual([{job: 'unit', step: 'Test', tests: ['sums'], atMs: early.failedAtMs}])
    expect(train.comments('a').at(-1)).toContain('sums')

    const lists = count(train, JOB_LISTS)
    await watch(train)
    expect(count(train, JOB_LISTS)).toBe(lists)

    end(run, 'slow')
    run.finish({jobs: []})
    await watch(train)
    const ended = attemptsOf(train).find(({state}) => state === 'red')
    expect([ended.cases, ended.failedJobs, ended.jobs.failed]).toEqual([
      early.cases,
      early.failedJobs,
      early.jobs.failed
    ])
    expect(namesOf(ended.jobs.passed)).toEqual(['lint', 'slow'])
    const {id} = train.repo.artifacts().find(({name}) => name === 'junit-unit')
    expect(train.github.requests.filter(({path}) => path.endsWith(`/artifacts/${id}/zip`)).length).toBe(1)
  })

  test('a failure has no cases yet if a later job is to merge the reports', async () => {
    const merge = {needs: NAMES, if: 'always()', steps: [{uses: 'actions/upload-artifact/merge@v4'}]}
    const train = await started({jobs: {...JOBS, merge}, gate: {artifacts: 'merged'}})
    const run = train.run('a')
    end(run, 'unit', 'sums')
    await watch(train)
    const {state, cases, jobs} = attemptOf(train, run)
    expect([state, cases, namesOf(jobs.failed)]).toEqual(['pending', [], ['unit']])
  })

  test('a summary job that fails after the others were cancelled gives no cases', async () => {
    const train = await started({jobs: {...JOBS, ok: {needs: ['lint', 'unit'], if: 'always()'}}})
    const run = train.run('a')
    for (const name of ['lint', 'unit']) run.finishJob({name, conclusion: 'cancelled'})
    run.finishJob({name: 'ok', conclusion: 'failure'})
    await watch(train)
    expect(attemptOf(train, run)).toMatchObject({state: 'pending', cases: [], jobs: {failed: [{job: 'ok'}]}})
  })

  test('a failure whose reports cannot be had is known, and is read at the next look', async () => {
    const train = await started()
    const run = train.run('a')
    end(run, 'unit', 'sums')
    const outage = train.github.intercept(/runs\/\{run_id\}\/artifacts$/, {fail: 502, times: Infinity})
    await watch(train)
    expect(attemptOf(train, run)).toMatchObject({state: 'pending', cases: [], failedAtMs: expect.any(Number)})
    outage.remove()
    await watch(train)
    expect(idsOf(attemptOf(train, run).cases)).toEqual(['sums'])
  })

  test('passes, and a job that may fail, are stored without a request for the jobs or an end to the wait', async () => {
    const train = await started({gate: {...WITH_RECORDS, 'may-fail': ['unit']}}, 'a', 'b')
    const run = train.run('a')
    const startMs = train.github.clock.now()
    await watch(train, '5m', {60: () => end(run, 'lint'), 90: () => end(run, 'unit', 'sums')})
    expect(train.github.clock.now() - startMs).toBeGreaterThanOrEqual(5 * MINUTE)
    const {passed, failed} = attemptOf(train, run).jobs
    expect([namesOf(passed), failed, count(train, JOB_LISTS)]).toEqual([['lint'], [], 0])
    expect(passed[0].ms).toBeGreaterThanOrEqual(MINUTE)
  })

  test('a failure among six runs is read within a minute, by one request for jobs', async () => {
    const train = await started({policy: {'max-prefixes': 6}}, ...'abcdef')
    const {clock} = train.github
    const run = train.run('a+b+c+d+e+f')
    const readAtMs = []
    train.github.intercept(JOB_LISTS, {times: Infinity, before: () => readAtMs.push(clock.now())})
    await watch(train, '4m', {100: () => end(run, 'unit', 'sums')})
    const {failedAtMs} = attemptOf(train, run)
    expect(readAtMs.map(atMs => atMs - failedAtMs <= MINUTE)).toEqual([true])
  })

  test('only one failing run with many reports is read before the train decides', async () => {
    const train = await started({jobs: {lint: {}, unit: {}, slow: {}}}, 'a', 'b')
    const shards = Array.from({length: 12}, (_, shard) => [`junit-${shard}`, {'report.xml': report(['sums'])}])
    for (const run of train.gateRuns('active'))
      run.finishJob({name: 'unit', conclusion: 'failure', artifacts: Object.fromEntries(shards)})
    await watch(train)
    expect(count(train, JOB_LISTS)).toBe(1)
  })

  test('its last job is not watched', async () => {
    const train = await started()
    for (const name of ['lint', 'unit']) end(train.run('a'), name)
    const from = train.github.requests.length
    await watch(train, '5m')
    expect(train.github.requests.slice(from).filter(({body}) => /EndedJobs/.test(body?.query)).length).toBe(1)
  })

  test('a pass asks for a tick if the job has failed with one of its entries', async () => {
    const train = await started({}, 'a', 'b')
    const [first, second] = [train.run('a'), train.run('a+b')]
    const reasonsAfter = async act => {
      await train.tick()
      act()
      return (await train.tick()).log
    }
    expect(await reasonsAfter(() => end(second, 'unit', 'sums'))).toContain('a job has failed')
    expect(await reasonsAfter(() => end(first, 'lint'))).not.toContain('has passed')
    expect(await reasonsAfter(() => end(first, 'unit'))).toContain('a job that failed in another run has passed')
  })

  test('without "checks: read" the runs take turns to be read', async () => {
    const train = await started({}, 'a', 'b')
    const run = train.run('a+b')
    end(train.run('a'), 'lint')
    await watch(train, '5m', {70: () => end(run, 'unit', 'sums')}, {...PERMISSIONS, checks: 'none'})
    expect(idsOf(attemptOf(train, run).cases)).toEqual(['sums'])
    expect(attemptsOf(train).flatMap(({jobs}) => namesOf(jobs?.passed ?? []))).toEqual(['lint'])
  })
})

describe('the rerun of a cancelled run', () => {
  const isRunning = {status: 403, message: 'This workflow is already running'}

  test.each([
    ['waits for it to stop', 10_000, 2],
    ['becomes a new run if it is slow to stop', 4 * MINUTE, 1]
  ])('in which a job failed and another hung %s', async (_, cancelLagMs, attempt) => {
    const train = await started()
    const run = train.run('a')
    train.github.quirks.cancelLagMs = cancelLagMs
    end(run, 'lint')
    end(run, 'unit', 'sums')
    train.github.clock.advance(20 * MINUTE)
    await train.tick()
    await train.tick()
    const next = train.gateRuns('active').findLast(({sha}) => train.contents(sha) === 'a')
    expect([next.attempt, next.id === run.id]).toEqual([attempt, attempt === 2])
    for (const name of attempt === 2 ? ['unit', 'slow'] : NAMES) end(next, name)
    next.finish({jobs: []})
    const {result} = await train.tick()
    expect(result.events.find(({type}) => type === 'landed').flaky).toEqual(['sums'])
  })

  test.each([
    ['with', PERMISSIONS],
    ['without', {...PERMISSIONS, checks: 'none'}]
  ])(
    'repeats its failed and its unfinished jobs, and lists those carried over (%s "checks: read")',
    async (_, held) => {
      const train = await started()
      const run = train.run('a')
      train.github.clock.advance(3 * MINUTE)
      end(run, 'lint')
      end(run, 'unit', 'sums')
      run.cancel()
      train.github.intercept(/rerun-failed-jobs$/, {fail: isRunning})
      await train.tick()
      expect([run.attempt, run.jobs.map(({status}) => status)]).toEqual([2, ['completed', 'queued', 'queued']])
      await watch(train, '0', {}, held)
      const [red, rerun] = attemptsOf(train).filter(({commit}) => commit === run.sha)
      expect([rerun.state, rerun.jobs]).toEqual(['pending', {passed: red.jobs.passed, failed: []}])
      expect(rerun.jobs.passed[0].ms).toBeGreaterThanOrEqual(3 * MINUTE)
      for (const name of ['unit', 'slow']) end(run, name)
      run.finish({jobs: []})
      await train.tick()
      expect(train.landed()).toEqual(['a'])
    }
  )
})

describe('a gate that goes by checks', () => {
  test("has another CI's checks one by one, and forgets a failure that is taken back", async () => {
    const train = await startChecksTrain({gate: {checks: ['ci/*']}, bundles: false})
    const ci = train.repo.installCi('ci', {checks: NAMES.map(name => `ci/${name}`), branches: 'train-prefix/**'})
    await train.queue('a').tick()
    const [build] = ci.builds({branch: PREFIXES})
    train.github.clock.advance(2 * MINUTE)
    build.report('ci/lint', 'success')
    build.report('ci/unit', 'failure')
    await train.tick()
    const [{jobs, cases}] = attemptsOf(train)
    expect([namesOf(jobs.passed), namesOf(jobs.failed), idsOf(cases)]).toEqual([['ci/lint'], ['ci/unit'], ['ci/unit']])
    expect(jobs.passed[0].ms).toBeGreaterThanOrEqual(2 * MINUTE)
    build.report('ci/unit', 'pending')
    await train.tick()
    expect(attemptsOf(train)[0]).toMatchObject({cases: [], jobs: {failed: []}})
    build.finish()
    await train.tick()
    expect(namesOf(attemptsOf(train)[0].jobs.passed)).toEqual(['ci/lint', 'ci/slow', 'ci/unit'])
  })

  async function failingDraft(beforeDraft?) {
    const ci = workflow(JOBS, {on: {pull_request: null}})
    const train = await startDraftTrain({ci, gate: {checks: NAMES, ...WITH_RECORDS}, bundles: false})
    train.github.intercept(/POST .*\/pulls$/, {before: () => beforeDraft?.(train)})
    await train.queue('a').finishOwn().only('build-train')
    const run = train.run('a')
    for (const name of NAMES) run.startJob({name})
    end(run, 'lint')
    end(run, 'unit', 'sums')
    return train
  }

  test('has the step and the tests of a failed job of Actions, and reads them once', async () => {
    const train = await failingDraft()
    await train.tick()
    const [{jobs, cases}] = attemptsOf(train)
    expect([namesOf(jobs.passed), idsOf(cases)]).toEqual([['lint'], ['sums']])
    expect(jobs.failed).toMatchObject([{job: 'unit', step: 'Test', tests: ['sums']}])
    await train.tick()
    expect(count(train, JOB_LISTS)).toBe(1)
  })

  test('has no cases from a draft that tested a merge with a newer base', async () => {
    const train = await failingDraft(({repo}) => repo.commit('main', {'outside.txt': 'x'}))
    await train.only('verdict')
    expect(attemptsOf(train)[0]).toMatchObject({cases: [], jobs: {failed: [{job: 'unit'}]}})
  })
})
