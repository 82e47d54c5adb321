import {describe, expect, test} from '@jest/globals'
import {workflow} from '../support/train.js'
import {codesOf, finished, playBuilds, playRuns, PREFIXES, startChecksTrain, summaryCi} from './support.js'

async function start({gate = {}, ci: options = {}, ...rest} = {}) {
  const train = await startChecksTrain({gate: {checks: ['buildkite/app'], ...gate}, ...rest})
  const ci = train.repo.installCi('buildkite', options)
  const builds = () => ci.builds({branch: PREFIXES})
  const finishOwn = () => ci.builds({status: 'active'}).forEach(build => PREFIXES.test(build.branch) || build.finish())
  return {train, ci, builds, finishOwn}
}

describe('checks on a pushed branch', () => {
  test.each(['statuses', 'check-runs'])('%s eject a culprit and land its follower', async reports => {
    const {train, ci, builds} = await start({ci: {reports}})
    train.queue('a', 'bad', 'c')
    await train.play(playBuilds(train, ci, names => (names.includes('bad') ? 'failure' : 'success')))
    expect(train.landed()).toEqual(['a', 'c'])
    expect(train.outcomes('bad')).toEqual(['culprit'])
    expect(train.comments('bad').at(-1)).toMatch(/buildkite\/app[^]*https:\/\/buildkite\.localhost\/builds\//)
    expect(new Set(builds().map(({sha}) => sha)).size).toBe(builds().length)
    expect(train.drafts('all')).toEqual([])
    train.expectNothingLeftOver()
  })

  test('a red base ejects nobody, whatever its own commit shows', async () => {
    const {train, ci} = await start()
    train.repo.setStatus('main', 'buildkite/app', 'success')
    await train.queue('a').play(
      playBuilds(train, ci, () => 'error'),
      5
    )
    expect(train.outcomes('a')).toEqual([])
    expect((await train.tick()).result.hold.code).toBe('base-red')
  })

  test('a flake is rerun on a new commit, whose message has no text of the pull request', async () => {
    const {train, ci, builds} = await start({policy: {'merge-method': 'squash'}})
    train.open('a', {title: 'Docs [skip ci]'})
    await train.queue('a').tick()
    builds()[0].finish('failure')
    await train.play(playBuilds(train, ci), 3)
    expect(train.landed()).toEqual(['a'])
    expect(train.events.find(({type}) => type === 'flake').cases).toEqual(['buildkite/app'])
  })

  test('"reuse: false" runs the commit that lands, and reruns on top of it', async () => {
    const {train, ci, builds} = await start({policy: {reuse: false, 'land-via': 'push'}})
    await train.queue('a').tick()
    builds()[0].finish('failure')
    await train.play(playBuilds(train, ci), 3)
    const [first, rerun] = builds().filter(({sha}) => train.contents(sha) === 'a')
    expect([first.sha, train.repo.log(rerun.sha)[1].sha]).toEqual([train.repo.sha(), train.repo.sha()])
  })

  test('a pattern waits for every check that it matches on the head', async () => {
    const {train, ci, builds, finishOwn} = await start({gate: {checks: 'circle/*'}, ci: {checks: ['circle/lint']}})
    train.queue('a')
    ci.builds()[0].report('circle/e2e', 'pending')
    finishOwn()
    await train.tick()
    builds()[0].finish()
    await train.pass(5)
    expect(train.landed()).toEqual([])
    builds()[0].report('circle/e2e', 'success')
    await train.tick()
    expect(train.landed()).toEqual(['a'])
  })

  test('a pattern that the head says nothing about stays open for a minute', async () => {
    const {train, builds} = await start({
      gate: {checks: 'circle/*'},
      ci: {checks: ['circle/lint'], branches: 'train-prefix/**'}
    })
    await train.queue('a').tick()
    builds()[0].finish()
    await train.tick()
    builds()[0].report('circle/e2e', 'failure')
    await train.tick()
    expect(finished(train)).toEqual(['red'])

    // The rerun has to report what failed.
    builds()
      .find(({sha}, index) => index > 0 && train.contents(sha) === 'a')
      .finish()
    await train.pass(30)
    expect(finished(train)).toEqual(['red', 'incomplete job-missing: circle/e2e'])
  })

  test('a control waits for the check that its suspect failed', async () => {
    const {train, ci, builds} = await start({gate: {checks: 'circle/*'}, ci: {checks: ['circle/lint']}})
    await train.queue('a').tick()
    builds()[0].finish({'circle/e2e': 'failure'})
    await train.tick()
    playBuilds(train, ci, names => (names.includes('a') ? {'circle/e2e': 'failure'} : 'success'))()
    await train.pass(3)
    expect(finished(train)).toEqual(['red', 'red'])
  })

  test('a check that never appears is incomplete, by name', async () => {
    const {train, ci} = await start({gate: {checks: ['buildkite/app', 'buildkite/gone']}})
    await train.queue('a').play(playBuilds(train, ci), 2)
    expect(finished(train)).toEqual([])
    await train.pass(11)
    expect(finished(train)).toEqual(['incomplete job-missing: buildkite/gone'])
  })

  test('a CI that builds no branches is an error that holds the entry, and blames nobody', async () => {
    const {train, ci} = await start({ci: {branches: false}})
    await train.queue('a').tick()
    await train.pass(11)
    expect(codesOf(train)).toEqual(['ci-silent'])
    expect(train.comments('a').at(-1)).toMatch(/No CI reported `buildkite\/app`[^]*train-prefix/)
    for (let hour = 0; hour < 8; hour++) await train.pass(61)
    expect(train.outcomes('a')).toEqual([])
    ci.options.branches = '**'
    for (let hour = 0; hour < 3; hour++) await train.pass(61).then(playBuilds(train, ci))
    await train.tick()
    expect(train.landed()).toEqual(['a'])
  })

  test('a CI that reports only when its build has ended gets longer the next time', async () => {
    const {train, builds} = await start({ci: {checks: []}})
    await train.queue('a').tick()
    await train.pass(11)
    await train.pass(6)
    await train.pass(30)
    builds().at(-1).report('buildkite/app', 'success')
    await train.tick()
    expect(train.landed()).toEqual(['a'])
  })

  test('"may-fail" checks are neither awaited nor counted, and "*" leaves out the train\'s own status', async () => {
    const {train, builds, finishOwn} = await start({
      gate: {checks: '*', 'may-fail': ['canary', 'cla']},
      ci: {checks: ['test', 'canary', 'cla']}
    })
    train.queue('a')
    finishOwn()
    await train.tick()
    builds()[0].report('canary', 'failure')
    builds()[0].report('test', 'success')
    await train.tick()
    expect(train.landed()).toEqual(['a'])
  })

  test('a namesake that passes does not make up for one that fails', async () => {
    const {train, builds} = await start()
    await train.queue('a').tick()
    builds()[0].finish('failure')
    train.repo.setCheck(builds()[0].sha, 'buildkite/app', 'success')
    await train.tick()
    expect(finished(train)).toEqual(['red'])
  })

  test('the last of more than a hundred checks counts', async () => {
    const checks = Array.from({length: 130}, (_, index) => `shard ${index}`)
    const {train, builds} = await start({gate: {checks: 'shard *'}, ci: {checks, reports: 'check-runs'}})
    await train.queue('a').tick()
    builds()[0].finish({'shard 129': 'failure'})
    await train.tick()
    expect(finished(train)).toEqual(['red'])
  })

  test.each([
    ['skipped', ['a']],
    ['success', []]
  ])('a skipped check, where that of the head was %s', async (own, landed) => {
    const {train, ci, builds} = await start({ci: {reports: 'check-runs'}})
    train.queue('a')
    ci.builds()[0].finish(own)
    await train.tick()
    builds()[0].finish('skipped')
    await train.tick()
    expect(train.landed()).toEqual(landed)
  })

  test('a build that hangs is cut at the timeout', async () => {
    const {train} = await start({gate: {timeout: '20m'}})
    await train.queue('a').tick()
    await train.pass(21)
    expect(finished(train)).toEqual(['incomplete timeout'])
  })

  test('"verdict" polls, for one point a look however many prefixes there are', async () => {
    const {train, ci} = await start()
    await train.queue('a', 'b', 'c').tick()
    train.github.hub.later(60_000, playBuilds(train, ci))
    const from = train.github.requests.length
    await train.tick({wait: '10m'})
    const looks = train.github.requests
      .slice(from)
      .filter(({body}) => String(body.query).includes('query CommitChecks'))
    expect(new Set(looks.map(({points}) => points))).toEqual(new Set([1]))
    expect(train.landed()).toEqual(['a', 'b', 'c'])
  })

  test('a branch that someone moves is given up', async () => {
    const {train, builds} = await start()
    await train.queue('a').tick()
    const [build] = builds()
    train.repo.commit(build.branch, {'other.txt': 'x'})
    build.finish()
    await train.tick()
    expect([train.landed(), finished(train)]).toEqual([[], []])
  })
})

describe('"checks: required"', () => {
  test.each([false, true])("follows the rules, less the train's own status (classic: %s)", async classic => {
    const {train, ci, finishOwn} = await start({
      gate: {checks: 'required'},
      ci: {checks: ['buildkite/app', 'advisory']}
    })
    train.repo.protect('main', {classic, requiredChecks: ['buildkite/app', 'merge-train']})
    train.queue('a')
    finishOwn()
    await train.play(
      playBuilds(train, ci, () => ({advisory: 'failure'})),
      3
    )
    expect(train.landed()).toEqual(['a'])
  })

  test.each([
    ['statuses', {}],
    ['statuses', {isPrivate: true}],
    ['check-runs', {}]
  ])('counts only the %s of the App that a rule names (%j)', async (reports, more) => {
    const {train, builds, finishOwn} = await start({gate: {checks: 'required'}, ci: {reports, ...more}})
    const other = train.repo.installCi('other', {reports, checks: []})
    train.repo.protect('main', {requiredChecks: ['buildkite/app'], checkApps: {'buildkite/app': 'buildkite'}})
    train.queue('a')
    finishOwn()
    await train.tick()
    other.builds().at(-1).report('buildkite/app', 'success')
    await train.tick()
    train.repo.setStatus(builds()[0].sha, 'buildkite/app', 'success')
    await train.tick()
    expect(finished(train)).toEqual([])
    builds()[0].finish()
    await train.tick()
    expect(train.landed()).toEqual(['a'])
  })

  test('a green does not count once the rules ask for more', async () => {
    const {train, ci, builds, finishOwn} = await start({gate: {checks: 'required'}, ci: {checks: ['one', 'two']}})
    const rule = train.repo.protect('main', {requiredChecks: ['one']})
    train.queue('a')
    finishOwn()
    await train.tick()
    rule.requiredChecks.push('two')
    playBuilds(train, ci, () => ({two: 'failure'}))()
    await train.pass(6)
    expect([train.landed(), builds().length]).toEqual([[], 2])
  })

  test('with nothing required, or rules that cannot be read, it is an error', async () => {
    const {train} = await start({gate: {checks: 'required'}})
    train.repo.protect('main', {requiredChecks: ['merge-train']})
    expect((await train.queue('a').only('build-train')).log).toContain('::error::[required-checks-empty]')
    train.github.intercept(/rules\/branches/, {fail: 404, times: Infinity})
    expect((await train.only('build-train')).log).toContain('::error::[required-checks-unreadable]')
  })
})

describe('workflows that run for a push', () => {
  const ci = summaryCi({on: {push: null}})

  test('gate a train that has an App', async () => {
    const train = await startChecksTrain({app: true, ci, gate: {checks: 'ci.yml'}})
    await train
      .queue('bad', 'b')
      .finishOwn()
      .play(playRuns(train, names => names.includes('bad')))
    expect([train.landed(), train.outcomes('bad')]).toEqual([['b'], ['culprit']])
  })

  test('are an error with GITHUB_TOKEN', async () => {
    const byFile = await startChecksTrain({ci, gate: {checks: 'ci.yml'}})
    expect((await byFile.queue('a').only('build-train')).log).toContain('::error::[token-starts-no-ci]')
    const byName = await startChecksTrain({ci, gate: {checks: 'ok'}})
    await byName.queue('a').finishOwn().tick()
    expect(codesOf(byName)).toEqual(['token-starts-no-ci'])
  })

  test('must have the trigger', async () => {
    const train = await startChecksTrain({app: true, ci: workflow(), gate: {checks: ['ci.yml', 'gone.yml']}})
    await train.queue('a').only('build-train')
    expect(codesOf(train)).toEqual(['workflow-no-trigger', 'workflow-unknown'])
  })
})
