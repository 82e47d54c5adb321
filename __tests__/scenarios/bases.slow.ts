import {describe, expect, test} from '@jest/globals'
import {runStep} from '../../sandbox/simulation/engine.js'
import {PERMISSIONS, setupFiles, startTrain, workflow} from '../support/train.js'

const MINUTE = 60_000
const POLICY = '.github/merge-train.yml'
const STEPS = ['build-train', 'verdict', 'land']
const BASES = {bases: ['main', 'release/*']}

async function startBases(policy = BASES, branches = ['release/1', 'release/2']) {
  const train = await startTrain({policy})
  for (const branch of branches) train.repo.push(branch, 'main')
  train.open('a')
  train.open('r', {base: 'release/1'})
  return train
}

/** A tick as GitHub runs it: no step follows a failed one. */
async function steps(train, inputs = {}, options = {}) {
  train.github.clock.advance(10_000)
  const job = train.startTick(options)
  const done = []
  for (const name of STEPS) if (!done.at(-1)?.exitCode) done.push(await train.attempt(job, name, inputs))
  job.run.finish()
  return done
}

const queuedTicks = train => train.repo.runs({workflow: 'merge-train.yml', status: 'queued'}).length
const onBases = train => ['main', 'release/1', 'release/2'].map(base => train.contents(base))

async function costOfTick(train) {
  const from = train.github.requests.length
  await train.tick()
  const requests = train.github.requests.slice(from)
  return {api: requests.filter(({kind}) => kind !== 'git').length, writes: requests.filter(({write}) => write).length}
}

