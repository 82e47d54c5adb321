import type {Commit, Merged} from '../../ports.js'
import {flakesSeenIn} from '../../train/blame/flakes.js'
import {VerdictIndex} from '../../train/blame/verdicts.js'
import {chainId, type Entry, type Prefix, type Reason} from '../../train/model.js'
import {holdIfUnconfirmed, overtake, yieldsToAwaited} from './async-merges.js'
import {removeEntry, type QueueState} from '../queue/queue.js'
import {restack, restackLater} from './restack.js'
import {recordLanding, findLanding, type Item} from './recover.js'
import {FOR_EVER, type Tick} from '../tick.js'

/** The pause before each try. A host needs a moment to see a new status or a new base. */
const TRY_DELAYS_MS = [0, 1000, 4000]
/** A host that has just merged something can take longer to be ready for the next. */
const RACE_DELAYS_MS = [0, 2000, 5000, 10_000]
/** How many ticks in a row follow at once on a landing that lost every race. */
const RACES_MAX = 3
/** Refusals that time does not mend, so that the entry is held until it is asked for again. */
const NEEDS_A_PERSON: Reason['code'][] = ['uncommitted-changes', 'landing-refused']
/** After this many holds for a refused merge, the entry leaves. */
const REFUSALS_MAX = 2
/** How many ticks in a row follow at once on a landing whose outcome is unknown. */
const DOUBTS_MAX = 3

/** `stopped`: nothing is in flight. `unknown`: the host may still carry out the last request. */
type Result = 'landed' | 'stopped' | 'unknown'

function itemOf(tick: Tick, verdicts: VerdictIndex, prefix: Prefix, entry: Entry, endsSpan: boolean): Item {
  const greens = verdicts.affected(prefix.id).flatMap(({verdict}) => (verdict.kind === 'green' ? [verdict.by] : []))
  const flaky = greens.flatMap(green => flakesSeenIn(green, tick.state.attempts)).map(({id}) => id)
  return {
    id: entry.id,
    head: entry.head,
    request: entry.request.id,
    title: entry.title.slice(0, 120),
    askedAtMs: entry.request.atMs,
    flaky: [...new Set(flaky)].slice(0, 5),
    reused: greens.some(green => green.borrowed === true || green.tree !== prefix.tree),
    tree: prefix.tree,
    endsSpan
  }
}

