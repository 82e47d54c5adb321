import {describe, expect, test} from '@jest/globals'
import {endRun} from '../../sandbox/core/runs.js'
import {declaredBy} from '../../src/github/dependencies/linked-pulls.js'
import {junit, startTrain, WITH_RECORDS, workflow} from '../support/train.js'
import {dashboard, dryRun, told, waiting} from './support.js'

describe('a description', () => {
  const read = (body: string) => {
    const {refs, flaws} = declaredBy({body, url: 'https://host.test/acme/app/pull/1'}, 'acme/app')
    return [...refs.map(({repository, number}) => `${repository}#${number}`), ...flaws.map(flaw => `? ${flaw}`)]
  }

  test.each([
    ['Depends-On: #12', ['acme/app#12']],
    ['Text.\r\n\r\nDEPENDS-ON: Acme/Lib#3, #4 and #4.\r\n', ['acme/lib#3', 'acme/app#4']],
    ['depends-on:https://host.test/acme/lib/pull/7/files#diff-1', ['acme/lib#7']],
    ['- [x] **Depends on:** [the fix](https://host.test/acme/app/pull/2) (merge first)', ['acme/app#2']],
    ['Depends-On:\n- #2\n- acme/lib#3\n\n- #9', ['acme/app#2', 'acme/lib#3']],
    ['Depends-On: none\nDepends-On: <!-- #1 -->\nDepends on: the weather', []],
    ['```\nDepends-On: #1\n```\n> Depends-On: #2\n\n    Depends-On: #3\nIt Depends-On: #4', []],
    ['Depends-On: 12', ['? 12']],
    ['Depends-On: #1, lib#2', ['acme/app#1', '? lib#2']],
    ['Depends-On: https://other.test/acme/app/pull/2', ['? https://other.test/acme/app/pull/2']]
  ])('%j declares %j', (body, expected) => expect(read(body)).toEqual(expected))

  test.each([
    'Restyle the `<code>` element.',
    'Restyle the <code> element, and <code>this</code>.',
    'Add the <pre-commit> hook.',
    'Strip `<!--` from titles.',
    'Strip <!-- from titles.',
    '```html\n<pre><!--\n```',
    '    ```',
    '- ```\n  never closed',
    '<pre>\nnever closed',
    '```\nnever closed',
    '~~~~log\nclosed with too few\n~~~',
    '<!-- never closed',
    '<div><!--\n\nDepends-On: #2\n\n-->',
    '<details><summary>More</summary>',
    `${'- '.repeat(60)}deep`
  ])('%j hides no later Depends-On', markup => {
    for (const lineEnd of ['\n', '\r\n'])
      expect(read(`${markup}\n\nDepends-On: #1`.replaceAll('\n', lineEnd))).toEqual(['acme/app#1'])
  })

  test.each([
    '## Depends-On: #1',
    '### Depends-On:\n\n#1',
    'Depends-On:\n\n1. [ ] #1',
    '- a\n  - b\n    - [X] ***Depends-On:*** `#1`',
    '_Depends-On: #1_',
    '> quoted\n- Depends-On: #1',
    '> quoted\n> Depends-On: #2\nDepends-On: #1',
    '> [!IMPORTANT]\n> Depends-On: #1',
    '| a | b |\n| - | - |\n| x | Depends-On: #1 |',
    '| a | b |\n| - | - |\n| Depends-On: | #1 |',
    '<details><summary>More</summary>Depends-On: #1</details>',
    'Text<br><b>Depends-On:</b>&nbsp;<code>#1</code>',
    '<p>Depends-On: <a href="https://host.test/acme/app/pull/1">#7</a></p>',
    'Depends-On: [#7][fix]\n\n[fix]: https://host.test/acme/app/pull/1',
    '[Depends-On: #1](https://example.test)',
    '<!-- a --->Depends\\-On: \\#1'
  ])('%j is read', body => expect(read(body)).toEqual(['acme/app#1']))

  test.each([
    '`Depends-On: #1`',
    '<code>Depends-On: #1</code>',
    '<pre>\n\nDepends-On: #1\n</pre>',
    '<blockquote>\n\nDepends-On: #1\n\n</blockquote>',
    '<!--\n\nDepends-On: #1\n\n-->',
    '~~Depends-On: #1~~',
    '> ```\n> Depends-On: #1',
    '- ```\n  Depends-On: #1\n  ````',
    'Depends-On:\n\n- [ ] Tests added, as in #1'
  ])('%j is not read', body => expect(read(body)).toEqual([]))
})

