import {rm} from 'node:fs/promises'
import {join} from 'node:path'
import type {Board, Landed} from '../state/schema.js'
import type {Flake} from '../train/blame/flakes.js'
import {namesIn} from './files.js'
import {busy, ownerOf, takeLock} from './lock.js'
import {siteOf, type Order} from './preflight.js'
import {readJournal} from './journal.js'
import {resultOf, type Setback} from './result.js'
import {FileStore} from './store.js'
import {WorkTrees} from './work-trees.js'

type Where = Pick<Order, 'repo' | 'base'>

export interface LocalStatus {
  base: string
  /** `interrupted`: the last run did not finish, and the same command resumes it. */
  status: 'idle' | 'running' | 'interrupted'
  pid?: number
  /** As the last run left it, unless one is running. */
  board: Board
  landed: Landed[]
  /** By the latest run. */
  ejected: Setback[]
  flakes: Flake[]
}

/** Only reads, so it can be called while a train runs. */
export async function localStatus(where: Where): Promise<LocalStatus> {
  const {base, places} = await siteOf(where)
  const state = (await FileStore.load(places.state, base)).read()
  const journal = await readJournal(places.requests)
  const owner = await ownerOf(places.locks)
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
  const {repository, base, places} = await siteOf(where)
  const owner = await ownerOf(places.locks)
  if (owner) throw busy(base, owner)
  const release = dryRun ? undefined : await takeLock(places.locks, base)
  try {
    const state = (await FileStore.load(places.state, base)).read()
    const named = new Set([
      ...state.attempts.map(({run}) => run?.url),
      ...state.flakes.flatMap(({runs}) => runs),
      ...((await readJournal(places.requests))?.requests ?? []).map(({exit}) => exit?.log)
    ])
    const logs = (await namesIn(places.logs)).map(name => join(places.logs, name)).filter(log => !named.has(log))
    const workTrees = new WorkTrees(repository, places.runs)
    const folders = (await workTrees.leases()).map(({folder}) => folder)
    if (dryRun) return {workTrees: folders, logs, stuck: []}
    const stuck = await workTrees.clear()
    for (const path of [...logs, places.objects]) await rm(path, {recursive: true, force: true})
    return {workTrees: folders.filter(folder => !stuck.includes(folder)), logs, stuck}
  } finally {
    await release?.()
  }
}
