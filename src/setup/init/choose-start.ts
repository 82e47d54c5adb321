/** Decides how an App should start a workflow on a prefix: by the way under which it does most of what it does today. */
import {emptyValuesOf} from '../analysis/empty-values.js'
import {prefixBranch} from '../analysis/event-contexts.js'
import type {GateStart} from '../analysis/gate-coverage.js'
import {needsPull, publishes} from '../analysis/heuristics.js'
import {isLostUnder, type TracedStep} from '../analysis/job-conditions.js'
import {
  isJudgingStep,
  isPullCheckStep,
  isSkippedAsDraft,
  judgesCode,
  readsDraftFlag,
  readsEventName
} from '../analysis/job-roles.js'
import {firesFor, firesOn} from '../analysis/triggers.js'
import type {Chosen} from './choose-workflows.js'

function startsOf({workflow: {on}}: Chosen, base: string): GateStart[] {
  // For the first push of a branch, GitHub chooses by itself what a path filter compares with.
  const isPushed = firesOn(on.push, prefixBranch(base)) && !on.push?.paths && !on.push?.['paths-ignore']
  const starts: (GateStart | false)[] = [firesFor(on.pull_request, 'opened', base) && 'draft', isPushed && 'prefixPush']
  return [...starts.filter(start => start !== false), 'prefix']
}

/** How many things would go wrong. A job is lost with all its steps. Publishing unmerged code outweighs all else. */
function faultsUnder({jobs, counted}: Chosen, start: GateStart): number {
  const publishesUnmerged = (step: TracedStep): boolean => publishes(step, start) && !publishes(step, 'pull')
  // The App's push starts a workflow whether or not a gate waits for it.
  if (start !== 'prefixPush' && jobs.some(job => job.steps.some(publishesUnmerged))) return Infinity
  const judging = counted.filter(judgesCode)
  const running = judging.filter(job => job.runs(start) !== false)
  const steps = running.flatMap(job => job.steps)
  const fails = ({step}: TracedStep): boolean => isPullCheckStep(step) || (start !== 'draft' && needsPull(step))
  const isMissed = (each: TracedStep): boolean =>
    (start === 'draft' && isSkippedAsDraft(each)) ||
    (isLostUnder(each, start) && isJudgingStep(each.step) && !isPullCheckStep(each.step))
  return [
    ...judging.filter(job => isLostUnder(job, start)).flatMap(job => [job, ...job.steps]),
    ...counted.filter(job => job.runs(start) !== false).flatMap(job => job.steps.filter(isMissed)),
    ...steps.filter(each => each.runs(start) !== false && fails(each)),
    // A workflow in another repository was written for the event that calls it today.
    ...running.filter(({job}) => start === 'prefix' && job.uses),
    ...steps.filter(each => start === 'prefix' && each.runs(start) !== false && readsEventName(each)),
    // A script that looks at the flag may do anything with it.
    ...(start === 'draft' ? counted.filter(({job}) => readsDraftFlag(job)) : running.flatMap(emptyValuesOf))
  ].length
}

/** Of equally good ways the first wins: a draft needs no edit and looks most like a pull request. */
export function chooseStart(chosen: Chosen, base: string): GateStart {
  const scored = startsOf(chosen, base).map(start => ({start, faults: faultsUnder(chosen, start)}))
  return scored.reduce((best, each) => (each.faults < best.faults ? each : best)).start
}
