/** Matches the policy's patterns against the names of jobs, tests and artifacts, and against file paths. */
import {globMatcher, opposite, type Reach} from '../text/glob.js'

/** Matches the name of a job, test or artifact. `*` is any text, slashes included; all else is literal. */
export function matchesName(pattern: string, name: string): boolean {
  const [first = '', ...rest] = pattern.split('*')
  const last = rest.pop()
  if (last === undefined) return name === pattern
  if (!name.startsWith(first)) return false
  let position = first.length
  for (const part of rest) {
    const found = name.indexOf(part, position)
    if (found < 0) return false
    position = found + part.length
  }
  return name.length - last.length >= position && name.endsWith(last)
}

/** A job's pattern also covers its matrix legs, `name (a, b)`, and the jobs of a workflow it calls, `name / job`. */
export function matchesJob(pattern: string, name: string): boolean {
  return [pattern, `${pattern} (*`, `${pattern} / *`].some(form => matchesName(form, name))
}

/**
 * Matches paths as a workflow's `paths` filter does: the last matching pattern decides, and `!` negates. `reach` is
 * `wide` where a match runs a gate, and `narrow` where it spares one.
 */
export function pathMatcher(patterns: readonly string[], reach: Reach = 'wide'): (path: string) => boolean {
  const rule = (pattern: string, negated: boolean): {negated: boolean; matches: (path: string) => boolean} => {
    const glob = pattern
      .replace(/^\.?\//, '')
      .replace(/\/$/, '/**')
      .replace(/(^|\/)\*\*(?=[^/])/g, '$1**/*')
    return {negated, matches: globMatcher(glob || '**', negated ? opposite(reach) : reach)}
  }
  const rules = patterns.flatMap(pattern => {
    if (!pattern.startsWith('!')) return [rule(pattern, false)]
    // The `!` may also be the start of a folder's name.
    return [rule(pattern.slice(1), true), ...(reach === 'wide' ? [rule(`\\${pattern}`, false)] : [])]
  })
  return path => rules.findLast(({matches}) => matches(path))?.negated === false
}

/** GitHub's labels ignore case. */
export function matchesLabel(pattern: string, label: string): boolean {
  return matchesName(pattern.toLowerCase(), label.toLowerCase())
}
