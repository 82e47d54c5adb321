import {groupBy} from './attempts.js'
import {BASE_ID, type Finding, type Prefix} from './model.js'

/** Findings, looked up by prefix. */
export class Findings {
  private readonly byPrefix: Map<string, Finding[]>

  constructor(readonly all: readonly Finding[]) {
    this.byPrefix = groupBy(all, finding => finding.prefix.id)
  }

  /** What was found of the prefix's last entry, a finding for each gate. */
  of(prefixId: string): Finding[] {
    return this.byPrefix.get(prefixId) ?? []
  }

  prefix(prefixId: string): Prefix | undefined {
    return this.of(prefixId)[0]?.prefix
  }

  /** The finding that speaks for this one: its own, or that of the last entry ahead to change what the gate reads. */
  source(finding: Finding): Finding {
    if (finding.verdict.kind !== 'unaffected') return finding
    const before = this.of(finding.prefix.parent ?? BASE_ID).find(({gate}) => gate === finding.gate)
    return before ? this.source(before) : finding
  }

  /** Whether the prefix's content is green on every gate. */
  isGreen(prefixId: string): boolean {
    const findings = this.of(prefixId)
    return findings.length > 0 && findings.every(finding => this.source(finding).verdict.kind === 'green')
  }

  /** The gates whose input the prefix's last entry changes. */
  affected(prefixId: string): Finding[] {
    return this.of(prefixId).filter(finding => finding.verdict.kind !== 'unaffected')
  }
}
