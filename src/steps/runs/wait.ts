/** Waits for the runs under way, until there is something to decide or other work to do. */
import {isPending} from '../../train/attempts.js'
import {decidesNothing} from '../../train/planning/partial-results.js'
import type {Tick} from '../tick.js'
import type {VerdictOptions} from '../verdict.js'
import {collectResults} from './collect.js'
import {findSerialGates} from './plan.js'

/** `partial`: runs have passed, but no decision can follow before others end. */
type News = 'none' | 'partial' | 'decisive'

async function collectNews(tick: Tick): Promise<News> {
  const {state, policy} = tick
  const {reasons} = state.checkpoint.tick
  const pending = state.attempts.filter(isPending)
  if (!(await collectResults(tick))) return 'none'
  const ended = pending.filter(attempt => !isPending(attempt))
  const hasOnlyEnded = state.checkpoint.tick.reasons.every(each => each === 'run-ended' || reasons.includes(each))
  if (ended.length === 0 || !hasOnlyEnded) return 'decisive'
  const serialGates = await findSerialGates(tick)
  return ended.every(attempt => decidesNothing(attempt, state.attempts, policy, serialGates)) ? 'partial' : 'decisive'
}

/** Notes that another tick has work to do, if one has. */
async function findOtherWork(tick: Tick, isFirstLook: boolean): Promise<boolean> {
  const {changes, host} = tick.ports
  const isAsked = await changes.pollActivity(tick)
  // While no run may start, a tick for every push to the base would only use up what is left of the quota.
  const hasMoved = !isAsked && !isFirstLook && !host.throttle() && (await host.baseTip()) !== tick.baseCommit
  if (isAsked || hasMoved) tick.needAnotherTick(isAsked ? 'new-activity' : 'base-moved')
  return isAsked || hasMoved
}

const alone = (sleep: () => Promise<void>): Promise<boolean> => sleep().then(() => true)

/** Polls until a run ends or begins to wait, or a job's result matters. Returns whether there is news for this step to act on. */
export async function waitForResults(
  tick: Tick,
  waitMs: number,
  {waitLeftMs, pause = alone}: Pick<VerdictOptions, 'waitLeftMs' | 'pause'>
): Promise<boolean> {
  const {gates, host} = tick.ports
  const {state} = tick
  let deadlineMs = tick.nowMs + waitMs
  const {ready, reasons} = state.checkpoint.tick
  let hasNews = false
  for (let round = 0; ; round++) {
    const news = await collectNews(tick)
    if (news === 'decisive') return true
    hasNews ||= news === 'partial'
    if (waitLeftMs && tick.nowMs < deadlineMs) deadlineMs = Math.min(deadlineMs, (await waitLeftMs()) + tick.nowMs)
    const holdEndsAtMs = tick.holdEndsAtMs()
    const isHoldOver = holdEndsAtMs !== undefined && tick.nowMs >= holdEndsAtMs
    if (isHoldOver) tick.needAnotherTick('hold-ending')
    const isWorthWaiting =
      state.board.hold?.code === 'rate-limit'
        ? host.throttle() !== undefined
        : holdEndsAtMs !== undefined || state.attempts.some(isPending)
    // A step that has waited leaves partial news to the tick that follows it.
    if (ready || reasons.length > 0 || isHoldOver || tick.nowMs >= deadlineMs || !isWorthWaiting)
      return hasNews && round === 0
    if (await findOtherWork(tick, round === 0)) return false
    if (!(await pause(() => gates.pause(Math.max(0, deadlineMs - tick.nowMs))))) return hasNews && round === 0
  }
}
