/** Follows the attempts of `checks` gates until all that they ask for has been reported. */
import {matchesJob} from '../../../policy/patterns.js'
import type {ChecksGate} from '../../../policy/policy.js'
import type {Progress} from '../../../ports.js'
import {noResult, type JobResult, type Observation} from '../../../train/evidence.js'
import type {Run} from '../../../train/model.js'
import {overrunOf} from '../../../train/time-limits.js'
import {mayCancelOthers} from '../../../workflow/concurrency.js'
import {ApiError, ifFailed, isStatus} from '../../api/errors.js'
import {ReserveReached} from '../../api/quota.js'
import type {DriverContext, GateAttempt} from '../driver.js'
import {APPEAR_MS} from '../runs.js'
import {readRun, type RunReading} from './actions-runs.js'
import {fetchCommitChecks, type Check, type CommitChecks} from './commit-checks.js'
import {compareTestMerges, targetOf} from './drafts.js'
import {observationOf, type Findings} from './observation.js'
import {addStatusApps} from './required.js'
import {fetchHeads} from './skips.js'
import {readSoFar} from './so-far.js'
import {Survey} from './survey.js'
import {absentFailures, isSettling, isStuck, mayYetAppear, ranMsOf, waitOf} from './waits.js'

const LOST: Progress = {kind: 'lost'}

