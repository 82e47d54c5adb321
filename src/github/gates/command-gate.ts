import {z} from 'zod'
import type {Gate} from '../../policy/policy.js'
import {unzipFile} from '../../records/index.js'
import {evidenceOfCommand, incomplete} from '../../train/evidence.js'
import type {Attempt, Evidence} from '../../train/model.js'
import type {Api} from '../api/client.js'
import {isStatus} from '../api/errors.js'
import {fetchArtifacts, fetchReports, type Artifact} from './report-artifacts.js'
import type {WorkflowRun} from './runs.js'

const ATTESTATION = {artifact: 'merge-train-attestation', file: 'attestation.json', bytesMax: 65_536}
const RECORDS_ARTIFACT = 'merge-train-records'

const attestationSchema = z.object({tree: z.string(), exitCode: z.number().nullable(), timedOut: z.boolean()})

/** What the runner workflow is told. */
export function runnerInputs(gate: Gate, {tree}: Attempt): Record<string, string> {
  return {
    gate: gate.name,
    command: gate.command ?? '',
    tree,
    'pass-env': gate.passEnv.join(' '),
    'timeout-seconds': String(Math.ceil(gate.timeoutMs / 1000)),
    records: gate.records.join('\n')
  }
}

async function attestationIn(
  api: Api,
  artifact: Artifact | undefined
): Promise<z.infer<typeof attestationSchema> | undefined> {
  if (!artifact || artifact.size_in_bytes > ATTESTATION.bytesMax) return undefined
  const bytes = await api.download(artifact.id, artifact.digest).catch((error: unknown) => {
    if (isStatus(error, 404, 410)) return new Uint8Array()
    throw error
  })
  try {
    return attestationSchema.parse(JSON.parse(new TextDecoder().decode(await unzipFile(bytes, ATTESTATION.file))))
  } catch {
    return undefined
  }
}

/** The evidence of a run of the runner workflow, which attests the tree that the command ran on and how it ended. */
export async function commandEvidence(api: Api, gate: Gate, attempt: Attempt, run: WorkflowRun): Promise<Evidence> {
  if (run.conclusion === 'cancelled') return incomplete('cancelled')
  const artifacts = await fetchArtifacts(api, run)
  const attestation = await attestationIn(
    api,
    artifacts.find(({name}) => name === ATTESTATION.artifact)
  )
  if (!attestation) return incomplete('no-steps', 'the run left no attestation')
  if (attestation.tree !== attempt.tree) return incomplete('wrong-content', `tree ${attestation.tree}`)
  if (attestation.timedOut) return incomplete('timeout')
  if (attestation.exitCode === null) return incomplete('no-steps', 'the command did not end')
  // The command can write to the disk that the attestation is on, so it never outranks the run's own result.
  if (attestation.exitCode === 0 && run.conclusion !== 'success')
    return incomplete('no-steps', 'the run failed around the command')
  const filed = gate.records.length > 0 ? artifacts.find(({name}) => name === RECORDS_ARTIFACT) : undefined
  // The upload has applied the globs already, and has cut the paths short.
  return evidenceOfCommand(gate, attestation.exitCode, filed ? await fetchReports(api, filed, []) : [])
}
