import {TrainError} from '../errors.js'
import type {Ports} from '../ports.js'
import {advance, plan, tidy} from './advance.js'
import {publish, redraw} from './board.js'
import {Look} from './look.js'
import {rehearsal} from './rehearsal.js'
import {payOwed, settle} from './settle.js'
import {idleOutcome, Tick, type Outcome, type StepOptions} from './tick.js'

/** Admits entries, builds their prefixes, and starts the runs that are needed. It begins a tick. */
export async function buildTrain(realPorts: Ports, {dryRun}: StepOptions): Promise<Outcome> {
  const ports = dryRun ? rehearsal(realPorts) : realPorts
  const {host, store, changes} = ports
  const durable = await store.peek()
  const isIdle = (durable?.idle ?? true) && !(await changes.anyAsked(durable))
  const opened = isIdle ? undefined : await store.open().catch((error: unknown) => asProblems(error))
  const baseCommit = await host.baseTip()
  const problems = [
    ...(await host.check(baseCommit, opened instanceof TrainError ? undefined : opened?.state)),
    ...(opened instanceof TrainError ? opened.problems : [])
  ]
  if (problems.length > 0) throw new TrainError(problems)
  if (!opened || opened instanceof TrainError) return idleOutcome()

  const {state} = opened
  state.durable.idle = false
  state.durable.tick = {...state.durable.tick, ready: false, progress: false, events: 0}
  delete state.notes.unfinished
  const tick = await Tick.at(ports, opened, baseCommit, dryRun)
  await store.claim()
  await settle(tick)
  await tick.followBase()
  await payOwed(tick)
  await changes.intake(tick)
  const look = await Look.take(tick)
  const planned = await look.enforce()
  await advance(tick, planned, await plan(tick, planned))
  const picture = await look.picture()
  await tidy(tick, picture)
  redraw(tick, picture)
  if (picture.waiting.some(({reason}) => reason.code === 'unchecked')) tick.progressed()
  await publish(tick)
  await tick.save()
  return tick.outcome({landable: picture.landable.length > 0})
}

/** Damaged state is reported together with the other problems of the setup. */
function asProblems(error: unknown): TrainError {
  if (error instanceof TrainError && error.problems.every(({code}) => code.startsWith('state-'))) return error
  throw error
}
