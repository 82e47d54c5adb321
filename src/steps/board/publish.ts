/** Stores the board, and has the host show it. */
import type {Problem} from '../../errors.js'
import {BASE_ID, type GateVerdict, type IncompleteReason} from '../../train/model.js'
import type {QueueState} from '../queue/queue.js'
import {throttleReason} from '../runs/budget.js'
import type {Tick} from '../tick.js'
import {boardOf} from './board.js'

/** Reasons for an incomplete run that, on the base itself, point to a mistake in the setup and not to an outage. */
const SETUP_MISTAKES: IncompleteReason['code'][] = [
  'job-skipped',
  'job-missing',
  'record-missing',
  'record-empty',
  'test-missing'
]

function setupProblems(verdicts: readonly GateVerdict[]): Problem[] {
  return verdicts.flatMap(({prefix, gate, verdict}) => {
    const gap = prefix.id === BASE_ID && verdict.kind === 'broken' ? verdict.last.gap : undefined
    if (!gap || !SETUP_MISTAKES.includes(gap.code)) return []
    return {
      code: 'gate-never-green',
      message: `The gate "${gate}" is incomplete on the base itself (${gap.code}: ${gap.detail ?? ''}), so no entry is at fault.`,
      hint: 'Correct the workflow, or the gate\'s "jobs", "may-skip", "artifacts", "records" or "must-run".'
    }
  })
}

/** Replaces the board in the state, and reports a hold of the whole train. No decision to land depends on it. */
export function updateBoard(tick: Tick, queueState: QueueState): void {
  const {state, policy} = tick
  const before = state.board.hold?.code
  state.board = boardOf({state, policy, nowMs: tick.nowMs, throttle: throttleReason(tick)}, queueState)
  const {hold} = state.board
  if (hold && hold.code !== before) {
    const type = hold.code.startsWith('base-') ? 'base-red' : queueState.freeze ? 'frozen' : 'held'
    tick.emit({type, reason: hold, url: hold.url})
  }
  tick.problems.push(...setupProblems(queueState.verdicts))
}

export async function publish(tick: Tick): Promise<void> {
  const {state, events} = tick
  await tick.saveArrivals()
  await tick.bestEffort('show the train', async () => {
    const {delivered, rest} = await tick.ports.notifier.publish(
      {board: state.board, outbox: state.outbox, events},
      tick
    )
    state.outbox = state.outbox.filter(({id = ''}) => !delivered.includes(id))
    if (rest === 'next-tick') tick.needAnotherTick('notices-left')
    if (rest === 'later') tick.retryLater()
  })
}
