/** Decides which workflows and jobs should judge entries, by what the repository enforces today. */
import {matchesName} from '../../policy/patterns.js'
import {namedLegsOf, reportersAmong} from '../analysis/check-names.js'
import type {Checkout} from '../analysis/checkout.js'
import {pullWorkflowsOf, withPrerequisites, type TracedWorkflow} from '../analysis/gate-coverage.js'
import {isTestStep, jobPublishes, needsPull} from '../analysis/heuristics.js'
import {rootOf, type TracedJob} from '../analysis/job-conditions.js'
import * as roles from '../analysis/job-roles.js'
import {ciReporting} from '../analysis/other-tools.js'
import {firesOn, pullEventOf, pullTrigger} from '../analysis/triggers.js'

/** What the choice rests on, from the best evidence to none. */
export type Basis = 'required checks' | 'merge_group triggers' | 'summary jobs' | 'pull request triggers'

export interface Chosen extends TracedWorkflow {
  /** The jobs that the repository enforces. */
  counted: TracedJob[]
  /** The names of the jobs that it does not. */
  advisory: string[]
  /** The legs of counted jobs that it does not. */
  advisoryLegs?: string[]
  /** The jobs that stand for all the counted ones. */
  summaries: TracedJob[]
}

export interface LeftOut extends TracedWorkflow {
  /** Completes "It ...". */
  why: string
}

export interface Choice {
  basis: Basis
  chosen: Chosen[]
  leftOut: LeftOut[]
  /** The required checks that are about the pull request itself. */
  pullChecks: string[]
  /** The other required checks that no workflow reports. */
  external: string[]
}

const ABOUT_PULL = 'checks the pull request itself'

const liveJobs = ({jobs}: TracedWorkflow): TracedJob[] =>
  jobs.filter(job => job.runsBeforeMerge() && !roles.isSummary(job))
const isMain = (each: TracedWorkflow): boolean => roles.mayBeMainCi(each.workflow, liveJobs(each))

/** Why a workflow cannot judge a prefix, whatever the repository enforces. */
function whyUnfit(checkout: Checkout, each: TracedWorkflow, app: boolean): string | undefined {
  const {workflow} = each
  const live = liveJobs(each)
  const trigger = pullTrigger(workflow, checkout.facts.base)
  if (live.length === 0) return 'runs only for some pull requests'
  const others = live.filter(job => !roles.isAboutPull(job))
  if (others.length === 0) return ABOUT_PULL
  if (!trigger && pullEventOf(workflow, checkout.facts.base) !== 'merge_group')
    return others.some(({job}) => job.steps.some(isTestStep)) && others.some(roles.readsCode) ? undefined : ABOUT_PULL
  if (isMain(each) && others.some(roles.readsCode)) return undefined
  if (trigger?.paths?.every(path => path === workflow.path)) return 'runs only when its own file changes'
  const working = others.filter(job => roles.readsCode(job) || roles.isNamedAsCheck(job))
  if (working.length === 0) return 'checks out no code'
  const tests = working.some(({job}) => job.steps.some(isTestStep))
  if (!tests && working.every(({job}) => job.steps.some(roles.pushesOwnBranch))) return 'commits fixes to the branch'
  const publishes = (job: TracedJob): boolean => jobPublishes(job, 'pull') || (!app && jobPublishes(job, 'prefix'))
  const onlyChecks = (job: TracedJob): boolean => !publishes(job) && job.job.steps.some(roles.isJudgingStep)
  if (!tests && working.some(publishes) && !(app && working.some(onlyChecks))) return 'publishes or deploys'
  return !app && working.every(({job}) => job.steps.some(needsPull)) ? 'needs a pull request' : undefined
}

function chosenWith(each: TracedWorkflow, counted: TracedJob[], summaries: TracedJob[] = []): Chosen {
  const roots = new Set(counted.map(rootOf))
  const others = each.jobs.filter(job => !counted.includes(job))
  const advisory = others.map(job => (roots.has(rootOf(job)) ? job : rootOf(job)).name)
  return {...each, counted, summaries, advisory: [...new Set(advisory)]}
}

/** The legs that a matrix marks with a key such as `allow_failure`, which nothing reads. People ignore their red checks. */
function legsMarkedAdvisory(job: TracedJob): string[] {
  const isMark = ([key, value]: [string, unknown]): boolean =>
    value === true && /^(allow(ed)?|may|can).?(to.?)?fail(ures?)?$/i.test(key) && !job.workflow.text.includes(`.${key}`)
  return (namedLegsOf(job) ?? []).filter(({matrix}) => Object.entries(matrix).some(isMark)).map(({name}) => name)
}

