import {WORKFLOWS_FOLDER} from '../../policy/policy.js'
import type {Started} from '../../ports.js'
import {chargeMinutes, dayOf, forgetAttempts, historyOf} from '../../state/history.js'
import {endOf, isFailure, isGreen, isPending} from '../../train/attempts.js'
import {evidenceOf, incomplete} from '../../train/evidence.js'
import {formatEntryRef, parseEntryRef, type Attempt, type GateVerdict, type Reason} from '../../train/model.js'
import {schedule, type Schedule} from '../../train/planning/schedule.js'
import {aboutRun, recordResult, minutesSoFar} from './collect.js'
import type {QueueState} from '../queue/queue.js'
import {withPreviews} from '../prefixes/previews.js'
import {FOR_EVER, type Tick} from '../tick.js'

/** Gates whose runs were cancelled from outside this often are taken to share a concurrency group. */
const CANCELLATIONS_MIN = 2
const SERIAL_FOR_MS = 6 * 3_600_000
const DISPLACED_WITHIN_MS = 2 * 60_000

/** A job that reaches its `timeout-minutes` ends as cancelled too. A group cancels a run just as another joins it. */
function wasDisplaced(attempt: Attempt, all: readonly Attempt[]): boolean {
  const isJustBefore = ({gate, requestedAtMs}: Attempt): boolean =>
    gate === attempt.gate && requestedAtMs <= endOf(attempt) && endOf(attempt) - requestedAtMs <= DISPLACED_WITHIN_MS
  return attempt.gap?.code === 'cancelled' && all.some(isJustBefore)
}

async function serialGates(tick: Tick): Promise<Set<string>> {
  const {attempts} = tick.state
  const cancelled = attempts.filter(
    attempt => wasDisplaced(attempt, attempts) && tick.nowMs - attempt.requestedAtMs < SERIAL_FOR_MS
  )
  const learnt = tick.policy.gates.filter(
    ({name}) => cancelled.filter(({gate}) => gate === name).length >= CANCELLATIONS_MIN
  )
  return new Set([...(await tick.ports.gates.serialGates(tick)), ...learnt.map(({name}) => name)])
}

export async function planRuns(tick: Tick, queueState: QueueState): Promise<Schedule> {
  const {prefixes, verdicts} = queueState
  const inputs = {verdicts, serialGates: await serialGates(tick), gateBase: tick.state.durable.gateBase}
  const runs = schedule(prefixes, historyOf(tick.state, tick.nowMs), tick.policy, inputs)
  return withPreviews(tick, runs, queueState, inputs.serialGates)
}

/** Why no run may start now. */
export function throttleReason(tick: Tick): Reason | undefined {
  const {state, policy, nowMs} = tick
  const running = state.attempts.filter(isPending).reduce((sum, attempt) => sum + minutesSoFar(attempt, nowMs), 0)
  const cap = policy.budget.dayMinutes
  const isSpent = cap !== undefined && (state.minutes[dayOf(nowMs)] ?? 0) + running >= cap
  return isSpent ? {code: 'day-budget', detail: String(cap)} : tick.ports.host.throttle()
}

function isWithinBudget(tick: Tick, {prefix}: GateVerdict): boolean {
  const cap = tick.policy.budget.entryMinutes
  const tracked = tick.tracked(prefix.entries.at(-1)?.id ?? '')
  if (cap === undefined || !tracked || tracked.minutes < cap) return !prefix.entries.some(({id}) => isHeld(tick, id))
  if (!isHeld(tick, tracked.id)) tick.hold(tracked.id, {code: 'entry-budget', detail: String(cap)}, FOR_EVER)
  return false
}

const isHeld = (tick: Tick, id: string): boolean => (tick.tracked(id)?.hold?.untilMs ?? 0) > tick.nowMs

/** Adds a pending attempt to the state. It takes over the last run of its key when that can be repeated. */
async function createAttempt(tick: Tick, queueState: QueueState, {prefix, gate, key}: GateVerdict): Promise<Attempt> {
  const {gates, clock} = tick.ports
  const earlier = tick.state.attempts.filter(attempt => attempt.key === key && attempt.state !== 'dropped')
  const attempt: Attempt = {
    nonce: clock.nonce(),
    gate,
    key,
    parentKey: queueState.prefixes.find(({id}) => id === prefix.parent)?.keys[gate],
    state: 'pending',
    cases: [],
    flaky: [],
    base: tick.baseCommit,
    commit: prefix.commit,
    tree: prefix.tree,
    members: prefix.entries.map(formatEntryRef),
    requestedAtMs: tick.nowMs
  }
  const definition = tick.policy.gates.find(({name}) => name === gate)
  const last = earlier.at(-1)
  const found = !last && definition ? await gates.reusePullRun(definition, prefix, tick) : undefined
  const reused = definition && found && evidenceOf(definition, found.observation).state === 'green'
  if (reused) {
    const {run, endedAtMs} = found
    Object.assign(attempt, {run, endedAtMs, state: 'green', borrowed: true, requestedAtMs: endedAtMs})
    tick.needAnotherTick()
  } else if (last?.run && isFailure(last) && !last.owesCancel && gates.canRetry(last, tick)) {
    const {nonce, ref, base, commit, tree, run} = last
    Object.assign(attempt, {nonce, ref, base, commit, tree, run: {...run, attempt: run.attempt + 1}})
    last.ref = undefined
  } else {
    attempt.ref = gates.refFor(attempt)
  }
  tick.state.attempts.push(attempt)
  const isControl =
    earlier.some(isGreen) || (prefix.entries.length === 0 && !last && tick.state.attempts.some(isFailure))
  tick.emit({
    type: 'started',
    ...aboutRun(attempt),
    outcome: reused ? 'borrowed' : isControl ? 'control' : last ? 'rerun' : 'first'
  })
  return attempt
}

