/** Compares what has been reported on an attempt's commit with what its gate asks for. */
import {declaresReports, POLICY_PATH, WORKFLOWS_FOLDER, type ChecksGate} from '../../../policy/policy.js'
import type {JobResult} from '../../../train/evidence.js'
import type {Attempt} from '../../../train/model.js'
import {mayFail} from '../../../train/reports.js'
import type {Trigger, Workflow} from '../../../workflow/parse.js'
import type {DriverContext} from '../driver.js'
import {isUnfinished, type ActionsRun, type Check, type CommitChecks} from './commit-checks.js'
import {draftTriggers, passesPaths, triggersFor} from './triggers.js'
import {isWanted, jobsReporting, standsFor, wantedBy, type Wanted} from './wanted.js'

/** A check that the gate expects, and that has not been reported. */
export interface Absent {
  name: string
  /** `late`: it may yet appear. `gone`: its workflow has ended without it. `filtered`: a path filter starts no run. */
  why: 'late' | 'gone' | 'filtered'
  /** For `filtered`. */
  skip?: JobResult['skip']
}

export const isOpen = ({status, conclusion}: ActionsRun): boolean =>
  status !== 'completed' || conclusion === 'action_required'

export async function workflowsAt({session: {repo}, configs}: DriverContext, commit: string): Promise<Workflow[]> {
  // Reading a file fetches the commit's trees in one go.
  await configs.file(commit, POLICY_PATH)
  const paths = (await repo.files((await repo.commit(commit)).tree)).map(({path}) => path)
  const names = paths
    .filter(path => path.startsWith(`${WORKFLOWS_FOLDER}/`))
    .map(path => path.slice(WORKFLOWS_FOLDER.length + 1))
  const workflows: Workflow[] = []
  for (const name of names.filter(each => /^[^/]+\.ya?ml$/.test(each)))
    workflows.push(await configs.workflow(commit, name))
  return workflows
}

export class Survey {
  readonly wanted: Wanted[]
  /** The checks that count. */
  readonly checks: Check[]
  /** The workflow runs that have reported one of those, or may. */
  readonly runs: ActionsRun[] = []
  private readonly workflows = new Map<ActionsRun, Workflow>()

  private constructor(
    readonly gate: ChecksGate,
    readonly attempt: Attempt,
    readonly seen: CommitChecks,
    private readonly target: string,
    private readonly context: DriverContext
  ) {
    this.wanted = wantedBy(gate)
    this.checks = seen.checks.filter(check => this.counts(check))
  }

  /** The attempt's commit must be readable. */
  static async of(...given: [ChecksGate, Attempt, CommitChecks, string, DriverContext]): Promise<Survey> {
    const survey = new Survey(...given)
    const {seen, context, wanted, checks} = survey
    for (const run of seen.runs) {
      survey.workflows.set(run, await context.configs.workflow(seen.commit, run.workflow || 'none'))
      if (checks.some(check => check.run === run) || wanted.some(each => survey.mayReport(run, each)))
        survey.runs.push(run)
    }
    return survey
  }

  workflowOf(run: ActionsRun): Workflow {
    return this.workflows.get(run) as Workflow
  }

  /** Whether something that counts has yet to end. */
  get isUnderWay(): boolean {
    return (
      this.checks.some(check => !check.run && isUnfinished(check)) ||
      this.runs.some(run => isOpen(run) && !this.hasPassedEarly(run))
    )
  }

  /** Whether a run went wrong before a job that the gate asks for began. */
  hasFailedEarly(run: ActionsRun): boolean {
    const lacks = (wanted: Wanted): boolean =>
      this.mayReport(run, wanted) && !this.checks.some(check => isWanted(wanted, check))
    return !isOpen(run) && !['success', 'skipped'].includes(run.conclusion ?? '') && this.wanted.some(lacks)
  }

  /** Whether all the jobs of a run count. */
  isWhole(run: ActionsRun): boolean {
    return this.hasFailedEarly(run) || this.wanted.some(({kind, name}) => kind === 'workflow' && name === run.workflow)
  }

  /** What the gate names, and what matches it on the entries' heads, and is not here. */
  async findAbsent(heads: readonly CommitChecks[]): Promise<Absent[]> {
    const absent: Absent[] = []
    for (const wanted of this.wanted) {
      if (this.checks.some(check => isWanted(wanted, check))) continue
      const hasRun = this.runs.some(run => this.mayReport(run, wanted))
      if (!hasRun) absent.push(await this.explainUnstarted(wanted, heads))
      // A workflow whose jobs may all fail has none that counts.
      else if (wanted.kind !== 'workflow') absent.push({name: wanted.name, why: 'gone'})
    }
    for (const head of heads)
      for (const check of head.checks.filter(
        each => !['skipped', 'cancelled'].includes(each.outcome) && this.counts(each)
      ))
        absent.push(...(await this.compareWithHead(check, head)))
    for (const run of this.runs) if (await this.lacksDraftRun(run)) absent.push({name: run.workflow, why: 'late'})
    return absent
  }

