import {expect, test} from '@jest/globals'
import {setUp} from './setup.js'

const inRepo = (fields: string) => `{repository(owner: "acme", name: "app") {${fields}}}`

test('checks the permission before the payload, and hides other private repositories', async () => {
  const {github, repo, rest} = await setUp()
  const spec = `POST /statuses/${repo.sha()}`
  const long = {state: 'success', description: 'x'.repeat(141)}
  expect(await rest(spec, long, repo.jobToken({statuses: 'read'}))).toMatchObject({
    status: 403,
    body: {message: 'Resource not accessible by integration'}
  })
  expect((await rest(spec, long)).status).toBe(422)
  expect((await rest('GET', undefined, github.createRepo('acme/other').jobToken({}))).status).toBe(404)
  expect((await rest('GET /collaborators/triager/permission')).body).toMatchObject({
    permission: 'read',
    role_name: 'triage'
  })
})

test('pages lists, and charges for all but a 304', async () => {
  const {github, repo, rest, token} = await setUp()
  const issue = repo.openIssue('Talk')
  for (let count = 0; count < 101; count++) issue.comment(`No. ${count}`)
  github.quirks.rateLimit = 3
  const first = await rest('GET /issues/1/comments')
  expect([first.body.length, first.headers.get('link')]).toEqual([30, expect.stringContaining('page=4>; rel="last"')])
  const conditional = {'if-none-match': first.headers.get('etag')}
  expect((await rest('GET /issues/1/comments', undefined, token, conditional)).status).toBe(304)
  expect((await rest('GET /issues/1/comments', undefined, repo.jobToken({issues: 'read'}), conditional)).status).toBe(
    200
  )
  expect((await rest('GET /issues/comments?per_page=500')).body).toHaveLength(100)
  const refused = await rest('GET')
  expect([refused.status, refused.headers.get('x-ratelimit-remaining')]).toEqual([403, '0'])
  expect(github.requests.map(request => request.counted)).toEqual([true, false, true, true, false])
  github.clock.advance(3_600_000)
  const later = await rest('GET')
  expect(later.status).toBe(200)
  expect(Date.parse(later.headers.get('date')!)).toBeGreaterThanOrEqual(
    Number(refused.headers.get('x-ratelimit-reset')) * 1000
  )
})

test.each(['socket', 'process'])('loses replies before and after the effect, by %s', async transport => {
  const {github, repo, token} = await setUp()
  const issue = repo.openIssue('Talk')
  const init = {method: 'POST', body: '{"body":"hi"}', headers: {authorization: `token ${token}`}}
  const post = () =>
    (transport === 'socket' ? fetch : github.fetch)(`${github.url}/repos/acme/app/issues/1/comments`, init)
  github.intercept(/comments$/, {fail: {status: 429, headers: {'retry-after': '7'}}})
  expect((await post()).headers.get('retry-after')).toBe('7')
  expect(issue.comments()).toHaveLength(0)
  github.intercept(/comments$/, {failAfter: 'drop'})
  await expect(post()).rejects.toThrow('fetch failed')
  github.intercept(/comments$/, {failAfter: 'cut'})
  await expect((await post()).text()).rejects.toThrow('terminated')
  expect(issue.comments()).toHaveLength(2)
})

test('reports what it does not model', async () => {
  const {github, rest, graphql} = await setUp()
  await rest('GET /stargazers')
  expect(() => github.verify()).toThrow('/stargazers')
  await graphql(inRepo('homepageUrl'))
  expect(() => github.verify()).toThrow('Repository.homepageUrl')
  await graphql(inRepo('noSuchField'))
  await expect(github.close()).rejects.toThrow('noSuchField')
})

