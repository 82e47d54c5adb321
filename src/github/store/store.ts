import {isDeepStrictEqual} from 'node:util'
import {z} from 'zod'
import {messageOf, TrainError} from '../../errors.js'
import type {Store} from '../../ports.js'
import {unzipFile} from '../../records/zip.js'
import {STATE_VERSION, type Document, type Checkpoint} from '../../state/schema.js'
import {damaged, emptyCheckpoint, emptyState, parseDocument, serializeDocument, type State} from '../../state/state.js'
import type {Api} from '../api/client.js'
import {isStatus, permissionMissing} from '../api/errors.js'
import {sha256, stateRefName} from '../names.js'
import {parseStateRef, entriesToCheckpoint, serializeStateRef, type StateRef} from './state-ref.js'
import {APPEAR_MS} from '../gates/runs.js'
import type {Session} from '../session.js'

export const STATE_FILE = 'state.json'

/** A state with runs under way is replaced within minutes. Only one at rest has to last. */
const RETENTION_DAYS = {busy: 2, resting: 60}
/** An artifact can be missing for a few seconds after its upload. */
const ARTIFACT_LAG_MS = 4000
const PUSH_DELAYS_MS = [0, 1000, 5000]

function busy(message: string): TrainError {
  return new TrainError({code: 'busy', message, hint: 'Nothing to do: that tick carries on.'})
}

async function downloadText(api: Api, id: number): Promise<string | undefined> {
  const bytes = await api.download(id)
  return new TextDecoder().decode(await unzipFile(bytes, STATE_FILE))
}

/** The document that a pointer names, or undefined if its artifact is gone. */
export async function fetchDocument(
  api: Api,
  {id, digest, savedAtMs}: NonNullable<StateRef['artifact']>
): Promise<string | undefined> {
  const origin = {
    name: `The state artifact ${id}`,
    remedy: `Delete it with "gh api -X DELETE repos/${api.owner}/${api.repo}/actions/artifacts/${id}". The train is then rebuilt from its requests.`
  }
  for (let isLast = false; ; isLast = true) {
    let cause = 'its digest is not the one that was saved'
    try {
      const text = await downloadText(api, id)
      if (text !== undefined && sha256(text) === digest) return text
    } catch (error) {
      const isGone = isStatus(error, 404, 410)
      if (isGone && (isLast || api.nowMs() - savedAtMs > ARTIFACT_LAG_MS)) return undefined
      if (isGone) await api.sleep(ARTIFACT_LAG_MS)
      else if (error instanceof TrainError) throw error
      cause = messageOf(error)
    }
    if (isLast) throw damaged(origin, cause)
  }
}

export function documentOf(text: string, id: number): Document {
  return parseDocument(text, {
    name: `The state artifact ${id}`,
    remedy: 'Delete it. The train is then rebuilt from its requests.'
  })
}

/** The state in an artifact, found through a ref that moves by compare-and-swap. */
export class GitHubStore implements Store {
  private readonly ref: string
  private current: {commit?: string; pointer?: StateRef} | undefined

  constructor(private readonly session: Session) {
    this.ref = stateRefName(session.base)
  }

  async peek(): Promise<Checkpoint | undefined> {
    return structuredClone((await this.pointer())?.durable)
  }

  async open(): Promise<{state: State; rebuilt: boolean}> {
    const {api, storage, base} = this.session
    const pointer = await this.pointer()
    await api.synchronize()
    if (pointer && !(await this.isFree(pointer))) throw busy(`Run ${pointer.owner.run} has the train.`)
    const durable = structuredClone(pointer?.durable) ?? emptyCheckpoint()
    const artifact = pointer?.artifact
    if (!pointer || !artifact) return {state: emptyState(base, durable), rebuilt: false}
    const cached = await storage.cacheGet(artifact.digest)
    const text = cached && sha256(cached) === artifact.digest ? cached : await fetchDocument(api, artifact)
    if (text === undefined) {
      // With the record of its refs gone, the train must sweep for them before it may rest.
      const entries = pointer.entries.map(entry => ({...entry, seats: [], holds: 0, minutes: 0}))
      return {state: {...emptyState(base, durable), entries, notes: {unfinished: 'rebuild'}}, rebuilt: true}
    }
    const state = {...documentOf(text, artifact.id), durable}
    if (text !== cached) await storage.cachePut(artifact.digest, text)
    return {state, rebuilt: false}
  }

  async claim(): Promise<void> {
    const pointer = await this.pointer()
    if (!pointer || !this.isMine(pointer) || pointer.owner.released) {
      const durable = {...(pointer?.durable ?? emptyCheckpoint()), idle: false}
      await this.move({artifact: pointer?.artifact, entries: pointer?.entries ?? [], durable}, false)
    }
  }

