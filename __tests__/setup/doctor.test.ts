import {cpSync, readFileSync, symlinkSync} from 'node:fs'
import {join} from 'node:path'
import {describe, expect, test} from '@jest/globals'
import {examine} from '../../src/setup/doctor/doctor.js'
import {
  at,
  checkoutOf,
  cli,
  DIST,
  doctor,
  folderWith,
  git,
  hosted,
  init,
  POLICY,
  repoWith,
  TEST_JOB,
  workflow
} from './rig.js'

const CONTROLLER = at('merge-train.yml')
const installed = async (options = {}) => (await init({[at('ci.yml')]: workflow('pull_request')}, options)).files
const serious = findings =>
  findings.filter(({level}) => ['error', 'warning'].includes(level)).map(({level, code}) => `${level} ${code}`)

describe('the files', () => {
  test.each([
    ['gates: {a: {workflow: ci.yml, job: [test]}}', 'error policy-invalid'],
    ['gates: {a: {workflow: cii.yml}}', 'error workflow-unknown'],
    ['gates: {a: {workflow: ci.yml, inputs: {suite: all}}}', 'error workflow-input-unknown'],
    ['gates: {a: {workflow: ci.yml, jobs: [tset]}}', 'error job-unknown'],
    ['gates: {a: {workflow: ci.yml, may-skip: [deploy]}}', 'warning job-unknown'],
    ['gates: {a: {workflow: ci.yml, jobs: [test, "test (20)", "te*"]}}', undefined]
  ])('%s: %s', async (policy, expected) => {
    const {findings} = await doctor({...(await installed()), [POLICY]: policy})
    expect(serious(findings)).toEqual(expected ? [expected] : [])
  })

  test.each([
    ['      statuses: write # the merge-train status\n', '', 'error permission-missing'],
    ["  schedule:\n    - cron: '23 * * * *'\n", '', 'warning trigger-missing'],
    ['    runs-on: ubuntu-latest', '    run-on: ubuntu-latest', 'error workflow-syntax'],
    ['actions/land@', 'actions/other@', 'error controller-missing']
  ])('the workflow with %j as %j', async (from, to, expected) => {
    const files = await installed()
    const {findings} = await doctor({...files, [CONTROLLER]: files[CONTROLLER].replace(from, to)})
    expect([...new Set(serious(findings))]).toEqual([expected])
  })

  test('a workflow that ends with land gets a note, and init adds the step that it lacks', async () => {
    const files = await installed()
    expect((await doctor(files)).found('starts-wait')).toEqual([])
    const text = files[CONTROLLER].replace('- id: land\n        uses', '- uses').replace(
      /\n +# Starts the runs.*?\n\n/s,
      '\n\n'
    )
    const released = {...files, [CONTROLLER]: text}
    expect((await doctor(released)).found('starts-wait')).toMatchObject([{level: 'note'}])
    expect((await init(released)).files[CONTROLLER]).toBe(files[CONTROLLER])
  })

  test("a command gate's secrets and globs", async () => {
    const policy = 'gates: {a: {command: make, pass-env: [KEY], records: ["*.{xml,json}"]}}'
    const {findings} = await doctor({...(await installed({command: 'make'})), [POLICY]: policy})
    expect(serious(findings)).toEqual(['error workflow-secret-unlisted', 'error records-glob'])
  })

  test('errors fail, warnings do not, and text from files stays text', async () => {
    const step = `\n      - {name: "##[error]\\e[2J", if: "!github.head_ref", run: npm publish}`
    const {files} = await init({[at('ci.yml')]: workflow('pull_request', TEST_JOB + step)})
    const [warned, empty] = await Promise.all([
      cli(repoWith(files), ['doctor']),
      cli(repoWith({a: ''}), ['doctor', '--offline', '--json'])
    ])
    expect(warned.status).toBe(0)
    expect(warned.stdout).toMatch(/^!!! WARNING \[publishes-unmerged\] .github\/workflows\/ci.yml:10\n/)
    expect(warned.stdout).toContain('There is no token')
    expect(['##[', '\x1b'].filter(text => warned.stdout.includes(text))).toEqual([])
    expect(empty.status).toBe(1)
    expect(JSON.parse(empty.stdout)).toMatchObject({
      ok: false,
      errors: [{code: 'policy-missing'}, {code: 'controller-missing'}]
    })
  })
})

