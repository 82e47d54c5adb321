import {readFileSync} from 'node:fs'
import {join} from 'node:path'
import {expect, test} from '@jest/globals'
import {parse} from 'yaml'
import {findOwnSource} from '../../src/setup/init/own-version.js'
import {at, cli, folderWith, git, init, POLICY, repoWith, USES, workflow} from './rig.js'

const CI = {[at('ci.yml')]: workflow('pull_request')}
const CONTROLLER = at('merge-train.yml')
const RUNNER = at('merge-train-gate.yml')
const paths = ({changes}) => changes.map(({path}) => path)
const untracked = folder => git(folder, 'ls-files', '--others', '--modified').split('\n').filter(Boolean)

test('it writes only when told to, from any folder, and a second run changes nothing', async () => {
  const folder = repoWith({...CI, 'src/a.js': ''})
  const run = (...args) => cli(join(folder, 'src'), ['init', '--uses', USES, ...args])
  const [dry, unasked] = await Promise.all([run('--dry-run'), run()])
  expect(dry).toMatchObject({status: 0, stdout: expect.stringContaining(`create  ${POLICY}`)})
  expect(unasked).toMatchObject({status: 2, stderr: expect.stringContaining('--yes')})
  expect(untracked(folder)).toEqual([])
  expect((await run('--yes')).status).toBe(0)
  expect(untracked(folder).sort()).toEqual([POLICY, at('ci.yml'), CONTROLLER])
  expect(await run()).toMatchObject({status: 0, stdout: expect.stringContaining('Nothing to change')})
  expect(readFileSync(join(folder, CONTROLLER), 'utf8')).toContain('uses: acme/merge-train/actions/land@v1')
})

test.each([
  [180, undefined],
  [240, '255m']
])('a gate whose jobs may take %i minutes gets the `timeout` %s', async (minutes, timeout) => {
  const slow = CI[at('ci.yml')].replace(/^( *)runs-on:/m, `$1timeout-minutes: ${minutes}\n$&`)
  const {files} = await init({[at('ci.yml')]: slow})
  expect(parse(files[POLICY]).gates).toEqual({ci: {workflow: 'ci.yml', timeout}})
})

test('bad usage is named', async () => {
  const [outside, address] = await Promise.all([
    cli(folderWith(), ['init']),
    cli(folderWith(), ['init', '--uses', 'a/b'])
  ])
  expect(outside).toMatchObject({status: 2, stderr: expect.stringContaining('[not-a-checkout]')})
  expect(address).toMatchObject({status: 2, stderr: expect.stringContaining('OWNER/REPO@REF')})
})

test.each([
  [['init', '--repo', 'file'], '[not-a-checkout]'],
  [['init', '--yes', '--command', ' '], 'must not be empty'],
  [['doctor', '--offline', '--summary', 'no/such/folder'], '[write-failed]']
])('%j is refused with its cause', async (args, cause) => {
  expect(await cli(repoWith({file: ''}), args)).toEqual({status: 2, stdout: '', stderr: expect.stringContaining(cause)})
})

test('the placeholder is an error until --uses replaces it, even in an edited workflow', async () => {
  const first = await init(CI, {uses: undefined})
  expect(first.errors).toMatchObject([{code: 'uses-placeholder', file: CONTROLLER}])
  const second = await init({...first.files, [CONTROLLER]: `# Ours.\n${first.files[CONTROLLER]}`})
  expect(second.errors).toEqual([])
  expect(second.files[CONTROLLER]).toBe(`# Ours.\n${(await init(CI)).files[CONTROLLER]}`)
})

test('the address comes from where the program was installed', async () => {
  const commit = 'a'.repeat(40)
  const installed = resolved => {
    const lock = JSON.stringify({packages: {'node_modules/merge-train': {resolved}}})
    return findOwnSource(join(folderWith({'.package-lock.json': lock}), 'merge-train'))
  }
  expect(await installed(`git+ssh://git@github.com/acme/train.git#${commit}`)).toBe(`acme/train@${commit}`)
  expect(await installed(`git+https://example.com/acme/train.git#${commit}`)).toBeUndefined()

  const clone = repoWith({'actions/build-train/action.yml': ''})
  git(clone, 'commit', '--quiet', '--message=One')
  git(clone, 'remote', 'add', 'origin', 'git@github.com:acme/train.git')
  expect(await findOwnSource(clone)).toBeUndefined()
  git(clone, 'update-ref', 'refs/remotes/origin/main', 'HEAD')
  expect(await findOwnSource(clone)).toBe(`acme/train@${git(clone, 'rev-parse', 'HEAD').trim()}`)
})

test('a workflow that init wrote follows new options and workflows; an edited one is kept', async () => {
  const {files} = await init(CI)
  const added = {...files, [at('c.yml')]: workflow('pull_request').replace('CI', 'C++')}
  const again = await init(added, {uses: undefined, app: true})
  expect([paths(again), again.found('wake-missing')]).toEqual([[CONTROLLER], []])
  expect(parse(again.files[CONTROLLER]).on.workflow_run.workflows).toEqual(['C\\+\\+', 'CI'])
  expect(parse(again.files[CONTROLLER]).jobs.tick.environment.name).toBe('merge-train')
  expect(paths(await init(again.files))).toEqual([])

  const edited = await init({...added, [CONTROLLER]: files[CONTROLLER].replaceAll('slim', 'latest')}, {app: true})
  expect([paths(edited), edited.found('left-alone').length, edited.found('wake-missing').length]).toEqual([[], 1, 1])
})

test('with no CI it offers a command gate, or asks for one', async () => {
  const {policy, changes, found, errors} = await init({
    'package.json': '{"scripts": {"test": "jest"}}',
    'package-lock.json': ''
  })
  expect(policy.gates).toEqual({test: {command: 'npm ci && npm test'}})
  expect(paths({changes})).toEqual([POLICY, RUNNER, CONTROLLER])
  expect([found('command-guessed').length, errors]).toEqual([1, []])
  await expect(init({'a.txt': ''})).rejects.toThrow('[no-gate]')
  await expect(init({'go.mod': '', [at('ci.yml')]: 'on: [push'})).rejects.toThrow('not valid YAML')
  const command = `echo 'a: #b' "$HOME"\ntrue`
  expect((await init({}, {command})).policy.gates.test).toEqual({command})
})

test('after pass-env changes, only the list of secrets does', async () => {
  const {files} = await init({}, {command: 'make'})
  const own = files[RUNNER].replace('      - name: Check', '      - uses: actions/setup-go@v6\n$&').replaceAll(
    '\n',
    '\r\n'
  )
  const policy = names => `gates: {a: {command: make, pass-env: [${names}]}}`
  const more = await init({...files, [RUNNER]: own, [POLICY]: policy('B, A')})
  expect([paths(more), more.errors]).toEqual([[RUNNER], []])
  expect(more.files[RUNNER]).toMatch(/'A B'\r\n +A: \$\{\{ secrets.A }}.*\r\n +B: /)
  expect((await init({...more.files, [POLICY]: policy('')})).files[RUNNER]).toBe(own)
})

test('the merge method follows the history', async () => {
  const {policy} = await init(CI, {}, {subjects: ['Two (#2)', 'One (#1)', 'Start']})
  expect(policy['merge-method']).toBe('squash')
})

test('it stops at a policy with mistakes, and at a file in the way', async () => {
  await expect(init({...CI, [POLICY]: 'gate: {}'})).rejects.toThrow('[policy-invalid]')
  await expect(init({...CI, [CONTROLLER]: workflow('schedule')})).rejects.toThrow('[file-in-the-way]')
})
