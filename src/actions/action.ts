/** What the three actions share: opening the session, running the step, and reporting its outcome. */
import {messageOf, TrainError} from '../errors.js'
import {loadReplies, saveReplies} from '../github/api/shared-replies.js'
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
import {failure, Trains, type TrainResult, type Work} from './trains.js'

/** The format of the `result` output. Fields are only ever added. */
const RESULT_VERSION = 1

export interface Action {
  name: string
  /** No step follows it in a tick. */
  isLast?: boolean
  /** Reads the action's own inputs, and returns its work. */
  prepare(inputs: Inputs): Work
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

/** Checks the job's age before each request, and by a timer while git is at work. Returns a function that ends the timer. */
function watch(limit: JobLimit, {api, log}: Session, runner: Runner): (() => void) | undefined {
  api.beforeRequest = () => limit.check()
  return runner.repeat?.(() => limit.check().catch((error: unknown) => log.warn(messageOf(error))))
}

/** Returns the result of each train that was run, and the base that the outputs describe. */
async function runTrains(
  action: Action,
  runner: Runner,
  inputs: Inputs,
  dryRun: boolean
): Promise<{results: TrainResult[]; base: string}> {
  let session: Session | undefined
  let stopWatching: (() => void) | undefined
  try {
    const work = action.prepare(inputs)
    session = await openSession(runner, inputs, work.manual)
    await loadReplies(session)
    const limit = new JobLimit(session, createGitHubPorts(session).host)
    if (!dryRun) stopWatching = watch(limit, session, runner)
    const trains = new Trains(session, work, {dryRun, limit}, runner)
    const results = await (inputs.text('base') ? trains.runOne() : trains.runAll())
    await saveReplies(session)
    return {results, base: session.base}
  } catch (error) {
    const result = failure(session, error, runner)
    if (session && !dryRun) result.outcome.nextTick = await tickAfterFailure(session, result.outcome.problems)
    return {results: [result], base: result.base}
  } finally {
    stopWatching?.()
  }
}

function outputsOf(action: Action, {status, outcome}: TrainResult, dryRun: boolean): {result: object; status: string} {
  const {tickEvents: events, board, problems} = outcome
  const result = {version: RESULT_VERSION, step: action.name, status, dryRun, events, ...board, problems}
  return {result, status, ...action.outputs(outcome)}
}

/**
 * Runs an action: inputs in, outputs and a summary out. A red pull request is a result; only an error fails the step. A
 * failed step would keep the next from running, so with several trains it fails only once no other needs them.
 */
export async function perform(action: Action, runner: Runner): Promise<Performed> {
  const inputs = new Inputs(runner)
  const dryRun = inputs.flag('dry-run')
  const {results, base} = await runTrains(action, runner, inputs, dryRun)
  const own = results.find(each => each.base === base) ?? {base, status: 'idle', outcome: idleOutcome()}
  const summaries: string[] = []
  for (const {base: name, status, outcome} of results.length > 0 ? results : [own]) {
    const level = status === 'error' ? 'error' : status === 'busy' ? 'notice' : 'warning'
    const named = results.some(each => each !== own) ? name : undefined
    for (const {code, message, hint} of outcome.problems)
      runner.annotate(level, logLine(`[${code}] ${named ? `${named}: ` : ''}${message} ${hint}`))
    summaries.push(summary({...outcome, step: action.name, base: named, status, dryRun}))
  }
  const nextTick = results.some(({outcome}) => outcome.nextTick)
  const runsWanted = !dryRun && results.some(({outcome}) => outcome.runsWanted)
  const outputs = Object.entries({
    ...outputsOf(action, {...own, outcome: {...own.outcome, nextTick, runsWanted}}, dryRun),
    bases: Object.fromEntries(results.map(each => [each.base, outputsOf(action, each, dryRun)]))
  })
  // A train that shows its state is awake, even if its line is empty.
  const isNeeded = !action.isLast && results.some(({outcome}) => outcome.shown !== undefined)
  return {
    failed: results.some(({isFatal}) => isFatal) && !isNeeded,
    outputs: Object.fromEntries(
      outputs.map(([name, value]) => [name, typeof value === 'object' ? JSON.stringify(value) : String(value)])
    ),
    summary: summaries.join('\n')
  }
}
