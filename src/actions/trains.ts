/** Runs an action's step on one train, or on the trains of all the `bases`, where one's failure stops no other. */
import {hasCode, messageOf, TrainError, type Problem} from '../errors.js'
import {findBases, type Lookup} from '../github/bases/find-bases.js'
import {isLead} from '../github/bases/group.js'
import {TrainStates} from '../github/bases/train-states.js'
import {recordOnly} from '../github/changes/dispatch-inputs.js'
import {fetchPolicy} from '../github/config/files.js'
import type {JobLimit} from '../github/job-limit.js'
import {createGitHubPorts, type GitHubPorts} from '../github/ports.js'
import type {ManualInput, Session, TrainGroup} from '../github/session.js'
import {logLine} from '../messages/text.js'
import {idleOutcome, type Outcome} from '../steps/tick.js'
import {setAside, tickAfterFailure} from './recovery.js'
import type {Runner} from './runner.js'
import {inTurns, type Pause} from './turns.js'

/** With less of the job's time for waiting left, `build-train` begins no further train. The rest is for judging and landing. */
const RESERVE_MS = 4 * 60_000

export interface StepSettings {
  dryRun: boolean
  limit: JobLimit
  /** Absent if this is the only train. */
  pause?: Pause
}

export type StepOutcome = Outcome & {
  note?: string
  /** The train has something to do now, so no other train should keep the job waiting. */
  endsWait?: boolean
}

/** An action's work, with its inputs read. */
export interface Work {
  /**
   * Which trains it is for, if there are several. `due`: those that are awake or asked for something. `awake`: those that
   * `build-train` has left awake. `named`: those that `manual` is for. `any`: it does the same for each, so one will do.
   */
  trains: 'due' | 'awake' | 'named' | 'any'
  manual?: ManualInput
  run(session: Session, ports: GitHubPorts, settings: StepSettings): Promise<StepOutcome>
}

export interface TrainResult {
  base: string
  status: Outcome['status'] | 'busy' | 'error'
  outcome: StepOutcome
  /** An error that should fail the step: the lead's, or one of a train that was given a manual request. */
  isFatal?: boolean
}

const LOOKUPS: Record<'due' | 'awake' | 'named', Lookup> = {
  due: 'for-all-trains',
  awake: 'for-awake-trains',
  named: 'without-clone'
}

const FAILED_EARLIER: Problem = {
  code: 'step-skipped',
  message: 'An earlier step of this tick has failed for this base.',
  hint: 'Its log has the cause. The next tick tries again.'
}

const FAILED_ELSEWHERE: Problem = {
  code: 'busy',
  message: 'Another tick had this train last, and has failed.',
  hint: 'Its log has the cause. The next tick tries again.'
}

function problemsOf(error: unknown, runner: Runner): Problem[] {
  if (error instanceof TrainError) return error.problems
  for (const line of (error instanceof Error && error.stack?.split('\n')) || []) runner.info(logLine(line))
  const hint = 'This is a bug in merge-train. Please report it with this log.'
  return [{code: 'unexpected', message: messageOf(error), hint}]
}

/** `session` is absent if the step has failed to open one. */
export function failure(session: Session | undefined, error: unknown, runner: Runner): TrainResult {
  const status = hasCode(error, 'busy') ? 'busy' : 'error'
  const isFatal = status === 'error' && (!session?.group || isLead(session) || session.manual !== undefined)
  return {base: session?.base ?? '', status, outcome: {...idleOutcome(), problems: problemsOf(error, runner)}, isFatal}
}

export class Trains {
  /** `session` is that of the `base` input, or else of the default branch. */
  constructor(
    private readonly session: Session,
    private readonly work: Work,
    private readonly settings: StepSettings,
    private readonly runner: Runner
  ) {}

  async runOne(): Promise<TrainResult[]> {
    return [await this.serve(this.session)]
  }

  /** Returns the results of the trains that it ran, the lead's first. Throws what concerns them all. */
  async runAll(): Promise<TrainResult[]> {
    const {session, work} = this
    if (work.trains === 'any') return this.runOne()
    const {bases, patterns} = await findBases(session, LOOKUPS[work.trains])
    if (bases.length === 0) return this.runOne()
    const group: TrainGroup = {bases, patterns, hasRequestedTick: false}
    if (bases.length === 1 && bases[0] === session.base) return [await this.serve({...session, group})]
    if (work.trains === 'awake') return this.runAwake(group)
    const manuals = await this.divideManual(group)
    if (work.trains === 'due') return this.runDue(group, manuals)
    const results: TrainResult[] = []
    for (const [base, manual] of manuals) results.push(await this.serve({...this.sessionFor(base, group), manual}))
    return results
  }

