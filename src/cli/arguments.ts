/** Validators for the values of flags. */
import {InvalidArgumentError} from 'commander'

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.')
  return Number(text)
}

/** Refuses an empty value. An unset shell variable would otherwise give an empty gate, which passes everything. */
export function someText(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It must not be empty.')
  return text
}
