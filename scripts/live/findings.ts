/** What a row found, beside what we assume, and how that is printed. */
import {shorten} from '../../src/messages/text.js'

const TEXT_LENGTH_MAX = 400

export interface Finding {
  /** `noted`: we assume nothing. `failed`: the row could not be played, which says nothing of GitHub. */
  result: 'same' | 'DIFFERS' | 'noted' | 'skipped' | 'FAILED'
  what: string
  assumed?: string
  seen: string
}

const oneLine = (text: string): string => shorten(text.replace(/\s+/g, ' ').trim(), TEXT_LENGTH_MAX)

export function describeFinding({result, what, assumed, seen}: Finding): string {
  const head = `  ${result.padEnd(8)} ${what}`
  if (result === 'skipped' || result === 'FAILED') return `${head}: ${oneLine(seen)}`
  const indent = ' '.repeat(13)
  return `${head}\n${indent}we assume:  ${assumed ?? 'nothing'}\n${indent}GitHub did: ${oneLine(seen)}`
}

export const isBad = ({result}: Finding): boolean => result === 'DIFFERS' || result === 'FAILED'

/** The last lines of the report, from the findings of each row by its name. */
export function summarize(rows: ReadonlyMap<string, readonly Finding[]>): string {
  const results: [Finding['result'], string][] = [
    ['same', 'As we assume'],
    ['noted', 'Noted'],
    ['skipped', 'Skipped'],
    ['DIFFERS', 'Different'],
    ['FAILED', 'Failed']
  ]
  const lines = results.map(([result, heading]) => {
    const names = [...rows].flatMap(([name, findings]) =>
      findings.filter(each => each.result === result).map(() => name)
    )
    const where = result !== 'same' && names.length > 0 ? ` (${[...new Set(names)].join(', ')})` : ''
    return `${heading}: ${names.length}${where}`
  })
  return lines.join('\n')
}
