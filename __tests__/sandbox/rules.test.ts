import {expect, test} from '@jest/globals'
import {memoryGitHub} from '../../sandbox/simulation/engine.js'
import {workflow} from '../support/train.js'

function setUp(rule) {
  const github = memoryGitHub()
  const ci = workflow(undefined, {on: {pull_request: null, workflow_dispatch: null}})
  const repo = github.createRepo('acme/app', {files: {'.github/workflows/ci.yml': ci}})
  repo.protect('main', rule)
  return {github, repo, pull: repo.openPull({head: 'a', files: {'a.txt': 'a'}})}
}

test.each([
  [/conversation must be resolved/, {resolvedConversations: true}, ({pull, thread}) => pull.resolveThread(thread)],
  [/staging deployment/, {requiredDeployments: ['staging']}, ({repo}) => repo.deploy('a', 'staging')],
  [/results from CodeQL/, {codeScanning: ['CodeQL']}, ({repo}) => repo.scan('a', 'CodeQL')],
  [/workflow 'ci.yml'/, {requiredWorkflows: ['ci.yml']}, ({repo}) => repo.runs()[0].finish()]
])('a merge is refused with %s until the rule is met', (refusal, rule, meet) => {
  const {repo, pull} = setUp(rule)
  const thread = pull.openThread()
  expect(() => pull.merge()).toThrow(refusal)
  meet({repo, pull, thread})
  pull.merge()
  expect(pull.state).toBe('merged')
})

test('with everySuiteCounts, a failed check blocks after a later run of its workflow has passed', () => {
  const {github, repo, pull} = setUp({requiredChecks: ['test']})
  repo.runs()[0].finish('failure')
  pull.close()
  pull.reopen()
  repo.runs()[1].finish()
  github.quirks.everySuiteCounts = true
  expect(() => pull.merge()).toThrow('"test" is failing')
  github.quirks.everySuiteCounts = false
  pull.merge()
})

test.each([
  ['writer', 2],
  ['admin', 0]
])('%s reads that classic protection needs %i approvals', async (login, count) => {
  const {github} = setUp({classic: true, requiredReviews: 2})
  const query = `{ repository(owner: "acme", name: "app") {
    ref(qualifiedName: "refs/heads/main") { refUpdateRule { requiredApprovingReviewCount } }
  } }`
  const headers = {authorization: `token ${github.userToken(login)}`, 'content-type': 'application/json'}
  const reply = await github.fetch(`${github.url}/graphql`, {method: 'POST', headers, body: JSON.stringify({query})})
  expect((await reply.json()).data.repository.ref.refUpdateRule).toEqual({requiredApprovingReviewCount: count})
})

test('a job that waits for an approval cannot start, and fails if that is denied', () => {
  const run = setUp({}).repo.dispatch('ci.yml')
  run.awaitApproval()
  expect(run.status).toBe('waiting')
  expect(() => run.startJob()).toThrow('waits for an approval')
  run.reject()
  expect(run.conclusion).toBe('failure')
})
