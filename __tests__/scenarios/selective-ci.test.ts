// CI that chooses what to run from a diff.
import {describe, expect, test} from '@jest/globals'
import {waiting} from '../dependencies/support.js'
import {report, startTrain, WITH_RECORDS, workflow} from '../support/train.js'

const ON = {on: {workflow_dispatch: {inputs: {'base-sha': {required: false}}}}}
const start = ({jobs = {test: {}}, files = {}, ...options} = {}) =>
  startTrain({files: {'.github/workflows/ci.yml': workflow(jobs, ON), ...files}, ...options})

const step = (conclusion, name = 'test') => ({
  name,
  conclusion: conclusion === 'failure' ? conclusion : 'success',
  steps: [{name: 'Run tests', conclusion}]
})
const tests = (failed, passed = [], name = 'test') => ({
  name,
  conclusion: failed.length > 0 ? 'failure' : 'success',
  artifacts: {[`junit-${name}`]: {'report.xml': report(failed, passed)}}
})
const NOTHING = {name: 'test'}

/** Ticks until nothing runs or moves. `ci` gives a run's jobs, from its files and its diff. */
async function play(train, ci, since = 'base-sha') {
  const {repo} = train
  const events = []
  for (let ticks = 0; ticks < 40; ticks++) {
    for (const run of train.gateRuns('active')) {
      const from = since === 'HEAD^' ? (repo.log(run.sha)[0].parents[0] ?? run.sha) : run.inputs['base-sha']
      const file = path => repo.file(path, run.sha)
      const changed = path => file(path) !== repo.file(path, from)
      run.finish({jobs: [ci({run, file, changed, has: name => file(`${name}.txt`) !== undefined})].flat()})
    }
    const {outputs, result} = await train.tick()
    events.push(...result.events)
    if (outputs['next-tick'] !== 'true' && train.running().length === 0) return events
  }
  throw new Error('The train is still moving.')
}
const typesIn = events => events.map(({type}) => type)

