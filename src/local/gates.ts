/** The `Gates` port on shell commands. */
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {hasCode, messageOf, TrainError} from '../errors.js'
import {NOTICES} from '../messages/local.js'
import {gatesOfKind, type CommandGate} from '../policy/policy.js'
import type {Context, Gates, Progress, Started} from '../ports.js'
import {evidenceOf, noResult} from '../train/evidence.js'
import type {Attempt, Evidence} from '../train/model.js'
import {isDeciding, openFailures} from './deciding-runs.js'
import {asDiskError, diskFull, ranOutOfSpace} from './disk.js'
import {branchesOf, runJob, type JobResult, type Workplace} from './gate-job.js'
import {logName} from './gate-log.js'
import type {ScratchRepo} from './scratch-repo.js'
import {Turns, type Turn, type Wish} from './turns.js'

/** How soon a moved base or branch is noticed while gates run. The end of a gate is noticed at once. */
const PAUSE_MAX_MS = 2000
/** The errors that would meet every run, and so stop the train. */
const FATAL = ['disk-full', 'copy-missing', 'state-damaged']

/** A gate run, as the terminal and the result show it. */
export interface RunNote {
  gate: string
  prefix: string[]
  log: string
  startedAtMs: number
  outcome: Evidence['state'] | 'running' | 'cancelled'
}

interface Job {
  gate: CommandGate
  attempt: Attempt
  log: string
  isAlone: boolean
  cancellation: AbortController
  /** Absent until it has its turn. */
  note?: RunNote
  progress?: Progress
}

export interface GatesOptions extends Workplace {
  scratch: ScratchRepo
  logs: string
  signal: AbortSignal
}

/** Gates as shell commands, each in a work tree and a process group of its own. */
export class LocalGates implements Gates {
  /** Every run that this process has started, oldest first. */
  readonly notes: RunNote[] = []
  private readonly jobs = new Map<string, Job>()
  private readonly turns = new Turns()
  /** By job: settles when its slot is free. */
  private readonly working = new Map<Job, Promise<void>>()
  private readonly removals = new Set<Promise<unknown>>()
  private fatal: TrainError | undefined
  private hasNews = false
  private wake: (() => void) | undefined
  /** That of the latest step, for a run that starts later than it was asked for. */
  private context: Context | undefined

  constructor(private readonly options: GatesOptions) {
    options.signal.addEventListener('abort', () => this.wake?.())
  }

  serialGates = (): Promise<Set<string>> => Promise.resolve(new Set())
  refFor = (): undefined => undefined
  canRetry = (): boolean => false
  retry = (): Promise<undefined> => Promise.resolve(undefined)
  reusePullRun = (): Promise<undefined> => Promise.resolve(undefined)

  async start(attempts: readonly Attempt[], context: Context): Promise<Started[]> {
    this.context = context
    // A cancelled run may hold a port or a lock that its successor needs.
    for (const [{cancellation}, ended] of this.working) if (cancellation.signal.aborted) await ended
    for (const {commit, base} of attempts) await this.options.scratch.share(commit, base)
    this.options.signal.throwIfAborted()
    const jobs = attempts.map(attempt => this.jobOf(attempt, context))
    // A control goes before its rerun: after it, the end of an outage could pass for the suspect's fault.
    const rankOf = ({isAlone, attempt}: Job): number => (isAlone ? attempt.members.length : -1)
    for (const job of jobs.toSorted((a, b) => rankOf(a) - rankOf(b))) {
      this.jobs.set(job.attempt.nonce, job)
      this.working.set(
        job,
        this.work(job, context).finally(() => this.working.delete(job))
      )
    }
    return jobs.map(({attempt, log}) => ({kind: 'started', run: {id: attempt.nonce, attempt: 1, url: log}}))
  }

  /** A run that this process did not start has died with the process that did. */
  poll(attempts: readonly Attempt[], context: Context): Promise<Progress[]> {
    if (this.fatal) return Promise.reject(this.fatal)
    this.context = context
    this.hasNews = false
    const progressOf = (job: Job | undefined): Progress =>
      job ? (job.progress ?? {kind: 'running', waitedUntilMs: Date.now()}) : {kind: 'lost'}
    return Promise.resolve(attempts.map(({nonce}) => progressOf(this.jobs.get(nonce))))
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
    if (job?.note?.outcome === 'running') job.note.outcome = 'cancelled'
    job?.cancellation.abort()
    return Promise.resolve()
  }

