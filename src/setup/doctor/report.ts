/** Renders findings for a terminal or a job summary. */
import {codeBlock, listOf, logLine, paragraphs} from '../../messages/text.js'
import {WORKFLOWS_FOLDER} from '../../policy/policy.js'
import type {Finding, Level} from '../analysis/diagnostic.js'

/** In the order in which they are shown. */
const LABELS: Record<Level, string> = {
  danger: 'WARNING',
  error: 'error',
  warning: 'warning',
  note: 'note',
  unchecked: 'not checked'
}

/** Within a level these come first: what may let a fault land, then what stops silently, then what holds the train. */
const BY_HARM = `main-ci-left-out publishes-unmerged checkout-not-prefix last-commit-diff step-skipped merge-group-only
  value-empty reads-event reads-draft required-not-gated other-ci job-excused paths-differ command-guessed input-guessed
  deploy-goes-quiet left-alone policy-kept job-skipped job-may-fail step-checks-pull other-queue auto-merge-in-use
  labels-empty advisory-blocks`.split(/\s+/)
/** A summary describes this many kinds of warning, and only names the others. */
const WARNINGS_MAX = 3

const rankOf = ({code}: Finding): number => (BY_HARM.includes(code) ? BY_HARM.indexOf(code) : BY_HARM.length)

/** Sorts by level and then by harm, and drops duplicates. */
export function inOrder(findings: Finding[]): Finding[] {
  const unique = new Map(findings.map(each => [JSON.stringify([each.code, each.file, each.line, each.message]), each]))
  const ranked = [...unique.values()].sort((one, other) => rankOf(one) - rankOf(other))
  return Object.keys(LABELS).flatMap(level => ranked.filter(each => each.level === level))
}

const plural = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`
const placeOf = ({file = '', line}: Finding): string => file + (line ? `:${line}` : '')

function describe(first: Finding, alike: Finding[] = []): string {
  const {level, code, file, message, hint} = first
  const others = alike.map(each => placeOf(each).replace(`${WORKFLOWS_FOLDER}/`, '')).filter(Boolean)
  const also =
    alike.length > 0
      ? `, and ${alike.length} more${others.length > 0 ? `: ${listOf([...new Set(others)], 6)}` : ''}`
      : ''
  const place = (file ? ` ${placeOf(first)}` : '') + also
  const text = `${logLine(`${LABELS[level]} [${code}]${place}`)}\n  ${logLine(message)}\n  Next: ${logLine(hint)}`
  return level === 'danger' ? text.replace(/^/gm, '!!! ') : text
}

export function describeAll(findings: Finding[]): string {
  return findings.map(each => describe(each)).join('\n\n')
}

/** Describes the first finding of each kind, and only the worst kinds of warning. `findings` must be in order. */
export function summarise(findings: Finding[]): string {
  const kindOf = ({level, code}: Finding): string => `${level} ${code}`
  const groups = [...new Set(findings.map(kindOf))].map(kind => findings.filter(each => kindOf(each) === kind))
  const at = (...levels: Level[]): Finding[][] => groups.filter(([first]) => first && levels.includes(first.level))
  const [blocking, warnings] = [at('danger', 'error'), at('warning')]
  const room = Math.max(1, WARNINGS_MAX - blocking.length)
  const shown = [...blocking, ...warnings.slice(0, room)].map(([first, ...alike]) => first && describe(first, alike))
  const count = (hidden: Finding[][], noun: string): string | false =>
    hidden.length > 0 && plural(hidden.flat().length, noun)
  const codes = warnings.slice(room).map(([first]) => first?.code)
  const rest = [
    codes.length > 0 && `${count(warnings.slice(room), 'more warning')} (${codes.join(', ')})`,
    count(at('note'), 'note'),
    count(at('unchecked'), 'unchecked point')
  ].filter(Boolean)
  return [...shown, rest.length > 0 && `--verbose adds ${rest.join(', ')}.`].filter(Boolean).join('\n')
}

export function tally(findings: Finding[]): string {
  const count = (...levels: Level[]): number => findings.filter(({level}) => levels.includes(level)).length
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
