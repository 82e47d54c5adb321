import {readFileSync} from 'node:fs'
import {join} from 'node:path'
import {describe, expect, test} from '@jest/globals'
import {parse} from 'yaml'
import {appSteps, askGitHub, describePlan, describeWays, openCheckout, planInit} from '../../src/setup/index.js'
import {findOwnSource} from '../../src/setup/init/own-version.js'
import {
  at,
  checkoutOf,
  cli,
  folderWith,
  git,
  hosted,
  init,
  job,
  POLICY,
  repoWith,
  TEST_JOB,
  USES,
  workflow
} from './rig.js'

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
  expect(dry.stdout).toMatch(/^There are two ways.*\n +With --app: a GitHub App.*\n.*GITHUB_TOKEN/)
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

const history = (count, origin, subject) => Array(count).fill({origin, subject})
test.each([
  ['squash', [...history(2, 'web', 'A fix (#2)'), ...history(1, 'direct', 'Start')]],
  ['squash', [...history(9, 'web', 'A fix'), ...history(12, 'merge', 'Merge branch v3 into main')]],
  ['merge', [...history(3, 'merge', 'A fix (#2)'), ...history(2, 'web', 'A bump (#3)')]],
  ['merge', history(9, 'direct', 'A fix')],
  ['rebase', [...history(9, 'replayed', 'A fix'), ...history(2, 'web', 'A bump (#3)')]]
])('the merge method follows the history: %s', async (method, commits) => {
  const facts = {subjects: commits.map(({subject}) => subject), origins: commits.map(({origin}) => origin)}
  expect((await init(CI, {}, facts)).policy['merge-method']).toBe(method)
})

test('git says how each commit was made', async () => {
  const folder = repoWith(CI)
  const commit = (...args) => git(folder, 'commit', '--quiet', '--allow-empty', '--message=A (#1)', ...args)
  commit()
  git(folder, 'branch', 'side')
  commit('--author=other <other@example.com>')
  git(folder, '-c', 'user.email=noreply@github.com', 'commit', '--quiet', '--allow-empty', '--message=B')
  const merge = git(folder, 'commit-tree', '-p', 'HEAD', '-p', 'side', '-m', 'C', 'HEAD^{tree}').trim()
  git(folder, 'reset', '--quiet', merge)
  expect((await openCheckout(folder)).facts).toMatchObject({
    subjects: ['C', 'B', 'A (#1)', 'A (#1)'],
    origins: ['merge', 'web', 'replayed', 'direct']
  })
})

describe('with a token', () => {
  const FILES = {...CI, [at('slow.yml')]: workflow('pull_request', job('slow', '', 'run: make test'))}
  const ask = (github, token) =>
    askGitHub(checkoutOf(FILES, {base: 'wrong'}), {token, apiUrl: github.url, repository: 'acme/app'})

  test.each([false, true])(
    'gates and merge method follow the rules, and nothing is written there (classic: %s)',
    async classic => {
      const {github, repo} = await hosted(FILES)
      repo.protect('main', {requiredChecks: ['test'], linearHistory: true, classic})
      const {checkout, settings, whyUnknown} = await ask(github, github.userToken('writer'))
      const {policy} = await init(FILES, {settings}, checkout.facts)
      expect([policy, whyUnknown]).toEqual([
        {version: 1, gates: {ci: {workflow: 'ci.yml'}}, 'merge-method': 'squash'},
        undefined
      ])
      expect([checkout.facts.base, github.requests.filter(({write}) => write)]).toEqual(['main', []])
    }
  )

  test('the command asks GitHub, unless it is offline', async () => {
    const {github, repo} = await hosted(FILES)
    repo.protect('main', {requiredChecks: ['test']})
    const env = {GH_TOKEN: github.userToken('writer'), GITHUB_API_URL: github.url, GITHUB_REPOSITORY: 'acme/app'}
    const run = (...args) => cli(repoWith(FILES), ['init', '--dry-run', '--app', '--uses', USES, ...args], env)
    expect((await run('--offline')).stdout).toContain('(init ran offline)')
    expect(github.requests).toEqual([])
    expect((await run()).stdout).toMatch(/Gates, by required checks:\n[^]*organizations\/acme\/settings\/apps\/new/)
  })

  test('a workflow that is switched off is no gate', async () => {
    const {github, repo} = await hosted(FILES)
    repo.workflow('slow.yml').state = 'disabled_manually'
    const {settings} = await ask(github, github.userToken('writer'))
    expect(Object.keys((await init(FILES, {settings})).policy.gates)).toEqual(['ci'])
  })

  test('that is refused, init says why and goes by the files', async () => {
    const {settings, whyUnknown} = await ask((await hosted(FILES)).github, 'wrong')
    expect([settings, whyUnknown]).toEqual([
      undefined,
      expect.stringContaining('Could not read any setting of acme/app')
    ])
  })
})

