/** Looks up attempts by evidence key, and prefixes by parent, for blame. */
import type {Gate} from '../../policy/policy.js'
import {endOf, groupBy} from '../attempts.js'
import type {Attempt, Entry, History, Prefix} from '../model.js'

/** It leaves out attempts that the train cancelled, and those older than their gate's `reuse`. */
export class AttemptIndex {
  /** Oldest first. */
  readonly attempts: Attempt[]
  private readonly byKey: Map<string, Attempt[]>
  private readonly byId: Map<string, Prefix>
  private readonly children: Map<string, Prefix[]>

  constructor(prefixes: readonly Prefix[], history: History, gates: readonly Gate[], nowMs: number) {
    const reuseMs = new Map(gates.map(gate => [gate.name, gate.reuseMs]))
    this.attempts = history.attempts.filter(
      attempt =>
        attempt.state === 'pending' ||
        (attempt.state !== 'dropped' && nowMs - endOf(attempt) <= (reuseMs.get(attempt.gate) ?? 0))
    )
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
