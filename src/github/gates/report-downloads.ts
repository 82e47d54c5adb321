/** Decides which of a run's report artifacts are downloaded, and when: each costs a request. */
import type {Report} from '../../records/index.js'
import {CASES_MAX} from '../../train/evidence.js'
import {isFailed, type ReportResult} from '../../train/reports.js'
import {ReserveReached, type Quota} from '../api/quota.js'
import type {RunReports} from '../store/saved-reports.js'

/** A run with no more artifacts than this is read whole and at once, which describes a failure best. */
export const FEW_ARTIFACTS = 10

/** For a run of the train's own, which may be read over several steps. */
export interface Reading {
  /** What has been read so far. New downloads are added. */
  reports: RunReports
  /** Is told how many artifacts with reports the run has. */
  noteCount?(count: number): void
  /** The run will be read again when it has ended, so only what may explain its failed jobs is needed now. */
  isEarly?: boolean
}

export interface Wanted {
  /** Names the artifact, and the globs that pick its files. */
  key: string
  /** The jobs of which one uploaded it. Empty if it could be any. */
  from: readonly string[]
  /** Whether it is certain to count, as one from before a rerun is not. */
  isCurrent: boolean
}

export interface Downloads<T> {
  quota: Quota
  reading?: Reading
  /** If a job has failed: the jobs whose reports may say why. */
  suspects?: readonly string[]
  download(wanted: T): Promise<Report[]>
  /** Applies the gate's excuses. */
  excuse(report: Report): ReportResult
}

/**
 * Reads the artifacts that can change what is decided of a run. For a green that is all of them. A large run that is red
 * anyway needs only the names of what failed, and no more of those than an attempt keeps.
 *
 * Throws `ReserveReached` when the quota has to be left alone. Without `reading` it does so before the first download.
 */
export async function readNeeded<T extends Wanted>(all: readonly T[], how: Downloads<T>): Promise<Map<T, Report[]>> {
  const {quota, reading, suspects} = how
  const isLarge = all.length > FEW_ARTIFACTS
  const mayExplain = ({from}: T): boolean => from.length === 0 || from.some(job => suspects?.includes(job) ?? true)
  const needed = isLarge || reading?.isEarly ? all.filter(mayExplain) : all
  const purpose = needed.length > FEW_ARTIFACTS ? 'work' : 'results'
  reading?.noteCount?.(all.length)
  if (!reading && needed.length > 0 && !quota.allows(purpose, needed.length)) throw new ReserveReached()
  const found = new Map<T, Report[]>()
  const failed = new Set<string>()
  for (const wanted of needed) {
    if (isLarge && failed.size >= CASES_MAX) break
    const saved = reading?.reports.get(wanted.key)
    if (!saved && !quota.allows(purpose)) throw new ReserveReached()
    const reports = saved ?? (await how.download(wanted))
    reading?.reports.set(wanted.key, reports)
    found.set(wanted, reports)
    for (const report of wanted.isCurrent ? reports : [])
      for (const {id} of how.excuse(report).cases.filter(isFailed)) failed.add(id)
  }
  return found
}
