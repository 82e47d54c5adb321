import {expect, test} from '@jest/globals'
import {setUp, workflows} from './setup.js'

const JOBS = "jobs: {one: {steps: [{run: 'true'}]}}"
const LISTENER = `
on:
  push: {branches: [main]}
  issue_comment:
  pull_request_target: {types: [labeled]}
  workflow_run: {workflows: [CI], types: [completed]}
${JOBS}`

test('a job token starts nothing but dispatches, and nothing follows those', async () => {
  const {repo, rest, token} = await setUp({files: workflows({'listen.yml': LISTENER})})
  const act = (as: string, head: string) => {
    const pull = repo.openPull({head, files: {[head]: head}}).label('go', {as})
    pull.comment('Go', {as})
    pull.merge('merge', {as})
    const run = repo.dispatch('ci.yml', {as})
    run.finish('failure')
    return run
  }
  const events = () => repo.runs({workflow: 'listen.yml'}).map(run => run.event)
  act(token, 'a')
  expect(events()).toEqual([])
  const run = act('writer', 'b')
  await rest(`POST /actions/runs/${run.id}/rerun-failed-jobs`)
  run.finish()
  expect(events()).toEqual(['pull_request_target', 'issue_comment', 'push', 'workflow_run'])
})

test('a fork gets a read-only token, and no pull_request_target in a public repository', async () => {
  const files = workflows({'pr.yml': `on: [pull_request, pull_request_target]\npermissions: write-all\n${JOBS}`})
  const {repo, rest} = await setUp({private: false, files})
  repo.openPull({fork: repo.fork(), head: 'main', files: {f: 'f'}})
  const [run, ...others] = repo.runs()
  expect([run.event, run.branch, others]).toEqual(['pull_request', 'main', []])
  expect((await rest('POST /issues/1/comments', {body: 'hi'}, run.startJob().token)).status).toBe(403)
})

test('a dispatch is checked against the file on its ref', async () => {
  const {repo, rest} = await setUp()
  repo.commit('deaf', workflows({'ci.yml': `on: push\n${JOBS}`}))
  const dispatch = (body: object) => rest('POST /actions/workflows/ci.yml/dispatches', body)
  expect((await dispatch({ref: 'deaf'})).body.message).toBe("Workflow does not have 'workflow_dispatch' trigger")
  expect((await dispatch({ref: repo.sha()})).body.message).toBe(`No ref found for: ${repo.sha()}`)
  expect((await dispatch({ref: 'main', inputs: {x: '1'}})).body.message).toBe('Unexpected inputs provided: ["x"]')
  expect((await dispatch({ref: 'main'})).status).toBe(204)
  const {body} = await dispatch({ref: 'main', inputs: {nonce: 'n'}, return_run_details: true})
  expect(repo.run(body.workflow_run_id).inputs).toEqual({nonce: 'n'})
})

test('a concurrency group keeps one run pending', async () => {
  const {repo} = await setUp({files: workflows({'tick.yml': `on: workflow_dispatch\nconcurrency: tick\n${JOBS}`})})
  const runs = [1, 2, 3].map(() => repo.dispatch('tick.yml'))
  expect(runs.map(run => run.conclusion ?? run.status)).toEqual(['queued', 'cancelled', 'pending'])
  runs[0].finish()
  expect(runs[2].status).toBe('queued')
})

test('a partial rerun carries jobs over under new ids, and a full one erases artifacts', async () => {
  const {github, repo, rest} = await setUp()
  const run = repo.dispatch('ci.yml')
  const path = `/actions/runs/${run.id}`
  expect((await rest(`POST ${path}/rerun-failed-jobs`)).body.message).toBe('This workflow is already running')
  run.finish({
    jobs: [
      {name: 'lint'},
      {name: 'unit', conclusion: 'failure', artifacts: {junit: {'r.xml': '<a/>'}}},
      {name: 'report', conclusion: 'skipped'}
    ]
  })
  const [old] = (await rest(`GET ${path}/jobs`)).body.jobs
  github.quirks.staleReadsAfterRerun = 1
  await rest(`POST ${path}/rerun-failed-jobs`)
  expect((await rest(`GET ${path}`)).body).toMatchObject({run_attempt: 1, conclusion: 'failure'})
  expect((await rest(`GET ${path}`)).body).toMatchObject({run_attempt: 2, status: 'queued'})
  run.finish()
  const {jobs} = (await rest(`GET ${path}/jobs`)).body
  expect(jobs).toMatchObject([
    {name: 'lint', run_attempt: 2, started_at: old.started_at},
    {conclusion: 'success'},
    {conclusion: 'success'}
  ])
  expect(jobs[0].id).not.toBe(old.id)
  expect([(await rest(`GET ${path}/jobs?filter=all`)).body.total_count, repo.artifacts().length]).toEqual([6, 1])
  run.rerun('all')
  expect(repo.artifacts()).toEqual([])
})

