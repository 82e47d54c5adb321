import {groupBy} from '../attempts.js'
import type {GateVerdict, Prefix} from '../model.js'

/** Findings, looked up by prefix. */
export class VerdictIndex {
  private readonly byPrefix: Map<string, GateVerdict[]>

  constructor(readonly all: readonly GateVerdict[]) {
    this.byPrefix = groupBy(all, gateVerdict => gateVerdict.prefix.id)
  }

  /** What was found of the prefix's last entry, a finding for each gate. */
  of(prefixId: string): GateVerdict[] {
    return this.byPrefix.get(prefixId) ?? []
  }

  prefix(prefixId: string): Prefix | undefined {
    return this.of(prefixId)[0]?.prefix
  }

  /** The finding that speaks for this one: its own, or that of the last entry ahead to change what the gate reads. */
  source(gateVerdict: GateVerdict): GateVerdict {
    if (gateVerdict.verdict.kind !== 'unaffected') return gateVerdict
    const before = this.before(gateVerdict)
    return before ? this.source(before) : gateVerdict
  }

  /** The findings on the same gate for the entries ahead that it reads, nearest first, and last for the base. */
  ahead(gateVerdict: GateVerdict): GateVerdict[] {
    const found: GateVerdict[] = []
    for (let at = this.before(gateVerdict); at; at = this.before(at))
      if (at.verdict.kind !== 'unaffected') found.push(at)
    return found
  }

  /** The findings on the same gate for the prefixes that extend this one. */
  behind({prefix, gate}: GateVerdict): GateVerdict[] {
    const start = `${prefix.id} `
    return this.all.filter(other => other.gate === gate && other.prefix.id.startsWith(start))
  }

  /** The finding on the same gate without the last entry. */
  before({prefix, gate}: GateVerdict): GateVerdict | undefined {
    return prefix.parent === undefined ? undefined : this.of(prefix.parent).find(other => other.gate === gate)
  }

  /** Whether the prefix's content is green on every gate. */
  isGreen(prefixId: string): boolean {
    const verdicts = this.of(prefixId)
    return verdicts.length > 0 && verdicts.every(gateVerdict => this.source(gateVerdict).verdict.kind === 'green')
  }

  /** The gates whose input the prefix's last entry changes. */
  affected(prefixId: string): GateVerdict[] {
    return this.of(prefixId).filter(gateVerdict => gateVerdict.verdict.kind !== 'unaffected')
  }
}
