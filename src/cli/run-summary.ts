/** The text that `merge-train run` prints when it ends. */
import {dirname, relative} from 'node:path'
import type {RunResult, NotLanded} from '../local/result.js'
import {listOf, oneLine} from '../messages/text.js'

function shortPath(path: string): string {
  const way = relative(process.cwd(), path)
  return way.startsWith('..') ? path : way
}

const row = (label: string, text: string): string => `${label.padEnd(9)}${oneLine(text)}`

/** Branches that have the same reason share one row. */
function notLandedRows(label: string, notLanded: NotLanded[]): string[] {
  const groups = new Map<string, NotLanded[]>()
  for (const each of notLanded) {
    const key = JSON.stringify({...each, id: undefined})
    groups.set(key, [...(groups.get(key) ?? []), each])
  }
  return [...groups.values()].flatMap(group => {
    const {reason, why, next, failedCases, log} = group[0] as NotLanded
    const details = [
      why,
      failedCases.length > 0 && `Failed: ${listOf(failedCases)}`,
      log && `Log: ${shortPath(log)}`,
      next
    ]
    return [
      row(label, `${group.map(({id}) => id).join(', ')} (${reason})`),
      ...details.flatMap(text => (text ? [row('', text)] : []))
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
    closing(result)
  ].join('\n')
}