/** The first step for which the host's own merge would not make the tested tree. */
async function mispredicted(tick: Tick, steps: Prefix[], from: string): Promise<Prefix | undefined> {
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

async function isStillWanted(tick: Tick, entries: Entry[], from: string): Promise<boolean> {
  const objection = await tick.ports.changes.confirm(entries, tick)
  // The base is read last, which keeps the time in which it can move unseen as short as it can be.
  const moved = !objection && !tick.dryRun && (await tick.ports.host.baseTip()) !== from
  if (objection) tick.ports.log.info(`${objection.id} may not land now: ${objection.reason.code}.`)
  if (moved) tick.ports.log.info('The base has moved, so the train is built again.')
  if (objection || moved) tick.needAnotherTick()
  return !objection && !moved
}

async function refuse(tick: Tick, entry: Entry, reason: Reason): Promise<void> {
  const isFinal = reason.code === 'merge-delayed' && (tick.tracked(entry.id)?.holds ?? 0) >= REFUSALS_MAX
  if (isFinal) await removeEntry(tick, {entry, reason: {...reason, code: 'merge-refused'}})
  else tick.hold(entry.id, reason, NEEDS_A_PERSON.includes(reason.code) ? FOR_EVER : undefined)
}

/** A race is nobody's fault, so the entry keeps its slot, and those behind it their runs, for a few more ticks. */
async function retryAfterRace(tick: Tick, entry: Entry): Promise<void> {
  const {notes} = tick.state
  const races = Number(notes.races ?? 0) + 1
  notes.races = String(races > RACES_MAX ? 0 : races)
  if (races > RACES_MAX) await refuse(tick, entry, {code: 'merge-delayed', detail: 'The base was being modified.'})
  else tick.needAnotherTick()
}

/** Lands the last `count` entries of a prefix in one act. No request is repeated before the base has been looked at. */
async function landOnce(tick: Tick, prefix: Prefix, count: number, commitsOf: Commit[]): Promise<Result> {
  const {lander, repo, clock} = tick.ports
  const entries = prefix.entries.slice(-count)
  const {base: from = '', entries: items = []} = tick.state.durable.landing ?? {}
  const [first, last] = [entries[0] as Entry, items[count - 1] as Item]
  let result: Result = 'stopped'
  let reply: Merged | undefined
  for (let tries = 0; ; tries++) {
    const delayMs = (reply?.kind === 'raced' ? RACE_DELAYS_MS : TRY_DELAYS_MS)[tries]
    if (delayMs === undefined) break
    if (delayMs > 0) await clock.sleep(delayMs)
    if (!(await isStillWanted(tick, entries, from))) return result
    reply = await lander.land(entries, prefix, from, tick).catch(async (error: unknown) => {
      // Whatever ends the step, no status may stay that lets the change be merged past the train.
      await lander.retract(first).catch(() => undefined)
      throw error
    })
    if (reply.kind === 'merged' && !tick.dryRun) await repo.fetch([reply.commit])
    const commit = reply.kind === 'merged' ? await repo.commit(reply.commit) : await findLanding(tick, last, from)
    if (commit) {
      delete tick.state.notes.races
      for (const each of [...commitsOf.slice(0, -1), commit]) if (!(await recordLanding(tick, each))) return 'stopped'
      return 'landed'
    }
    await lander.retract(first)
    if (reply.kind === 'unknown') result = 'unknown'
    if (reply.kind === 'refused' && reply.reason.code !== 'merge-delayed') break
  }
  if (result !== 'unknown' && reply?.kind === 'raced') await retryAfterRace(tick, first)
  if (result !== 'unknown' && reply?.kind === 'refused') await refuse(tick, first, reply.reason)
  return result
}

/** `steps` holds a prefix for each entry of the span. Only the last need be green. */
async function landSpan(tick: Tick, steps: Prefix[]): Promise<Result> {
  const from = tick.state.durable.landing?.base ?? ''
  const target = steps.at(-1) as Prefix
  if (tick.ports.lander.mode(tick.policy) === 'move') {
    const commits = await Promise.all(steps.map(({commit}) => tick.ports.repo.commit(commit)))
    return landOnce(tick, target, steps.length, commits)
  }
  const stray = await mispredicted(tick, steps, from)
  if (stray) {
    const span = stray.entries.slice(-1 - steps.indexOf(stray))
    if (span.length > 1) restackLater(tick, span.at(-1) as Entry, span.slice(0, -1))
    else if (await isStillWanted(tick, span, from)) await restack(tick, stray, from)
    return 'stopped'
  }
  if (steps.length > 1 && !(await isStillWanted(tick, target.entries.slice(-steps.length), from))) return 'stopped'
  for (const step of steps) {
    const result = await landOnce(tick, step, 1, [])
    if (result !== 'landed') return result
  }
  return 'landed'
}

/** Lands what the picture proves, in order, and stops at the first thing that is not as it was. */
export async function landProved(tick: Tick, {landable, verdicts: found}: QueueState): Promise<void> {
  const {durable, notes} = tick.state
  const verdicts = new VerdictIndex(found)
  const chain = landable.at(-1)?.entries ?? []
  const steps = chain.map((_, index) => verdicts.prefix(chainId(chain.slice(0, index + 1))) as Prefix)
  if (!chain[0] || yieldsToAwaited(tick, chain[0])) return
  const awaited = durable.landing?.entries[0]?.id === chain[0].id ? durable.landing : undefined
  const entries = steps.map((step, index) =>
    itemOf(tick, verdicts, step, chain[index] as Entry, landable.includes(step))
  )
  overtake(tick, chain[0])
  durable.landing = {base: tick.baseCommit, entries}
  await tick.save()
  let result: Result = 'landed'
  let done = 0
  for (const target of landable) {
    result = await landSpan(tick, steps.slice(done, target.entries.length))
    if (result !== 'landed') break
    done = target.entries.length
  }
  const doubts = result === 'unknown' ? Number(notes.doubts ?? 0) + 1 : 0
  notes.doubts = String(doubts)
  // A try that ended before the host was asked says nothing of the request before it.
  const isUnanswered = tick.state.entries.some(
    ({id, hold}) => id === chain[0]?.id && (hold?.untilMs ?? 0) <= tick.nowMs
  )
  if (doubts === 0) durable.landing = isUnanswered ? awaited : undefined
  else if (doubts <= DOUBTS_MAX) tick.needAnotherTick()
  await holdIfUnconfirmed(tick, doubts)
}