test('the output groups findings, puts the worst first, and leaves the rest to --verbose', async () => {
  const deploys = [...'abcdefghij'].map(name => [
    at(`${name}.yml`),
    workflow('{push: {branches: [main]}}', job(name, '', 'run: npm publish'))
  ])
  const step = `\n      - {name: "##[error]\\e[2J", if: "!github.head_ref", run: "npm publish"}\n      - run: echo \${{ github.base_ref }}`
  const files = {
    [at('ci.yml')]: workflow('pull_request', TEST_JOB + step),
    ...Object.fromEntries(deploys),
    'bors.toml': '',
    Jenkinsfile: ''
  }
  const plan = await planInit(checkoutOf(files), {uses: USES})
  const [brief, full] = [false, true].map(verbose => describePlan(plan, {heading: 'Wrote:', verbose}))
  const codes = text => [...text.matchAll(/^(?:!!! )?\w+ \[([a-z-]+)\]/gm)].map(([, code]) => code)
  expect(codes(brief)).toEqual(['publishes-unmerged', 'value-empty', 'other-ci'])
  expect(brief).toMatch(/--verbose adds 11 more warnings \(deploy-goes-quiet, other-queue\), 1 note\.$/)
  expect(codes(full)).toHaveLength(plan.findings.length)
  expect(['##[', '\x1b'].filter(text => brief.includes(text))).toEqual([])
  expect(describeWays(plan, ['1.', '2.'])).toContain(
    `does not start ${[...'abcdefghij'].map(name => `${name}.yml`).join(', ')}.`
  )
})

test("the App's link has the permissions that its workflow asks for, and its commands quote the branch", async () => {
  const {files} = await init(CI, {app: true})
  const asked = Object.entries(parse(files[CONTROLLER]).jobs.tick.steps[0].with).filter(([key]) =>
    key.startsWith('permission-')
  )
  const steps = appSteps({repository: 'acme/app', branch: 'a;b', serverUrl: 'https://git.example.com'})
  const link = new URL(/https:\S+/.exec(steps)[0])
  expect(link.origin + link.pathname).toBe('https://git.example.com/organizations/acme/settings/apps/new')
  expect(Object.fromEntries(link.searchParams)).toEqual({
    ...{name: 'merge-train-acme', url: 'https://git.example.com/acme/app', public: 'false', webhook_active: 'false'},
    ...Object.fromEntries(asked.map(([key, level]) => [key.replace('permission-', '').replace('-', '_'), level]))
  })
  expect(steps).toContain("deployment-branch-policies -f 'name=a;b'")
  expect(steps).toContain('gh secret set MERGE_TRAIN_PRIVATE_KEY -R acme/app --env merge-train')
})

test('it stops at a policy with mistakes, and at a file in the way', async () => {
  await expect(init({...CI, [POLICY]: 'gate: {}'})).rejects.toThrow('[policy-invalid]')
  await expect(init({...CI, [CONTROLLER]: workflow('schedule')})).rejects.toThrow('[file-in-the-way]')
})
