/** Keeps the entries waiting that someone else is about to put right: by meeting a rule, or by rebasing. */
import {backOffMs} from '../../train/attempts.js'
import type {Exclusion, Reason} from '../../train/model.js'
import type {Tick} from '../tick.js'

const HOUR_MS = 3_600_000
/** A bot rebases within minutes of a push to the base, or on a schedule of a few hours. */
const REBASE_WAIT_MS = 6 * HOUR_MS
/** Each new try can cost a run, so after about a day of hourly ones they are daily. */
const HOURLY_TRIES_MAX = 24

/** The host has refused the merge for a rule that a person can meet. That never ejects. */
export function holdForRule(tick: Tick, id: string, reason: Reason): void {
  const tracked = tick.tracked(id)
  if (!tracked) return
  const refusals = tracked.ruleRefusals ?? 0
  tracked.ruleRefusals = refusals + 1
  tick.hold(id, reason, tick.nowMs + (refusals < HOURLY_TRIES_MAX ? backOffMs(refusals) : 24 * HOUR_MS))
}

/** Of the entries that cannot be built on the base, sets those apart whose bot still has time to rebase them. */
export function awaitRebases(
  tick: Tick,
  exclusions: readonly Exclusion[]
): {unbuildable: Exclusion[]; rebasing: Exclusion[]} {
  const hasTime = ({entry, reason}: Exclusion): boolean =>
    reason.code === 'conflict' &&
    !!reason.files?.length &&
    entry.rebasedBy !== undefined &&
    tick.nowMs - (tick.tracked(entry.id)?.conflictedAtMs ?? tick.nowMs) < REBASE_WAIT_MS
  return {
    unbuildable: exclusions.filter(each => !hasTime(each)),
    rebasing: exclusions
      .filter(hasTime)
      .map(({entry, reason: {files}}) => ({entry, reason: {code: 'rebase-waiting', detail: entry.rebasedBy, files}}))
  }
}

/** Starts the bot's time, once for each head. */
export function noteConflicts(tick: Tick, waiting: readonly Exclusion[]): void {
  for (const {entry, reason} of waiting) {
    const tracked = tick.tracked(entry.id)
    if (tracked && reason.code === 'rebase-waiting') tracked.conflictedAtMs ??= tick.nowMs
  }
}
