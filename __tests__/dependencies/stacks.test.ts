import {describe, expect, test} from '@jest/globals'
import {startTrain, WITH_RECORDS} from '../support/train.js'
import {dryRun, testedTrees, told, waiting} from './support.js'

/** `b` removes a file that `a` adds, and `c` rewrites a line of `b`. */
async function stack(policy = {}, options = {}) {
  const train = await startTrain({policy, ...options})
  train.open('a', {files: {'a.txt': 'draft\n'}}).commit({'a.txt': 'a\n', 'scaffold.md': 'for now\n'})
  train.open('b', {base: 'a', files: {'b.txt': 'b\n', 'scaffold.md': null}})
  train.open('c', {base: 'b', files: {'c.txt': 'c\n', 'b.txt': 'better\n'}})
  return train
}

function expectLandedAsTested(train) {
  expect(train.landed()).toEqual(['a', 'b', 'c'])
  expect([train.repo.file('scaffold.md'), train.repo.file('b.txt')]).toEqual([undefined, 'better\n'])
  expect(testedTrees(train)).toContain(train.repo.tree('main'))
  expect(['a', 'b', 'c'].flatMap(name => train.outcomes(name))).toEqual([])
}

test.each([
  {'merge-method': 'merge'},
  {'merge-method': 'squash'},
  {'merge-method': 'rebase'},
  {'land-via': 'push'},
  {'land-via': 'push', verify: 'batch'}
])('a stack lands bottom first, and no child is closed: %j', async policy => {
  const train = (await stack({...policy, 'delete-branches': true})).queue('c', 'b', 'a')
  await train.drain()
  expectLandedAsTested(train)
  // The first runs of `b` and `c` had no `scaffold.md` in their diffs, so they are run again once that has landed.
  expect(train.gateRuns().length).toBeLessThanOrEqual(5)
  expect(Object.keys(train.repo.refs('refs/heads/'))).toEqual(['refs/heads/main'])
})

test("a child that is not asked for is retargeted before its parent's branch is deleted", async () => {
  const train = (await stack({'delete-branches': true, 'merge-method': 'squash'})).queue('a')
  await train.drain()
  expect([train.pulls.b.state, train.pulls.b.base, train.repo.refs('refs/heads/a')]).toEqual(['open', 'main', {}])
  await train.queue('b', 'c').drain()
  expectLandedAsTested(train)
})

test('a stack survives GitHub deleting the branches itself', async () => {
  const train = (await stack({'merge-method': 'squash'}, {deleteBranchOnMerge: true})).queue('a', 'b', 'c')
  await train.drain()
  expectLandedAsTested(train)
})

test('a child keeps its run while GitHub is late in marking its parent as merged', async () => {
  const train = (await stack({'land-via': 'push'})).queue('a', 'b', 'c')
  train.github.quirks.markMergedLagMs = 300_000
  await train.tick()
  train.finish('a')
  await train.tick()
  expect(await waiting(train)).toEqual({})
  expect(train.running()).toEqual(['a+b', 'a+b+c'])
})

test('a child waits for its parent, and is not blamed for it', async () => {
  const train = (await stack({}, {gate: WITH_RECORDS})).queue('b')
  expect(await waiting(train)).toEqual({b: 'dependency-waiting'})
  await train.queue('a').drain(names => (names.includes('a') ? ['totals'] : []))
  expect([train.outcomes('a'), train.outcomes('b')]).toEqual([['culprit'], []])
  expect(await waiting(train)).toEqual({b: 'dependency-left'})
})

test("a child must meet the base's protection, not that of its parent's branch", async () => {
  const train = await stack()
  train.repo.protect('main', {classic: true, requiredReviews: 1})
  train.pulls.a.review('APPROVED', {as: 'reviewer'})
  expect(await waiting(train.queue('a', 'b'))).toEqual({b: 'review-required'})
})

test('in a batch, the entries ahead of a child that needs a restack land first', async () => {
  const train = (await stack({'merge-method': 'squash', verify: 'batch'})).queue('a', 'b', 'c')
  await train.tick()
  train.finish('a+b+c')
  await train.tick()
  expect(train.landed()).toEqual([])
  await train.drain()
  expectLandedAsTested(train)
})

test('a parent that grew after its child branched off does not bring back what the child removed', async () => {
  const train = await stack({'merge-method': 'squash'})
  train.pulls.a.commit({'later.md': 'later\n'})
  await train.queue('a').drain()
  train.pulls.b.retarget('main')
  await train.queue('b', 'c').drain()
  expectLandedAsTested(train)
})

test.each([[['part']], [['part', 'whole']]])(
  'a parent that was split off an older pull request and then grew owns its commits, with %j asked for',
  async names => {
    const train = await startTrain()
    train.repo.commit('part', {'part.txt': 'part\n'})
    train.open('whole', {base: 'part'})
    train.open('part', {files: {'review.md': 'as asked\n'}})
    await train.queue(...names).drain()
    expect(train.landed()).toEqual(names)
  }
)

