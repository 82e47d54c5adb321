/** Matches the policy's patterns against the names of jobs, tests and artifacts, and against file paths. */
import picomatch from 'picomatch'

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

/** Matches paths as a workflow's `paths` filter does: the last matching pattern decides, and `!` negates. */
export function pathMatcher(patterns: readonly string[]): (path: string) => boolean {
  const rules = patterns.map(pattern => {
    const negated = pattern.startsWith('!')
    const glob = pattern
      .slice(negated ? 1 : 0)
      .replace(/^\.?\//, '')
      .replace(/\/$/, '/**')
      .replace(/(^|\/)\*\*(?=[^/])/g, '$1**/*')
    return {negated, matches: picomatch(glob || '**', {dot: true, nonegate: true, windows: false, flags: 's'})}
  })
  return path => rules.findLast(rule => rule.matches(path))?.negated === false
}
