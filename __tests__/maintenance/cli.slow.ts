import {readdirSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import {statusText} from '../../src/cli/status-view.js'
import {stateRefName} from '../../src/github/names.js'
import {Project, until, WAIT} from '../local/project.js'
import {startCli} from '../release/repository.js'
import {startTrain} from '../support/train.js'

async function onGitHub() {
  const train = await startTrain({bundles: true})
  const project = new Project()
  project.git('remote', 'add', 'origin', train.repo.cloneUrl)
  const {url} = train.github
  const env = {GITHUB_SERVER_URL: url, GITHUB_API_URL: url, GH_TOKEN: train.github.userToken('writer')}
  const cli = (args: string, more = {}) => startCli(project, args.split(' '), {...env, ...more}).ended
  return {train, project, cli}
}

test('status and prune serve a train on GitHub while a tick has it', async () => {
  const {train, project, cli} = await onGitHub()
  train.open('draft', {draft: true})
  train.queue('a', 'draft')
  const job = train.startTick()
  await train.step(job, 'build-train')

  const from = train.github.requests.length
  const reader = {GH_TOKEN: train.github.userToken('reader')}
  const [text, json] = await Promise.all([cli('status', reader), cli('status --json --log', reader)])
  expect(train.github.requests.slice(from).filter(({write}) => write)).toEqual([])
  expect(text.stdout).toMatch(/^Train of acme\/app on main: running\nA tick has the train: http/)
  expect(text.stdout).toMatch(/In line\n {2}1 {2}#2 {2}testing {2}Add a\n +test: running {2}http/)
  expect(text.stdout).toMatch(/Waiting\n {2}#1 {2}Add draft\n +It is a draft\.\n +Mark it as ready/)
  expect(json).toMatchObject({exit: 0, state: 'saved', tick: {run: job.run.id}, waiting: [{reason: {code: 'draft'}}]})
  expect(json.events).toContainEqual(expect.objectContaining({type: 'started', prefix: ['2']}))

  const orphan = 'train-prefix/main/base-test-0123456789ab'
  train.repo.push(orphan, 'main')
  expect((await cli('prune')).stdout).toMatch(
    new RegExp(`^deleted branch ${orphan}\ndeleted artifact merge-train-state-`)
  )
  expect([train.running(), train.repo.artifacts().length]).toEqual([['a'], 1])

  train.repo.deleteArtifacts()
  train.github.clock.advance(60_000)
  const [gone, busy] = await Promise.all([cli('status'), cli('prune --json')])
  expect(gone.stdout).toMatch(/on main: unknown\n.*\nIts saved state has expired or was deleted/)
  expect(busy).toMatchObject({exit: 75, codes: ['busy']})
  expect(project.leftovers()).toEqual([])
})

test('status says what stands in its way', async () => {
  const {train, project, cli} = await onGitHub()
  train.repo.commit('newer', {}, {message: '{"version": 99}'})
  train.repo.push(stateRefName('newer'), 'newer')
  project.git('remote', 'set-url', 'origin', 'git@elsewhere.invalid:acme/app.git')
  const named = {GITHUB_REPOSITORY: 'acme/app'}
  const results = await Promise.all([
    cli('status --json'),
    cli('status --json', named),
    cli('status --json --base mian', named),
    cli('status --json --base newer', named),
    cli('status --json', {...named, GH_TOKEN: '', GITHUB_API_URL: ''})
  ])
  expect(results).toMatchObject([
    {exit: 0, train: 'local', state: 'none'},
    {exit: 0, train: 'github', state: 'none', status: 'idle'},
    {exit: 2, codes: ['base-missing']},
    {exit: 2, codes: ['state-too-new']},
    {exit: 2, codes: ['input-invalid', 'token-missing']}
  ])
})

test('status and prune serve the local train', async () => {
  const project = new Project().branches('a')
  const cli = (args: string) => startCli(project, args.split(' ')).ended
  const run = project.start(['--gate', WAIT, 'a'])
  await until(() => project.noted('pids').length > 0)
  expect(await Promise.all([cli('status --json'), cli('prune')])).toMatchObject([
    {status: 'running', tick: {pid: run.pid}},
    {exit: 75}
  ])
  project.open()
  await run.ended
  const logs = `.git/merge-train/${readdirSync(`${project.folder}/.git/merge-train`)[0]}/logs`
  project.write(`${logs}/old.log`, '')
  // In turn: while prune holds the train's lock, status reports it as running.
  const log = await cli('status --local --log')
  const pruned = await cli('prune')
  expect(log.stdout).toMatch(/^Local train on main: idle\n[^]* UTC {2}Landed a as /)
  expect(pruned.stdout).toBe(`deleted log ${project.folder}/${logs}/old.log\n`)
})

test('the text shows a hold, landings and flakes, and keeps titles on their line', () => {
  const atMs = Date.UTC(2026, 0, 2, 3, 4)
  const landed = {id: '7', commit: 'abcdef0123', title: 'Two\nlines', atMs, askedAtMs: atMs - 300_000, flaky: ['cart']}
  const flakes = Array.from({length: 12}, (_, rank) => ({
    id: `t${rank}`,
    gate: 'test',
    count: 12 - rank,
    lastAtMs: atMs
  }))
  const hold = {why: 'The base fails.', next: 'Send a fix.'}
  const report = {repository: 'acme/app', base: 'main', state: 'saved', status: 'held', line: [], waiting: []}
  const text = statusText({...report, hold, landed: [landed], flakes} as never)
  expect(text).toContain('Nothing lands. The base fails.\nSend a fix.')
  expect(text).toContain('  #7  abcdef0  2026-01-02 03:04 UTC  took 5 min  Two lines\n      Flaky on the way: cart')
  expect(text).toMatch(/Top flakes\n {2}12 times {2}test {2}last .* t0\n[^]* t9\n {2}and 2 more/)
})