async function pair(options = {}, ofB = {}) {
  const train = await startTrain(options)
  train.open('a')
  train.open('b', {body: 'Depends-On: #1', ...ofB})
  return train
}

test('a dependant lands after what it needs, whoever was asked for first', async () => {
  const train = (await pair()).queue('b')
  expect(await waiting(train)).toEqual({b: 'dependency-waiting'})
  train.queue('a')
  const planned = await dryRun(train)
  expect(planned).toMatchObject({changed: false, log: expect.stringContaining('#1 + #2')})
  await train.tick()
  expect(train.running()).toEqual(['a', 'a+b'])
  expect(told(train, 'b')).toContain('It lands only after #1.')
  expect(dashboard(train)).toContain('It lands only after #1.')
  await train.drain()
  expect(train.landed()).toEqual(['a', 'b'])
})

test('a dependency that was merged by hand is met, and one that was closed holds', async () => {
  const train = await pair()
  train.open('c').close()
  train.open('d', {body: 'Depends-On: #3'})
  train.pulls.a.merge()
  await train.queue('b', 'd').drain()
  expect(train.landed()).toEqual(['a', 'b'])
  expect(await waiting(train)).toEqual({d: 'dependency-closed'})
})

test('a dependency that was merged into another pull request lands only with that one', async () => {
  const train = await startTrain()
  train.open('a')
  train.open('inner', {base: 'a'}).merge()
  train.open('b', {body: 'Depends-On: #2'})
  expect(await waiting(train.queue('b'))).toEqual({b: 'dependency-waiting'})
  await train.queue('a').drain()
  expect(train.contents('main')).toBe('a+inner+b')
})

describe('a dependency that was merged into the branch of another pull request', () => {
  async function carried() {
    const train = await startTrain()
    train.open('a')
    train.open('middle', {base: 'a'})
    train.open('inner', {base: 'middle'})
    train.open('b', {body: 'Depends-On: #3'})
    return train.queue('b')
  }
  const mergeInTurn = (train, ...names: string[]) => {
    for (const name of names) {
      train.github.clock.advance(60_000)
      train.pulls[name].merge()
    }
  }

  test('is followed down the stack', async () => {
    const train = await carried()
    mergeInTurn(train, 'inner', 'middle')
    expect(await waiting(train)).toEqual({b: 'dependency-waiting'})
    await train.queue('a').drain()
    expect(train.contents('main')).toBe('a+middle+inner+b')
  })

  test.each([
    ['is closed', train => (mergeInTurn(train, 'inner'), train.pulls.middle.close())],
    ['was merged before it', train => mergeInTurn(train, 'middle', 'a', 'inner')]
  ])('is not met if that one %s', async (_, happen) => {
    const train = await carried()
    happen(train)
    expect(await waiting(train)).toEqual({b: 'dependency-astray'})
    expect(told(train, 'b')).toContain('#3, which was merged into `middle`')
  })
})

test('a dependency that was merged into a branch with no pull request of its own is met', async () => {
  const train = await startTrain()
  train.repo.push('release', 'main')
  train.open('a', {base: 'release'}).merge()
  train.open('b', {body: 'Depends-On: #1'})
  await train.queue('b').drain()
  expect(train.contents('main')).toBe('b')
})

test('commits that a dependant shares with what it needs belong to that, whichever is older', async () => {
  const train = await startTrain()
  train.repo.commit('part', {'part.txt': 'part\n'})
  train.repo.push('whole', 'part')
  train.open('whole', {body: 'Depends-On: #2'})
  train.open('part', {files: {'review.md': 'as asked\n'}})
  await train.queue('whole', 'part').drain()
  expect(train.landed()).toEqual(['part', 'whole'])
})

test.each([[['a', 'b', 'c']], [['a']]])('a cycle is refused by its chain, with %j asked for', async names => {
  const train = await startTrain()
  train.open('a', {body: 'Depends-On: #2'})
  train.open('b', {body: 'Depends-On: #3'})
  train.open('c', {body: 'Depends-On: #1'})
  await train.queue(...names, 'free').drain()
  expect(names.map(name => train.outcomes(name))).toEqual(names.map(() => ['dependency-cycle']))
  expect(told(train, 'a')).toContain('#1 → #2 → #3 → #1')
  expect(train.landed()).toEqual(['free'])
})

test('an unknown pull request is refused by name', async () => {
  const train = await startTrain()
  train.open('a', {body: 'Depends-On: #99'})
  await train.queue('a').drain()
  expect(train.outcomes('a')).toEqual(['dependency-unknown'])
  expect(told(train, 'a')).toContain('#1 → #99')
})

