/** `status` and `prune` for a local train. */
import {rm} from 'node:fs/promises'
import {join} from 'node:path'
import type {Board, Landed} from '../state/schema.js'
import type {Flake} from '../train/model.js'
import {namesIn} from './files.js'
import {readJournal} from './journal.js'
import {busy, findOwner, takeLock} from './lock.js'
import {openExistingTrain, type RunRequest} from './preflight.js'
import {Inbox, type Outcome} from './queue/inbox.js'
import {resultOf, type NotLanded} from './result.js'
import {FileStore} from './store.js'
import {WarmTrees} from './warm-trees.js'
import {WorkTrees} from './work-trees.js'

type Where = Pick<RunRequest, 'repo' | 'base'>

export interface LocalStatus {
  base: string
  /** `interrupted`: the last run did not finish, and the same command resumes it. */
  status: 'idle' | 'running' | 'interrupted'
  pid?: number
  /** As the last run left it, unless one is running. */
  board: Board
  landed: Landed[]
  /** The branches of `add` that have no outcome yet, whether or not the train has taken them. */
  queued: string[]
  /** The branches that the latest run ejected, and those of `add` that did not land and have not moved since. */
  ejected: NotLanded[]
  flakes: Flake[]
}

function notLandedIn({id, result, errors = []}: Outcome): NotLanded[] {
  if (result) return [...result.ejected, ...result.held]
  return errors
    .slice(0, 1)
    .map(({message, hint}) => ({id, reason: 'interrupted', why: message, next: hint, failedCases: []}))
}

/** Only reads, so it can be called while a train runs. */
export async function localStatus(where: Where): Promise<LocalStatus> {
  const {repository, base, paths} = await openExistingTrain(where)
  const state = (await FileStore.load(paths.state, base)).read()
  const journal = await readJournal(paths.requests)
  const inbox = new Inbox(paths)
  const queued = [...new Set((await inbox.pending()).map(({id}) => id))]
  const owner = (await findOwner(paths.locks)) ?? (await findOwner(inbox.locks.server))
  const isOfRun = journal !== undefined && !journal.requests.some(({tickets}) => tickets)
  const isUnfinished = queued.length > 0 || (isOfRun && !journal.isFinished && journal.requests.length > 0)
  const status = owner ? 'running' : isUnfinished ? 'interrupted' : 'idle'
  const ofRun = isOfRun ? journal.requests.map(({id}) => id) : []
  const branches = await repository.branches()
  const stands = ({id, head}: Outcome): boolean =>
    branches.get(id)?.head === head &&
    ![...queued, ...ofRun].includes(id) &&
    !state.landed.some(other => other.id === id && other.head === head)
  const latest = new Map((await inbox.outcomes()).map(outcome => [outcome.id, outcome]))
  const ejected = [
    ...(isOfRun ? resultOf({journal, state, notes: [], notRun: []}).ejected : []),
    ...[...latest.values()].filter(stands).flatMap(notLandedIn)
  ]
  return {
    base,
    status,
    pid: owner?.pid,
    board: state.board,
    landed: state.landed,
    queued,
    ejected,
    flakes: state.flakes
  }
}

export interface Pruned {
  workTrees: string[]
  logs: string[]
  /** Work trees that could not be removed. */
  stuck: string[]
}

/** Removes the gates' work trees, and the logs that nothing refers to. Throws `busy` while one runs. */
export async function localPrune(where: Where, {dryRun}: {dryRun: boolean}): Promise<Pruned> {
  const {repository, base, paths} = await openExistingTrain(where)
  const owner = await findOwner(paths.locks)
  if (owner) throw busy(base, owner)
  const release = dryRun ? undefined : await takeLock(paths.locks, base)
  try {
    const state = (await FileStore.load(paths.state, base)).read()
    const inbox = new Inbox(paths)
    if (!dryRun) await inbox.forgetOld()
    const named = new Set([
      ...(await inbox.outcomes()).flatMap(notLandedIn).map(({log}) => log),
      ...state.attempts.map(({run}) => run?.url),
      ...state.flakes.flatMap(({runs}) => runs),
      ...((await readJournal(paths.requests))?.requests ?? []).map(({exit}) => exit?.log)
    ])
    const logs = (await namesIn(paths.logs)).map(name => join(paths.logs, name)).filter(log => !named.has(log))
    const workTrees = new WorkTrees(repository, paths.runs)
    const warm = await new WarmTrees(repository, paths.trees).remove({dryRun})
    const folders = [...(await workTrees.leases()).map(({folder}) => folder), ...warm.folders]
    if (dryRun) return {workTrees: folders, logs, stuck: []}
    const stuck = [...(await workTrees.clear()), ...warm.stuck]
    for (const path of [...logs, paths.scratch]) await rm(path, {recursive: true, force: true})
    return {workTrees: folders.filter(folder => !stuck.includes(folder)), logs, stuck}
  } finally {
    await release?.()
  }
}