describe('bases', () => {
  test("a release branch does not run the default branch's deployment, whose after-land it has inherited", async () => {
    const onPush = branches => workflow({ship: {}}, {on: {push: {branches}, workflow_dispatch: null}})
    const texts = {'deploy.yml': onPush(['main']), 'cache.yml': onPush(['main', 'release/*']), 'tag.yml': workflow()}
    const names = Object.keys(texts)
    const files = Object.fromEntries(names.map(name => [`.github/workflows/${name}`, texts[name]]))
    const train = await startTrain({policy: {...BASES, 'after-land': names}, files})
    train.repo.push('release/1', 'main')
    train.open('r', {base: 'release/1'})
    await train.queue('a', 'r').drain()
    const sent = branch =>
      names.filter(name => train.repo.runs({workflow: name, event: 'workflow_dispatch', branch})[0])
    expect([sent('main'), sent('release/1')]).toEqual([names, ['cache.yml', 'tag.yml']])
    expect((await costOfTick(train)).writes).toBe(0)
  })

  test('each base lands its own by its own policy, and the old outputs describe the default branch', async () => {
    const train = await startBases()
    train.repo.commit('release/1', setupFiles({policy: {'merge-method': 'squash', bases: ['ignored']}}))
    train.open('s', {base: 'r'})
    train.open('bad', {base: 'release/2'})
    await train.queue('a', 'r', 's', 'bad').tick()
    expect([train.running(), queuedTicks(train)]).toEqual([['a', 'bad', 'r', 'r+s'], 0])
    for (const name of ['a', 'r']) train.finish(name)
    const {outputs, summary} = await train.tick()
    expect([outputs.landed, outputs.sha, queuedTicks(train)]).toEqual(['1', train.repo.sha(), 1])
    expect(JSON.parse(outputs.bases)).toMatchObject({
      main: {landed: '1'},
      'release/1': {landed: '2', status: 'running'}
    })
    expect(summary).toContain('merge-train land on `release/1`')

    await train.drain(names => (names.includes('bad') ? ['x'] : []))
    expect([onBases(train), train.outcomes('bad')]).toEqual([['a', 'r+s', 'base'], ['culprit']])
    expect(train.repo.log('release/1')[0].parents).toHaveLength(1)
    train.expectNothingLeftOver()
  })

  test('the steps work as separate jobs', async () => {
    const train = (await startBases()).queue('r')
    await train.tick()
    train.finish('r')
    const run = train.repo.dispatch('merge-train.yml')
    for (const name of STEPS) await train.step(run.startJob({name, permissions: PERMISSIONS}), name)
    expect(onBases(train)).toEqual(['base', 'r', 'base'])
  })

  test('the base input wins', async () => {
    const train = (await startBases()).queue('a', 'r')
    await train.tick({base: 'main'})
    expect([train.running(), train.comments('r')]).toEqual([['a'], []])
  })

  test('no prefix branch ever matches', async () => {
    const train = (await startBases({bases: ['**', '!a', '!r']})).queue('a')
    await train.tick()
    train.open('x', {base: train.run('a').branch}).label('merge-train')
    await train.tick()
    expect([train.running(), train.outcomes('x')]).toEqual([['a'], ['no-train']])
  })

  test('a listed branch is a destination, though a pull request leads from it to the default branch', async () => {
    const train = await startBases()
    train.repo.commit('release/1', {'fix.md': ''})
    train.repo.openPull({head: 'release/1'}).label('merge-train')
    await train.queue('r').tick()
    expect(train.run('r').branch).toMatch(/^train-prefix\/release\/1\//)
  })

  test('a branch that is cut while a tick runs is not told that it has no train', async () => {
    const train = (await startBases()).queue('a')
    await train.tick()
    train.finish('a')
    const job = train.startTick()
    for (const name of ['build-train', 'verdict']) await train.step(job, name)
    train.repo.push('release/3', 'main')
    train.open('n', {base: 'release/3'}).comment('/train add')
    await train.step(job, 'land')
    job.run.finish()
    await train.drain()
    expect([train.outcomes('n'), train.contents('release/3')]).toEqual([[], 'n'])
  })

  test('a default branch that is not listed has no train', async () => {
    const train = (await startBases({bases: ['release/*']})).queue('a', 'r')
    await train.drain()
    expect([onBases(train), train.outcomes('a')]).toEqual([['base', 'r', 'base'], ['no-train']])
  })

  test('a list that matches nothing is an error, and cannot land', async () => {
    const train = await startBases()
    train.open('typo', {files: setupFiles({policy: {bases: ['mian']}})})
    await train.queue('typo').drain()
    expect([train.landed(), train.comments('typo')]).toEqual([[], [expect.stringContaining('No branch matches')]])
    train.pulls.typo.merge()
    expect((await steps(train))[0]).toMatchObject({exitCode: 1, result: {problems: [{code: 'bases-unmatched'}]}})
  })

  test('a dry run shows every train, and changes nothing', async () => {
    const train = (await startBases(BASES, ['release/1', 'other'])).queue('a', 'r')
    train.open('x', {base: 'other'}).label('merge-train')
    const before = train.everything()
    const [{outputs, log}] = await steps(train, {'dry-run': true})
    expect(JSON.parse(outputs.bases)).toMatchObject({main: {line: '1'}, 'release/1': {line: '2'}})
    expect([log, train.everything()]).toEqual([expect.stringContaining('#3 is for other, which has no train'), before])
  })

  test("auto-add goes by each base's own policy, and wakes an idle train", async () => {
    const train = await startBases()
    train.repo.commit('release/1', setupFiles({policy: {'auto-add': {approved: true}}}))
    for (const name of ['a', 'r']) train.pulls[name].review()
    await train.drain()
    expect(onBases(train)).toEqual(['base', 'r', 'base'])
  })
})

describe('commands', () => {
  test('a comment wakes the train of its pull request and no other, however much was said meanwhile', async () => {
    const train = await startBases()
    train.open('first', {base: 'release/1'})
    await train.queue('first').drain()
    for (let count = 0; count < 30; count++) train.pulls.a.comment('/train help', {as: 'reader'})
    await train.drain()
    train.github.clock.advance(48 * 60 * MINUTE)
    await train.tick()
    train.pulls.r.comment('/train add')
    const [built] = await steps(train)
    expect([Object.keys(JSON.parse(built.outputs.bases)), train.running()]).toEqual([
      ['main', 'release/1'],
      ['r+first']
    ])
    expect(train.comments('r')).toHaveLength(1)
  })

  test('a freeze holds only the base on which it is asked for, even if its train was idle and the tick dies', async () => {
    const train = await startBases()
    train.pulls.r.comment('/train freeze for the audit')
    const job = train.startTick()
    const running = train.launch(job, 'build-train')
    train.github.intercept(/query Bases/, {before: () => running.kill()})
    await running
    job.run.finish()
    await train.tick()
    expect(train.repo.issues().map(({title}) => title)).toContain('Merge train frozen: release/1')
    await train.queue('a', 'r').drain()
    expect(onBases(train)).toEqual(['a', 'base', 'base'])
    train.repo
      .issues()
      .find(({title}) => title.includes('frozen'))
      .comment('/train unfreeze')
    await train.drain()
    expect(onBases(train)).toEqual(['a', 'r', 'base'])
  })

  test.each([false, true])(
    'a manual run may name pull requests of several bases (record-only: %s)',
    async onlyRecords => {
      const train = await startBases()
      train.open('q', {base: 'release/1'})
      expect(
        (await train.only('build-train', {prs: '3,1,2', 'record-only': onlyRecords}, {as: 'writer'})).exitCode
      ).toBe(0)
      await train.tick()
      expect(train.running()).toEqual(['a', 'q', 'r+q'])
    }
  )

  test('one bad item refuses the list for every base', async () => {
    const train = await startBases()
    const {exitCode, result} = await train.only('build-train', {prs: '1,2@1234567'}, {as: 'writer'})
    expect([exitCode, result.problems[0].code, train.comments('a')]).toEqual([1, 'pr-head-changed', []])
  })
})

describe("one base's error", () => {
  const breaks = {[POLICY]: 'gates: {test: {workflow: ci.yml}\n'}

  test('stops no other, starts no ticks, and is shown on its pull requests until it is mended', async () => {
    const train = (await startBases()).queue('a', 'r')
    await train.tick()
    train.repo.commit('release/1', breaks)
    await train.drain()
    expect(onBases(train)).toEqual(['a', 'base', 'base'])
    const [built] = await steps(train)
    expect(built.annotations).toEqual([
      expect.objectContaining({level: 'error', message: expect.stringMatching(/^\[policy-invalid] release\/1: /)})
    ])
    expect([queuedTicks(train), train.comments('r')]).toEqual([
      0,
      [expect.stringMatching(/cannot run[^]*policy-invalid/)]
    ])
    train.repo.commit('release/1', setupFiles())
    await train.drain()
    expect([onBases(train), train.comments('r')]).toEqual([['a', 'r', 'base'], [expect.stringContaining('Landed')]])
  })

  test.each([
    ['a missing workflow', setupFiles({gate: {workflow: 'gone.yml'}, policy: BASES})],
    ['a policy that cannot be read', breaks]
  ])('on the default branch, %s, fails only the last step', async (_, files) => {
    const train = await startBases()
    train.open('first', {base: 'release/1'})
    await train.queue('first').drain()
    train.repo.commit('main', files)
    train.queue('a').pulls.r.comment('/train add')
    await steps(train)
    train.finish('r+first')
    const done = await steps(train)
    expect(done.map(({exitCode, outputs}) => [exitCode, outputs.status])).toEqual([
      [0, 'error'],
      [0, 'error'],
      [1, 'error']
    ])
    expect(train.pulls.r.state).toBe('merged')
  })

  test('loses no manual request', async () => {
    const train = (await startBases()).queue('a')
    train.repo.commit('release/1', setupFiles({gate: {workflow: 'gone.yml'}}))
    await steps(train, {prs: '2'}, {as: 'writer'})
    train.repo.commit('release/1', setupFiles())
    await train.drain()
    expect(onBases(train)).toEqual(['a', 'r', 'base'])
  })

  test('in another tick does not make its train look idle', async () => {
    const train = (await startBases()).queue('a', 'r')
    await train.tick()
    train.repo.commit('release/1', breaks)
    await train.only('build-train')
    const {outputs} = await train.step(train.startTick(), 'land')
    expect(JSON.parse(outputs.bases)['release/1'].status).toBe('busy')
  })

  test('in its state stops no other', async () => {
    const train = (await startBases()).queue('r')
    await train.tick()
    const [ref] = Object.keys(train.repo.refs('refs/merge-train/state/'))
    train.repo.push(ref, 'main', {force: true})
    await train.queue('a').drain()
    expect([train.landed(), train.comments('r')]).toEqual([['a'], [expect.stringContaining('state-damaged')]])
  })
})

describe('time and quota', () => {
  test('verdict waits for all the trains at once, and ends when any has news', async () => {
    const train = (await startBases()).queue('a', 'r')
    const {clock} = train.github
    const waitUntil = async endMs => {
      const job = train.startTick()
      await train.step(job, 'build-train')
      for (const run of train.gateRuns('active')) if (run.status === 'queued') run.startJob({name: 'test'})
      const startMs = clock.now()
      const sleep = ms => {
        clock.advance(ms)
        if (clock.now() - startMs >= endMs && train.running().includes('r')) train.finish('r')
      }
      await runStep(job, 'verdict', {wait: '5m'}, {sleep})
      const minutes = Math.floor((clock.now() - startMs) / MINUTE)
      await train.step(job, 'land')
      job.run.finish()
      return [minutes, queuedTicks(train)]
    }
    clock.advance(MINUTE)
    expect(await waitUntil(Infinity)).toEqual([5, 1])
    expect(await waitUntil(2 * MINUTE)).toEqual([2, 1])
    expect(onBases(train)).toEqual(['base', 'r', 'base'])
  })

  test('a job near its time limit leaves trains to the next tick, and they take turns', async () => {
    const train = await startBases()
    train.repo.commit('main', {
      '.github/workflows/merge-train.yml': workflow({tick: {permissions: PERMISSIONS, 'runs-on': 'ubuntu-slim'}})
    })
    train.open('q', {base: 'release/2'})
    train.queue('r', 'q')
    for (const expected of [['r'], ['q', 'r']]) {
      train.github.intercept(/query Bases|repos.*\/contents\//, {
        before: () => train.github.clock.advance(8 * MINUTE),
        skip: 1
      })
      await steps(train)
      expect([train.running(), queuedTicks(train)]).toEqual([expected, 1])
    }
  })

  test('an idle tick costs the same for one further base as for forty', async () => {
    const costs = []
    for (const count of [1, 40]) {
      const train = await startBases(
        BASES,
        Array.from({length: count}, (_, index) => `release/${index + 1}`)
      )
      await train.queue('a', 'r').drain()
      train.open('unasked', {base: 'release/1'})
      costs.push(await costOfTick(train))
    }
    expect(costs).toEqual([
      {api: 5, writes: 0},
      {api: 5, writes: 0}
    ])
  })
})

