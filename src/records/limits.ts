/** The limits on the size of test reports, and the checks that enforce them. */
import {UnreadableReportError} from './report.js'

const MIB = 2 ** 20

/** A pull request writes the reports, so everything about them is bounded. docs/records.md lists these. */
export const LIMITS = {
  /** One report. */
  fileBytes: 128 * MIB,
  /** One artifact, as downloaded. */
  artifactBytes: 1024 * MIB,
  /** All the files that are read from one artifact or folder, once unzipped. */
  expandedBytes: 2048 * MIB,
  /** Members of one zip, or matching files in one folder. */
  files: 100_000,
  /** Names looked at in the search of one folder. */
  folderEntries: 2_000_000,
  /** Folders in a path, and levels of nesting in a report. */
  depth: 100,
  /** Tags, brackets or lines in one report: they, more than its size, decide what parsing costs. */
  nodes: 2_000_000,
  /** Test cases in one report, artifact or folder. */
  cases: 2_000_000,
  /** Longer ids and messages are shortened, not refused. */
  idChars: 500,
  messageChars: 1000
} as const

export function checkLimit(limit: keyof typeof LIMITS, amount: number, what: string): void {
  if (amount <= LIMITS[limit]) return
  const most = limit.endsWith('Bytes') ? `${LIMITS[limit] / MIB} MiB` : LIMITS[limit].toLocaleString('en-US')
  throw new UnreadableReportError(`${what} is over the limit of ${most}.`)
}

/** Refuses a text before it is parsed, by a count of the characters that open a node. */
export function checkNodes(text: string, openers: string, what: string): void {
  let count = 0
  for (const opener of openers) {
    for (let at = text.indexOf(opener); at >= 0 && count <= LIMITS.nodes; at = text.indexOf(opener, at + 1)) count++
  }
  checkLimit('nodes', count, `The number of ${what}`)
}

export function linesOf(text: string): string[] {
  const unix = text.replace(/\r\n?/g, '\n')
  checkNodes(unix, '\n', 'lines')
  return unix.split('\n')
}