test('a child is retargeted by the next tick if that failed when its parent landed', async () => {
  const train = (await stack({'merge-method': 'squash'})).queue('a', 'b', 'c')
  await train.tick()
  train.finish('a')
  const failure = train.github.intercept(/PATCH .*\/pulls\//, {fail: 503})
  await train.tick()
  expect([failure.hits, train.pulls.b.base]).toEqual([1, 'a'])
  await train.drain()
  expectLandedAsTested(train)
})

test.each([
  ['has landed', 'label', train => train.queue('a').drain()],
  ['has landed', 'comment', train => train.queue('a').drain()],
  ['was closed', 'label', train => train.pulls.a.close()]
])('one that is asked for after its parent %s, by a %s, is told what to do', async (_, how, happen) => {
  const train = await stack()
  await happen(train)
  if (how === 'label') train.queue('b')
  else train.pulls.b.comment('/train add')
  await train.drain()
  expect([train.outcomes('b'), train.pulls.b.base, train.pulls.b.labels]).toEqual([['stack-broken'], 'a', []])
})

test('one into a branch that never had a pull request is no part of a stack', async () => {
  const train = await stack()
  train.repo.push('release', 'main')
  train.pulls.b.retarget('release')
  await train.queue('b').drain()
  expect([train.outcomes('b'), train.pulls.b.base, train.gateRuns()]).toEqual([['no-train'], 'release', []])
})

describe.each([{classic: true}, {}])('a branch that is protected with %j', kind => {
  const destination = async () => {
    const train = await stack({'delete-branches': true})
    train.repo.protect('a', {...kind, requirePullRequest: true})
    return train
  }

  test('is no step on the way to the base', async () => {
    const train = await destination()
    await train.queue('a', 'b').drain()
    expect([train.landed(), train.pulls.b.base, train.outcomes('b')]).toEqual([['a'], 'a', ['no-train']])
  })

  test('keeps the pull requests into it when it lands', async () => {
    const train = await destination()
    await train.queue('a').drain()
    expect([train.landed(), train.pulls.b.base, train.pulls.b.state]).toEqual([['a'], 'a', 'open'])
  })
})

describe('after a squashed parent', () => {
  async function parentLanded(prepare = train => train) {
    const train = (await stack({'merge-method': 'squash'})).queue('a', 'b')
    prepare(train)
    await train.tick()
    train.finish('a')
    await train.tick()
    train.finish('a+b')
    // That run's diff lacked the removal of `scaffold.md`.
    await train.tick()
    await train.tick()

    train.finish('a+b')
    return train
  }

  test('the child gets one commit on top of its head, and is told; a dry run only says so', async () => {
    const train = await parentLanded()
    const old = train.pulls.b.headSha
    const job = train.startTick()
    await train.step(job, 'verdict')
    job.run.finish()
    expect(await dryRun(train)).toMatchObject({
      changed: false,
      log: expect.stringContaining('moves its branch')
    })
    await train.drain()
    expect(train.repo.log('b')[0].parents).toEqual([old, train.pulls.a.mergeSha])
    expect(told(train, 'b')).toContain(`from ${old.slice(0, 7)} to ${train.pulls.b.headSha.slice(0, 7)}`)
    expect(train.landed()).toEqual(['a', 'b'])
  })

  test("an author's push that beats the restack is kept, and does not land", async () => {
    const train = await parentLanded()
    let pushed
    train.github.intercept(/refs\/heads\/b$/, {before: () => (pushed = train.repo.commit('b', {'late.md': 'late\n'}))})
    await train.drain()
    expect([train.pulls.b.headSha, train.outcomes('b')]).toEqual([pushed, ['head-changed']])
  })

  test('the request outlives the state and a lost reply to the push', async () => {
    const train = await parentLanded()
    train.github.intercept(/refs\/heads\/b$/, {failAfter: 'drop'})
    await train.tick()
    train.repo.deleteArtifacts()
    await train.drain()
    expect([train.landed(), train.repo.file('scaffold.md')]).toEqual([['a', 'b'], undefined])
  })

  test("a person's copy of the train's note covers no head", async () => {
    const train = await parentLanded()
    await train.tick()
    const note = train.comments('b').find(body => body.includes('"moved"'))
    const [restacked, pushed] = [train.pulls.b.headSha, train.repo.commit('b', {'late.md': 'late\n'})]
    train.pulls.b.comment(note.replace(restacked, pushed), {as: 'reader'})
    await train.drain()
    expect(train.outcomes('b')).toEqual(['head-changed'])
  })

  test.each([2, 9])("it needs no person if GitHub's check for workflow files times out on %i pushes", async times => {
    const train = await parentLanded()
    let left = times
    train.github.intercept(/^refs\/heads\/b$/, {
      times,
      before: () => {
        train.github.quirks.workflowCheckTimeouts = 1
        left--
      }
    })
    for (let hours = 0; hours < 4; hours++) {
      await train.drain()
      train.github.clock.advance(3_600_000)
    }
    expect([train.landed(), left]).toEqual([['a', 'b'], 0])
  })

  test.each([
    ['its required checks would not run', 'would not start its required checks'],
    ['its branch is protected', 'Cannot update this protected ref']
  ])('it is held with the exact commands where %s', async (cause, said) => {
    const train = await parentLanded(({repo, pulls}) => {
      if (cause.includes('protected')) return repo.protect('b', {restrictUpdates: true})
      repo.protect('main', {requiredChecks: ['lint']})
      for (const name of ['a', 'b']) repo.setCheck(pulls[name].headSha, 'lint', 'success')
    })
    const old = train.pulls.b.headSha
    await train.drain()
    expect([await waiting(train), train.pulls.b.headSha]).toEqual([{b: 'needs-restack'}, old])
    expect(told(train, 'b')).toContain(said)
    expect(told(train, 'b')).toContain(`git rebase --onto FETCH_HEAD ${train.pulls.a.headSha}`)
  })
})

describe("GitHub's own stacks", () => {
  const native = async (policy, options = {}) => {
    const train = await stack(policy, options)
    train.repo.stack(...Object.values(train.pulls))
    return train.queue('c', 'b', 'a')
  }
  /** Always in memory, since the bundles would wait for the merge by the real clock. */
  const slow = async (mergeMs, policy = {}) => {
    const train = await native(policy, {bundles: false})
    train.github.quirks.asyncMergeMs = mergeMs
    return train
  }

  test.each(['merge', 'squash', 'rebase'])('land bottom first, and outlive its rebases: %s', async method => {
    const train = await native({'merge-method': method})
    await train.drain()
    expectLandedAsTested(train)
    expect(train.gateRuns()).toHaveLength(5)
    expect(train.github.requests.filter(({path}) => path.endsWith('/merge-async'))).toHaveLength(3)
  })

  test('let nothing slip in with a rebase', async () => {
    const train = await native({'merge-method': 'squash'})
    await train.tick()
    train.finish('a')
    await train.tick()
    train.pulls.b.commit({'extra.md': 'unreviewed\n'})
    await train.drain()
    expect([train.landed(), train.outcomes('b')]).toEqual([['a'], ['head-changed']])
  })

  test('wait while a rebase cannot be recorded, and let the others land', async () => {
    const train = await native({'merge-method': 'squash'})
    await train.tick()
    train.finish('a')
    const outage = train.github.intercept(
      ({method, path, body}) =>
        method === 'POST' && path.endsWith(`/${train.pulls.b.number}/comments`) && body.body.includes('"moved"'),
      {fail: 502, times: Infinity}
    )
    await train.queue('other').drain()
    expect([outage.hits > 0, train.landed()]).toEqual([true, ['a', 'other']])
    outage.remove()
    await train.drain()
    expect([train.landed(), train.outcomes('b')]).toEqual([['a', 'other', 'b', 'c'], []])
  })

  test('keep their slot while GitHub is still merging', async () => {
    const train = await slow(3_600_000, {'merge-method': 'squash'})
    await train.queue('other').drain()
    expect(train.landed()).toEqual([])
    train.github.quirks.asyncMergeMs = 0
    train.github.clock.advance(3_600_000)
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([['a', 'b', 'c', 'other'], []])
  })

  test('land under a required status when GitHub takes minutes to merge', async () => {
    const train = await slow(180_000)
    train.repo.protect('main', {requiredChecks: ['merge-train']})
    await train.drain()
    expectLandedAsTested(train)
  })

  test('are held with the reason when GitHub never ends the merge', async () => {
    const train = await slow(24 * 3_600_000)
    await train.drain()
    await train.tick()
    expect(await waiting(train)).toMatchObject({a: 'merge-delayed'})
  })

  test('let nobody land into a merge that GitHub may still make, even of one that has been withdrawn', async () => {
    const train = await slow(420_000)
    await train.queue('other').tick()
    train.finish('a')
    await train.tick()
    train.pulls.a.unlabel('merge-train')
    await train.drain()
    expect([train.landed(), await waiting(train)]).toMatchObject([[], {other: 'merge-delayed'}])
    train.github.quirks.asyncMergeMs = 0
    train.github.clock.advance(600_000)
    await train.drain()
    expect(testedTrees(train)).toContain(train.repo.tree(train.pulls.a.mergeSha))
    expect(train.landed()).toEqual(['a', 'b', 'c', 'other'])
  })

  test.each(['kept', 'lost'])(
    'freeze the train if another has landed under a late merge, with the artifact %s',
    async artifact => {
      const train = await slow(3_600_000)
      await train.queue('other').tick()
      train.finish('a')
      await train.tick()
      train.pulls.a.unlabel('merge-train')
      await train.drain()
      train.github.clock.advance(600_000)
      await train.drain()
      expect([train.landed(), (await train.tick()).outputs.status]).toEqual([['other'], 'held'])
      if (artifact === 'lost') train.repo.deleteArtifacts()
      train.github.clock.advance(3_600_000)
      const {outputs} = await train.tick()
      expect([train.landed(), outputs.status]).toEqual([['other', 'a'], 'frozen'])
      expect(train.gateRuns('active').map(({sha}) => sha)).toContain(train.repo.sha())
    }
  )

  test('have the base tested when a late merge slips in just before another, though the late one is as tested', async () => {
    const train = await slow(3_600_000)
    await train.queue('other').tick()
    train.finish('a')
    await train.tick()
    train.pulls.a.unlabel('merge-train')
    await train.drain()
    train.github.clock.advance(600_000)
    train.github.intercept(/\/pulls\/\d+\/merge$/, {before: () => train.github.clock.advance(3_600_000)})
    expect((await train.tick()).outputs.status).toBe('frozen')
    await train.tick()
    expect(train.landed()).toEqual(['a', 'other'])
    expect(train.gateRuns('active').map(({sha}) => sha)).toContain(train.repo.sha())
  })

  test('are still watched when GitHub accepts the merge and then refuses to say how it is going', async () => {
    const train = await slow(3_600_000)
    await train.tick()
    train.finish('a')
    train.github.intercept(/\/merge-async\/.+$/, {times: Infinity, fail: {status: 404, message: 'Not Found'}})
    train.github.intercept(/\/merge-async$/, {after: () => train.pulls.a.unlabel('merge-train')})
    await train.tick()
    await train.queue('other').drain()
    train.github.clock.advance(600_000)
    await train.drain()
    train.github.clock.advance(3_600_000)
    const {outputs} = await train.tick()
    expect([train.landed(), outputs.status]).toEqual([['other', 'a'], 'frozen'])
  })

  test('are told of a landing that only the last step of a tick finds', async () => {
    const train = await slow(3_600_000)
    await train.tick()
    train.finish('a')
    await train.tick()
    train.repo.commit('main', {'other.md': 'x'})
    train.github.clock.advance(3_000_000)
    const job = train.startTick()
    await train.step(job, 'build-train')
    await train.step(job, 'verdict')
    train.github.clock.advance(600_000)
    await train.step(job, 'land')
    expect(train.landed()).toEqual(['a'])
    expect(train.comments('a')[0]).toContain('Landed')
  })

  test('are followed when GitHub ends a slow merge between two steps', async () => {
    const train = await slow(3_600_000, {'merge-method': 'squash'})
    await train.drain()
    train.github.quirks.asyncMergeMs = 0
    await train.only('build-train')
    train.github.clock.advance(3_600_000)
    await train.drain()
    expectLandedAsTested(train)
  })

  test('are held with the reason when the train lands by push', async () => {
    const train = await native({'land-via': 'push'})
    expect(await waiting(train)).toEqual({a: 'native-stack', b: 'native-stack', c: 'native-stack'})
  })
})

test('a child whose parent is closed is told what to do', async () => {
  const train = (await stack()).queue('a', 'b')
  await train.tick()
  train.pulls.a.close()
  await train.drain()
  expect(told(train, 'b')).toContain('no open pull request leads from there to the base')
})

test.each(['kept', 'lost'])(
  'one that leaves is told so, even if the step ends first and the state is %s',
  async state => {
    const train = (await stack()).queue('a', 'b', 'other')
    await train.tick()
    train.pulls.b.unlabel('merge-train')
    train.github.intercept(/\/cancel$/, {fail: {status: 401, message: 'Bad credentials'}})
    expect((await train.only('build-train')).exitCode).toBe(1)
    if (state === 'lost') train.repo.deleteArtifacts(({name}) => name.startsWith('merge-train-state'))
    await train.drain()
    expect([train.status('b').state, told(train, 'b')]).toEqual(['error', expect.stringContaining('Left the train')])
  }
)

test('a request that is renewed while the train restacks the head covers the new head', async () => {
  const train = (await stack({'merge-method': 'squash'})).queue('a', 'b')
  const renew = () => {
    train.pulls.b.unlabel('merge-train')
    train.pulls.b.label('merge-train')
    train.github.clock.advance(2000)
  }
  train.github.intercept(({body}) => String(body?.body).includes('"kind":"moved"'), {before: renew})
  await train.drain()
  expect([train.landed(), train.outcomes('b')]).toEqual([['a', 'b'], []])
})
