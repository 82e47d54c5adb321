/** The `cut` command: plans a release branch, applies the picks, tests them and pushes. */
import {join} from 'node:path'
import {TrainError, type Problem} from '../errors.js'
import {ScratchRepo} from '../local/scratch-repo.js'
import {localPolicy, type Overrides} from '../local/policy.js'
import {ANONYMOUS} from '../local/ports.js'
import {Repository} from '../local/repository.js'
import {NOTICES} from '../messages/local.js'
import {gatesOfKind, type CommandGate} from '../policy/policy.js'
import type {Log} from '../ports.js'
import {GateRunner, type Failure} from './run-gates.js'
import {OriginRemote} from './origin.js'
import {Picker} from './picks.js'
import {CutPlanner, type CutRequest} from './plan.js'
import type {Source} from './errors.js'
import {cutsFolder, Scratch} from './scratch.js'

export interface CutOptions extends CutRequest, Pick<Overrides, 'gates' | 'records' | 'timeout'> {
  /** A folder in the repository. */
  repo: string
  dryRun?: boolean
  log: Log
  signal: AbortSignal
}

export interface CutResult {
  outcome: 'created' | 'extended' | 'dry-run' | 'gate-failed'
  branch: string
  base: string
  /** What the picks went on top of: the start of a new branch, or the tip of an existing one. */
  start: string
  /** Where the branch was pushed to. */
  tip?: string
  /** `as` is the new commit, once it has been pushed. */
  picks: (Source & {as?: string})[]
  runs: number
  failure?: Failure
}

function gatesOf({gates = [], records = [], timeout}: CutOptions, problems: Problem[]): CommandGate[] {
  if (gates.length === 0) {
    const message = '--records and --timeout apply to a gate, and there is none.'
    if (records.length > 0 || timeout !== undefined) problems.push({code: 'usage', message, hint: 'Add --gate.'})
    return []
  }
  if (process.platform === 'win32') {
    const message = 'A gate needs a POSIX shell and process groups.'
    problems.push({code: 'platform-unsupported', message, hint: 'Run it under WSL.'})
  }
  try {
    return gatesOfKind(localPolicy(undefined, {gates, records, timeout}).policy.gates, 'command')
  } catch (error) {
    if (!(error instanceof TrainError)) throw error
    problems.push(...error.problems)
    return []
  }
}

async function cutIn({folder, workTrees}: Scratch, repository: Repository, options: CutOptions): Promise<CutResult> {
  const {branch, log, signal} = options
  const problems: Problem[] = []
  const gates = gatesOf(options, problems)
  const origin = await OriginRemote.open(repository)
  const plan = await new CutPlanner(repository, options, problems).plan(origin)
  if (!plan?.start) throw new TrainError(problems)
  const {base, start, expected} = plan
  const identity = await repository.identity()
  const scratch = await ScratchRepo.create(repository, join(folder, 'objects.git'), identity ?? ANONYMOUS)
  const picker = new Picker(repository, scratch, start)
  const {drafts, problems: refusals} = await picker.draft(plan)
  if (problems.length + refusals.length > 0) throw new TrainError([...problems, ...refusals])

  const about = {branch, base, start, picks: drafts.map(({commit, subject}) => ({commit, subject})), runs: 0}
  if (options.dryRun) return {outcome: 'dry-run', ...about}
  if (!identity && drafts.length > 0) log.warn(NOTICES.anonymous)
  const picks = await picker.finish(drafts, identity ?? ANONYMOUS)
  const gateRunner = new GateRunner({gates, start, workTrees, logs: cutsFolder(repository), log, signal})
  const failure = await gateRunner.firstFailure(picks)
  const {runs} = gateRunner
  if (failure) return {outcome: 'gate-failed', ...about, runs, failure}
  signal.throwIfAborted()
  const tip = picks.at(-1)?.as ?? start
  await origin.push(branch, tip, expected)
  return {outcome: expected ? 'extended' : 'created', ...about, tip, picks, runs}
}

/** Makes or extends a release branch on origin. Nothing changes on origin until the push, which comes last. */
export async function cutRelease(options: CutOptions): Promise<CutResult> {
  const repository = await Repository.open(options.repo)
  const scratch = await Scratch.create(repository, options.log)
  try {
    return await cutIn(scratch, repository, options)
  } finally {
    await scratch.clear(options.log)
  }
}
