/** Opens a local train: takes its lock, enters the command's requests, and puts its ports together. */
import {mkdtemp, rm} from 'node:fs/promises'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {setTimeout as sleep} from 'node:timers/promises'
import {flagsOf, NOTICES} from '../messages/local.js'
import type {Log, Notifier, Ports} from '../ports.js'
import type {Board, Landed, TrainEvent} from '../state/schema.js'
import {liftHolds, startAfresh} from '../steps/reset.js'
import type {Entry} from '../train/model.js'
import {LocalChanges} from './changes.js'
import type {FailureSources} from './failure.js'
import {newNonce} from './files.js'
import type {Workplace} from './gate-job.js'
import {LocalGates} from './gates.js'
import {LocalHost, requireTip} from './host.js'
import {localImportCache} from './import-cache.js'
import {buildJournal, readJournal, resolveHeads, resumes, type Journal} from './journal.js'
import {LocalLander} from './lander.js'
import {takeLock} from './lock.js'
import {forgetUnreusable} from './policy.js'
import {copiesFor, policyFor, preflight, type CheckedRequest, type LocalRepo, type RunRequest} from './preflight.js'
import type {PushRemote} from './push-remote.js'
import {Inbox} from './queue/inbox.js'
import {ScratchRepo} from './scratch-repo.js'
import {tidy} from './settings.js'
import {FileStore} from './store.js'
import {forgetUndoneLandings} from './undone-landings.js'
import {WarmTrees} from './warm-trees.js'
import {Warnings, type Warning} from './warnings.js'
import {WorkTrees} from './work-trees.js'

export const ANONYMOUS = {name: 'merge-train', email: 'merge-train@localhost'}
/** A policy's command means what it means on GitHub, where a script stops at its first failure. */
const SHELLS = {flag: ['/bin/sh', '-c'], policy: ['bash', '-e', '-o', 'pipefail', '-c']}

/** What `--events` prints: an event of the train, or a warning. */
export type LocalEvent = (TrainEvent | ({type: 'warning'; atMs: number} & Warning)) & {message: string}

export interface LocalOptions extends RunRequest {
  dryRun?: boolean
  log: Log
  signal: AbortSignal
  approve?: (entries: readonly Entry[]) => Promise<boolean>
  show?: (board: Board) => void
  onEvent?: (event: LocalEvent) => void
}

/** For a train that serves the requests of `add`. It starts with those that an unfinished train like it had. */
export interface OpenQueue {
  command: string
  hasArrivals: () => Promise<boolean>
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
  warnings: Warnings
  failureSources: FailureSources
  /** Ends every run, removes what was made for them, and gives the lock back. */
  close(): Promise<void>
}

type Cleanup = () => Promise<unknown>

/** Enters the command's requests, and readies the state for them. */
async function enterRequests(
  checked: CheckedRequest,
  {repo}: ScratchRepo,
  options: LocalOptions,
  queue: OpenQueue | undefined
): Promise<{store: FileStore; journal: Journal}> {
  const {repository, base, paths, overrides} = checked
  const store = await FileStore.load(paths.state, base)
  const state = store.read()
  const previous = await readJournal(paths.requests)
  const baseCommit = await requireTip(repository, base)
  const branches = await repository.branches()
  await forgetUndoneLandings({state, journal: previous}, repo, baseCommit)
  const command = queue?.command ?? JSON.stringify([options.branches, overrides])
  const resumed = resumes(previous, command) ? previous.requests : undefined
  const changes = queue ? (resumed ?? []) : resolveHeads(options.branches, base, branches, {state, journal: previous})
  liftHolds(state)
  if (options.dryRun || !resumed) startAfresh(state)
  else options.log.info(NOTICES.resuming)
  forgetUnreusable(state, (await policyFor(checked, overrides)).policy, overrides)
  if (options.dryRun) store.assume(state)
  else await store.save(state)
  const removals = await new Inbox(paths).removals()
  const context = {repository, repo, baseCommit, branches, state, command, removals}
  const journal = await buildJournal(changes, previous, context)
  return {store, journal: {...journal, overrides: tidy(overrides)}}
}

function notifierOf(changes: LocalChanges, show: LocalOptions['show']): Notifier {
  return {
    remove: (removal, context) => changes.end(removal, context),
    freeze: () => Promise.resolve(undefined),
    isLifted: () => Promise.resolve(false),
    publish: ({board, outbox}) => {
      show?.(board)
      return Promise.resolve({delivered: outbox.flatMap(({id}) => id ?? [])})
    }
  }
}

async function assemble(
  options: LocalOptions,
  cleanups: Cleanup[],
  queue?: OpenQueue
): Promise<Omit<LocalTrain, 'close'>> {
  const {log, signal, dryRun, onEvent} = options
  const localRepo = await preflight(options, queue && (() => Promise.resolve(options.overrides)))
  const {repository, base, paths, pushRemote, overrides} = localRepo
  if (overrides !== options.overrides) log.info(NOTICES.remembered(flagsOf(overrides)))
  const warnings = new Warnings(log, warning => onEvent?.({type: 'warning', atMs: Date.now(), ...warning}))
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
  const signs = !dryRun && (await repository.signsCommits())
  const scratch = await ScratchRepo.create(repository, folder, identity ?? ANONYMOUS, signs)
  const onLanded = (landed: Landed): Promise<void> => changes.noteLanded(landed)
  const lander = new LocalLander({
    repository,
    base,
    scratch,
    workTrees,
    pushRemote,
    intent: paths.move,
    warnings,
    onLanded
  })
  if (!dryRun) await lander.recover()
  await pushRemote?.requireBehind(await requireTip(repository, base))

  const {store, journal} = await enterRequests(localRepo, scratch, options, queue)
  const {repo} = scratch
  const shell = overrides.gates?.length ? SHELLS.flag : SHELLS.policy
  const readCopies: Workplace['readCopies'] = () => copiesFor(localRepo, overrides)
  const failureSources = {repository, repo, shell, readCopies}
  const inbox = new Inbox(paths)
  const changes = new LocalChanges({
    repository,
    journal,
    path: paths.requests,
    approve: options.approve,
    failureSources,
    isWithdrawn: nonce => inbox.isWithdrawn(nonce),
    hasArrivals: queue?.hasArrivals
  })
  if (!dryRun) await changes.save()
  const warmTrees = new WarmTrees(repository, paths.trees)
  const workplace = {base, workTrees, warmTrees, readCopies, shell, log, warnings}
  const gates = new LocalGates({...workplace, scratch, logs: paths.logs, signal})
  cleanups.push(() => gates.close())
  const host = new LocalHost(base, repository, repo, overrides, () => !lander.permanentRefusal)
  const clock = {nowMs: Date.now, sleep: (ms: number) => sleep(ms, undefined, {signal}), nonce: newNonce}
  const notifier = notifierOf(changes, options.show)
  const importCache = localImportCache(repository)
  const ports = {clock, log, host, repo, store, changes, gates, lander, notifier, importCache}
  return {...localRepo, journal, workTrees, warnings, failureSources, ports}
}

/** Checks what is asked, takes the train of the base, and clears up after its last owner. A dry run only reads. */
export async function openLocalTrain(options: LocalOptions, queue?: OpenQueue): Promise<LocalTrain> {
  const cleanups: Cleanup[] = []
  const close = async (): Promise<void> => {
    const last = cleanups.pop()
    if (last) await last().finally(close)
  }
  try {
    return {...(await assemble(options, cleanups, queue)), close}
  } catch (error) {
    await close()
    throw error
  }
}
