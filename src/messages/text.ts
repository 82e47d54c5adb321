/** Escapes text from pull requests, branches and reports for Markdown, logs and shells, and formats small values. */
import {stripAnsi} from '../text/ansi.js'
import {shortenId} from '../text/shorten.js'

const CONTROL = /[\p{Cc}\p{Zl}\p{Zp}\u202A-\u202E\u2066-\u2069]+/gu

export function shorten(text: string, length: number): string {
  if (text.length <= length) return text
  return `${text.slice(0, length - 1).replace(/[\uD800-\uDBFF]$/, '')}…`
}

/** One line, with no control characters. */
export function oneLine(text: string): string {
  return stripAnsi(text).replace(CONTROL, ' ').trim()
}

/** A line that a runner cannot take for a command: it obeys `::x::` at the start of a line, and `##[x]` anywhere. */
export function logLine(text: string): string {
  return oneLine(text).replaceAll('##[', '## [').replace(/^::/, ': :')
}

/**
 * Breaks up `<!--`, which could forge one of our hidden markers, and `##[`, which a runner obeys if the text is logged.
 */
function inert(text: string): string {
  return text.replaceAll('<!--', '<! --').replaceAll('##[', '## [')
}

function fenceFor(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0)
  return '`'.repeat(Math.max(least, longest + 1))
}

/** A Markdown code span, in which nothing links, mentions or formats. */
export function code(text: string, length = 300): string {
  const line = inert(shorten(oneLine(text), length)) || ' '
  const fence = fenceFor(line, 1)
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `${fence}${line}${fence}`
}

/** A code span for a test's id. Ids that differ only near their ends still look different. */
export const testCode = (id: string, length = 300): string => code(shortenId(id, length), Infinity)

export function codeBlock(text: string, language = ''): string {
  const lines = stripAnsi(text).split(/\r\n?|\n/)
  const body = inert(lines.map(line => line.replaceAll('\t', '  ').replace(CONTROL, ' ')).join('\n')).trimEnd()
  const fence = fenceFor(body, 3)
  return `${fence}${language}\n${body}\n${fence}`
}

/** A table is split at its bars before code spans are read, so bars are escaped even inside those. */
export function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map(cell => cell.replace(/\\*\|/g, '\\|')).join(' | ')} |`
  return [line(header), line(header.map(() => '---')), ...rows.map(line)].join('\n')
}

/** Links only to web addresses. A local run has a log file instead. */
export function link(label: string, url: string | undefined): string {
  return url && /^https?:\/\/[^\s<>()]+$/.test(url) ? `[${label}](${url})` : label
}

export function shellWord(text: string): string {
  return /^[\w./@=+][\w./@=+:-]*$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`
}

/** Turns a change's id into what people call it. */
export type Naming = (id: string) => string

/** A local branch goes by its name, even if that is a number. */
export const branchName: Naming = id => id

/** `#12` for a pull request. Any other id is left as it is. */
export function nameOf(id: string): string {
  return /^\d+$/.test(id) ? `#${id}` : id
}

export function listOf(items: readonly string[], most = 10): string {
  const more = items.length - most
  return items.slice(0, most).join(', ') + (more > 0 ? ` and ${more} more` : '')
}

export const shortSha = (commit: string): string => commit.slice(0, 7)

export function timeOf(atMs: number): string {
  return `${new Date(atMs).toISOString().slice(0, 16).replace('T', ' ')} UTC`
}

export function durationOf(ms: number): string {
  const minutes = Math.round(ms / 60_000)
  if (minutes < 1) return 'under a minute'
  return minutes < 90 ? `${minutes} min` : `${(minutes / 60).toFixed(1)} h`
}

export function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n')
}