function bySummaries(each: TracedWorkflow): Chosen {
  const found = roles.summariesOf(each.jobs)
  const counted = each.jobs.filter(job => found?.covered.has(rootOf(job)) ?? true)
  return {...chosenWith(each, counted, found?.jobs), advisoryLegs: found ? [] : counted.flatMap(legsMarkedAdvisory)}
}

/** The legs that are not required, of a matrix that counts only because its other legs are. */
function advisoryLegs(named: TracedJob[], jobs: TracedJob[], required: string[]): string[] {
  const needed = withPrerequisites(named, jobs).flatMap(job => job.needed())
  return named
    .filter(job => jobs.includes(job) && !needed.includes(rootOf(job)) && !required.includes(job.name) && !job.job.uses)
    .flatMap(job => namedLegsOf(job)?.map(({name}) => name) ?? [])
    .filter(name => !required.some(check => matchesName(name, check)))
}

function byRequiredChecks(all: TracedWorkflow[], required: string[]): Choice | undefined {
  const reportersOf = reportersAmong(all.flatMap(({jobs}) => jobs))
  const checks = required.map(name => ({name, jobs: reportersOf(name)}))
  const isAboutPull = ({name, jobs}: (typeof checks)[number]): boolean =>
    jobs.length > 0 ? jobs.every(roles.isAboutPull) : !ciReporting(name) && roles.isPullCheckName(name)
  const ofCode = checks.filter(check => !isAboutPull(check))
  if (ofCode.length === 0) return undefined
  const named = ofCode.flatMap(({jobs}) => jobs)
  const chosen = all
    .filter(({jobs}) => jobs.some(job => named.includes(job)))
    .map(each => {
      const own = named.filter(job => each.jobs.includes(job))
      return {
        ...chosenWith(each, withPrerequisites(own, each.jobs)),
        advisoryLegs: advisoryLegs(own, each.jobs, required)
      }
    })
  return {
    basis: 'required checks',
    chosen,
    leftOut: all
      .filter(({workflow}) => !chosen.some(each => each.workflow === workflow))
      .map(each => ({...each, why: each.jobs.every(roles.isAboutPull) ? ABOUT_PULL : 'has no required check'})),
    pullChecks: checks.filter(isAboutPull).map(({name}) => name),
    external: ofCode.filter(({jobs}) => jobs.length === 0).map(({name}) => name)
  }
}

/** A sign of enforcement counts only if the main CI shows it. Otherwise the main CI is enforced in some other way. */
function bestEvidence(fit: Chosen[], base: string): [Basis, (each: Chosen) => string | undefined] {
  const isQueued = ({workflow}: Chosen): boolean => firesOn(workflow.on.merge_group, base)
  // A check behind a `paths` filter cannot be required, so what it has or lacks tells nothing.
  const mains = fit.filter(each => isMain(each) && !pullTrigger(each.workflow, base)?.paths)
  const testing = mains.filter(each => liveJobs(each).some(roles.mayRunTests))
  if ((testing.length > 0 ? testing : mains).some(isQueued))
    return ['merge_group triggers', each => (isQueued(each) ? undefined : 'has no merge_group trigger')]
  const hasSummary = (each: Chosen): boolean => each.jobs.some(roles.isSummary)
  if (mains.length > 0 && mains.every(each => each.summaries.length > 0))
    return [
      'summary jobs',
      each => (hasSummary(each) || isQueued(each) || isMain(each) ? undefined : 'has no summary job')
    ]
  const onlyScans = (each: Chosen): boolean =>
    liveJobs(each).every(roles.isCodeScan) && !hasSummary(each) && !isQueued(each)
  return ['pull request triggers', each => (onlyScans(each) ? 'only files code scanning alerts' : undefined)]
}

/** `required` are the base's required checks, less the train's own. It is empty if they are unknown. */
export function chooseWorkflows(checkout: Checkout, app: boolean, required: string[], disabled: string[]): Choice {
  const all = pullWorkflowsOf(checkout).filter(({workflow}) => !disabled.includes(workflow.path))
  const enforced = byRequiredChecks(all, required)
  if (enforced) return enforced
  const unfit = new Map(all.map(each => [each.workflow, whyUnfit(checkout, each, app)]))
  const fit = all.filter(({workflow}) => !unfit.get(workflow)).map(bySummaries)
  const [basis, whyAdvisory] = bestEvidence(fit, checkout.facts.base)
  const reasons = new Map([...unfit, ...fit.map(each => [each.workflow, whyAdvisory(each)] as const)])
  const leftOut = all.flatMap(each => {
    const why = reasons.get(each.workflow)
    return why ? [{...each, why}] : []
  })
  return {basis, chosen: fit.filter(({workflow}) => !reasons.get(workflow)), leftOut, pullChecks: [], external: []}
}