test('GraphQL shows a pull request with its history, reviews and checks', async () => {
  const {repo, graphql, rest} = await setUp()
  repo.protect('main', {classic: true, requiredChecks: ['build'], requiredReviews: 1})
  const pull = repo.openPull({head: 'a', files: {'a.txt': 'two\n'}}).label('go', {as: 'triager'})
  pull.commit({'b.txt': 'b'}, {from: 'main', force: true})
  pull.review('APPROVED', {as: 'reader'})
  repo.setCheck('a', 'build', null)
  repo.setStatus('a', 'docs', 'failure')
  repo.dispatch('ci.yml', {ref: 'a'}).finish()
  await rest('POST /issues/1/comments', {body: 'Queued'})
  const {data, errors} = await graphql(
    inRepo(`
      defaultBranchRef {name refUpdateRule {requiredStatusCheckContexts} target {... on Commit {tree {oid}}}}
      object(expression: "main:.github/workflows") {... on Tree {entries {name object {... on Blob {isBinary}}}}}
      pullRequests(labels: ["go"], states: OPEN, first: 100) {nodes {
        reviewDecision stack {size} latestOpinionatedReviews(writersOnly: true, first: 9) {totalCount}
        comments(last: 1) {nodes {viewerDidAuthor author {__typename login}}}
        timelineItems(itemTypes: [LABELED_EVENT, HEAD_REF_FORCE_PUSHED_EVENT], last: 9) {nodes {__typename}}
        commits(last: 1) {nodes {commit {statusCheckRollup {contexts(first: 9) {nodes {
          ... on CheckRun {name status isRequired(pullRequestNumber: 1)}
          ... on StatusContext {context isRequired(pullRequestNumber: 1)}
        }}}}}}
      }}`)
  )
  expect(errors).toBeUndefined()
  expect(data.repository.defaultBranchRef).toEqual({
    name: 'main',
    refUpdateRule: {requiredStatusCheckContexts: ['build']},
    target: {tree: {oid: repo.tree()}}
  })
  expect(data.repository.object.entries).toEqual([{name: 'ci.yml', object: {isBinary: false}}])
  const [node] = data.repository.pullRequests.nodes
  expect(node).toMatchObject({
    reviewDecision: 'REVIEW_REQUIRED',
    stack: null,
    latestOpinionatedReviews: {totalCount: 0},
    comments: {nodes: [{viewerDidAuthor: true, author: {__typename: 'Bot', login: 'github-actions'}}]},
    timelineItems: {nodes: [{__typename: 'LabeledEvent'}, {__typename: 'HeadRefForcePushedEvent'}]}
  })
  expect(node.commits.nodes[0].commit.statusCheckRollup.contexts.nodes).toEqual([
    {name: 'build', status: 'IN_PROGRESS', isRequired: true},
    {context: 'docs', isRequired: false}
  ])
})

test('GraphQL gives partial data beside typed errors, and pages by cursor', async () => {
  const {repo, graphql} = await setUp()
  const pull = repo.openPull({head: 'a', files: {'b.txt': 'b'}})
  for (const text of ['1', '2', '3']) pull.comment(text)
  repo.setCheck('a', 'build', 'success')
  const token = repo.jobToken({'pull-requests': 'read'})
  const {data, errors} = await graphql(
    inRepo(`gone: pullRequest(number: 9) {id} issue(number: 1) {id} many: pullRequest(number: 1) {labels(first: 101) {nodes {name}}}
      pullRequest(number: 1) {
        comments(last: 2) {pageInfo {startCursor hasPreviousPage}}
        commits(last: 1) {nodes {commit {statusCheckRollup {contexts(first: 1) {nodes {__typename}}}}}}
      }`),
    token
  )
  expect(errors.map((error: {type: string}) => error.type)).toEqual([
    'NOT_FOUND',
    'FORBIDDEN',
    'EXCESSIVE_PAGINATION',
    'FORBIDDEN'
  ])
  const {startCursor, hasPreviousPage} = data.repository.pullRequest.comments.pageInfo
  const earlier = await graphql(
    inRepo(`pullRequest(number: 1) {comments(last: 2, before: "${startCursor}") {nodes {body}}}`)
  )
  expect([hasPreviousPage, earlier.data.repository.pullRequest.comments.nodes]).toEqual([true, [{body: '1'}]])
})

test('one mutation can fail beside another, but updateRefs moves all refs or none', async () => {
  const {repo, graphql} = await setUp()
  const issue = repo.openIssue('Talk')
  const ids = (await graphql(inRepo('id issue(number: 1) {id}'))).data.repository
  const [old, tip] = [repo.sha(), repo.commit('main', {'b.txt': 'b'})]
  const {errors} = await graphql(`mutation {
    refs: updateRefs(input: {repositoryId: "${ids.id}", refUpdates: [
      {name: "refs/x/new", afterOid: "${tip}"}, {name: "refs/heads/main", beforeOid: "${old}", afterOid: "${old}", force: true}
    ]}) {clientMutationId}
    said: addComment(input: {subjectId: "${ids.issue.id}", body: "Hello"}) {commentEdge {node {id}}}
    edit: updateIssue(input: {id: "${ids.issue.id}", body: "Board"}) {issue {id}}
  }`)
  expect(errors).toMatchObject([{path: ['refs']}])
  expect([repo.refs(), issue.comments()[0].body, issue.body]).toEqual([{'refs/heads/main': tip}, 'Hello', 'Board'])
})
