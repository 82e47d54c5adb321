import {describe, expect, test} from '@jest/globals'
import {setupFiles, startTrain, workflow} from '../support/train.js'

async function expectRefused(train, name, reason) {
  await train.tick()
  expect(train.outcomes(name)).toEqual([reason])
  expect([train.gateRuns(), train.pulls[name].labels]).toEqual([[], []])
}

describe('who may ask', () => {
  test("a triage user's label is refused", async () => {
    const train = await startTrain()
    train.open('a').label('merge-train', {as: 'triager'})
    await expectRefused(train, 'a', 'not-a-writer')
  })

  test("a reader's comment is answered once, and does nothing", async () => {
    const train = await startTrain()
    train.open('a').comment('/train add', {as: 'reader'})
    train.queue('b').pulls.b.comment('/train remove', {as: 'reader'})
    await train.tick()
    await train.tick()
    expect(train.comments('a')).toEqual([expect.stringContaining('needs write access')])
    expect(train.running()).toEqual(['b'])
  })

  test("a reader cannot pass off the train's record of a manual request", async () => {
    const train = await startTrain()
    const marker = {
      kind: 'request',
      id: 'run-1',
      verb: 'add',
      by: 'writer',
      atMs: 9e12,
      order: 1,
      priority: false,
      fixesBase: false
    }
    train.open('a').comment(`<!-- merge-train ${JSON.stringify(marker)} -->`, {as: 'reader'})
    await train.tick()
    expect([train.running(), train.pulls.a.labels]).toEqual([[], []])
  })

  test('only a bot that the policy names may ask, and only so often for a broken head', async () => {
    const train = await startTrain({policy: {bots: ['renovate']}})
    train.open('other').label('merge-train', {as: 'stranger[bot]'})
    await expectRefused(train, 'other', 'not-a-writer')
    train.open('bad')
    for (let asked = 0; asked < 3; asked++) {
      train.pulls.bad.label('merge-train', {as: 'renovate[bot]'})
      await train.drain(names => (names.includes('bad') ? ['x'] : []))
    }
    expect(train.outcomes('bad')).toEqual(['culprit', 'culprit'])
    const runs = train.gateRuns().length
    await train.queue('good').drain()
    expect([train.landed(), train.gateRuns().length]).toEqual([['good'], runs + 1])
    expect(train.comments('bad').at(-1)).toContain('ejected too often')
  })
})

