/** Whatever is wrong with one entry, and whatever GitHub refuses for it, the others land. */
import {describe, expect, jest, test} from '@jest/globals'
import {MemoryRepo} from '../../sandbox/simulation/memory-repo.js'
import {TrainError} from '../../src/errors.js'
import {GitHubChanges} from '../../src/github/changes/changes.js'
import {memoryTrain} from '../faults/support.js'
import {setupFiles, startTrain, WITH_RECORDS, workflow, type Train} from '../support/train.js'

const [POLICY, CI, NEW, CONTROLLER] = [
  'merge-train.yml',
  'workflows/ci.yml',
  'workflows/new.yml',
  'workflows/merge-train.yml'
].map(path => `.github/${path}`)
const policyWith = (gate = {}, policy = {}) => setupFiles({gate, policy})[POLICY]
const withInput = workflow(undefined, {on: {workflow_dispatch: {inputs: {suite: {required: true}}}}})

async function waiting(train: Train) {
  const {result} = await train.tick()
  return result.waiting.map(({reason}) => reason.code)
}

describe('an entry that changes the setup', () => {
  async function expectHeld(train: Train, files: object, code: string, told: RegExp) {
    train.open('x', {files: {'x.txt': '', ...files}})
    await train.queue('a', 'x', 'b').drain()
    expect([train.landed(), await waiting(train)]).toEqual([['a', 'b'], [code]])
    expect(train.comments('x')).toEqual([expect.stringMatching(told)])
    expect(train.gateRuns().filter(run => train.contents(run.sha).includes('x'))).toEqual([])
  }

  test.each([
    ["renames a gate's workflow", {[CI]: null, [NEW]: workflow(), [POLICY]: policyWith({workflow: 'new.yml'})}],
    ['adds a required input', {[CI]: withInput, [POLICY]: policyWith({inputs: {suite: 'all'}})}]
  ])('is told to take two steps if it %s', async (_, files) => {
    await expectHeld(await startTrain(), files, 'gate-changed', /ci\.yml.*Split it in two/s)
  })

  test('those two steps work, even when both are asked for at once', async () => {
    const train = await startTrain()
    train.open('a', {files: {'a.txt': '', [NEW]: workflow(), [POLICY]: policyWith({workflow: 'new.yml'})}})
    train.open('b', {files: {'b.txt': '', [CI]: null}})
    await train.queue('a', 'b', 'c').drain()
    expect([train.landed().sort(), train.repo.file(CI)]).toEqual([['a', 'b', 'c'], undefined])
  })

  test.each([
    [
      'a method that is not allowed',
      {[POLICY]: policyWith({}, {'merge-method': 'rebase'})},
      /does not allow the method/
    ],
    ['a disabled workflow', {[POLICY]: policyWith({}, {'after-land': 'new.yml'})}, /new\.yml is disabled/],
    [
      'a stamp for no file',
      {[POLICY]: policyWith({}, {'land-via': 'push', stamp: {versions: [{file: 'VERSION'}]}})},
      /could be stamped/
    ],
    [
      'a train that cannot start its next tick',
      {[CONTROLLER]: workflow(undefined, {on: 'issue_comment'})},
      /no such trigger/
    ],
    ['no train', {[CONTROLLER]: null}, /merge this by hand/],
    ['a policy that is too large', {[POLICY]: policyWith() + '#'.repeat(256_000)}, /the limit is 256,000/],
    ['a workflow that is too large', {[CI]: workflow() + '#'.repeat(512_000)}, /more than 512,000 bytes/]
  ])('is held if it would leave %s', async (_, files, told) => {
    const train = await startTrain({mergeMethods: ['merge'], files: {[NEW]: workflow()}})
    train.repo.workflow('new.yml').state = 'disabled_manually'
    await expectHeld(train, files, 'policy-invalid', told)
  })

  test('is held if a rule of the base forbids its policy', async () => {
    const train = await startTrain()
    train.repo.protect('main', {allowedMethods: ['merge']})
    await expectHeld(
      train,
      {[POLICY]: policyWith({}, {'merge-method': 'squash'})},
      'policy-invalid',
      /a rule on the base/
    )
  })

  test('goes on by itself once the repository allows its policy', async () => {
    const train = await startTrain({mergeMethods: ['merge']})
    await expectHeld(train, {[POLICY]: policyWith({}, {'merge-method': 'squash'})}, 'policy-invalid', /squash/)
    train.repo.settings.mergeMethods = ['merge', 'squash']
    await train.drain()
    expect(train.landed()).toEqual(['a', 'b', 'x'])
  })
})

