/** Runs a local train to its end, with the same three steps as on GitHub. */
import {TrainError} from '../errors.js'
import {describeEvent, plainQuote} from '../messages/events.js'
import {branchName} from '../messages/text.js'
import {buildTrain} from '../steps/build-train.js'
import {land} from '../steps/land.js'
import {verdict} from '../steps/verdict.js'
import {isPending} from '../train/attempts.js'
import {warnAboutBranches} from './branch-warnings.js'
import {deleteMerged} from './delete-merged.js'
import {asDiskError} from './disk.js'
import {describeFailure} from './failure.js'
import type {RunNote} from './gates.js'
import {landingsOf, type Request} from './journal.js'
import {warnAboutPackages} from './package-warnings.js'
import {openLocalTrain, type LocalOptions, type LocalTrain} from './ports.js'
import {previewOf, resultOf, type Facts, type RunResult} from './result.js'

/** How long `verdict` waits for a gate. The value hardly matters, since another tick follows and waits again. */
const WAIT_MS = 3_600_000

export interface RunOptions extends LocalOptions {
  deleteMerged?: boolean
  /** Called once the lock is held. `runs` lists the gate runs so far. */
  onStart?: (base: string, runs: () => RunNote[]) => void
}

function factsOf({ports, journal, notRun, warnings}: LocalTrain): Facts {
  const {store, gates, lander} = ports
  return {
    journal,
    notRun,
    state: store.read(),
    notes: gates.notes,
    warnings: warnings.all,
    halt: lander.permanentRefusal
  }
}

function factsAbout(request: Request, facts: Facts): Facts {
  const {journal, notes, warnings} = facts
  const askedAtMs = request.atMs ?? journal.askedAtMs
  return {
    ...facts,
    journal: {...journal, askedAtMs, requests: [request]},
    notes: notes.filter(({prefix, startedAtMs}) => prefix.at(-1) === request.id && startedAtMs >= askedAtMs),
    warnings: warnings?.filter(({id}) => id === undefined || id === request.id)
  }
}

/** The result as it stands, for every request or `only` one. */
export async function reportOn(
  train: LocalTrain,
  {only, halt}: {only?: Request; halt?: 'interrupted'}
): Promise<RunResult> {
  const facts = {...factsOf(train), ...(halt && {halt})}
  const result = resultOf(only ? factsAbout(only, facts) : facts)
  for (const held of result.held) {
    const attempt = facts.state.attempts.find(({run}) => run && run.url === held.log)
    if (!attempt) continue
    const baseCommit = await train.ports.host.baseTip()
    const context = {state: facts.state, baseCommit, policy: await train.ports.host.policyAt(baseCommit)}
    held.failure = await describeFailure({attempt, cases: attempt.cases}, context, train.failureSources)
  }
  return result
}

/** Returns whether `land` has asked for another tick. */
export async function tickOnce(
  {ports}: LocalTrain,
  {signal, onEvent}: Pick<RunOptions, 'signal' | 'onEvent'>
): Promise<boolean> {
  let goesOn = false
  for (const step of [buildTrain, verdict, land]) {
    signal.throwIfAborted()
    // Only a gate is waited for. A hold is left to whoever ran the command.
    const waitMs = ports.store.read().attempts.some(isPending) ? WAIT_MS : 0
    const {nextTick, problems, events} = await step(ports, {dryRun: false, waitMs})
    for (const event of events) onEvent?.({...event, message: describeEvent(event, plainQuote, branchName)})
    // The other problems that a step survives show in the result.
    for (const {code, message} of problems) if (code === 'effect-failed') ports.log.warn(message)
    goesOn = nextTick
  }
  return goesOn
}

/** An earlier run without `--push` may have landed these branches. */
export async function pushEarlierLandings({pushRemote, ports}: LocalTrain): Promise<void> {
  const failure = ports.lander.permanentRefusal ? undefined : await pushRemote?.push(await ports.host.baseTip())
  if (failure === undefined) return
  const message = `The branches have landed here, but ${failure}.`
  throw new TrainError({code: 'push-failed', message, hint: 'Remove the cause, then run again.'})
}

async function drive(train: LocalTrain, options: RunOptions): Promise<RunResult> {
  const {ports, journal} = train
  try {
    for (let goesOn = true; goesOn;) goesOn = await tickOnce(train, options)
  } catch (error) {
    // Ctrl-C also reaches the git commands that are under way, so it can surface as any error.
    if (!options.signal.aborted) throw error
    await ports.gates.close()
    await ports.lander.recover()
    return reportOn(train, {halt: 'interrupted'})
  }
  await ports.gates.close()
  const result = await reportOn(train, {})
  journal.isFinished = true
  await ports.changes.save()
  if (result.landed.length > 0) await pushEarlierLandings(train)
  if (!options.deleteMerged) return result
  const landings = landingsOf(factsOf(train))
  const landed = journal.requests
    .filter(({id}) => result.landed.includes(id))
    .map(request => landings.findLast(({id, head}) => id === request.id && head === request.head) ?? request)
  return {...result, ...(await deleteMerged(landed, train))}
}

async function run(options: RunOptions): Promise<RunResult> {
  const train = await openLocalTrain(options)
  try {
    const {journal} = train
    const known = [...journal.ejected, ...landingsOf(factsOf(train))]
    await warnAboutBranches(train, {changes: journal.requests, known}, train.warnings)
    await warnAboutPackages(train.ports, train.warnings)
    if (options.dryRun) {
      const quiet = {...train.ports, log: {...options.log, info: () => undefined}}
      const {board, events} = await buildTrain(quiet, {dryRun: true})
      return previewOf(factsOf(train), board, events)
    }
    options.onStart?.(train.base, () => train.ports.gates.notes)
    return await drive(train, options)
  } finally {
    await train.close()
  }
}

/** Runs the three steps on the local ports until `land` asks for no further tick. */
export async function runLocalTrain(options: RunOptions): Promise<RunResult> {
  try {
    return await run(options)
  } catch (error) {
    throw asDiskError(error)
  }
}
