/** What a local run reports when it ends: what landed, what did not, and why. */
import {plainQuote} from '../messages/events.js'
import {explainLocally, NOTICES} from '../messages/local.js'
import {describeHint} from '../messages/reports.js'
import type {Board, TrainEvent} from '../state/schema.js'
import type {State} from '../state/state.js'
import {isFailure} from '../train/attempts.js'
import {parseEntryRef, type Attempt, type Hint, type Reason, type ReasonCode} from '../train/model.js'
import type {Deletion} from './delete-merged.js'
import type {Failure} from './failure.js'
import type {RunNote} from './gates.js'
import {hasLanded, landingsOf, type Journal, type Request} from './journal.js'
import type {Warning} from './warnings.js'

/** A branch that did not land. */
export interface NotLanded {
  id: string
  reason: ReasonCode | 'interrupted'
  why: string
  next: string
  failedCases: string[]
  files?: readonly string[]
  /** The log file of the run that shows the failure. */
  log?: string
  failure?: Failure
}

export interface RunResult extends Partial<Deletion> {
  base: string
  /** In the order in which they landed, whether in this run or before it. */
  landed: string[]
  ejected: NotLanded[]
  held: NotLanded[]
  flakyCases: string[]
  /** Tests that failed, and that `quarantine` excused. Absent if there were none. */
  quarantinedCases?: string[]
  /** How many gate runs this process started. */
  runs: number
  logs: Omit<RunNote, 'startedAtMs'>[]
  gatesNotRun: string[]
  /** Absent if there were none. */
  warnings?: Warning[]
  /** Only for a dry run: the branches that can be built, in slot order. */
  order?: string[]
  interrupted?: true
}

export interface Facts {
  journal: Journal
  state: State
  notes: RunNote[]
  notRun: string[]
  warnings?: Warning[]
  /** Why the run stopped with entries still in the line, if the board does not say. */
  halt?: Reason | 'interrupted'
}

function notLanded(id: string, reason: Reason, failedCases: string[], log?: string): NotLanded {
  return {id, reason: reason.code, ...explainLocally(reason), failedCases, files: reason.files, log}
}

function withHints(result: NotLanded, hints: readonly Hint[] = []): NotLanded {
  return {
    ...result,
    next: [result.next, ...hints.map(hint => describeHint(hint, text => `"${plainQuote(text)}"`))].join(' ')
  }
}

function ejectedOf(
  id: string,
  {reason, cases, log, hints, failure}: NonNullable<Request['exit']>,
  base: string
): NotLanded {
  const result = {...notLanded(id, reason, cases, log), failure}
  const next = failure?.isBehind || failure?.ahead.length ? NOTICES.testedBehind(base, failure.ahead) : undefined
  return withHints({...result, next: [next, result.next].filter(Boolean).join(' ')}, hints)
}

function heldOf(id: string, {state, halt}: Facts): NotLanded {
  const {waiting, hold} = state.board
  const own =
    state.entries.find(entry => entry.id === id)?.hold?.reason ?? waiting.find(other => other.id === id)?.reason
  const reason = own ?? halt ?? hold
  if (reason === 'interrupted') return {id, reason, ...explainLocally(reason), failedCases: []}
  const isOnBase = reason?.code.startsWith('base-')
  const isTelling = (attempt: Attempt): boolean =>
    isOnBase ? attempt.members.length === 0 : !reason && attempt.members.some(member => parseEntryRef(member).id === id)
  const failure = state.attempts.findLast(attempt => isFailure(attempt) && isTelling(attempt))
  const cases = failure?.cases.map(failed => failed.id) ?? []
  const log = failure?.run?.url
  // With no reason at all, the entry's runs proved nothing and are backing off.
  return reason
    ? withHints(notLanded(id, reason, cases, log), failure?.hints)
    : {id, reason: 'incomplete', ...explainLocally('unproved'), failedCases: cases, log}
}

export function resultOf(facts: Facts): RunResult {
  const {journal, state, notes} = facts
  const landings = landingsOf(facts)
  const placeOf = (id: string): number => landings.findLastIndex(other => other.id === id)
  const landed = journal.requests.filter(request => hasLanded(request, landings)).map(({id}) => id)
  const quarantined = state.landed.flatMap(each =>
    landed.includes(each.id) && each.atMs >= journal.askedAtMs ? (each.quarantined ?? []) : []
  )
  const rest = journal.requests.filter(({id}) => !landed.includes(id))
  return {
    base: state.base,
    landed: landed.sort((a, b) => placeOf(a) - placeOf(b)),
    ejected: rest.flatMap(({id, exit}) => (exit ? [ejectedOf(id, exit, state.base)] : [])),
    held: rest.filter(({exit}) => !exit).map(({id}) => heldOf(id, facts)),
    ...(quarantined.length > 0 && {quarantinedCases: [...new Set(quarantined)]}),
    flakyCases: [...new Set(state.flakes.filter(({lastAtMs}) => lastAtMs >= journal.askedAtMs).map(({id}) => id))],
    runs: notes.length,
    logs: notes.map(({gate, prefix, outcome, log}) => ({gate, prefix, outcome, log})),
    gatesNotRun: facts.notRun,
    warnings: facts.warnings?.length ? facts.warnings : undefined,
    interrupted: facts.halt === 'interrupted' || undefined
  }
}

/** A dry run saves nothing, so what it found is read from its board and its events. */
export function previewOf(facts: Facts, board: Board, events: TrainEvent[]): RunResult {
  const requests = facts.journal.requests.map(request => {
    const event = events.find(({type, id}) => id === request.id && ['ejected', 'left', 'landed'].includes(type))
    const reason: Reason = event?.reason ?? {code: 'already-landed'}
    return {...request, exit: event && {reason, cases: []}}
  })
  const result = resultOf({...facts, journal: {...facts.journal, requests}, state: {...facts.state, board}})
  const order = board.line.map(({id}) => id)
  return {...result, held: result.held.filter(({id}) => !order.includes(id)), order}
}