// These stay in memory: the bundles would sit out every retry in real time, and a spy cannot reach them.
describe('when GitHub keeps refusing a request about one entry', () => {
  test('one whose merge never gets an answer is held', async () => {
    const train = (await memoryTrain()).queue('x', 'a')
    train.github.intercept(({path}) => path.endsWith(`/${train.pulls.x.number}/merge`), {fail: 502, times: Infinity})
    await train.drain()
    expect([train.landed(), await waiting(train)]).toEqual([['a'], ['merge-delayed']])
  })

  test.each([422, 502])('one whose head takes no more statuses (%i) is held, and is told why', async fail => {
    const train = (await memoryTrain()).queue('x', 'a')
    train.github.intercept(({path}) => path.endsWith(`/statuses/${train.pulls.x.headSha}`), {
      fail,
      times: Infinity
    })
    await train.drain()
    expect([train.landed(), await waiting(train)]).toEqual([['a'], ['merge-delayed']])
    expect([train.comments('x').length, train.status('a').state]).toEqual([1, 'success'])
  })

  test.each([404, 500, {status: 403, message: 'Resource not accessible by integration'}])(
    'one that cannot be read (%j) waits, is told why, and recovers',
    async fail => {
      const train = (await memoryTrain()).queue('x', 'a')
      const refusal = train.github.intercept(({query}) => query.ref === 'refs/heads/x', {fail, times: Infinity})
      await train.tick()
      expect([train.running(), train.comments('x')]).toEqual([['a'], [expect.stringContaining('cannot be checked')]])
      refusal.remove()
      await train.drain()
      expect([train.landed().sort(), train.outcomes('x')]).toEqual([['a', 'x'], []])
    }
  )

  test('a status that could not be taken back is taken back later, even from a head that is no longer asked for', async () => {
    const train = (await memoryTrain()).queue('x')
    const head = train.pulls.x.headSha
    train.github.intercept(/\/merge$/, {fail: 405, times: Infinity})
    await train.tick()
    train.finish('x')
    const isPassed = () => train.repo.statuses(head)['merge-train'].state === 'success'
    const outage = train.github.intercept(({path}) => path.endsWith(`/statuses/${head}`) && isPassed(), {
      fail: 502,
      times: Infinity
    })
    await train.tick()
    train.pulls.x.commit({'y.txt': ''})
    await train.queue('x').tick()
    expect(isPassed()).toBe(true)
    outage.remove()
    await train.tick()
    expect(isPassed()).toBe(false)
  })

  test('one whose mergeability gets no answer is left out of its batch', async () => {
    const train = (await memoryTrain({policy: {verify: 'batch'}})).queue('a', 'x')
    const outage = train.github.intercept(
      ({method, path}) => method === 'GET' && path.endsWith(`/pulls/${train.pulls.x.number}`),
      {fail: 502, times: Infinity}
    )
    await train.tick()
    train.finish('a+x')
    await train.tick()
    expect(outage.hits).toBeGreaterThan(0)
    await train.drain()
    expect(train.landed()).toEqual(['a', 'x'])
  })

  test.each(['jobs', 'artifacts'])('a run whose %s cannot be read is replaced after half an hour', async part => {
    const train = (await memoryTrain({gate: WITH_RECORDS, bundles: false})).queue('x', 'a')
    await train.tick()
    const run = train.run('x')
    train.github.intercept(({path}) => path.includes(`/runs/${run.id}/`) && path.endsWith(part), {
      fail: 502,
      times: Infinity
    })
    await train.drain()
    train.github.clock.advance(20 * 60_000)
    await train.drain()
    expect([train.landed(), train.gateRuns().length]).toEqual([[], 2])
    train.github.clock.advance(11 * 60_000)
    await train.drain()
    expect([train.landed(), train.gateRuns().length]).toEqual([['x', 'a'], 3])
  })

  test('a command that cannot be carried out waits, asks for no ticks, and is not lost', async () => {
    const train = (await memoryTrain()).queue('a')
    const pull = train.open('x')
    pull.comment('/train add')
    const outage = train.github.intercept(({path}) => path.endsWith(`/${pull.number}/labels`), {
      fail: 502,
      times: Infinity
    })
    await train.tick()
    await train.tick()
    const startMs = train.github.clock.now()
    await train.tick({wait: '5m'})
    expect(train.github.clock.now() - startMs).toBeGreaterThan(5 * 60_000)
    await train.drain()
    expect(train.landed()).toEqual(['a'])
    train.github.clock.advance(3_600_000)
    await train.drain()
    outage.remove()
    await train.drain()
    expect(train.landed()).toEqual(['a', 'x'])
  })

  test('a `remove` that cannot be answered counts all the same', async () => {
    const train = (await memoryTrain()).queue('x', 'a')
    await train.tick()
    train.pulls.x.comment('/train remove')
    train.github.intercept(/reactions$/, {fail: 502, times: Infinity})
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test('a stacked one that cannot be retargeted waits, and lands once it can', async () => {
    const train = await memoryTrain()
    train.open('p')
    const {number} = train.open('x', {base: 'p'})
    const outage = train.github.intercept(({method, path}) => method === 'PATCH' && path.endsWith(`/pulls/${number}`), {
      fail: 502,
      times: Infinity
    })
    await train.queue('p', 'x', 'a').drain()
    expect(train.landed()).toEqual(['p', 'a'])
    outage.remove()
    train.github.clock.advance(3_600_000)
    await train.drain()
    expect([train.landed(), train.outcomes('x')]).toEqual([['p', 'a', 'x'], []])
  })

  test('one whose own run cannot be looked up gets a run of the train', async () => {
    const files = {[CI]: workflow(undefined, {on: ['pull_request', 'workflow_dispatch']})}
    const train = (await memoryTrain({gate: {'reuse-pr-run': true}, files})).queue('x', 'a')
    const outage = train.github.intercept(({query}) => query.head_sha === train.pulls.x.headSha, {
      fail: 502,
      times: Infinity
    })
    await train.drain()
    expect([outage.hits > 0, train.landed()]).toEqual([true, ['x', 'a']])
  })

  test('a stacked one waits while the rules of the branch below it cannot be read', async () => {
    const train = await memoryTrain()
    train.open('p')
    train.open('x', {base: 'p'})
    train.github.intercept(/\/rules\/branches\/p$/, {fail: 502, times: Infinity})
    await train.queue('x', 'a').drain()
    expect([train.landed(), await waiting(train)]).toEqual([['a'], ['unreadable']])
  })

  test('a failure for all is an outage, and is held against nobody', async () => {
    const train = (await memoryTrain()).queue('a', 'b')
    train.github.intercept(/\/activity/, {fail: 500, times: Infinity})
    const {result} = await train.only('build-train')
    expect([result.problems[0].code, train.comments('a')]).toEqual(['github-unavailable', []])
  })

  test.each([422, 502])('one whose older events are refused (%i) is not judged on the rest', async fail => {
    const train = (await memoryTrain()).queue('a')
    const pull = train.open('x')
    for (let count = 0; count < 110; count++) pull.comment('A remark.')
    train.queue('x')
    train.github.intercept(({body}) => body.variables?.number === pull.number && 'cursor' in body.variables, {
      fail,
      times: Infinity
    })
    await train.drain()
    expect([train.landed(), await waiting(train)]).toEqual([['a'], ['unreadable']])
  })
})

test('an entry whose landing is called off at every last look is held, and the others land', async () => {
  const train = (await memoryTrain()).queue('x', 'a')
  const {confirm} = GitHubChanges.prototype
  let looks = 0
  const spy = jest.spyOn(GitHubChanges.prototype, 'confirm').mockImplementation(async function (entries, context) {
    const id = String(train.pulls.x.number)
    if (entries[0].id !== id) return confirm.call(this, entries, context)
    looks++
    return {id, reason: {code: 'dependencies-changed'}}
  })
  await train.drain().finally(() => spy.mockRestore())
  expect([train.landed(), looks, await waiting(train)]).toEqual([['a'], 4, ['dependencies-changed']])
  train.github.clock.advance(5 * 60_000)
  await train.drain()
  expect([train.landed(), train.outcomes('x')]).toEqual([['a', 'x'], []])
})

test('an entry that git cannot merge is held', async () => {
  const train = (await memoryTrain()).queue('x', 'a')
  const {combine} = MemoryRepo.prototype
  const spy = jest.spyOn(MemoryRepo.prototype, 'combine').mockImplementation(function (onto, entry, method) {
    if (entry.head !== train.pulls.x.headSha) return combine.call(this, onto, entry, method)
    throw new TrainError({code: 'git-failed', message: 'git commit-tree ended with status 128.', hint: ''})
  })
  await train.drain()
  expect([train.landed(), await waiting(train)]).toEqual([['a'], ['unbuildable']])
  spy.mockRestore()
})
