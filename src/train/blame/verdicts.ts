import {groupBy} from '../attempts.js'
import type {Finding, Prefix} from '../model.js'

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
    const before = this.before(finding)
    return before ? this.source(before) : finding
  }

  /** The findings on the same gate for the entries ahead that it reads, nearest first, and last for the base. */
  ahead(finding: Finding): Finding[] {
    const found: Finding[] = []
    for (let at = this.before(finding); at; at = this.before(at)) if (at.verdict.kind !== 'unaffected') found.push(at)
    return found
  }

  /** The findings on the same gate for the prefixes that extend this one. */
  behind({prefix, gate}: Finding): Finding[] {
    const start = `${prefix.id} `
    return this.all.filter(other => other.gate === gate && other.prefix.id.startsWith(start))
  }

  /** The finding on the same gate without the last entry. */
  before({prefix, gate}: Finding): Finding | undefined {
    return prefix.parent === undefined ? undefined : this.of(prefix.parent).find(other => other.gate === gate)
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
