/** Estimates when the entries of the line will land. Where past runs do not support an estimate, there is none. */
import type {EntryStatus} from '../../state/schema.js'
import {endOf, isGreen, isPending} from '../../train/attempts.js'
import {openWindow} from '../../train/landing/freeze-window.js'
import type {Prefix} from '../../train/model.js'
import type {BoardFacts} from './board.js'

/** How many green runs a gate needs before its time is predicted. */
const RUNS_MIN = 3
/** A run is expected to end within the time that this share of the past runs needed. */
const SHARE = 0.8
/** Estimates are rounded up to this, so that a small change edits no comment. */
const STEP_MS = 5 * 60_000

function usualMs({state}: BoardFacts, gate: string): number | undefined {
  const times = state.attempts
    .filter(attempt => attempt.gate === gate && isGreen(attempt) && !attempt.borrowed)
    .map(run => endOf(run) - run.requestedAtMs)
    .sort((a, b) => a - b)
  return times.length >= RUNS_MIN ? times[Math.ceil(times.length * SHARE) - 1] : undefined
}

/** Past runs say nothing of how a failure will turn out, nor of when these waits end. */
const isUnpredictable = ({phase, gates, remarks = []}: EntryStatus): boolean =>
  phase === 'suspect' ||
  gates.some(({failure}) => failure) ||
  remarks.some(({kind}) => kind === 'run-waits' || kind === 'base-moving')

/** When all the gates of an entry should have passed, if those that have not started can start at `freeAtMs`. */
function greenAtMs(facts: BoardFacts, {gates}: EntryStatus, prefix: Prefix, freeAtMs: number): number {
  const ends = new Map<string, number>()
  const endOfGate = (name: string): number => ends.get(name) ?? (ends.set(name, predict(name)).get(name) as number)
  const predict = (name: string): number => {
    const {state, batch} = gates.find(gate => gate.name === name) ?? {}
    if (state === 'green' || state === 'unaffected' || batch?.isGreen) return 0
    const running = facts.state.attempts.findLast(
      attempt =>
        isPending(attempt) && (attempt.key === prefix.keys[name] || (batch?.url && attempt.run?.url === batch.url))
    )
    const needs = facts.policy.gates.find(gate => gate.name === name)?.needs ?? []
    const startMs = running?.requestedAtMs ?? Math.max(freeAtMs, ...needs.map(endOfGate))
    return startMs + (usualMs(facts, name) ?? Infinity)
  }
  return Math.max(0, ...gates.map(({name}) => endOfGate(name)))
}

/**
 * The estimate for each slot. They count from the last event and not from now, so that an unchanged train is shown
 * unchanged. One that has passed, or that falls in a freeze window, is dropped and not moved.
 */
export function estimatesOf(facts: BoardFacts, line: EntryStatus[], train: Prefix[]): (number | undefined)[] {
  const fromMs = facts.state.events.at(-1)?.atMs ?? 0
  const times: number[] = []
  for (const [index, entryStatus] of line.entries()) {
    const prefix = train[index]
    if (!prefix || isUnpredictable(entryStatus)) break
    const freeAtMs = Math.max(fromMs, times[index - facts.policy.maxPrefixes] ?? 0)
    times.push(Math.max(times.at(-1) ?? 0, greenAtMs(facts, entryStatus, prefix, freeAtMs)))
  }
  return times
    .map(atMs => Math.ceil(atMs / STEP_MS) * STEP_MS)
    .map(atMs =>
      atMs > facts.nowMs && atMs < Infinity && !openWindow(facts.policy.freezeWindows, atMs) ? atMs : undefined
    )
}
