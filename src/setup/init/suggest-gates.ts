/** Proposes the gates and the merge method of a new policy, from the repository's workflows and history. */
import type {MergeMethod} from '../../policy/policy.js'
import type {Checkout} from '../analysis/checkout.js'
import {exemptionsOf} from '../analysis/job-exemptions.js'
import {asWildcard} from '../../workflow/expressions.js'
import {firesOn, pullTrigger} from '../analysis/triggers.js'
import {finding, quote, type Finding} from '../analysis/diagnostic.js'
import {trainActionOf} from '../analysis/installation.js'
import {TRAIN_INPUTS} from '../../workflow/train-inputs.js'
import {isTestJob, jobPublishes, needsPull, usesAction} from '../analysis/heuristics.js'
import type {GateDraft} from '../templates/policy.js'
import {trace, type TracedJob} from '../analysis/job-conditions.js'
import {stepsOf, type Workflow} from '../../workflow/parse.js'
import {importPaths} from './import-paths.js'

/** Only a file that can be nothing but a test report is taken. A wrong guess would keep the gate from being green. */
const REPORT_FILE = /^(.*junit.*\.xml|TEST-.*\.xml|.*\.trx)$/i
const QUEUEING_MINUTES = 15
/** Without a `timeout`, which would count queueing too, a slow run is sure to be given this long. */
const ASSURED_MINUTES = 180

/** The usual test command of a kind of project, by a file that marks it. */
const COMMANDS: [file: string, command: string][] = [
  ['Cargo.toml', 'cargo test'],
  ['go.mod', 'go test ./...'],
  ['gradlew', './gradlew check'],
  ['pom.xml', 'mvn --batch-mode verify'],
  ['pyproject.toml', 'python3 -m venv .venv && .venv/bin/pip install . pytest && .venv/bin/pytest']
]
const INSTALLS: [file: string, command: string][] = [
  ['pnpm-lock.yaml', 'corepack pnpm install --frozen-lockfile && corepack pnpm test'],
  ['yarn.lock', 'corepack yarn install && corepack yarn test'],
  ['package-lock.json', 'npm ci && npm test'],
  ['package.json', 'npm install && npm test']
]

export function guessCommand(checkout: Checkout): string | undefined {
  if (/^test\s*:(?!=)/m.test(checkout.text('Makefile') ?? '')) return 'make test'
  const hasScript = /"test"\s*:\s*"(?!echo \\"Error)/.test(checkout.text('package.json') ?? '')
  return [...(hasScript ? INSTALLS : []), ...COMMANDS].find(([file]) => checkout.bytes(file))?.[1]
}