function dropAttempt(tick: Tick, attempt: Attempt): void {
  Object.assign(attempt, {state: 'dropped', owesCancel: true})
  chargeMinutes(tick.state, attempt, minutesSoFar(attempt, tick.nowMs), tick.nowMs)
  tick.emit({type: 'cancelled', ...aboutRun(attempt)})
}

/**
 * A prefix that the host will not take was never tested, so it is no failure. One entry of the shortest such prefix is
 * held: for workflow files the last to edit any, and otherwise the last. False for the base alone.
 */
function holdRefused(
  tick: Tick,
  queueState: QueueState,
  attempt: Attempt,
  kind: Started['kind'],
  detail: string
): boolean {
  const ids = attempt.members.map(member => parseEntryRef(member).id)
  if (ids.some(id => isHeld(tick, id))) return true
  const editor = queueState.prefixes.findLast(
    ({id, edits}) => `${ids.join(' ')} `.startsWith(`${id} `) && edits.some(path => path.startsWith(WORKFLOWS_FOLDER))
  )
  const [entry, last] = [editor?.entries.at(-1), ids.at(-1)]
  if (entry && kind === 'forbidden') tick.hold(entry.id, {code: 'push-refused', detail, files: editor?.edits})
  else if (last) tick.hold(last, {code: 'prefix-refused', detail})
  return last !== undefined
}

async function startAll(tick: Tick, queueState: QueueState, attempts: Attempt[]): Promise<void> {
  const results = attempts.length > 0 ? await tick.ports.gates.start(attempts, tick) : []
  const pairs = attempts.map((attempt, index): [Attempt, Started] => [attempt, results[index] ?? {kind: 'started'}])
  for (const [attempt, result] of pairs.sort(([a], [b]) => a.members.length - b.members.length)) {
    if (result.kind === 'started') attempt.run = result.run
    else if (result.kind !== 'failed' && holdRefused(tick, queueState, attempt, result.kind, result.detail))
      attempt.state = 'dropped'
    else recordResult(tick, attempt, incomplete('not-started', result.detail), tick.nowMs)
  }
}

/** A rerun that the host refuses becomes a fresh run. */
async function retryAll(tick: Tick, queueState: QueueState, attempts: Attempt[]): Promise<void> {
  const refused: Attempt[] = []
  for (const attempt of attempts) {
    const run = await tick.ports.gates.retry(attempt, tick)
    if (run) attempt.run = run
    else refused.push(attempt)
  }
  if (refused.length === 0) return
  for (const attempt of refused) {
    const {commit, tree} = queueState.verdicts.find(({key}) => key === attempt.key)?.prefix ?? attempt
    Object.assign(attempt, {nonce: tick.ports.clock.nonce(), run: undefined, base: tick.baseCommit, commit, tree})
    attempt.ref = tick.ports.gates.refFor(attempt)
  }
  await tick.save()
  await startAll(tick, queueState, refused)
}

async function cancelOwed(tick: Tick): Promise<void> {
  for (const attempt of tick.state.attempts.filter(({owesCancel}) => owesCancel)) {
    if (await tick.bestEffort('cancel a run', () => tick.ports.gates.cancel(attempt, tick)))
      attempt.owesCancel = undefined
  }
}

/** Cancels and starts runs as planned. The intent is saved first, so a tick that dies leaves nothing unaccounted for. */
export async function applySchedule(tick: Tick, queueState: QueueState, {start, cancel}: Schedule): Promise<void> {
  for (const attempt of tick.state.attempts)
    if (isPending(attempt) && cancel.includes(attempt.key)) dropAttempt(tick, attempt)
  const created: Attempt[] = []
  for (const key of throttleReason(tick) ? [] : start) {
    const gateVerdict = [...queueState.verdicts, ...queueState.previews].find(other => other.key === key)
    if (gateVerdict && isWithinBudget(tick, gateVerdict))
      created.push(await createAttempt(tick, queueState, gateVerdict))
  }
  const pending = created.filter(isPending)
  // A control must not count as later than the rerun that it is started beside.
  for (const attempt of pending) attempt.requestedAtMs = pending.at(-1)?.requestedAtMs ?? attempt.requestedAtMs
  if (pending.length > 0) await tick.save()
  await cancelOwed(tick)
  const retries = pending.filter(attempt => attempt.run)
  await startAll(
    tick,
    queueState,
    pending.filter(attempt => !attempt.run)
  )
  await retryAll(tick, queueState, retries)
}

/** Removes the refs and attempts that nothing needs. A ref goes after its run, since deleting it cancels nothing. */
export async function pruneRefs(tick: Tick, queueState: QueueState): Promise<void> {
  const {attempts} = tick.state
  const keys = new Set(queueState.verdicts.map(({key}) => key))
  const mayBeRerun = (attempt: Attempt): boolean =>
    isFailure(attempt) &&
    keys.has(attempt.key) &&
    attempts.findLast(({key}) => key === attempt.key) === attempt &&
    tick.state.entries.length > 0
  const keep = attempts.filter(attempt => isPending(attempt) || attempt.owesCancel || mayBeRerun(attempt))
  for (const attempt of attempts) if (!keep.includes(attempt)) attempt.ref = undefined
  await tick.bestEffort('remove the prefix branches', () => tick.ports.gates.prune(keep, tick))
  forgetAttempts(tick.state, queueState.prefixes)
  const {notes} = tick.state
  for (const name of Object.keys(notes)) if (name.startsWith('lost ') && !keys.has(name.slice(5))) delete notes[name]
}
