/** Downloads a run's test reports from its artifacts, except those of `may-fail` jobs or superseded by a rerun. */
import {z} from 'zod'
import {matchesName} from '../../policy/patterns.js'
import type {WorkflowGate} from '../../policy/policy.js'
import {LIMITS, readArtifact, type Report} from '../../records/index.js'
import type {JobsObservation} from '../../train/evidence.js'
import {areAllMayFail, withExcuses, type ReportResult} from '../../train/reports.js'
import type {Uploaders} from '../../workflow/uploaders.js'
import type {Api} from '../api/client.js'
import {isStatus} from '../api/errors.js'
import {readNeeded, type Reading} from './report-downloads.js'
import {isCarriedOver, type Job, type WorkflowRun} from './runs.js'

/** An artifact is listed up to three seconds after its upload, and its date is rounded down. */
const LISTING_LAG_MS = 4000

const artifactSchema = z.object({
  id: z.number(),
  name: z.string(),
  size_in_bytes: z.number(),
  expired: z.boolean(),
  digest: z.string().nullish(),
  created_at: z.string().transform(Date.parse)
})
export type Artifact = z.output<typeof artifactSchema>

interface ArtifactReports {
  artifact: Artifact
  reports: ReportResult[]
  /** The same reports, with the gate's excuses applied. */
  excused: ReportResult[]
}

/** Give the jobs of a run that may go on, since its own time of change need not move when one ends. */
export async function fetchArtifacts(api: Api, run: WorkflowRun, jobs: readonly Job[] = []): Promise<Artifact[]> {
  const lagMs = Math.max(run.updated_at, ...jobs.map(job => job.completed_at ?? 0)) + LISTING_LAG_MS - api.nowMs()
  if (lagMs > 0) await api.sleep(Math.min(lagMs, LISTING_LAG_MS))
  const all = await api.list('GET /actions/runs/{run_id}/artifacts', {run_id: run.id}, artifactSchema, 'artifacts')
  return all.filter(({created_at: atMs}) => atMs <= (run.rerunAtMs ?? Infinity))
}

export async function fetchReports(api: Api, artifact: Artifact, globs: string[]): Promise<Report[]> {
  const {id, name, digest} = artifact
  const unreadable = (problem: string): Report[] => [{file: name, verdict: 'unreadable', cases: [], problem}]
  if (artifact.size_in_bytes > LIMITS.artifactBytes) return unreadable('The artifact is too large.')
  try {
    return await readArtifact({name, digest, bytes: await api.download(id, digest)}, globs)
  } catch (error) {
    if (isStatus(error, 404, 410)) return unreadable('The artifact has been deleted or has expired.')
    throw error
  }
}

const showsFailure = ({excused}: ArtifactReports): boolean =>
  excused.some(({verdict}) => verdict === 'red' || verdict === 'unreadable')

/** Whether a rerun's artifact replaces an old one: it has the same name, or one such as `junit-2` for `junit-1`. */
function replaces(fresh: ArtifactReports, old: ArtifactReports, run: WorkflowRun, oldNames: Set<string>): boolean {
  const {name} = fresh.artifact
  if (name === old.artifact.name) return true
  const [now, before] = [String(run.run_attempt), String(run.run_attempt - 1)]
  const numbers = [...name.matchAll(/\d+/g)].filter(([digits]) => digits === now)
  const isRenumbered = numbers.some(
    ({index}) => name.slice(0, index) + before + name.slice(index + now.length) === old.artifact.name
  )
  if (!isRenumbered || oldNames.has(name)) return false
  // The number may be a shard's and not the attempt's, so the tests that failed must also have run again.
  const executed = new Set(
    fresh.reports.flatMap(({cases}) => cases.filter(({status}) => status !== 'skipped')).map(({id}) => id)
  )
  return old.excused.every(({cases}) => cases.every(({id, status}) => status !== 'failed' || executed.has(id)))
}

