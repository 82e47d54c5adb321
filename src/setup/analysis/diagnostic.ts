/** A finding of `doctor` or `init`, and helpers for its wording. */
import type {Problem} from '../../errors.js'
import type {Place} from '../../workflow/parse.js'

/** Only an `error` fails `doctor`. `danger` is a warning that is shown first. `unchecked` names what was not examined. */
export type Level = 'error' | 'danger' | 'warning' | 'note' | 'unchecked'

export interface Finding extends Problem, Place {
  level: Level
}

export function finding(level: Level, code: string, {file, line}: Place, message: string, hint: string): Finding {
  return {level, code, file, line, message, hint}
}

export const quote = (text: string): string => JSON.stringify(text)

/** Lists names for a message: quoted, without duplicates, and cut short after `most`. */
export function quoteAll(names: readonly string[], most = 6): string {
  const all = [...new Set(names)].map(quote)
  return all.slice(0, most).join(', ') + (all.length > most ? ` and ${all.length - most} more` : '')
}
