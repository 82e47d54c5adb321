/** Reads the trailers of commit messages, and gathers those that a squash must keep. */

export interface Authored {
  /** As `Name <address>`. */
  author: string
  message: string
}

const TRAILER = /^[A-Za-z][\w-]*: +\S/
/** A trailer that credits someone marks its paragraph as trailers, whatever else stands there. */
const CREDIT = /^[\w-]+-by: /i

const addressIn = (text: string): string => /<([^<>]*)>\s*$/.exec(text)?.[1]?.toLowerCase() ?? text

export const isCoAuthor = (trailer: string): boolean => /^co-authored-by:/i.test(trailer)

/** Splits off the trailers of the last paragraph. A trailer may go on in indented lines. */
export function splitTrailers(message: string): {text: string; trailers: string[]} {
  const paragraphs = message.trim().split(/\n\s*\n/)
  const lines = paragraphs.length > 1 ? (paragraphs.at(-1)?.split(/\r?\n(?![ \t])/) ?? []) : []
  const trailers = lines.filter(line => TRAILER.test(line))
  if (trailers.length === 0 || (trailers.length < lines.length && !trailers.some(line => CREDIT.test(line))))
    return {text: message.trim(), trailers: []}
  const rest = lines.filter(line => !TRAILER.test(line)).join('\n')
  return {text: [...paragraphs.slice(0, -1), rest].join('\n\n').trim(), trailers}
}

/** `trailers`, then a co-author's line for each of `authors`. No line repeats, and no address is a co-author twice. */
export function withCoAuthors(
  trailers: readonly string[],
  authors: readonly string[],
  squashAuthors: readonly string[]
): string[] {
  const credited = new Set<string>()
  const own = new Set(squashAuthors.map(addressIn))
  const credits = authors.filter(author => !own.has(addressIn(author))).map(author => `Co-authored-by: ${author}`)
  return [...new Set([...trailers, ...credits])].filter(line => {
    if (!isCoAuthor(line)) return true
    return !credited.has(addressIn(line)) && credited.add(addressIn(line))
  })
}
