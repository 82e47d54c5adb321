/** Guesses what a job is for: judging the code, checking the pull request itself, or summing up other jobs. */
import {testsForDraft} from '../../github/gates/checks/wanted.js'
import {expressionsIn, fill, isFilled} from '../../workflow/expressions.js'
import {titleOf, type Job, type Step, type Workflow} from '../../workflow/parse.js'
import {examinesCode, isDeployment, isTestJob, isTestStep, jobPublishes} from './heuristics.js'
import {rootOf, withNeeded, type TracedJob, type TracedStep} from './job-conditions.js'

const words = (alternatives: string): RegExp => new RegExp(`(?<![a-z])(${alternatives})(?![a-z])`, 'i')

const PULL_CHECK_NAME = words(
  'title|label(s|l?er|l?ing)?|change.?(log|set)s?|news|release.?notes|commit.?(lint|messages?|msg)|(lint|check).?commits?|' +
    'conventional|semantic.?(pr|pull)|dco|cla|easycla|sign(ed)?.?off|triage|assign|approve|auto.?merge|milestone|wip|do.?not.?merge'
)
const PULL_CHECK_ACTION =
  /label|semantic-pull|pr-(title|lint)|change(log|set)|commitlint|commit-?(message-)?check|\/committed|conventional|\b(dco|cla)\b|fetch-metadata|dependency-review|assign|approve|auto-?merge|danger|release-drafter|first-interaction|claude-code/i
const PULL_CHECK_SCRIPT =
  /pull_request\.(title|body|labels|milestone)|\bgh pr (review|merge|edit)\b|\b(commitlint|gitlint|towncrier|danger)\b|changeset status/
