/** The text that `cut` prints when it ends. */
import {plainQuote} from '../messages/events.js'
import {listOf, shortSha} from '../messages/text.js'
import type {CutResult} from './cut.js'
import type {Failure} from './run-gates.js'
import {labelOf} from './errors.js'

function failureLines({pick, command, outcome, failedCases, gap, log}: Failure, start: string): string[] {
  const cause = gap ? ` (${plainQuote([gap.code, gap.detail].filter(Boolean).join(': '))})` : ''
  const verdict = `The gate is ${outcome}${cause}`
  return [
    pick
      ? `${verdict} with ${labelOf(pick)}, and green before it.`
      : `${verdict} on the start ${shortSha(start)} itself, so no pick is blamed.`,
    `  Command: ${plainQuote(command)}`,
    ...(failedCases.length > 0 ? [`  Failed: ${listOf(failedCases.map(plainQuote))}`] : []),
    `  Log: ${log}`,
    `Nothing was pushed. ${pick ? 'Leave that pick out, or pick what it needs before it.' : 'Check the gate, or the start.'}`
  ]
}

export function summaryOf({outcome, branch, start, tip, picks, runs, failure}: CutResult): string {
  if (failure) return failureLines(failure, start).join('\n')
  const rows = picks.map(pick =>
    pick.as ? `picked ${labelOf(pick)} as ${shortSha(pick.as)}` : `pick ${labelOf(pick)}`
  )
  const gated =
    runs === 0
      ? "No gate was run. A cut runs only those given by --gate, and none of the policy's."
      : `${runs} gate ${runs === 1 ? 'run was' : 'runs were'} green.`
  const closing = tip
    ? `${outcome === 'created' ? 'Created' : 'Extended'} ${branch} on origin, from ${shortSha(start)} to ${shortSha(tip)}. ${gated}`
    : `${branch} can be built on ${shortSha(start)}. This was a dry run: no gate was run, and nothing was pushed.`
  return [...rows, closing].join('\n')
}
