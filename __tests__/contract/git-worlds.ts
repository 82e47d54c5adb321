/** A hosted repository and clones of it, once with real git and once with the git in memory that the simulation uses. */
import {mkdtempSync, rmSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import type {Files} from '../../sandbox/core/git.js'
import {startSandbox} from '../../sandbox/index.js'
import {memoryGitHub} from '../../sandbox/simulation/engine.js'
import {MemoryGit} from '../../sandbox/simulation/memory-git.js'
import {MemoryRemote} from '../../sandbox/simulation/memory-remote.js'
import {MemoryRepo} from '../../sandbox/simulation/memory-repo.js'
import {Process} from '../../sandbox/simulation/process.js'
import {Clone} from '../../src/git/clone.js'
import {GitRepo} from '../../src/git/repo.js'
import {COMMITTER} from '../../src/github/connect.js'

const sleep = async () => {}

function hostOn(github, clone, close) {
  let count = 0
  return {
    github,
    close,
    /** A new repository, and an empty clone of it. `clone` makes another. */
    async create(files: Files = {}) {
      const hosted = github.createRepo(`acme/app-${++count}`, {files: {'readme.txt': 'readme\n', ...files}})
      const open = (token = github.userToken('writer')) => clone(hosted.fullName, token)
      return {hosted, base: hosted.sha('main'), clone: open, ...(await open())}
    }
  }
}

export async function realGit() {
  const github = await startSandbox()
  const scratch = mkdtempSync(join(tmpdir(), 'merge-train-contract-'))
  const clone = async (repository: string, token: string) => {
    const folder = mkdtempSync(join(scratch, 'clone-'))
    const remote = await Clone.open({folder, url: `${github.url}/${repository}.git`, token, sleep})
    return {remote, repo: new GitRepo(remote.git, remote, COMMITTER)}
  }
  return hostOn(github, clone, () => github.close().finally(() => rmSync(scratch, {recursive: true})))
}

export async function memoryGit() {
  const github = memoryGitHub()
  const clone = async (repository: string, token: string) => {
    const git = new MemoryGit()
    const remote = new MemoryRemote(new Process(github, sleep), git, {repository, token})
    return {remote, repo: new MemoryRepo(git, remote)}
  }
  return hostOn(github, clone, () => github.verify())
}
