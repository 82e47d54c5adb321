/** `status` and `prune` for a local train. */
import {rm} from 'node:fs/promises'
import {join} from 'node:path'
import type {Board, Landed} from '../state/schema.js'
import type {Flake} from '../train/model.js'
import {namesIn} from './files.js'
import {readJournal} from './journal.js'
import {busy, findOwner, takeLock} from './lock.js'
import {openLocalRepo, type RunRequest} from './preflight.js'
import {resultOf, type NotLanded} from './result.js'
import {FileStore} from './store.js'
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
  /** The branches that the latest run ejected. */
  ejected: NotLanded[]
  flakes: Flake[]
}

/** Only reads, so it can be called while a train runs. */
export async function localStatus(where: Where): Promise<LocalStatus> {
  const {base, paths} = await openLocalRepo(where)
  const state = (await FileStore.load(paths.state, base)).read()
  const journal = await readJournal(paths.requests)
  const owner = await findOwner(paths.locks)
  const status = owner ? 'running' : journal?.isFinished === false ? 'interrupted' : 'idle'
  const ejected = journal ? resultOf({journal, state, notes: [], notRun: []}).ejected : []
  return {base, status, pid: owner?.pid, board: state.board, landed: state.landed, ejected, flakes: state.flakes}
}

export interface Pruned {
  workTrees: string[]
  logs: string[]
  /** Work trees that could not be removed. */
  stuck: string[]
}

/** Removes the work trees that a dead train left, and the logs that nothing refers to. Throws `busy` while one runs. */
export async function localPrune(where: Where, {dryRun}: {dryRun: boolean}): Promise<Pruned> {
  const {repository, base, paths} = await openLocalRepo(where)
  const owner = await findOwner(paths.locks)
  if (owner) throw busy(base, owner)
  const release = dryRun ? undefined : await takeLock(paths.locks, base)
  try {
    const state = (await FileStore.load(paths.state, base)).read()
    const named = new Set([
      ...state.attempts.map(({run}) => run?.url),
      ...state.flakes.flatMap(({runs}) => runs),
      ...((await readJournal(paths.requests))?.requests ?? []).map(({exit}) => exit?.log)
    ])
    const logs = (await namesIn(paths.logs)).map(name => join(paths.logs, name)).filter(log => !named.has(log))
    const workTrees = new WorkTrees(repository, paths.runs)
    const folders = (await workTrees.leases()).map(({folder}) => folder)
    if (dryRun) return {workTrees: folders, logs, stuck: []}
    const stuck = await workTrees.clear()
    for (const path of [...logs, paths.scratch]) await rm(path, {recursive: true, force: true})
    return {workTrees: folders.filter(folder => !stuck.includes(folder)), logs, stuck}
  } finally {
    await release?.()
  }
}
