/** Holds two entries that fail the same test while no run without them executes it, and lets them go again. */
import {isDecided} from '../../train/blame/undecided-tests.js'
import type {UndecidedTest} from '../../train/model.js'
import type {Tick} from '../tick.js'

/** They are judged again after this long, since a push to the base may have mended the test with no run by the train. */
const HOLD_MS = 55 * 60_000

export function holdUndecided(tick: Tick, id: string, {test, other}: UndecidedTest): void {
  const untilMs = tick.nowMs + HOLD_MS
  tick.hold(id, {code: 'test-undecided', detail: test, ids: [other]}, untilMs)
  if (!tick.isHeld(other)) tick.hold(other, {code: 'test-undecided', detail: test, ids: [id]}, untilMs)
}

/** Ends the hold once a run has passed the test, or the other entry has gone. */
export function liftDecidedHolds(tick: Tick): void {
  for (const entry of tick.state.entries) {
    const {code, detail = '', ids = []} = entry.hold?.reason ?? {}
    if (code !== 'test-undecided') continue
    if (isDecided(detail, tick.state.attempts) || !ids.every(id => tick.tracked(id))) entry.hold = undefined
  }
}
