/** Advice on the policy: test reports, path filters and dependency bots. */
import {pathMatcher} from '../../../policy/patterns.js'
import {declaresReports, POLICY_PATH, type CommandGate, type Gate, type Policy} from '../../../policy/policy.js'
import {readerOf, type GraphReads} from '../../../train/reads.js'
import {botsOf} from '../../analysis/bots.js'
import type {Checkout} from '../../analysis/checkout.js'
import {finding, quote, quoteAll, type Finding} from '../../analysis/diagnostic.js'
import {isTestJob, isTestStep, reportAdvice} from '../../analysis/heuristics.js'
import type {TracedJob} from '../../analysis/job-conditions.js'
import {pullTrigger} from '../../analysis/triggers.js'
import {importPaths} from '../../../workflow/import-paths.js'
import {stepsOf, type Workflow} from '../../../workflow/parse.js'

const POLICY = {file: POLICY_PATH}
const AUTO_MERGE_STEP = /\bgh pr merge\b.*--auto|auto-?merge|merge-dependabot/i
const AUTO_MERGE_SETTING = /automerge["']?\s*:\s*true|:automerge(?!Disabled)/

/** A command such as `npm test` does not name its test runner, so the project's manifests are searched too. */
function runnerAdvice(checkout: Checkout, commands: string): string | undefined {
  const manifests = /\b(npm|pnpm|yarn)\b/.test(commands) ? ['package.json'] : ['Makefile', 'justfile', 'pyproject.toml']
  return reportAdvice(commands) ?? reportAdvice(manifests.map(file => checkout.text(file) ?? '').join('\n'))
}

function noReports(checkout: Checkout, gateName: string, commands: string, nextStep: string): Finding {
  const how = runnerAdvice(checkout, commands) ?? 'docs/records.md lists the runners'
  const message = `The gate ${quote(gateName)} has no test reports. It works, but failed tests are known only from logs, and flaky ones are not tracked.`
  return finding('note', 'no-records', POLICY, message, `Write a report (${how}), ${nextStep}.`)
}

export function* checkCommandReports(checkout: Checkout, gate: CommandGate): Generator<Finding> {
  for (const glob of gate.records.filter(each => /\{.*,.*\}|\(.*\|.*\)|[@!+*?]\(.*\)/.test(each))) {
    const message = `The upload of a command's records knows no braces or groups, so ${quote(glob)} finds nothing on GitHub.`
    const hint = `List each alternative by itself in "records" of ${quote(gate.name)}.`
    yield finding('error', 'records-glob', POLICY, message, hint)
  }
  if (!declaresReports(gate)) yield noReports(checkout, gate.name, gate.command, 'and name it in "records"')
}

export function* checkWorkflowReports(checkout: Checkout, gate: Gate, jobs: TracedJob[]): Generator<Finding> {
  if (declaresReports(gate) || !jobs.some(isTestJob)) return
  const scripts = jobs.flatMap(({job}) => job.steps.filter(isTestStep).map(step => step.run))
  const nextStep = 'upload it with actions/upload-artifact under "if: always()", and name the artifact in "artifacts"'
  yield noReports(checkout, gate.name, scripts.join('\n'), nextStep)
}

/** Describes `some` of `all` files. A top-level folder stands for its files if every one of them is among `some`. */
function summarise(some: string[], all: string[]): string {
  const topOf = (path: string): string => path.replace(/\/.*/s, '/')
  const chosen = new Set(some)
  const partial = new Set(all.filter(path => !chosen.has(path)).map(topOf))
  const names = some.map(path => (partial.has(topOf(path)) ? path : topOf(path)))
  return `${some.length} of ${all.length} files (${quoteAll(names)})`
}

export function* checkPaths({facts: {paths}}: Checkout, {gates}: Policy, graph?: GraphReads): Generator<Finding> {
  let unread = paths
  for (const gate of gates) {
    const reads = readerOf(gate, gates, graph)
    const left = paths.filter(path => !reads(path))
    unread = unread.filter(path => !reads(path))
    if (left.length > 0) {
      const message = `The gate ${quote(gate.name)} does not run again for changes to ${summarise(left, paths)}.`
      yield finding(
        'note',
        'paths-left-out',
        POLICY,
        message,
        'If any of them can break it, correct its "paths", "only-paths" or "paths-ignore".'
      )
    }
    for (const [key, globs] of Object.entries({paths: gate.paths, 'only-paths': gate.onlyPaths ?? []})) {
      for (const glob of globs.filter(each => !each.startsWith('!') && !paths.some(pathMatcher([each])))) {
        const message = `${quote(glob)} in "${key}" of the gate ${quote(gate.name)} matches no file.`
        yield finding('warning', 'paths-unmatched', POLICY, message, 'Correct it, or remove it.')
      }
    }
  }
  if ((gates.length > 1 || graph) && unread.length > 0) {
    yield finding(
      'note',
      'paths-unread',
      POLICY,
      `No gate reads ${summarise(unread, paths)}.`,
      'Changes to them land without a run.'
    )
  }
}

/** A gate's globs are a copy of its workflow's filter, and do not follow when that is widened. */
export function* checkCopiedFilter(
  {facts}: Checkout,
  {gates}: Policy,
  gate: Gate,
  workflow: Workflow
): Generator<Finding> {
  const filter = importPaths(pullTrigger(workflow, facts.base)?.paths, 'wide')
  if (!gate.onlyPaths || !filter) return
  const reads = readerOf(gate, gates)
  const missed = facts.paths.filter(pathMatcher(filter)).filter(path => !reads(path))
  if (missed.length === 0) return
  const message = `${workflow.file} runs for changes to ${summarise(missed, facts.paths)}, and the gate ${quote(gate.name)} does not.`
  yield finding('warning', 'paths-differ', POLICY, message, 'Add them to its "only-paths".')
}

export function* checkBots(checkout: Checkout, policy: Policy): Generator<Finding> {
  const effect =
    "The train holds a pull request that has GitHub's auto-merge on, and without the train it lands untested."
  const hint = 'Turn that off, and have the bot add the label "merge-train" to the pull requests that may land.'
  for (const {login, file} of botsOf(checkout)) {
    if (!policy.bots.includes(login)) {
      const message = `${login} is set up here, but may not ask for its pull requests to land.`
      yield finding(
        'note',
        'bot-not-listed',
        {file},
        message,
        `To let it, add it to "bots", and have it add the label "merge-train".`
      )
    }
    if (AUTO_MERGE_SETTING.test(checkout.text(file) ?? '')) {
      yield finding('warning', 'auto-merge-in-use', {file}, `${login} merges by itself. ${effect}`, hint)
    }
  }
  for (const workflow of checkout.workflows) {
    const called = Object.values(workflow.jobs).filter(({uses}) => !uses?.startsWith('./'))
    const texts = [...stepsOf(workflow).map(step => step.uses ?? step.run), ...called.map(({uses}) => uses)]
    if (!texts.some(text => AUTO_MERGE_STEP.test(text ?? ''))) continue
    const message = `${workflow.file} seems to merge pull requests by itself. ${effect}`
    yield finding('warning', 'auto-merge-in-use', workflow.at('jobs'), message, hint)
  }
}
