import {readFileSync} from 'node:fs'
import {describe, expect, test} from '@jest/globals'
import {writeJobLog} from '../../sandbox/core/job-log.js'
import {STREAMED_BYTES_MAX} from '../../src/github/gates/log-download.js'
import {TAIL_BYTES} from '../../src/logs/index.js'
import {startChecksTrain} from '../checks/support.js'
import {textOf} from '../faults/support.js'
import {junit, PERMISSIONS, startTrain, WITH_RECORDS, workflow} from '../support/train.js'
import {
  LOGS,
  ROUNDS,
  READ,
  NOTHING,
  failing,
  requestsTo,
  attemptsOf,
  failuresOf,
  withJobs,
  started,
  failuresAfter,
  play
} from './support.js'

describe('a log is read', () => {
  test('for a workflow gate, into the failed job and not into the cases', async () => {
    const train = await started()
    expect(await failuresAfter(train, failing())).toMatchObject([{job: 'test', step: 'Run tests', ...READ}])
    expect(attemptsOf(train)[0].cases.map(({id}) => id)).toEqual(['test: Run tests'])
    expect(textOf(train)).not.toContain('not kept')
  })

  test('as a signature, if it names no test', async () => {
    const train = await started()
    const [failure] = await failuresAfter(train, failing("cart.c:1:2: error: 'price' undeclared"))
    expect(failure).toMatchObject({...NOTHING, signature: expect.stringMatching(/^[0-9a-f]{16}$/)})
    expect(textOf(train)).not.toContain('undeclared')
  })

  test('for a command gate', async () => {
    const files = {'.github/workflows/merge-train-gate.yml': readFileSync('examples/merge-train-gate.yml', 'utf8')}
    const train = await started({files, policy: {gates: {unit: {command: 'make test'}}}})
    const attestation = JSON.stringify({tree: train.repo.tree(train.run('a').sha), exitCode: 1, timedOut: false})
    const artifacts = {'merge-train-attestation': {'attestation.json': attestation}}
    expect(await failuresAfter(train, {...failing(ROUNDS, 'gate'), artifacts})).toMatchObject([{job: 'unit', ...READ}])
  })

  test('for checks from Actions, and not for the job that sums them up', async () => {
    const ci = workflow(
      {test: {}, ok: {needs: ['test'], if: 'always()'}},
      {on: {push: {branches: ['train-prefix/**']}}}
    )
    const train = await startChecksTrain({gate: {checks: ['ok']}, ci, app: true, bundles: false})
    await train.queue('a').tick()
    expect(await failuresAfter(train, failing(), failing('not ok 1 - sum', 'ok'))).toMatchObject([
      {job: 'test', ...READ}
    ])
    expect(requestsTo(train, LOGS)).toHaveLength(1)
  })

  test('without the permission to read checks', async () => {
    const train = await started()
    train.run('a').finish({jobs: [failing()]})
    await train.only('verdict', {}, {permissions: {...PERMISSIONS, checks: 'none'}})
    expect(failuresOf(train)).toMatchObject([READ])
  })

  test('when its job ends, and not again when the run does', async () => {
    const train = await started(withJobs('test', 'slow'))
    const run = train.run('a')
    run.startJob({name: 'slow'})
    run.finishJob(failing())
    await train.only('verdict')
    expect([run.status, failuresOf(train)]).toMatchObject(['in_progress', [READ]])
    await train.only('verdict')
    if (run.status !== 'completed') run.finish({jobs: []})
    await train.only('verdict')
    expect(failuresOf(train)).toMatchObject([READ])
    expect(requestsTo(train, LOGS)).toHaveLength(1)
  })

  test('anew for a rerun', async () => {
    const train = await started()
    const run = train.run('a')
    run.finish({jobs: [failing()]})
    await play(train, contents => [contents === 'a' ? failing('not ok 1 - adds tax') : {name: 'test'}])
    expect(run.attempt).toBeGreaterThan(1)
    expect(requestsTo(train, 'log GET').map(({path}) => Number(path.split('/').at(-1)))).toEqual(
      run.model.attempts.map(({jobs}) => jobs[0].id)
    )
  })

  test('for the three jobs of a run that failed first', async () => {
    const names = ['e', 'd', 'c', 'b', 'a']
    const train = await started(withJobs(...names))
    const failures = await failuresAfter(train, ...names.map(name => failing(ROUNDS, name)))
    expect(failures.filter(({isFromLog}) => isFromLog).map(({job}) => job)).toEqual(['e', 'd', 'c'])
    expect(requestsTo(train, LOGS)).toHaveLength(3)
  })

  test('only for a job that counts, and that no report explains', async () => {
    const train = await started({gate: {...WITH_RECORDS, 'may-fail': 'shaky'}, ...withJobs('unit', 'lint', 'shaky')})
    const unit = {...failing(ROUNDS, 'unit'), artifacts: {'junit-unit': {'report.xml': junit('totals')}}}
    const failures = await failuresAfter(train, unit, failing(ROUNDS, 'lint'), failing(ROUNDS, 'shaky'))
    expect(failures).toMatchObject([
      {job: 'unit', tests: ['totals']},
      {job: 'lint', ...READ}
    ])
    expect(requestsTo(train, LOGS)).toHaveLength(1)
  })

  test('unless the quota is down to its reserve', async () => {
    const train = await started()
    train.github.quirks.rateLimit = 10_000
    const token = train.repo.jobToken({actions: 'read'})
    const spend = () =>
      train.github.fetch(`${train.github.url}/repos/acme/app`, {headers: {authorization: `token ${token}`}})
    for (let count = 0; count < 500; count++) await spend()
    const used = train.github.requests.filter(({counted, kind}) => counted && kind === 'rest').length
    train.github.quirks.rateLimit = Math.round(used / 0.905)
    expect(await failuresAfter(train, failing())).toMatchObject([{tests: []}])
    expect(requestsTo(train, LOGS)).toEqual([])
  })
})

