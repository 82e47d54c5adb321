import {expect, test} from '@jest/globals'
import {CI, setUp, workflows} from './setup.js'

test.each([
  ['merge', ['Merge pull request #1 from acme/a'], 2],
  ['squash', ['a (#1)'], 1],
  ['rebase', ['Change c.txt', 'a'], 1]
])('%s guards the head but not the base', async (method, subjects, parents) => {
  const {github, repo, rest} = await setUp()
  const pull = repo.openPull({head: 'a', files: {'b.txt': 'b'}})
  const stale = pull.headSha
  pull.commit({'c.txt': 'c'})
  expect((await rest('PUT /pulls/1/merge', {merge_method: method, sha: stale})).status).toBe(409)
  github.intercept(/merge$/, {before: () => repo.commit('main', {'a.txt': 'raced'}, {message: 'Race'})})
  const {body} = await rest('PUT /pulls/1/merge', {merge_method: method, sha: pull.headSha})
  expect(repo.log().map(commit => commit.subject)).toEqual([...subjects, 'Race', 'Initial commit'])
  expect(repo.log()[0].parents).toHaveLength(parents)
  expect([pull.mergeSha, repo.file('a.txt'), repo.file('b.txt'), repo.file('c.txt')]).toEqual([
    body.sha,
    'raced',
    'b',
    'c'
  ])
})

test('a rebase can conflict where a merge does not, and merge=union is ignored', async () => {
  const {repo, rest} = await setUp({files: {'.gitattributes': 'a.txt merge=union\n'}})
  repo.openPull({head: 'undone', files: {'a.txt': 'mine\n'}}).commit({'a.txt': 'one\n', 'b.txt': 'b'})
  repo.openPull({head: 'clash', files: {'a.txt': 'other\n'}})
  repo.commit('main', {'a.txt': 'theirs\n'})
  expect((await rest('PUT /pulls/1/merge', {merge_method: 'rebase'})).body.message).toBe("This branch can't be rebased")
  expect((await rest('PUT /pulls/1/merge')).status).toBe(200)
  expect((await rest('GET /pulls/2')).body.mergeable).toBeNull()
  expect((await rest('GET /pulls/2')).body.mergeable_state).toBe('dirty')
  expect((await rest('PUT /pulls/2/merge')).status).toBe(405)
})

test('a status meets a required check, a dispatched job does not, and strict wants the tip', async () => {
  const {github, repo, rest} = await setUp()
  repo.protect('main', {requiredChecks: ['unit'], strict: true, requiredReviews: 1, dismissStaleReviews: true})
  const [first, second] = ['a', 'b'].map(head => repo.openPull({head, files: {[head]: head}}))
  first.review()
  first.commit({more: 'more'})
  repo.dispatch('ci.yml', {ref: 'a'}).finish()
  expect((await rest('PUT /pulls/1/merge')).body.message).toMatch(/"unit" is expected[^]*1 approving review/)
  for (const pull of [first, second]) {
    pull.review()
    await rest(`POST /statuses/${pull.headSha}`, {state: 'success', context: 'unit'})
  }
  expect((await rest('PUT /pulls/1/merge')).status).toBe(200)
  expect((await rest('PUT /pulls/2/merge')).status).toBe(405)
  expect((await rest('PUT /pulls/2/merge', {}, github.appToken('lander', {bypass: true}))).status).toBe(200)
  expect(() => repo.commit('main', {x: 'x'})).toThrow('Changes must be made through a pull request.')
})

test('only rulesets are listed, and only classic protection shows on the branch', async () => {
  const {repo, rest} = await setUp()
  repo.protect('main', {classic: true, requiredChecks: ['old']})
  repo.protect('*', {linearHistory: true, allowDeletions: true, allowForcePushes: true})
  expect((await rest('GET /rules/branches/main')).body).toMatchObject([{type: 'required_linear_history'}])
  expect((await rest('GET /rules/branches/train%2Fone')).body).toEqual([])
  expect((await rest('GET /branches/main')).body.protection.required_status_checks.contexts).toEqual(['old'])
})

test('a token cannot merge a workflow file that no branch has', async () => {
  const {github, repo, rest} = await setUp()
  repo.openPull({head: 'top', files: workflows({'ci.yml': `# top${CI}`})})
  repo.openPull({head: 'end', files: workflows({'ci.yml': `${CI}# end\n`})})
  expect((await rest('PUT /pulls/1/merge')).status).toBe(200)
  expect(await rest('PUT /pulls/2/merge')).toMatchObject({
    status: 403,
    body: {message: expect.stringContaining('without `workflows` permission')}
  })
  const app = github.appToken('lander', {permissions: {contents: 'write', workflows: 'write'}})
  expect((await rest('PUT /pulls/2/merge', {}, app)).status).toBe(200)
})

test.each([
  [true, 'open', 'main'],
  [false, 'closed', 'parent']
])('a child survives only if GitHub itself deletes its base (%s)', async (deleteBranchOnMerge, state, base) => {
  const {repo, rest} = await setUp({deleteBranchOnMerge})
  const parent = repo.openPull({head: 'parent', files: {p: 'p'}})
  const child = repo.openPull({head: 'child', base: 'parent', files: {c: 'c'}})
  parent.merge()
  await rest('DELETE /git/refs/heads/parent')
  expect([child.state, child.base]).toEqual([state, base])
})

test('merging a pull request also merges one whose commits it contains', async () => {
  const {repo} = await setUp()
  const inner = repo.openPull({head: 'inner', files: {i: 'i'}})
  repo.openPull({head: 'outer', from: 'inner', files: {o: 'o'}}).merge()
  expect(inner.state).toBe('merged')
})

test('a native stack merges only asynchronously, with all below it, and rebases the rest', async () => {
  const {github, repo, rest} = await setUp()
  const pulls = ['a', 'b', 'c'].map((head, index) =>
    repo.openPull({head, base: ['main', 'a', 'b'][index], files: {[head]: head}})
  )
  repo.stack(...pulls)
  github.quirks.asyncMergeMs = 600_000
  expect((await rest('PUT /pulls/1/merge')).status).toBe(403)
  const {status, body} = await rest('PUT /pulls/2/merge-async', {merge_method: 'squash', sha: pulls[1].headSha})
  expect([status, (await rest('PUT /pulls/2/merge-async')).status]).toEqual([202, 409])
  github.clock.advance(600_000)
  expect((await rest(`GET /pulls/2/merge-async/${body.details.uuid}`)).body).toMatchObject({
    status: 'merged',
    details: {sha: repo.sha()}
  })
  expect(pulls.map(pull => pull.state)).toEqual(['merged', 'merged', 'open'])
  expect([pulls[2].base, repo.log('c')[0].parents]).toEqual(['main', [repo.sha()]])
})
