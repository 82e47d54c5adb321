/** The live run, as a process, on the stand-in. `spawnLive` always gives it the stand-in's addresses. */
import {once} from 'node:events'
import {text} from 'node:stream/consumers'
import {afterEach, beforeEach, expect, test} from '@jest/globals'
import {startSandbox, type RepoHandle, type Sandbox} from '../../sandbox/index.js'
import {createScratch, SCRATCH, spawnLive} from '../../scripts/live/rehearsal.js'

let github: Sandbox
let repo: RepoHandle

beforeEach(async () => {
  github = await startSandbox()
  repo = createScratch(github)
})
afterEach(() => github.close())

function start(args: string[], env = {}) {
  const child = spawnLive(github, args, env)
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')])
  return {child, ended: ended.then(([out, errors]) => ({status: child.exitCode, out, errors}))}
}

const confirmed = (...args: string[]) => start([SCRATCH, '--confirm', SCRATCH, '--settle', '3', ...args])

function expectClean() {
  expect([
    Object.keys(repo.refs()).filter(ref => !ref.startsWith('refs/pull/')),
    repo.paths(),
    repo.log().length
  ]).toEqual([['refs/heads/main'], ['README.md'], 1])
  expect([...repo.pulls(), ...repo.issues()].filter(({state}) => state === 'open')).toHaveLength(0)
  const {protections, labels, hooks} = repo.model
  expect(
    [protections, labels, hooks, repo.artifacts(), repo.runs({status: 'active'})].map(list => list.length)
  ).toEqual([0, 0, 0, 0, 0])
  expect(repo.settings.deleteBranchOnMerge).toBe(false)
}

test('it writes nothing without an empty repository, its admin and a confirmation', async () => {
  github.createRepo('acme/app')
  github.createRepo('acme/tracker', {files: null}).openIssue('A plan')
  const cases: [string, string[], object?][] = [
    ['not-confirmed', [SCRATCH]],
    ['not-confirmed', [SCRATCH, '--confirm', 'acme/app']],
    ['live-not-empty', ['acme/app', '--confirm', 'acme/app']],
    ['live-not-empty', ['acme/tracker', '--confirm', 'acme/tracker']],
    ['live-nothing-to-clean', ['acme/app', '--confirm', 'acme/app', '--clean']],
    ['live-not-admin', [SCRATCH, '--confirm', SCRATCH], {GITHUB_TOKEN: github.userToken('writer')}]
  ]
  for (const [code, args, env] of cases)
    expect(await start(args, env).ended).toMatchObject({status: 2, errors: expect.stringContaining(`[${code}]`)})
  expect(github.requests.filter(({write}) => write).map(({route}) => route)).toEqual([])
})

test('it reports just where the stand-in was made to differ, skips what it lacks, and cleans up', async () => {
  Object.assign(github.quirks, {knownWorkflowFilesPass: false, statusLagMs: 6000, autoDeleteAfterTokenMerge: false})
  const {status, out, errors} = await confirmed('--only', 'leases,workflow-files,status-lag,closes,fork,app').ended
  const findings = (result: string) => [...out.matchAll(new RegExp(`^  ${result} +(.*)`, 'gm'))].map(([, what]) => what)
  expect(findings('DIFFERS')).toEqual([
    'A push of a file that another branch has',
    "A merge of a branch's edit",
    'Until it counts',
    'Its branch'
  ])
  expect(out).toMatch(/another branch has\n +we assume: +accepted\n +GitHub did: refused for its workflow file/)
  expect(findings('same')).toEqual(expect.arrayContaining(['Moving it', 'The pull request', 'The issue']))
  expect(out).toContain(
    'Skipped: 3 (workflow-files, fork, app)\nDifferent: 4 (workflow-files, status-lag, closes)\nFailed: 0'
  )
  expect([status, errors, out.includes(github.userToken('admin'))]).toEqual([1, '', false])
  expectClean()
})

test('an interruption is cleaned up, and a second one does not cut that short', async () => {
  const {child, ended} = confirmed('--only', 'ruleset,remove')
  github.intercept(/^POST .*\/labels$/, {after: () => child.kill('SIGINT')})
  github.intercept(/^DELETE .*\/rulesets/, {before: () => child.kill('SIGINT')})
  const {status, out} = await ended
  expect([status, out.includes('remove:'), repo.pulls().length]).toEqual([130, false, 1])
  expectClean()
})

test('after a kill only --clean goes on, until it succeeds, and then the repository can be used again', async () => {
  const {child, ended} = confirmed('--only', 'closes')
  github.intercept(/^POST .*\/pulls$/, {after: () => child.kill('SIGKILL')})
  await ended
  expect((await confirmed().ended).errors).toContain('[live-unfinished]')
  github.intercept(/^PATCH \/repos\/acme\/scratch$/, {fail: 500})
  expect(await confirmed('--clean').ended).toMatchObject({status: 1, errors: expect.stringContaining('--clean')})
  expect((await confirmed('--clean').ended).status).toBe(0)
  expectClean()
  expect((await confirmed('--only', 'app').ended).status).toBe(0)
  repo.commit('main', {'work.txt': 'Someone uses it now.'})
  expect((await confirmed().ended).errors).toContain('[live-not-empty]')
})