test('when its dependency is ejected or changes, a dependant is held with that reason and follows later', async () => {
  const train = (await pair({gate: WITH_RECORDS})).queue('a', 'b')
  await train.drain(names => (names.includes('a') ? ['totals'] : []))
  expect([train.outcomes('a'), train.outcomes('b')]).toEqual([['culprit'], []])
  expect(told(train, 'b')).toContain('#1, which was ejected for failing a gate')

  train.pulls.a.commit({'fix.md': 'fixed\n'})
  await train.queue('a').tick()
  train.pulls.a.commit({'more.md': 'more\n'})
  expect(await waiting(train)).toEqual({b: 'dependency-left'})
  expect(told(train, 'b')).toContain('#1, which has changed since it was asked for')

  await train.queue('a').drain()
  expect(train.landed()).toEqual(['a', 'b'])
})

describe('a description that is edited after the request', () => {
  const byReader = async (options = {}) => {
    const train = await startTrain(options)
    train.open('a')
    train.open('b', {body: 'Depends-On: #1'})
    train.pulls.b.model.author = train.github.hub.account('reader')
    return train.queue('b')
  }

  test.each([true, false])('by no writer cannot drop a dependency (seen before: %s)', async isSeen => {
    const train = await byReader()
    if (isSeen) await train.tick()
    train.pulls.b.edit({body: 'Nothing.'}, {as: 'reader'})
    await train.drain()
    expect(train.outcomes('b')).toEqual(['dependencies-changed'])
    expect(train.landed()).toEqual([])
  })

  test('by no writer may change its prose', async () => {
    const train = await byReader()
    await train.tick()
    train.pulls.b.edit({body: 'Better words.\n\ndepends-on: acme/app#1'}, {as: 'reader'})
    await train.queue('a').drain()
    expect(train.landed()).toEqual(['a', 'b'])
  })

  test('by no writer cannot put another entry out with a cycle', async () => {
    const train = await pair()
    train.pulls.a.model.author = train.github.hub.account('reader')
    await train.queue('a', 'b').tick()
    train.pulls.a.edit({body: 'Depends-On: #2'}, {as: 'reader'})
    await train.drain()
    expect([train.outcomes('a'), train.outcomes('b')]).toEqual([['dependencies-changed'], []])
  })

  test('by a writer counts, even at the moment of landing', async () => {
    const train = (await pair({}, {body: ''})).queue('b')
    await train.tick()
    train.finish('b')
    const job = train.startTick()
    await train.step(job, 'verdict')
    train.github.intercept(/query Pulls/, {before: () => train.pulls.b.edit({body: 'Depends-On: #1'})})
    expect((await train.step(job, 'land')).outputs.landed).toBe('')
    job.run.finish()
    expect(await waiting(train)).toEqual({b: 'dependency-waiting'})
  })
})

