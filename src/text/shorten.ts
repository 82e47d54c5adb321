/** Shortens text without splitting a character. Lengths count code points. */
import {createHash} from 'node:crypto'

const DIGEST_LENGTH = 16

/** The first `length` characters. */
export function clip(text: string, length: number): string {
  return text.length <= length
    ? text
    : Array.from(text.slice(0, 2 * length))
        .slice(0, length)
        .join('')
}

/**
 * An id of at most `length` characters. A longer one keeps its start and its end, where a test's parameters are, and
 * gains a digest of the whole, so that different ids stay different.
 */
export function shortenId(id: string, length: number): string {
  if (clip(id, length) === id) return id
  const digest = createHash('sha256').update(id, 'utf16le').digest('hex').slice(0, DIGEST_LENGTH)
  const endLength = Math.floor(length / 4)
  const end = Array.from(id.slice(-2 * endLength)).slice(-endLength)
  const rest = `…${digest}…${end.join('')}`
  return clip(id, length - endLength - DIGEST_LENGTH - 2) + rest
}
