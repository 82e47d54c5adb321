/** What `merge-train run` and `add --wait` print when they end, and their exit status. */
import {dirname, relative} from 'node:path'
import type {Failure} from '../local/failure.js'
import type {RunResult, NotLanded} from '../local/result.js'
import {listOf, oneLine} from '../messages/text.js'
import {EXIT, print, printJson} from './output.js'

const SHOWN = {cases: 10, messages: 3, messageLines: 8}

export interface OutputFlags {
  json?: boolean
  events?: boolean
}

function shortPath(path: string): string {
  const way = relative(process.cwd(), path)
  return way.startsWith('..') ? path : way
}

const row = (label: string, text: string): string => `${label.padEnd(9)}${oneLine(text)}`

const indented = (lines: string[]): string[] => lines.map(line => `${' '.repeat(11)}| ${line}`.trimEnd())

function failureRows(failure: Failure): string[] {
  const {gate, messages, tests, exitCode, gap, logTail, testsInLog, commit, ahead, reproduce} = failure
  const facts = [
    gap && `gave no result (${gap})`,
    exitCode !== undefined && `exited with ${exitCode}`,
    tests && `had ${tests.failed} of ${tests.executed} executed tests fail, and ${tests.skipped} skipped`
  ].filter(Boolean)
  return [
    row('', `Tested: ${commit}${ahead.length > 0 ? `, behind ${listOf(ahead)}` : ''}`),
    ...(facts.length > 0 ? [row('', `${gate} ${facts.join(' and ')}.`)] : []),
    ...messages
      .slice(0, SHOWN.messages)
      .flatMap(({id, message}) => [row('', `${id}:`), ...indented(message.split('\n').slice(0, SHOWN.messageLines))]),
    ...(testsInLog ? [row('', 'The log names these failed tests:'), ...indented(testsInLog)] : []),
    ...(logTail ? [row('', 'The log ends with:'), ...indented(logTail.split('\n'))] : []),
    // It must stay as it is, even if a command in it has several lines.
    ...(reproduce ? [`${row('', 'To repeat it:')} ${reproduce}`] : [])
  ]
}

/** `cases` is bounded, so the number of the rest comes from the run's own count. */
function failedRow(cases: string[], count = 0): string {
  const shown = cases.slice(0, SHOWN.cases)
  const more = (cases.length > SHOWN.cases ? Math.max(count, cases.length) : cases.length) - shown.length
  return `Failed: ${shown.join(', ')}${more > 0 ? ` and ${more} more` : ''}`
}

/** Branches that have the same reason share one row. */
function notLandedRows(label: string, notLanded: NotLanded[]): string[] {
  const groups = new Map<string, NotLanded[]>()
  for (const each of notLanded) {
    const key = JSON.stringify({...each, id: undefined})
    groups.set(key, [...(groups.get(key) ?? []), each])
  }
  return [...groups.values()].flatMap(group => {
    const {reason, why, next, failedCases, log, failure} = group[0] as NotLanded
    const details = [
      why,
      failedCases.length > 0 && failedRow(failedCases, failure?.tests?.failed),
      log && `Log: ${shortPath(log)}`
    ]
    return [
      row(label, `${group.map(({id}) => id).join(', ')} (${reason})`),
      ...details.flatMap(text => (text ? [row('', text)] : [])),
      ...(failure ? failureRows(failure) : []),
      row('', next)
    ]
  })
}

function closing({base, order, landed, ejected, held, runs, logs}: RunResult): string {
  if (order) return 'This was a dry run: no gate was run, and nothing was changed.'
  const total = landed.length + ejected.length + held.length
  const where = logs[0] ? ` Logs: ${shortPath(dirname(logs[0].log))}` : ''
  return `${landed.length} of ${total} landed on ${base}, with ${runs} gate ${runs === 1 ? 'run' : 'runs'}.${where}`
}

export function summaryOf(result: RunResult): string {
  const {order = [], landed, ejected, held, flakyCases, quarantinedCases = [], deleted = [], kept = []} = result
  return [
    ...landed.map(id => row('landed', id)),
    ...order.map((id, index) => row(`slot ${index + 1}`, id)),
    ...notLandedRows('ejected', ejected),
    ...notLandedRows('held', held),
    ...flakyCases.map(id => row('flaky', id)),
    ...quarantinedCases.map(id => row('excused', `${id} (failed in quarantine)`)),
    ...deleted.map(id => row('deleted', id)),
    ...kept.map(({id, why}) => row('kept', `${id}: ${why}`)),
    ...(result.warnings ?? []).map(({message}) => row('warning', message)),
    closing(result)
  ].join('\n')
}

export function printResult(result: RunResult, {json, events}: OutputFlags): void {
  if (json) printJson(events ? {type: 'result', ...result} : result)
  else print(summaryOf(result))
  process.exitCode = result.ejected.length + result.held.length === 0 ? EXIT.done : EXIT.badResult
}
