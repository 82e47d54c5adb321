/**
 * GitHub kills a job on `ubuntu-slim` after 15 minutes, its setup included, and a tick asks for the next one only at its
 * end. So a job that gets near that age asks in advance, and that tick waits its turn in the concurrency group.
 */
import {z} from 'zod'
import {TrainError} from '../errors.js'
import type {Host} from '../ports.js'
import {ApiError} from './api/errors.js'
import {sha256} from './names.js'
import type {Session} from './session.js'

const MINUTE_MS = 60_000
/** Most jobs have ended by this age, and need not spend a request on learning how long their setup took. */
const LOOK_UP_AT_MS = 2 * MINUTE_MS
/** The rest of the job is for acting on results and landing. */
const WAIT_ENDS_AT_MS = 11 * MINUTE_MS
const SUCCESSOR_AT_MS = 12 * MINUTE_MS
/** A run that has failed after this long is taken to have been killed. */
const KILLED_AFTER_MS = 14 * MINUTE_MS
/** If every tick is killed, successors must not follow one another for ever. The hourly tick remains. */
const KILLS_MAX = 3

const time = z.string().transform(Date.parse)
const jobSchema = z.object({status: z.string(), started_at: time.nullable(), labels: z.array(z.string())})
const runsSchema = z.object({
  workflow_runs: z.array(z.object({conclusion: z.string().nullable(), created_at: time, updated_at: time}))
})

/** What the steps of one job pass on. `isSlim` is absent until GitHub has been asked. */
const notesSchema = z.object({startedAtMs: z.number(), isSlim: z.boolean().optional(), isSettled: z.boolean()})
type Notes = z.infer<typeof notesSchema>

export class JobLimit {
  private readonly key: string
  private notes: Notes | undefined
  private isChecking = false
  private nextTryMs = 0

  constructor(
    private readonly session: Session,
    private readonly host: Pick<Host, 'requestTick'>
  ) {
    this.key = sha256(`job of ${session.run.id} ${session.run.attempt}`)
  }

  /** How much longer the job can afford to wait for runs. */
  async waitLeftMs(): Promise<number> {
    await this.check()
    return this.notes?.isSlim ? this.notes.startedAtMs + WAIT_ENDS_AT_MS - this.session.api.nowMs() : Infinity
  }

  /** Arranges the successor if it is time. It costs nothing otherwise, so it is called before every request. */
  async check(): Promise<void> {
    const {api} = this.session
    if (this.isChecking || api.nowMs() < this.nextTryMs) return
    this.isChecking = true
    try {
      const notes = (this.notes ??= await this.load())
      const ageMs = (): number => api.nowMs() - notes.startedAtMs
      const mayLookUp = notes.isSlim === undefined && api.quota.allows('results')
      if (mayLookUp && ageMs() >= LOOK_UP_AT_MS) await this.save(await this.lookUp(notes))
      // The runner does not matter here, since `timeout-minutes` may set the same limit on any.
      if (!notes.isSettled && ageMs() >= SUCCESSOR_AT_MS) await this.save(await this.arrangeSuccessor())
    } catch (error) {
      // The step may be sitting out a rate limit or an outage, and this is no reason to end it.
      if (!(error instanceof TrainError)) throw error
      this.nextTryMs = api.nowMs() + MINUTE_MS
    } finally {
      this.isChecking = false
    }
  }

  private async load(): Promise<Notes> {
    const {api, storage} = this.session
    const text = await storage.cacheGet(this.key)
    if (text) return notesSchema.parse(JSON.parse(text))
    const notes = {startedAtMs: api.nowMs(), isSettled: false}
    await storage.cachePut(this.key, JSON.stringify(notes))
    return notes
  }

  private async save(change: Partial<Notes>): Promise<void> {
    await this.session.storage.cachePut(this.key, JSON.stringify(Object.assign(this.notes ?? {}, change)))
  }

  /** A step is not told the id of its job. Of those that are running, it is the last to have started before the step. */
  private async lookUp({startedAtMs}: Notes): Promise<Partial<Notes>> {
    const {api, run} = this.session
    const jobs = await api.list('GET /actions/runs/{run_id}/jobs', {run_id: run.id}, jobSchema, 'jobs')
    const [job] = jobs
      .filter(({status, started_at: atMs}) => status === 'in_progress' && atMs !== null && atMs <= startedAtMs + 1000)
      .sort((a, b) => (b.started_at ?? 0) - (a.started_at ?? 0))
    return {startedAtMs: job?.started_at ?? startedAtMs, isSlim: job?.labels.includes('ubuntu-slim') ?? false}
  }

  private async arrangeSuccessor(): Promise<Partial<Notes>> {
    if ((await this.countKills()) < KILLS_MAX) await this.host.requestTick(['job-ending'])
    else
      this.session.log.warn(
        `The last ${KILLS_MAX} ticks were stopped before their end, so no other is dispatched in case this one is. ` +
          'On ubuntu-slim a job has 15 minutes: give this one "runs-on: ubuntu-latest".'
      )
    return {isSettled: true}
  }

  /** Since the last run that succeeded. A job can be killed before it has opened the state, so that cannot count them. */
  private async countKills(): Promise<number> {
    const {api, run} = this.session
    try {
      const params = {workflow_id: run.workflow, per_page: 30}
      const {workflow_runs: runs} = await api.get('GET /actions/workflows/{workflow_id}/runs', params, runsSchema)
      const success = runs.findIndex(({conclusion}) => conclusion === 'success')
      return runs
        .slice(0, success < 0 ? undefined : success)
        .filter(each => each.conclusion !== null && each.updated_at - each.created_at >= KILLED_AFTER_MS).length
    } catch (error) {
      if (error instanceof ApiError && error.isTransient) return 0
      throw error
    }
  }
}
