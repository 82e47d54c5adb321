/** What the board shows of one gate for one entry: the run, what failed in it, and whom that failure may concern. */
import type {FailedJob, GateFailure, GateStatus} from '../../state/board.js'
import {isFailure, isPending} from '../../train/attempts.js'
import type {VerdictIndex} from '../../train/blame/verdicts.js'
import {failedJobsOf} from '../../train/failed-jobs.js'
import type {Attempt, GateVerdict} from '../../train/model.js'

const CASES_SHOWN = 5
const JOBS_SHOWN = 3

export interface GateFacts {
  attempts: readonly Attempt[]
  verdicts: VerdictIndex
  /** The ids of the prefixes whose green would land the entries ahead of them in a batch. */
  batchEnds: ReadonlySet<string>
}

const lastIdOf = ({prefix}: GateVerdict): string[] => prefix.entries.slice(-1).map(({id}) => id)

const attemptsOn = ({key}: GateVerdict, {attempts}: GateFacts): Attempt[] =>
  attempts.filter(attempt => attempt.key === key && attempt.state !== 'dropped' && attempt.state !== 'forgiven')

const isFailing = ({failedAtMs, jobs}: Attempt): boolean => failedAtMs !== undefined || !!jobs?.failed.length

/** The run that shows how the gate fails: one that has ended if there is any, even on an earlier base. */
function failingRun(gateVerdict: GateVerdict, facts: GateFacts): Attempt | undefined {
  const {verdict} = gateVerdict
  if (verdict.kind === 'green' || verdict.kind === 'unaffected' || verdict.kind === 'untested') return undefined
  const own = attemptsOn(gateVerdict, facts)
  return (
    own.findLast(isFailure) ??
    (verdict.kind === 'suspect' ? verdict.failures.at(-1) : undefined) ??
    own.find(attempt => isPending(attempt) && isFailing(attempt))
  )
}

/** Whether `other` may show all that `run` does. Where too little is known to tell them apart, it may. */
function failsAlike(run: Attempt, other: Attempt): boolean {
  const [jobs, otherJobs] = [failedJobsOf(run), failedJobsOf(other)]
  if (isFailure(run) && isFailure(other) && !run.cases.every(({id}) => other.cases.some(each => each.id === id)))
    return false
  const isLike = (a: FailedJob, b: FailedJob): boolean =>
    a.job === b.job && (b.tests.length === 0 || a.tests.every(test => b.tests.includes(test)))
  return otherJobs.length === 0 || jobs.every(job => otherJobs.some(each => isLike(job, each)))
}

/** Whether the prefix is green, or its run has at least passed every job that failed in `run`. */
function clears(gateVerdict: GateVerdict, run: Attempt, facts: GateFacts): boolean {
  const passed = attemptsOn(gateVerdict, facts).findLast(isPending)?.jobs?.passed ?? []
  const failed = failedJobsOf(run)
  const hasPassedAll = failed.length > 0 && failed.every(({job}) => passed.some(each => each.job === job))
  return gateVerdict.verdict.kind === 'green' || (hasPassedAll && !failingRun(gateVerdict, facts))
}

/** It only chooses the words. Who is ejected is decided by blame, on finished runs. */
function causeOf(gateVerdict: GateVerdict, run: Attempt, facts: GateFacts): Pick<GateFailure, 'cause' | 'ids'> {
  const {verdict, key} = gateVerdict
  // A failure from an earlier base counts against an entry only if what was ahead of it then was green.
  const hasEarlierFailure = verdict.kind === 'suspect' && verdict.failures.some(failure => failure.key !== key)
  if (verdict.kind === 'at-fault' || hasEarlierFailure) return {cause: 'own', ids: []}
  if (verdict.kind === 'suspect' && verdict.failures.length === 0) return {cause: 'outage', ids: []}
  const ahead = facts.verdicts.ahead(gateVerdict)
  const cleared = ahead.findIndex(other => clears(other, run, facts))
  const unproved = (cleared < 0 ? ahead : ahead.slice(0, cleared)).toReversed()
  const first = unproved.find(other => {
    const failed = failingRun(other, facts)
    return failed && failsAlike(run, failed)
  })
  if (first) return {cause: first.prefix.entries.length > 0 ? 'ahead' : 'base', ids: lastIdOf(first)}
  const ids = unproved.flatMap(lastIdOf)
  if (ids.length > 0) return {cause: 'shared', ids}
  return {cause: verdict.kind === 'inherited' ? 'outage' : 'own', ids}
}

function batchOf(gateVerdict: GateVerdict, facts: GateFacts): GateStatus['batch'] {
  if (facts.batchEnds.size === 0) return undefined
  const batches = facts.verdicts.behind(gateVerdict).flatMap(later => {
    const {verdict, prefix} = later
    if (!facts.batchEnds.has(prefix.id) || (verdict.kind !== 'green' && verdict.kind !== 'pending')) return []
    const {run} = (verdict.kind === 'green' ? verdict.by : attemptsOn(later, facts).find(isPending)) ?? {}
    return lastIdOf(later).map(id => ({id, isGreen: verdict.kind === 'green', url: run?.url}))
  })
  return batches.find(({isGreen}) => isGreen) ?? batches[0]
}

export function gateStatusOf(gateVerdict: GateVerdict, facts: GateFacts): GateStatus {
  const {gate: name, verdict} = gateVerdict
  if (verdict.kind === 'unaffected') return {name, state: 'unaffected', cases: []}
  if (verdict.kind === 'green') return {name, state: 'green', url: verdict.by.run?.url, cases: []}
  // The rerun of a failure goes on when its entry steps aside, and so may be of other content.
  const keys = [gateVerdict, ...(verdict.kind === 'suspect' ? verdict.failures : [])].map(({key}) => key)
  const running = facts.attempts.findLast(attempt => isPending(attempt) && keys.includes(attempt.key))
  const failed = failingRun(gateVerdict, facts)
  const batch = batchOf(gateVerdict, facts)
  // A run of its own says more than a batch's, until the batch has passed.
  const shown = {name, ...(batch && (batch.isGreen || !(running ?? failed)) && {batch})}
  if (!failed) return {...shown, state: running ? 'running' : 'waiting', url: running?.run?.url, cases: []}
  const jobs = failedJobsOf(failed)
    .slice(0, JOBS_SHOWN)
    .map(job => ({...job, tests: job.tests.slice(0, CASES_SHOWN)}))
  const ended = failed.state === 'red' ? 'red' : 'incomplete'
  return {
    ...shown,
    state: running === failed ? 'running' : running ? 'rerunning' : ended,
    url: (running ?? failed).run?.url,
    cases: failed.cases.slice(0, CASES_SHOWN).map(({id}) => id),
    failure: {...causeOf(gateVerdict, failed, facts), url: failed.run?.url, jobs}
  }
}
