/** The `Store` port on GitHub: the document is in an artifact, and the checkpoint in the ref that names it. */
import {isDeepStrictEqual} from 'node:util'
import {z} from 'zod'
import {TrainError} from '../../errors.js'
import type {OpenedState, Store} from '../../ports.js'
import {STATE_VERSION, type Checkpoint} from '../../state/schema.js'
import {emptyCheckpoint, emptyState, newEntryState, type ReadonlyState} from '../../state/state.js'
import {isStatus, permissionMissing} from '../api/errors.js'
import {APPEAR_MS} from '../gates/runs.js'
import {sha256, STATE_REFS, stateRefName} from '../names.js'
import type {Session} from '../session.js'
import {fetchArtifactText, parseArtifact, serializeArtifact} from './artifact.js'
import {emptyCache, type Cache} from './cache.js'
import {addLogins, type Continuity} from './continuity.js'
import {findFormerState, type FormerState} from './renames.js'
import type {SavedReports} from './saved-reports.js'
import {entriesToCheckpoint, parseStateRef, serializeStateRef, type StateRef} from './state-ref.js'

/** A state with runs under way is replaced within minutes. Only that of a train at rest must be kept long. */
const RETENTION_DAYS = {busy: 2, resting: 60}
const FORMER_BASES_KEPT = 3
const PUSH_DELAYS_MS = [0, 1000, 5000]

function busy(message: string): TrainError {
  return new TrainError({code: 'busy', message, hint: 'Nothing to do: that tick carries on.'})
}

/** The ref moves by compare-and-swap, which is also what lets only one tick have the train. */
export class GitHubStore implements Store {
  private readonly refName: string
  /** The ref as it was read or written last. After a rename it is read from `former`, which the first write deletes. */
  private current: {commit?: string; stateRef?: StateRef; former?: FormerState} | undefined

  /** The artifact's text, as it was read or written last. */
  private savedText: string | undefined

  /** `cache` is filled when the state is opened, and saved with it. */
  constructor(
    private readonly session: Session,
    private readonly cache: Cache,
    private readonly continuity: Continuity,
    private readonly reports: SavedReports
  ) {
    this.refName = stateRefName(session.base)
  }

  async peek(): Promise<Checkpoint | undefined> {
    return structuredClone((await this.readRef())?.checkpoint)
  }

  async open(): Promise<OpenedState> {
    const {api, storage, base} = this.session
    const stateRef = await this.readRef()
    await api.synchronize()
    if (stateRef && !(await this.isFree(stateRef))) throw busy(`Run ${stateRef.owner.run} has the train.`)
    const checkpoint = structuredClone(stateRef?.checkpoint) ?? emptyCheckpoint()
    const artifact = stateRef?.artifact
    if (!stateRef || !artifact) return {state: emptyState(base, checkpoint), rebuilt: false}
    const cached = await storage.cacheGet(artifact.digest)
    const text = cached && sha256(cached) === artifact.digest ? cached : await fetchArtifactText(api, artifact)
    if (text === undefined)
      return {state: {...emptyState(base, checkpoint), entries: stateRef.entries.map(newEntryState)}, rebuilt: true}
    const {state, cache} = parseArtifact(text, artifact.id, checkpoint)
    Object.assign(this.cache, emptyCache(), cache)
    this.savedText = text
    if (text !== cached) await storage.cachePut(artifact.digest, text)
    return {state: {...state, base}, rebuilt: false}
  }

  async claim(): Promise<void> {
    const stateRef = await this.readRef()
    if (!stateRef || !this.isMine(stateRef) || stateRef.owner.released || this.current?.former) {
      const checkpoint = {...(stateRef?.checkpoint ?? emptyCheckpoint()), idle: false}
      await this.move({artifact: stateRef?.artifact, entries: stateRef?.entries ?? [], checkpoint}, false)
    }
  }

  save(state: ReadonlyState): Promise<void> {
    return this.store(state, false)
  }

  release(state: ReadonlyState): Promise<void> {
    return this.store(state, true)
  }

  /** For a step that fails: saves what the ports have found out, beside the state as it was last saved. */
  async saveFindings(): Promise<void> {
    const stateRef = this.current?.stateRef
    if (!stateRef || !this.isMine(stateRef) || stateRef.owner.released) return
    const {artifact, checkpoint} = stateRef
    if (!artifact) await this.save(emptyState(this.session.base, checkpoint))
    else if (this.savedText) await this.save(parseArtifact(this.savedText, artifact.id, checkpoint).state)
  }

  /** Ends a tick whose step has failed, with the state as it was last saved. Returns how many have failed in a row. */
  async abandon(): Promise<number> {
    const stateRef = await this.readRef()
    if (stateRef && !(await this.isFree(stateRef))) throw busy(`Run ${stateRef.owner.run} has the train.`)
    const {artifact, entries = [], checkpoint = emptyCheckpoint()} = stateRef ?? {}
    const failures = (stateRef?.failures ?? 0) + 1
    await this.move({artifact, entries, checkpoint, failures}, true)
    return failures
  }

