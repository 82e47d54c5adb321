/** Works out the board, which is the train as people see it. Nothing here changes anything. */
import type {Policy} from '../../policy/policy.js'
import type {Board, EntryStatus, GateStatus} from '../../state/schema.js'
import type {ReadonlyState} from '../../state/state.js'
import {endOf, isFailure, isGreen, isPending} from '../../train/attempts.js'
import {VerdictIndex} from '../../train/blame/verdicts.js'
import {BASE_ID, type Attempt, type Entry, type GateVerdict, type Prefix, type Reason} from '../../train/model.js'
import type {QueueState} from '../queue/queue.js'
import {annotationsOf} from './annotations.js'

const CASES_SHOWN = 5
/** Entries wait for these reasons until the host has been asked about them, which a low quota puts off. */
const UNCHECKED: Reason['code'][] = ['unchecked', 'backlog', 'head-undated']

export interface BoardFacts {
  state: ReadonlyState
  policy: Policy
  /** Why no run may start now. */
  throttle?: Reason
}

function gateStatus({gate, key, verdict}: GateVerdict, attempts: readonly Attempt[]): GateStatus {
  const own = attempts.filter(attempt => attempt.key === key && !['dropped', 'forgiven'].includes(attempt.state))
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
function typicalRunMs({state, policy}: BoardFacts): number | undefined {
  const medians = policy.gates.flatMap(({name}) => {
    const runs = state.attempts.filter(attempt => attempt.gate === name && isGreen(attempt) && !attempt.borrowed)
    const times = runs.map(run => endOf(run) - run.requestedAtMs).sort((a, b) => a - b)
    return times.slice(times.length >> 1, (times.length >> 1) + 1)
  })
  return medians.length > 0 ? Math.max(...medians) : undefined
}

/** Estimates count from the last event and not from now, so that an unchanged train is shown unchanged. */
function addEstimates(facts: BoardFacts, line: EntryStatus[], train: Prefix[]): void {
  const runMs = typicalRunMs(facts)
  if (runMs === undefined) return
  const fromMs = facts.state.events.at(-1)?.atMs ?? 0
  for (const [index, entryStatus] of line.entries()) {
    // Past runs say nothing of when these waits end.
    if (entryStatus.remarks?.some(({kind}) => kind === 'run-waits' || kind === 'base-moving')) return
    const keys = Object.values(train[index]?.keys ?? {})
    const running = facts.state.attempts.findLast(attempt => isPending(attempt) && keys.includes(attempt.key))
    const startMs = running?.requestedAtMs ?? line[index - facts.policy.maxPrefixes]?.dueAtMs ?? fromMs
    entryStatus.dueAtMs = Math.max(
      line[index - 1]?.dueAtMs ?? fromMs,
      entryStatus.phase === 'ready' ? 0 : startMs + runMs
    )
  }
}

export function boardOf(facts: BoardFacts, queueState: QueueState): Board {
  const verdicts = new VerdictIndex(queueState.verdicts)
  const about = ({id, head, title, url}: Entry): Pick<EntryStatus, 'id' | 'head' | 'title' | 'url'> => ({
    id,
    head,
    title: title.slice(0, 120),
    url
  })
  const tracked = new Set(facts.state.entries.map(({id}) => id))
  const isStalled = queueState.line.length > 0 && queueState.landable.length === 0
  const hasUnchecked =
    queueState.line.length === 0 && queueState.waiting.some(({reason}) => UNCHECKED.includes(reason.code))
  const hold =
    queueState.freeze ??
    (isStalled ? (baseHold(verdicts) ?? facts.throttle) : hasUnchecked ? facts.throttle : undefined)
  const train = queueState.train.filter(({entries}) => tracked.has(entries.at(-1)?.id ?? ''))
  const entries = queueState.line.filter(({id}) => tracked.has(id))
  const line = entries.map((entry, index): EntryStatus => {
    const prefix = train[index]
    const own = prefix ? verdicts.of(prefix.id) : []
    const gates = own.map(gateVerdict => gateStatus(gateVerdict, facts.state.attempts))
    const phase = hold ? 'held' : phaseOf(own, gates, prefix !== undefined && verdicts.isGreen(prefix.id))
    const edits = prefix?.edits.slice(0, 10) ?? []
    const remarks = annotationsOf(facts, entry, prefix)
    return {...about(entry), slot: index + 1, phase, reason: hold, gates, edits, remarks}
  })
  if (!hold) addEstimates(facts, line, train)
  const waiting = queueState.waiting.map(({entry, reason}): EntryStatus => ({
    ...about(entry),
    phase: 'waiting',
    reason,
    gates: [],
    edits: [],
    remarks: annotationsOf(facts, entry)
  }))
  return {line, waiting, hold}
}
