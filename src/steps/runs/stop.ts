/** Ends a run that the train no longer waits for. The host is asked to cancel it with the next schedule. */
import {chargeMinutes} from '../../state/history.js'
import type {Attempt} from '../../train/model.js'
import {isFailing} from '../../train/planning/early-reds.js'
import type {Tick} from '../tick.js'
import {aboutRun, minutesSoFar, recordResult} from './collect.js'

/** A run in which a job has failed is red. Any other says nothing. */
export function stopRun(tick: Tick, attempt: Attempt): void {
  attempt.owesCancel = true
  chargeMinutes(tick.state, attempt, minutesSoFar(attempt, tick.nowMs), tick.nowMs)
  if (isFailing(attempt)) {
    const {cases, failedJobs, flaky} = attempt
    recordResult(tick, attempt, {state: 'red', cases, failedJobs, flaky}, tick.nowMs)
  } else {
    attempt.state = 'dropped'
    tick.emit({type: 'cancelled', ...aboutRun(attempt)})
  }
}
