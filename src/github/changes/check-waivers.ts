import {z} from 'zod'
import {gatesOfKind, type WorkflowGate} from '../../policy/policy.js'
import type {RequestedChange, Context} from '../../ports.js'
import type {Entry} from '../../train/model.js'
import {baseCases, failsOnlyAsBase, knownCases} from '../../train/admission/inherited-failures.js'
import {sha256} from '../names.js'
import {observe} from '../gates/workflow-gate.js'
import {checksOf, type PullReader} from '../pulls/reader.js'
import type {Pull} from '../pulls/queries.js'
import {fetchJobs, runsSchema, type WorkflowRun} from '../gates/runs.js'
import type {Session} from '../session.js'

const strings = z.array(z.string())
const noteSchema = z.object({
  head: z.string(),
  fixer: z.string(),
  /** The fixer's request, and when that was made. */
  request: z.string(),
  sinceMs: z.number(),
  /** What the pull request's own runs failed on. */
  runs: z.array(z.object({gate: z.string(), jobs: strings, cases: strings})),
  /** Its checks as they stood then. Absent while GitHub has yet to show a run whole, so that it is read again. */
  seen: z.string().optional(),
  /** The checks that are excused. */
  checks: strings
})
type Note = z.infer<typeof noteSchema>

export const waiverKey = (number: number): string => `excuse ${number}`

/** The pull request as it would be if these checks had passed. */
export function withPassing(pull: Pull, names: readonly string[]): Pull {
  const copy = structuredClone(pull)
  for (const check of checksOf(copy))
    if (names.includes(check.name) && check.conclusion === 'FAILURE') check.conclusion = 'SUCCESS'
  return copy
}

/** Changes whenever one of the head's jobs starts or ends. */
function checkRunsOf(pull: Pull): string {
  const runs = checksOf(pull).filter(({__typename}) => __typename === 'CheckRun')
  return sha256(
    runs
      .map(check => JSON.stringify(check))
      .sort()
      .join()
  ).slice(0, 20)
}

/** Lets a pull request whose own checks fail only as the base does ride behind the fixer. The gates still judge it. */
export class CheckWaivers {
  private readonly onBase = new Map<string, string[]>()

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader
  ) {}

  /** An excuse lasts for its head, until its time is up or the fixer leaves the train without landing. */
  async active(pull: Pull, context: Context): Promise<(Entry['waiver'] & {isAhead: boolean}) | undefined> {
    const {policy, state} = context
    const note = this.noteOf(pull, context)
    if (!note?.checks.length || this.session.api.nowMs() >= note.sinceMs + (policy.rideBehindFixerMs ?? -Infinity))
      return undefined
    const {fixer, checks} = note
    if (state.landed.some(({id}) => id === fixer)) return {fixer, checks, isAhead: false}
    const {asked} = await this.pulls.cachedSnapshot()
    return asked.some(({number}) => String(number) === fixer) ? {fixer, checks, isAhead: true} : undefined
  }

  /** Compares the pull request's failures with the base's. Returns whether any check is now excused. */
  async consider(pull: Pull, fixer: RequestedChange, context: Context): Promise<boolean> {
    const {policy, state} = context
    const {id: request, atMs: sinceMs} = fixer.request
    if (this.session.api.nowMs() >= sinceMs + (policy.rideBehindFixerMs ?? -Infinity)) return false
    const known = this.noteOf(pull, context)
    const checksNow = checkRunsOf(pull)
    const {runs, seen} = known?.seen === checksNow ? known : await this.failuresOf(pull, context)
    const checks: string[] = []
    for (const {gate: name, jobs, cases} of runs) {
      const gate = gatesOfKind(policy.gates, 'workflow').find(each => each.name === name)
      if (gate && failsOnlyAsBase(cases, await this.casesOnBase(gate, context))) checks.push(...jobs)
    }
    const note: Note = {head: pull.headRefOid, fixer: fixer.id, request, sinceMs, runs, seen, checks}
    state.notes[waiverKey(pull.number)] = JSON.stringify(note)
    return checks.length > 0
  }

  private noteOf(pull: Pull, {state}: Context): Note | undefined {
    const note = noteSchema.safeParse(JSON.parse(state.notes[waiverKey(pull.number)] ?? 'null')).data
    return note?.head === pull.headRefOid ? note : undefined
  }

  private async failuresOf(pull: Pull, {policy}: Context): Promise<Pick<Note, 'runs' | 'seen'>> {
    const runs: Note['runs'] = []
    const settled: boolean[] = []
    for (const gate of gatesOfKind(policy.gates, 'workflow')) {
      const run = await this.runAt(gate, pull.headRefOid, 'pull_request')
      const failure = await this.failureOf(gate, run)
      if (failure) runs.push({gate: gate.name, ...failure})
      if (run) settled.push(run.status === 'completed' && (run.conclusion !== 'failure' || failure !== undefined))
    }
    return {runs, seen: settled.length > 0 && settled.every(Boolean) ? checkRunsOf(pull) : undefined}
  }

  /** The train's own runs of the base, or else the run that the push to it started. */
  private async casesOnBase(gate: WorkflowGate, {state, baseCommit}: Context): Promise<string[]> {
    const key = `${gate.name} ${baseCommit}`
    const cases =
      baseCases(state.attempts, gate.name, await this.session.repo.commit(baseCommit)) ??
      this.onBase.get(key) ??
      (await this.failureOf(gate, await this.runAt(gate, baseCommit, 'push')))?.cases ??
      []
    this.onBase.set(key, cases)
    return cases
  }

  private async runAt({workflow}: WorkflowGate, commit: string, event: string): Promise<WorkflowRun | undefined> {
    const params = {workflow_id: workflow, head_sha: commit}
    const runs = await this.session.api.get('GET /actions/workflows/{workflow_id}/runs', params, runsSchema)
    return runs.find(run => run.head_sha === commit && run.event === event)
  }

  private async failureOf(
    gate: WorkflowGate,
    run?: WorkflowRun
  ): Promise<{jobs: string[]; cases: string[]} | undefined> {
    const {api} = this.session
    if (run?.conclusion !== 'failure') return undefined
    const jobs = await fetchJobs(api, run)
    const observation = await observe(api, gate, run, jobs)
    const cases = observation && knownCases(gate, observation)
    const failed = jobs.filter(({conclusion}) => conclusion === 'failure')
    return cases && {jobs: failed.map(({name}) => name), cases}
  }
}
