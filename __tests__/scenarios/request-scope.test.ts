import {describe, expect, test} from '@jest/globals'
import {MERGE, readyTrain} from '../faults/support.js'
import {startTrain, workflow} from '../support/train.js'

const ADMIN = {as: 'admin'}

async function stack(options = {}) {
  const train = await startTrain(options)
  train.open('a')
  train.open('b', {base: 'a'})
  await train.queue('a', 'b').tick()
  return train
}

describe('a retarget', () => {
  test.each(['tidier[bot]', 'github-actions[bot]'])('by %s ends the request', async as => {
    const train = await stack()
    train.github.appToken(as.replace('[bot]', ''))
    train.pulls.b.retarget('main', {as})
    await train.drain()
    expect([train.landed(), train.outcomes('b')]).toEqual([['a'], ['retargeted']])
  })

  test('by another App ends it even after the parent has merged, and whatever that App announces', async () => {
    const train = await stack()
    const as = 'tidier[bot]'
    train.github.appToken('tidier')
    train.pulls.a.merge()
    train.pulls.b.comment('<!-- merge-train {"kind":"retarget","from":"a","to":"main"} -->', {as})
    train.pulls.b.retarget('main', {as})
    await train.drain()
    expect(train.outcomes('b')).toEqual(['retargeted'])
  })

  test('by a workflow ends it, though the old target was once merged into the new', async () => {
    const train = await startTrain()
    train.open('staging').merge()
    train.github.clock.advance(2 * 3_600_000)
    train.github.appToken('github-actions')
    train.open('a', {base: 'staging'}).label('merge-train').retarget('main', {as: 'github-actions[bot]'})
    await train.drain()
    expect(train.outcomes('a')).toEqual(['retargeted'])
  })

  test('by a workflow ends it, though a person has just merged the parent', async () => {
    const train = await stack()
    train.github.appToken('github-actions')
    train.pulls.a.merge()
    train.pulls.b.retarget('main', {as: 'github-actions[bot]'})
    await train.drain()
    expect([train.landed(), train.outcomes('b')]).toEqual([['a'], ['retargeted']])
  })

  test('by GitHub, as it deletes the merged parent, keeps it', async () => {
    const train = await stack({deleteBranchOnMerge: true})
    train.pulls.a.merge()
    await train.drain()
    expect(train.landed()).toEqual(['a', 'b'])
  })

  test("by the train keeps it, under an App's token in one step and with the state lost", async () => {
    const train = await stack()
    train.finish('a')
    const job = train.startTick()
    await train.step(job, 'build-train')
    await train.step(job, 'verdict')
    await train.step(job, 'land', {token: train.github.appToken('train')})
    job.run.finish()
    expect([train.landed(), train.pulls.b.base]).toEqual([['a'], 'main'])
    train.repo.deleteArtifacts()
    await train.drain()
    expect(train.landed()).toEqual(['a', 'b'])
  })

  test('by the train keeps it, when the push that was to land both fails', async () => {
    const train = await stack({policy: {'land-via': 'push', verify: 'batch'}})
    train.finish('a+b')
    train.github.intercept(/^PATCH .*\/pulls\//, {after: () => train.repo.commit('main', {'race.md': ''})})
    await train.tick({token: train.github.appToken('train')})
    expect([train.landed(), train.pulls.b.base]).toEqual([[], 'main'])
    train.repo.deleteArtifacts()
    await train.drain()
    expect(train.landed()).toEqual(['a', 'b'])
  })
})

describe('a force push that removes a commit from the base', () => {
  async function leak() {
    const train = await startTrain()
    const clean = train.repo.sha()
    train.open('older')
    const leaked = train.repo.commit('main', {'secret.env': 'KEY=1\n'})
    train.queue('a', 'older').repo.commit('main', {'later.md': ''})
    return {train, leaked, purge: () => train.repo.push('main', clean, {force: true, ...ADMIN})}
  }

  test.each([
    ['after a tick', train => train.tick()],
    ['before any tick', () => {}],
    ['with the state lost', train => train.tick().then(() => train.repo.deleteArtifacts())],
    ['that is logged late', train => train.tick().then(() => (train.github.quirks.activityLagMs = 3_600_000))]
  ])('%s ends the requests for heads that hold it, and no others', async (_, before) => {
    const {train, leaked, purge} = await leak()
    await before(train)
    purge()
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([['older'], ['base-rewritten']])
    expect(train.comments('a').at(-1)).toContain(leaked.slice(0, 7))
  })

  test('is found before the landing, though no tick saw the base move', async () => {
    const train = await startTrain()
    const clean = train.repo.sha()
    const first = train.open('a').headSha
    train.pulls.a.commit({'more.md': ''})
    await train.queue('a').tick()
    train.repo.push('main', first)
    train.repo.push('main', clean, {force: true, ...ADMIN})
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([[], ['base-rewritten']])
  })

  test('ends the request for a single commit that GitHub had yet to mark as merged', async () => {
    const train = await startTrain()
    const clean = train.repo.sha()
    train.github.quirks.markMergedLagMs = 3_600_000
    await train.queue('a').tick()
    train.repo.push('main', train.pulls.a.headSha)
    train.repo.push('main', clean, {force: true, ...ADMIN})
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([[], ['base-rewritten']])
  })

  test('spares a head whose commits the base has gained during the step, and kept', async () => {
    const train = await startTrain()
    const pull = train.open('a')
    const shared = pull.headSha
    pull.commit({'more.md': ''})
    train.queue('a').github.intercept(/\/activity$/, {
      before: () => {
        train.repo.push('main', shared)
        train.repo.commit('main', {'secret.env': 'KEY=1\n'})
        train.repo.push('main', shared, {force: true, ...ADMIN})
      }
    })
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([['a'], []])
  })

  test('does not stand in the way of a writer who asks again', async () => {
    const {train, purge} = await leak()
    purge()
    await train.drain()
    await train.queue('a').drain()
    expect(train.landed()).toEqual(['older', 'a'])
  })

  test('ends the request of a child, whose parent it takes off', async () => {
    const train = await readyTrain({}, 'a')
    const clean = train.repo.sha()
    train.open('b', {base: 'a'}).label('merge-train')
    const merged = train.github.intercept(MERGE, {})
    await train.tick()
    train.repo.push('main', clean, {force: true, ...ADMIN})
    await train.drain()
    expect([merged.hits, train.outcomes('b')]).toEqual([1, ['base-rewritten']])
  })
})

describe('a failed required check', () => {
  async function checked(...names) {
    const files = Object.fromEntries(
      names.map(name => [`.github/workflows/${name}.yml`, workflow({check: {}}, {name: 'CI', on: ['pull_request']})])
    )
    const train = await startTrain({files})
    train.repo.protect('main', {requiredChecks: ['check']})
    train.open('a')
    train.repo.runs({workflow: 'security.yml'})[0].finish('failure')
    train.github.clock.advance(60_000)
    return train
  }

  test.each([
    ['another workflow', ['style'], train => train.repo.runs({workflow: 'style.yml'})[0].finish('success')],
    ['another App', [], train => train.repo.setCheck('a', 'check', 'success')]
  ])('is not hidden by a later pass of that name from %s', async (_, others, pass) => {
    const train = await checked('security', ...others)
    pass(train)
    const {result} = await train.queue('a').tick()
    expect(result.waiting.map(({reason}) => reason.code)).toEqual(['checks-failed'])
    expect(() => train.pulls.a.merge()).toThrow('is failing')
  })

  test('is superseded by a later run of its own workflow', async () => {
    const train = await checked('security')
    train.pulls.a.close()
    train.pulls.a.reopen()
    train.repo.runs({workflow: 'security.yml'})[1].finish('success')
    await train.queue('a').drain()
    expect(train.landed()).toEqual(['a'])
  })
})
