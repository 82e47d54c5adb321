import {describe, expect, test} from '@jest/globals'
import {entryAt} from '../../sandbox/core/git.js'
import {PERMISSIONS, startTrain, Train, WITH_RECORDS} from '../support/train.js'
import {dashboard, dryRun, testedTrees, told, waiting} from './support.js'

const IN_FILE = {file: 'deps.lock', pattern: 'lib = {commit}'}
const SUBMODULE = {submodule: 'vendor/lib'}

/** `a` in the application depends on `up` in the library. Each repository has a train. */
async function pair(config: object = IN_FILE, {policy = {}, isPrivate = false} = {}) {
  const app = await startTrain({gate: WITH_RECORDS, policy: {upstreams: {'acme/Lib': config}, ...policy}})
  const lib = new Train(app.github, {private: isPrivate, policy: {'merge-method': 'squash'}}, 'acme/lib')
  const pinned = (commit: string) =>
    'submodule' in config ? {'vendor/lib': {submodule: commit}} : {'deps.lock': `lib = ${commit}\n`}
  const pin = (revision = 'main') =>
    'submodule' in config
      ? entryAt(app.repo.model.git, app.repo.sha(revision), 'vendor/lib').oid
      : app.repo.file('deps.lock', revision).trim().slice(6)
  app.repo.commit('main', pinned(lib.repo.sha()))
  const link = (name: string, upstream: string) => {
    const {number, headSha} = lib.open(upstream)
    app.open(name, {body: `Depends-On: acme/lib#${number}`, files: {[`${name}.txt`]: name, ...pinned(headSha)}})
    app.queue(name)
  }
  const goAhead = async (name = 'a', as = 'writer') => {
    await app.tick()
    app.pulls[name].comment(/`(\/train add --set \w+)`/.exec(told(app, name))[1], {as})
  }
  link('a', 'up')
  return {app, lib, pin, link, goAhead}
}

test.each([
  [IN_FILE, {}],
  [IN_FILE, {'merge-method': 'rebase'}],
  [SUBMODULE, {'merge-method': 'squash'}],
  [SUBMODULE, {'land-via': 'push'}]
])('%j with %j lands after its upstream, tested and pinned at the merged commit', async (config, policy) => {
  const {app, lib, pin, goAhead} = await pair(config, {policy})
  await goAhead()
  expect(await waiting(app)).toEqual({a: 'upstream-waiting'})
  expect(app.running()).toEqual([])

  await lib.queue('up').drain()
  const merged = lib.pulls.up.mergeSha
  expect(await dryRun(app)).toMatchObject({changed: false, summary: expect.stringContaining('has landed as')})
  await app.tick()
  expect(pin(app.run('a').sha)).toBe(merged)
  expect(dashboard(app)).toContain(`\`acme/lib#1\` has landed as \`${merged.slice(0, 7)}\``)
  await app.drain()
  expect([app.landed(), pin()]).toEqual([['a'], merged])
  expect(testedTrees(app)).toEqual([app.repo.tree('main')])
})

test('with order only, nothing is pinned', async () => {
  const {app, lib, pin} = await pair({'go-ahead': false})
  const {headSha} = app.pulls.a
  expect(await waiting(app)).toEqual({a: 'upstream-waiting'})
  lib.pulls.up.merge()
  await app.drain()
  expect([app.landed(), pin(), app.pulls.a.headSha]).toEqual([['a'], lib.pulls.up.headSha, headSha])
})

test.each([[IN_FILE], [SUBMODULE]])('a pin never moves back, and rivals for it do not conflict: %j', async config => {
  const {app, lib, pin, link} = await pair({...config, 'go-ahead': false})
  link('b', 'earlier')
  await lib.queue('earlier', 'up').drain()
  await app.drain()
  expect([app.landed(), pin()]).toEqual([['a', 'b'], lib.pulls.up.mergeSha])
})

