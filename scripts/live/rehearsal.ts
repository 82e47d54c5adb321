/** Runs the live run as a child process, against an empty repository on the stand-in. */
import {spawn, type ChildProcessWithoutNullStreams} from 'node:child_process'
import {fileURLToPath} from 'node:url'
import {allPermissions, type RepoHandle, type Sandbox} from '../../sandbox/index.js'

export const SCRATCH = 'acme/scratch'
const MAIN = fileURLToPath(new URL('main.ts', import.meta.url))

/** An empty repository whose runs are executed, with an App. */
export function createScratch(github: Sandbox): RepoHandle {
  // Real time passes here, and polling is as fast as the stand-in answers.
  Object.assign(github.quirks, {rateLimit: 100_000, staleTestMerges: true})
  github.appToken('train', {permissions: {...allPermissions('write'), workflows: 'write'}})
  github.autoRun()
  return github.createRepo(SCRATCH, {
    files: null,
    vars: {MERGE_TRAIN_CLIENT_ID: 'train'},
    secrets: {MERGE_TRAIN_PRIVATE_KEY: 'key'}
  })
}

/** Of this process's environment the child gets no token, proxy or git setting, and `env` cannot change its addresses. */
export function spawnLive(
  github: Sandbox,
  args: string[],
  env: Record<string, string> = {}
): ChildProcessWithoutNullStreams {
  const {PATH, TMPDIR, MERGE_TRAIN_DIST} = process.env
  const own = {GITHUB_TOKEN: github.userToken('admin'), GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null'}
  const addresses = {GITHUB_API_URL: github.url, GITHUB_SERVER_URL: github.url}
  return spawn(process.execPath, ['--import', 'tsx', MAIN, ...args], {
    env: {PATH, TMPDIR, MERGE_TRAIN_DIST, ...own, ...env, ...addresses}
  })
}
