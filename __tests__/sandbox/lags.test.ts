import {expect, test} from '@jest/globals'
import {gitPush} from '../../sandbox/core/push.js'
import {allPermissions, GitHub, virtualClock} from '../../sandbox/index.js'
import {MemoryGit} from '../../sandbox/simulation/memory-git.js'

const LISTENER = 'on: {pull_request: {types: [labeled]}}\njobs: {wake: {runs-on: ubuntu-slim}, other: {}}'

function world(quirks) {
  const github = new GitHub({git: () => new MemoryGit(), clock: virtualClock()})
  Object.assign(github.quirks, {personStepMs: 0}, quirks)
  const repo = github.createRepo('acme/app')
  const token = repo.jobToken(allPermissions('write'))
  const send = async (method, path, body?) => {
    const init = {method, body: JSON.stringify(body), headers: {authorization: `token ${token}`}}
    return (await github.fetch(github.url + path, init)).json()
  }
  const rest = (path, method = 'GET', body?) => send(method, `/repos/acme/app${path}`, body)
  const graphql = query => send('POST', '/graphql', {query})
  const pulls = (filter, fields) =>
    graphql(`{repository(owner: "acme", name: "app") {pullRequests(first: 9 ${filter}) {nodes {${fields}}}}}`)
  const open = head => repo.openPull({head, files: {[head]: head}})
  return {github, repo, token, rest, graphql, pulls, open}
}

test('a list by label chooses by old labels, and shows the present ones', async () => {
  const {github, rest, pulls, open} = world({labelFilterLagMs: 3000})
  const [old, fresh] = [open('a').label('x'), open('b')]
  github.clock.advance(3000)
  old.unlabel('x')
  fresh.label('x')
  const listed = async () => (await pulls('labels: ["x"]', 'number')).data.repository.pullRequests.nodes
  expect([await listed(), await rest('/issues?labels=x')]).toMatchObject([[{number: 1}], [{number: 1, labels: []}]])
  github.clock.advance(3000)
  expect([await listed(), await rest('/issues?labels=x')]).toMatchObject([[{number: 2}], [{number: 2}]])
})

test('a label shows before its event, and a comment seems updated', async () => {
  const {github, rest, open} = world({labelEventLagMs: 3000, commentTimesDiffer: true})
  open('a').label('x').comment('Hello.')
  expect([await rest('/issues/1/labels'), await rest('/issues/1/events')]).toMatchObject([[{name: 'x'}], []])
  github.clock.advance(3000)
  expect(await rest('/issues/1/events')).toMatchObject([{event: 'labeled'}])
  const [comment] = await rest('/issues/comments')
  expect(Date.parse(comment.updated_at) - Date.parse(comment.created_at)).toBe(1000)
})

test('a status counts for a merge only after a moment', async () => {
  const {github, repo, rest, open} = world({statusLagMs: 100})
  repo.protect('main', {requiredChecks: ['ci']})
  repo.setStatus(open('a').headSha, 'ci', 'success')
  expect((await rest('/pulls/1/merge', 'PUT', {})).message).toContain('"ci" is expected')
  github.clock.advance(100)
  expect((await rest('/pulls/1/merge', 'PUT', {})).merged).toBe(true)
})

test('a request that is too large is carried out in part', async () => {
  const {graphql, pulls, open} = world({graphqlWorkMax: 1})
  const [pull] = [open('a'), open('b')]
  const {data, errors} = await pulls('', 'id timelineItems(last: 1) {totalCount}')
  const [{id}, second] = data.repository.pullRequests.nodes
  expect([second, errors]).toMatchObject([null, [{type: 'RESOURCE_LIMITS_EXCEEDED'}]])
  const add = name => `${name}: addComment(input: {subjectId: "${id}", body: "${name}"}) {clientMutationId}`
  expect((await graphql(`mutation {${add('one')} ${add('two')}}`)).errors).toMatchObject([{path: ['two']}])
  expect(pull.comments().map(({body}) => body)).toEqual(['one'])
})

test('a push fails with no effect, and passes when it is repeated', () => {
  const {github, repo, token} = world({pushFailsEvery: 2})
  const push = name =>
    gitPush(repo.model, github.hub.tokens.get(token), [{ref: `refs/x/${name}`, after: repo.sha()}], false)
  expect([push('a'), push('b')]).toMatchObject([[undefined], [{reason: expect.stringMatching(/failure|Internal/)}]])
  expect(Object.keys(repo.refs('refs/x/'))).toEqual(['refs/x/a'])
  expect(push('b')).toEqual([undefined])
})

test.each([
  ['a push', (_, pull) => pull.commit({more: 'more'})],
  ['12 hours', github => github.clock.advance(12 * 3_600_000)]
])('a test merge lacks a new workflow until %s', (_, remake) => {
  const {github, repo, open} = world({staleTestMerges: true})
  const pull = open('a')
  repo.commit('main', {'.github/workflows/wake.yml': LISTENER})
  expect(pull.label('x').repo.runs()).toHaveLength(0)
  remake(github, pull)
  expect(pull.label('y').repo.runs()).toHaveLength(1)
})

test('a job on ubuntu-slim is cancelled after 15 minutes', async () => {
  const {github, repo, rest, open} = world({slimJobsAreKilled: true})
  repo.commit('main', {'.github/workflows/wake.yml': LISTENER})
  const [run] = open('a').label('x').repo.runs()
  for (const name of ['wake', 'other']) run.startJob({name})
  github.clock.advance(15 * 60_000)
  expect((await rest(`/actions/runs/${run.id}/jobs`)).jobs).toMatchObject([
    {labels: ['ubuntu-slim'], conclusion: 'cancelled'},
    {conclusion: null}
  ])
})