  /** A run clears up after itself, so only those that still run are left to deal with. */
  async prune(keep: readonly Attempt[]): Promise<void> {
    const spare = [...this.jobs].filter(([nonce]) => !keep.some(kept => kept.nonce === nonce))
    // The newest go first, or the end of one would give the next its turn.
    for (const [nonce, {progress}] of spare.reverse()) {
      await this.cancel({nonce})
      // No step will poll this run again, and its reports can hold many thousands of tests.
      if (progress?.kind === 'ended' && 'reports' in progress.observation) this.jobs.delete(nonce)
    }
  }

  /** Ends every run, and waits until the work trees that are not kept are gone. */
  async close(): Promise<void> {
    await this.prune([])
    await Promise.all(this.working.values())
    await Promise.all(this.removals)
  }

  private jobOf(attempt: Attempt, {policy, state}: Context): Job {
    const {base, logs} = this.options
    return {
      gate: gatesOfKind(policy.gates, 'command').find(({name}) => name === attempt.gate) as CommandGate,
      attempt,
      log: join(logs, logName(branchesOf(attempt).at(-1) ?? base, attempt.gate, attempt.nonce)),
      isAlone: isDeciding(attempt, state.attempts, state),
      cancellation: new AbortController()
    }
  }

  /** A slot's number stays below the number of runs that the policy allows at once. */
  private wishOf({gate, isAlone, cancellation}: Job, {policy}: Context): Wish {
    const all = Array.from({length: policy.maxPrefixes * policy.gates.length}, (_, slot) => slot)
    const slots = gate.setup === undefined ? [] : all.filter(slot => this.options.warmTrees.has(gate.name, slot))
    return {isAlone, slots, signal: cancellation.signal}
  }

  /** While a failure is open, any run may come to serve as its control. A step may not have collected it yet. */
  private isAnyoneSuspect(gate: string): boolean {
    const {state} = this.context as Context
    const attempts = state.attempts.map(attempt => {
      const outcome = attempt.state === 'pending' && this.jobs.get(attempt.nonce)?.note?.outcome
      return outcome === 'red' || outcome === 'incomplete' ? {...attempt, state: outcome} : attempt
    })
    return openFailures(attempts, state).some(failure => failure.gate === gate)
  }

  private async work(job: Job, context: Context): Promise<void> {
    const turn = await this.turns.take(this.wishOf(job, context))
    if (turn) await this.workInTurn(job, turn).finally(() => turn.release())
    else job.progress = {kind: 'ended', observation: noResult('cancelled'), endedAtMs: Date.now(), minutes: 0}
    this.hasNews = true
    this.wake?.()
    // If the work tree cannot be removed, its lease stays. The train tries again as it ends, and warns then.
    const removal = this.options.workTrees.remove(job.attempt.nonce).catch(() => undefined)
    this.removals.add(removal)
    void removal.then(() => this.removals.delete(removal))
  }

  private async workInTurn(job: Job, turn: Turn): Promise<void> {
    const {gate, attempt, log, isAlone, cancellation} = job
    const startedAtMs = Date.now()
    const waitedUntilMs = turn.hasWaited ? startedAtMs : undefined
    const note: RunNote = {gate: gate.name, prefix: branchesOf(attempt), log, startedAtMs, outcome: 'running'}
    this.notes.push((job.note = note))
    job.progress = {kind: 'running', waitedUntilMs}
    const isClean = isAlone || this.isAnyoneSuspect(gate.name)
    const order = {gate, attempt, slot: turn.slot, isClean, log, signal: cancellation.signal}
    const {observation, isWarm} = await runJob(order, this.options).catch((error: unknown) => this.failedJob(error))
    const endedAtMs = Date.now()
    const minutes = (endedAtMs - startedAtMs) / 60_000
    job.progress = {kind: 'ended', observation, endedAtMs, minutes, waitedUntilMs, isShared: isWarm || turn.isCrowded}
    if (note.outcome === 'running') note.outcome = evidenceOf(gate, observation).state
    if (note.outcome === 'green') this.remarkOnSharing(attempt)
  }

  private async failedJob(cause: unknown): Promise<JobResult> {
    // git does not always give the cause of a failed write.
    const isFull = !hasCode(cause, 'disk-full') && (await ranOutOfSpace(tmpdir(), ''))
    const error = isFull ? diskFull(`${tmpdir()} has no room for a gate's work tree.`) : asDiskError(cause)
    if (error instanceof TrainError && error.problems.some(({code}) => FATAL.includes(code))) this.fatal ??= error
    return {observation: noResult('not-started', messageOf(error)), isWarm: false}
  }

  private remarkOnSharing({key, gate}: Attempt): void {
    const reds = this.context?.state.attempts.filter(other => other.key === key && other.state === 'red') ?? []
    if (reds.length > 0 && reds.every(({isShared}) => isShared))
      this.options.warnings.add({code: 'failed-when-shared', message: NOTICES.passedAlone(gate)})
  }
}
