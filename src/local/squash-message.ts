/** Writes the message of a squashed branch from those of its commits. */

export interface Authored {
  /** As `Name <address>`. */
  author: string
  message: string
}

const TRAILER = /^[A-Za-z][\w-]*: +\S/
/** A trailer that credits someone marks its paragraph as trailers, whatever else stands there. */
const CREDIT = /^[\w-]+-by: /i

const addressIn = (text: string): string => /<([^<>]*)>\s*$/.exec(text)?.[1]?.toLowerCase() ?? text

/** Splits off the trailers of the last paragraph. A trailer may go on in indented lines. */
function parse(message: string): {text: string; trailers: string[]} {
  const paragraphs = message.trim().split(/\n\s*\n/)
  const lines = paragraphs.length > 1 ? (paragraphs.at(-1)?.split(/\r?\n(?![ \t])/) ?? []) : []
  const trailers = lines.filter(line => TRAILER.test(line))
  if (trailers.length === 0 || (trailers.length < lines.length && !trailers.some(line => CREDIT.test(line))))
    return {text: message.trim(), trailers: []}
  const rest = lines.filter(line => !TRAILER.test(line)).join('\n')
  return {text: [...paragraphs.slice(0, -1), rest].join('\n\n').trim(), trailers}
}

/**
 * A single commit keeps its message. Several are listed, oldest first, under the name of their branch. Their trailers
 * are gathered at the end, where git looks for them, and each author but the squash's own becomes a co-author.
 */
export function squashMessage(branch: string, commits: readonly Authored[], author: string): string {
  const parsed = commits.map(({message}) => parse(message))
  const trailers = parsed.flatMap(each => each.trailers)
  const credited = new Set([author, ...trailers.filter(line => /^co-authored-by:/i.test(line))].map(addressIn))
  const coAuthors = new Map(commits.map(each => [addressIn(each.author), `Co-authored-by: ${each.author}`]))
  const credits = [...coAuthors].flatMap(([address, line]) => (credited.has(address) ? [] : line))
  if (commits.length === 1 && credits.length === 0) return commits[0]?.message.trim() ?? ''
  const texts = parsed.map(({text}) => text).filter(Boolean)
  const hasBodies = texts.some(text => text.includes('\n'))
  const listing = texts.map(text => `* ${text}`).join(hasBodies ? '\n\n' : '\n')
  const opening = commits.length === 1 ? texts : [`Squash branch '${branch}'`, listing]
  return [...opening, [...new Set([...trailers, ...credits])].join('\n')].filter(Boolean).join('\n\n')
}
