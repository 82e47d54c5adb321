import {TrainError, type Problem} from '../errors.js'
import {readFileAt} from '../git/repo.js'
import {POLICY_PATH} from '../policy/policy.js'
import {placesOf, type Places} from './files.js'
import {tipOf} from './host.js'
import {localPolicy, type Overrides} from './policy.js'
import {Repository} from './repository.js'
import {pin, readJournal} from './journal.js'
import {FileStore} from './store.js'
import {Upstream} from './push-remote.js'

export interface Order {
  /** A folder in the repository. */
  repo: string
  base?: string
  branches: string[]
  overrides: Overrides
  push?: boolean
}

export interface Site {
  repository: Repository
  base: string
  places: Places
}

export async function siteOf({repo, base: named}: Pick<Order, 'repo' | 'base'>): Promise<Site> {
  const repository = await Repository.open(repo)
  const base = await repository.base(named)
  return {repository, base, places: placesOf(repository.commonDir, base)}
}

/** Finds every mistake in what was asked, and changes nothing. */
export async function preflight(order: Order): Promise<Site & {notRun: string[]; upstream?: Upstream}> {
  if (process.platform === 'win32') {
    const message = 'A local train needs a POSIX shell and process groups.'
    throw new TrainError({code: 'platform-unsupported', message, hint: 'Run it under WSL.'})
  }
  const site = await siteOf(order)
  const {repository, base, places} = site
  const problems: Problem[] = []
  const check = <T>(task: () => Promise<T>): Promise<T | undefined> =>
    task().catch((error: unknown) => {
      if (!(error instanceof TrainError)) throw error
      problems.push(...error.problems)
      return undefined
    })
  await check(async () => {
    const past = {state: (await FileStore.load(places.state, base)).read(), journal: await readJournal(places.requests)}
    pin(order.branches, base, await repository.branches(), past)
  })
  const policy = await check(async () => {
    return localPolicy(await readFileAt(repository.git, await tipOf(repository, base), POLICY_PATH), order.overrides)
  })
  const upstream = order.push ? await check(() => Upstream.open(repository, base)) : undefined
  if (problems.length > 0) throw new TrainError(problems)
  return {...site, notRun: policy?.notRun ?? [], upstream}
}