describe('the settings', () => {
  async function examined(arrange, {as, policy = '', app} = {}) {
    const files = await installed({app, dispatch: true})
    files[POLICY] = `gates: {ci: {workflow: ci.yml}}\n${policy}`
    const {github, repo} = await hosted(files)
    arrange(repo)
    const token = as ? github.userToken(as) : repo.jobToken({actions: 'read', contents: 'read'})
    const findings = await examine(checkoutOf(files), {token, apiUrl: github.url, repository: 'acme/app'})
    expect(github.requests.filter(({write}) => write)).toEqual([])
    return findings
  }
  const protect =
    (rule, branches = 'main') =>
    repo =>
      repo.protect(branches, rule)
  const STRICT = {requiredChecks: ['test'], strict: true}

  test.each([
    ['nothing', protect({requiredChecks: ['merge-train'], requiredReviews: 1}), {}],
    ['error merge-method-disabled', repo => (repo.settings.mergeMethods = ['squash']), {}],
    ['error merge-method-refused', protect({requirePullRequest: true, allowedMethods: ['squash']}), {}],
    ['error require-up-to-date', protect(STRICT), {}],
    ['warning require-up-to-date', protect(STRICT), {app: true}],
    ['error require-up-to-date', protect({...STRICT, classic: true}), {as: 'admin'}],
    ['error linear-history', protect({linearHistory: true, classic: true}), {}],
    ['error signed-commits', protect({signatures: true}), {policy: 'merge-method: rebase'}],
    ['error native-queue', protect({mergeQueue: true}), {}],
    ['error push-refused', protect({requirePullRequest: true}), {policy: 'land-via: push'}],
    ['error prefix-rules', protect({}, '**'), {}],
    ['error schedule-disabled', repo => (repo.workflow('merge-train.yml').state = 'disabled_inactivity'), {}],
    ['warning gate-never-green', repo => repo.dispatch('ci.yml').finish('failure'), {}]
  ])('%s', async (expected, arrange, options) => {
    expect(serious(await examined(arrange, options))).toEqual(expected === 'nothing' ? [] : [expected])
  })

  test('it says what the token could not see', async () => {
    const findings = await examined(protect({...STRICT, classic: true}))
    expect(findings).toContainEqual(
      expect.objectContaining({level: 'unchecked', message: expect.stringContaining('classic protection of main')})
    )
  })

  test('a refused token leaves the files checked', async () => {
    const {github} = await hosted({a: ''})
    const findings = await examine(checkoutOf({}), {token: 'wrong', apiUrl: github.url, repository: 'acme/app'})
    expect(findings.map(({code}) => code)).toEqual(expect.arrayContaining(['policy-missing', 'settings-unchecked']))
  })

  test("the action reads with the doctor job's permissions, and writes the summary", async () => {
    const files = await installed()
    const {repo} = await hosted(files, {mergeMethods: ['squash']})
    const copy = folderWith()
    cpSync('actions/doctor', join(copy, 'actions/doctor'), {recursive: true})
    symlinkSync(DIST, join(copy, 'dist'))
    const job = repo.dispatch('merge-train.yml', {inputs: {command: 'doctor'}}).startJob({name: 'doctor'})
    const workspace = job.env().GITHUB_WORKSPACE
    cpSync(folderWith(files), workspace, {recursive: true})
    git(workspace, 'init', '--quiet')
    const {exitCode, summary} = await job.action(join(copy, 'actions/doctor'))
    expect(summary).toMatch(/^## merge-train doctor\n\n1 error, [^]*merge-method-disabled/)
    expect(summary).not.toContain('Could not read')
    expect(exitCode).toBe(1)
  })
})

test('the example to paste passes but for its placeholder', async () => {
  const {findings} = await doctor({...(await installed()), [CONTROLLER]: readFileSync('examples/merge-train.yml')})
  expect(serious(findings)).toEqual(['error uses-placeholder'])
})
