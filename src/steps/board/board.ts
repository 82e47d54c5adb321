import type {Board, GateStatus, EntryStatus} from '../../state/schema.js'
import {endOf, isFailure, isGreen, isPending} from '../../train/attempts.js'
import {VerdictIndex} from '../../train/blame/verdicts.js'
import {BASE_ID, type Attempt, type Entry, type GateVerdict, type Prefix, type Reason} from '../../train/model.js'
import {throttleReason} from '../runs/start.js'
import type {QueueState} from '../queue/queue.js'
import {annotationsOf} from './annotations.js'
import type {Tick} from '../tick.js'

const CASES_SHOWN = 5
const SETUP_GAPS = ['job-skipped', 'job-missing', 'record-missing', 'record-empty', 'test-missing']

function gateStatus({gate, key, verdict}: GateVerdict, attempts: readonly Attempt[]): GateStatus {
  const own = attempts.filter(attempt => attempt.key === key && attempt.state !== 'dropped')
  if (verdict.kind === 'unaffected') return {name: gate, state: 'unaffected', cases: []}
  if (verdict.kind === 'green') return {name: gate, state: 'green', url: verdict.by.run?.url, cases: []}
  const running = own.find(isPending)
  const failure = verdict.kind === 'untested' ? undefined : own.findLast(isFailure)
  const cases = (failure?.cases ?? []).slice(0, CASES_SHOWN).map(({id}) => id)
  if (running) return {name: gate, state: failure ? 'rerunning' : 'running', url: running.run?.url, cases}
  if (!failure) return {name: gate, state: 'waiting', cases}
  return {name: gate, state: failure.state === 'red' ? 'red' : 'incomplete', url: failure.run?.url, cases}
}

function baseHold(verdicts: VerdictIndex): Reason | undefined {
  for (const {gate, verdict} of verdicts.of(BASE_ID)) {
    if (verdict.kind !== 'broken') continue
    const {gap, cases} = verdict.last
    const what = gap
      ? [gap.code, gap.detail].filter(Boolean).join(': ')
      : cases
          .slice(0, CASES_SHOWN)
          .map(({id}) => id)
          .join(', ')
    return {code: gap ? 'base-incomplete' : 'base-red', detail: `${gate}: ${what}`}
  }
  return undefined
}

function phaseOf(own: GateVerdict[], gates: GateStatus[], isGreenNow: boolean): EntryStatus['phase'] {
  if (isGreenNow) return 'ready'
  if (own.some(({verdict}) => verdict.kind === 'suspect' || verdict.kind === 'at-fault')) return 'suspect'
  return gates.some(({state}) => state === 'running' || state === 'rerunning') ? 'testing' : 'queued'
}

/** The median time of the slowest gate. */
function typicalRunMs({state, policy}: Tick): number | undefined {
  const medians = policy.gates.flatMap(({name}) => {
    const runs = state.attempts.filter(attempt => attempt.gate === name && isGreen(attempt) && !attempt.borrowed)
    const times = runs.map(run => endOf(run) - run.requestedAtMs).sort((a, b) => a - b)
    return times.slice(times.length >> 1, (times.length >> 1) + 1)
  })
  return medians.length > 0 ? Math.max(...medians) : undefined
}

/** Estimates count from the last event and not from now, so that an unchanged train is shown unchanged. */
function addEstimates(tick: Tick, line: EntryStatus[], train: Prefix[]): void {
  const runMs = typicalRunMs(tick)
  if (runMs === undefined) return
  const fromMs = tick.state.events.at(-1)?.atMs ?? 0
  for (const [index, entryStatus] of line.entries()) {
    const keys = Object.values(train[index]?.keys ?? {})
    const running = tick.state.attempts.findLast(attempt => isPending(attempt) && keys.includes(attempt.key))
    const startMs = running?.requestedAtMs ?? line[index - tick.policy.maxPrefixes]?.dueAtMs ?? fromMs
    entryStatus.dueAtMs = Math.max(
      line[index - 1]?.dueAtMs ?? fromMs,
      entryStatus.phase === 'ready' ? 0 : startMs + runMs
    )
  }
}

export function boardOf(tick: Tick, queueState: QueueState): Board {
  const verdicts = new VerdictIndex(queueState.verdicts)
  const about = ({id, head, title, url}: Entry): Pick<EntryStatus, 'id' | 'head' | 'title' | 'url'> => ({
    id,
    head,
    title: title.slice(0, 120),
    url
  })
  const hasWork = queueState.line.length > 0
  const hold =
    queueState.freeze ??
    (hasWork && queueState.landable.length === 0 ? (baseHold(verdicts) ?? throttleReason(tick)) : undefined)
  const train = queueState.train.filter(({entries}) => tick.tracked(entries.at(-1)?.id ?? ''))
  const entries = queueState.line.filter(({id}) => tick.tracked(id))
  const line = entries.map((entry, index): EntryStatus => {
    const prefix = train[index]
    const own = prefix ? verdicts.of(prefix.id) : []
    const gates = own.map(gateVerdict => gateStatus(gateVerdict, tick.state.attempts))
    const phase = hold ? 'held' : phaseOf(own, gates, prefix !== undefined && verdicts.isGreen(prefix.id))
    const edits = prefix?.edits.slice(0, 10) ?? []
    const remarks = annotationsOf(tick, entry, prefix)
    return {...about(entry), slot: index + 1, phase, reason: hold, gates, edits, remarks}
  })
  if (!hold) addEstimates(tick, line, train)
  const waiting = queueState.waiting.map(({entry, reason}): EntryStatus => ({
    ...about(entry),
    phase: 'waiting',
    reason,
    gates: [],
    edits: [],
    remarks: annotationsOf(tick, entry)
  }))
  return {line, waiting, hold}
}

/** Updates the board in the state, and notes what has become true of the train as a whole. */
export function updateBoard(tick: Tick, queueState: QueueState): void {
  const {state} = tick
  const before = state.board.hold?.code
  state.board = boardOf(tick, queueState)
  state.durable.tick.ready = queueState.landable.length > 0
  const onBase = new VerdictIndex(queueState.verdicts).of(BASE_ID)
  if (onBase.every(({verdict}) => verdict.kind === 'green' || verdict.kind === 'broken')) state.durable.gateBase = false
  const {hold} = state.board
  if (hold && hold.code !== before) {
    const type = hold.code.startsWith('base-') ? 'base-red' : queueState.freeze ? 'frozen' : 'held'
    tick.emit({type, reason: hold})
  }
  for (const {gate, verdict} of onBase) {
    const gap = verdict.kind === 'broken' ? verdict.last.gap : undefined
    if (!gap || !SETUP_GAPS.includes(gap.code)) continue
    tick.problems.push({
      code: 'gate-never-green',
      message: `The gate "${gate}" is incomplete on the base itself (${gap.code}: ${gap.detail ?? ''}), so no entry is at fault.`,
      hint: 'Correct the workflow, or the gate\'s "jobs", "may-skip", "artifacts", "records" or "must-run".'
    })
  }
}

export async function publish(tick: Tick): Promise<void> {
  await tick.saveArrivals()
  await tick.bestEffort('show the train', async () => {
    if (!(await tick.ports.notifier.publish(tick.state.board, tick.events, tick))) tick.needAnotherTick()
  })
}
