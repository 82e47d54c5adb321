import {readFileSync} from 'node:fs'
import {join} from 'node:path'
import {expect, test} from '@jest/globals'
import {at, cli, git, hosted, init, POLICY, repoWith, USES} from './rig.js'

const CI = `# Our checks.
name: CI
on:
  push:
    branches: [main]
  pull_request:
concurrency:
  group: \${{ github.workflow }}-\${{ github.ref }}
  cancel-in-progress: true
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: bash test.sh
  docs:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-latest
    steps:
      - run: echo built
`
const PROJECT = {'test.sh': 'grep -q good app.txt\n', 'app.txt': 'good\n'}
const CHANGE = {head: 'feature', files: {'app.txt': 'still good\n'}}

/** What a person does: init in a clone, push what it wrote, and ask doctor. */
async function adopt(files, args = [], settings = {}) {
  const {github, repo} = await hosted(files, settings)
  const clone = repoWith(files)
  git(clone, 'remote', 'add', 'origin', `${github.url}/acme/app.git`)
  expect(await cli(clone, ['init', '--yes', '--uses', USES, ...args])).toMatchObject({status: 0})
  const written = git(clone, 'ls-files', '--others', '--modified').trim().split('\n')
  repo.commit('main', Object.fromEntries(written.map(path => [path, readFileSync(join(clone, path))])))
  const doctor = await cli(clone, ['doctor', '--json'], {
    GH_TOKEN: github.userToken('writer'),
    GITHUB_API_URL: github.url
  })
  expect(JSON.parse(doctor.stdout)).toMatchObject({ok: true, errors: [], warnings: []})
  expect(doctor.stdout).toContain('status-not-required')
  return {github, repo, clone}
}

/** Really executes the workflows until every pull request has merged, and gives the logs of the runs that failed. */
async function settle(
  github,
  repo,
  which = run => run.event !== 'push' && repo.pulls().some(({state}) => state === 'open')
) {
  const stop = github.autoRun(which)
  await github.idle()
  stop()
  const failed = repo.runs().filter(run => run.conclusion === 'failure')
  return failed.flatMap(run => run.model.latest.jobs.map(job => job.log)).join('')
}

test('an ordinary repository goes from init to a merged pull request, which first waits for its own check', async () => {
  const {github, repo} = await adopt({...PROJECT, [at('ci.yml')]: CI})
  repo.protect('main', {requiredChecks: ['test', 'merge-train']})
  const pull = repo.openPull(CHANGE)
  pull.comment('/train add')
  await repo.runs({event: 'issue_comment'})[0].execute()
  expect(repo.runs({event: 'workflow_dispatch'})).toEqual([])
  expect(await settle(github, repo)).toBe('')
  expect([pull.state, repo.file('app.txt')]).toEqual(['merged', 'still good\n'])
  expect(repo.runs({workflow: 'ci.yml', event: 'workflow_dispatch'})).toMatchObject([{conclusion: 'success'}])
})

test('so does one with no CI, by a command gate', async () => {
  const {github, repo} = await adopt(PROJECT, ['--command', 'bash test.sh'])
  const pull = repo.openPull(CHANGE)
  pull.comment('/train add')
  expect(await settle(github, repo)).toBe('')
  expect(pull.state).toBe('merged')
  expect(repo.runs({workflow: 'merge-train-gate.yml'})).toMatchObject([{conclusion: 'success'}])
})

test("with an App, a manual request lands and starts the base's push workflows", async () => {
  const settings = {vars: {MERGE_TRAIN_CLIENT_ID: 'train'}, secrets: {MERGE_TRAIN_PRIVATE_KEY: 'key'}}
  const {github, repo} = await adopt({...PROJECT, [at('ci.yml')]: CI}, ['--app'], settings)
  const scopes = ['actions', 'contents', 'issues', 'pull-requests', 'statuses', 'workflows']
  github.appToken('train', {
    permissions: {checks: 'read', ...Object.fromEntries(scopes.map(scope => [scope, 'write']))}
  })
  const pull = repo.openPull(CHANGE)
  repo.dispatch('merge-train.yml', {inputs: {prs: String(pull.number)}})
  // An App's own labels, comments and pushes start workflows, so this one runs to the end: they must not go on for ever.
  expect(await settle(github, repo, run => run.event !== 'push')).toBe('')
  expect(pull.state).toBe('merged')
  expect(repo.runs({workflow: 'ci.yml', event: 'push'}).at(-1).sha).toBe(pull.mergeSha)
})

test('the example to paste lands a label and a manual request that come at once', async () => {
  const {files} = await init({...PROJECT, [at('ci.yml')]: CI})
  const {github, repo} = await hosted({...files, [at('merge-train.yml')]: readFileSync('examples/merge-train.yml')})
  const pulls = ['a', 'b'].map(name => repo.openPull({head: name, files: {[name]: name}}))
  pulls[0].label('merge-train')
  repo.dispatch('merge-train.yml', {inputs: {prs: String(pulls[1].number)}})
  expect(await settle(github, repo)).toBe('')
  expect(pulls.map(({state}) => state)).toEqual(['merged', 'merged'])
})

test('when no workflow listens for the dispatch, doctor says so, and no entry is dropped', async () => {
  const {files} = await init({...PROJECT, [at('ci.yml')]: CI})
  const deaf = {...files, [at('ci.yml')]: CI}
  const doctor = await cli(repoWith(deaf), ['doctor', '--offline'])
  expect(doctor).toMatchObject({status: 1, stdout: expect.stringContaining('[workflow-no-dispatch]')})

  const {github, repo} = await hosted(deaf)
  const pull = repo.openPull(CHANGE)
  for (const run of repo.runs()) run.stick()
  pull.comment('/train add')
  expect(await settle(github, repo)).toContain('[workflow-no-dispatch]')
  expect(pull.state).toBe('open')

  const mended = await init(deaf)
  expect(mended.files[POLICY]).toBe(files[POLICY])
  repo.commit('main', {[at('ci.yml')]: mended.files[at('ci.yml')]})
  repo.schedule()
  await settle(github, repo)
  expect(pull.state).toBe('merged')
})