  isReleased(): boolean {
    const stateRef = this.current?.stateRef
    return stateRef !== undefined && this.isMine(stateRef) && stateRef.owner.released
  }

  private async readRef(): Promise<StateRef | undefined> {
    if (this.current) return this.current.stateRef
    const {api, remote, base} = this.session
    const stateRefs = await remote.list(STATE_REFS)
    const commit = stateRefs.get(this.refName)
    const former = commit ? undefined : await findFormerState(this.session, stateRefs)
    const stateRef = commit ? parseStateRef(await remote.readCommitMessage(commit), base) : former?.stateRef
    const {logins = [], formerBases = []} = stateRef?.continuity ?? {}
    const renamed = former ? [{name: former.stateRef.base, untilMs: api.nowMs()}] : []
    const current = this.continuity.logins
    this.continuity.logins = logins
    addLogins(this.continuity, current)
    this.continuity.tip ??= stateRef?.continuity?.tip
    this.continuity.autoAdd = stateRef?.continuity?.autoAdd
    this.continuity.handovers = stateRef?.continuity?.handovers
    this.continuity.formerBases = [...formerBases, ...renamed]
      .filter(({name}) => name !== base)
      .slice(-FORMER_BASES_KEPT)
    this.current = {commit, stateRef, former}
    return stateRef
  }

  private isMine({owner}: StateRef): boolean {
    return owner.run === this.session.run.id && owner.attempt === this.session.run.attempt
  }

  /** Whether this run may take the train: its owner has released it, or that owner's run has ended. */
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

  private async store(state: ReadonlyState, released: boolean): Promise<void> {
    const {api, storage} = this.session
    const stateRef = await this.readRef()
    await this.reports.save(state)
    const text = serializeArtifact(state, this.cache)
    const digest = sha256(text)
    let artifact = stateRef?.artifact
    if (artifact?.digest !== digest) {
      const name = `merge-train-state-${(stateRef?.sequence ?? 0) + 1}-${api.nonce()}`
      const isBusy = state.attempts.some(attempt => attempt.state === 'pending')
      const id = await storage.upload(name, text, isBusy ? RETENTION_DAYS.busy : RETENTION_DAYS.resting)
      await storage.cachePut(digest, text)
      artifact = {id, digest, savedAtMs: api.nowMs()}
    }
    const checkpoint = JSON.parse(JSON.stringify(state.checkpoint)) as Checkpoint
    const isSame = artifact === stateRef?.artifact && isDeepStrictEqual(checkpoint, stateRef.checkpoint)
    const hasNews = (['logins', 'autoAdd', 'handovers'] as const).some(
      key => !isDeepStrictEqual(this.continuity[key], stateRef?.continuity?.[key])
    )
    if (!isSame || hasNews || !stateRef || !this.isMine(stateRef) || stateRef.owner.released !== released) {
      await this.move(
        {artifact, entries: entriesToCheckpoint(state), checkpoint, ...(released && {failures: 0})},
        released
      )
    }
    this.savedText = text
  }

  private async move(
    content: Pick<StateRef, 'artifact' | 'entries' | 'checkpoint'> & {failures?: number},
    released: boolean
  ): Promise<void> {
    const {api, remote, base, defaultBranch, group, run} = this.session
    const stateRef: StateRef = {
      version: STATE_VERSION,
      base,
      sequence: (this.current?.stateRef?.sequence ?? 0) + 1,
      nonce: api.nonce(),
      atMs: api.nowMs(),
      owner: {run: run.id, attempt: run.attempt, released},
      failures: this.current?.stateRef?.failures ?? 0,
      continuity: {...this.continuity, isDefault: base === defaultBranch, isListed: group && true},
      ...content
    }
    const commit = await remote.writeMessageCommit(serializeStateRef(stateRef))
    const {commit: expect, former} = this.current ?? {}
    const update = {ref: this.refName, to: commit, expect}
    // Both refs move or neither, so a tick that still works under the old name cannot save as well.
    const updates = former ? [update, {ref: former.ref, to: undefined, expect: former.commit}] : [update]
    let detail = ''
    // Repeating a compare-and-swap is safe: if the first one took, the ref is seen to hold this very commit.
    for (const delayMs of PUSH_DELAYS_MS) {
      if (delayMs > 0) await api.sleep(delayMs)
      const [outcome] = await remote.push(updates, {atomic: former !== undefined})
      if (outcome?.kind === 'denied') throw permissionMissing('contents: write')
      const now = outcome?.kind === 'done' ? commit : (await remote.list(this.refName)).get(this.refName)
      if (now === commit) {
        this.current = {commit, stateRef}
        return
      }
      const isTaken = former !== undefined && (await remote.list(former.ref)).get(former.ref) !== former.commit
      if (now !== expect || isTaken) throw busy('Another tick has taken the train.')
      if (outcome && 'detail' in outcome) detail = outcome.detail
    }
    const hint = 'Check that no rule blocks pushes to refs/merge-train/. The next tick carries on from the last save.'
    throw new TrainError({code: 'state-save-failed', message: `${this.refName} could not be moved: ${detail}`, hint})
  }
}