/** Whoever reports a check chooses its address, which ends up in a link. */
const pageOf = ({url = ''}: Check): string[] => (/^https?:\/\/[\w\-.~:/?#@!$&*+,;=%]{1,500}$/.test(url) ? [url] : [])

/** One look at one attempt, whose branch and draft are in order. */
class Look {
  private readonly nowMs: number
  private readonly run: Run
  private readonly failures: Check[]

  constructor(
    private readonly survey: Survey,
    /** Its draft is to be merged into the base, which may have moved since. */
    private readonly followsBase: boolean,
    private readonly context: DriverContext
  ) {
    const {attempt, seen, checks} = survey
    const url = (survey.gate.via === 'pull-request' ? seen.draft?.url : checks.flatMap(pageOf)[0]) ?? seen.url ?? ''
    this.nowMs = context.session.api.nowMs()
    this.run = {id: attempt.commit, attempt: 1, parts: [], ...attempt.run, url}
    this.failures = checks.filter(({outcome}) => outcome === 'failure')
  }

  async progress(): Promise<Progress> {
    const {survey, nowMs} = this
    const {gate, attempt} = survey
    if (isStuck(survey, nowMs)) return this.ended(noResult('not-started', 'the run has no job'), [])
    const isOverdue = overrunOf(gate, attempt, ranMsOf(survey, nowMs), nowMs) !== undefined
    const hasFailed = this.failures.length > 0 || survey.runs.some(run => survey.hasFailedEarly(run))
    // An overdue attempt in which a check has failed is observed as it stands, so that it is red and not merely late.
    if (survey.isUnderWay && !(isOverdue && hasFailed)) return this.running()

    const {session, state, cache} = this.context
    const heads = await fetchHeads(session, attempt)
    for (const head of heads) await addStatusApps(gate, head.checks, session.api, cache)
    const {owed, hopes} = absentFailures(survey, state)
    const absent = [...(await survey.findAbsent(heads)), ...owed]
    const merges = await this.compareMerges()
    const isLate = !hasFailed && (hopes || absent.some(({why}) => why === 'late'))
    const hasDraftRun = survey.seen.runs.some(({event}) => event === 'pull_request')
    if (merges === 'differs' || (merges === 'conflicts' && isLate && !hasDraftRun)) return LOST
    const mayChange = isLate ? mayYetAppear(survey, state, nowMs) : !hasFailed && isSettling(survey, heads, nowMs)
    return mayChange && !isOverdue ? this.running() : this.conclude({absent, heads})
  }

  private async conclude(found: Omit<Findings, 'readings'>): Promise<Progress> {
    const {survey, context, nowMs} = this
    const {gate, attempt} = survey
    const ageMs = nowMs - attempt.requestedAtMs
    const readings: RunReading[] = []
    for (const run of survey.runs) {
      const reading = await readRun(survey, run, context)
      if (reading === 'lost' || (reading === 'not-rerun' && ageMs > APPEAR_MS)) return LOST
      if (typeof reading === 'string') return this.running()
      readings.push(reading)
    }
    const observation = observationOf(survey, {...found, readings})
    const isUndecided = ({outcome, skip, name}: JobResult): boolean =>
      outcome === 'skipped' && !skip && !gate.maySkip.some(pattern => matchesJob(pattern, name))
    const undecided = observation.jobs.filter(isUndecided)
    const hasFailed = observation.jobs.some(({outcome}) => outcome === 'failure')
    if (undecided.length > 0 && !hasFailed && ageMs < (attempt.limitMs ?? gate.timeoutMs)) return this.running()
    for (const job of undecided) job.skip = 'unusual'
    if (readings.length > 0) {
      context.cache.reportCounts[gate.name] = readings.reduce((sum, {reportCount}) => sum + reportCount, 0)
      context.cache.runCounts = {...context.cache.runCounts, [gate.name]: readings.length}
    }
    return this.ended(observation, readings)
  }

  private async compareMerges(): ReturnType<typeof compareTestMerges> {
    const {attempt, gate, checks, seen} = this.survey
    const isActions = checks.length > 0 && checks.every(({run}) => run)
    if (!this.followsBase) return 'same'
    return await compareTestMerges(attempt, gate, isActions ? seen.draft?.number : undefined, this.context)
  }

  private async running(): Promise<Progress> {
    const {survey, nowMs, run, context} = this
    // Just after a rerun, the failure that it repeats can still show.
    const failures = this.failures.filter(({atMs}) => run.attempt === 1 || atMs > survey.attempt.requestedAtMs)
    const failedAtMs = failures.length > 0 ? Math.min(...failures.map(({atMs}) => atMs)) : undefined
    const mayBeDiscarded = async (): Promise<boolean> => (await this.compareMerges()) === 'differs'
    // The run is read again at its end, so a request that fails now must not count against it.
    const soFar = await readSoFar(survey, failures, mayBeDiscarded, context).catch(ifFailed(() => undefined))
    return {kind: 'running', run, failedAtMs, ranMs: ranMsOf(survey, nowMs), waitsFor: waitOf(survey, nowMs), soFar}
  }

  private ended(observation: Observation, readings: readonly RunReading[]): Progress {
    const {survey, nowMs} = this
    const others = survey.checks.filter(check => !check.run)
    const otherFailures = this.failures.filter(check => !check.run)
    const failedRuns = readings.flatMap(({failed}) => failed ?? [])
    const failedAt = [...failedRuns, ...otherFailures].map(({atMs}) => atMs)
    const isJudgedByTime =
      observation.kind !== 'jobs' || observation.jobs.some(({gap}) => gap === 'job-missing' || gap === 'timeout')
    const endings = [...readings.map(({endedAtMs}) => endedAtMs), ...others.map(({atMs}) => atMs)]
    const endedAtMs = isJudgedByTime || endings.length === 0 ? nowMs : Math.max(...endings)
    const ranMs = ranMsOf(survey, nowMs)
    const rerunTimes = readings.flatMap(({rerunBeganAtMs}) => rerunBeganAtMs ?? [])
    // A check from elsewhere can be repeated only by a new commit, and the rest of the gate with it. Someone
    // else's rerun began before the control, so it cannot stand for the train's.
    const isRepeatable =
      !failedRuns.some(({isRerun}) => isRerun) &&
      others.every(({outcome}) => outcome === 'success' || outcome === 'skipped')
    const run = {
      ...this.run,
      url: failedRuns[0]?.url ?? otherFailures.flatMap(pageOf)[0] ?? this.run.url,
      parts: isRepeatable ? failedRuns.map(({id, attempt}) => ({id, attempt})) : []
    }
    return {
      ...{kind: 'ended', run, observation, endedAtMs, ranMs},
      failedAtMs: failedAt.length > 0 ? Math.min(...failedAt) : undefined,
      rerunBeganAtMs: rerunTimes.length > 0 ? Math.min(...rerunTimes) : undefined,
      minutes: readings.reduce((sum, {minutes}) => sum + minutes, others.length > 0 ? Math.ceil(ranMs / 60_000) : 0),
      stillRunning: survey.isUnderWay,
      isUngrouped: (others.length === 0 && readings.every(({workflow}) => !mayCancelOthers(workflow))) || undefined
    }
  }
}

async function progressOf(
  {gate, attempt}: GateAttempt<ChecksGate>,
  seen: CommitChecks,
  context: DriverContext
): Promise<Progress> {
  const {session, cache} = context
  const {tip, draft} = seen
  const hasDraft = gate.via === 'pull-request'
  // A step may have died before it pushed the branch or opened the draft, or GitHub may be late in showing them.
  if (tip === undefined || (hasDraft && !draft)) {
    const isNew = seen.checks.length === 0 || tip !== undefined
    return isNew && session.api.nowMs() - attempt.requestedAtMs <= APPEAR_MS ? {kind: 'running'} : LOST
  }
  if ((await session.repo.fetch([attempt.commit, attempt.base])).length > 0) return LOST
  const target = await targetOf(attempt, session)
  // Once someone has moved the branch, or closed or retargeted the draft, jobs fail or check out something else.
  if (tip !== attempt.commit || (hasDraft && (draft?.state !== 'OPEN' || draft.baseRefName !== target))) return LOST
  await addStatusApps(gate, seen.checks, session.api, cache)
  const survey = await Survey.of(gate, attempt, seen, target, context)
  return new Look(survey, hasDraft && target === session.base, context).progress()
}

/** An outage of the API is no verdict. The time limits bound the wait. */
function progressAfter(error: unknown, kind: 'running' | 'unreadable', {session}: DriverContext): Progress {
  if (error instanceof ReserveReached) return {kind: 'unread'}
  if (!(error instanceof ApiError)) throw error
  session.log.warn(error.message)
  // Someone has deleted a run.
  return isStatus(error, 404) ? LOST : {kind}
}

export async function pollChecks(
  pending: readonly GateAttempt<ChecksGate>[],
  context: DriverContext
): Promise<Progress[]> {
  const {session} = context
  const {api} = session
  if (!api.quota.allows('results')) await api.refreshQuota()
  if (!api.quota.allows('results')) return pending.map(() => ({kind: 'unread'}))
  const sought = new Map(pending.map(({attempt: {commit, ref}}) => [ref, {commit, branch: ref}]))
  let found: CommitChecks[]
  try {
    found = await fetchCommitChecks(session, [...sought.values()])
  } catch (error) {
    const progress = progressAfter(error, 'running', context)
    return pending.map(() => progress)
  }
  const progress: Progress[] = []
  for (const each of pending) {
    const seen = found[[...sought.keys()].indexOf(each.attempt.ref)] as CommitChecks
    progress.push(
      await progressOf(each, seen, context).catch((error: unknown) => progressAfter(error, 'unreadable', context))
    )
  }
  return progress
}
