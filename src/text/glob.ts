/**
 * Matches file paths against a glob whose punctuation may be syntax, as in `*.[jt]s`, or part of a name, as in
 * `app/(shop)/[id]`. Both readings are tried, so that nobody has to escape a folder's name.
 */
import picomatch from 'picomatch'

/**
 * How to settle a doubt, such as whether `app/[id]` also means `app/i`. `wide` says yes and `narrow` says no. The caller
 * picks the one whose mistake is harmless.
 */
export type Reach = 'wide' | 'narrow'

export const opposite = (reach: Reach): Reach => (reach === 'wide' ? 'narrow' : 'wide')

/** An escaped character, a pair of brackets with at most one more pair inside, or a lone mark. */
const TOKEN = /\\.|\((?:[^()]|\([^()]*\))*\)|\[(?:[^[\]]|\[[^[\]]*\])*\]|\{(?:[^{}]|\{[^{}]*\})*\}|[()[\]{}|"+]/gs
/** Parentheses that offer no choice, and are not an extglob, an extension or repeated. */
const PLAIN_PARENTHESES = /(?<![\\@!+*?]|\*\.)\((?!\?)[^()|\\]*\)(?![?+])/g
/** Square brackets that make up a whole name, but for its extension. */
const BRACKETED_NAME = /(?<=^|[/{,])\[([^\\/\]]+)\]\]?(?=$|[/.,}])/g

/** Escapes all syntax but `*`. */
export const escapeGlob = (text: string): string => text.replace(/[\\()[\]{}|"+?]/g, '\\$&')

/** Tells `[0-9]` and `[abc]` from `[id]` and `[...rest]`: people write a class as ranges, or in ascending order. */
export function looksLikeClass(inside: string): boolean {
  if (/^([!^]|\[:|(\w-\w)+[_-]*$)/.test(inside)) return true
  return /^\w+$/.test(inside) && [...new Set(inside)].sort().join('') === inside
}

function escapeLikelyNames(glob: string): string {
  return glob
    .replace(BRACKETED_NAME, (name, inside: string) => (looksLikeClass(inside) ? name : escapeGlob(name)))
    .replace(PLAIN_PARENTHESES, escapeGlob)
}

/** Escapes the punctuation of the glob that the path itself holds. */
function escapeNamesIn(path: string, glob: string): string {
  return glob.replace(TOKEN, token => {
    if (token.startsWith('\\')) return token
    if (token.split('*').every(part => path.includes(part))) return escapeGlob(token)
    return token.length > 1 ? `${token[0]}${escapeNamesIn(path, token.slice(1, -1))}${token.at(-1)}` : token
  })
}

/** Tests a relative path with forward slashes. Dot files match, and a leading `!` is no negation. */
export function globMatcher(glob: string, reach: Reach): (path: string) => boolean {
  const compiled = new Map<string, (path: string) => boolean>()
  const matches = (reading: string, path: string): boolean => {
    const test = compiled.get(reading) ?? picomatch(reading, {dot: true, nonegate: true, windows: false, flags: 's'})
    compiled.set(reading, test)
    return test(path)
  }
  const readingsOf = (text: string): string[] => [
    ...new Set([escapeLikelyNames(text), ...(reach === 'wide' ? [text] : [])])
  ]
  const usual = readingsOf(glob)
  return path =>
    usual.some(reading => matches(reading, path)) ||
    (/[()[\]{}|"+]/.test(path) && readingsOf(escapeNamesIn(path, glob)).some(reading => matches(reading, path)))
}
