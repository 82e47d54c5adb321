/** Holds an entry whose gate cannot give a result for a reason that lies in the setup, and reports that as an error. */
import {plainQuote} from '../../messages/events.js'
import {explain} from '../../messages/reasons.js'
import {parseEntryRef, type Attempt, type Reason} from '../../train/model.js'
import type {Tick} from '../tick.js'

/**
 * The attempt then counts against nobody. A control could pass where the entry's run cannot, so blame would eject an
 * innocent entry. Returns false for a control or a run of the base alone, which have no entry to hold.
 */
export function holdForSetup(tick: Tick, {members, isControl}: Attempt, reason: Reason): boolean {
  const {why: message, next: hint} = explain(reason, plainQuote)
  if (!tick.problems.some(problem => problem.message === message))
    tick.problems.push({code: reason.code, message, hint})
  const ids = members.map(member => parseEntryRef(member).id)
  const last = ids.at(-1)
  if (last === undefined || isControl) return false
  if (!ids.some(id => tick.isHeld(id))) tick.hold(last, reason)
  return true
}

/** The reason for such a hold, if an attempt that has just ended calls for one. */
export function setupReasonOf({hints = [], revertOf}: Attempt): Reason | undefined {
  for (const {code, detail} of revertOf === undefined ? hints : [])
    if (code === 'check-skipped' || code === 'ci-silent') return {code, detail}
  return undefined
}
