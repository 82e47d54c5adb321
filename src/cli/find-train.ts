/** Decides whether a command is about the local train or one on GitHub, and connects to the latter. */
import {mkdtemp, rm} from 'node:fs/promises'
import {tmpdir} from 'node:os'
import {join, resolve} from 'node:path'
import {hasCode, TrainError} from '../errors.js'
import {Git} from '../git/git.js'
import {connect, type Address} from '../github/connect.js'
import type {Train} from '../github/maintenance.js'
import {HEADS, unknownBranch} from '../local/repository.js'
import {tryGit, openCheckout} from '../setup/analysis/checkout.js'
import {installationOf} from '../setup/analysis/installation.js'
import {githubEnvironment} from './environment.js'

const GITHUB = {serverUrl: 'https://github.com', apiUrl: 'https://api.github.com'}

export interface TargetFlags {
  repo: string
  base?: string
  local?: boolean
}

/** A train on GitHub. Without `base`, it is that of the default branch. */
export interface GitHubTarget extends Omit<Address, 'tempFolder'> {
  base?: string
}

/** The host in an HTTP, SSH or `user@host:path` address. GitHub's SSH host for port 443 counts as GitHub. */
function hostOf(url: string): string | undefined {
  return /^(?:[\w+]+:\/\/)?(?:[^@/]*@)?(?:ssh\.|www\.)?([^:/]+)/.exec(url)?.[1]?.toLowerCase()
}

/** The repository on this server that a checkout is a clone of, and the base that its workflow names. */
async function inspectCheckout(folder: string, serverUrl: string): Promise<{repository?: string; base?: string}> {
  try {
    const checkout = await openCheckout(resolve(folder))
    const git = new Git(checkout.root)
    // Try origin's address both as configured and as `insteadOf` rewrites it.
    const urls = [await tryGit(git, 'config', 'remote.origin.url'), await tryGit(git, 'remote', 'get-url', 'origin')]
    const isOnServer = urls.some(url => url && hostOf(url) === hostOf(serverUrl))
    return isOnServer ? {repository: checkout.facts.repository, base: installationOf(checkout)?.base} : {}
  } catch (error) {
    if (hasCode(error, 'not-a-checkout')) return {}
    throw error
  }
}

/** Undefined if the command is about the local train. */
export async function findGitHubTarget(flags: TargetFlags): Promise<GitHubTarget | undefined> {
  if (flags.local) return undefined
  const given = githubEnvironment()
  const {token = '', serverUrl = GITHUB.serverUrl, apiUrl = GITHUB.apiUrl} = given
  const clone = await inspectCheckout(flags.repo, serverUrl)
  const repository = given.repository ?? clone.repository
  if (repository === undefined) return undefined
  const problems = [
    !/^[\w.-]+\/[\w.-]+$/.test(repository) && {
      code: 'input-invalid',
      message: `GITHUB_REPOSITORY is ${JSON.stringify(repository)}.`,
      hint: 'Set it to OWNER/REPO, or unset it.'
    },
    // The token goes to both addresses. If only one were set, the other's default would send that token to github.com.
    (serverUrl === GITHUB.serverUrl) !== (apiUrl === GITHUB.apiUrl) && {
      code: 'input-invalid',
      message: `The server ${serverUrl} and the API ${apiUrl} do not belong together.`,
      hint: 'Set both GITHUB_SERVER_URL and GITHUB_API_URL, or neither.'
    },
    !token && {
      code: 'token-missing',
      message: `There is no token with which to reach the train of ${repository}.`,
      hint: 'Set GITHUB_TOKEN or GH_TOKEN, as in GH_TOKEN=$(gh auth token). For the train on this machine, add --local.'
    }
  ].filter(problem => problem !== false)
  if (problems.length > 0) throw new TrainError(problems)
  const base = flags.base ?? (clone.repository?.toLowerCase() === repository.toLowerCase() ? clone.base : undefined)
  return {token, serverUrl, apiUrl, repository, base: base?.replace(/^refs\/heads\//, '')}
}

/** Works on a train through a clone that is removed afterwards. */
export async function withTempClone<T>(
  target: GitHubTarget,
  access: 'read' | 'write',
  work: (train: Train) => Promise<T>
): Promise<T> {
  const tempFolder = await mkdtemp(join(tmpdir(), 'merge-train-'))
  try {
    const {api, remote, defaultBranch} = await connect({...target, tempFolder})
    return await work({api, remote, base: target.base ?? defaultBranch})
  } catch (error) {
    if (!hasCode(error, 'permission-missing')) throw error
    // The usual hint is about a job's permissions, and there may be no job.
    const hint = `Give GITHUB_TOKEN or GH_TOKEN a token that may ${access} the contents and the actions of ${target.repository}.`
    throw new TrainError(error.problems.map(problem => ({...problem, hint})))
  } finally {
    await rm(tempFolder, {recursive: true, force: true})
  }
}

/** Throws if the base does not exist, so that a typo is not reported as a train that has never run. */
export async function requireBase({remote, base}: Train): Promise<void> {
  const names = [...(await remote.list(`${HEADS}*`)).keys()].map(ref => ref.slice(HEADS.length))
  if (!names.includes(base)) throw new TrainError({...unknownBranch(base, names), code: 'base-missing'})
}