/** In a script. Among an action's inputs, it is more often a file to leave out. */
const CHANGELOG_FILE = /\b(NEWS|CHANGELOG|CHANGES)\b/
const PULL_CHECK_LINE = /^[^\n;&]*(changelog|chlog|changeset|towncrier|commitlint)[^\n;&]*$/gim
const OWN_SCRIPT = /(^|[\s;&|])\.\/[\w.]|\b(bash|sh|node|python3?|ruby|pwsh) +[\w./-]+\.\w+/m
const PUSHES_OWN_BRANCH = /git-auto-commit|add-and-commit|^autofix-ci\/|\bgit push( +(-\S+|origin|["']?HEAD\S*))* *$/m
/** Steps that any kind of job has. */
const PLUMBING_ACTION = /^actions\/(checkout|cache|create-github-app-token)|setup|harden-runner/
const PLUMBING_SCRIPT = /^\s*((npm|pnpm|yarn|pipx?) (ci|i|install)\b|git fetch\b|echo\b)[^\n;&|]*\s*$/

const MAIN_NAME = /^\W*(ci|main|build|tests?|testing|checks?|verify|pr|pull.?request|continuous.?integration)\b/i
const CHECK_ACTION = words(
  '\\w*lint(er)?|pre-commit|tests?|runtest|\\w*check|typos|codespell|clippy|audit|\\w*fuzz(ers?)?'
)
const SIDE_NAME = words('lint(s|ers?|ing)?|format(ting)?|fmt|style|spell(ing|check)?|typos|docs?|markdown|pre-commit')
/** A workflow of such a name may have tests, but they are not those of the product. */
const SIDE_WORKFLOW = /^\W*(docs?|documentation|(web)?site|pages|bench(marks?)?)\W*$/i
const SUMMARY_NAME = words(
  'all|required|ci|success(ful)?|pass(ed)?|ok|done|green|status|results?|summary|conclusion|gate'
)
const NOTIFIER_NAME = words('notify|notification|report|slack|comment|clean.?up|coverage|alert')
/** A summary that is named after one part of the workflow speaks only for that part. */
const PART_NAME = words('\\w*tests?|e2e|unit|integration|lint|matrix|docs')
const WHOLE_NAME = words('all|required|ci')
const NO_OP = /^\s*(echo\b.*|true|exit \d)\s*$/
const READS_RESULTS = /needs\.[\w*-]+\.result|toJSON\(needs\)/i

const textOf = (step: Step): string => [step.run, ...Object.values({...step.env, ...step.with})].join('\n')
const namesOf = ({key, name}: TracedJob): string => `${key} ${name}`
const isPlumbing = ({uses, run}: Step): boolean => PLUMBING_ACTION.test(uses ?? '') || PLUMBING_SCRIPT.test(run ?? '')

/** Whether a check that is not a job here, such as "DCO" or "license/cla", is about the pull request itself. */
export const isPullCheckName = (name: string): boolean => PULL_CHECK_NAME.test(name)

const isPullCheckSign = (step: Step): boolean =>
  PULL_CHECK_ACTION.test(step.uses ?? '') ||
  PULL_CHECK_SCRIPT.test(textOf(step)) ||
  CHANGELOG_FILE.test(step.run ?? step.with.script ?? '')

/** Whether a step, in a job that does other things too, checks the title, commits or changelog of the pull request. */
export function isPullCheckStep(step: Step): boolean {
  const isNamedSo =
    PULL_CHECK_NAME.test(`${step.name} ${step.uses} ${step.run?.split(/\n|\$/)[0]}`) ||
    /CHANGES|NEWS/.test(step.name ?? '')
  return (
    isNamedSo &&
    isPullCheckSign(step) &&
    !isPlumbing(step) &&
    !/dependency-review|label|release-drafter/.test(step.uses ?? '')
  )
}

/** Whether a step commits to the branch that it runs on, as a formatter's fix does. */
export const pushesOwnBranch = ({uses, run}: Step): boolean => PUSHES_OWN_BRANCH.test(uses ?? run ?? '')

/** Whether a job checks or tends the pull request itself: its title, labels, commits, changelog or reviews. */
export function isAboutPull(traced: TracedJob): boolean {
  const {job, workflow} = traced
  // A line such as `make check-changelog` says what it checks.
  const withoutPullChecks = ({run = '', ...rest}: Step): Step => ({...rest, run: run.replace(PULL_CHECK_LINE, '')})
  if (job.steps.map(withoutPullChecks).some(examinesCode)) return false
  const isAlone = Object.keys(workflow.jobs).length === 1
  const called = job.uses?.split('@')[0]?.split('/').at(-1) ?? ''
  if (PULL_CHECK_NAME.test(`${namesOf(traced)} ${called} ${isAlone ? titleOf(workflow) : ''}`)) return true
  // What hands a label or title to other jobs, or to a script of the project's, may be planning or running the tests.
  if (Object.keys(job.outputs).length > 0 || job.steps.some(({run = ''}) => OWN_SCRIPT.test(run))) return false
  return job.steps.some(isPullCheckSign) && job.steps.every(step => isPullCheckSign(step) || isPlumbing(step))
}

/** A code scan files its findings on GitHub, and its job passes whatever it finds. */
export const isCodeScan = ({job}: TracedJob): boolean =>
  job.steps.some(step => /^github\/codeql-action\/analyze|^ossf\/scorecard/.test(step.uses ?? ''))

/** Whether a step tests, builds or analyses the code. */
export function isJudgingStep(step: Step): boolean {
  const isCheckAction =
    CHECK_ACTION.test(step.uses?.split('@')[0] ?? '') && !/report|publish|result/.test(step.uses ?? '')
  return isTestStep(step) || examinesCode(step) || (isCheckAction && !isPlumbing(step) && !isPullCheckSign(step))
}

export function readsCode({job}: TracedJob): boolean {
  const getsCode = ({uses = '', run = ''}: Step): boolean => /checkout/.test(uses) || /\bgit (clone|fetch)\b/.test(run)
  return job.uses !== undefined || job.steps.some(step => getsCode(step) || isJudgingStep(step))
}

/** Whether the name of a job or its workflow says that it checks the code, whatever its steps are. */
export const isNamedAsCheck = (job: TracedJob): boolean =>
  isTestJob(job) || SIDE_NAME.test(namesOf(job)) || MAIN_NAME.test(job.key) || hasMainName(job.workflow)

/** The parts of a job that hand values to scripts and to other jobs, as one text. Its conditions are not among them. */
export const valuesOf = (job: Job): string =>
  JSON.stringify([job.env, job.with, job.outputs, job.strategy, job.steps.map(textOf)])

/** Whether a script, and not a condition that can be evaluated, looks at the kind of event. */
export function readsEventName(traced: TracedStep): boolean {
  const {run, env} = traced.step
  if (run === undefined) return false
  const differs = (expression: string): boolean => {
    const onPull = fill(expression, traced.contexts('pull'))
    return !isFilled(onPull) || onPull !== fill(expression, traced.contexts('prefix'))
  }
  const expressions = [run, ...Object.values(env)].flatMap(expressionsIn)
  return (
    run.includes('GITHUB_EVENT_NAME') || expressions.some(each => each.includes('github.event_name') && differs(each))
  )
}

/** The train holds an entry when its draft skips such a step, whatever the step does. */
export const isSkippedAsDraft = (traced: TracedStep): boolean =>
  testsForDraft(traced.step.if) && traced.runs('draft') === false

export const readsDraftFlag = (job: Job): boolean => /pull_request\.draft|isDraft/.test(valuesOf(job))

/** Whether landing without this job could let a fault in the code through. */
export function judgesCode(job: TracedJob): boolean {
  if (isAboutPull(job)) return false
  if (job.job.steps.some(isTestStep)) return true
  // An action may fetch the code without showing it, so any script that does something counts.
  const works = job.job.steps.some(({run}) => run && !NO_OP.test(run)) && !NOTIFIER_NAME.test(namesOf(job))
  return (
    (readsCode(job) || works) && !(['pull', 'mergeGroup', 'basePush'] as const).some(kind => jobPublishes(job, kind))
  )
}

const hasMainName = (workflow: Workflow): boolean =>
  [workflow.file, titleOf(workflow)].some(name => MAIN_NAME.test(name))

/** What a workflow of another repository does cannot be seen. */
export const mayRunTests = (job: TracedJob): boolean => isTestJob(job) || job.job.uses !== undefined

/** Whether a workflow may be the one that runs the repository's tests. */
export function mayBeMainCi(workflow: Workflow, jobs: TracedJob[]): boolean {
  if (!hasMainName(workflow) && SIDE_WORKFLOW.test(workflow.file.replace(/\.ya?ml$/, ''))) return false
  const isMain = (job: TracedJob): boolean => {
    if (job.job.steps.some(isTestStep)) return true
    return (
      readsCode(job) &&
      !SIDE_NAME.test(namesOf(job)) &&
      (hasMainName(workflow) || isTestJob(job) || job.job.uses !== undefined)
    )
  }
  return jobs.some(job => !isAboutPull(job) && !isCodeScan(job) && !isDeployment(job.job) && isMain(job))
}

/** A job that exists to be the required check: it does no work, and passes only if the jobs that it needs did. */
export function isSummary(traced: TracedJob): boolean {
  const {job} = traced
  if (!job.needs?.length || job.uses || job.strategy || traced.runs('pull') !== true) return false
  if (NOTIFIER_NAME.test(namesOf(traced)) || jobPublishes(traced, 'pull') || job.steps.some(examinesCode)) return false
  const source = JSON.stringify([job.env, job.steps])
  if (READS_RESULTS.test(source) && !/slack|discord|webhook/i.test(source)) return true
  const doesNothing = job.steps.every(({run = ''}) => NO_OP.test(run))
  // With nothing to run, it can only be skipped after a failure, which `always()` rules out.
  return doesNothing && !/always/.test(job.if ?? '') && SUMMARY_NAME.test(namesOf(traced))
}

/** A summary of one matrix, or of the tests alone, gives that part a fixed name and says nothing of the other jobs. */
function speaksForWorkflow(summary: TracedJob): boolean {
  if (WHOLE_NAME.test(namesOf(summary))) return true
  const prerequisites = withNeeded(summary.needed().flatMap(job => job.needed()))
  return summary.needed().filter(job => !prerequisites.has(job)).length > 1 && !PART_NAME.test(namesOf(summary))
}

export interface Summaries {
  jobs: TracedJob[]
  /** The jobs of the outermost workflow that they cover, themselves included. */
  covered: Set<TracedJob>
}

/** A workflow's summary jobs, if one of them speaks for the whole workflow. */
export function summariesOf(jobs: TracedJob[]): Summaries | undefined {
  const found = jobs.filter(job => !job.caller && isSummary(job))
  const covered = withNeeded(found)
  const tests = jobs.filter(job => job.runsBeforeMerge() && job.job.steps.some(isTestStep))
  const coversTests = tests.length === 0 || tests.some(job => covered.has(rootOf(job)))
  if (!found.some(speaksForWorkflow) || !coversTests) return undefined
  // re-actors/alls-green lists the jobs that it waits for, and lets fail.
  const allowed = found.flatMap(({job}) =>
    job.steps.flatMap(step => step.with['allowed-failures']?.match(/[\w-]+/g) ?? [])
  )
  return {jobs: found, covered: new Set([...covered].filter(({key}) => !allowed.includes(key)))}
}
