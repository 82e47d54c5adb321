/** Turns one file's bytes into a report with a verdict. */
import {messageOf} from '../errors.js'
import {decodeReport} from '../text/codec.js'
import {detect, refuseByOpening} from './detect.js'
import {checkLimit} from './limits.js'
import {NotAReportError, StoppedEarlyError, isExecuted, isFailed, type Report, type TestCase} from './report.js'
import {normalizeCase, normalizeMessage} from './normalize.js'

/** How much of an oversized file is read, to see whether it is a report at all. */
export const OPENING_BYTES = 4096

/** Reads one report, and never throws. `roots` are folders, each ending in a separator, to take out of ids. */
export function readReport(file: string, bytes: Uint8Array, roots: string[] = []): Report {
  return readSized(file, bytes, bytes.length, roots)
}

/** As `readReport`, for a file of `size` bytes. Over the size limit, its opening is enough. */
export function readSized(file: string, bytes: Uint8Array, size: number, roots: string[] = []): Report {
  let format: string | undefined
  try {
    refuseByOpening(file, decodeReport(bytes.subarray(0, OPENING_BYTES)))
    checkLimit('fileBytes', size, 'The size of the file')
    const reader = detect(file, decodeReport(bytes))
    format = reader.format
    const {found, stoppedEarly} = readCases(reader)
    checkLimit('cases', found.length, 'The number of test cases')
    const cases = found.map(test => normalizeCase(test, roots))
    const verdict = cases.some(isFailed) ? 'red' : cases.some(isExecuted) ? 'green' : 'empty'
    return {file, verdict, format, cases, ...(stoppedEarly && {stoppedEarly})}
  } catch (error) {
    return {...refusal(file, error), ...(format && {format})}
  }
}

function readCases(reader: {read(): TestCase[]}): {found: TestCase[]; stoppedEarly?: string} {
  try {
    return {found: reader.read()}
  } catch (error) {
    if (!(error instanceof StoppedEarlyError) || !error.cases.some(isFailed)) throw error
    return {found: error.cases, stoppedEarly: normalizeMessage(error.message)}
  }
}

export function refusal(file: string, error: unknown): Report {
  const report: Report = {file, verdict: 'unreadable', cases: [], problem: normalizeMessage(messageOf(error))}
  return error instanceof NotAReportError ? {...report, foreign: true} : report
}
