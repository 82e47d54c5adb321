/** Opens a local train: takes its lock, enters the command's requests, and puts its ports together. */
import {mkdtemp, rm} from 'node:fs/promises'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {setTimeout as sleep} from 'node:timers/promises'
import {NOTICES} from '../messages/local.js'
import type {Log, Notifier, Ports} from '../ports.js'
import type {Board, Landed} from '../state/schema.js'
import {forgetLandings, liftHolds, startAfresh} from '../steps/reset.js'
import type {Entry} from '../train/model.js'
import {LocalChanges} from './changes.js'
import {newNonce} from './files.js'
import {LocalGates} from './gates.js'
import {LocalHost, requireTip} from './host.js'
import {buildJournal, readJournal, resolveHeads, resumes, type Journal} from './journal.js'
import {LocalLander} from './lander.js'
import {takeLock} from './lock.js'
import {preflight, type LocalRepo, type RunRequest} from './preflight.js'
import type {PushRemote} from './push-remote.js'
import {ScratchRepo} from './scratch-repo.js'
import {FileStore} from './store.js'
import {checkLandings} from './undone-landings.js'
import {WorkTrees} from './work-trees.js'

export const ANONYMOUS = {name: 'merge-train', email: 'merge-train@localhost'}
/** A policy's command means what it means on GitHub, where a script stops at its first failure. */
const SHELLS = {flag: ['/bin/sh', '-c'], policy: ['bash', '-e', '-o', 'pipefail', '-c']}

export interface LocalOptions extends RunRequest {
  dryRun?: boolean
  log: Log
  signal: AbortSignal
  approve?: (entries: readonly Entry[]) => Promise<boolean>
  show?: (board: Board) => void
}

export interface LocalPorts extends Ports {
  store: FileStore
  changes: LocalChanges
  gates: LocalGates
  lander: LocalLander
}

export interface LocalTrain extends LocalRepo {
  ports: LocalPorts
  journal: Journal
  workTrees: WorkTrees
  pushRemote?: PushRemote
  notRun: string[]
  /** Ends every run, removes what was made for them, and gives the lock back. */
  close(): Promise<void>
}

type Cleanup = () => Promise<unknown>

/** Enters the command's requests, and readies the state for them. */
async function enterRequests(
  localRepo: LocalRepo,
  {repo}: ScratchRepo,
  options: LocalOptions
): Promise<{store: FileStore; journal: Journal}> {
  const {repository, base, paths} = localRepo
  const store = await FileStore.load(paths.state, base)
  const state = store.read()
  const previous = await readJournal(paths.requests)
  const baseCommit = await requireTip(repository, base)
  const branches = await repository.branches()
  const previousRun = {state, journal: previous}
  const isOnBase = await checkLandings(previousRun, repo, baseCommit)
  forgetLandings(state, isOnBase)
  if (previous) previous.landed = previous.landed.filter(({commit}) => isOnBase(commit))
  const changes = resolveHeads(options.branches, base, branches, previousRun)
  const command = JSON.stringify([options.branches, options.overrides])
  liftHolds(state)
  if (options.dryRun || !resumes(previous, command)) startAfresh(state)
  else options.log.info(NOTICES.resuming)
  if (options.dryRun) store.assume(state)
  else await store.save(state)
  return {
    store,
    journal: await buildJournal(changes, previous, {repository, repo, baseCommit, branches, state, command})
  }
}

function notifierOf(changes: LocalChanges, show: LocalOptions['show']): Notifier {
  return {
    remove: removal => changes.end(removal),
    freeze: () => Promise.resolve(undefined),
    isLifted: () => Promise.resolve(false),
    publish: ({board, outbox}) => {
      show?.(board)
      return Promise.resolve({delivered: outbox.flatMap(({id}) => id ?? [])})
    }
  }
}

async function assemble(options: LocalOptions, cleanups: Cleanup[]): Promise<Omit<LocalTrain, 'close'>> {
  const {log, signal, overrides, dryRun} = options
  const localRepo = await preflight(options)
  const {repository, base, paths, pushRemote} = localRepo
  const workTrees = new WorkTrees(repository, paths.runs)
  const clear = async (): Promise<void> => (await workTrees.clear()).forEach(folder => log.warn(NOTICES.stuck(folder)))
  if (!dryRun) {
    cleanups.push(await takeLock(paths.locks, base), clear)
    await clear()
    await rm(paths.scratch, {recursive: true, force: true})
  }
  const identity = await repository.identity()
  if (!identity) log.warn(NOTICES.anonymous)
  if (localRepo.notRun.length > 0) log.warn(NOTICES.notRun(localRepo.notRun))
  const folder = dryRun ? await mkdtemp(join(tmpdir(), 'merge-train-')) : paths.scratch
  cleanups.push(() => rm(folder, {recursive: true, force: true}))
  const scratch = await ScratchRepo.create(repository, folder, identity ?? ANONYMOUS)
  const onLanded = (landed: Landed): Promise<void> => changes.noteLanded(landed)
  const lander = new LocalLander({repository, base, scratch, workTrees, pushRemote, intent: paths.move, onLanded})
  if (!dryRun) await lander.recover()
  await pushRemote?.requireBehind(await requireTip(repository, base))

  const {store, journal} = await enterRequests(localRepo, scratch, options)
  const changes = new LocalChanges({repository, journal, path: paths.requests, approve: options.approve})
  if (!dryRun) await changes.save()
  const shell = overrides.gates?.length ? SHELLS.flag : SHELLS.policy
  const gates = new LocalGates({scratch, workTrees, logs: paths.logs, shell, signal})
  cleanups.push(() => gates.close())
  const {repo} = scratch
  const host = new LocalHost(base, repository, repo, overrides, () => !lander.permanentRefusal)
  const clock = {nowMs: Date.now, sleep: (ms: number) => sleep(ms, undefined, {signal}), nonce: newNonce}
  const notifier = notifierOf(changes, options.show)
  return {...localRepo, journal, workTrees, ports: {clock, log, host, repo, store, changes, gates, lander, notifier}}
}

/** Checks what is asked, takes the train of the base, and clears up after its last owner. A dry run only reads. */
export async function openLocalTrain(options: LocalOptions): Promise<LocalTrain> {
  const cleanups: Cleanup[] = []
  const close = async (): Promise<void> => {
    const last = cleanups.pop()
    if (last) await last().finally(close)
  }
  try {
    return {...(await assemble(options, cleanups)), close}
  } catch (error) {
    await close()
    throw error
  }
}
