import {describe, expect, test} from '@jest/globals'
import {startTrain, WITH_RECORDS} from '../support/train.js'

const told = (train, name) => train.comments(name).join('\n')

describe('a span', () => {
  /** Only the last prefix is green. */
  async function batch(names = ['a', 'b', 'c']) {
    const train = await startTrain({gate: WITH_RECORDS, policy: {verify: 'batch'}})
    await train.queue(...names).tick()
    train.finish(names.join('+'))
    /** Changes what GitHub's view of a pull request shows, and nothing else. */
    const show = (name, state) => {
      const {model, number} = train.pulls[name]
      const before = () => {
        if (state === 'unknown') model.mergeabilityOf = undefined
        train.repo.protect('main', {requiredReviews: 1})
      }
      const isView = ({route, path}) => route.startsWith('GET') && path.endsWith(`/pulls/${number}`)
      return train.github.intercept(isView, {times: 1e6, before, after: () => train.repo.model.protections.pop()})
    }
    const refuse = name =>
      train.github.intercept(new RegExp(`pulls/${train.pulls[name].number}/merge$`), {
        times: 1e6,
        fail: {status: 405, message: 'A conversation must be resolved.'}
      })
    return {train, show, refuse}
  }

  test("lands at once when only the train's own status blocks its entries", async () => {
    const {train} = await batch()
    train.repo.protect('main', {requiredChecks: ['merge-train']})
    await train.tick()
    expect(train.landed()).toEqual(['a', 'b', 'c'])
  })

  test.each(['blocked', 'unknown'])(
    'does not start while GitHub shows an entry as %s, and all land if that was wrong',
    async state => {
      const {train, show} = await batch()
      show('b', state)
      await train.tick()
      await train.tick()
      expect([train.landed(), train.status('b').state]).toEqual([[], 'pending'])
      expect(told(train, 'b')).toContain(`merge state as \`${state}\`, so it does not land in one batch with #1`)
      await train.drain()
      expect(train.landed().sort()).toEqual(['a', 'b', 'c'])
    }
  )

  test('does not start when a rule that the train has yet to read blocks an entry', async () => {
    const {train} = await batch(['a', 'b'])
    train.repo.setStatus(train.pulls.a.headSha, 'audit', 'success')
    train.repo.protect('main', {requiredChecks: ['merge-train', 'audit']})
    await train.tick()
    expect([train.landed(), train.status('b').state]).toEqual([[], 'pending'])
  })

  test("of one entry does not ask for GitHub's view", async () => {
    const {train, show} = await batch(['a'])
    const view = show('a', 'unknown')
    await train.tick()
    expect([train.landed(), view.hits]).toEqual([['a'], 0])
  })

  test.each([
    ['red', ['totals'], 1],
    ['green', [], 0]
  ])('that is cut short on a %s base is reported accordingly, once', async (_, failed, count) => {
    const {train, refuse} = await batch()
    refuse('b')
    await train.tick()
    expect(train.landed()).toEqual(['a'])
    train.repo.deleteArtifacts()
    await train.drain(names => (names.includes('b') ? [] : failed))
    await train.tick()
    const reports = name => train.comments(name).filter(body => body.includes('#2 is the likely fix'))
    expect(['a', 'b', 'c'].map(name => reports(name).length)).toEqual([count, count, count])
  })
})

describe('delete-branches', () => {
  async function withChild(prepare) {
    const train = await startTrain({policy: {'delete-branches': true}})
    train.open('a')
    const child = train.open('child', {base: 'a'})
    await train.queue('a').tick()
    const other = prepare(train)
    await train.drain()
    expect([train.landed(), child.state]).toEqual([['a'], 'open'])
    return {
      other,
      stays: 'refs/heads/a' in train.repo.refs('refs/heads/'),
      base: child.base,
      events: child.model.events
    }
  }

  test('retargets the pull requests into a branch that goes', async () => {
    expect(await withChild(() => undefined)).toMatchObject({stays: false, base: 'main'})
  })

  test('spares a branch from which another pull request is open', async () => {
    const found = await withChild(({repo}) => {
      repo.push('release', 'main')
      return repo.openPull({head: 'a', base: 'release'})
    })
    expect(found).toMatchObject({stays: true, base: 'a', events: [], other: {state: 'open'}})
  })

  test.each([{}, {classic: true}])('spares a branch that the rule %j protects', async rule => {
    expect(await withChild(({repo}) => repo.protect('a', rule))).toMatchObject({stays: true, base: 'a', events: []})
  })

  test('takes a retarget back if a rule that it could not read keeps the branch', async () => {
    const found = await withChild(({repo, github}) => {
      repo.protect('a', {})
      github.intercept(/rules\/branches\/a$/, {times: 1e6, fail: {status: 404}})
    })
    expect(found).toMatchObject({stays: true, base: 'a'})
  })
})