describe('a long log', () => {
  const longLog = (train, bytes: number) => {
    const end = writeJobLog({
      steps: [{name: 'Test', conclusion: 'failure'}],
      log: ROUNDS,
      atMs: train.github.clock.now() + 60_000
    })
    return Buffer.concat([Buffer.alloc(bytes, 'x'), end])
  }

  test.each([
    ['is read by a range', true, STREAMED_BYTES_MAX, READ, [200, 206]],
    ['is streamed where ranges are ignored', false, 3 * TAIL_BYTES, READ, [200, 200]],
    ['is given up if it is too long for that', false, STREAMED_BYTES_MAX, NOTHING, [200, 200]]
  ])('%s', async (_, logRanges, bytes, expected, statuses) => {
    const train = await started()
    train.github.quirks.logRanges = logRanges
    expect(await failuresAfter(train, failing(longLog(train, bytes)))).toMatchObject([expected])
    expect(requestsTo(train, 'log GET').map(({status}) => status)).toEqual(statuses)
    expect(requestsTo(train, LOGS)).toHaveLength(1)
  })

  test('is streamed where a range is refused', async () => {
    const train = await started()
    train.github.intercept(({headers}) => 'range' in headers, {fail: 400})
    expect(await failuresAfter(train, failing(longLog(train, 3 * TAIL_BYTES)))).toMatchObject([READ])
  })
})

describe('a log that cannot be had', () => {
  test.each([
    [LOGS, {fail: 403}],
    [LOGS, {fail: 404}],
    [LOGS, {fail: 410}],
    [LOGS, {fail: 502}],
    [LOGS, {fail: 'drop'}],
    ['log GET', {fail: 404}],
    ['log GET', {fail: 503}],
    ['log GET', {fail: 'drop'}],
    ['log GET', {failAfter: 'cut'}]
  ])('leaves the run red, and costs one request: %s %j', async (route, fault) => {
    const train = await started()
    train.github.intercept(route, {...fault, times: Infinity})
    expect(await failuresAfter(train, failing())).toMatchObject([NOTHING])
    expect(attemptsOf(train)[0].state).toBe('red')
    expect(requestsTo(train, LOGS)).toHaveLength(1)
  })

  test('for a rate limit is asked for again, once that has been waited out', async () => {
    const train = await started()
    train.github.intercept(LOGS, {fail: {status: 429, headers: {'retry-after': '60'}}})
    const startMs = train.github.clock.now()
    expect(await failuresAfter(train, failing())).toMatchObject([READ])
    expect(train.github.clock.now() - startMs).toBeGreaterThan(60_000)
  })

  test('is asked of the storage once more if its job has just ended', async () => {
    const train = await started()
    train.github.intercept('log GET', {fail: 404})
    expect(await failuresAfter(train, failing())).toMatchObject([READ])
  })

  test('three times in a row ends the reading of logs in that step', async () => {
    const train = await startTrain({bundles: false, ...withJobs('x', 'y')})
    await train.queue('a', 'b', 'c').tick()
    train.github.quirks.jobLogLagMs = Infinity
    const runs = train.gateRuns('active')
    for (const run of runs) run.finish('failure')
    await train.only('verdict')
    expect([runs.length > 1, requestsTo(train, LOGS).length]).toEqual([true, 3])
  })
})
