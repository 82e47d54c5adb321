import {expect, test} from '@jest/globals'
import {stringify} from 'yaml'
import {restackCommands} from '../../src/messages/annotations.js'
import {Project} from '../local/project.js'
import {cli, folderWith, hosted, POLICY} from '../setup/rig.js'

test('merge-train plan prints the order, or all problems, and only reads', async () => {
  const policy = stringify({gates: {test: {command: 'true'}}, upstreams: {'acme/lib': {submodule: 'vendor/lib'}}})
  const {github, repo} = await hosted({[POLICY]: policy, 'vendor/lib': {submodule: 'a'.repeat(40)}})
  github.createRepo('acme/lib', {files: {'a.txt': 'a'}}).openPull({head: 'up', title: 'Add it', files: {'b.txt': 'b'}})
  repo.openPull({head: 'use', title: 'Use it', body: 'Depends-On: acme/lib#1', files: {'c.txt': 'c'}})
  repo.openPull({head: 'lost', body: 'Depends-On: #8, #9', files: {'d.txt': 'd'}})
  const env = {GITHUB_API_URL: github.url, GITHUB_REPOSITORY: 'acme/app', GH_TOKEN: github.userToken('reader')}
  const plan = (...args: string[]) => cli(folderWith(), ['plan', ...args], env)

  const {status, stdout} = await plan('1')
  expect(status).toBe(0)
  expect(stdout).toMatch(
    /^1\. acme\/lib#1 .* Add it\n2\. acme\/app#1 .* Use it\n.*vendor\/lib is pinned.*\n.*--set \w{20}\n$/
  )
  const refused = await plan('--json', 'acme/app#2')
  expect([refused.status, JSON.parse(refused.stdout)]).toMatchObject([
    1,
    {ok: false, order: [], errors: [{code: 'dependency-unknown'}, {code: 'dependency-unknown'}]}
  ])
  expect(await plan('one')).toMatchObject({status: 2, stderr: expect.stringContaining('prs-invalid')})
  expect(github.requests.filter(({write}) => write)).toEqual([])
})

test.each(['squash', 'rebase'])('a local train stamps with real git, by %s', async method => {
  const stamp = {versions: [{file: 'src/é version.txt'}], changelog: 'NEWS.md', fragments: 'news'}
  const project = new Project({
    [POLICY]: stringify({gates: {test: {command: 'test ! -e bad'}}, stamp}),
    'src/é version.txt': '\uFEFF0.9.9\r\n',
    'NEWS.md': '# News\n'
  })
  project.commit('a', {'news/a.minor.md': '- A.\n'})
  project.commit('bad', {bad: '', 'news/bad.md': '- Bad.\n'})
  project.commit('c', {'news/deep/c.md': '- C.\n', c: 'c'})
  expect(await project.run('--merge-method', method, 'a', 'bad', 'c')).toMatchObject({landed: ['a', 'c']})
  expect(project.read('src/é version.txt')).toBe('\uFEFF0.10.1\r\n')
  expect(project.read('NEWS.md')).toBe('# News\n\n## 0.10.1\n\n- C.\n\n## 0.10.0\n\n- A.\n')
  expect(project.git('ls-tree', '--name-only', 'main').split('\n')).not.toContain('news')
  expect([project.history('%an'), project.git('fsck', '--strict', '--no-dangling')]).toEqual([['author', 'author'], ''])
})

test('the commands for a restack by hand keep what the child removed removed', () => {
  const project = new Project()
  const parent = project.commit('a', {a: 'a', scaffold: 'for now'})
  project.commit('b', {b: 'b', scaffold: null}, {from: 'a'})
  project.commit('main', {a: 'a', scaffold: 'for now'}, {message: 'Squash a'})
  project.git('remote', 'add', 'origin', '.')
  project.git('switch', '--quiet', 'b')
  const [, fetch, rebase] = restackCommands({id: '2', alreadyApplied: [parent]}, 'main')
  for (const command of [fetch, rebase]) project.git(...command.split(' ').slice(1))
  expect([project.git('rev-parse', 'b^'), project.files('b')]).toEqual([
    project.git('rev-parse', 'main'),
    ['a', 'b', 'readme.txt']
  ])
})
