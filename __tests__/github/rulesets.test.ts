import {expect, test} from '@jest/globals'
import {memoryGitHub} from '../../sandbox/simulation/engine.js'
import {Api} from '../../src/github/api/client.js'
import {fetchRulesets, NO_RULES} from '../../src/github/config/rulesets.js'

function setUp() {
  const github = memoryGitHub()
  const repo = github.createRepo('acme/app', {files: {'a.txt': 'a'}})
  const clock = {nowMs: () => github.clock.now(), sleep: async ms => github.clock.advance(ms)}
  const token = github.userToken('writer')
  const api = new Api({token, repository: 'acme/app', apiUrl: github.url, clock, fetch: github.fetch})
  return {github, repo, api}
}

test('where rulesets overlap, the strictest applies', async () => {
  const {repo, api} = setUp()
  repo.protect('main', {requiredReviews: 1, requiredChecks: ['lint'], allowedMethods: ['merge', 'squash']})
  repo.protect('*', {requiredReviews: 2, requiredChecks: ['test'], strict: true, allowedMethods: ['squash', 'rebase']})
  expect(await fetchRulesets(api, 'main')).toMatchObject({
    rules: {approvals: 2, checks: ['lint', 'test'], strict: true, methods: ['squash']}
  })
})

test('a branch without rulesets has rules that demand nothing', async () => {
  expect(await fetchRulesets(setUp().api, 'main')).toEqual({rules: NO_RULES})
})

test.each([403, 404])('a refusal with %i is not taken for that', async status => {
  const {github, api} = setUp()
  github.intercept(/rules\/branches/, {fail: status})
  expect(await fetchRulesets(api, 'main')).toEqual({refusal: expect.objectContaining({status})})
})

test('an outage is thrown', async () => {
  const {github, api} = setUp()
  github.intercept(/rules\/branches/, {fail: 502, times: Infinity})
  await expect(fetchRulesets(api, 'main')).rejects.toMatchObject({status: 502})
})
