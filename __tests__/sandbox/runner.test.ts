import {fileURLToPath} from 'node:url'
import {expect, test} from '@jest/globals'
import {unzipSync} from 'fflate'
import {setUp, workflows} from './setup.js'

const PROBE = fileURLToPath(new URL('probe', import.meta.url))

test('an action meets a runner and an artifact service that the real toolkit accepts', async () => {
  const {repo} = await setUp()
  const job = repo.dispatch('ci.yml').startJob({permissions: {actions: 'read'}})
  const result = await job.action(PROBE, {inputs: {artifact: 'state'}})
  expect(result).toMatchObject({exitCode: 0, summary: 'All aboard'})
  expect(result.outputs).toEqual({
    repository: 'acme/app\nacme/app/.github/workflows/ci.yml@refs/heads/main',
    copies: '{"sequence":1} {"sequence":1} false',
    again: expect.stringContaining('409')
  })
  expect(result.annotations).toEqual([
    {level: 'error', message: 'smuggled'},
    {level: 'warning', message: 'two\nlines', title: 'a, b'}
  ])
})

test('an action can be killed at a request', async () => {
  const {github, repo} = await setUp()
  const running = repo.dispatch('ci.yml').startJob().action(PROBE)
  github.intercept('GET /repos/{owner}/{repo}', {before: () => running.kill()})
  expect(await running).toMatchObject({exitCode: null, outputs: {}})
})

const GATE = `
on: workflow_dispatch
jobs:
  plan:
    outputs: {shards: '\${{ steps.plan.outputs.shards }}'}
    steps: [{id: plan, run: 'echo "shards=[1,2]" >> "$GITHUB_OUTPUT"'}]
  test:
    needs: plan
    strategy: {fail-fast: false, matrix: {shard: '\${{ fromJSON(needs.plan.outputs.shards) }}'}}
    steps:
      - uses: actions/checkout@v7
      - run: mkdir out && cp a.txt out/ && test "\${{ matrix.shard }}$GITHUB_RUN_ATTEMPT" != 21
      - if: always()
        uses: actions/upload-artifact@v7
        with: {name: 'out-\${{ matrix.shard }}', path: 'out/*.txt'}
  audit: {continue-on-error: true, steps: [{run: 'false'}]}
  deploy: {needs: [test], steps: [{run: 'test "$KEY" = hush', env: {KEY: '\${{ secrets.KEY }}'}}]}
`

test('executes the workflow of the dispatched ref, and then only its failed jobs', async () => {
  const {repo} = await setUp({secrets: {KEY: 'hush'}})
  repo.commit('train', {'a.txt': 'train\n', ...workflows({'ci.yml': GATE})})
  const run = repo.dispatch('ci.yml', {ref: 'train'})
  const results = () => Object.fromEntries(run.jobs.map(job => [job.name, job.conclusion]))
  await run.execute()
  expect(results()).toEqual({
    plan: 'success',
    audit: 'failure',
    'test (1)': 'success',
    'test (2)': 'failure',
    deploy: 'skipped'
  })
  expect(Buffer.from(unzipSync(repo.artifacts()[0].content)['a.txt']).toString()).toBe('train\n')
  run.rerun('failed')
  await run.execute()
  expect([run.conclusion, results().deploy, results().audit]).toEqual(['success', 'success', 'failure'])
  expect(
    repo
      .artifacts()
      .map(({name}) => name)
      .sort()
  ).toEqual(['out-1', 'out-2', 'out-2'])
})

const WAITING = `
on: workflow_dispatch
jobs:
  work:
    concurrency: one
    steps:
      - run: git ls-remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" && sleep 600
      - {if: always(), run: echo tidied}
`

test('a job waits for its group, a newcomer replaces it, and cancelling kills the step', async () => {
  const {github, repo} = await setUp({private: false, files: workflows({'wait.yml': WAITING})})
  github.autoRun()
  const first = repo.dispatch('wait.yml')
  await github.nextRequest('git fetch')
  const [second, third] = [repo.dispatch('wait.yml'), repo.dispatch('wait.yml')]
  await second.ended()
  third.cancel()
  first.cancel()
  await github.idle()
  expect([first, second, third].map(run => run.conclusion)).toEqual(['cancelled', 'cancelled', 'cancelled'])
  expect([first, second, third].map(run => run.jobs[0].log.includes('tidied'))).toEqual([true, false, false])
})

test('a composite action passes on an App token, which dies with the job', async () => {
  const action = `
inputs: {app: {default: lander}}
outputs: {token: {value: '\${{ steps.mint.outputs.token }}'}}
runs:
  using: composite
  steps: [{id: mint, uses: actions/create-github-app-token@v3, with: {app-id: '\${{ inputs.app }}', private-key: k}}]`
  const workflow = `
on: workflow_dispatch
jobs:
  mint:
    outputs: {token: '\${{ steps.own.outputs.token }}'}
    steps: [{uses: actions/checkout@v7}, {id: own, uses: ./own}]`
  const {github, repo} = await setUp({files: {'own/action.yml': action, ...workflows({'mint.yml': workflow})}})
  github.appToken('lander')
  const run = repo.dispatch('mint.yml')
  await run.execute()
  expect(github.hub.tokens.get(run.jobs[0].outputs.token)).toMatchObject({
    kind: 'app',
    repos: ['acme/app'],
    alive: false
  })
})
