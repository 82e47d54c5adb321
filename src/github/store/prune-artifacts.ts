/** Finds and deletes the state artifacts that the state ref has moved past. */
import {z} from 'zod'
import {unzipFile} from '../../records/zip.js'
import type {Api} from '../api/client.js'
import {isStatus} from '../api/errors.js'
import type {Session} from '../session.js'
import {parseArtifact, STATE_FILE} from './artifact.js'
import type {StateRef} from './state-ref.js'

const NAME = /^merge-train-state-(\d+)-[0-9a-f]{12}$/
const PAGE = 100
const PAGES_MAX = 100
/** Each costs up to three requests, from a quota that the ticks may share. */
const REMOVALS_MAX = 200

const pageSchema = z.object({
  artifacts: z.array(
    z.object({
      id: z.number(),
      name: z.string(),
      size_in_bytes: z.number(),
      expired: z.boolean(),
      workflow_run: z.object({id: z.number()}).nullish()
    })
  )
})

export interface StateArtifact {
  id: number
  name: string
  bytes: number
  /** The state's sequence number, from the artifact's name. */
  sequence: number
  run: number
}

async function unlessGone<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request
  } catch (error) {
    if (isStatus(error, 404, 410)) return undefined
    throw error
  }
}

/** The artifacts that are named like a state. Any run can upload any name, so the name only says where to look. */
export class StateArtifacts {
  private readonly workflows = new Map<number, number | undefined>()

  private constructor(
    private readonly api: Api,
    private readonly base: string,
    private readonly listed: StateArtifact[],
    private readonly isComplete: boolean
  ) {}

  static async list({api, base}: Pick<Session, 'api' | 'base'>): Promise<StateArtifacts> {
    // By id, since an upload between two pages makes one artifact show on both.
    const listed = new Map<number, StateArtifact>()
    let isComplete = false
    for (let page = 1; page <= PAGES_MAX && !isComplete; page++) {
      const {artifacts} = await api.get('GET /actions/artifacts', {per_page: PAGE, page}, pageSchema)
      for (const {id, name, size_in_bytes: bytes, expired, workflow_run: run} of artifacts) {
        const sequence = NAME.exec(name)?.[1]
        if (sequence && run && !expired) listed.set(id, {id, name, bytes, sequence: Number(sequence), run: run.id})
      }
      isComplete = artifacts.length < PAGE
    }
    const oldestFirst = [...listed.values()].sort((a, b) => a.sequence - b.sequence)
    return new StateArtifacts(api, base, oldestFirst, isComplete)
  }

  /**
   * `stateRef` must have been read after the listing. Then only an artifact with the very next sequence number can
   * still become the state: for every other, the compare-and-swap has already succeeded or failed.
   */
  async prune(
    stateRef: StateRef,
    {dryRun}: {dryRun: boolean}
  ): Promise<{artifacts: Pick<StateArtifact, 'id' | 'name' | 'bytes'>[]; more: boolean}> {
    const {api, listed} = this
    const current = listed.find(({id}) => id === stateRef.artifact?.id)
    const superseded = listed.filter(each => each !== current && each.sequence !== stateRef.sequence + 1)
    const workflow =
      (await this.fetchWorkflowId(stateRef.owner.run)) ?? (current && (await this.fetchWorkflowId(current.run)))
    const artifacts = []
    for (const {id, name, bytes, run} of workflow === undefined ? [] : superseded) {
      if (artifacts.length === REMOVALS_MAX || api.quotaLowUntilMs()) return {artifacts, more: true}
      if ((await this.fetchWorkflowId(run)) !== workflow || (await this.fetchBase(id)) !== this.base) continue
      if (!dryRun) await unlessGone(api.write('DELETE /actions/artifacts/{artifact_id}', {artifact_id: id}))
      artifacts.push({id, name, bytes})
    }
    return {artifacts, more: !this.isComplete}
  }

  private async fetchWorkflowId(run: number): Promise<number | undefined> {
    if (!this.workflows.has(run)) {
      const schema = z.object({workflow_id: z.number()})
      const found = await unlessGone(this.api.get('GET /actions/runs/{run_id}', {run_id: run}, schema))
      this.workflows.set(run, found?.workflow_id)
    }
    return this.workflows.get(run)
  }

  /** One workflow can serve several bases, and only the content tells whose state an artifact is. */
  private async fetchBase(id: number): Promise<string | undefined> {
    const bytes = await unlessGone(this.api.download(id))
    try {
      return bytes && parseArtifact(new TextDecoder().decode(await unzipFile(bytes, STATE_FILE)), id).state.base
    } catch {
      // What cannot be read cannot be shown to be this train's, and is left to expire.
      return undefined
    }
  }
}
