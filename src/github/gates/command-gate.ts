/**
 * The driver of command gates: it dispatches the runner workflow that `init` writes, and reads that run's attestation,
 * a file that says which tree the command ran on and how it ended.
 */
import {z} from 'zod'
import {shellWord} from '../../messages/text.js'
import {RUNNER_WORKFLOW, type CommandGate} from '../../policy/policy.js'
import {unzipFile} from '../../records/index.js'
import {noResult, type Observation} from '../../train/evidence.js'
import type {Attempt} from '../../train/model.js'
import {TRAIN_INPUTS} from '../../workflow/train-inputs.js'
import type {Api} from '../api/client.js'
import {isStatus} from '../api/errors.js'
import {checkDispatch} from './dispatch-check.js'
import {dispatch, isSerialWorkflow} from './dispatch.js'
import type {GateDriver} from './driver.js'
import {fetchArtifacts, fetchReports, type Artifact} from './report-artifacts.js'
import {resultOf, type Job, type WorkflowRun} from './runs.js'

const ATTESTATION = {artifact: 'merge-train-attestation', file: 'attestation.json', bytesMax: 65_536}
const REPORTS_ARTIFACT = 'merge-train-records'

const attestationSchema = z.object({tree: z.string(), exitCode: z.number().nullable(), timedOut: z.boolean()})

/** `setup` is part of the script, so that every released runner workflow runs it. The script ends if it fails. */
function scriptOf({setup, command}: CommandGate): string {
  return setup === undefined ? command : `bash -eo pipefail -c ${shellWord(setup)}\n${command}`
}

function runnerInputs(
  gate: CommandGate,
  {tree, limitMs = gate.timeoutMs}: Pick<Attempt, 'tree' | 'limitMs'>
): Record<string, string> {
  return {
    gate: gate.name,
    command: scriptOf(gate),
    tree,
    'pass-env': gate.passEnv.join(' '),
    'timeout-seconds': String(Math.ceil(limitMs / 1000)),
    records: gate.records.join('\n')
  }
}

async function fetchAttestation(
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

async function observe(
  api: Api,
  gate: CommandGate,
  tree: string,
  run: WorkflowRun,
  jobs: readonly Job[]
): Promise<Observation> {
  if (run.conclusion === 'cancelled') return noResult('cancelled')
  // After a rerun, the uploads of the earlier executions are listed too.
  const artifacts = (await fetchArtifacts(api, run)).filter(
    ({created_at: atMs}) => run.run_attempt === 1 || atMs > run.run_started_at
  )
  const attestation = await fetchAttestation(
    api,
    artifacts.find(({name}) => name === ATTESTATION.artifact)
  )
  if (!attestation) return noResult('no-steps', 'the run left no attestation')
  if (attestation.tree !== tree) return noResult('wrong-content', `tree ${attestation.tree}`)
  if (attestation.timedOut) return noResult('timeout')
  if (attestation.exitCode === null) return noResult('no-steps', 'the command did not end')
  // The command could have rewritten the attestation, so exit code 0 counts only if the run succeeded too.
  if (attestation.exitCode === 0 && run.conclusion !== 'success')
    return noResult('no-steps', 'the run failed around the command')
  const upload = gate.records.length > 0 ? artifacts.find(({name}) => name === REPORTS_ARTIFACT) : undefined
  const job = jobs.map(each => resultOf(each, jobs, run)).find(({outcome}) => outcome === 'failure')
  // The runner uploaded only the files that match the gate's globs, so every file in the artifact is read.
  return {kind: 'exit', exitCode: attestation.exitCode, reports: upload ? await fetchReports(api, upload, []) : [], job}
}

export const commandDriver: GateDriver<CommandGate> = {
  workflows: () => [RUNNER_WORKFLOW],

  check(gate, readFile) {
    const planned = {
      sender: `The gate "${gate.name}"`,
      workflow: RUNNER_WORKFLOW,
      inputs: Object.keys(runnerInputs(gate, {tree: ''})),
      optionalInputs: TRAIN_INPUTS,
      secrets: gate.passEnv,
      hintIfMissing: 'Run "merge-train init" to write it.'
    }
    return checkDispatch(planned, readFile)
  },

  isSerial: (_gate, context) => isSerialWorkflow(RUNNER_WORKFLOW, context),
  start: (gate, attempt, context) => dispatch(RUNNER_WORKFLOW, runnerInputs(gate, attempt), attempt, context),

  poll: (pending, {session, poller}) =>
    poller.poll(
      pending.map(({gate, attempt}) => ({
        attempt,
        workflow: RUNNER_WORKFLOW,
        gate,
        // A failed job does not say whether the command or a step around it failed. Only the attestation does.
        jobCount: 1,
        firstFailureMs: () => undefined,
        observe: (run, jobs) => observe(session.api, gate, attempt.tree, run, jobs)
      }))
    ),

  // A command has no part that could be repeated alone, and no pull request runs it by itself.
  canRetry: () => false,
  retry: () => Promise.resolve(undefined),
  reusePullRun: () => Promise.resolve(undefined)
}
