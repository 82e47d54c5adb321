/** Looks up verdicts by prefix, and follows one gate's verdicts up and down a chain. */
import {groupBy} from '../attempts.js'
import type {GateVerdict, Prefix} from '../model.js'

export class VerdictIndex {
  private readonly byPrefix: Map<string, GateVerdict[]>

  constructor(readonly all: readonly GateVerdict[]) {
    this.byPrefix = groupBy(all, gateVerdict => gateVerdict.prefix.id)
  }

  /** The verdicts on the prefix's last entry, one for each gate. */
  of(prefixId: string): GateVerdict[] {
    return this.byPrefix.get(prefixId) ?? []
  }

  prefix(prefixId: string): Prefix | undefined {
    return this.of(prefixId)[0]?.prefix
  }

  /**
   * The verdict itself or, if it is `unaffected`, that of the nearest prefix ahead that changes what the gate reads.
   */
  source(gateVerdict: GateVerdict): GateVerdict {
    if (gateVerdict.verdict.kind !== 'unaffected') return gateVerdict
    const before = this.before(gateVerdict)
    return before ? this.source(before) : gateVerdict
  }

  /** The same gate's verdicts on the prefixes ahead that change what it reads, nearest first. The base's is last. */
  ahead(gateVerdict: GateVerdict): GateVerdict[] {
    const found: GateVerdict[] = []
    for (let at = this.before(gateVerdict); at; at = this.before(at))
      if (at.verdict.kind !== 'unaffected') found.push(at)
    return found
  }

  /** The same gate's verdicts on the prefixes that extend this one. */
  behind({prefix, gate}: GateVerdict): GateVerdict[] {
    const start = `${prefix.id} `
    return this.all.filter(other => other.gate === gate && other.prefix.id.startsWith(start))
  }

  /** The same gate's verdict on the parent prefix. */
  before({prefix, gate}: GateVerdict): GateVerdict | undefined {
    return prefix.parent === undefined ? undefined : this.of(prefix.parent).find(other => other.gate === gate)
  }

  /** Whether the prefix's content is green on every gate. */
  isGreen(prefixId: string): boolean {
    const verdicts = this.of(prefixId)
    return verdicts.length > 0 && verdicts.every(gateVerdict => this.source(gateVerdict).verdict.kind === 'green')
  }

  /** The verdicts of the gates whose input the prefix's last entry changes. */
  affected(prefixId: string): GateVerdict[] {
    return this.of(prefixId).filter(gateVerdict => gateVerdict.verdict.kind !== 'unaffected')
  }
}
