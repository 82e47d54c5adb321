/** Finishes what an earlier step left open, whether it died or could not wait. */
import type {Tick} from '../tick.js'
import {checkPendingMerge, watchIfInBackground} from './async-merges.js'
import {advanceIntent, findLanding} from './record.js'
import {retract, retractOwed} from './retract.js'
import {firstSpanOf} from './spans.js'

/** Enters the intended landings that have happened, and ends the intent. */
async function recoverIntent(tick: Tick): Promise<void> {
  const {checkpoint} = tick.state
  for (let entry; checkpoint.landing && (entry = checkpoint.landing.entries[0]);) {
    const {base} = checkpoint.landing
    const commit = await findLanding(tick, entry, base)
    if (!commit) {
      // The host was asked to merge none behind this one, but the rest of its span may have been passed for a check.
      for (const each of firstSpanOf(checkpoint.landing.entries)) await retract(tick, each)
      await watchIfInBackground(tick, entry, base)
      break
    }
    await advanceIntent(tick, commit)
  }
  checkpoint.landing = undefined
}

/** Makes the train's own freeze visible, and ends it once a person has lifted it. */
export async function syncFreeze(tick: Tick): Promise<void> {
  const {checkpoint} = tick.state
  const {freeze} = checkpoint
  if (!freeze) return
  await tick.bestEffort('announce the freeze', async () => {
    if (freeze.handle === undefined) freeze.handle = await tick.ports.notifier.freeze(freeze.reason)
    else if (await tick.ports.notifier.isLifted(freeze.handle)) checkpoint.freeze = undefined
  })
}

/** Every step does this before it decides anything. */
export async function recover(tick: Tick): Promise<void> {
  const {checkpoint} = tick.state
  const earlier = checkpoint.pendingMerges
  const mayHaveLanded = checkpoint.landing !== undefined || earlier.length > 0
  // The intent goes first. If it is for an entry whose merge was pending already, it is the newer request.
  await recoverIntent(tick)
  for (const pending of earlier) if (checkpoint.pendingMerges.includes(pending)) await checkPendingMerge(tick, pending)
  await retractOwed(tick)
  await syncFreeze(tick)
  if (mayHaveLanded) await tick.followBase()
}
