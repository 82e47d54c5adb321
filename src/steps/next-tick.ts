/** Ends a tick: asks for the next one if it is needed, and lets it in. */
import type {TickReason} from '../state/schema.js'
import type {State} from '../state/state.js'
import {isPending} from '../train/attempts.js'
import type {QueueState} from './queue/queue.js'
import type {Tick} from './tick.js'

/** For this long after a request, the host may simply be late in showing its head. */
const HOST_LAG_MS = 3 * 60_000

/** Asks for another tick if that could admit a request which this reading could not. */
export function noteUncheckedRequests(tick: Tick, {line, waiting}: QueueState): void {
  const hasUnchecked = waiting.some(({entry, reason: {code}}) => {
    const isNew = tick.nowMs - entry.request.atMs < HOST_LAG_MS
    const isLagging = isNew && (code === 'head-undated' || code === 'head-missing')
    // With nobody in the line, all that were ahead of the backlog are now known to wait, and so make room.
    return code === 'unchecked' || isLagging || (code === 'backlog' && line.length === 0)
  })
  if (hasUnchecked && !tick.ports.host.throttle()) tick.needAnotherTick('requests-unchecked')
}

function isIdle({entries, attempts, outbox, board, checkpoint}: State): boolean {
  const {landing, pendingMerges, pendingDispatches, freeze, gateBase, tick} = checkpoint
  const hasRuns = attempts.some(attempt => isPending(attempt) || attempt.owesCancel || attempt.ref)
  const isEmpty = [entries, outbox, pendingMerges, pendingDispatches, tick.reasons].every(list => list.length === 0)
  return isEmpty && !hasRuns && !board.hold && !landing && !freeze && !gateBase && !tick.retryOwed
}

/** What the steps have noted, and what the next `verdict` would wait for if it is one that waits. */
export function reasonsForNextTick(tick: Tick): TickReason[] {
  const {checkpoint, attempts, board} = tick.state
  const reasons = new Set(checkpoint.tick.reasons)
  if (checkpoint.tick.waits) {
    if (attempts.some(isPending)) reasons.add('runs-pending')
    if (board.hold?.code === 'rate-limit') reasons.add('quota-low')
    if (tick.holdEndsAtMs() !== undefined) reasons.add('hold-ending')
  }
  return [...reasons]
}

/** Dispatches a tick if there is a reason, and releases the train. Returns whether it has dispatched one. */
export async function handOver(tick: Tick, reasons: readonly TickReason[]): Promise<boolean> {
  const {host, store} = tick.ports
  let nextTick = false
  // Asked for before the release: if this tick dies in between, the next one finds its run ended and takes over.
  if (reasons.length > 0)
    await tick.bestEffort('dispatch the next tick', async () => (nextTick = await host.requestTick(reasons)))
  tick.state.checkpoint.idle = isIdle(tick.state)
  await store.release(tick.state)
  return nextTick
}
