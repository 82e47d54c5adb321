/** The `Gates` port on shell commands. */
import {mkdir} from 'node:fs/promises'
import {join} from 'node:path'
import {messageOf} from '../errors.js'
import {ambientEnv} from '../git/git.js'
import {gatesOfKind, type CommandGate} from '../policy/policy.js'
import type {Context, Gates, Progress, Started} from '../ports.js'
import {evidenceOf} from '../train/evidence.js'
import {parseEntryRef, type Attempt, type Evidence} from '../train/model.js'
import {GateRun} from './gate-run.js'
import type {ScratchRepo} from './scratch-repo.js'
import type {Lease, WorkTrees} from './work-trees.js'

/** How soon a moved base or branch is noticed while gates run. The end of a gate is noticed at once. */
const PAUSE_MAX_MS = 2000

/** A gate run, as the terminal and the result show it. */
export interface RunNote {
  gate: string
  prefix: string[]
  log: string
  startedAtMs: number
  outcome: Evidence['state'] | 'running' | 'cancelled'
}

interface Job {
  note: RunNote
  run: GateRun
  progress: Progress
  /** Settles when the work tree is gone. */
  done: Promise<void>
}

export interface GatesOptions {
  scratch: ScratchRepo
  workTrees: WorkTrees
  logs: string
  /** The command is its last argument. */
  shell: string[]
  signal: AbortSignal
}

/** Gates as shell commands, each in a work tree and a process group of its own. */
export class LocalGates implements Gates {
  private readonly jobs = new Map<string, Job>()
  private readonly stopping: Promise<void>[] = []
  private hasNews = false
  private wake: (() => void) | undefined

  constructor(private readonly options: GatesOptions) {
    options.signal.addEventListener('abort', () => this.wake?.())
  }

  /** Every run that this process has started, oldest first. */
  get notes(): RunNote[] {
    return [...this.jobs.values()].map(({note}) => note)
  }

  serialGates = (): Promise<Set<string>> => Promise.resolve(new Set())
  refFor = (): undefined => undefined
  canRetry = (): boolean => false
  retry = (): Promise<undefined> => Promise.resolve(undefined)
  reusePullRun = (): Promise<undefined> => Promise.resolve(undefined)

  async start(attempts: readonly Attempt[], context: Context): Promise<Started[]> {
    // A cancelled run may hold a port or a lock that its successor needs.
    await Promise.all(this.stopping.splice(0))
    const results: Started[] = []
    for (const attempt of attempts) {
      const failed = (error: unknown): Started => ({kind: 'failed', detail: messageOf(error)})
      results.push(await this.launch(attempt, context).catch(failed))
      this.options.signal.throwIfAborted()
    }
    return results
  }

  /** A run that this process did not start has died with the process that did. */
  poll(attempts: readonly Attempt[]): Promise<Progress[]> {
    this.hasNews = false
    return Promise.resolve(attempts.map(({nonce}) => this.jobs.get(nonce)?.progress ?? {kind: 'lost'}))
  }

  async pause(maxMs: number): Promise<void> {
    const {signal} = this.options
    if (!this.hasNews && !signal.aborted) {
      await new Promise<void>(resolve => {
        const timer = setTimeout(resolve, Math.min(maxMs, PAUSE_MAX_MS))
        this.wake = () => {
          clearTimeout(timer)
          resolve()
        }
      })
    }
    signal.throwIfAborted()
  }

  cancel({nonce}: Pick<Attempt, 'nonce'>): Promise<void> {
    const job = this.jobs.get(nonce)
    if (job?.note.outcome === 'running') {
      job.note.outcome = 'cancelled'
      this.stopping.push(job.run.stop('cancelled'))
    }
    return Promise.resolve()
  }

  /** A run removes its own work tree as it ends, so only those that still run are left to deal with. */
  async prune(keep: readonly Attempt[]): Promise<void> {
    for (const [nonce, job] of this.jobs) {
      if (keep.some(kept => kept.nonce === nonce)) continue
      await this.cancel({nonce})
      // No step will poll this run again, and its reports can hold many thousands of tests.
      if (job.progress.kind === 'ended' && 'reports' in job.progress.observation) job.progress = {kind: 'lost'}
    }
  }

  /** Ends every run, and waits until its work tree is gone. */
  async close(): Promise<void> {
    await this.prune([])
    await Promise.all([...this.jobs.values()].map(({done}) => done))
  }

  private async launch(attempt: Attempt, {policy, state}: Context): Promise<Started> {
    const {scratch, workTrees, logs, shell} = this.options
    const {nonce, commit, base} = attempt
    const gate = gatesOfKind(policy.gates, 'command').find(({name}) => name === attempt.gate) as CommandGate
    const {command} = gate
    const prefix = attempt.members.map(member => parseEntryRef(member).id)
    const log = join(logs, `${gate.name}-${nonce}.log`)
    await mkdir(logs, {recursive: true})
    await scratch.share(commit, base)
    const lease = await workTrees.add(nonce, commit)
    const env = {
      ...ambientEnv(),
      PWD: lease.folder,
      MERGE_TRAIN_GATE: gate.name,
      MERGE_TRAIN_BASE_SHA: attempt.parent ?? base,
      MERGE_TRAIN_BRANCHES: prefix.join(' ')
    }
    const heading = `# ${[state.base, ...prefix].join(' + ')} at ${commit}\n$ ${command}\n`
    const run = await GateRun.start({gate, argv: [...shell, command], folder: lease.folder, env, log, heading})
    const note: RunNote = {gate: gate.name, prefix, log, startedAtMs: Date.now(), outcome: 'running'}
    const noted = workTrees.note({...lease, group: run.group.id})
    const job: Job = {note, run, progress: {kind: 'running'}, done: Promise.resolve()}
    job.done = this.follow(gate, job, lease, noted)
    this.jobs.set(nonce, job)
    return {kind: 'started', run: {id: nonce, attempt: 1, url: log}}
  }

  private async follow(gate: CommandGate, job: Job, lease: Lease, noted: Promise<void>): Promise<void> {
    const [observation] = await Promise.all([job.run.observation, noted.catch(() => undefined)])
    const endedAtMs = Date.now()
    job.progress = {kind: 'ended', observation, endedAtMs, minutes: (endedAtMs - job.note.startedAtMs) / 60_000}
    if (job.note.outcome === 'running') job.note.outcome = evidenceOf(gate, observation).state
    this.hasNews = true
    this.wake?.()
    // If the work tree cannot be removed, its lease stays. The train tries again as it ends, and warns then.
    await this.options.workTrees.remove(lease).catch(() => undefined)
  }
}
