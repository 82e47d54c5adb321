import type {StateStorage} from '../../src/github/session.js'
import {uploadFailed} from '../../src/github/store/artifact-storage.js'
import {STATE_FILE} from '../../src/github/store/artifact.js'
import {TWIRP_PATH} from '../api/results.js'
import {runtimeToken, zip} from '../core/artifacts.js'
import {timestamp} from '../core/hub.js'
import type {Job} from '../core/model.js'
import type {Process} from './process.js'

const DAY_MS = 86_400_000
/** As `@actions/artifact` waits between its five tries. */
const RETRY_DELAYS_MS = [8000, 12_000, 18_000, 27_000]

type Answer = Partial<Record<'signed_upload_url' | 'artifact_id' | 'msg', string>>

/** Uploads by the three requests that `@actions/artifact` sends. */
export class MemoryStorage implements StateStorage {
  constructor(
    private readonly process: Process,
    private readonly job: Job,
    private readonly disk: Map<string, string>
  ) {}

  async upload(name: string, text: string, retentionDays: number): Promise<number> {
    const {url, clock} = this.process.github
    const content = zip({[STATE_FILE]: text})
    const twirp = (method: string, fields: object): Promise<Answer> => {
      const body = JSON.stringify({name, workflow_job_run_backend_id: String(this.job.id), ...fields})
      return this.send('POST', url + TWIRP_PATH + method, Buffer.from(body))
    }
    try {
      const created = await twirp('CreateArtifact', {expires_at: timestamp(clock.now() + retentionDays * DAY_MS)})
      await this.send('PUT', created.signed_upload_url ?? '', content)
      return Number((await twirp('FinalizeArtifact', {size: String(content.length)})).artifact_id)
    } catch (error) {
      throw uploadFailed(error)
    }
  }

  cachePut(digest: string, text: string): Promise<void> {
    return Promise.resolve(void this.disk.set(digest, text))
  }

  cacheGet(digest: string): Promise<string | undefined> {
    return Promise.resolve(this.disk.get(digest))
  }

  private async send(method: string, url: string, body: Buffer): Promise<Answer> {
    const {process} = this
    const incoming = {method, url: new URL(url), headers: {authorization: `Bearer ${runtimeToken(this.job)}`}, body}
    for (let tries = 0; ; tries++) {
      const reply = await process.call(() => process.github.api.handle(incoming))
      const answer = (reply.body ?? {}) as Answer
      if (!reply.fault && reply.status < 300) return answer
      const delayMs = RETRY_DELAYS_MS[tries]
      const mayRepeat = reply.fault === 'cut' || reply.status === 429 || reply.status >= 500
      if (!mayRepeat || delayMs === undefined) throw new Error(`(${reply.status}) ${answer.msg ?? 'no reply'}`)
      await process.sleep(delayMs)
    }
  }
}