describe('the go-ahead', () => {
  test('is needed even when the upstream has merged, and only a writer gives it', async () => {
    const {app, lib, goAhead} = await pair()
    lib.pulls.up.merge()
    await goAhead('a', 'reader')
    expect(await waiting(app)).toEqual({a: 'needs-go-ahead'})
    await goAhead()
    await app.drain()
    expect(app.landed()).toEqual(['a'])
  })

  test('that a fork is told to ask for names its head, so that the request stands', async () => {
    const {app, lib} = await pair({}, {policy: {forks: true}})
    lib.pulls.up.merge()
    const pull = app.open('x', {body: 'Depends-On: acme/lib#1', fork: app.repo.fork('outsider')})
    pull.comment(`/train add ${pull.headSha}`)
    await app.tick()
    pull.comment(/`(\/train add [^`]*--set \w+)`/.exec(told(app, 'x'))[1])
    await app.drain()
    expect([app.outcomes('x'), app.landed()]).toEqual([[], ['x']])
  })

  test.each([
    ['the upstream is pushed to', ({lib}) => lib.pulls.up.commit({'more.md': 'more\n'})],
    [
      'the set grows',
      ({app, lib}) => app.pulls.a.edit({body: `Depends-On: acme/lib#1, acme/lib#${lib.open('x').number}`})
    ]
  ])('lapses when %s', async (_, change) => {
    const both = await pair()
    await both.goAhead()
    change(both)
    expect(await waiting(both.app)).toEqual({a: 'needs-go-ahead'})
  })
})

describe('a preview', () => {
  const PREVIEW = {...IN_FILE, preview: true}

  test("runs once against the upstream's head, and its green lands nothing", async () => {
    const {app, lib, pin, goAhead} = await pair(PREVIEW)
    const head = lib.repo.commit('up', {'more.md': 'more\n'})
    await goAhead()
    expect(app.running()).toEqual([])
    await app.tick()
    expect(pin(app.run('a').sha)).toBe(head)
    await app.queue('other').drain()
    expect(app.landed()).toEqual(['other'])
    expect(told(app, 'a')).toMatch(/Preview against `\w{7}`, which cannot land it: test \[passed\]/)
    expect(app.gateRuns()).toHaveLength(2)
    app.expectNothingLeftOver()
  })

  test('does not count even if the merged commit is the head that it ran against', async () => {
    const {app, lib, goAhead} = await pair(PREVIEW)
    await goAhead()
    await app.drain()
    lib.repo.push('main', lib.pulls.up.headSha)
    await app.tick()
    expect([lib.pulls.up.mergeSha, app.landed(), app.running()]).toEqual([lib.pulls.up.headSha, [], ['a']])
  })

  test('that fails blames nobody', async () => {
    const {app, goAhead} = await pair(PREVIEW)
    await goAhead()
    await app.drain(() => ['totals'])
    expect([app.outcomes('a'), app.gateRuns().length]).toEqual([[], 1])
    expect(told(app, 'a')).toContain('`totals`')
  })

  test.each([
    ['are cancelled', run => run.cancel()],
    ['never start', run => run.stick()]
  ])('whose runs %s backs off, and is given up', async (_, spoil) => {
    const {app, goAhead} = await pair(PREVIEW)
    await goAhead()
    const counts = []
    for (let round = 0; round < 16; round++) {
      await app.tick()
      app.gateRuns('active').forEach(spoil)
      counts.push(app.gateRuns().length)
      app.github.clock.advance(round < 2 ? 0 : 30 * 60_000)
    }
    expect([counts[2], counts.at(-1)]).toEqual([1, 4])
  })

  test("never runs a fork's commit", async () => {
    const {app, lib} = await pair({...PREVIEW, 'go-ahead': false})
    app.pulls.a.edit({body: `Depends-On: acme/lib#${lib.open('x', {fork: lib.repo.fork('outsider')}).number}`})
    expect([await waiting(app), app.running()]).toEqual([{a: 'upstream-waiting'}, []])
  })
})