/** GitHub ends the subject of a squashed commit with "(#12)", and starts that of a merge with "Merge pull request #". */
export function guessMergeMethod({facts: {subjects}}: Checkout): MergeMethod {
  const count = (pattern: RegExp): number => subjects.filter(subject => pattern.test(subject)).length
  return count(/\(#\d+\)$/) > count(/^Merge pull request #/) ? 'squash' : 'merge'
}

/** Guesses a value for each input that a dispatch must send. */
function requiredInputs(workflow: Workflow): Record<string, string> {
  const inputs = Object.entries(workflow.on.workflow_dispatch?.inputs ?? {})
  const open = inputs.filter(
    ([name, input]) => input.required === 'true' && !input.default && !TRAIN_INPUTS.includes(name)
  )
  const byType: Record<string, string> = {boolean: 'false', number: '0'}
  return Object.fromEntries(
    open.map(([name, {options, type = ''}]) => [name, options?.[0] ?? byType[type] ?? 'merge-train'])
  )
}

function reportsOf(jobs: TracedJob[]): Pick<GateDraft, 'artifacts' | 'records'> {
  const uploads = jobs
    .flatMap(job => job.steps)
    .filter(
      each =>
        usesAction(each.step, 'actions/upload-artifact') && each.runs('prefix') && each.step.with.archive !== 'false'
    )
    .map(({step}) => {
      const names = asWildcard(step.with.path ?? '')
        .split('\n')
        .filter(line => !line.trim().startsWith('!'))
        .map(line => line.trim().replace(/.*\//, ''))
      return {name: asWildcard(step.with.name ?? 'artifact'), files: names.filter(name => REPORT_FILE.test(name))}
    })
    .filter(({files}) => files.length > 0)
  return {
    artifacts: [...new Set(uploads.map(({name}) => name))],
    records: [...new Set(uploads.flatMap(({files}) => files.map(file => `**/${file}`)))]
  }
}

function whyNoGate(jobs: TracedJob[]): string | undefined {
  const readsCode = ({job}: TracedJob): boolean =>
    job.uses !== undefined || job.steps.some(step => step.run ?? usesAction(step, 'actions/checkout'))
  const judges = (each: TracedJob): boolean =>
    each.runs('prefix') !== false && readsCode(each) && !each.job.steps.some(needsPull)
  if (jobs.some(job => isTestJob(job) && job.runs('pull') !== false)) return undefined
  if (!jobs.some(judges)) return 'has no job that can judge a commit without a pull request'
  const deploys = jobs.some(job => jobPublishes(job, 'pull') || jobPublishes(job, 'prefix'))
  return deploys ? 'seems to publish or deploy, and to run no tests' : undefined
}

function gateName(file: string, taken: GateDraft[]): string {
  const stem =
    file
      .replace(/\.ya?ml$/, '')
      .replace(/[^\w-]+/g, '-')
      .replace(/^[_-]+/, '')
      .slice(0, 36) || 'ci'
  return taken.some(gate => gate.name === stem) ? `${stem}-${taken.length + 1}` : stem
}

function suggestGate(name: string, workflow: Workflow, jobs: TracedJob[], base: string): GateDraft {
  const trigger = pullTrigger(workflow, base)
  const longest = Math.max(0, ...jobs.map(({job}) => Number(job['timeout-minutes']) || 0))
  return {
    name,
    workflow: workflow.file,
    inputs: requiredInputs(workflow),
    exemptions: exemptionsOf(jobs),
    ...reportsOf(jobs),
    paths: importPaths(trigger?.paths, 'wide'),
    pathsIgnore: importPaths(trigger?.['paths-ignore'], 'narrow'),
    timeout: longest > ASSURED_MINUTES ? `${longest + QUEUEING_MINUTES}m` : undefined
  }
}

/** A gate for each workflow that checks pull requests, and what a person should know about the choice. */
export function suggestGates(checkout: Checkout): {gates: GateDraft[]; findings: Finding[]} {
  const {base} = checkout.facts
  const gates: GateDraft[] = []
  const findings: Finding[] = []
  const isCheck = (workflow: Workflow): boolean =>
    pullTrigger(workflow, base) !== undefined || firesOn(workflow.on.merge_group, base)
  for (const workflow of checkout.workflows.filter(each => isCheck(each) && !stepsOf(each).some(trainActionOf))) {
    const jobs = trace(checkout, workflow, requiredInputs(workflow))
    const why = whyNoGate(jobs)
    if (why) {
      const hint = 'If it should judge entries, add a gate for it to the policy, and run init again.'
      findings.push(
        finding('note', 'not-a-gate', {file: workflow.path}, `${workflow.file} is no gate: it ${why}.`, hint)
      )
      continue
    }
    const gate = suggestGate(gateName(workflow.file, gates), workflow, jobs, base)
    gates.push(gate)
    for (const [name, value] of Object.entries(gate.inputs ?? {})) {
      const message = `${workflow.file} requires the input ${quote(name)}, and ${quote(value)} is a guess.`
      const place = workflow.at('on', 'workflow_dispatch', 'inputs', name)
      findings.push(
        finding('warning', 'input-guessed', place, message, `Check "inputs" of the gate ${quote(gate.name)}.`)
      )
    }
  }
  return {gates, findings}
}
