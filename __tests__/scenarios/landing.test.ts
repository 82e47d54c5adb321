import {describe, expect, test} from '@jest/globals'
import {blockerOf} from '../../src/github/pulls/readiness.js'
import {startTrain, workflow} from '../support/train.js'

const MERGE = /pulls\/\d+\/merge$/
const freezes = train => train.repo.issues().filter(issue => issue.labels.includes('merge-train-freeze'))

/** A train whose entries are all green, so that the next tick lands them. */
async function readyTrain(options, ...names) {
  const train = (await startTrain(options)).queue(...names)
  await train.tick()
  for (const run of train.gateRuns('active')) train.finish(run)
  return train
}

test.each([
  ['merge', 'api', [2, 2, 0]],
  ['squash', 'api', [1, 1, 0]],
  ['rebase', 'api', [1, 1, 1, 0]],
  ['merge', 'push', [2, 2, 0]]
])('%s by %s lands the tested trees, and the pull requests end as merged', async (method, via, parents) => {
  const train = await startTrain({policy: {'merge-method': method, 'land-via': via}})
  train.open('a').commit({'README.md': 'Changed.\n'})
  train.queue('a', 'b')
  await train.tick()
  const tested = train.run('a+b').sha
  await train.drain()
  expect(train.landed()).toEqual(['a', 'b'])
  expect(train.repo.tree()).toBe(train.repo.tree(tested))
  expect(train.repo.sha() === train.repo.log(tested)[0].parents[1]).toBe(via === 'push')
  expect(train.repo.log().map(commit => commit.parents.length)).toEqual(parents)
  expect([train.status('b').state, train.comments('b')]).toEqual(['success', [expect.stringContaining('Landed')]])
  train.expectNothingLeftOver()
})

test.each([false, true])('lands under branch protection that requires its status (classic: %s)', async classic => {
  const train = await startTrain()
  train.repo.protect('main', {
    classic,
    requiredChecks: ['lint', 'merge-train'],
    requiredReviews: 1,
    requirePullRequest: true
  })
  train.queue('a')
  const waitsFor = async () => (await train.tick()).result.waiting[0]?.reason.code
  expect(await waitsFor()).toBe('review-required')
  train.pulls.a.review()
  expect(await waitsFor()).toBe('checks-pending')
  train.repo.setCheck('a', 'lint', 'success')
  await train.drain()
  expect(train.landed()).toEqual(['a'])
})

describe('conflicts', () => {
  test('one with the base ejects, with its files', async () => {
    const train = await startTrain()
    train.open('a', {files: {'README.md': 'Mine.\n'}})
    train.repo.commit('main', {'README.md': 'Theirs.\n'})
    expect((await train.queue('a', 'b').tick()).outputs.ejected).toBe('1')
    expect(train.comments('a')).toEqual([expect.stringContaining('conflicts with the base in `README.md`')])
    expect(train.running()).toEqual(['b'])
  })

  test.each([
    ['lands', [], ['a'], ['conflict']],
    ['is ejected', ['x'], ['b'], []]
  ])('one with an entry ahead waits until that %s', async (_, failures, landed, outcomes) => {
    const train = await startTrain()
    for (const name of ['a', 'b']) train.open(name, {files: {'README.md': `${name}\n`, [`${name}.txt`]: ''}})
    const {result} = await train.queue('a', 'b').tick()
    expect(result.waiting[0].reason).toEqual({code: 'conflict-ahead', ids: ['1'], files: ['README.md']})
    await train.drain(names => (names.includes('a') ? failures : []))
    expect([train.landed(), train.outcomes('b')]).toEqual([landed, outcomes])
  })
})

describe('a base that moves during the merge', () => {
  test('freezes the train and gates the base, until a person lifts the freeze', async () => {
    const train = await readyTrain({}, 'a', 'b')
    train.github.intercept(MERGE, {before: () => train.repo.commit('main', {'race.md': 'x'})})
    expect((await train.tick()).outputs).toMatchObject({status: 'frozen', landed: '1'})
    expect(freezes(train).map(issue => issue.body)).toEqual([expect.stringContaining('not what was tested')])

    await train.tick()
    expect(train.run('a').sha).toBe(train.repo.sha())
    await train.drain()
    expect(train.landed()).toEqual(['a'])

    freezes(train)[0].close()
    await train.drain()
    expect(train.landed()).toEqual(['a', 'b'])
  })

  test('cannot happen with a push, whose lease fails instead', async () => {
    const train = await readyTrain({policy: {'land-via': 'push'}}, 'a')
    train.github.intercept(/^refs\/heads\/main$/, {before: () => train.repo.commit('main', {'race.md': 'x'})})
    await train.tick()
    expect([train.landed(), train.repo.file('race.md')]).toEqual([[], 'x'])
    await train.drain()
    expect([train.landed(), freezes(train)]).toEqual([['a'], []])
  })
})

test('an entry that GitHub keeps refusing leaves with its reason, and keeps no success status', async () => {
  const train = await readyTrain({}, 'a')
  train.github.intercept(MERGE, {times: 99, fail: {status: 405, message: 'Pull Request is not mergeable'}})
  await train.tick()
  await train.tick()
  expect([train.status('a').state, train.comments('a')[0]]).toEqual([
    'pending',
    expect.stringContaining('is not mergeable')
  ])
  for (let holds = 0; holds < 2; holds++) {
    train.github.clock.advance(3_600_000)
    await train.tick()
  }
  expect([train.outcomes('a'), train.status('a').state]).toEqual([['merge-refused'], 'error'])
})

