import {createHash} from 'node:crypto'
import {zipSync} from 'fflate'
import type {Artifact, Job, Repo} from './model.js'
import {Refusal} from './refusal.js'

const DAY_MS = 86_400_000
export const ZIP = 'application/zip'

export function digestOf(content: Buffer): string {
  return `sha256:${createHash('sha256').update(content).digest('hex')}`
}

export function zip(files: Record<string, string | Buffer>): Buffer {
  const entries = Object.entries(files).map(([path, content]) => [path, Buffer.from(content)] as const)
  // A fixed date keeps digests the same from run to run.
  return Buffer.from(zipSync(Object.fromEntries(entries), {mtime: '2020-01-01T00:00:00'}))
}

/** Takes the name. The artifact is listed only once it is finalized. */
export function reserveArtifact(job: Job, name: string, mimeType: string, expiresAt = Infinity): Artifact {
  const {repo} = job.run
  const {hub} = repo
  if (hub.quirks.artifactQuotaFull) throw new Refusal(403, 'insufficient usage to create artifact')
  if (name === '' || /["\\/:<>|*?\r\n]/.test(name)) throw new Refusal(400, `The artifact name is not valid: ${name}`)
  const clashes = (other: Artifact): boolean =>
    other.name === name &&
    other.job.run === job.run &&
    (other.job.attempt === job.attempt || !hub.quirks.artifactNamesPerAttempt)
  if (repo.artifacts.some(clashes))
    throw new Refusal(409, 'an artifact with this name already exists on the workflow run')
  if (repo.artifacts.filter(other => other.job === job).length >= 500)
    throw new Refusal(400, 'a job may create at most 500 artifacts')
  const artifact: Artifact = {
    // Unique through its low digits, and in no order through its high ones.
    id: (100 + hub.random(900)) * 100_000_000 + hub.nextId(),
    job,
    name,
    content: Buffer.alloc(0),
    mimeType,
    digest: '',
    createdAt: hub.now(),
    expiresAt: Math.min(expiresAt, hub.now() + repo.settings.retentionDays * DAY_MS),
    finalized: false,
    blocks: new Map()
  }
  repo.artifacts.push(artifact)
  return artifact
}

export function finalizeArtifact(artifact: Artifact): void {
  Object.assign(artifact, {
    finalized: true,
    digest: digestOf(artifact.content),
    createdAt: artifact.job.run.repo.hub.now()
  })
}

export function addArtifact(
  job: Job,
  name: string,
  content: Buffer,
  mimeType = ZIP,
  retentionDays = Infinity
): Artifact {
  const artifact = reserveArtifact(job, name, mimeType, job.run.repo.hub.now() + retentionDays * DAY_MS)
  artifact.content = content
  finalizeArtifact(artifact)
  return artifact
}

export function removeArtifact(artifact: Artifact): void {
  const {repo} = artifact.job.run
  repo.artifacts = repo.artifacts.filter(other => other !== artifact)
}

export function isExpired(artifact: Artifact): boolean {
  return artifact.expiresAt <= artifact.job.run.repo.hub.now()
}

/** Highest id first, which says nothing about age. Expired artifacts stay listed. */
export function listedArtifacts(repo: Repo): Artifact[] {
  const newest = repo.hub.now() - repo.hub.quirks.artifactListLagMs
  return repo.artifacts
    .filter(artifact => artifact.finalized && artifact.createdAt <= newest)
    .sort((a, b) => b.id - a.id)
}

/** A link that needs no credentials. */
export function blobUrl(artifact: Artifact, lifetimeMs: number): string {
  const {hub} = artifact.job.run.repo
  return `${hub.url}/blobs/artifacts/${artifact.id}?se=${hub.clock.now() + lifetimeMs}`
}

export function runtimeToken(job: Job): string {
  const part = (value: object): string => Buffer.from(JSON.stringify(value)).toString('base64url')
  return `${part({typ: 'JWT', alg: 'none'})}.${part({scp: `Actions.ExampleScope Actions.Results:${job.run.id}:${job.id}`})}.unsigned`
}
