/** Runs a local train to its end, with the same three steps as on GitHub. */
import {TrainError} from '../errors.js'
import {NOTICES} from '../messages/local.js'
import {buildTrain} from '../steps/build-train.js'
import {land} from '../steps/land.js'
import {verdict} from '../steps/verdict.js'
import {isPending} from '../train/attempts.js'
import {deleteMerged} from './delete-merged.js'
import type {RunNote} from './gates.js'
import {landingsOf} from './journal.js'
import {openLocalTrain, type LocalOptions, type LocalTrain} from './ports.js'
import {HEADS} from './repository.js'
import {previewOf, resultOf, type Facts, type RunResult} from './result.js'

/** How long `verdict` waits for a gate. The value hardly matters, since another tick follows and waits again. */
const WAIT_MS = 3_600_000

export interface RunOptions extends LocalOptions {
  deleteMerged?: boolean
  /** Called once the lock is held. `runs` lists the gate runs so far. */
  onStart?: (base: string, runs: () => RunNote[]) => void
}

function factsOf({ports, journal, notRun}: LocalTrain): Facts {
  return {journal, notRun, state: ports.store.read(), notes: ports.gates.notes, halt: ports.lander.permanentRefusal}
}

async function tickToTheEnd({ports}: LocalTrain, signal: AbortSignal): Promise<void> {
  for (let goesOn = true; goesOn;) {
    for (const step of [buildTrain, verdict, land]) {
      signal.throwIfAborted()
      // Only a gate is waited for. A hold is left to whoever ran the command.
      const waitMs = ports.store.read().attempts.some(isPending) ? WAIT_MS : 0
      const {nextTick, problems} = await step(ports, {dryRun: false, waitMs})
      // The other problems that a step survives show in the result.
      for (const {code, message} of problems) if (code === 'effect-failed') ports.log.warn(message)
      goesOn = nextTick
    }
  }
}

/** An earlier run without `--push` may have landed these branches. */
async function pushEarlierLandings({pushRemote, ports}: LocalTrain): Promise<void> {
  const failure = await pushRemote?.push(await ports.host.baseTip())
  if (failure === undefined) return
  const message = `The branches have landed here, but ${failure}.`
  throw new TrainError({code: 'push-failed', message, hint: 'Remove the cause, then run again.'})
}

async function warnOfContainedBranches({repository, journal, base, ports}: LocalTrain): Promise<void> {
  const tips = journal.requests.map(({head}) => head)
  const missing = await ports.repo.fetch(tips)
  const graph = await ports.repo.graph(
    await ports.host.baseTip(),
    tips.filter(tip => !missing.includes(tip))
  )
  const known = [...journal.requests, ...journal.ejected, ...ports.store.read().landed]
  const contained = [...(await repository.branches())].filter(
    ([name, {ref, head}]) =>
      ref.startsWith(HEADS) && name !== base && graph.has(head) && !known.some(other => other.head === head)
  )
  if (contained.length > 0) ports.log.warn(NOTICES.carried(contained.map(([name]) => name)))
}

async function drive(train: LocalTrain, options: RunOptions): Promise<RunResult> {
  const {ports, journal} = train
  try {
    await tickToTheEnd(train, options.signal)
  } catch (error) {
    // Ctrl-C also reaches the git commands that are under way, so it can surface as any error.
    if (!options.signal.aborted) throw error
    await ports.gates.close()
    await ports.lander.recover()
    return resultOf({...factsOf(train), halt: 'interrupted'})
  }
  await ports.gates.close()
  const result = resultOf(factsOf(train))
  journal.isFinished = true
  await ports.changes.save()
  if (result.landed.length > 0 && !ports.lander.permanentRefusal) await pushEarlierLandings(train)
  if (!options.deleteMerged) return result
  const landings = landingsOf(factsOf(train))
  const landed = journal.requests
    .filter(({id}) => result.landed.includes(id))
    .map(request => landings.findLast(({id, head}) => id === request.id && head === request.head) ?? request)
  return {...result, ...(await deleteMerged(landed, train))}
}

/** Runs the three steps on the local ports until `land` asks for no further tick. */
export async function runLocalTrain(options: RunOptions): Promise<RunResult> {
  const train = await openLocalTrain(options)
  try {
    await warnOfContainedBranches(train)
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