describe('a request on a branch without a train', () => {
  const copy = step => ({'.github/workflows/backports.yml': workflow({tick: {steps: [step]}})})

  async function startWithout(files = {}, policy = {}) {
    const train = await startTrain({files, policy})
    train.repo.push('old', 'main')
    train.open('x', {base: 'old'})
    return train
  }

  test.each([
    ['the label', pull => pull.label('merge-train')],
    ['a comment', pull => pull.comment('/train add')],
    ['both', pull => pull.label('merge-train').comment('/train add')]
  ])('by %s is answered once, and ends', async (_, ask) => {
    const train = await startWithout()
    ask(train.pulls.x)
    await train.drain()
    expect(train.comments('x')).toEqual([expect.stringMatching(/"no-train"[^]*`old`, which has no train[^]*`bases`/)])
    expect([train.pulls.x.labels, train.pulls.x.statuses(), await costOfTick(train)]).toEqual([
      [],
      {},
      {api: 4, writes: 0}
    ])
  })

  test('is answered for any command, which does nothing', async () => {
    const train = await startWithout()
    train.pulls.x.comment('/train freeze')
    await train.queue('a').drain()
    expect([train.landed(), train.comments('x')]).toEqual([['a'], [expect.stringContaining('has no train')]])
  })

  test('is told if the branch is listed and has no policy', async () => {
    const train = await startWithout({}, {bases: ['main', 'old']})
    train.repo.commit('old', {[POLICY]: null})
    const [built] = await steps(train.queue('x'))
    expect([train.outcomes('x'), built.annotations]).toEqual([['no-policy'], []])
  })

  test('is told once the list has dropped the branch', async () => {
    const train = await startWithout({}, {bases: ['main', 'old']})
    await train.queue('x').drain()
    train.repo.commit('main', setupFiles())
    train.open('y', {base: 'old'})
    await train.queue('y').drain()
    expect(train.outcomes('y')).toEqual(['no-train'])
  })

  test('is no stacked pull request, unless the whole stack is on that branch', async () => {
    const train = await startWithout()
    train.open('a')
    train.open('b', {base: 'a'}).comment('/train add')
    train.open('y', {base: 'x'}).comment('/train add')
    await train.drain()
    expect([train.outcomes('b'), train.pulls.b.labels]).toEqual([[], ['merge-train']])
    expect(train.comments('y')).toEqual([expect.stringContaining('`old`, which has no train')])
  })

  test.each([
    ['names it', {uses: 'acme/merge-train@v1', with: {base: 'old'}}],
    ['computes its base', {uses: 'acme/merge-train/actions/land@v1', with: {base: '${{ vars.BASE }}'}}],
    ['wraps the actions', {uses: 'acme/tools/merge-train-wrapper@v1'}]
  ])('is left to a copied workflow that %s, and has never run', async (_, step) => {
    const train = await startWithout(copy(step))
    train.pulls.x.comment('/train add')
    await train.drain()
    expect(train.comments('x')).toEqual([])
    await train.tick({base: 'old'})
    train.github.clock.advance(3 * 60 * MINUTE)
    await train.tick()
    train.finish('x')
    await train.tick({base: 'old'})
    expect([train.pulls.x.state, train.outcomes('x')]).toEqual(['merged', []])
  })

  test('is answered after two hours, if a workflow that might have taken it has not', async () => {
    const train = await startWithout(copy({uses: 'acme/merge-train@v1', with: {base: '${{ vars.BASE }}'}}))
    train.pulls.x.comment('/train add')
    await train.drain()
    train.github.clock.advance(2 * 60 * MINUTE)
    await train.drain()
    expect(train.outcomes('x')).toEqual(['no-train'])
  })

  test('is not answered by the train of a copied workflow', async () => {
    const train = await startWithout()
    train.queue('a').pulls.a.comment('/train status')
    await train.tick({base: 'old'})
    expect(train.comments('a')).toEqual([])
  })
})
