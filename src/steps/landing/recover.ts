import type {Commit} from '../../ports.js'
import {addLanded} from '../../state/history.js'
import type {Landing} from '../../state/schema.js'
import type {Reason} from '../../train/model.js'
import {isAwaited, settleOvertaken} from './async-merges.js'
import type {Tick} from '../tick.js'

export type Item = Landing['entries'][number]

/** The commit by which a change has landed on top of `from`, found by looking at the base and not by trusting a reply. */
export async function findLanding(tick: Tick, item: Item, from: string): Promise<Commit | undefined> {
  const {host, repo, lander} = tick.ports
  const tip = await host.baseTip()
  await repo.fetch([tip])
  const since = (await repo.firstParents(tip, from))?.toReversed() ?? []
  const onBase = since.find(({tree}) => tree === item.tree) ?? since.find(({parents}) => parents[1] === item.head)
  if (onBase) return onBase
  const merged = await lander.mergedAs(item)
  return merged !== undefined && (await repo.fetch([merged])).length === 0 ? repo.commit(merged) : undefined
}

async function isAsTested(tick: Tick, item: Item, commit: Commit, from: string): Promise<boolean> {
  if (commit.tree !== item.tree) return false
  if (commit.parents[0] === from) return true
  // Only a rebase, or a span that the base was moved over, puts several commits on the base at once.
  const isSeveral = tick.policy.mergeMethod === 'rebase' || tick.ports.lander.mode(tick.policy) === 'move'
  return isSeveral && (await tick.ports.repo.firstParents(commit.id, from)) !== undefined
}

/**
 * Enters the first landing of the intent as done, and checks what the host made. False if that is not what was tested,
 * which freezes the train: nothing is reverted.
 */
export async function recordLanding(tick: Tick, commit: Commit): Promise<boolean> {
  const {state, policy} = tick
  const {durable} = state
  const [item, ...rest] = durable.landing?.entries ?? []
  if (!item || !durable.landing) return false
  const asTested = await isAsTested(tick, item, commit, durable.landing.base)
  const {id, head, request, title, askedAtMs, flaky, reused} = item
  const landed = {id, head, request, title, askedAtMs, flaky, reused, commit: commit.id, atMs: tick.nowMs}
  addLanded(state, landed)
  delete state.notes.awaited
  state.entries = state.entries.filter(entry => entry.id !== id)
  durable.landing = {base: commit.id, entries: asTested ? rest : []}
  durable.owed = [...new Set([...durable.owed, ...policy.afterLand])]
  // Until its last entry lands, a span leaves the base on a tree that nothing has tested.
  durable.gateBase = !asTested || !item.endsSpan
  tick.emit({type: 'landed', id, commit: commit.id, detail: head})
  tick.needAnotherTick()
  if (!asTested) {
    const reason: Reason = {code: 'tree-mismatch', ids: [id], detail: commit.id}
    durable.freeze = {reason}
    await tick.save()
  }
  await tick.bestEffort(`tidy up after ${id}`, () => tick.ports.lander.finish(landed, tick))
  return asTested
}

async function settleLanding(tick: Tick): Promise<void> {
  const {durable, notes} = tick.state
  for (let item; durable.landing && (item = durable.landing.entries[0]);) {
    const commit = await findLanding(tick, item, durable.landing.base)
    if (!commit) {
      // Entries land one after the other, so none behind this one was touched.
      if (notes.awaited === undefined) await tick.ports.lander.retract(item)
      if (await isAwaited(tick, item)) return
      break
    }
    await recordLanding(tick, commit)
  }
  durable.landing = undefined
  delete notes.awaited
}

/** Makes the train's own freeze visible, and ends it once a person has lifted it. */
export async function settleFreeze(tick: Tick): Promise<void> {
  const {durable} = tick.state
  const {freeze} = durable
  if (!freeze) return
  await tick.bestEffort('announce the freeze', async () => {
    if (freeze.handle === undefined) freeze.handle = await tick.ports.notifier.freeze(freeze.reason)
    else if (await tick.ports.notifier.isLifted(freeze.handle)) durable.freeze = undefined
  })
}

/** Dispatches the `after-land` workflows. Each stays owed until it has been sent, so it is sent at least once. */
export async function dispatchAfterLand(tick: Tick): Promise<void> {
  const {durable} = tick.state
  durable.owed = durable.owed.filter(workflow => tick.policy.afterLand.includes(workflow))
  for (const workflow of durable.owed) {
    if (!(await tick.bestEffort(`dispatch ${workflow}`, () => tick.ports.host.dispatchAfterLand(workflow)))) continue
    durable.owed = durable.owed.filter(other => other !== workflow)
    tick.emit({type: 'after-land', detail: workflow})
  }
}

/** Finishes what a tick that died has left open. Every step does this before it decides anything. */
export async function recover(tick: Tick): Promise<void> {
  await settleLanding(tick)
  await settleOvertaken(tick)
  await settleFreeze(tick)
}
