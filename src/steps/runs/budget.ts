/** Applies the policy's caps on runner minutes, and the host's own limits. */
import {dayOf} from '../../state/history.js'
import {isPending} from '../../train/attempts.js'
import type {Reason} from '../../train/model.js'
import {FOR_EVER, type Tick} from '../tick.js'
import {minutesSoFar} from './collect.js'

/** Why no run may start now. */
export function throttleReason(tick: Tick): Reason | undefined {
  const {state, policy, nowMs} = tick
  const running = state.attempts.filter(isPending).reduce((sum, attempt) => sum + minutesSoFar(attempt, nowMs), 0)
  const cap = policy.budget.dayMinutes
  const isSpent = cap !== undefined && (state.minutes[dayOf(nowMs)] ?? 0) + running >= cap
  return isSpent ? {code: 'day-budget', detail: String(cap)} : tick.ports.host.throttle()
}

/** Holds an entry that has used up its runner minutes, until a writer asks for it again. */
export function holdIfOverBudget(tick: Tick, id: string | undefined): void {
  const cap = tick.policy.budget.entryMinutes
  const tracked = tick.tracked(id ?? '')
  if (cap === undefined || !tracked || tracked.minutes < cap || tick.isHeld(tracked.id)) return
  tick.hold(tracked.id, {code: 'entry-budget', detail: String(cap)}, FOR_EVER)
}
