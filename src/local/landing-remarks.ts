/** Remarks on the greens that a branch has landed on. */
import {plainQuote} from '../messages/events.js'
import {NOTICES} from '../messages/local.js'
import {describeFall} from '../messages/reports.js'
import type {Context} from '../ports.js'
import type {Landed} from '../state/schema.js'
import {isGreen} from '../train/attempts.js'
import type {Entry, Prefix} from '../train/model.js'
import type {Warnings} from './warnings.js'

/** A green from before the request may be from another environment. */
export function remarkOnReuse({entries, keys}: Prefix, {state}: Context, warnings: Warnings): void {
  const {id, request} = entries.at(-1) as Entry
  for (const [gate, key] of Object.entries(keys)) {
    const green = state.attempts.findLast(attempt => attempt.key === key && isGreen(attempt))
    if (green && green.requestedAtMs < request.atMs)
      warnings.add({code: 'green-reused', id, message: NOTICES.reused(id, gate, green.requestedAtMs)})
  }
}

/** The log has said it with the landing. */
export function noteFewerTests({id, fewerTests}: Landed, warnings: Warnings): void {
  if (fewerTests)
    warnings.note({code: 'fewer-tests', id, message: `${id} has landed. ${describeFall(fewerTests, plainQuote)}`})
}
