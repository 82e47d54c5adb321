/** Removes the prefix branches, and forgets the attempts, that nothing needs any more. */
import {forgetAttempts} from '../../state/history.js'
import {isFailure, isPending} from '../../train/attempts.js'
import type {Attempt} from '../../train/model.js'
import type {QueueState} from '../queue/queue.js'
import type {Tick} from '../tick.js'

/** A branch is kept until its run is cancelled, since deleting it cancels nothing. */
export async function pruneRefs(tick: Tick, queueState: QueueState): Promise<void> {
  const {attempts} = tick.state
  const keys = new Set([...queueState.verdicts, ...queueState.previews].map(({key}) => key))
  const mayBeRerun = (attempt: Attempt): boolean =>
    isFailure(attempt) &&
    keys.has(attempt.key) &&
    attempts.findLast(({key}) => key === attempt.key) === attempt &&
    tick.state.entries.length > 0
  const keep = attempts.filter(attempt => isPending(attempt) || attempt.owesCancel || mayBeRerun(attempt))
  for (const attempt of attempts) if (!keep.includes(attempt)) attempt.ref = undefined
  await tick.bestEffort('remove the prefix branches', () => tick.ports.gates.prune(keep, tick))
  forgetAttempts(tick.state, queueState.prefixes)
  tick.state.lostRuns = Object.fromEntries(Object.entries(tick.state.lostRuns).filter(([key]) => keys.has(key)))
}
