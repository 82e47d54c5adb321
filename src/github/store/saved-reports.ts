/**
 * Keeps the test reports that have been downloaded for a run which is not judged yet. Each download costs a request, and
 * a large run can outlast the quota. They are saved together in artifacts of the train's own, which cost none to write.
 */
import {TrainError} from '../../errors.js'
import type {Report} from '../../records/index.js'
import type {ReadonlyState} from '../../state/state.js'
import {isPending} from '../../train/attempts.js'
import {sha256} from '../names.js'
import type {Session} from '../session.js'
import {fetchArtifactText} from './artifact.js'
import type {Cache} from './cache.js'

const RETENTION_DAYS = 2
/** In characters. The reports of one artifact that are longer than this are not saved. */
const PART_LENGTH_MAX = 32 * 2 ** 20

/** The reports of one run, by their artifact and the globs that picked them. */
export type RunReports = Map<string, Report[]>

/** Packs JSON texts into JSON lists of bounded length. */
function partsOf(items: readonly string[]): string[] {
  const parts: string[][] = []
  let length = Infinity
  for (const item of items.filter(each => each.length <= PART_LENGTH_MAX)) {
    length += item.length
    if (length > PART_LENGTH_MAX) {
      parts.push([])
      length = item.length
    }
    parts.at(-1)?.push(item)
  }
  return parts.map(part => `[${part.join()}]`)
}

export class SavedReports {
  /** By run id. `saved` has the keys of the reports that need no upload. */
  private readonly runs = new Map<string, {reports: RunReports; saved: Set<string>}>()

  constructor(
    private readonly session: Session,
    private readonly cache: Cache
  ) {}

  /** What has been read of a run so far. Whatever the caller adds is saved with the state. */
  async of(runId: string): Promise<RunReports> {
    const known = this.runs.get(runId)
    if (known) return known.reports
    const reports: RunReports = new Map()
    for (const part of this.cache.savedReports.filter(({run}) => run === runId)) {
      const text = await fetchArtifactText(this.session.api, part).catch((error: unknown) => {
        if (error instanceof TrainError && error.problems.every(({code}) => code.startsWith('state-'))) return undefined
        throw error
      })
      // A part that is gone or damaged is read from the run again. The digest of any other shows that we wrote it.
      if (text === undefined) this.cache.savedReports = this.cache.savedReports.filter(other => other !== part)
      else for (const [key, read] of JSON.parse(text) as [string, Report[]][]) reports.set(key, read)
    }
    this.runs.set(runId, {reports, saved: new Set(reports.keys())})
    return reports
  }

  /** Uploads what is new for the runs that this state still waits for, notes it in the cache, and forgets the rest. */
  async save({attempts}: ReadonlyState): Promise<void> {
    const {api, storage} = this.session
    const awaited = new Set(attempts.filter(isPending).map(({run}) => run?.id))
    this.cache.savedReports = this.cache.savedReports.filter(({run}) => awaited.has(run))
    for (const [run, {reports, saved}] of this.runs) {
      const unsaved = awaited.has(run) ? [...reports].filter(([key]) => !saved.has(key)) : []
      for (const [key] of unsaved) saved.add(key)
      try {
        for (const text of partsOf(unsaved.map(item => JSON.stringify(item)))) {
          const id = await storage.upload(`merge-train-reports-${run}-${api.nonce()}`, text, RETENTION_DAYS)
          this.cache.savedReports.push({run, id, digest: sha256(text), savedAtMs: api.nowMs()})
        }
      } catch (error) {
        // The state is far smaller, and may still fit.
        if (!(error instanceof TrainError)) throw error
        this.session.log.warn(`The reports of run ${run} could not be saved, and will be downloaded again.`)
      }
    }
  }
}
