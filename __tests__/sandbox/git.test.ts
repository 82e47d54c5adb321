import {execFile} from 'node:child_process'
import {join} from 'node:path'
import {expect, test} from '@jest/globals'
import {CI, setUp, workflows} from './setup.js'

async function withClone() {
  const world = await setUp()
  const job = world.repo.dispatch('ci.yml').startJob({permissions: {contents: 'write'}})
  const git = (line: string, token = job.token) => {
    const header = `Authorization: basic ${btoa(`x-access-token:${token}`)}`
    const args = ['-c', `http.extraheader=${header}`, '-c', 'user.name=t', '-c', 'user.email=t@t', ...line.split(' ')]
    const options = {cwd: job.machine.temp, env: {...job.env(), GIT_TERMINAL_PROMPT: '0'}}
    return new Promise<{ok: boolean; text: string}>(resolve =>
      execFile('git', args, options, (error, out, err) => resolve({ok: !error, text: (out + err).trim()}))
    )
  }
  expect(await git('clone -q --bare --filter=blob:none http://github.localhost/acme/app .')).toEqual({
    ok: true,
    text: ''
  })
  return {...world, job, git}
}

test('a blobless clone merges a fork, and its push marks the pull request merged', async () => {
  const {github, repo, git} = await withClone()
  const pull = repo.openPull({fork: repo.fork(), head: 'main', files: {'dir/b.txt': 'b\n', 'dir.txt': 'c\n'}})
  repo.commit('main', {'a.txt': 'two\n'})
  await git(`fetch -q origin refs/pull/1/head ${repo.sha()}`)
  expect((await git(`show ${pull.headSha}:dir/b.txt`)).text).toBe('b')
  const tree = (await git(`merge-tree --write-tree ${repo.sha()} ${pull.headSha}`)).text
  const sha = (await git(`commit-tree ${tree} -p ${repo.sha()} -p ${pull.headSha} -m Land`)).text
  expect((await git(`push origin ${sha}:refs/heads/main`)).ok).toBe(true)
  expect([pull.state, pull.mergeSha, repo.file('dir/b.txt')]).toEqual(['merged', sha, 'b\n'])
  expect((await git(`-C ${join(github.dir, 'repos/acme/app.git')} fsck --strict`)).ok).toBe(true)
})

test('refuses ref by ref in the words of GitHub, or all refs if the push is atomic', async () => {
  const {repo, git} = await withClone()
  repo.protect('locked/**', {restrictCreations: true})
  const fork = repo.openPull({fork: repo.fork(), head: 'edit', files: workflows({'ci.yml': `${CI}# fork`})})
  const own = repo.openPull({head: 'own', files: workflows({'ci.yml': `${CI}# own`})})
  await git(`fetch -q origin ${fork.headSha} ${own.headSha}`)
  const specs = `${own.headSha}:refs/heads/t/own ${fork.headSha}:refs/x/fork main:refs/heads/locked/a main:refs/pull/9/head`
  expect((await git(`push --atomic origin ${specs}`)).text).toContain('t/own (atomic transaction failed)')
  expect(repo.refs('refs/heads/t/')).toEqual({})
  const {text} = await git(`push origin ${specs}`)
  expect(text).toMatch(
    /remote rejected.*refusing to allow a GitHub App to create or update workflow `.github\/workflows\/ci.yml`/
  )
  expect(text).toContain('remote: error: GH013: Repository rule violations found for refs/heads/locked/a.')
  expect(text).toContain('(deny updating a hidden ref)')
  expect(repo.refs('refs/heads/t/')).toEqual({'refs/heads/t/own': own.headSha})
})

test('a lease fails when the ref moves after it was advertised', async () => {
  const {github, repo, git} = await withClone()
  const old = repo.sha()
  const sha = (await git(`commit-tree ${repo.tree()} -p ${old} -m Mine`)).text
  github.intercept('git push', {before: () => repo.commit('main', {'x.txt': 'x'})})
  const {text} = await git(`push --force-with-lease=main:${old} origin ${sha}:refs/heads/main`)
  expect(text).toContain(`is at ${repo.sha()} but expected ${old}`)
})

test('git needs a live token that may write', async () => {
  const {repo, git, job} = await withClone()
  expect((await git('push origin main:new', repo.jobToken({contents: 'read'}))).text).toContain('403')
  expect((await git('ls-remote origin')).ok).toBe(true)
  job.end()
  expect((await git('ls-remote origin')).ok).toBe(false)
})
