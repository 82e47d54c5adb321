/** Renders findings for a terminal or a job summary. */
import {codeBlock, logLine, paragraphs} from '../../messages/text.js'
import type {Finding, Level} from '../analysis/diagnostic.js'

/** In the order in which they are shown. */
const LABELS: Record<Level, string> = {
  danger: 'WARNING',
  error: 'error',
  warning: 'warning',
  note: 'note',
  unchecked: 'not checked'
}

/** Sorts by level, and drops duplicates. */
export function inOrder(findings: Finding[]): Finding[] {
  const unique = new Map(findings.map(each => [JSON.stringify([each.code, each.file, each.line, each.message]), each]))
  return Object.keys(LABELS).flatMap(level => [...unique.values()].filter(each => each.level === level))
}

function describe({level, code, file, line, message, hint}: Finding): string {
  const place = file ? ` ${file}${line ? `:${line}` : ''}` : ''
  const text = `${logLine(`${LABELS[level]} [${code}]${place}`)}\n  ${logLine(message)}\n  Next: ${logLine(hint)}`
  return level === 'danger' ? text.replace(/^/gm, '!!! ') : text
}

export function describeAll(findings: Finding[]): string {
  return findings.map(describe).join('\n\n')
}

export function tally(findings: Finding[]): string {
  const count = (...levels: Level[]): number => findings.filter(({level}) => levels.includes(level)).length
  const plural = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`
  const counts = [
    plural(count('error'), 'error'),
    plural(count('danger', 'warning'), 'warning'),
    plural(count('note'), 'note')
  ]
  return `${counts.join(', ')}, ${count('unchecked')} not checked.`
}

/** Findings quote workflow files, so they go in code blocks, where nothing links or formats. */
export function asMarkdown(findings: Finding[]): string {
  const blocks = findings.map(each => codeBlock(describe(each).replace(/(.{80,}?) /g, '$1\n  ')))
  return `${paragraphs('## merge-train doctor', tally(findings), ...blocks)}\n`
}
