import {describe, expect, test} from '@jest/globals'
import {allPermissions} from '../../sandbox/index.js'
import {isUnmetRule} from '../../src/github/rules/demands.js'
import {PERMISSIONS, startTrain, workflow} from '../support/train.js'

const MINUTE = 60_000
const says = (train, name = 'a') => train.comments(name).at(-1)
const waiting = ({result}) => result.waiting.map(({reason}) => reason.code)

async function protectedTrain(rule, options = {}) {
  const train = await startTrain(options)
  return Object.assign(train, {rule: train.repo.protect('main', rule)})
}

async function tickAfter(train, minutes, inputs = {}) {
  train.github.clock.advance(minutes * MINUTE)
  return train.tick(inputs)
}

describe('a rule that a person can meet', () => {
  test.each([false, true])(
    'holds a pull request with an open conversation outside the line (classic: %s)',
    async classic => {
      const train = await protectedTrain({classic, resolvedConversations: true})
      const thread = train.open('a').openThread()
      expect([waiting(await train.queue('a', 'b').tick()), train.running()]).toEqual([['conversation-open'], ['b']])
      train.pulls.a.resolveThread(thread)
      await train.drain()
      expect(train.landed()).toEqual(['a', 'b'])
    }
  )

  test.each([
    ['a deployment to staging', {requiredDeployments: ['staging']}, repo => repo.deploy('a', 'staging')],
    ['code scanning by CodeQL', {codeScanning: ['CodeQL']}, repo => repo.scan('a', 'CodeQL')],
    ['audit.yml', {requiredWorkflows: ['audit.yml']}, repo => repo.runs({workflow: 'audit.yml'})[0].finish()]
  ])('spends no run until there is %s', async (text, rule, meet) => {
    const files = {'.github/workflows/audit.yml': workflow(undefined, {on: {pull_request: null}})}
    const train = (await protectedTrain(rule, {files})).queue('a')
    expect([waiting(await train.tick()), train.running()]).toEqual([['rule-unmet'], []])
    expect(says(train)).toContain(text)
    meet(train.repo)
    train.repo.commit('main', {'other.md': 'x'}, {as: 'admin'})
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test("names a conversation that opens during the merge, and not the train's own status", async () => {
    const train = await protectedTrain({resolvedConversations: true, requiredChecks: ['merge-train']})
    await train.queue('a').tick()
    train.finish('a')
    train.github.quirks.statusLagMs = 40_000
    train.github.intercept(/\/merge$/, {before: () => train.pulls.a.openThread()})
    const {result} = await train.tick()
    const {reason} = result.events.find(({type}) => type === 'held')
    expect(reason.detail).toContain('conversation must be resolved')
    expect(reason.detail).not.toContain('merge-train')
  })

  test('names an unsigned commit', async () => {
    const train = await protectedTrain({signatures: true})
    train.repo.commit('b', {'b.txt': 'b'}, {from: 'main', signed: true})
    train.open('b', {files: undefined})
    expect([waiting(await train.queue('a', 'b').tick()), train.running()]).toEqual([['commits-unsigned'], ['b']])
  })

  test('that shows only at the merge never ejects, and its new tries cost the others no run', async () => {
    const train = (await protectedTrain({requiredChecks: ['merge-train'], requiredDeployments: ['staging']})).queue('a')
    await train.drain()
    for (let tries = 0; tries < 3; tries++) await tickAfter(train, 60)
    await train.tick()
    expect([train.outcomes('a'), says(train)]).toEqual([[], expect.stringContaining('staging deployment')])
    await train.queue('b').tick()
    await tickAfter(train, 45)
    expect(train.running()).toEqual(['a+b', 'b'])
    for (const name of ['a', 'b']) train.repo.deploy(name, 'staging')
    await train.drain()
    expect(train.landed()).toEqual(['b', 'a'])
  })

  test.each([
    [true, 'All comments must be resolved.'],
    [true, 'Repository rule violations found\n\nA rule that is new\n\n'],
    [true, 'Required status check "merge-train" is expected. Required status check "lint" is failing.'],
    [false, 'Repository rule violations found\n\nRequired status check "merge-train" is expected.\n\n'],
    [false, '2 of 2 required status checks are expected.'],
    [false, 'Pull Request is not mergeable']
  ])('is told from other refusals: %s for %j', (expected, refusal) => {
    expect(isUnmetRule(refusal)).toBe(expected)
  })

  test('costs no query on a base that has none', async () => {
    const train = (await protectedTrain({requiredReviews: 0})).queue('a')
    await train.drain()
    const queries = train.github.requests.filter(({body}) => /query RuleFacts/.test(body?.query))
    expect([train.landed(), queries]).toEqual([['a'], []])
  })
})

describe('a rule that the train can never meet', () => {
  test.each([
    [{allowedMethods: ['squash']}, {}, '`merge-method: squash`'],
    [{linearHistory: true, classic: true}, {}, 'linear history'],
    [{mergeQueue: true}, {}, 'merge queue'],
    [{restrictUpdates: true}, {}, 'restricts who may update'],
    [{signatures: true}, {'merge-method': 'rebase'}, 'signed commits'],
    [{requiredChecks: ['merge-train']}, {'land-via': 'push'}, '`land-via: api`']
  ])('%j is named at the first tick, and the entry lands once it is lifted', async (rule, policy, text) => {
    const train = (await protectedTrain(rule, {policy})).queue('a')
    expect([waiting(await train.tick()), train.running()]).toEqual([['rule-forbids'], []])
    expect(says(train)).toContain(text)
    train.rule.branches = 'other'
    await tickAfter(train, 1)
    expect(train.running()).toEqual(['a'])
  })

  test.each([
    [true, ['a']],
    [false, []]
  ])('binds an App only if that may not bypass it (bypass: %s)', async (bypass, running) => {
    const train = (await protectedTrain({restrictUpdates: true})).queue('a')
    await train.tick({token: train.github.appToken('train', {permissions: allPermissions('write'), bypass})})
    expect(train.running()).toEqual(running)
  })

  test('does not stop a train in which only `land` has the token that may bypass it', async () => {
    const steps = [{uses: 'acme/merge-train/actions/land@v1', with: {token: '${{ steps.app.outputs.token }}'}}]
    const files = {'.github/workflows/merge-train.yml': workflow({tick: {permissions: PERMISSIONS, steps}})}
    const train = (await protectedTrain({restrictUpdates: true}, {files})).queue('a')
    await train.tick()
    train.finish('a')
    await train.only('verdict')
    await train.only('land', {
      token: train.github.appToken('train', {permissions: allPermissions('write'), bypass: true})
    })
    expect(train.landed()).toEqual(['a'])
  })

  test('"up to date" is named on every pull request at once, and only the one that can land is run', async () => {
    const train = (await protectedTrain({requiredChecks: ['merge-train'], strict: true})).queue('a', 'b')
    await train.tick()
    for (const name of ['a', 'b']) expect(says(train, name)).toContain('up to date')
    await train.drain()
    expect([train.landed(), train.gateRuns().length, train.outcomes('b')]).toEqual([['a'], 1, []])
  })

  test('"up to date" in classic protection is named as soon as a pull request is behind', async () => {
    const train = await protectedTrain({classic: true, requiredChecks: ['merge-train'], strict: true})
    train.open('a')
    train.repo.commit('main', {'other.md': 'x'}, {as: 'admin'})
    expect([waiting(await train.queue('a').tick()), train.running()]).toEqual([['rule-up-to-date'], []])
  })
})

test('a required check that never starts is named, later while another check may lead to it', async () => {
  const train = (await protectedTrain({requiredChecks: ['e2e']})).queue('a', 'b', 'c')
  train.repo.setCheck('b', 'build', null)
  train.repo.setCheck('c', 'e2e', null)
  expect(waiting(await train.tick())).toEqual(['checks-pending', 'checks-pending', 'checks-pending'])
  expect(waiting(await tickAfter(train, 60))).toEqual(['checks-missing', 'checks-pending', 'checks-pending'])
  expect(waiting(await tickAfter(train, 300))).toEqual(['checks-missing', 'checks-missing', 'checks-pending'])
  expect(says(train)).toMatch(/has not started.*`e2e`.*`paths-ignore`/s)
  train.repo.setCheck('a', 'e2e', 'success')
  await train.tick()
  expect(train.running()).toEqual(['a'])
})

describe("a bot's pull request that conflicts with the base", () => {
  const BOT = 'dependabot[bot]'

  async function conflicted(policy) {
    const train = await startTrain({policy})
    train.open('a', {as: BOT, files: {'README.md': 'Mine.\n'}})
    train.repo.commit('main', {'README.md': 'Theirs.\n'})
    await train.queue('a').tick()
    return train
  }

  test('waits for its rebase, and lands under the same request', async () => {
    const train = await conflicted({readmit: true, bots: BOT})
    expect(waiting(await tickAfter(train, 300))).toEqual(['rebase-waiting'])
    train.pulls.a.commit({'README.md': 'Both.\n'}, {from: 'main', force: true})
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([['a'], []])
  })

  test('is ejected if none comes', async () => {
    const train = await conflicted({readmit: true, bots: BOT})
    await tickAfter(train, 361)
    expect(train.outcomes('a')).toEqual(['conflict'])
  })

  test.each([
    ['without readmit', {bots: BOT}],
    ['if the policy does not name the bot', {readmit: true, bots: 'renovate[bot]'}]
  ])('is ejected at once %s', async (_, policy) => {
    expect((await conflicted(policy)).outcomes('a')).toEqual(['conflict'])
  })
})