test('a failure reverts nothing and says what has landed, and asking again merges nothing twice', async () => {
  const {app, lib, pin, goAhead} = await pair()
  await goAhead()
  await lib.queue('up').drain()
  const tip = lib.repo.sha()
  await app.drain(names => (names.includes('a') ? ['totals'] : []))
  expect(app.outcomes('a')).toEqual(['culprit'])
  expect(app.comments('a').at(-1)).toContain(`not reverted:** \`acme/lib#1\` as \`${tip.slice(0, 7)}\``)
  app.pulls.a.commit({'fix.md': 'fixed\n'})
  await app.queue('a').drain()
  expect([app.landed(), pin(), lib.repo.sha()]).toEqual([['a'], tip, tip])
})

test('where the train may not push the pin, it gives the commands', async () => {
  const {app, lib} = await pair({...SUBMODULE, 'go-ahead': false})
  app.repo.protect('a', {restrictUpdates: true})
  await lib.queue('up').drain()
  await app.drain()
  expect(await waiting(app)).toEqual({a: 'needs-pin'})
  expect(told(app, 'a')).toContain(`--cacheinfo '160000,${lib.pulls.up.mergeSha},vendor/lib'`)
})

test('a pin that GitHub will not compare holds its own entry, and no other', async () => {
  const {app, lib} = await pair({...IN_FILE, 'go-ahead': false})
  lib.pulls.up.merge()
  app.github.intercept(/\/compare\//, {fail: 422, times: Infinity})
  await app.queue('b').drain()
  expect([app.landed(), await waiting(app)]).toEqual([['b'], {a: 'pin-failed'}])
})

test('a private upstream holds until the token may read it', async () => {
  const {app, lib} = await pair({'go-ahead': false}, {isPrivate: true})
  lib.pulls.up.merge()
  expect(await waiting(app)).toEqual({a: 'upstream-unreadable'})
  const token = app.github.appToken('train', {permissions: PERMISSIONS})
  expect([await waiting(app, {token}), app.running()]).toEqual([{}, ['a']])
})

test.each([
  ['dependency-closed', ({lib}) => lib.pulls.up.close()],
  ['upstream-wrong-base', ({lib}) => (lib.repo.push('old', 'main'), lib.pulls.up.retarget('old'))],
  [
    'pin-failed',
    ({app, lib}) => (
      lib.pulls.up.merge(),
      app.pulls.a.commit({'deps.lock': 'lib = main\n'}),
      app.pulls.a.comment('/train add')
    )
  ]
])('is held as %s', async (code, change) => {
  const both = await pair({...IN_FILE, 'go-ahead': false})
  change(both)
  expect(await waiting(both.app)).toEqual({a: code})
})

test.each([
  ['upstream-undeclared', 'acme/secret#1', ({app}) => app.pulls.a.edit({body: 'Depends-On: acme/secret#1'})],
  ['dependency-unknown', '#1 → `acme/lib#9`', ({app}) => app.pulls.a.edit({body: 'Depends-On: acme/lib#9'})],
  ['dependency-cycle', '#1 → `acme/lib#1` → #1', ({lib}) => lib.pulls.up.edit({body: 'Depends-On: acme/app#1'})]
])('is refused as %s', async (code, said, change) => {
  const both = await pair()
  change(both)
  await both.app.drain()
  expect(both.app.outcomes('a')).toEqual([code])
  expect(told(both.app, 'a')).toContain(said)
  expect(JSON.stringify(both.app.github.requests.map(({body}) => body?.variables?.repo))).not.toContain('secret')
})

test('a train that uses none of this asks about no other pull request', async () => {
  const train = await startTrain()
  await train.queue('a', 'b').drain()
  expect(train.github.requests.filter(({body, path}) => /Linked|compare/.test(`${body?.query} ${path}`))).toEqual([])
})

describe('the command plan', () => {
  const plan = async (app: Train) => {
    const before = app.github.requests.length
    const step = await app.only('build-train', {command: 'plan', prs: '1'}, {as: 'writer'})
    expect(app.github.requests.slice(before).filter(({write}) => write)).toEqual([])
    return step
  }

  test('gives the merge order, and the go-ahead that the train accepts', async () => {
    const {app, lib} = await pair()
    lib.open('below')
    lib.pulls.up.edit({body: 'Depends-On: #2'})
    const {summary} = await plan(app)
    expect(summary.match(/^\d\. \[`.*?`/gm)).toEqual(['1. [`acme/lib#2`', '2. [`acme/lib#1`', '3. [`acme/app#1`'])
    app.pulls.a.comment(/`(\/train add --set \w+)`/.exec(summary)[1])
    expect(await waiting(app)).toEqual({a: 'upstream-waiting'})
  })

  test('puts a stack bottom first', async () => {
    const app = await startTrain()
    app.repo.commit('low', {'low.txt': 'low'})
    app.open('top', {base: 'low'})
    app.open('low', {files: {'more.txt': 'more'}})
    expect((await plan(app)).log).toMatch(/1\. acme\/app#2[^]*2\. acme\/app#1/)
  })

  /** #1 depends on #3, which was merged into the branch of #2. */
  async function mergedIntoBranch() {
    const app = await startTrain()
    app.open('b', {body: 'Depends-On: #3'})
    app.open('a')
    app.open('inner', {base: 'a'}).merge()
    return app.queue('b')
  }

  test('lists the pull request that the train waits for, when a dependency was merged into it', async () => {
    const app = await mergedIntoBranch()
    expect((await app.tick()).result.waiting).toMatchObject([{reason: {code: 'dependency-waiting', ids: ['2']}}])
    expect((await plan(app)).log).toMatch(/1\. acme\/app#2 \(open[^]*2\. acme\/app#3 \(landed[^]*3\. acme\/app#1/)
  })

  test('finds a dependency astray, as the train does', async () => {
    const app = await mergedIntoBranch()
    app.pulls.a.close()
    expect(await waiting(app)).toEqual({b: 'dependency-astray'})
    expect((await plan(app)).result.problems).toMatchObject([{code: 'dependency-astray'}])
  })

  test('accepts an upstream on the consumed branch, though a pull request from that branch is open', async () => {
    const {app, lib} = await pair({branch: 'stable', 'go-ahead': false})
    lib.open('stable')
    lib.pulls.up.retarget('stable')
    expect(await waiting(app)).toEqual({a: 'upstream-waiting'})
    expect((await plan(app)).exitCode).toBe(0)
  })

  test('puts the stack of a stacked upstream first', async () => {
    const {app, lib} = await pair()
    lib.open('below')
    lib.pulls.up.retarget('below')
    expect((await plan(app)).log).toMatch(/1\. acme\/lib#2[^]*2\. acme\/lib#1[^]*3\. acme\/app#1/)
  })

  test('takes a branch with a train of its own for a destination, as the train does', async () => {
    const app = await startTrain()
    app.repo.commit('develop', {'next.txt': 'next'})
    app.open('top', {base: 'develop'})
    app.open('develop')
    expect((await plan(app)).log).toContain('acme/app#2')
    await app.queue('top').tick({base: 'develop'})
    expect((await plan(app)).log).not.toContain('acme/app#2')
  })

  test('reports every problem at once', async () => {
    const {app, lib} = await pair({file: 'absent.lock', branch: 'stable'})
    app.pulls.a.edit({body: 'Depends-On: acme/lib#1 acme/lib#7 acme/hidden#1'})
    lib.pulls.up.edit({body: 'Depends-On: acme/app#1'})
    const {exitCode, result} = await plan(app)
    expect(exitCode).toBe(1)
    expect([...new Set(result.problems.map(({code}) => code))].sort()).toEqual([
      'dependency-cycle',
      'dependency-unknown',
      'pin-failed',
      'upstream-undeclared',
      'upstream-unreadable',
      'upstream-wrong-base'
    ])
  })
})
