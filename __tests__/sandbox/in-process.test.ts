import {mkdtempSync, rmSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {getOctokit} from '@actions/github'
import {afterAll, expect, test} from '@jest/globals'
import {BareRepository} from '../../sandbox/git/bare.js'
import {allPermissions, GitHub, push, virtualClock} from '../../sandbox/index.js'
import {CI, workflows} from './setup.js'

const root = mkdtempSync(join(tmpdir(), 'in-process-'))
afterAll(() => rmSync(root, {recursive: true}))

function world(seed: number) {
  const git = () => new BareRepository(mkdtempSync(join(root, 'repo-')), 'main')
  const github = new GitHub({git, clock: virtualClock(), seed})
  const repo = github.createRepo('acme/app', {files: workflows({'ci.yml': CI})})
  const token = repo.jobToken(allPermissions('write'))
  const octokit = getOctokit(token, {baseUrl: github.url, request: {fetch: github.fetch}})
  return {github, repo, token, octokit}
}

async function history(seed: number) {
  const {github, repo, octokit} = world(seed)
  const where = {owner: 'acme', repo: 'app'}
  repo.openPull({head: 'a', files: {a: 'a'}})
  for (const name of 'abc') repo.dispatch('ci.yml').finish({jobs: [{name, artifacts: {junit: {name}}}]})
  await octokit.rest.pulls.merge({...where, pull_number: 1})
  const artifacts = await octokit.paginate(octokit.rest.actions.listArtifactsForRepo, {...where, per_page: 2})
  const {data} = await octokit.rest.actions.downloadArtifact({
    ...where,
    artifact_id: artifacts[2].id,
    archive_format: 'zip'
  })
  expect((data as ArrayBuffer).byteLength).toBe(artifacts[2].size_in_bytes)
  github.verify()
  return github.requests.map(request => request.reply)
}

test('Octokit works without a socket, and a seed replays exactly', async () => {
  expect(await history(7)).toEqual(await history(7))
  expect(await history(7)).not.toEqual(await history(8))
})

test('a push has its rules and its effects, late ones too, without HTTP', async () => {
  const {github, repo, token, octokit} = world(1)
  github.quirks.markMergedLagMs = 5000
  const pull = repo.openPull({head: 'a', files: {a: 'a'}})
  const updates = ['refs/heads/main', 'refs/pull/1/head'].map(ref => ({ref, after: pull.headSha}))
  const results = push(repo.model, github.hub.tokens.get(token)!, updates, false)
  expect(results.map(result => result?.reason)).toEqual([undefined, 'deny updating a hidden ref'])
  const merged = async () => (await octokit.rest.pulls.get({owner: 'acme', repo: 'app', pull_number: 1})).data.merged
  expect(await merged()).toBe(false)
  github.clock.advance(5000)
  expect(await merged()).toBe(true)
})
