/** Lands the proved prefixes: the last checks before each merge, the merge itself, and its retries. */
import {hasCode} from '../../errors.js'
import type {Commit, Merged} from '../../ports.js'
import type {LandingEntry} from '../../state/schema.js'
import {flakesSeenIn} from '../../train/blame/flakes.js'
import {VerdictIndex} from '../../train/blame/verdicts.js'
import {chainId, type Entry, type Prefix, type Reason} from '../../train/model.js'
import {steepFallIn} from '../../train/test-counts.js'
import {removeEntry} from '../queue/entries.js'
import type {QueueState} from '../queue/queue.js'
import {holdForRule} from '../queue/waits.js'
import {FOR_EVER, type Tick} from '../tick.js'
import {handleUnknownOutcome, holdBehindPendingMerge} from './async-merges.js'
import {advanceIntent, findLanding} from './record.js'
import {restack, restackLater} from './restack.js'
import {retract} from './retract.js'
import {holdUnmergeable} from './spans.js'

/** The pause before each try. A host needs a moment to see a new status or a new base. */
const TRY_DELAYS_MS = [0, 1000, 4000]
/** A minute in all, for a host that does not count the train's status yet. */
const STATUS_DELAYS_MS = [0, 1000, 2000, 4000, 8000, 15_000, 30_000]
/** A host that has just merged something can take longer to be ready for the next. */
const RACE_DELAYS_MS = [0, 2000, 5000, 10_000]
/** After a landing has lost every race or been called off in this many ticks in a row, its entry is held. */
const RACES_MAX = 3
/** Refusals that will not pass by themselves, so the entry is held until it is asked for again. */
const NEEDS_A_PERSON: Reason['code'][] = ['uncommitted-changes', 'landing-refused']
/** After this many holds for a refused merge, the entry leaves. */
const REFUSALS_MAX = 2

/** `stopped`: nothing is in flight. `unknown`: the host may still carry out the last request. `interrupted`: the intent stays saved, and the next step finds out what became of it. */
type Result = 'landed' | 'stopped' | 'unknown' | 'interrupted'

function landingEntryOf(
  tick: Tick,
  verdicts: VerdictIndex,
  prefix: Prefix,
  entry: Entry,
  endsSpan: boolean
): LandingEntry {
  const greens = verdicts.affected(prefix.id).flatMap(({verdict}) => (verdict.kind === 'green' ? [verdict.by] : []))
  const flaky = greens.flatMap(green => flakesSeenIn(green, tick.state.attempts)).map(({id}) => id)
  const quarantined = [...new Set(greens.flatMap(green => green.quarantined ?? []))].slice(0, 10)
  return {
    id: entry.id,
    head: entry.head,
    request: entry.request.id,
    title: entry.title.slice(0, 120),
    askedAtMs: entry.request.atMs,
    flaky: [...new Set(flaky)].slice(0, 5),
    ...(quarantined.length > 0 && {quarantined}),
    fewerTests: greens.map(green => steepFallIn(green, tick.state.attempts)).find(Boolean),
    reused: greens.some(green => green.borrowed === true || green.tree !== prefix.tree),
    tree: prefix.tree,
    endsSpan
  }
}

/** The first prefix for which the host's own merge would not make the tested tree. */
async function findMismatch(tick: Tick, steps: Prefix[], from: string): Promise<Prefix | undefined> {
  const {repo} = tick.ports
  const {mergeMethod} = tick.policy
  let onto = from
  for (const step of steps) {
    const {entries, tree} = step
    const entry = entries.at(-1) as Entry
    // The host does not know which commits have landed squashed, and sets no pin.
    const plain = {...entry, alreadyApplied: []}
    const predicted = await repo.combine(onto, plain, mergeMethod)
    if ('conflicts' in predicted || predicted.tree !== tree) return step
    // It rebases only what it could also merge.
    if (mergeMethod === 'rebase' && 'conflicts' in (await repo.combine(onto, plain, 'merge'))) return step
    onto = predicted.commit
  }
  return undefined
}

/** Counts a tick in which the entry could not land after all. Returns whether that has now happened too often. */
function isStuck(tick: Tick, id: string): boolean {
  const tracked = tick.tracked(id)
  const races = (tracked?.races ?? 0) + 1
  if (tracked) tracked.races = races > RACES_MAX ? undefined : races
  return races > RACES_MAX
}

