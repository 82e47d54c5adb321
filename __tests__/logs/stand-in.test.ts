import {expect, test} from '@jest/globals'
import {memoryGitHub} from '../../sandbox/simulation/engine.js'
import {workflow} from '../support/train.js'

test("the stand-in serves a job's log from its end until it expires, by a link that lasts a minute", async () => {
  const github = memoryGitHub()
  const repo = github.createRepo('acme/app', {
    files: {'.github/workflows/ci.yml': workflow()},
    secrets: {KEY: 'hunter2'}
  })
  const run = repo.dispatch('ci.yml')
  const {id} = run.startJob().model
  const locate = (permissions = {actions: 'read'}) =>
    github.fetch(`${github.url}/repos/acme/app/actions/jobs/${id}/logs`, {
      headers: {authorization: `token ${repo.jobToken(permissions)}`},
      redirect: 'manual'
    })
  expect((await locate({checks: 'read'})).status).toBe(403)
  const link = (await locate()).headers.get('location')
  expect((await github.fetch(link)).status).toBe(404)

  run.finishJob({name: 'test', conclusion: 'failure', log: '::error title=T::key hunter2%0Amore'})
  const log = Buffer.from(await (await github.fetch(link)).arrayBuffer()).toString()
  expect(log).toMatch(/^\uFEFF\d{4}-.*\.\d{7}Z /)
  expect(log).toContain('Z ##[error]key ***\nmore\n')

  github.clock.advance(61_000)
  expect((await github.fetch(link)).status).toBe(403)
  github.clock.advance(repo.settings.retentionDays * 86_400_000)
  expect((await locate()).status).toBe(410)
})