/**
 * Picks the artifacts of each job's latest execution. After a rerun GitHub lists old and new artifacts together, and does
 * not say which job uploaded which. So an old artifact is dropped if a new one replaces it, or if it was not uploaded
 * while a carried-over job ran: its job has then been rerun.
 *
 * Returns undefined, so that the gate starts afresh, if an old artifact that nothing replaces shows a failure, and either
 * a carried-over job may have uploaded it or the rerun uploaded no reports.
 */
function latestUploads(
  uploads: ArtifactReports[],
  run: WorkflowRun,
  jobs: readonly Job[]
): ArtifactReports[] | undefined {
  if (run.run_attempt === 1) return uploads
  const fresh = uploads.filter(({artifact}) => artifact.created_at >= run.run_started_at)
  const old = uploads.filter(upload => !fresh.includes(upload))
  const oldNames = new Set(old.map(({artifact}) => artifact.name))
  const unreplaced = old.filter(upload => !fresh.some(other => replaces(other, upload, run, oldNames)))
  const carried = jobs.filter(job => isCarriedOver(job, run))
  const mayBeCarried = ({artifact: {created_at: atMs}}: ArtifactReports): boolean =>
    carried.some(job => (job.started_at ?? 0) <= atMs && atMs <= (job.completed_at ?? Infinity))
  const oldFailures = unreplaced.filter(showsFailure)
  if (oldFailures.some(mayBeCarried) || (oldFailures.length > 0 && fresh.every(({reports}) => reports.length === 0)))
    return undefined
  return [...unreplaced.filter(upload => !showsFailure(upload) && mayBeCarried(upload)), ...fresh]
}

/** What is known of a run's jobs, and what has been read of it. */
export interface ReportSources {
  uploaders: Uploaders
  /** If a job has failed: the jobs whose reports may say why. */
  suspects?: readonly string[]
  reading?: Reading
}

/** The reports of a run. Undefined if it was rerun and old reports cannot be told from new ones. */
export async function fetchRunReports(
  api: Api,
  gate: WorkflowGate,
  run: WorkflowRun,
  jobs: readonly Job[],
  {uploaders, suspects, reading}: ReportSources
): Promise<Pick<JobsObservation, 'reports' | 'artifacts'> | undefined> {
  const patterns = gate.artifacts.length > 0 ? gate.artifacts : ['*']
  const matching = (await fetchArtifacts(api, run, jobs))
    .filter(({name}) => patterns.some(pattern => matchesName(pattern, name)))
    .map(artifact => ({
      artifact,
      key: JSON.stringify([artifact.id, gate.records]),
      from: uploaders.ofArtifact(artifact.name),
      isCurrent: run.run_attempt === 1 || artifact.created_at >= run.run_started_at
    }))
  const isLeftOut = ({from}: {from: string[]}): boolean => areAllMayFail(gate, from)
  const leftOut = matching.filter(isLeftOut).map(({artifact}) => artifact.name)
  // In a fixed order, so that runs which fail alike are cut off alike.
  const counted = matching
    .filter(each => !isLeftOut(each))
    .sort((a, b) => Number(b.isCurrent) - Number(a.isCurrent) || (a.artifact.name < b.artifact.name ? -1 : 1))
  const found = await readNeeded(counted, {
    quota: api.quota,
    reading,
    suspects,
    download: ({artifact}) => fetchReports(api, artifact, gate.records),
    excuse: report => withExcuses(gate, report)
  })
  const all = [...found].map(([{artifact, from}, read]): ArtifactReports => {
    const isKnown = from.length > 0 && !from.some(job => uploaders.mayRelay(job))
    const reports = read.map(report => ({...report, artifact: artifact.name, jobs: isKnown ? from : undefined}))
    return {artifact, reports, excused: reports.map(report => withExcuses(gate, report))}
  })
  const uploads = latestUploads(all, run, jobs)
  const required = gate.artifacts.filter(pattern => !areAllMayFail(gate, uploaders.ofPattern(pattern)))
  return uploads && {reports: uploads.flatMap(upload => upload.reports), artifacts: {required, leftOut}}
}
