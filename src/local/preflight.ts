/** Checks what a local train was asked to do, before anything is changed. */
import {TrainError, type Problem} from '../errors.js'
import {readFileAt} from '../git/repo.js'
import {POLICY_PATH} from '../policy/policy.js'
import {pathsOf, type Paths} from './files.js'
import {requireTip} from './host.js'
import {readJournal, resolveHeads} from './journal.js'
import {localPolicy, type Overrides} from './policy.js'
import {PushRemote} from './push-remote.js'
import {Repository} from './repository.js'
import {FileStore} from './store.js'

export interface RunRequest {
  /** A folder in the repository. */
  repo: string
  base?: string
  branches: string[]
  overrides: Overrides
  push?: boolean
}

export interface LocalRepo {
  repository: Repository
  base: string
  paths: Paths
}

export async function openLocalRepo({repo, base: named}: Pick<RunRequest, 'repo' | 'base'>): Promise<LocalRepo> {
  const repository = await Repository.open(repo)
  const base = await repository.base(named)
  return {repository, base, paths: pathsOf(repository.commonDir, base)}
}

/** Finds every mistake in what was asked, and changes nothing. */
export async function preflight(order: RunRequest): Promise<LocalRepo & {notRun: string[]; pushRemote?: PushRemote}> {
  if (process.platform === 'win32') {
    const message = 'A local train needs a POSIX shell and process groups.'
    throw new TrainError({code: 'platform-unsupported', message, hint: 'Run it under WSL.'})
  }
  const localRepo = await openLocalRepo(order)
  const {repository, base, paths} = localRepo
  const problems: Problem[] = []
  const check = <T>(task: () => Promise<T>): Promise<T | undefined> =>
    task().catch((error: unknown) => {
      if (!(error instanceof TrainError)) throw error
      problems.push(...error.problems)
      return undefined
    })
  await check(async () => {
    const previousRun = {
      state: (await FileStore.load(paths.state, base)).read(),
      journal: await readJournal(paths.requests)
    }
    resolveHeads(order.branches, base, await repository.branches(), previousRun)
  })
  const policy = await check(async () => {
    return localPolicy(
      await readFileAt(repository.git, await requireTip(repository, base), POLICY_PATH),
      order.overrides
    )
  })
  const pushRemote = order.push ? await check(() => PushRemote.open(repository, base)) : undefined
  if (problems.length > 0) throw new TrainError(problems)
  return {...localRepo, notRun: policy?.notRun ?? [], pushRemote}
}
