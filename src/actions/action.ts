/** What the three actions share: opening the session, running the step, and reporting its outcome. */
import {hasCode, messageOf, TrainError, type Problem} from '../errors.js'
import {JobLimit} from '../github/job-limit.js'
import {createGitHubPorts} from '../github/ports.js'
import type {ManualInput, Session} from '../github/session.js'
import {summary} from '../messages/summary.js'
import {logLine} from '../messages/text.js'
import type {TrainEvent} from '../state/schema.js'
import {idleOutcome, type Outcome} from '../steps/tick.js'
import {Inputs} from './inputs.js'
import {tickAfterFailure} from './recovery.js'
import type {Runner} from './runner.js'

/** The format of the `result` output. Fields are only ever added. */
const RESULT_VERSION = 1

export interface Action {
  name: string
  /** Reads the action's own inputs, and returns its work. */
  prepare(inputs: Inputs): {
    manual?: ManualInput
    run(session: Session, dryRun: boolean, limit: JobLimit): Promise<Outcome & {note?: string}>
  }
  outputs(outcome: Outcome): Record<string, string | number | boolean>
}

export interface Performed {
  failed: boolean
  outputs: Record<string, string>
  summary: string
}

export function idsOf(events: readonly TrainEvent[], type: TrainEvent['type']): string {
  return events.flatMap(event => (event.type === type ? [event.id] : [])).join(',')
}

export async function openSession(runner: Runner, inputs: Inputs, manual: ManualInput | undefined): Promise<Session> {
  const serverUrl = inputs.env('GITHUB_SERVER_URL')
  const repository = inputs.env('GITHUB_REPOSITORY')
  const id = Number(inputs.env('GITHUB_RUN_ID'))
  const address = {
    serverUrl,
    repository,
    apiUrl: inputs.env('GITHUB_API_URL'),
    graphqlUrl: runner.env.GITHUB_GRAPHQL_URL
  }
  const tempFolder = inputs.env('RUNNER_TEMP')
  const ref = inputs.env('GITHUB_REF')
  const run = {
    id,
    attempt: Number(runner.env.GITHUB_RUN_ATTEMPT ?? 1),
    workflow: /\/\.github\/workflows\/(.+?\.ya?ml)@/.exec(inputs.env('GITHUB_WORKFLOW_REF'))?.[1] ?? '',
    actor: inputs.env('GITHUB_ACTOR'),
    url: `${serverUrl}/${repository}/actions/runs/${id}`
  }
  const token = inputs.token()
  inputs.check()
  const connection = await runner.connect({...address, tempFolder, token})
  if (ref !== `refs/heads/${connection.defaultBranch}`) {
    const message = `The train runs only from the default branch, and this run is on ${ref}.`
    throw new TrainError({code: 'wrong-ref', message, hint: `Dispatch the workflow on ${connection.defaultBranch}.`})
  }
  const log = {
    info: (line: string) => runner.info(logLine(line)),
    warn: (line: string) => runner.annotate('warning', logLine(line))
  }
  const base = inputs.text('base').replace(/^refs\/heads\//, '') || connection.defaultBranch
  return {...connection, base, log, run, manual, webhookUrl: inputs.text('webhook-url') || undefined}
}

function problemsOf(error: unknown, runner: Runner): Problem[] {
  if (error instanceof TrainError) return error.problems
  for (const line of (error instanceof Error && error.stack?.split('\n')) || []) runner.info(logLine(line))
  return [
    {
      code: 'unexpected',
      message: messageOf(error),
      hint: 'This is a bug in merge-train. Please report it with this log.'
    }
  ]
}

/** Checks the job's age before each request, and by a timer while git is at work. Returns a function that ends the timer. */
function watch(limit: JobLimit, {api, log}: Session, runner: Runner): (() => void) | undefined {
  api.beforeRequest = () => limit.check()
  return runner.repeat?.(() => limit.check().catch((error: unknown) => log.warn(messageOf(error))))
}

/** Runs an action: inputs in, outputs and a summary out. A red pull request is a result; only an error fails the step. */
export async function perform(action: Action, runner: Runner): Promise<Performed> {
  const inputs = new Inputs(runner)
  const dryRun = inputs.flag('dry-run')
  let outcome: Outcome & {note?: string}
  let status: string
  let session: Session | undefined
  let stopWatching: (() => void) | undefined
  try {
    const work = action.prepare(inputs)
    session = await openSession(runner, inputs, work.manual)
    const limit = new JobLimit(session, createGitHubPorts(session).host)
    if (!dryRun) stopWatching = watch(limit, session, runner)
    outcome = await work.run(session, dryRun, limit)
    status = outcome.status
  } catch (error) {
    outcome = {...idleOutcome(), problems: problemsOf(error, runner)}
    status = hasCode(error, 'busy') ? 'busy' : 'error'
    if (session && !dryRun) outcome.nextTick = await tickAfterFailure(session, outcome.problems)
  } finally {
    stopWatching?.()
  }
  const {problems, tickEvents, events, shown, note} = outcome
  const level = status === 'error' ? 'error' : status === 'busy' ? 'notice' : 'warning'
  for (const {code, message, hint} of problems) runner.annotate(level, logLine(`[${code}] ${message} ${hint}`))
  const result = {
    version: RESULT_VERSION,
    step: action.name,
    status,
    dryRun,
    events: tickEvents,
    ...outcome.board,
    problems
  }
  const outputs = Object.entries({result: JSON.stringify(result), status, ...action.outputs(outcome)})
  return {
    failed: status === 'error',
    outputs: Object.fromEntries(outputs.map(([name, value]) => [name, String(value)])),
    summary: summary({step: action.name, status, dryRun, events, problems, shown, note})
  }
}
