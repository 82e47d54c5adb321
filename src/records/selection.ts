/** Selects report files by a gate's globs, and reads them within the limits. */
import {globMatcher} from '../text/glob.js'
import {checkLimit, LIMITS} from './limits.js'
import type {Report} from './report.js'

/** The first compressed bytes of an oversized file can expand to this size. */
const OVERSIZED_COST_BYTES = 8 * 2 ** 20

/** The globs that include files. With none, every file is included. */
export function including(globs: string[]): string[] {
  const positive = globs.filter(glob => !isExclusion(glob))
  return positive.length > 0 ? positive : ['**']
}

/** Tests a relative path with forward slashes. A glob that starts with `!` leaves files out. */
export function matcher(globs: string[]): (path: string) => boolean {
  const included = including(globs).map(glob => globMatcher(glob, 'wide'))
  const excluded = globs.filter(isExclusion).map(glob => globMatcher(glob.slice(1), 'narrow'))
  return path => included.some(matches => matches(path)) && !excluded.some(matches => matches(path))
}

function isExclusion(glob: string): boolean {
  return glob.startsWith('!') && !glob.startsWith('!(')
}

/** Reads the chosen files of an artifact or folder. Their sizes are checked before the first is opened. */
export async function readAll<File extends {size: number}>(
  files: File[],
  read: (file: File) => Promise<Report>
): Promise<Report[]> {
  const total = files.reduce((sum, {size}) => sum + (size > LIMITS.fileBytes ? OVERSIZED_COST_BYTES : size), 0)
  checkLimit('expandedBytes', total, 'The total size of the matching files')
  const reports: Report[] = []
  let cases = 0
  for (const file of files) {
    const report = await read(file)
    cases += report.cases.length
    checkLimit('cases', cases, 'The number of test cases')
    if (!report.foreign) reports.push(report)
  }
  return reports
}
