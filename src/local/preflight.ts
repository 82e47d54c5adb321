/** Checks what a local train was asked to do, before anything is changed. */
import {existsSync} from 'node:fs'
import {TrainError, type Problem} from '../errors.js'
import {readFileAt} from '../git/repo.js'
import {POLICY_PATH} from '../policy/policy.js'
import type {Change} from '../train/admission/shared-commits.js'
import {readCopies, type Copy} from './copies.js'
import {pathsOf, type Paths} from './files.js'
import {requireTip} from './host.js'
import {readJournal, resolveHeads, type PreviousRun} from './journal.js'
import {localPolicy, type LocalPolicy, type Overrides} from './policy.js'
import {PushRemote} from './push-remote.js'
import {Repository} from './repository.js'
import {withRemembered} from './settings.js'
import {FileStore} from './store.js'
import {listWorkTrees} from './work-trees.js'

export interface RunRequest {
  /** A folder in the repository. */
  repo: string
  base?: string
  /** Names, or patterns such as `agent/*`. */
  branches: string[]
  overrides: Overrides
  push?: boolean
}

export interface LocalRepo {
  repository: Repository
  base: string
  paths: Paths
}

export interface CheckedRequest extends LocalRepo {
  changes: Change[]
  /** With what the repository remembers. */
  overrides: Overrides
  notRun: string[]
  pushRemote?: PushRemote
}

async function mainWorkTreeOf(repository: Repository): Promise<string> {
  return (await listWorkTrees(repository))[0]?.path ?? repository.git.folder
}

export async function openLocalRepo({repo, base: named}: Pick<RunRequest, 'repo' | 'base'>): Promise<LocalRepo> {
  const repository = await Repository.open(repo)
  const base = await repository.base(named)
  return {repository, base, paths: pathsOf(repository.commonDir, base)}
}

/**
 * For a command that any work tree may give. It works in the main one, whose branch is the likelier base, and by
 * default on the caller's own branch.
 */
export async function fromMainWorkTree<T extends Pick<RunRequest, 'repo' | 'branches'>>(request: T): Promise<T> {
  const repository = await Repository.open(request.repo)
  const branches = request.branches.length > 0 ? request.branches : [await repository.currentBranch()]
  return {...request, repo: await mainWorkTreeOf(repository), branches}
}

/** For a command that looks at a train. If the caller's own base has never had one, the train of `add` is meant. */
export async function openExistingTrain(where: Pick<RunRequest, 'repo' | 'base'>): Promise<LocalRepo> {
  const own = await openLocalRepo(where)
  if (existsSync(own.paths.root)) return own
  const main = await openLocalRepo({...where, repo: await mainWorkTreeOf(own.repository)}).catch(() => own)
  return existsSync(main.paths.root) ? main : own
}

export async function readPreviousRun({base, paths}: LocalRepo): Promise<PreviousRun> {
  return {state: (await FileStore.load(paths.state, base)).read(), journal: await readJournal(paths.requests)}
}

/** From the work tree that was named, or else from the main one. */
export async function copiesFor({repository}: LocalRepo, {copy = []}: Overrides): Promise<Copy[]> {
  if (copy.length === 0) return []
  return readCopies(copy, [...new Set([repository.git.folder, await mainWorkTreeOf(repository)])])
}

export async function policyFor({repository, base}: LocalRepo, overrides: Overrides): Promise<LocalPolicy> {
  return localPolicy(await readFileAt(repository.git, await requireTip(repository, base), POLICY_PATH), overrides)
}

/**
 * Finds every mistake in what was asked, and changes nothing. `settle` gives the flags their final form; by default it
 * adds what the repository remembers.
 */
export async function preflight(
  order: RunRequest,
  settle: (localRepo: LocalRepo) => Promise<Overrides> = ({repository}) => withRemembered(repository, order.overrides)
): Promise<CheckedRequest> {
  if (process.platform === 'win32') {
    const message = 'A local train needs a POSIX shell and process groups.'
    throw new TrainError({code: 'platform-unsupported', message, hint: 'Run it under WSL.'})
  }
  const localRepo = await openLocalRepo(order)
  const {repository, base} = localRepo
  const overrides = await settle(localRepo)
  const problems: Problem[] = []
  const check = <T>(task: () => Promise<T>): Promise<T | undefined> =>
    task().catch((error: unknown) => {
      if (!(error instanceof TrainError)) throw error
      problems.push(...error.problems)
      return undefined
    })
  const changes = await check(async () =>
    resolveHeads(order.branches, base, await repository.branches(), await readPreviousRun(localRepo))
  )
  const policy = await check(() => policyFor(localRepo, overrides))
  await check(() => copiesFor(localRepo, overrides))
  const pushRemote = order.push ? await check(() => PushRemote.open(repository, base)) : undefined
  if (problems.length > 0) throw new TrainError(problems)
  return {...localRepo, changes: changes ?? [], overrides, notRun: policy?.notRun ?? [], pushRemote}
}
