import {
  blobUrl,
  digestOf,
  finalizeArtifact,
  removeArtifact,
  reserveArtifact,
  runtimeToken,
  ZIP
} from '../core/artifacts.js'
import {timestamp, type Hub} from '../core/hub.js'
import type {Artifact, Job, Json} from '../core/model.js'
import {found, Refusal} from '../core/refusal.js'
import type {Incoming, Reply} from './traffic.js'

export const TWIRP_PATH = '/twirp/github.actions.results.api.v1.ArtifactService/'
export const BLOB_PATH = '/blobs/artifacts/'

type Fields = Partial<
  Record<
    'name' | 'mime_type' | 'expires_at' | 'size' | 'hash' | 'name_filter' | 'id_filter' | 'workflow_job_run_backend_id',
    string
  >
>

export function jobOfRuntimeToken(hub: Hub, value: string | undefined): Job | undefined {
  const jobs = [...hub.repos.values()].flatMap(repo => repo.runs).flatMap(run => run.latest.jobs)
  return jobs.find(job => job.status === 'in_progress' && runtimeToken(job) === value)
}

function artifactsOf({run}: Job): Artifact[] {
  return run.repo.artifacts.filter(artifact => artifact.job.run === run)
}

function named(job: Job, fields: Fields): Artifact {
  const same = (each: Artifact): boolean =>
    each.name === fields.name && String(each.job.id) === fields.workflow_job_run_backend_id
  return found(artifactsOf(job).find(same), 'artifact not found')
}

const METHODS: Record<string, (job: Job, fields: Fields) => Json> = {
  CreateArtifact(job, {name = '', mime_type = ZIP, expires_at}) {
    const artifact = reserveArtifact(job, name, mime_type, expires_at ? Date.parse(expires_at) : undefined)
    return {ok: true, signed_upload_url: blobUrl(artifact, Number.MAX_SAFE_INTEGER / 2)}
  },
  FinalizeArtifact(job, fields) {
    const artifact = named(job, fields)
    const whole =
      Number(fields.size) === artifact.content.length &&
      (fields.hash ?? digestOf(artifact.content)) === digestOf(artifact.content)
    if (!whole) throw new Refusal(400, 'the uploaded content does not match its size or hash')
    finalizeArtifact(artifact)
    return {ok: true, artifact_id: String(artifact.id)}
  },
  ListArtifacts(job, {name_filter, id_filter}) {
    const listed = artifactsOf(job).filter(
      ({finalized, name, id}) => finalized && (name_filter ?? name) === name && Number(id_filter ?? id) === id
    )
    return {
      artifacts: listed.map(artifact => ({
        workflow_run_backend_id: String(job.run.id),
        workflow_job_run_backend_id: String(artifact.job.id),
        database_id: String(artifact.id),
        name: artifact.name,
        size: String(artifact.content.length),
        created_at: timestamp(artifact.createdAt),
        digest: artifact.digest
      }))
    }
  },
  GetSignedArtifactURL: (job, fields) => ({signed_url: blobUrl(named(job, fields), 600_000)}),
  DeleteArtifact(job, fields) {
    const artifact = named(job, fields)
    removeArtifact(artifact)
    return {ok: true, artifact_id: String(artifact.id)}
  }
}

export function twirp(job: Job | undefined, method: string, fields: Fields): Reply {
  const handle = METHODS[method]
  if (!handle) throw new Error('Unknown twirp method.')
  if (!job || job.status === 'completed') throw new Refusal(401, 'the runtime token is not valid')
  return {status: 200, body: handle(job, fields)}
}

/** Azure's block upload, and the download. The link is the only credential. */
export function blob(hub: Hub, {method, url, body}: Incoming): Reply {
  const id = Number(url.pathname.slice(BLOB_PATH.length))
  const artifact = found([...hub.repos.values()].flatMap(repo => repo.artifacts).find(each => each.id === id))
  if (!(Number(url.searchParams.get('se')) >= hub.clock.now())) throw new Refusal(403, 'The signature has expired.')
  if (method === 'GET') {
    const name = encodeURIComponent(artifact.mimeType === ZIP ? `${artifact.name}.zip` : artifact.name)
    return {
      status: 200,
      body: artifact.content,
      headers: {'content-type': artifact.mimeType, 'content-disposition': `attachment; filename="${name}"`}
    }
  }
  if (artifact.finalized) throw new Refusal(409, 'The blob cannot be modified.')
  const part = url.searchParams.get('comp')
  if (part === 'block') artifact.blocks.set(url.searchParams.get('blockid') ?? '', body)
  else if (part === 'blocklist') {
    const ids = [...body.toString().matchAll(/<Latest>(.*?)<\/Latest>/g)]
    artifact.content = Buffer.concat(ids.map(([, blockId = '']) => found(artifact.blocks.get(blockId))))
    artifact.blocks.clear()
  } else artifact.content = body
  return {status: 201}
}