/** Reads the changes and the base once more. Returns whether the landing may go ahead, and if not, asks for a tick. */
async function confirmLanding(tick: Tick, entries: Entry[], from: string): Promise<boolean> {
  const objection = await tick.ports.changes.confirm(entries, tick)
  // The base is read last, which keeps the time in which it can move unseen as short as it can be.
  const moved = !objection && !tick.dryRun && (await tick.ports.host.baseTip()) !== from
  if (objection) tick.ports.log.info(`${objection.id} may not land now: ${objection.reason.code}.`)
  if (moved) tick.ports.log.info('The base has moved, so the train is built again.')
  if (objection || moved) tick.needAnotherTick(moved ? 'base-moved' : 'landing-called-off')
  // The next tick normally sees the objection too. If only the last look does, the entry must not be tried for ever.
  if (objection && isStuck(tick, objection.id)) tick.hold(objection.id, objection.reason)
  return !objection && !moved
}

async function handleRefusal(tick: Tick, entry: Entry, reason: Reason): Promise<void> {
  if (reason.code === 'rule-unmet') return holdForRule(tick, entry.id, reason)
  const isFinal = reason.code === 'merge-delayed' && (tick.tracked(entry.id)?.holds ?? 0) >= REFUSALS_MAX
  if (!isFinal) tick.hold(entry.id, reason, NEEDS_A_PERSON.includes(reason.code) ? FOR_EVER : undefined)
  else if (await removeEntry(tick, {entry, reason: {...reason, code: 'merge-refused'}}))
    tick.needAnotherTick('line-changed')
}

/** A race is nobody's fault, so the entry keeps its slot, and those behind it their runs, for a few more ticks. */
async function retryAfterRace(tick: Tick, entry: Entry): Promise<void> {
  if (isStuck(tick, entry.id))
    await handleRefusal(tick, entry, {code: 'merge-delayed', detail: 'The base was being modified.'})
  else tick.needAnotherTick('landing-raced')
}

function delaysAfter(reply: Merged | undefined): number[] {
  if (reply?.kind === 'refused' && reply.awaitsStatus) return STATUS_DELAYS_MS
  return reply?.kind === 'raced' ? RACE_DELAYS_MS : TRY_DELAYS_MS
}

/** Whatever ends the step, no status may stay that lets a change be merged past the train. */
async function retractOnError<T>(tick: Tick, unlanded: () => Entry[], work: () => Promise<T>): Promise<T> {
  try {
    return await work()
  } catch (error) {
    for (const entry of unlanded()) await tick.ports.lander.retract(entry).catch(() => undefined)
    throw error
  }
}

/** How the requests for one landing have gone so far. */
interface Tries {
  reply?: Merged
  commit?: Commit
  isCalledOff?: boolean
  /** The host may still carry out one of them. */
  isUnknown?: boolean
}

/**
 * Asks the host until it lands the entries or the tries are used up. The status that passes them stands meanwhile, since
 * it takes a moment to count. A request that gets no clear reply is repeated only after the base shows that it had no effect.
 */
async function askToLand(tick: Tick, prefix: Prefix, entries: Entry[], tries: Tries): Promise<void> {
  const {lander, repo, clock} = tick.ports
  const {base: from = '', entries: items = []} = tick.state.checkpoint.landing ?? {}
  const last = items[entries.length - 1] as LandingEntry
  for (let count = 0; !tries.commit; count++) {
    const delayMs = delaysAfter(tries.reply)[count]
    if (delayMs === undefined) return
    if (delayMs > 0) await clock.sleep(delayMs)
    tries.isCalledOff = !(await confirmLanding(tick, entries, from))
    if (tries.isCalledOff) return
    tries.reply = {kind: 'unknown', detail: ''}
    const reply = (tries.reply = await lander.land(entries, prefix, from, tick))
    if (reply.kind === 'merged' && !tick.dryRun) await repo.fetch([reply.commit])
    tries.commit = reply.kind === 'merged' ? await repo.commit(reply.commit) : await findLanding(tick, last, from)
    if (reply.kind === 'unknown') tries.isUnknown = true
    if (reply.kind === 'refused' && reply.reason.code !== 'merge-delayed') return
  }
}