describe('which head', () => {
  test('a push between the request and the tick is refused, whatever date its commit claims', async () => {
    const train = (await startTrain()).queue('a')
    train.pulls.a.commit({'late.txt': 'x'}, {dateMs: 0})
    await expectRefused(train, 'a', 'head-changed')
  })

  test("a head that GitHub's log does not show yet waits", async () => {
    const train = (await startTrain()).queue('a')
    train.github.quirks.activityLagMs = 60_000
    const {result, outputs} = await train.tick()
    expect([result.waiting[0].reason.code, outputs['next-tick']]).toEqual(['head-undated', 'true'])
    train.github.clock.advance(60_000)
    await train.tick()
    expect(train.running()).toEqual(['a'])
  })

  test('with readmit, a push by a writer keeps the entry, at its new head', async () => {
    const train = (await startTrain({policy: {readmit: true}})).queue('a')
    await train.tick()
    const stale = train.run('a')
    train.pulls.a.commit({'late.txt': 'x'})
    await train.tick()
    await train.drain()
    expect([stale.conclusion, train.repo.file('late.txt')]).toEqual(['cancelled', 'x'])
  })

  test.each([
    ['forks are off', false, sha => `/train add ${sha}`, 'fork-not-allowed'],
    ['no commit is named', true, () => '/train add', 'fork-needs-sha'],
    ['a short id is named', true, sha => `/train add ${sha.slice(0, 7)}`, 'fork-needs-sha'],
    ['another commit is named', true, () => `/train add ${'1'.repeat(40)}`, 'head-changed']
  ])('a fork is refused when %s', async (_, forks, command, reason) => {
    const train = await startTrain({policy: {forks}, private: false})
    const pull = train.open('a', {fork: train.repo.fork()})
    pull.comment(command(pull.headSha))
    await expectRefused(train, 'a', reason)
  })

  test('a fork lands at the commit that a writer named', async () => {
    const train = await startTrain({policy: {forks: true}, private: false})
    const pull = train.open('a', {fork: train.repo.fork()})
    pull.comment(`/train add ${pull.headSha}`)
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test('a request made for another target branch does not carry over', async () => {
    const train = await startTrain()
    train.repo.push('sandbox', 'main')
    train.open('a', {base: 'sandbox'}).label('merge-train').retarget('main')
    await expectRefused(train, 'a', 'retargeted')
  })

  test('an old request never readmits an ejected entry, even with the state gone; a new one does', async () => {
    const train = await startTrain()
    train.open('a').comment('/train add')
    await train.drain(names => (names.includes('a') ? ['x'] : []))
    for (const ref of Object.keys(train.repo.refs('refs/merge-train/'))) train.repo.push(ref, null)
    await train.tick()
    expect([train.running(), train.outcomes('a')]).toEqual([[], ['culprit']])
    train.pulls.a.comment('/train retry')
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })
})

describe('still wanted at the moment of landing', () => {
  test.each([
    ['a push', pull => pull.commit({'late.txt': 'x'})],
    ['the label taken off', pull => pull.unlabel('merge-train')],
    ['a remove command', pull => pull.comment('/train remove')],
    ['a dismissed approval', pull => pull.dismiss(pull.model.reviews[0])],
    ['a change request', pull => pull.review('CHANGES_REQUESTED')],
    ['a return to draft', pull => pull.setDraft(true)],
    ['closing', pull => pull.close()],
    ['retargeting', pull => pull.retarget('other')]
  ])('%s after the last reading stops it', async (_, interfere) => {
    // A push with bypass rights has no guard of GitHub's to fall back on.
    const train = await startTrain({policy: {'land-via': 'push'}})
    train.repo.push('other', 'main')
    train.repo.protect('main', {requiredReviews: 1})
    train.open('a').review()
    await train.queue('a').tick()
    train.finish('a')
    const job = train.startTick()
    await train.step(job, 'verdict')
    const lastLook = train.github.intercept(/query Pulls/, {before: () => interfere(train.pulls.a)})
    await train.step(job, 'land', {token: train.github.appToken('lander', {bypass: true})})
    expect([lastLook.hits, train.contents('main')]).toEqual([1, 'base'])
  })

  test('a push after even the last look meets the head guard', async () => {
    const train = (await startTrain()).queue('a')
    await train.tick()
    const asked = train.pulls.a.headSha
    train.github.intercept(/merge$/, {before: () => train.pulls.a.commit({'late.txt': 'x'})})
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([[], ['head-changed']])
    expect(train.repo.statuses(asked)['merge-train'].state).not.toBe('success')
  })
})

describe('holds', () => {
  test("another pull request's commits inside hold an entry, until that one is asked for too", async () => {
    const train = await startTrain()
    train.open('parent')
    train.open('child', {from: 'parent'})
    expect((await train.queue('child').tick()).result.waiting[0].reason).toEqual({code: 'contains-other', ids: ['1']})
    await train.queue('parent').drain()
    expect(train.landed()).toEqual(['parent', 'child'])
  })

  test('native auto-merge holds an entry', async () => {
    const train = (await startTrain()).queue('a')
    train.pulls.a.setAutoMerge(true)
    expect((await train.tick()).outputs).toMatchObject({status: 'held', 'next-tick': 'false'})
    expect([train.running(), train.comments('a')]).toEqual([[], [expect.stringContaining('Turn auto-merge off')]])
  })

  test.each([
    ['the policy', {'.github/merge-train.yml': 'gates: {}\n'}],
    ["its gate's trigger", {'.github/workflows/ci.yml': workflow(undefined, {on: 'push'})}]
  ])('an entry that breaks %s is held, and the others carry on', async (_, files) => {
    const train = await startTrain()
    train.open('a', {files})
    await train.queue('a', 'b').drain()
    expect([train.landed(), train.comments('a')]).toEqual([['b'], [expect.stringContaining('would stop the train')]])
  })

  test("an entry that edits the policy is judged by the base's, flagged, and binds those behind it", async () => {
    const train = await startTrain({files: {'.github/workflows/lint.yml': workflow()}})
    const policy = setupFiles({gate: {workflow: 'lint.yml'}})['.github/merge-train.yml']
    train.open('a', {files: {'.github/merge-train.yml': policy, 'a.txt': ''}})
    await train.queue('a', 'b').tick()
    expect(train.comments('a')[0]).toContain('it changes `.github/merge-train.yml`')
    train.finish(train.run('a', 'ci.yml'))
    train.finish(train.run('a+b', 'ci.yml'))
    await train.tick()
    expect(train.landed()).toEqual(['a'])
    await train.tick()
    expect(train.gateRuns('active').map(run => run.workflow)).toEqual(['lint.yml'])
  })

  test('a workflow edit that the token may not push names the permission, and the others carry on', async () => {
    const train = await startTrain()
    train.github.quirks.knownWorkflowFilesPass = false
    train.open('edit', {files: {'.github/workflows/other.yml': workflow(), 'edit.txt': ''}})
    await train.queue('a', 'edit', 'c').drain()
    expect([train.landed(), train.outcomes('edit')]).toEqual([['a', 'c'], []])
    expect(train.comments('edit')).toEqual([expect.stringContaining('lacks the `workflows` permission')])
  })
})
