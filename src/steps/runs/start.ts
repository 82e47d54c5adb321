/** Starts, repeats and cancels runs, as the plan says. */
import {WORKFLOWS_FOLDER, type Gate} from '../../policy/policy.js'
import type {Started} from '../../ports.js'
import {isFailure, isGreen, isPending} from '../../train/attempts.js'
import {VerdictIndex} from '../../train/blame/verdicts.js'
import {incomplete} from '../../train/evidence.js'
import {formatEntryRef, parseEntryRef, type Attempt, type GateVerdict, type Reason} from '../../train/model.js'
import {findSharable} from '../../train/planning/draft-shape.js'
import {parentOfOpenRed, runShape, verdictToRun} from '../../train/planning/run-shape.js'
import type {Schedule} from '../../train/planning/schedule.js'
import {limitFor} from '../../train/time-limits.js'
import type {QueueState} from '../queue/queue.js'
import type {Tick} from '../tick.js'
import {holdIfOverBudget, throttleReason} from './budget.js'
import {aboutRun, judgeRun, recordResult} from './collect.js'
import {noteRestart} from './restarts.js'
import {holdForSetup} from './setup-holds.js'
import {stopRun} from './stop.js'
import {buildTestedCommit} from './tested-commit.js'

const gateNamed = ({policy}: Tick, gate: string): Gate => policy.gates.find(({name}) => name === gate) as Gate

const toRun = ({verdicts, previews}: QueueState, key: string): GateVerdict | undefined =>
  verdictToRun(key, [...verdicts, ...previews])

/** A commit that a force push has removed from the base is not used, so that it is not pushed again. */
async function findOlderBase({state, ports, baseCommit}: Tick, gateVerdict: GateVerdict): Promise<string | undefined> {
  const parent = parentOfOpenRed(
    gateVerdict,
    state.attempts,
    state.landed.map(({id}) => id)
  )
  return parent !== undefined && (await ports.repo.firstParents(baseCommit, parent)) ? parent : undefined
}

/** Adds a pending attempt to the state. It takes over the last run of its key when that can be repeated. */
async function createAttempt(
  tick: Tick,
  queueState: QueueState,
  gateVerdict: GateVerdict,
  batch: readonly Attempt[]
): Promise<Attempt> {
  const {gates, clock} = tick.ports
  const {state, baseCommit} = tick
  const {prefix, key} = gateVerdict
  const gate = gateNamed(tick, gateVerdict.gate)
  const earlier = state.attempts.filter(attempt => attempt.key === key && attempt.state !== 'dropped')
  const olderBase = await findOlderBase(tick, gateVerdict)
  const shape = runShape(gateVerdict, {verdicts: new VerdictIndex(queueState.verdicts), earlier, baseCommit, olderBase})
  const nonce = clock.nonce()
  const attempt: Attempt = {
    nonce,
    gate: gate.name,
    key,
    parentKey: queueState.prefixes.find(({id}) => id === prefix.parent)?.keys[gate.name],
    state: 'pending',
    cases: [],
    flaky: [],
    ...(await buildTestedCommit(tick, gate, prefix, {...shape, nonce})),
    members: prefix.entries.map(formatEntryRef),
    requestedAtMs: tick.nowMs
  }
  attempt.limitMs = limitFor(gate, attempt, state.attempts)
  const last = earlier.at(-1)
  const found = last || olderBase ? undefined : await gates.reusePullRun(gate, prefix, tick)
  const evidence = found && judgeRun(tick, gate, attempt, found.observation)
  const reused = found && evidence?.state === 'green'
  if (reused) {
    const {run, endedAtMs} = found
    Object.assign(attempt, {
      run,
      endedAtMs,
      state: 'green',
      ran: evidence.ran,
      borrowed: true,
      requestedAtMs: endedAtMs
    })
    tick.needAnotherTick('run-ended')
  } else if (last?.run && isFailure(last) && isRepeatable(last) && gates.canRetry(last, tick)) {
    const {nonce, ref, base, commit, tree, parent, revertOf, run} = last
    Object.assign(attempt, {nonce, ref, base, commit, tree, parent, revertOf, run: {...run, attempt: run.attempt + 1}})
    last.ref = undefined
  } else {
    const sharing = {gates: tick.policy.gates, attempts: state.attempts, batch}
    const mayShare = gate.kind === 'checks' && shape.parent === attempt.parent
    const {
      ref = gates.refFor(attempt, tick),
      commit,
      requestedAtMs
    } = (mayShare && findSharable(attempt, gate, sharing)) || attempt
    Object.assign(attempt, {ref, commit, requestedAtMs})
  }
  await noteRestart(tick, attempt)
  state.attempts.push(attempt)
  const isControl =
    attempt.isControl ??
    (earlier.some(isGreen)
      ? gateVerdict.verdict.kind !== 'untested'
      : prefix.entries.length === 0 && !last && state.attempts.some(isFailure))
  tick.emit({
    type: 'started',
    ...aboutRun(attempt),
    outcome: reused ? 'borrowed' : isControl ? 'control' : last && last.state !== 'forgiven' ? 'rerun' : 'first'
  })
  return attempt
}