  private counts(check: Check): boolean {
    return this.wanted.some(wanted => isWanted(wanted, check)) && !mayFail(this.gate, check.name)
  }

  private mayReport(run: ActionsRun, wanted: Wanted): boolean {
    return wanted.kind === 'workflow'
      ? wanted.name === run.workflow
      : jobsReporting(this.workflowOf(run), wanted).length > 0
  }

  /** Jobs that the gate does not name, such as a deployment that awaits approval, need not be waited for. */
  private hasPassedEarly(run: ActionsRun): boolean {
    const own = this.checks.filter(check => check.run === run)
    const isMet = ({name}: Wanted): boolean => own.some(check => check.name === name)
    return (
      !declaresReports(this.gate) &&
      own.length > 0 &&
      own.every(({outcome, name}) => outcome === 'success' && this.wanted.some(wanted => wanted.name === name)) &&
      this.wanted.filter(wanted => this.mayReport(run, wanted)).every(isMet)
    )
  }

  private triggersOf(workflow: Workflow): Trigger[] {
    return triggersFor(workflow, {via: this.gate.via, branch: this.attempt.ref ?? '', target: this.target})
  }

  /** Whether the files that differ from the commit's first parent pass one of these triggers' path filters. */
  private async starts(triggers: readonly Trigger[]): Promise<boolean> {
    const {repo} = this.context.session
    const {id, parents} = await repo.commit(this.attempt.commit)
    // The real commits of `reuse: false` have their own first parent, and their diff begins at the base all the same.
    const from = this.gate.byCommit ? (this.attempt.parent ?? this.attempt.base) : (parents[0] ?? id)
    const files = await repo.changedFiles(from, id)
    return triggers.some(trigger => passesPaths(trigger, files))
  }

  private async explainUnstarted(wanted: Wanted, heads: readonly CommitChecks[]): Promise<Absent> {
    const {context, attempt} = this
    const {name} = wanted
    const candidates =
      wanted.kind === 'workflow'
        ? [await context.configs.workflow(attempt.commit, name)]
        : await workflowsAt(context, attempt.commit)
    const triggers = candidates
      .filter(each => jobsReporting(each, wanted).length > 0)
      .flatMap(each => this.triggersOf(each))
    if (triggers.length === 0 || (await this.starts(triggers))) return {name, why: 'late'}
    const ran = heads
      .flatMap(({checks}) => checks)
      .filter(check => isWanted(wanted, check) && check.outcome !== 'skipped')
    // Some other CI has a check of this name too, and no workflow's filter speaks for that.
    if (ran.some(check => !check.run)) return {name, why: 'late'}
    return {name, why: 'filtered', skip: ran.some(check => this.hadSameFilter(check)) ? 'unusual' : 'usual'}
  }

  /** The filter of a push looks at that push alone, which may have merged the base into the entry's branch. */
  private hadSameFilter({run}: Check): boolean {
    return run?.event !== 'push'
  }

  private async compareWithHead(check: Check, head: CommitChecks): Promise<Absent[]> {
    const {name, run} = check
    const isSame = (other: Check): boolean =>
      other.run?.workflow === run?.workflow &&
      (other.name.toLowerCase() === name.toLowerCase() || (other.outcome === 'skipped' && standsFor(other.name, name)))
    if (this.checks.some(isSame)) return []
    if (!run?.workflow) return [{name, why: 'late'}]
    const {configs, session} = this.context
    const workflow = await configs.workflow(this.attempt.commit, run.workflow)
    const isReadable = (await session.repo.fetch([head.commit])).length === 0
    // The base, or an entry ahead, may have renamed the job or removed it.
    if (isReadable && (await configs.workflow(head.commit, run.workflow)).text !== workflow.text) return []
    if (this.seen.runs.some(other => other.workflow === run.workflow)) return [{name, why: 'gone'}]
    const triggers = this.triggersOf(workflow)
    if (triggers.length === 0 || (await this.starts(triggers))) return [{name, why: 'late'}]
    return [{name, why: 'filtered', skip: this.hadSameFilter(check) ? 'unusual' : 'usual'}]
  }

  /** The run for the push can end before that for the draft has appeared. */
  private async lacksDraftRun(run: ActionsRun): Promise<boolean> {
    const hasOne = this.seen.runs.some(({workflow, event}) => workflow === run.workflow && event !== 'push')
    return this.gate.via === 'pull-request' && !hasOne && this.starts(draftTriggers(this.workflowOf(run), this.target))
  }
}
