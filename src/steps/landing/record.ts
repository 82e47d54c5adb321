/** Finds out what a landing has put on the base, and enters that in the state. */
import type {Commit} from '../../ports.js'
import {addLanded} from '../../state/history.js'
import type {LandingEntry} from '../../state/schema.js'
import {landingStoryOf} from '../board/landings.js'
import type {Tick} from '../tick.js'
import {followersIn, trackSpan} from './spans.js'

/** The commit by which an entry has landed after `from`. It looks at the base, since a reply can be lost. */
export async function findLanding(tick: Tick, entry: LandingEntry, from: string): Promise<Commit | undefined> {
  const {host, repo, lander} = tick.ports
  const tip = await host.baseTip()
  await repo.fetch([tip])
  const since = (await repo.firstParents(tip, from))?.toReversed() ?? []
  const onBase = since.find(({tree}) => tree === entry.tree) ?? since.find(({parents}) => parents[1] === entry.head)
  if (onBase) return onBase
  const merged = await lander.mergedAs(entry)
  return merged !== undefined && (await repo.fetch([merged])).length === 0 ? repo.commit(merged) : undefined
}

/** Whether `commit` has the intended tree, and sits on the commit that the entry was tested on. */
export async function isAsTested(tick: Tick, entry: LandingEntry, commit: Commit, from: string): Promise<boolean> {
  if (commit.tree !== entry.tree) return false
  if (commit.parents[0] === from) return true
  // Only a rebase, or a span that the base was moved over, puts several commits on the base at once.
  const isSeveral = tick.policy.mergeMethod === 'rebase' || tick.ports.lander.mode(tick.policy) === 'move'
  return isSeveral && (await tick.ports.repo.firstParents(commit.id, from)) !== undefined
}

/** Enters an entry as landed. A landing that is not as tested freezes the train; nothing is reverted. */
export async function recordLanding(tick: Tick, entry: LandingEntry, commit: Commit, asTested: boolean): Promise<void> {
  const {state, policy} = tick
  const {checkpoint} = state
  const {id, head, request, title, onto, askedAtMs, flaky, quarantined, fewerTests, reused} = entry
  const evidence = {flaky, quarantined, fewerTests, reused}
  const landed = {id, head, request, title, askedAtMs, ...evidence, commit: commit.id, onto, atMs: tick.nowMs}
  addLanded(state, landed)
  state.entries = state.entries.filter(other => other.id !== id)
  checkpoint.pendingMerges = checkpoint.pendingMerges.filter(other => other.id !== id)
  checkpoint.pendingDispatches = [...new Set([...checkpoint.pendingDispatches, ...policy.afterLand])]
  // Until its last entry lands, a span leaves the base on a tree that nothing has tested.
  if (!asTested || !entry.endsSpan) checkpoint.gateBase = true
  tick.emit({
    type: 'landed',
    id,
    commit: commit.id,
    detail: head,
    flaky: flaky.length > 0 ? flaky : undefined,
    quarantined,
    fewerTests,
    story: landingStoryOf(state, entry)
  })
  // A step that only finds a landing shows the board that it was given.
  for (const part of ['line', 'waiting'] as const)
    state.board[part] = state.board[part].filter(other => other.id !== id)
  tick.needAnotherTick('landed')
  if (!asTested) {
    checkpoint.freeze = {reason: {code: 'tree-mismatch', ids: [id], detail: commit.id}}
    await tick.save()
  }
  await tick.bestEffort(`tidy up after ${id}`, () => tick.ports.lander.finish(landed, tick))
}

/** Enters the first entry of the saved intent as landed by `commit`. Returns whether the rest may follow it. */
export async function advanceIntent(tick: Tick, commit: Commit): Promise<boolean> {
  const {checkpoint} = tick.state
  const [entry, ...rest] = checkpoint.landing?.entries ?? []
  if (!entry || !checkpoint.landing) return false
  const asTested = await isAsTested(tick, entry, commit, checkpoint.landing.base)
  const onto = asTested ? checkpoint.landing.base : undefined
  checkpoint.landing = {base: commit.id, entries: asTested ? rest : []}
  // This landing replaces whatever tree the base had. A background merge may not: it can be found beneath a later one.
  checkpoint.gateBase = false
  if (asTested) trackSpan(checkpoint, entry.id, followersIn([entry, ...rest]))
  await recordLanding(tick, {...entry, onto}, commit, asTested)
  return asTested
}
