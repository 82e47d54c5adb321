/**
 * Reads what failed from the end of a log. A pull request writes its own log, so the result may be shown and may rank
 * runs, and proves nothing.
 */
import {decodeReport} from '../text/codec.js'
import {signatureOf} from './signature.js'
import {failedStepOutput, plainOutput, type Line} from './step-output.js'
import {failedTests} from './test-names.js'

/** How much of a log's end is read. Give more than this of a longer log, so that its first line is known to be cut. */
export const TAIL_BYTES = 4 * 2 ** 20

/** No line of the log is in it. Both fields are empty if the log holds nothing that another run would repeat. */
export interface LogFailure {
  /** The names of failed tests, sorted. */
  tests: string[]
  /** With no test named: a hash that is equal for like failures. */
  signature?: string
}

function endOf(bytes: Uint8Array): string {
  const text = decodeReport(bytes.subarray(-TAIL_BYTES))
  return bytes.length > TAIL_BYTES ? text.replace(/^[^\r\n]*/, '') : text
}

function failureIn(lines: readonly Line[]): LogFailure {
  const tests = failedTests(lines.map(line => line.text))
  const signature = tests.length > 0 ? undefined : signatureOf(lines)
  return signature ? {tests, signature} : {tests}
}

/** Reads the log of a job of GitHub Actions. `stepStartMs` is when the step that failed the job began. */
export function readJobLog(bytes: Uint8Array, stepStartMs?: number): LogFailure {
  return failureIn(failedStepOutput(endOf(bytes), stepStartMs))
}

/** Reads what a failed command printed. */
export function readOutput(bytes: Uint8Array): LogFailure {
  return failureIn(plainOutput(endOf(bytes)))
}
