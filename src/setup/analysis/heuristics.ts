/** Guesses whether a job or step tests or publishes. A finding that rests on such a guess is never an error. */
import {z} from 'zod'
import {fill} from '../../workflow/expressions.js'
import type {EventKind, TracedJob, TracedStep} from './job-conditions.js'
import type {Job, Step} from '../../workflow/parse.js'

/** How to recognise a test runner in a command or a manifest, and how to make it write a report. */
const RUNNERS: [pattern: RegExp, how: string][] = [
  [/\bvitest\b/, 'vitest run --reporter=default --reporter=json --outputFile=report.json'],
  [/\bjest\b/, 'jest --json --outputFile=report.json'],
  [/\bmocha\b/, 'mocha --reporter json --reporter-option output=report.json'],
  [/\bplaywright test\b/, 'PLAYWRIGHT_JSON_OUTPUT_NAME=report.json playwright test --reporter=json'],
  [/\bnode\b.* --test\b/, 'node --test --test-reporter=tap --test-reporter-destination=report.tap'],
  [/\bbun test\b/, 'bun test --reporter=junit --reporter-outfile=report.xml'],
  [/\b(pytest|tox|nox)\b/, 'pytest --junitxml=report.xml'],
  [/\b(go test|gotestsum)\b/, 'go test -json ./... > report.jsonl'],
  [/\bcargo (\+\S+ )?(test|nextest)\b/, 'cargo nextest run, with JUnit output switched on in its profile'],
  [/\brspec\b/, 'rspec --format json --out report.json'],
  [
    /\b(mvnw?|gradlew?)\b.* (test|check|verify|build|package|install)\b/,
    'Maven and Gradle already write **/TEST-*.xml'
  ],
  [/\bphpunit\b/, 'phpunit --log-junit report.xml'],
  [/\bctest\b/, 'ctest --output-junit report.xml'],
  [/\bdotnet test\b/, 'dotnet test --logger trx']
]
const TEST_NAME = /(?<![a-z])(tests?|testing|specs?|e2e|unit|integration)(?![a-z])|unittest/i
const TEST_COMMAND =
  /\b(npm|pnpm|yarn|bun|deno|make|just|mix|rake|swift|bazel|flutter|dart|sbt|cabal|stack|zig|lein|meson|task|composer)\b.* (test|check)\b/

const PUBLISHING_COMMANDS = [
  /\b(npm|pnpm|yarn|bun|lerna|changeset|cargo|poetry|uv|hatch|flit|vsce|ovsx|jsr|deno|gradlew?)\b.* publish/,
  /\b(docker|podman|helm|gem|nuget|git|oras) push\b|\bbuildx\b.* --push\b|\btwine upload\b/,
  /\bgh release (create|upload|edit)\b|\b(semantic-release|release-it)\b|\bgoreleaser release\b/,
  /\b(kubectl|terraform|tofu) apply\b|\bhelm (upgrade|install)\b|\bpulumi up\b|\baws s3 (sync|cp)\b|\bvercel\b.* --prod/,
  /\bgh workflow run \S*(deploy|publish|release)|\bcurl\b.*(deploy|build)[_-]?hook/i,
  /[\s/:-](deploy|publish)(\.\w+)?(\s|$)|\b(run|make|just|yarn|pnpm) release\b/
]
const PUBLISHING_ACTION =
  /deploy|publish(?!-(unit-)?test)|release|gh-pages|changesets\/action|wrangler|git-auto-commit/i
/** An action that only fetches a release or a tool that deploys, or that drafts a release's notes. */
const FETCHING_ACTION = /install|download|setup|fetch|(get|latest)-release|release-drafter/i
/** To publish coverage or test results is only to report. */
const PUBLISHING_NAME =
  /^\W*(deploy|publish(?!.*(coverage|results?|reports?|artifacts?)\W*$)|release(?! (build|mode|notes)))\b/i
const REPORTING_ACTION = /artifact|cov|report|result|junit|sarif|comment|annotat/i
const DRY_RUN = /--dry-run|--snapshot|ToMavenLocal\b|\bdotnet publish\b/

/** Actions that fail, or do nothing, when the event has no pull request. */
const PULL_ONLY = [
  /^(actions\/(labeler|dependency-review-action)|dependabot\/fetch-metadata|danger\/|reviewdog\/action-(?!setup))/,
  /^[^/]+\/[^@]*(semantic-pull-request|pr-title|size-limit-action|compressed-size-action|changelog-enforcer)/,
  /^[^/]+\/[^@]*(required-labels|comment-pull-request|get-pr-commits)/
]
/** Commands that build or analyse the code. A tool that checks commit messages is not among them. */
const CHECK_COMMAND =
  /(?<![\w-])(build|compile|lint|typecheck|tsc|eslint|prettier|ruff|mypy|clippy|rubocop|pre-commit|c?make|cargo|bazel|gradlew?|mvnw?|sbt|dotnet)(?![\w:/-]*(commit|title|change))\b/