test('after-land workflows are dispatched on the base, and stay owed until they are', async () => {
  const files = {'.github/workflows/deploy.yml': workflow()}
  const train = await readyTrain({policy: {'after-land': 'deploy.yml'}, files}, 'a', 'b')
  train.github.intercept(/deploy.yml\/dispatches/, {fail: 502})
  await train.tick()
  expect(train.repo.runs({workflow: 'deploy.yml'})).toEqual([])
  await train.drain()
  expect(train.repo.runs({workflow: 'deploy.yml'}).map(run => run.sha)).toEqual([train.repo.sha()])
})

test('the squash message and the deletion of branches follow the policy', async () => {
  const train = await startTrain({
    policy: {'merge-method': 'squash', 'squash-message': 'title-and-description', 'delete-branches': true}
  })
  train.open('a', {body: 'Because.'})
  await train.queue('a').drain()
  expect(train.repo.log()[0].message.trim()).toBe('Add a (#1)\n\nBecause.')
  expect(Object.keys(train.repo.refs('refs/heads/'))).toEqual(['refs/heads/main'])
})

test('the steps work as separate jobs', async () => {
  const train = (await startTrain()).queue('a')
  await train.tick()
  train.finish('a')
  let job = train.startTick()
  for (const name of ['build-train', 'verdict', 'land']) {
    await train.step(job, name)
    job.end()
    job = job.run.startJob({name: 'tick'})
  }
  expect(train.landed()).toEqual(['a'])
})

test('a train for another branch leaves the default branch and its pull requests alone', async () => {
  const train = await startTrain()
  train.repo.push('release/1', 'main')
  train.open('a', {base: 'release/1'})
  train.queue('a', 'b')
  const before = train.repo.sha()
  await train.tick({base: 'release/1'})
  await train.tick()
  train.finish('a')
  await train.tick({base: 'release/1'})
  expect([train.contents('release/1'), train.repo.sha(), train.running()]).toEqual(['a', before, ['b']])
})

test('a dry run reports what would happen, and changes nothing', async () => {
  const train = await readyTrain({}, 'a')
  train.open('b')
  const job = train.startTick()
  await train.step(job, 'verdict')
  const before = train.everything()
  const built = await train.step(job, 'build-train', {'dry-run': true, prs: train.pulls.b.number})
  expect(built.outputs).toMatchObject({line: `1,${train.pulls.b.number}`, started: '1'})
  await train.step(job, 'verdict', {'dry-run': true})
  const landed = await train.step(job, 'land', {'dry-run': true})
  expect([landed.outputs.landed, landed.summary]).toEqual(['1', expect.stringContaining('dry run')])
  expect(train.everything()).toEqual(before)
})

test('a merge that the token may not make holds that entry alone, and leaves no success on it', async () => {
  const train = await readyTrain({}, 'a', 'b')
  const fail = {status: 403, message: 'Resource not accessible by integration'}
  train.github.intercept(/pulls\/1\/merge$/, {times: Infinity, fail})
  await train.drain()
  expect([train.landed(), train.status('a').state]).toEqual([['b'], 'pending'])
  expect(train.comments('a').at(-1)).toContain("does not let the train's token write")
})

test('an error that ends the step takes the status back', async () => {
  const train = await readyTrain({}, 'a')
  train.github.intercept(MERGE, {fail: {status: 401, message: 'Bad credentials'}})
  await expect(train.tick()).rejects.toThrow('permission-missing')
  expect(train.status('a').state).toBe('pending')
})

describe('races for the base', () => {
  const RACE = {status: 405, message: 'Base branch was modified. Review and try the merge again.'}

  test('cost no slot and no run', async () => {
    const train = await readyTrain({bundles: false}, 'a', 'b', 'c')
    train.github.intercept(/pulls\/2\/merge$/, {times: 6, fail: RACE})
    await train.drain()
    expect([train.landed(), train.gateRuns().length]).toEqual([['a', 'b', 'c'], 3])
  })

  test('that never end hold the entry at last', async () => {
    const train = await readyTrain({bundles: false}, 'a', 'b')
    train.github.intercept(/pulls\/1\/merge$/, {times: Infinity, fail: RACE})
    await train.drain()
    expect(train.landed()).toEqual(['b'])
  })
})

test('a query that GitHub always gives up on is asked in smaller pages', async () => {
  const names = [...'abcdefg']
  const train = await startTrain({bundles: false})
  for (const name of names) train.open(name)
  const isLarge = ({body}) => body?.variables?.size > 5 || body?.variables?.p5 !== undefined
  train.github.intercept(isLarge, {times: Infinity, fail: 504})
  await train.tick({prs: '1,2,3,4,5,6,7'})
  await train.drain()
  expect(train.landed()).toEqual(names)
})

test.each([
  [{conclusion: 'FAILURE', startedAt: '2030-01-01T09:00:00Z'}, undefined],
  [{conclusion: 'FAILURE', startedAt: '2030-01-01T11:00:00Z'}, 'checks-failed'],
  [{conclusion: null, startedAt: null}, 'checks-pending']
])('of the runs of one required check, the newest counts, in any order: %j', (other, code) => {
  const runs = [{conclusion: 'SUCCESS', startedAt: '2030-01-01T10:00:00Z'}, other]
  for (const listed of [runs, runs.toReversed()]) {
    const nodes = listed.map(run => ({__typename: 'CheckRun', name: 'lint', ...run}))
    const pull = {headRefOid: 'h', commits: [{commit: {oid: 'h', statusCheckRollup: {contexts: {nodes}}}}]}
    expect(blockerOf(pull, {approvals: 0, checks: ['lint']})?.code).toBe(code)
  }
})
