/** Gathers what the planner needs to know, and asks it which runs to start and to cancel. */
import {historyOf} from '../../state/history.js'
import {schedule, type Schedule} from '../../train/planning/schedule.js'
import {gatesSeenSerial} from '../../train/planning/serial-gates.js'
import {withPreviews} from '../prefixes/previews.js'
import type {QueueState} from '../queue/queue.js'
import type {Tick} from '../tick.js'

/** The gates that can run only one prefix at a time, by their workflows or by how their runs have ended. */
export async function findSerialGates(tick: Tick): Promise<Set<string>> {
  const {state, policy, nowMs} = tick
  const seen = gatesSeenSerial(state.attempts, nowMs).filter(name => policy.gates.some(gate => gate.name === name))
  return new Set([...(await tick.ports.gates.serialGates(tick)), ...seen])
}

export async function planRuns(tick: Tick, queueState: QueueState): Promise<Schedule> {
  const {state, policy, nowMs} = tick
  const {prefixes, verdicts, odds} = queueState
  const serialGates = await findSerialGates(tick)
  const runs = schedule(prefixes, historyOf(state, nowMs), policy, {
    verdicts,
    odds,
    serialGates,
    gateBase: state.checkpoint.gateBase || queueState.ridersNeedBase
  })
  return withPreviews(tick, runs, queueState, serialGates)
}