/** Lands the last `count` entries of a prefix by one request to the host. `commits` are theirs, if the base is moved over several. */
async function landOnce(tick: Tick, prefix: Prefix, count: number, commits: Commit[]): Promise<Result> {
  const entries = prefix.entries.slice(-count)
  const first = entries[0] as Entry
  const tries: Tries = {}
  const passed = (): Entry[] => (tries.reply && tries.reply.kind !== 'merged' ? [first] : [])
  await retractOnError(tick, passed, () => askToLand(tick, prefix, entries, tries))
  const {reply, commit, isCalledOff, isUnknown} = tries
  if (commit) {
    for (const each of [...commits.slice(0, -1), commit]) if (!(await advanceIntent(tick, each))) return 'stopped'
    return 'landed'
  }
  if (reply) await retract(tick, first)
  if (isUnknown) return 'unknown'
  if (!isCalledOff && reply?.kind === 'raced') await retryAfterRace(tick, first)
  if (!isCalledOff && reply?.kind === 'refused') await handleRefusal(tick, first, reply.reason)
  return 'stopped'
}

/** Has the host merge a span, one entry at a time. Those behind the first may stay passed from the check of its view. */
async function mergeSpan(tick: Tick, steps: Prefix[], from: string): Promise<Result> {
  const span = (steps.at(-1) as Prefix).entries.slice(-steps.length)
  if (span.length > 1 && !(await confirmLanding(tick, span, from))) return 'stopped'
  if (span.length > 1 && (await holdUnmergeable(tick, span))) return 'stopped'
  const followers = (): Entry[] => span.slice(1).filter(({id}) => tick.tracked(id))
  const result = await retractOnError(tick, followers, async (): Promise<Result> => {
    // Asking the host's view can take a while, so the entries are read again.
    if (span.length > 1 && !(await confirmLanding(tick, span, from))) return 'stopped'
    for (const step of steps) {
      const landing = await landOnce(tick, step, 1, [])
      if (landing !== 'landed') return landing
    }
    return 'landed'
  })
  for (const entry of followers()) await retract(tick, entry)
  return result
}

/** `steps` holds a prefix for each entry of the span. Only the last need be green. */
async function landSpan(tick: Tick, steps: Prefix[]): Promise<Result> {
  const from = tick.state.checkpoint.landing?.base ?? ''
  const target = steps.at(-1) as Prefix
  if (tick.ports.lander.mode(tick.policy) === 'move') {
    const commits = await Promise.all(steps.map(({commit}) => tick.ports.repo.commit(commit)))
    return landOnce(tick, target, steps.length, commits)
  }
  const mismatch = await findMismatch(tick, steps, from)
  if (mismatch) {
    const span = mismatch.entries.slice(-1 - steps.indexOf(mismatch))
    if (span.length > 1) restackLater(tick, span.at(-1) as Entry, span.slice(0, -1))
    else if (await confirmLanding(tick, span, from)) await restack(tick, mismatch, from)
    return 'stopped'
  }
  return mergeSpan(tick, steps, from)
}

/** The host has refused a request on the way to a merge. That holds the entry whose turn it was, and no other. */
async function holdIfRefused(tick: Tick, chain: readonly Entry[], error: unknown): Promise<Result> {
  const entry = chain.find(({id}) => id === tick.state.checkpoint.landing?.entries[0]?.id)
  if (!entry || !hasCode(error, 'github-refused')) throw error
  await handleRefusal(tick, entry, {code: 'merge-delayed', detail: error.problems[0]?.message})
  return 'interrupted'
}

/** Lands the proved prefixes in order, and stops at the first surprise. */
export async function landProved(tick: Tick, {landable, verdicts: found}: QueueState): Promise<void> {
  const {checkpoint} = tick.state
  const verdicts = new VerdictIndex(found)
  const chain = landable.at(-1)?.entries ?? []
  const steps = chain.map((_, index) => verdicts.prefix(chainId(chain.slice(0, index + 1))) as Prefix)
  if (!chain[0] || holdBehindPendingMerge(tick, chain[0])) return
  const entries = steps.map((step, index) =>
    landingEntryOf(tick, verdicts, step, chain[index] as Entry, landable.includes(step))
  )
  checkpoint.landing = {base: tick.baseCommit, entries}
  await tick.save()
  let result: Result = 'landed'
  let done = 0
  for (const target of landable) {
    result = await landSpan(tick, steps.slice(done, target.entries.length)).catch((error: unknown) =>
      holdIfRefused(tick, chain, error)
    )
    if (result !== 'landed') break
    done = target.entries.length
  }
  if (result === 'interrupted') return
  const [unlanded] = checkpoint.landing.entries
  if (unlanded && result === 'unknown') return handleUnknownOutcome(tick, unlanded)
  checkpoint.landing = undefined
  const tracked = unlanded && tick.tracked(unlanded.id)
  if (tracked) tracked.unknownOutcomes = undefined
}
