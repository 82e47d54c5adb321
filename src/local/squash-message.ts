/** Writes the message of a squashed branch from those of its commits. */
import {splitTrailers, withCoAuthors, type Authored} from '../text/trailers.js'

/**
 * A single commit keeps its message. Several are listed, oldest first, under the name of their branch. Their trailers
 * are gathered at the end, where git looks for them, and each author but the squash's own becomes a co-author.
 */
export function squashMessage(branch: string, commits: readonly Authored[], author: string): string {
  const parsed = commits.map(({message}) => splitTrailers(message))
  const written = parsed.flatMap(each => each.trailers)
  const trailers = withCoAuthors(
    written,
    commits.map(each => each.author),
    [author]
  )
  if (commits.length === 1 && trailers.every(line => written.includes(line))) return commits[0]?.message.trim() ?? ''
  const texts = parsed.map(({text}) => text).filter(Boolean)
  const hasBodies = texts.some(text => text.includes('\n'))
  const listing = texts.map(text => `* ${text}`).join(hasBodies ? '\n\n' : '\n')
  const opening = commits.length === 1 ? texts : [`Squash branch '${branch}'`, listing]
  return [...opening, trailers.join('\n')].filter(Boolean).join('\n\n')
}
