import {describe, expect, test} from '@jest/globals'
import {junit, workflow} from '../support/train.js'
import {APP, codesOf, finished, playBuilds, playRuns, startChecksTrain, startDraftTrain, summaryCi} from './support.js'

const isBad = names => names.includes('bad')
const jobs = results => ({jobs: Object.entries(results).map(([name, conclusion]) => ({name, conclusion}))})
const inSrc = name => ({files: {[`src/${name}.txt`]: name}})

describe('checks on a draft', () => {
  test.each([
    ['merge', 'ok'],
    ['squash', 'ci.yml'],
    ['rebase', 'ok']
  ])('eject a culprit and land the others (%s, %s)', async (method, checks) => {
    const train = await startDraftTrain({gate: {checks}, policy: {'merge-method': method}})
    await train.queue('a', 'bad', 'c').finishOwn().play(playRuns(train, isBad))
    expect([train.landed(), train.outcomes('bad')]).toEqual([['a', 'c'], ['culprit']])
    expect(train.events.find(({type}) => type === 'ejected').cases).toEqual(['test: Run tests'])
    for (const {model, state} of train.drafts('all')) {
      expect([model.draft, model.author.login, state, model.comments]).toEqual([true, APP, 'closed', []])
      expect(model.title + model.body).not.toMatch(/[#@]|Add/)
    }
    train.expectNothingLeftOver()
  })

  test('reruns only the failed jobs, and keeps test reports', async () => {
    const train = await startDraftTrain({gate: {artifacts: 'junit'}})
    train.github.quirks.staleReadsAfterRerun = 2
    await train.queue('a').finishOwn().tick()
    const run = train.run('a')
    const end = (conclusion, xml) =>
      run.finish({
        jobs: [
          {name: 'test', conclusion, artifacts: {junit: {'r.xml': xml}}},
          {name: 'ok', conclusion}
        ]
      })
    end('failure', junit('sums'))
    await train.play(undefined, 2)
    expect(run.attempt).toBe(2)
    end('success', '<testsuite><testcase name="sums"/></testsuite>')
    await train.play(undefined, 3)
    expect(train.events.find(({type}) => type === 'landed').flaky).toEqual(['sums'])
  })

  test("a failure counts though someone else's rerun, which skipped the step, has passed before the train looks", async () => {
    const train = await startDraftTrain()
    await train.queue('bad').finishOwn().tick()
    const run = train.run('bad')
    run.finish(jobs({test: 'failure', ok: 'failure'}))
    run.rerun('failed')
    run.finish({jobs: [{name: 'test', steps: [{name: 'Run tests', conclusion: 'skipped'}]}, {name: 'ok'}]})
    await train.tick()
    expect([finished(train), train.running(), run.attempt]).toEqual([['red'], ['bad', 'base'], 2])
  })

  test("someone else's rerun that failed before the control began is not taken for the train's own", async () => {
    const train = await startDraftTrain()
    await train.queue('a').finishOwn().tick()
    const run = train.run('a')
    run.finish(jobs({test: 'failure', ok: 'failure'}))
    const rerunUnseen = () => {
      run.rerun('failed')
      run.finish(jobs({test: 'failure', ok: 'failure'}))
      train.github.clock.advance(2 * 60_000)
    }
    train.github.intercept(new RegExp(`/runs/${run.id}/.*jobs$`), {after: rerunUnseen})
    await train.tick()
    await train.play(playRuns(train))
    expect([train.outcomes('a'), train.landed()]).toEqual([[], ['a']])
  })

  test('a report vetoes a green summary', async () => {
    const train = await startDraftTrain({gate: {artifacts: 'junit'}})
    await train.queue('a').finishOwn().tick()
    train.run('a').finish({jobs: [{name: 'test', artifacts: {junit: {'r.xml': junit('sums')}}}, {name: 'ok'}]})
    await train.tick()
    expect(finished(train)).toEqual(['red'])
  })

  test('waits for a summary job that has yet to appear, and not for an advisory job', async () => {
    const train = await startDraftTrain({ci: summaryCi({more: {preview: {}, canary: {}}})})
    await train.queue('a').finishOwn().tick()
    const run = train.run('a')
    run.finishJob({name: 'test'})
    run.finishJob({name: 'canary', conclusion: 'failure'})
    run.startJob({name: 'preview'})
    await train.pass(20)
    expect(finished(train)).toEqual([])
    run.finishJob({name: 'ok'})
    await train.play(undefined, 2)
    expect([train.landed(), run.conclusion]).toEqual([['a'], 'cancelled'])
  })

  test('namesakes in two workflows must both pass', async () => {
    const train = await startDraftTrain({files: {'.github/workflows/web.yml': summaryCi()}})
    await train.queue('a').finishOwn().tick()
    train.run('a', 'ci.yml').finish()
    await train.tick()
    train.run('a', 'web.yml').finish('failure')
    await train.tick()
    expect(finished(train)).toEqual(['red'])
  })

  test('a workflow that also runs for the push may leave its work to either run', async () => {
    const train = await startDraftTrain({ci: summaryCi({on: ['push', 'pull_request']})})
    await train.queue('a', 'b').finishOwn().tick()
    for (const run of train.gateRuns('active')) {
      const isSpare = run.event === (train.contents(run.sha) === 'a' ? 'push' : 'pull_request')
      run.finish(isSpare ? (run.event === 'push' ? 'cancelled' : 'skipped') : 'success')
    }
    await train.tick()
    expect(train.landed()).toEqual(['a', 'b'])
  })

  test('drafts whose runs cancel each other are found to need turns, and nobody is ejected', async () => {
    const concurrency = {group: 'ci', 'cancel-in-progress': true}
    const train = await startDraftTrain({
      ci: workflow({test: {}, ok: {needs: ['test']}}, {on: 'pull_request', concurrency})
    })
    await train.queue('a', 'b', 'c').finishOwn().play(undefined, 4)
    expect([train.running().length, train.drafts('all').length]).toEqual([1, 3])
    await train.play(playRuns(train), 6)
    expect(train.landed()).toEqual(['a', 'b', 'c'])
  })

  test('a withdrawn entry has its run cancelled and its draft closed', async () => {
    const train = await startDraftTrain()
    await train.queue('a').finishOwn().tick()
    const run = train.run('a')
    train.pulls.a.unlabel('merge-train')
    await train.tick()
    expect([run.conclusion, train.drafts()]).toEqual(['cancelled', []])
  })

  test('gates share a draft, also one that needs another', async () => {
    const via = 'pull-request'
    const gates = {
      ci: {checks: 'ok', via},
      other: {checks: 'jenkins/app', via},
      late: {checks: 'test', via, needs: 'ci'}
    }
    const train = await startChecksTrain({app: true, ci: summaryCi(), gates})
    const jenkins = train.repo.installCi('jenkins', {branches: false, pullRequests: true})
    await train.queue('a').finishOwn().play(playRuns(train), 4)
    expect(train.landed()).toEqual([])
    await train.play(playBuilds(train, jenkins), 2)
    expect([train.landed(), train.drafts('all').length]).toEqual([['a'], 1])
  })

  test("one gate's timeout does not cancel what another waits for", async () => {
    const via = 'pull-request'
    const gates = {ci: {checks: 'ok', via}, other: {checks: 'jenkins/app', via, timeout: '5m'}}
    const train = await startChecksTrain({app: true, ci: summaryCi(), gates})
    train.repo.installCi('jenkins', {branches: false, pullRequests: true})
    await train.queue('a').finishOwn().tick()
    const run = train.run('a')
    run.startJob()
    await train.pass(6)
    await train.tick()
    expect([finished(train), run.status]).toEqual([['incomplete timeout'], 'in_progress'])
  })

  test('a draft is never admitted, and holds back no entry', async () => {
    const train = await startDraftTrain()
    await train.queue('a', 'b').finishOwn().tick()
    for (const draft of train.drafts()) {
      draft.setDraft(false)
      draft.label('merge-train').comment('/train add')
    }
    const {result} = await train.queue('c').finishOwn().tick()
    expect([result.line.map(({id}) => id), result.waiting]).toEqual([['1', '2', String(train.pulls.c.number)], []])
    await train.play(playRuns(train), 2)
    expect(train.landed()).toEqual(['a', 'b', 'c'])
    expect(train.drafts('merged')).toEqual([])
  })

  test("a person's pull request is not taken for a draft of the train's by its branch or text", async () => {
    const train = await startDraftTrain()
    train.open('theirs', {head: 'train-prefix/mine', title: 'ci: test pull request 2 for the merge train', draft: true})
    train.open('a', {from: 'train-prefix/mine'})
    const {result} = await train.queue('a').tick()
    expect(result.waiting[0].reason.code).toBe('contains-other')
  })

  test('a dry run pushes and opens nothing', async () => {
    const train = await startDraftTrain()
    const before = train.queue('a', 'b').everything()
    const {result} = await train.only('build-train', {'dry-run': true})
    expect(result.events.filter(({type}) => type === 'started')).toHaveLength(2)
    expect(train.everything()).toEqual(before)
  })
})

describe('what befalls a draft', () => {
  test.each([
    ['closed', draft => draft.close()],
    ['pushed to', draft => draft.commit({'other.txt': 'x'})],
    ['retargeted', draft => draft.retarget('elsewhere')]
  ])('once it is %s, its run counts for nothing', async (_, act) => {
    const train = await startDraftTrain()
    train.repo.push('elsewhere', 'main')
    await train.queue('a').finishOwn().tick()
    const run = train.run('a')
    act(train.drafts()[0])
    run.finish('failure')
    await train.tick()
    expect(finished(train)).toEqual([])
    await train.play(playRuns(train), 3)
    expect([train.landed(), train.drafts()]).toEqual([['a'], []])
  })

  test.each(['merge', 'squash'])('a person who merges it by %s leaves no entry behind', async method => {
    const train = await startDraftTrain()
    await train.queue('a', 'b').finishOwn().tick()
    const [draft] = train.drafts()
    draft.setDraft(false)
    draft.merge(method)
    await train.play(playRuns(train), 4)
    expect(train.pulls.b.state).toBe('merged')
    expect(train.pulls.a.state === 'merged' || train.outcomes('a').includes('empty')).toBe(true)
    train.expectNothingLeftOver()
  })

  test('a run on a merge with another tree is discarded, even if the base is back where it was', async () => {
    const train = await startDraftTrain()
    train.github.intercept(/POST .*\/pulls$/, {before: () => train.repo.commit('main', {'mask.txt': 'x'})})
    await train.queue('a').finishOwn().only('build-train')
    const run = train.run('a')
    expect(train.repo.paths(run.model.sha)).toContain('mask.txt')
    run.finish()
    train.repo.commit('main', {'mask.txt': null})
    await train.tick()
    expect([train.landed(), finished(train)]).toEqual([[], []])
    await train.play(playRuns(train), 3)
    expect(train.landed()).toEqual(['a'])
  })

  test('a squash ahead costs no run', async () => {
    const train = await startDraftTrain({policy: {'merge-method': 'squash'}})
    await train.queue('a', 'b').finishOwn().tick()
    train.run('a').finish()
    await train.tick()
    train.run('a+b').finish()
    await train.tick()
    expect([train.landed(), train.gateRuns().length]).toEqual([['a', 'b'], 2])
  })

  test('it is not opened twice when the reply is lost', async () => {
    const train = await startDraftTrain()
    train.github.intercept(/POST .*\/pulls$/, {failAfter: 502})
    await train.queue('a').finishOwn().play(playRuns(train), 3)
    expect([train.landed(), train.drafts('all').length]).toEqual([['a'], 1])
  })

  test('GITHUB_TOKEN is an error before anything is pushed', async () => {
    const train = await startDraftTrain({app: false})
    expect((await train.queue('a').only('build-train')).log).toContain('::error::[token-starts-no-ci]')
    train.expectNothingLeftOver()
  })

  test('a repository without drafts is an error', async () => {
    const train = await startDraftTrain({hasDrafts: false})
    await train.queue('a').tick()
    expect(train.problems[0]).toMatchObject({code: 'draft-refused', message: expect.stringContaining('not supported')})
    train.expectNothingLeftOver()
  })
})

describe('skips and path filters', () => {
  test('a job that is skipped on the heads too is excused', async () => {
    const train = await startDraftTrain({gate: {checks: 'ci.yml'}, ci: summaryCi({more: {deploy: {}}})})
    const result = jobs({test: 'success', ok: 'success', deploy: 'skipped'})
    await train.queue('a').tick()
    train.run('a').finish(result)
    await train.tick()
    expect(finished(train)).toEqual([])
    await train.finishOwn(result).tick()
    expect(train.landed()).toEqual(['a'])
  })

  test('one that ran for a head holds the entry, though the summary passed, and ejects nobody', async () => {
    const train = await startDraftTrain()
    train.queue('a').finishOwn()
    for (let hour = 0; hour < 6; hour++) {
      await train.pass(61)
      for (const run of train.gateRuns('active')) run.finish(jobs({test: 'skipped', ok: 'success'}))
    }
    await train.tick()
    expect([train.landed(), train.outcomes('a'), codesOf(train)]).toEqual([[], [], ['check-skipped']])
    expect(train.comments('a').at(-1)).toContain('`test` was skipped')
  })

  test.each([
    [{}, []],
    [{'may-skip': 'test'}, ['a']]
  ])('a condition on drafts is not excused by a head that was a draft itself (%j)', async (gate, landed) => {
    const train = await startDraftTrain({gate, ci: summaryCi({test: {if: '!github.event.pull_request.draft'}})})
    const result = jobs({test: 'skipped', ok: 'success'})
    await train.queue('a').finishOwn(result).tick()
    train.run('a').finish(result)
    await train.tick()
    expect(train.landed()).toEqual(landed)
  })

  test.each([
    [{}, []],
    [{'may-skip': 'test: Slow tests'}, ['a']]
  ])('nor is a step with such a condition (%j)', async (gate, landed) => {
    const steps = [{name: 'Slow tests', if: 'github.event.pull_request.draft == false', run: 'true'}]
    const train = await startDraftTrain({gate, ci: summaryCi({test: {steps}})})
    await train.queue('a').finishOwn().tick()
    train.run('a').finish({jobs: [{name: 'test', steps: [{name: 'Slow tests', conclusion: 'skipped'}]}, {name: 'ok'}]})
    await train.tick()
    expect(train.landed()).toEqual(landed)
  })

  test('a workflow that fails to start is sent again, and is no mistake of the setup', async () => {
    const train = await startDraftTrain()
    await train.queue('a').finishOwn().tick()
    train.run('a').finish('startup_failure')
    await train.play(playRuns(train), 3)
    expect([train.landed(), codesOf(train)]).toEqual([['a'], []])
  })

  test('a run of the head that another replaced does not count as having run a job', async () => {
    const train = await startDraftTrain({
      gate: {checks: 'ci.yml'},
      ci: summaryCi({on: ['push', 'pull_request'], more: {deploy: {}}})
    })
    const result = jobs({test: 'success', ok: 'success', deploy: 'skipped'})
    train.queue('a').repo.runs({event: 'push'})[0].finish('cancelled')
    await train.finishOwn(result).tick()
    for (const run of train.gateRuns('active')) run.finish(result)
    await train.tick()
    expect(train.landed()).toEqual(['a'])
  })

  describe.each([
    ['a draft', {checks: 'ci.yml', via: 'pull-request'}],
    ['a dispatch', {workflow: 'ci.yml', skips: 'as-on-pull-requests'}]
  ])('of two jobs whose names fit one pattern, %s skips one', (_, gate) => {
    const NAME = 'On ${{ matrix.os }}'
    const usual = {'On linux': 'success', [NAME]: 'skipped'}

    test.each([
      ['as the head did', usual, ['a']],
      ['that ran for the head', {'On linux': 'success', 'On mac': 'success'}, []],
      ['and the head skipped the other', {'On mac': 'success', [NAME]: 'skipped'}, []]
    ])('%s', async (_, own, landed) => {
      const ci = workflow({quick: {name: NAME}, slow: {name: NAME}}, {on: ['pull_request', 'workflow_dispatch']})
      const train = await startChecksTrain({app: true, ci, gate})
      await train.queue('a').finishOwn(jobs(own)).tick()
      train.run('a').finish(jobs(usual))
      await train.tick()
      expect(train.landed()).toEqual(landed)
    })
  })

  test('heads whose CI never ran excuse nothing', async () => {
    const train = await startDraftTrain()
    await train.queue('a').finishOwn('startup_failure').tick()
    train.run('a').finish(jobs({test: 'skipped', ok: 'success'}))
    await train.tick()
    expect(codesOf(train)).toEqual(['check-skipped'])
  })

  test.each(['ok', 'ci.yml'])('a change that the filter starts nothing for lands at once (%s)', async checks => {
    const train = await startDraftTrain({
      gate: {checks, artifacts: 'junit'},
      ci: summaryCi({on: {pull_request: {paths: ['src/**']}}})
    })
    await train.queue('docs').tick()
    expect([train.landed(), train.gateRuns()]).toEqual([['docs'], []])
  })

  test.each(['**/*.jsx?', 'src/ba+d.js', 's**.js'])(
    "the filter %s is read as GitHub's, not as a policy's glob",
    async glob => {
      const train = await startDraftTrain({ci: summaryCi({on: {pull_request: {paths: [glob]}}})})
      train.repo.workflow('ci.yml').state = 'disabled_manually'
      train.open('bad', {files: {'src/bad.js': ''}})
      await train.queue('bad').play(undefined, 2)
      expect(finished(train)).toEqual([])
    }
  )

  test('a named workflow that runs only for another base is an error', async () => {
    const train = await startDraftTrain({
      gate: {checks: 'ci.yml'},
      ci: summaryCi({on: {pull_request: {branches: ['other']}}})
    })
    expect((await train.queue('a').only('build-train')).log).toContain('::error::[workflow-no-trigger]')
  })

  test('a workflow that should start and does not is never excused', async () => {
    const train = await startDraftTrain({ci: summaryCi({on: {pull_request: {paths: ['src/**']}}})})
    train.repo.workflow('ci.yml').state = 'disabled_manually'
    train.open('a', inSrc('a'))
    await train.queue('a').tick()
    await train.pass(11)
    expect([train.landed(), codesOf(train)]).toEqual([[], ['ci-silent']])
  })

  describe.each([[{}], [{branches: ['main']}]])('a control runs what failed, under the filter %j', filter => {
    async function start() {
      const train = await startDraftTrain({ci: summaryCi({on: {pull_request: {paths: ['src/**'], ...filter}}})})
      for (const path of ['src/old.js', 'one.md', 'two.md']) train.repo.commit('main', {[path]: 'x'})
      for (const name of ['bad', 'b']) train.open(name, inSrc(name))
      return train.queue('bad').finishOwn()
    }

    test('so a culprit is ejected', async () => {
      const train = await start()
      await train.play(playRuns(train, isBad), 9)
      expect(train.outcomes('bad')).toEqual(['culprit'])
      expect(train.comments('bad').at(-1)).toContain('Without it, `ci` passed')
      expect(train.drafts()).toEqual([])
      train.expectNothingLeftOver()
    })

    test('so a red base ejects nobody', async () => {
      const train = await start()
      await train.play(
        playRuns(train, () => true),
        12
      )
      expect(train.outcomes('bad')).toEqual([])
      expect((await train.tick()).result.hold.code).toBe('base-red')
    })
  })

  test.each([
    ['skipped', ['a'], []],
    ['success', [], ['check-skipped']]
  ])('a workflow gate can opt in: the job of the head was %s', async (own, landed, codes) => {
    const ci = workflow({test: {}, deploy: {}}, {on: ['pull_request', 'workflow_dispatch']})
    const train = await startChecksTrain({ci, gate: {workflow: 'ci.yml', skips: 'as-on-pull-requests'}})
    await train
      .queue('a')
      .finishOwn(jobs({test: 'success', deploy: own}))
      .tick()
    train.run('a').finish(jobs({test: 'success', deploy: 'skipped'}))
    await train.tick()
    expect([train.landed(), codesOf(train)]).toEqual([landed, codes])
  })
})