test('runs can fail to start, stick, and be missing from filtered lists', async () => {
  const {github, repo, rest} = await setUp()
  const [broken, stuck] = [repo.dispatch('ci.yml'), repo.dispatch('ci.yml')]
  broken.finish('startup_failure')
  stuck.stick()
  expect((await rest(`POST /actions/runs/${broken.id}/rerun`)).body.message).toBe('This workflow run cannot be retried')
  expect((await rest(`POST /actions/runs/${stuck.id}/force-cancel`)).status).toBe(409)
  const count = async (query: string) => (await rest(`GET /actions/workflows/ci.yml/runs${query}`)).body.total_count
  expect([await count('?status=queued&created=>=2020-01-01'), await count('?created=<2020-01-01')]).toEqual([1, 0])
  github.quirks.runIndexLagMs = Infinity
  expect([await count('?branch=main'), await count('')]).toEqual([0, 2])
})

test('artifact ids are out of order, and artifacts expire and need quota', async () => {
  const {github, repo, rest} = await setUp()
  const job = repo.dispatch('ci.yml').startJob()
  const ids = [...'abcdefgh'].map(name => job.upload(name, {file: name}).id)
  expect(ids).not.toEqual(ids.toSorted((a, b) => a - b))
  expect((await rest(`GET /actions/artifacts/${ids[0]}/zip`)).status).toBe(302)
  github.clock.advance(91 * 86_400_000)
  expect((await rest(`GET /actions/artifacts/${ids[0]}/zip`)).status).toBe(410)
  expect((await rest('GET /actions/artifacts?name=a')).body.artifacts).toMatchObject([{expired: true}])
  github.quirks.artifactQuotaFull = true
  expect(() => job.upload('more', {})).toThrow('insufficient usage')
})

test('a run that waits for a runner lists its first jobs, unless it is stuck', async () => {
  const jobs = 'jobs: {build: {strategy: {matrix: {os: [a, b]}}}, test: {needs: build}}'
  const {repo, rest} = await setUp({files: workflows({'two.yml': `on: workflow_dispatch\n${jobs}`})})
  const run = repo.dispatch('two.yml')
  const listed = async () => (await rest(`GET /actions/runs/${run.id}/attempts/1/jobs`)).body.jobs
  const waiting = {status: 'queued', started_at: expect.any(String), steps: []}
  expect(await listed()).toMatchObject(['build (a)', 'build (b)'].map(name => ({name, ...waiting})))
  run.stick()
  expect(await listed()).toEqual([])
})

test.each([
  ['**/*.jsx?', ['a.js', 'src/a.jsx'], ['a.jsxx']],
  ['v[0-9]+.txt', ['v12.txt'], ['v.txt', 'v1+.txt']],
  ['src/a**.js', ['src/a.js', 'src/a/b.js'], ['src/b.js']],
  ['*.{js,ts}', ['a.{js,ts}'], ['a.js']]
])('the path filter %s is read as GitHub reads it, not as a shell glob', async (filter, matching, others) => {
  const {repo} = await setUp({files: workflows({'listen.yml': `on: {push: {paths: ['${filter}']}}\n${JOBS}`})})
  const starts = (path: string) => {
    const before = repo.runs({workflow: 'listen.yml'}).length
    repo.commit('main', {[path]: path})
    return repo.runs({workflow: 'listen.yml'}).length > before
  }
  expect([...matching, ...others].filter(starts)).toEqual(matching)
})

test('a cancelled run refuses a rerun until it has stopped', async () => {
  const {repo, rest} = await setUp()
  repo.github.quirks.cancelLagMs = 10_000
  const run = repo.dispatch('ci.yml')
  run.startJob()
  const post = async (what: string) => (await rest(`POST /actions/runs/${run.id}/${what}`)).status
  expect([await post('cancel'), await post('rerun-failed-jobs')]).toEqual([202, 403])
  repo.github.clock.advance(10_000)
  expect([await post('rerun-failed-jobs'), run.attempt]).toEqual([201, 2])
})
