/** `status` and `prune` on GitHub. They work from outside any tick, and neither takes the train or moves its state ref. */
import {z} from 'zod'
import {TrainError} from '../errors.js'
import type {Document} from '../state/schema.js'
import {isFailure, isPending} from '../train/attempts.js'
import {isStatus} from './api/errors.js'
import {PrefixBranches} from './gates/prefix-branches.js'
import {runSchema} from './gates/runs.js'
import {stateRefName} from './names.js'
import type {Session} from './session.js'
import {fetchArtifactText, parseArtifact} from './store/artifact.js'
import {StateArtifacts, type StateArtifact} from './store/prune-artifacts.js'
import {parseStateRef, type StateRef} from './store/state-ref.js'

const READS_MAX = 3

export type Train = Pick<Session, 'api' | 'remote' | 'base'>

export interface SavedTrain {
  /** Absent if no tick has ever had work. */
  stateRef?: StateRef
  /** Absent before the first save, and when its artifact is gone. */
  document?: Document
  /** The run of the tick that has the train now. */
  tick?: {run: number; url: string}
}

async function readStateRef({remote, base}: Train): Promise<StateRef | undefined> {
  const commit = (await remote.list(stateRefName(base))).get(stateRefName(base))
  return commit === undefined ? undefined : parseStateRef(await remote.readCommitMessage(commit), base)
}

async function findRunningTick({api}: Train, {owner}: StateRef): Promise<SavedTrain['tick']> {
  if (owner.released) return undefined
  try {
    const run = await api.get('GET /actions/runs/{run_id}', {run_id: owner.run}, runSchema)
    const hasEnded = run.run_attempt >= owner.attempt && run.status === 'completed'
    return hasEnded ? undefined : {run: run.id, url: run.html_url}
  } catch (error) {
    if (isStatus(error, 404)) return undefined
    throw error
  }
}

function busy(message: string): TrainError {
  return new TrainError({code: 'busy', message, hint: 'Run again when that tick has ended.'})
}

/** The state as it was saved last. Throws if it is damaged, or was written by a newer release. */
export async function readTrain(train: Train): Promise<SavedTrain> {
  let stateRef = await readStateRef(train)
  for (let reads = 0; reads < READS_MAX; reads++) {
    if (!stateRef) return {}
    const {artifact} = stateRef
    const tick = await findRunningTick(train, stateRef)
    if (!artifact) return {stateRef, tick}
    const text = await fetchArtifactText(train.api, artifact)
    if (text !== undefined) return {stateRef, tick, document: parseArtifact(text, artifact.id).state}
    // It may have been replaced and pruned since the ref was read, which is no loss.
    const latest = await readStateRef(train)
    if (latest?.nonce === stateRef.nonce) return {stateRef, tick}
    stateRef = latest
  }
  throw busy('A tick replaces the state faster than it can be read.')
}

export interface Removed {
  /** The runs that were cancelled. */
  runs: number[]
  branches: string[]
  artifacts: Pick<StateArtifact, 'id' | 'name' | 'bytes'>[]
  /** More state artifacts may be left than one call deals with. */
  more: boolean
}

async function fetchActiveRuns({api}: Train, branches: Iterable<string>): Promise<number[]> {
  const schema = z.object({id: z.number(), status: z.string().nullable()})
  const ids: number[] = []
  for (const branch of branches) {
    const runs = await api.list('GET /actions/runs', {branch, event: 'workflow_dispatch'}, schema, 'workflow_runs')
    ids.push(...runs.filter(({status}) => status !== 'completed').map(({id}) => id))
  }
  return ids
}

/**
 * Removes what this train made and nothing needs. The order makes that safe beside a tick: things are listed first, and
 * the state is read after. A tick saves an attempt before it pushes its branch, so a listed branch that the later state
 * does not need is never needed again.
 */
export async function pruneTrain(train: Train, {dryRun}: {dryRun: boolean}): Promise<Removed> {
  const prefixes = new PrefixBranches(train)
  const branches = await prefixes.list()
  const artifacts = await StateArtifacts.list(train)
  const {stateRef, document, tick} = await readTrain(train)
  // That tick has a copy of the state on its runner, and may be using any of the branches.
  if (tick && stateRef?.artifact && !document) throw busy(`Run ${tick.run} has the train, and its saved state is gone.`)
  for (const attempt of document?.attempts ?? []) {
    // A failed run is repeated on the branch that it ran on.
    if (isPending(attempt) || isFailure(attempt)) branches.delete(attempt.ref ?? '')
  }
  const runs = await fetchActiveRuns(train, branches.keys())
  if (!dryRun) {
    for (const run of runs) await prefixes.cancel(run)
    await prefixes.remove(branches)
  }
  // A branch that someone has moved meanwhile is left, without an error.
  const left = dryRun || branches.size === 0 ? new Map<string, string>() : await prefixes.list()
  const removed = stateRef ? await artifacts.prune(stateRef, {dryRun}) : {artifacts: [], more: false}
  return {runs, branches: [...branches.keys()].filter(branch => !left.has(branch)), ...removed}
}