  save(state: State): Promise<void> {
    return this.store(state, false)
  }

  release(state: State): Promise<void> {
    return this.store(state, true)
  }

  /** Ends a tick whose step has failed, with the state as it was last saved. Returns how many have failed in a row. */
  async abandon(): Promise<number> {
    const pointer = await this.pointer()
    if (pointer && !(await this.isFree(pointer))) throw busy(`Run ${pointer.owner.run} has the train.`)
    const {artifact, entries = [], durable = emptyCheckpoint()} = pointer ?? {}
    const failures = (pointer?.failures ?? 0) + 1
    await this.move({artifact, entries, durable, failures}, true)
    return failures
  }

  isReleased(): boolean {
    const pointer = this.current?.pointer
    return pointer !== undefined && this.isMine(pointer) && pointer.owner.released
  }

  private async pointer(): Promise<StateRef | undefined> {
    if (this.current) return this.current.pointer
    const {remote, base} = this.session
    const commit = (await remote.list(this.ref)).get(this.ref)
    this.current = {commit, pointer: commit ? parseStateRef(await remote.readCommitMessage(commit), base) : undefined}
    return this.current.pointer
  }

  private isMine({owner}: StateRef): boolean {
    return owner.run === this.session.run.id && owner.attempt === this.session.run.attempt
  }

  private async isFree({owner, atMs}: StateRef): Promise<boolean> {
    const {api, run} = this.session
    if (owner.released || (owner.run === run.id && owner.attempt <= run.attempt)) return true
    try {
      const schema = z.object({status: z.string().nullable(), run_attempt: z.number()})
      const other = await api.get('GET /actions/runs/{run_id}', {run_id: owner.run}, schema)
      return other.run_attempt > owner.attempt || (other.run_attempt === owner.attempt && other.status === 'completed')
    } catch (error) {
      // Only a run that has ended can be deleted, but a new one can be at work before it is found by its id.
      if (isStatus(error, 404)) return api.nowMs() - atMs > APPEAR_MS
      throw error
    }
  }

  private async store(state: State, released: boolean): Promise<void> {
    const {api, storage} = this.session
    const pointer = await this.pointer()
    const text = serializeDocument(state)
    const digest = sha256(text)
    let artifact = pointer?.artifact
    if (artifact?.digest !== digest) {
      const name = `merge-train-state-${(pointer?.sequence ?? 0) + 1}-${api.nonce()}`
      const isBusy = state.attempts.some(attempt => attempt.state === 'pending')
      const id = await storage.upload(name, text, isBusy ? RETENTION_DAYS.busy : RETENTION_DAYS.resting)
      await storage.cachePut(digest, text)
      artifact = {id, digest, savedAtMs: api.nowMs()}
    }
    const durable = JSON.parse(JSON.stringify(state.durable)) as Checkpoint
    const isSame = artifact === pointer?.artifact && isDeepStrictEqual(durable, pointer.durable)
    if (!isSame || !pointer || !this.isMine(pointer) || pointer.owner.released !== released) {
      await this.move(
        {artifact, entries: entriesToCheckpoint(state), durable, ...(released && {failures: 0})},
        released
      )
    }
  }

  private async move(
    content: Pick<StateRef, 'artifact' | 'entries' | 'durable'> & {failures?: number},
    released: boolean
  ): Promise<void> {
    const {api, remote, base, run} = this.session
    const pointer: StateRef = {
      version: STATE_VERSION,
      base,
      sequence: (this.current?.pointer?.sequence ?? 0) + 1,
      nonce: api.nonce(),
      atMs: api.nowMs(),
      owner: {run: run.id, attempt: run.attempt, released},
      failures: this.current?.pointer?.failures ?? 0,
      ...content
    }
    const commit = await remote.writeMessageCommit(serializeStateRef(pointer))
    const expect = this.current?.commit
    let detail = ''
    // Repeating a compare-and-swap is safe: if the first one took, the ref is seen to hold this very commit.
    for (const delayMs of PUSH_DELAYS_MS) {
      if (delayMs > 0) await api.sleep(delayMs)
      const [outcome] = await remote.push([{ref: this.ref, to: commit, expect}])
      if (outcome?.kind === 'denied') throw permissionMissing('contents: write')
      const now = outcome?.kind === 'done' ? commit : (await remote.list(this.ref)).get(this.ref)
      if (now === commit) {
        this.current = {commit, pointer}
        return
      }
      if (now !== expect) throw busy('Another tick has taken the train.')
      if (outcome && 'detail' in outcome) detail = outcome.detail
    }
    const hint = 'Check that no rule blocks pushes to refs/merge-train/. The next tick carries on from the last save.'
    throw new TrainError({code: 'state-save-failed', message: `${this.ref} could not be moved: ${detail}`, hint})
  }
}
