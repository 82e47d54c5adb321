/** Turns the names and patterns on a command line into names of branches. */
import picomatch from 'picomatch'
import {HEADS, type Branch} from './repository.js'

/** No branch can have these characters in its name. */
const isPattern = (name: string): boolean => /[*?[]/.test(name)

/** As in `git branch --list`, `*` matches slashes too. */
export function matching(name: string, known: readonly string[]): string[] {
  const matches = isPattern(name) ? picomatch(name, {bash: true, dot: true, nonegate: true, noext: true}) : undefined
  return known.filter(other => (matches ? matches(other) : other === name))
}

/**
 * A pattern stands for the local branches that it matches, in the order of their names, or failing those for the
 * remote-tracking ones. It never matches the base, here or on a remote. One that matches nothing stays, to be reported as missing.
 */
export function expandPatterns(names: readonly string[], base: string, branches: Map<string, Branch>): string[] {
  const isBase = (name: string): boolean =>
    branches.get(name)?.ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, '') === base
  const expand = (pattern: string): string[] => {
    const all = matching(pattern, [...branches.keys()]).filter(name => !isBase(name))
    const local = all.filter(name => branches.get(name)?.ref.startsWith(HEADS))
    const found = local.length > 0 ? local : pattern.includes('/') ? all : []
    return found.length > 0 ? found.sort((a, b) => a.localeCompare(b, 'en', {numeric: true})) : [pattern]
  }
  return [...new Set(names.flatMap(name => (isPattern(name) ? expand(name) : name)))]
}
