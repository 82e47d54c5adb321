/** `ride-behind-fixer`: waives a pull request's own checks that fail only as the base does. The gates still judge it. */
import {gatesOfKind, type WorkflowGate} from '../../policy/policy.js'
import type {Context, RequestedChange} from '../../ports.js'
import {baseCases, failsOnlyAsBase, knownCases} from '../../train/admission/inherited-failures.js'
import type {Entry} from '../../train/model.js'
import {fetchJobs, runsSchema, type WorkflowRun} from '../gates/runs.js'
import {unlessPutOff} from '../api/quota.js'
import {observe} from '../gates/workflow-gate.js'
import {sha256} from '../names.js'
import type {Pull} from '../pulls/queries.js'
import {checksOf, type PullReader} from '../pulls/reader.js'
import {currentChecks, reporterOf} from '../pulls/readiness.js'
import type {Session} from '../session.js'
import type {Cache, WaiverFacts} from '../store/cache.js'

/**
 * The pull request as it would be if these checks had passed. `names` has a name once for each workflow in which it is
 * waived. If it has failed in more workflows than that, it is not waived in any.
 */
export function withPassing(pull: Pull, names: readonly string[]): Pull {
  const copy = structuredClone(pull)
  for (const name of new Set(names)) {
    const failed = currentChecks(name, checksOf(copy)).filter(({conclusion}) => conclusion === 'FAILURE')
    if (new Set(failed.map(reporterOf)).size > names.filter(other => other === name).length) continue
    for (const check of failed) check.conclusion = 'SUCCESS'
  }
  return copy
}

/** Changes whenever one of the head's jobs starts or ends. */
function checksDigest(pull: Pull): string {
  const runs = checksOf(pull).filter(({__typename}) => __typename === 'CheckRun')
  return sha256(
    runs
      .map(check => JSON.stringify(check))
      .sort()
      .join()
  ).slice(0, 20)
}

export class CheckWaivers {
  private readonly onBase = new Map<string, string[] | undefined>()

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly cache: Cache
  ) {}

  /** A waiver lasts for its head, until its time is up or the fixer leaves the train without landing. */
  async findActive(pull: Pull, context: Context): Promise<(Entry['waiver'] & {isAhead: boolean}) | undefined> {
    const {policy, state} = context
    const facts = this.factsOf(pull)
    if (!facts?.checks.length || this.session.api.nowMs() >= facts.sinceMs + (policy.rideBehindFixerMs ?? -Infinity))
      return undefined
    const {fixer, checks} = facts
    if (state.landed.some(({id}) => id === fixer)) return {fixer, checks, isAhead: false}
    const {asked} = await this.pulls.cachedSnapshot()
    return asked.some(({number}) => String(number) === fixer) ? {fixer, checks, isAhead: true} : undefined
  }

  /** Compares the pull request's failures with the base's. `no-base-run`: what the base fails on is not known. */
  async compareWithBase(
    pull: Pull,
    fixer: RequestedChange,
    context: Context
  ): Promise<'waived' | 'not-waived' | 'no-base-run'> {
    const {policy} = context
    const {id: request, atMs: sinceMs} = fixer.request
    if (this.session.api.nowMs() >= sinceMs + (policy.rideBehindFixerMs ?? -Infinity)) return 'not-waived'
    const known = this.factsOf(pull)
    const checksNow = checksDigest(pull)
    const {runs, seen} = known?.seen === checksNow ? known : await this.fetchOwnFailures(pull, context)
    const checks: string[] = []
    let lacksBase = false
    for (const {gate: name, jobs, cases} of runs) {
      const gate = gatesOfKind(policy.gates, 'workflow').find(each => each.name === name)
      const onBase = gate ? await this.fetchBaseCases(gate, context) : []
      if (!onBase) lacksBase = true
      else if (failsOnlyAsBase(cases, onBase)) checks.push(...new Set(jobs))
    }
    this.cache.waivers[pull.number] = {head: pull.headRefOid, fixer: fixer.id, request, sinceMs, runs, seen, checks}

    return lacksBase ? 'no-base-run' : checks.length > 0 ? 'waived' : 'not-waived'
  }

  private factsOf(pull: Pull): WaiverFacts | undefined {
    const facts = this.cache.waivers[pull.number]
    return facts?.head === pull.headRefOid ? facts : undefined
  }

  private async fetchOwnFailures(pull: Pull, {policy}: Context): Promise<Pick<WaiverFacts, 'runs' | 'seen'>> {
    const runs: WaiverFacts['runs'] = []
    const settled: boolean[] = []
    for (const gate of gatesOfKind(policy.gates, 'workflow')) {
      const run = await this.findRun(gate, pull.headRefOid, 'pull_request')
      const failure = await this.fetchFailure(gate, run)
      if (failure) runs.push({gate: gate.name, ...failure})
      if (run) settled.push(run.status === 'completed' && (run.conclusion !== 'failure' || failure !== undefined))
    }
    return {runs, seen: settled.length > 0 && settled.every(Boolean) ? checksDigest(pull) : undefined}
  }

  /** By the train's own runs of the base, or else the run that the push to it started. Undefined if neither tells. */
  private async fetchBaseCases(gate: WorkflowGate, {state, baseCommit}: Context): Promise<string[] | undefined> {
    const own = baseCases(state.attempts, gate.name, await this.session.repo.commit(baseCommit))
    const key = `${gate.name} ${baseCommit}`
    if (!own && !this.onBase.has(key)) {
      const run = await this.findRun(gate, baseCommit, 'push')
      this.onBase.set(key, (await this.fetchFailure(gate, run))?.cases)
    }
    return own ?? this.onBase.get(key)
  }

  private async findRun({workflow}: WorkflowGate, commit: string, event: string): Promise<WorkflowRun | undefined> {
    const params = {workflow_id: workflow, head_sha: commit}
    const runs = await this.session.api.get('GET /actions/workflows/{workflow_id}/runs', params, runsSchema)
    return runs.find(run => run.head_sha === commit && run.event === event)
  }

  private async fetchFailure(
    gate: WorkflowGate,
    run?: WorkflowRun
  ): Promise<{jobs: string[]; cases: string[]} | undefined> {
    const {api} = this.session
    if (run?.conclusion !== 'failure') return undefined
    const jobs = await fetchJobs(api, run)
    const observation = await observe(this.session, gate, run, jobs).catch(unlessPutOff)
    const cases = observation && knownCases(gate, observation)
    const failed = jobs.filter(({conclusion}) => conclusion === 'failure')
    return cases && {jobs: failed.map(({name}) => name), cases}
  }
}