describe('behind a declared fixer', () => {
  const ends = (train, sha: string, ...failed: string[]) => {
    const run = train.repo
      .runs({workflow: 'ci.yml', status: 'queued'})
      .find(each => each.sha === sha || each.model.headSha === sha)
    const conclusion = failed.length > 0 ? 'failure' : 'success'
    run.finish({jobs: [{name: 'test', conclusion, artifacts: {junit: {'report.xml': junit(...failed)}}}]})
  }

  async function redBase(policy: object = {'ride-behind-fixer': '2h'}) {
    const ci = workflow({test: {}}, {on: {workflow_dispatch: null, pull_request: null, push: {branches: ['main']}}})
    const train = await startTrain({gate: WITH_RECORDS, policy, files: {'.github/workflows/ci.yml': ci}})
    train.repo.commit('main', {'broken.md': 'x\n'})
    ends(train, train.repo.sha(), 'clock')
    train.repo.protect('main', {requiredChecks: ['test']})
    ends(train, train.open('rider').headSha, 'clock')
    ends(train, train.open('worse').headSha, 'clock', 'totals')
    ends(train, train.open('fix').headSha)
    train.queue('rider', 'worse').pulls.fix.comment('/train add --fixes-base')
    return train
  }

  test('rides one whose checks fail only as the base does, and lands where the rules let the token', async () => {
    const train = await redBase()
    const permissions = {actions: 'write', checks: 'read', contents: 'write', issues: 'write'}
    const token = train.github.appToken('lander', {
      bypass: true,
      permissions: {...permissions, 'pull-requests': 'write', statuses: 'write'}
    })
    expect(await waiting(train, {token})).toEqual({worse: 'checks-failed'})
    expect(train.running()).toEqual(['fix', 'rider+fix'])
    expect(train.pulls.rider.comments()[0].body).toContain('rides behind the fixer #3')
    train.finish('fix')
    await train.tick({token})
    train.finish('rider+fix')
    await train.tick({token})
    expect(train.landed()).toEqual(['fix', 'rider'])
  })

  test("the fixer lands even if a rider's own run cannot be read", async () => {
    const train = await redBase()
    const permissions = {actions: 'write', checks: 'read', contents: 'write', issues: 'write'}
    const token = train.github.appToken('lander', {
      permissions: {...permissions, 'pull-requests': 'write', statuses: 'write'}
    })
    train.github.intercept(({query}) => query.head_sha === train.pulls.rider.headSha, {fail: 502, times: Infinity})
    expect(await waiting(train, {token})).toEqual({rider: 'checks-failed', worse: 'checks-failed'})
    train.finish('fix')
    await train.tick({token})
    expect(train.landed()).toEqual(['fix'])
  })

  test('the train runs the base if no push has, and the fixer waits for that run', async () => {
    const ci = workflow({test: {}}, {on: {workflow_dispatch: null, pull_request: null}})
    const policy = {'ride-behind-fixer': '2h'}
    const train = await startTrain({gate: WITH_RECORDS, policy, files: {'.github/workflows/ci.yml': ci}})
    train.repo.protect('main', {requiredChecks: ['test']})
    ends(train, train.open('rider').headSha, 'clock')
    ends(train, train.open('fix').headSha)
    train.queue('rider').pulls.fix.comment('/train add --fixes-base')
    await train.tick()
    train.finish('fix')
    await train.tick()
    expect([train.landed(), train.running()]).toEqual([[], ['base']])
    train.finish('base', 'clock')
    await train.tick()
    await train.tick()
    expect([train.landed(), train.running()]).toEqual([['fix'], ['rider+fix']])
  })

  test('is refused by GitHub where they do not', async () => {
    const train = await redBase()
    await train.drain()
    expect(train.landed()).toEqual(['fix'])
    expect(told(train, 'rider')).toContain('Required status check')
  })

  test.each([
    ['its time is up', train => train.github.clock.advance(2 * 3_600_000)],
    ['the fixer leaves', train => train.pulls.fix.unlabel('merge-train')]
  ])('waits again when %s', async (_, happen) => {
    const train = await redBase()
    await train.tick()
    happen(train)
    expect(await waiting(train)).toEqual({rider: 'checks-failed', worse: 'checks-failed'})
  })

  test('rides one whose run had not ended when the train first looked', async () => {
    const train = await redBase()
    const {headSha} = train.open('late')
    const run = train.repo.runs({workflow: 'ci.yml'}).find(each => each.model.headSha === headSha)
    run.finishJob({name: 'test', conclusion: 'failure', artifacts: {junit: {'report.xml': junit('clock')}}})
    run.startJob({name: 'lint'})
    expect(await waiting(train.queue('late'))).toMatchObject({late: 'checks-failed'})
    run.finishJob({name: 'lint'})
    endRun(run.model)
    expect(await waiting(train)).toEqual({worse: 'checks-failed'})
  })

  test('rides one whose rerun fails only as the base does', async () => {
    const train = await redBase()
    await train.tick()
    const {headSha} = train.pulls.worse
    train.repo
      .runs({workflow: 'ci.yml'})
      .find(each => each.model.headSha === headSha)
      .rerun('failed')
    ends(train, headSha, 'clock')
    expect(await waiting(train)).toEqual({})
  })

  test('nobody rides that the fixer itself needs, and neither is put out', async () => {
    const train = await redBase()
    await train.tick()
    train.pulls.fix.edit({body: 'Depends-On: #1'})
    expect(await waiting(train)).toEqual({rider: 'checks-failed', worse: 'checks-failed', fix: 'dependency-waiting'})
  })

  test('rides nobody whose reports are missing, though the same job fails on the base', async () => {
    const train = await redBase()
    for (const artifact of train.repo.model.artifacts) artifact.name = 'logs'
    expect(await waiting(train)).toEqual({rider: 'checks-failed', worse: 'checks-failed'})
  })

  test('rides nobody unless the policy says so', async () => {
    expect(await waiting(await redBase({}))).toEqual({rider: 'checks-failed', worse: 'checks-failed'})
  })
})