/**
 * A run of a prefix that an older release started has no `parent`. Repeated as it is, its green could land nothing. One
 * that has yet to be cancelled must end first, which is worth the wait only if it spares some job a second run.
 */
function isRepeatable({parent, members, owesCancel, state, jobs}: Attempt): boolean {
  const isWorthWaiting = state === 'red' && (jobs?.passed.length ?? 0) > 0
  return (parent !== undefined || members.length === 0) && (!owesCancel || isWorthWaiting)
}

/**
 * A prefix that the host will not take was never tested, so it is no failure. One entry of the shortest such prefix is
 * held: the last to edit a workflow if the refusal is about those, and otherwise the last. Returns false if the prefix
 * is the base alone, which has no entry to hold.
 */
function holdRefused(
  tick: Tick,
  queueState: QueueState,
  attempt: Attempt,
  {kind, detail, reason}: {kind: Started['kind']; detail: string; reason?: Reason}
): boolean {
  if (reason) return holdForSetup(tick, attempt, reason)
  const ids = attempt.members.map(member => parseEntryRef(member).id)
  if (ids.some(id => tick.isHeld(id))) return true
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
    else if (result.kind !== 'failed' && holdRefused(tick, queueState, attempt, result)) attempt.state = 'dropped'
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
    const {prefix} = toRun(queueState, attempt.key) as GateVerdict
    Object.assign(attempt, {nonce: tick.ports.clock.nonce(), run: undefined})
    Object.assign(
      attempt,
      await buildTestedCommit(tick, gateNamed(tick, attempt.gate), prefix, {...attempt, isRepeat: true})
    )
    attempt.ref = tick.ports.gates.refFor(attempt, tick)
  }
  await tick.save()
  await startAll(tick, queueState, refused)
}

async function cancelDropped(tick: Tick): Promise<void> {
  for (const attempt of tick.state.attempts.filter(({owesCancel}) => owesCancel)) {
    if (await tick.bestEffort('cancel a run', () => tick.ports.gates.cancel(attempt, tick)))
      attempt.owesCancel = undefined
  }
}

/** The attempts are saved before their runs start, so a step that dies leaves no run that the state does not know. */
export async function applySchedule(tick: Tick, queueState: QueueState, {start, cancel}: Schedule): Promise<void> {
  for (const attempt of tick.state.attempts)
    if (isPending(attempt) && cancel.includes(attempt.key)) stopRun(tick, attempt)
  const created: Attempt[] = []
  for (const key of throttleReason(tick) ? [] : start) {
    const gateVerdict = toRun(queueState, key)
    if (!gateVerdict) continue
    const {entries} = gateVerdict.prefix
    holdIfOverBudget(tick, entries.at(-1)?.id)
    if (!entries.some(({id}) => tick.isHeld(id)))
      created.push(await createAttempt(tick, queueState, gateVerdict, created))
  }
  const pending = created.filter(isPending)
  // Blame compares start times, so a control and the rerun that is started with it must have the same one.
  // One that has joined an earlier attempt's commit keeps that attempt's time.
  const isJoined = ({ref}: Attempt): boolean =>
    ref !== undefined && tick.state.attempts.some(other => other.ref === ref && !created.includes(other))
  const fresh = pending.filter(attempt => attempt.run ?? !isJoined(attempt))
  const startMs = Math.max(...fresh.map(({requestedAtMs}) => requestedAtMs))
  for (const attempt of fresh) attempt.requestedAtMs = startMs
  if (pending.length > 0) await tick.save()
  await cancelDropped(tick)
  const retries = pending.filter(attempt => attempt.run)
  await startAll(
    tick,
    queueState,
    fresh.filter(attempt => !attempt.run)
  )
  await retryAll(tick, queueState, retries)
}