  private sessionFor(base: string, group: TrainGroup): Session {
    const {log} = this.session
    const named = {
      info: (line: string) => log.info(`${base}: ${line}`),
      warn: (line: string) => log.warn(`${base}: ${line}`)
    }
    return {...this.session, base, group, manual: undefined, log: named}
  }

  private async serve(session: Session, pause?: Pause, ports = createGitHubPorts(session)): Promise<TrainResult> {
    const {base, group} = session
    try {
      const outcome = await this.work.run(session, ports, {...this.settings, pause})
      return {base, status: outcome.status, outcome}
    } catch (error) {
      const result = failure(session, error, this.runner)
      const {outcome} = result
      if (this.settings.dryRun || result.status === 'busy') return result
      outcome.endsWait = outcome.nextTick = await tickAfterFailure(session, outcome.problems)
      const isOneOfSeveral = group?.bases.some(each => each !== session.defaultBranch)
      if (isOneOfSeveral && this.work.trains !== 'named') await setAside(session, outcome.problems)
      return result
    }
  }

  /** Gives each train its part of a manual request. One bad item refuses the whole, so all parts are checked first. */
  private async divideManual(group: TrainGroup): Promise<Map<string, ManualInput>> {
    const {manual} = this.session
    if (!manual) return new Map()
    const lead = {...this.sessionFor(group.bases[0] as string, group), manual}
    const manuals = await createGitHubPorts(lead).manual.divide()
    const problems: Problem[] = []
    for (const [base, part] of manuals) {
      const ports = createGitHubPorts({...this.sessionFor(base, group), manual: part})
      await recordOnly(ports.manual, await fetchPolicy(lead.api, await ports.host.baseTip()), true).catch(
        (error: unknown) => {
          if (!(error instanceof TrainError)) throw error
          problems.push(...error.problems.filter(({message}) => !problems.some(other => other.message === message)))
        }
      )
    }
    if (problems.length > 0) throw new TrainError(problems)
    return manuals
  }

  private async runDue(group: TrainGroup, manuals: ReadonlyMap<string, ManualInput>): Promise<TrainResult[]> {
    const {dryRun, limit} = this.settings
    // A train may fail before it has recorded its part, and the step would still succeed.
    for (const [base, manual] of dryRun ? [] : manuals)
      await createGitHubPorts({...this.sessionFor(base, group), manual}).manual.record()
    const [lead = ''] = group.bases
    const session = {...this.sessionFor(lead, group), manual: manuals.get(lead)}
    const ports = createGitHubPorts(session)
    const first = await this.serve(session, undefined, ports)
    const results = [first]
    const isAsked = (base: string): boolean => manuals.has(base)
    const due = await ports.dueTrains.find(['error', 'busy'].includes(first.status), isAsked)
    let isPutOff = false
    for (const {base, commandsSinceMs} of due) {
      if (results.length > 1 && (await limit.waitLeftMs()) < RESERVE_MS) isPutOff = true
      else results.push(await this.serve({...this.sessionFor(base, group), manual: manuals.get(base), commandsSinceMs}))
    }
    if (isPutOff && !dryRun) await ports.host.requestTick(['job-ending'])
    return results
  }

  /** A train whose last step has failed is passed over, as a job passes over the steps after a failed one. */
  private async runAwake(group: TrainGroup): Promise<TrainResult[]> {
    const {run} = this.session
    const states = await new TrainStates(this.session).read(group.bases)
    const tasks = [...states].flatMap(([base, state]): ((pause: Pause) => Promise<TrainResult>)[] => {
      const session = this.sessionFor(base, group)
      const passOver = (problem: Problem) => () =>
        Promise.resolve(failure(session, new TrainError(problem), this.runner))
      const hasFailed = state !== undefined && state.owner.released && state.failures > 0
      if (hasFailed && state.owner.run === run.id && state.owner.attempt === run.attempt)
        return [passOver(FAILED_EARLIER)]
      if (state?.checkpoint.idle) return []
      return [hasFailed ? passOver(FAILED_ELSEWHERE) : pause => this.serve(session, pause)]
    })
    return inTurns(tasks, ({outcome}) => outcome.endsWait === true)
  }
}
