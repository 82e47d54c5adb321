/** Compares a skipped check with what the same check did on the entries' own heads. */
import {matchesName} from '../../../policy/patterns.js'
import {stepCaseId, type JobResult} from '../../../train/evidence.js'
import {parseEntryRef, type Attempt} from '../../../train/model.js'
import {firesOn} from '../../../workflow/filters.js'
import {listedName} from '../../../workflow/failure-handlers.js'
import type {Workflow} from '../../../workflow/parse.js'
import {goesByChangedFiles, isSkippedOnPulls} from '../../../workflow/pull-skips.js'
import type {Session} from '../../session.js'
import {fetchCommitChecks, type Check, type CommitChecks} from './commit-checks.js'
import {draftTriggers, passesPaths} from './triggers.js'
import {asGlob, definitionsOf, standsFor, testsForDraft} from './wanted.js'

/** The heads that an attempt is compared with. A revert has none: its diff is not that of its entries. */
export function fetchHeads(session: Session, {members, revertOf}: Attempt): Promise<CommitChecks[]> {
  const heads = revertOf === undefined ? members.map(member => ({commit: parseEntryRef(member).head})) : []
  return fetchCommitChecks(session, heads)
}

export interface Skipped {
  name: string
  /** Absent for a check from outside Actions. */
  workflow?: Workflow
  /** The run is a draft's, so a job that asks about drafts has not been treated as on a pull request. */
  isOfDraft: boolean
  /** Another check of the gate has passed. */
  hasCompany: boolean
  /** The workflow's path filter would start no run for these changes. */
  isFiltered?: boolean
  /** No job of the workflow has failed or was cancelled, which would skip others too. */
  isUntroubled?: boolean
  /** The names of the workflow's jobs that did run. */
  ran: readonly string[]
}

/** A skipped job keeps the expressions in its name, so that name may fit another job too, which ran here and there. */
function withoutNamesakes(checks: Check[], {name, ran}: Skipped): Check[] {
  const isSkippedIn = ({run}: Check): boolean =>
    checks.some(check => check.run === run && check.name === name && check.outcome === 'skipped')
  return checks.filter(check => check.outcome === 'skipped' || !ran.includes(check.name) || !isSkippedIn(check))
}

export const namesThatRan = (jobs: readonly JobResult[]): string[] =>
  jobs.filter(({outcome}) => outcome !== 'skipped').map(({name}) => name)

/** Whether the workflow's file shows that a run for the entries themselves would skip the job as well. */
function isExplained({name, workflow, isOfDraft, isUntroubled}: Skipped): boolean {
  if (!workflow) return false
  const {pull_request: pull, push} = workflow.on
  const seesOnlyPulls = pull !== undefined && !['any-branch', 'any/branch'].some(branch => firesOn(push, branch))
  // Only a draft gives a changed-file tool the diff that a pull request would. A called workflow has conditions of its own.
  const hasDiff = isOfDraft && isUntroubled && !name.includes(' / ')
  const isUsual = ([key]: [string, unknown]): boolean =>
    ((isOfDraft || seesOnlyPulls) && isSkippedOnPulls(workflow, key)) ||
    (hasDiff === true && goesByChangedFiles(workflow, key))
  const definitions = definitionsOf(workflow, name)
  return definitions.length > 0 && definitions.every(isUsual)
}

/** Undefined while a head's own run has yet to show what the job does. */
export function judgeSkip(skipped: Skipped, heads: readonly CommitChecks[]): JobResult['skip'] {
  const {name, workflow, isOfDraft, hasCompany, isFiltered} = skipped
  // The heads prove nothing here, since they may have been drafts themselves when their checks ran.
  if (isOfDraft && workflow && definitionsOf(workflow, name).some(([, job]) => testsForDraft(job.if))) return 'unusual'
  if (heads.length === 0) return 'usual'
  const seen = heads.map(({checks, runs}) => ({
    runs: runs.filter(run => run.workflow === workflow?.file),
    checks: withoutNamesakes(
      checks.filter(check => check.run?.workflow === workflow?.file && standsFor(name, check.name)),
      skipped
    )
  }))
  if (seen.some(({checks}) => checks.some(({outcome}) => outcome !== 'skipped'))) return 'unusual'
  if (seen.some(({checks, runs}) => checks.length === 0 && runs.some(({status}) => status !== 'completed')))
    return undefined
  if (seen.some(({checks}) => checks.length > 0)) return 'usual'
  // A head may have no run for a good reason: a path filter, or a filter on branches while it was stacked on another.
  if (isFiltered || isExplained(skipped)) return 'usual'
  // That a check did not run means nothing where the CI itself did not, as after "[skip ci]".
  const hasCiRun = workflow
    ? heads.some(({checks}) => checks.some(({run}) => run?.workflow === workflow.file))
    : hasCompany
  return hasCiRun ? 'usual' : 'unusual'
}

/** A job that passed may have skipped its tests for a draft. Each such step counts as a skipped job, `job: step`. */
export function stepsSkippedForDraft({name, steps = []}: JobResult, workflow: Workflow): JobResult[] {
  const guarded = definitionsOf(workflow, name).flatMap(([, job]) => job.steps.filter(step => testsForDraft(step.if)))
  return steps
    .filter(
      step => step.outcome === 'skipped' && guarded.some(each => matchesName(asGlob(listedName(each)), step.name))
    )
    .map(step => ({name: stepCaseId(name, step.name), outcome: 'skipped', skip: 'unusual'}))
}

/** A gate reads more than its workflow's filter names: all of `.github/`, and with `packages` what those depend on. */
async function isFilteredOut(workflow: Workflow, {base, commit}: Attempt, session: Session): Promise<boolean> {
  const triggers = draftTriggers(workflow, session.base)
  if (!triggers.some(trigger => trigger.paths ?? trigger['paths-ignore'])) return false
  if ((await session.repo.fetch([base, commit])).length > 0) return false
  const files = await session.repo.changedFiles(base, commit)
  return !triggers.some(trigger => passesPaths(trigger, files))
}

/** Marks the skipped jobs of a dispatched run. A head whose own run has yet to show what a job does excuses nothing. */
export async function compareSkips(
  jobs: JobResult[],
  workflow: Workflow,
  attempt: Attempt,
  session: Session
): Promise<void> {
  const skipped = jobs.filter(({outcome}) => outcome === 'skipped')
  const heads = skipped.length > 0 ? await fetchHeads(session, attempt) : []
  const isFiltered = heads.length > 0 && (await isFilteredOut(workflow, attempt, session))
  const common = {workflow, isOfDraft: false, hasCompany: true, isFiltered, ran: namesThatRan(jobs)}
  for (const job of skipped) job.skip = judgeSkip({...common, name: job.name}, heads) ?? 'unusual'
}
