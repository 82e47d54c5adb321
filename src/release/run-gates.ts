/** Runs a cut's gates after each pick, to find the first pick that fails. */
import {rm} from 'node:fs/promises'
import {join} from 'node:path'
import {ambientEnv} from '../git/git.js'
import {newNonce} from '../local/files.js'
import {runGate} from '../local/gate-run.js'
import type {WorkTrees} from '../local/work-trees.js'
import type {CommandGate} from '../policy/policy.js'
import type {Log} from '../ports.js'
import {evidenceOf} from '../train/evidence.js'
import type {Evidence, IncompleteReason} from '../train/model.js'
import type {Applied} from './picks.js'
import {labelOf, type Source} from './errors.js'

export interface Failure {
  /** The first pick that fails. Absent if the start fails by itself. */
  pick?: Source
  command: string
  outcome: Exclude<Evidence['state'], 'green'>
  failedCases: string[]
  /** Why an incomplete run proves nothing. */
  gap?: IncompleteReason
  log: string
}

export interface GateRunnerOptions {
  gates: CommandGate[]
  start: string
  workTrees: WorkTrees
  logs: string
  log: Log
  signal: AbortSignal
}

/** Runs the gates on each prefix of a cut in turn, so that the first to fail follows a green one. */
export class GateRunner {
  runs = 0

  constructor(private readonly options: GateRunnerOptions) {}

  async firstFailure(picks: readonly Applied[]): Promise<Failure | undefined> {
    const {gates} = this.options
    for (const [index, pick] of picks.length > 0 ? picks.entries() : ([[0, undefined]] as const)) {
      for (const gate of gates) {
        const failure = await this.run(gate, pick)
        if (!failure) continue
        // Nothing was tested before the first pick, so test the start, and blame the pick only if that passes.
        return (pick && index === 0 && (await this.run(gate, undefined))) || failure
      }
    }
    return undefined
  }

  /** Only the log of a failure is kept. */
  private async run(gate: CommandGate, pick: Applied | undefined): Promise<Failure | undefined> {
    const {start, workTrees, logs, signal} = this.options
    const {command} = gate
    const commit = pick?.as ?? start
    const nonce = newNonce()
    const log = join(logs, `${gate.name}-${nonce}.log`)
    const what = pick ? labelOf(pick) : 'the start'
    signal.throwIfAborted()
    this.options.log.info(`Testing ${what} with ${gate.name}.`)
    const lease = await workTrees.add(nonce, commit)
    const {folder} = lease
    const env = {...ambientEnv(), PWD: folder, MERGE_TRAIN_GATE: gate.name, MERGE_TRAIN_BASE_SHA: start}
    const heading = `# ${what} at ${commit}\n`
    const onGroup = (group: number): Promise<void> => workTrees.note({...lease, group})
    this.runs++
    const observation = await runGate({gate, shell: ['/bin/sh', '-c'], folder, env, log, heading, onGroup, signal})
    const {state, cases, gap} = evidenceOf(gate, observation)
    // If the removal fails, the work tree stays on record. `Scratch.clear` tries again, and warns.
    await workTrees.remove(nonce).catch(() => undefined)
    if (state === 'green' || signal.aborted) await rm(log)
    signal.throwIfAborted()
    if (state === 'green') return undefined
    const source = pick && {commit: pick.commit, subject: pick.subject}
    return {pick: source, command, outcome: state, failedCases: cases.map(({id}) => id), gap, log}
  }
}