export function reportAdvice(text: string): string | undefined {
  return RUNNERS.find(([pattern]) => pattern.test(text))?.[1]
}

const runsTests = (script: string): boolean => reportAdvice(script) !== undefined || TEST_COMMAND.test(script)

/** Whether a step's script, whatever the step is called, tests, builds or analyses the code. */
export function examinesCode({run = ''}: Step): boolean {
  const commands = run.replace(/^\s*(#|echo\b).*/gm, '')
  return runsTests(commands) || CHECK_COMMAND.test(commands)
}

export function isTestStep({run = '', name = '', uses = '', with: inputs}: Step): boolean {
  // An action of the repository's own is as good as a script, and some others are handed one.
  const isScript = run !== '' || (uses.startsWith('./') && !/setup|install|upload|report/i.test(`${name} ${uses}`))
  return runsTests(run || (inputs.run ?? '')) || (isScript && TEST_NAME.test(`${name} ${uses}`))
}

export function isTestJob({key, name, job}: TracedJob): boolean {
  return TEST_NAME.test(`${key} ${name}`) || job.steps.some(isTestStep)
}

export function needsPull({uses = '', with: inputs}: Step): boolean {
  // Without a pull request, golangci-lint cannot tell which issues are new, and fails for the old ones.
  if (inputs['only-new-issues'] === 'true') return true
  // Whatever wraps reviewdog takes its option.
  if (inputs.reporter?.startsWith('github-pr-')) return true
  const worksOnCommits = inputs['base-ref'] !== undefined || /^(github-check|local)$/.test(inputs.reporter ?? '')
  return !worksOnCommits && PULL_ONLY.some(action => action.test(uses))
}

export const usesAction = (step: Step, action: string): boolean => step.uses?.split('@')[0]?.toLowerCase() === action

export const isPublishingCommand = (line: string): boolean =>
  !DRY_RUN.test(line) && PUBLISHING_COMMANDS.some(command => command.test(line))

/** Whether a step may publish or deploy under this event. Switches such as `push:` and `dry-run:` are evaluated. */
export function publishes(traced: TracedStep, eventKind: EventKind): boolean {
  if (traced.runs(eventKind) === false) return false
  const {step} = traced
  const filled = (template: string): string => fill(template, traced.contexts(eventKind))
  const switches = (name: RegExp): string[] =>
    Object.entries({...step.env, ...step.with}).flatMap(([key, value]) => (name.test(key) ? [filled(value)] : []))
  if (switches(/dry.?run/i).includes('true')) return false
  const pushes = switches(/^(push|publish|deploy)$/i)
  if (pushes.length > 0) return pushes.some(value => !['false', '', 'never'].includes(value))
  const action = step.uses?.split('@')[0]
  if (action) {
    const isNamedSo =
      PUBLISHING_ACTION.test(action) || (PUBLISHING_NAME.test(step.name ?? '') && !REPORTING_ACTION.test(action))
    return isNamedSo && !FETCHING_ACTION.test(action) && !DRY_RUN.test(switches(/^args$/).join())
  }
  const script = filled(step.run ?? '').replaceAll('\\\n', ' ')
  const lines = script.split('\n').filter(line => !/^\s*(#|echo\b)/.test(line))
  if (lines.some(isPublishingCommand)) return true
  return PUBLISHING_NAME.test(step.name ?? '') && !DRY_RUN.test(script)
}

const secretsOnly = z.object({deployment: z.literal(false)})

/** With `deployment: false`, an environment only holds secrets. */
export const isDeployment = ({environment}: Job): boolean =>
  environment !== undefined && !secretsOnly.safeParse(environment).success

export function jobPublishes(traced: TracedJob, eventKind: EventKind): boolean {
  if (traced.runs(eventKind) === false) return false
  const {key, name, job, steps} = traced
  const names = /^\W*(check|test|verify)\b/i.test(name) ? [] : [key, name]
  const isNamed = names.some(text => PUBLISHING_NAME.test(text)) || PUBLISHING_ACTION.test(job.uses ?? '')
  return isNamed || isDeployment(job) || steps.some(step => publishes(step, eventKind))
}