describe('the shape of a test merge', () => {
  const policies = ['merge', 'squash', 'rebase'].flatMap(method =>
    ['each', 'batch'].map(verify => ({'merge-method': method, verify}))
  )
  test.each(policies)('a change cannot hide behind a later commit: %j', async policy => {
    const train = await start({policy})
    train.open('bad').commit({'notes.md': 'More.\n'})
    train.queue('bad', 'docs')
    await play(
      train,
      ({changed, has}) => step(!changed('bad.txt') ? 'skipped' : has('bad') ? 'failure' : 'success'),
      'HEAD^'
    )
    expect([train.landed(), train.outcomes('bad')]).toEqual([['docs'], ['culprit']])
    train.expectNothingLeftOver()
  })

  test('has the base as first parent and no text of a pull request, and does not land', async () => {
    const train = (await start({policy: {'merge-method': 'squash', 'land-via': 'api'}})).queue('a', 'b')
    const base = train.repo.sha()
    await train.tick()
    const {sha, inputs} = train.run('a+b')
    const [{parents, message}] = train.repo.log(sha)
    expect([parents[0], inputs['base-sha'], train.repo.tree(parents[1])]).toEqual([base, base, train.repo.tree(sha)])
    expect(message).not.toMatch(/Add|#/)
    await train.drain()
    expect([train.gateRuns().length, train.repo.log().map(commit => commit.parents.length)]).toEqual([2, [1, 1, 0]])
  })

  test('is not given to a gate with reuse: false, whose base-sha is the base all the same', async () => {
    const train = (await start({policy: {reuse: false, 'land-via': 'push'}})).queue('a', 'b')
    const base = train.repo.sha()
    await train.tick()
    const {sha, inputs} = train.run('a+b')
    await train.drain()
    expect([train.repo.sha(), inputs['base-sha']]).toEqual([sha, base])
  })

  test('is rebuilt by the commands in an ejection', async () => {
    const train = (await start({gate: WITH_RECORDS})).queue('a', 'bad')
    const base = train.repo.sha()
    await train.drain(names => (names.includes('bad') ? ['x'] : []))
    expect(train.comments('bad').at(-1)).toContain(`git commit-tree -p ${base} -p HEAD`)
  })
})

describe('a green that did not run what failed', () => {
  const skippedTest = {
    name: 'test',
    artifacts: {'junit-test': {'report.xml': report([]).replace('</', '<testcase name="x"><skipped/></testcase></')}}
  }
  test.each([
    ['step', {}, [step('failure')], [step('skipped')]],
    ['test', WITH_RECORDS, [tests(['x'])], [skippedTest]],
    [
      'job',
      {...WITH_RECORDS, 'may-skip': ['test']},
      [tests(['x']), tests([], [], 'other')],
      [{name: 'test', conclusion: 'skipped'}, tests([], [], 'other')]
    ]
  ])('acquits nobody, and marks no flake: a skipped %s', async (kind, gate, red, green) => {
    const train = (await start({gate, jobs: kind === 'job' ? {test: {}, other: {}} : {test: {}}})).queue('bad')
    let runs = 0
    const passing = red.map(job => (job.artifacts ? tests([], ['x'], job.name) : step('success')))
    const events = await play(train, ({has}) => (!has('bad') ? passing : runs++ === 0 ? red : green))
    expect([train.landed(), train.outcomes('bad')]).toEqual([[], ['incomplete']])
    expect(typesIn(events)).not.toContain('flake')
  })

  test.each([
    ['lists it', ['x'], ['a']],
    ['never lists it', [], ['a', 'b']]
  ])('a test that is absent from a rerun, where a green %s', async (_, listed, landed) => {
    const train = (await start({gate: WITH_RECORDS})).queue('a')
    await play(train, () => tests([], listed))
    let runs = 0
    await play(train.queue('b'), ({has}) => (has('b') ? tests(runs++ === 0 ? ['x'] : []) : tests([], listed)))
    expect(train.landed()).toEqual(landed)
  })

  test('acquits nobody after a push that leaves the content as it was', async () => {
    const train = (await start({policy: {readmit: true}})).queue('bad')
    await train.tick()
    train.run('bad').finish({jobs: [step('failure')]})
    await train.tick()
    train.pulls.bad.commit({}, {as: 'writer'})
    await train.tick()
    await play(train, ({has}) => step(has('bad') ? 'skipped' : 'success'))
    expect([train.landed(), train.outcomes('bad')]).toEqual([[], ['incomplete']])
  })

  test('is void once the same content fails it, even with the same diff', async () => {
    const train = (await start()).queue('a', 'b', 'c')
    await train.tick()
    train.run('a+b').finish({jobs: [step('skipped')]})
    for (let reds = 0; reds < 2; reds++) {
      train.run('a+b+c').finish({jobs: [step('failure')]})
      await train.tick()
    }
    train.run('a+b').finish({jobs: [step('failure')]})
    await train.tick()
    await play(train, ({has}) => step(has('b') ? 'failure' : 'success'))
    expect(train.outcomes('b')).toEqual(['culprit'])
  })

  test('a step that runs only on a failure need not run again', async () => {
    const steps = [
      {name: 'Try', run: 'true', id: 'try'},
      {name: 'Run tests', if: "steps.try.outcome == 'failure'", run: 'false'}
    ]
    const train = (await start({jobs: {test: {steps}}})).queue('a')
    let runs = 0
    await play(train, ({has}) => step(has('a') && runs++ === 0 ? 'failure' : 'skipped'))
    expect(train.landed()).toEqual(['a'])
  })

  test.each([
    ['passes it', 'each', ['x'], {}, ['b', 'a']],
    ['removes it', 'each', [], {'x.test.js': "test('ok')\n"}, ['b', 'a']],
    ['only leaves it out', 'each', [], {}, ['b']],
    ['only leaves it out', 'batch', [], {}, ['b']]
  ])('an entry behind a red one %s, with verify: %s', async (_, verify, passed, files, landed) => {
    const name = 'suite › adds up'
    const listed = passed.length > 0 ? [name] : []
    const train = await start({
      gate: WITH_RECORDS,
      policy: {verify},
      files: {'x.test.js': "test('ok')\ntest('adds up')\n"}
    })
    train.open('a')
    train.open('b', {files: {'b.txt': 'b\n', ...files}})
    await train.queue('a').tick()
    await train.queue('b').tick()
    await play(train, ({has}) => (has('b') ? tests([], listed) : has('a') ? tests([name]) : tests([], [name])))
    expect(train.landed()).toEqual(landed)
  })

  test('a rerun gets the same diff after the entry ahead has landed', async () => {
    const train = (await start({gate: {...WITH_RECORDS}})).queue('a', 'b')
    const base = train.repo.sha()
    await train.tick()
    train.finish('a')
    await train.tick()
    // A report that vetoes a green job is rerun by a fresh dispatch.
    train.run('a+b').finish({jobs: [{...tests(['x']), conclusion: 'success'}]})
    await train.tick()
    const rerun = train.run('a+b')
    expect([train.landed(), rerun.inputs['base-sha'], train.repo.log(rerun.sha)[0].parents[0]]).toEqual([
      ['a'],
      base,
      base
    ])
  })
})

describe('a base that moves during blame', () => {
  const push = train => train.repo.commit('main', {'notes.md': 'More.\n'}, {as: 'admin'})

  test('does not hide a failure that the files of a landed entry selected', async () => {
    const train = (await start({gate: WITH_RECORDS})).queue('a', 'bad')
    await train.tick()
    train.run('a').finish({jobs: [tests([], ['x'])]})
    train.run('a+bad').finish({jobs: [tests(['x'])]})
    await train.tick()
    push(train)
    await train.tick()
    await play(train, ({changed, has}) =>
      !changed('a.txt') ? tests([]) : has('bad') ? tests(['x']) : tests([], ['x'])
    )
    expect([train.landed(), train.outcomes('bad')]).toEqual([['a'], ['culprit']])
  })

  test.each([
    ['lacks the test', tests([])],
    ['leaves no report', NOTHING]
  ])('is followed by a revert at once, if the last control %s', async (_, control) => {
    const train = (await start({gate: WITH_RECORDS})).queue('bad')
    const round = () => {
      for (const run of train.gateRuns('active'))
        run.finish({jobs: [train.contents(run.sha) === 'bad' ? tests(['x']) : control]})
      return train.tick()
    }
    await train.tick()
    await round()
    await round()
    push(train)
    await train.tick()
    await round()
    await round()
    expect(train.outcomes('bad')).toEqual(['culprit'])
  })
})

describe("a green whose diff lacks a change to today's base", () => {
  const ci = ({changed, file}) =>
    step(!changed('lib.js') ? 'skipped' : file('lib.js') === 'broken' ? 'failure' : 'success')

  test.each([{}, {verify: 'batch'}, {'land-via': 'push'}, {'land-via': 'push', reuse: false}])(
    'does not land an entry that undoes the fix ahead of it: %j',
    async policy => {
      const train = await start({policy, files: {'lib.js': 'broken'}})
      train.open('fix', {files: {'fix.txt': '', 'lib.js': 'mended'}})
      train.open('undo', {base: 'fix', files: {'undo.txt': '', 'lib.js': 'broken'}})
      await train.queue('fix').tick()
      await train.queue('undo').tick()
      await play(train, ci)
      expect([train.landed(), train.outcomes('undo')]).toEqual([['fix'], ['culprit']])
    }
  )

  test('a run of the base alone does not land a return to that base', async () => {
    const train = await start({files: {'lib.js': 'broken'}})
    await play(train.queue('bad'), ({has}) => step(has('bad') ? 'failure' : 'success'))
    expect(train.gateRuns().map(run => run.sha)).toContain(train.repo.sha())
    train.repo.commit('main', {'lib.js': 'mended'}, {as: 'admin'})
    train.open('undo', {files: {'lib.js': 'broken'}})
    await play(train.queue('undo'), ci)
    expect(train.outcomes('undo')).toEqual(['culprit'])
  })
})

describe('a control that does not run what failed', () => {
  /** `x` is affected by the files of `a` and `b`. With nothing affected there is no report. */
  const affected = outcome => diff => {
    const isAffected = diff.changed('a.txt') || diff.changed('b.txt')
    return isAffected ? outcome(diff) : diff.changed('good.txt') ? tests([]) : NOTHING
  }

  test.each([{}, {order: 'strict'}, {verify: 'batch'}, {reruns: 0}, {'max-prefixes': 1}, {reuse: false}])(
    'is run again as a revert: %j',
    async policy => {
      const train = (await start({gate: WITH_RECORDS, policy})).queue('a', 'good')
      await play(
        train,
        affected(({has}) => (has('a') ? tests(['x']) : tests([], ['x'])))
      )
      expect([train.landed(), train.outcomes('a')]).toEqual([['good'], ['culprit']])
      const revert = train.gateRuns().findLast(run => train.contents(run.inputs['base-sha']).startsWith('a'))
      // Unless the order is strict, `good` may have landed past the suspect by then.
      expect([train.contents(revert.sha), train.repo.log(revert.sha)[0].parents]).toEqual([
        train.contents(revert.inputs['base-sha']) === 'a' ? 'base' : 'good',
        [revert.inputs['base-sha']]
      ])
      expect(train.comments('a').at(-1)).toContain(`/runs/${revert.id}/attempts/1).\n`)
      expect(train.comments('a').at(-1)).not.toContain('did not run')
    }
  )

  test('a revert that fails too shows the base to be red, until the suspect leaves', async () => {
    const train = (await start({gate: WITH_RECORDS})).queue('a')
    const ci = affected(() => tests(['x']))
    await play(train, ci)
    expect([train.outcomes('a'), train.comments('a').at(-1)]).toEqual([[], expect.stringContaining('The base fails')])
    train.pulls.a.unlabel('merge-train')
    await play(train.queue('good'), ci)
    expect(train.landed()).toEqual(['good'])
  })

  test.each([
    ['lacks the test', tests([])],
    ['leaves no report', NOTHING],
    ['fails on something else', tests(['revert-not-allowed'])]
  ])('if the revert %s, green jobs count and the ejection says so', async (_, reverted) => {
    const train = (await start({gate: WITH_RECORDS})).queue('a')
    await play(
      train,
      affected(({has}) => (has('a') ? tests(['x']) : reverted))
    )
    expect([train.outcomes('a'), train.comments('a').at(-1)]).toEqual([
      ['culprit'],
      expect.stringContaining('did not run what failed')
    ])
  })

  test('an outage in a test that only a landed entry selected ejects nobody', async () => {
    const train = (await start()).queue('a', 'b')
    await train.tick()
    train.run('a').finish({jobs: [step('success')]})
    await train.tick()
    train.run('a+b').finish({jobs: [step('failure')]})
    await train.queue('c').tick()
    await play(train, ({changed}) => step(changed('a.txt') ? 'failure' : 'skipped'))
    expect(train.outcomes('b')).toEqual([])
  })

  test('a control that keeps giving no result is backed off', async () => {
    const train = (await start()).queue('a')
    await play(train, ({has}) => (has('a') ? step('failure') : {name: 'test', conclusion: 'cancelled'}))
    expect([train.outcomes('a'), train.gateRuns().filter(run => train.contents(run.sha) === 'base').length]).toEqual([
      [],
      3
    ])
  })

  test('two entries that fail such a test are held until a run passes it, and the others go on', async () => {
    const train = (await start({gate: WITH_RECORDS})).queue('a', 'b', 'good')
    const ci = diff => (diff.has('a') || diff.has('b') ? tests(['x']) : tests([], diff.changed('c.txt') ? ['x'] : []))
    await play(train, ci)
    expect([train.landed(), await waiting(train)]).toEqual([['good'], {a: 'test-undecided', b: 'test-undecided'}])
    await play(train.queue('c'), ci)
    expect([train.landed(), train.outcomes('a'), train.outcomes('b')]).toEqual([
      ['good', 'c'],
      ['culprit'],
      ['culprit']
    ])
  })
})

describe('a workflow with a summary job', () => {
  const jobs = {test: {}, 'all-green': {needs: ['test'], if: 'always()'}}
  const summary = (conclusion, outcome = conclusion) => ({
    name: 'all-green',
    conclusion,
    steps: [{name: 'Check the jobs', conclusion: outcome}]
  })

  test('a control that passes only the summary has not run what failed', async () => {
    const train = (await start({jobs})).queue('a')
    await play(train, ({changed}) =>
      changed('a.txt') ? [step('failure'), summary('failure')] : [step('skipped'), summary('success')]
    )
    expect([train.outcomes('a'), train.comments('a').at(-1)]).toEqual([[], expect.stringContaining('The base fails')])
  })

  test("a flake is cleared though the summary's step is skipped", async () => {
    const train = (await start({jobs})).queue('a')
    let runs = 0
    await play(train, ({has}) =>
      has('a') && runs++ === 0
        ? [step('failure'), summary('failure')]
        : [step('success'), summary('success', 'skipped')]
    )
    expect(train.landed()).toEqual(['a'])
  })
})

describe('a step that fails once and is then skipped', () => {
  const cacheMiss = "steps.cache.outputs.cache-hit != 'true'"
  const guarded = condition => ({name: 'Run tests', if: condition, run: 'true'})
  const next = {name: 'Next', run: 'true'}
  test.each([
    ['fills a cache for a later step', {test: {steps: [guarded(cacheMiss), next]}}, ['a']],
    ['is the last one, behind a cache', {test: {steps: [next, guarded(cacheMiss)]}}, []],
    ['runs on success or failure', {test: {steps: [guarded('(success() || failure()) && env.CHANGED')]}}, []],
    ['shares its name with a retry in another job', {test: {}, e2e: {steps: [next, guarded('failure()')]}}, []]
  ])('and %s', async (_, jobs, landed) => {
    const train = (await start({jobs})).queue('a')
    const others = jobs.e2e ? [{name: 'e2e'}] : []
    let runs = 0
    await play(train, ({has}) => [step(has('a') && runs++ === 0 ? 'failure' : 'skipped'), ...others])
    expect(train.landed()).toEqual(landed)
  })

  test('is not forgotten when a run in between fails on another step', async () => {
    const train = (await start()).queue('bad')
    const reds = [
      step('failure'),
      {name: 'test', conclusion: 'failure', steps: [{name: 'Install', conclusion: 'failure'}]}
    ]
    const green = {name: 'test', steps: [{name: 'Install', conclusion: 'success'}, ...step('skipped').steps]}
    await play(train, ({has}) => (has('bad') ? (reds.shift() ?? green) : step('success')))
    expect(train.landed()).toEqual([])
  })
})

describe('an undecided test', () => {
  test('is not decided by another gate that passes it', async () => {
    const gates = {test: {workflow: 'ci.yml', ...WITH_RECORDS}, other: {workflow: 'other.yml', ...WITH_RECORDS}}
    const train = await start({policy: {gates}, files: {'.github/workflows/other.yml': workflow({test: {}}, ON)}})
    await play(train.queue('a', 'b'), ({run, has}) => {
      if (run.workflow.includes('other')) return tests([], has('a') || has('b') ? ['x'] : [])
      return tests(has('a') || has('b') ? ['x'] : [])
    })
    expect(await waiting(train)).toEqual({a: 'test-undecided', b: 'test-undecided'})
  })
})
