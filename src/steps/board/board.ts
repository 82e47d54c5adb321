/** Works out the board, which is the train as people see it. Nothing here changes anything. */
import type {Policy} from '../../policy/policy.js'
import type {Board, EntryStatus, GateStatus} from '../../state/schema.js'
import type {ReadonlyState} from '../../state/state.js'
import {isFixer} from '../../train/admission/order.js'
import {VerdictIndex} from '../../train/blame/verdicts.js'
import {BASE_ID, type Entry, type GateVerdict, type Reason} from '../../train/model.js'
import type {QueueState} from '../queue/queue.js'
import {annotationsOf, moveAnnotations} from './annotations.js'
import {estimatesOf} from './estimates.js'
import {gateStatusOf} from './gates.js'

const CASES_SHOWN = 5
/** Entries wait for these reasons until the host has been asked about them, which a low quota puts off. */
const UNCHECKED: Reason['code'][] = ['unchecked', 'backlog', 'head-undated']

export interface BoardFacts {
  state: ReadonlyState
  policy: Policy
  nowMs: number
  /** Why no run may start now. */
  throttle?: Reason
}

function baseHold({state}: BoardFacts, verdicts: VerdictIndex): Reason | undefined {
  for (const {gate, verdict, prefix} of verdicts.of(BASE_ID)) {
    if (verdict.kind !== 'broken') continue
    const {gap, cases, run} = verdict.last
    const what = gap
      ? [gap.code, gap.detail].filter(Boolean).join(': ')
      : cases
          .slice(0, CASES_SHOWN)
          .map(({id}) => id)
          .join(', ')
    const landed = state.landed.findLast(({commit}) => commit === prefix.commit)
    return {
      code: gap ? 'base-incomplete' : 'base-red',
      detail: `${gate}: ${what}`,
      ids: landed && [landed.id],
      commit: prefix.commit,
      url: run?.url
    }
  }
  return undefined
}

function holdOf(facts: BoardFacts, queueState: QueueState, verdicts: VerdictIndex): Reason | undefined {
  const {freeze, line, landable, waiting} = queueState
  if (freeze) return freeze
  if (line.length > 0) return landable.length === 0 ? (baseHold(facts, verdicts) ?? facts.throttle) : undefined
  return waiting.some(({reason}) => UNCHECKED.includes(reason.code)) ? facts.throttle : undefined
}

function phaseOf(own: GateVerdict[], gates: GateStatus[], isGreenNow: boolean): EntryStatus['phase'] {
  if (isGreenNow) return 'ready'
  if (own.some(({verdict}) => verdict.kind === 'suspect' || verdict.kind === 'at-fault')) return 'suspect'
  return gates.some(({state}) => state === 'running' || state === 'rerunning') ? 'testing' : 'queued'
}

function about({id, head, title, url}: Entry): Pick<EntryStatus, 'id' | 'head' | 'title' | 'url'> {
  return {id, head, title: title.slice(0, 120), url}
}

/** `land` draws the board from the queue as it was before its merges, so a wait may be on entries that have landed since. */
function afterLandings(reason: Reason, isLanded: (id: string) => boolean): Reason {
  if (!reason.ids?.every(isLanded)) return reason
  if (reason.code === 'conflict-ahead') return {...reason, detail: 'landed'}
  return reason.code === 'rule-up-to-date' ? {code: reason.code} : reason
}

export function boardOf(facts: BoardFacts, queueState: QueueState): Board {
  const {state, policy} = facts
  const verdicts = new VerdictIndex(queueState.verdicts)
  const tracked = new Map(state.entries.map(entry => [entry.id, entry]))
  const hold = holdOf(facts, queueState, verdicts)
  const stopsFixers = hold?.code === 'frozen' && policy.fixersPassFreeze === false
  const train = queueState.train.filter(({entries}) => tracked.has(entries.at(-1)?.id ?? ''))
  const entries = queueState.line.filter(({id}) => tracked.has(id))
  const batchEnds = new Set(policy.verify === 'batch' ? train.map(({id}) => id) : [])
  const line = entries.map((entry, index): EntryStatus => {
    const prefix = train[index]
    const own = prefix ? verdicts.of(prefix.id) : []
    const gates = own.map(gateVerdict => gateStatusOf(gateVerdict, {attempts: state.attempts, verdicts, batchEnds}))
    const fixes = isFixer({...entry, reorders: tracked.get(entry.id)?.reorders ?? []})
    const isExempt = queueState.freeze
      ? !stopsFixers && entries.slice(0, index + 1).every(({request}) => request.fixesBase)
      : fixes && hold?.code.startsWith('base-')
    const reason = isExempt ? undefined : hold
    const remarks = [...moveAnnotations(facts, entry, entries), ...(annotationsOf(facts, entry, prefix) ?? [])]
    return {
      ...about(entry),
      slot: index + 1,
      phase: reason ? 'held' : phaseOf(own, gates, prefix !== undefined && verdicts.isGreen(prefix.id)),
      reason,
      isFixer: fixes || undefined,
      gates,
      edits: prefix?.edits.slice(0, 10) ?? [],
      remarks: remarks.length > 0 ? remarks : undefined
    }
  })
  const estimates = hold ? [] : estimatesOf(facts, line, train)
  const waiting = queueState.waiting.map(({entry, reason}): EntryStatus => ({
    ...about(entry),
    phase: 'waiting',
    reason: afterLandings(reason, id => !tracked.has(id) && state.landed.some(each => each.id === id)),
    gates: [],
    edits: [],
    remarks: annotationsOf(facts, entry)
  }))
  return {
    line: line.map((entryStatus, index) => ({...entryStatus, dueAtMs: estimates[index]})),
    waiting,
    hold,
    stopsFixers: stopsFixers || undefined,
    recentEjections: state.board.recentEjections
  }
}
