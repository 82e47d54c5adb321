/** Keeps track of merges that the host makes in the background. train/landing/background-merge.ts decides. */
import {nameOf} from '../../messages/text.js'
import type {LandingEntry, PendingMerge} from '../../state/schema.js'
import {mergeToWaitFor, nextMergeStep, stepAfterUnknownOutcome} from '../../train/landing/background-merge.js'
import type {Entry} from '../../train/model.js'
import type {Tick} from '../tick.js'
import {findLanding, isAsTested, recordLanding} from './record.js'
import {followersIn, trackSpan} from './spans.js'

/** Remembers an intended landing that has not happened, if the host may still carry it out. */
export async function watchIfInBackground(tick: Tick, entry: LandingEntry, base: string): Promise<void> {
  const {checkpoint} = tick.state
  if (!(await tick.ports.stacks?.mergesLate(entry))) return
  const others = checkpoint.pendingMerges.filter(({id}) => id !== entry.id)
  const followers = followersIn(checkpoint.landing?.entries ?? [])
  checkpoint.pendingMerges = [...others, {...entry, base, requestedAtMs: tick.nowMs, followers}]
}

export async function checkPendingMerge(tick: Tick, pending: PendingMerge): Promise<void> {
  const {checkpoint} = tick.state
  const commit = await findLanding(tick, pending, pending.base)
  const asTested = commit && (await isAsTested(tick, pending, commit, pending.base))
  const step = nextMergeStep(pending, commit ? (asTested ? 'as-tested' : 'untested') : 'not-merged', tick.nowMs)
  if (step === 'record') trackSpan(checkpoint, pending.id, pending.followers)
  if (step === 'forget') checkpoint.pendingMerges = checkpoint.pendingMerges.filter(other => other !== pending)
  else if (step !== 'wait' && commit) await recordLanding(tick, pending, commit, step === 'record')
}

/** Holds the entry if another's merge may still come. Returns whether it did. */
export function holdBehindPendingMerge(tick: Tick, entry: Entry): boolean {
  const other = mergeToWaitFor(tick.state.checkpoint.pendingMerges, entry.id, tick.nowMs)
  if (!other) return false
  const detail = `GitHub may still be merging ${nameOf(other.id)}.`
  tick.hold(entry.id, {code: 'merge-delayed', detail}, other.untilMs)
  return true
}

/** The host did not say whether the entry landed. The intent stays saved, so the next step looks for the result. */
export async function handleUnknownOutcome(tick: Tick, entry: LandingEntry): Promise<void> {
  const tracked = tick.tracked(entry.id)
  if (!tracked) return
  tracked.unknownOutcomes = (tracked.unknownOutcomes ?? 0) + 1
  const step = stepAfterUnknownOutcome(tracked.unknownOutcomes, (await tick.ports.stacks?.mergesLate(entry)) ?? false)
  if (step === 'retry-now') tick.needAnotherTick('landing-unconfirmed')
  if (step === 'hold') tick.hold(entry.id, {code: 'merge-delayed', detail: 'GitHub does not finish the merge.'})
}
