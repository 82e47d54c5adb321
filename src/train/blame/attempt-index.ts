/** Looks up attempts by evidence key, and prefixes by parent, for blame. */
import type {Gate} from '../../policy/policy.js'
import {endOf, groupBy, isGreen, openReds} from '../attempts.js'
import {outlives, ranNoTests} from '../coverage.js'
import type {Attempt, Entry, History, Prefix} from '../model.js'

/** A control that had no test to run, or a revert with no result, says nothing against the content that it ran on. */
function isBlankControl(attempt: Attempt): boolean {
  const {isControl, state, revertOf} = attempt
  return isControl === true && state === 'incomplete' && (revertOf !== undefined || ranNoTests(attempt))
}

/** Blame can take this many runs of a gate, one after the other. */
const RUNS_IN_A_ROW = 8

/**
 * For how long a run counts for blame. `reuse` limits only what may land: if failures expired as soon, one could be
 * gone before its rerun ended, and the entry would be rerun for ever.
 */
function blameSpanMs({reuseMs, timeoutMs}: Gate): number {
  return Math.max(reuseMs, 24 * 3_600_000, RUNS_IN_A_ROW * timeoutMs)
}

/** It leaves out attempts that the train cancelled, and those that are too old to count. */
export class AttemptIndex {
  /** Oldest first. */
  readonly attempts: Attempt[]
  private readonly isFresh: (green: Attempt) => boolean
  private readonly byKey: Map<string, Attempt[]>
  private readonly blankControls: Map<string, Attempt[]>
  private readonly byId: Map<string, Prefix>
  private readonly children: Map<string, Prefix[]>

  constructor(prefixes: readonly Prefix[], history: History, gates: readonly Gate[], nowMs: number) {
    const reuseMs = new Map(gates.map(gate => [gate.name, gate.reuseMs]))
    const spanMs = new Map(gates.map(gate => [gate.name, blameSpanMs(gate)]))
    this.isFresh = green => nowMs - endOf(green) <= (reuseMs.get(green.gate) ?? 0)
    const valid = history.attempts.filter(
      attempt =>
        attempt.state === 'pending' ||
        (attempt.state !== 'dropped' && nowMs - endOf(attempt) <= (spanMs.get(attempt.gate) ?? 0))
    )
    this.attempts = valid.filter(attempt => !isBlankControl(attempt))
    this.blankControls = groupBy(valid.filter(isBlankControl), attempt => attempt.key)
    this.byKey = groupBy(this.attempts, attempt => attempt.key)
    this.byId = new Map(prefixes.map(prefix => [prefix.id, prefix]))
    const descendants = prefixes.filter(prefix => prefix.parent !== undefined)
    this.children = groupBy(descendants, prefix => prefix.parent ?? '')
  }

  ofKey(key: string | undefined): Attempt[] {
    return this.byKey.get(key ?? '') ?? []
  }

  on(prefix: Prefix, gate: string): Attempt[] {
    return this.ofKey(prefix.keys[gate])
  }

  /** The controls on the prefix that say nothing against it. `on` and `attempts` leave them out. */
  blankControlsOn(prefix: Prefix, gate: string): Attempt[] {
    return this.blankControls.get(prefix.keys[gate] ?? '') ?? []
  }

  /** The runs on a key that were started as controls, blank ones included. */
  controlsOn(key = ''): Attempt[] {
    return [...this.ofKey(key).filter(({isControl}) => isControl), ...(this.blankControls.get(key) ?? [])]
  }

  /** The green that the prefix can land on: no older than `reuse`, with the prefix's changes in its diff, and not void. */
  greenOn(prefix: Prefix, gate: string): Attempt | undefined {
    const attempts = this.on(prefix, gate)
    const green = attempts.findLast(
      attempt => isGreen(attempt) && this.isFresh(attempt) && !prefix.unfit?.includes(attempt.nonce)
    )
    return green && openReds(attempts).every(red => outlives(green, red)) ? green : undefined
  }

  parentOf(prefix: Prefix): Prefix | undefined {
    return prefix.parent === undefined ? undefined : this.byId.get(prefix.parent)
  }

  /** The prefixes that extend this one, nearest first, except those that add the entry `without`. */
  behind(prefix: Prefix, without?: Entry): Prefix[] {
    const found = [prefix]
    for (const {id} of found) {
      found.push(...(this.children.get(id) ?? []).filter(child => child.entries.at(-1)?.id !== without?.id))
    }
    return found.slice(1)
  }
}
