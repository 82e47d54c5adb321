/** Reads and writes a version or commit in a text. A policy's pattern is literal text, never a regular expression. */
import type {Field} from '../../policy/policy.js'

const VALUES: Record<string, string> = {
  // Match pre-releases too. If one were skipped, the next match could be a dependency's version, not the project's.
  '{version}': String.raw`(?<![\d.])(\d{1,9}\.\d{1,9}\.\d{1,9}(?:[-+.]\w+){0,20})(?!\w)`,
  '{commit}': '(?<![0-9a-f])([0-9a-f]{40})(?![0-9a-f])'
}

/** White space in a pattern matches any white space or none, so that reformatting the file does not break it. */
export function patternOf(pattern: string): RegExp {
  const parts = pattern.trim().split(/(\{version\}|\{commit\})/)
  const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/\s+/g, '\\s*')
  return new RegExp(parts.map((part, index) => (index === 1 ? VALUES[part] : literal(part))).join(''), 'dg')
}

function spansOf(text: string, {pattern = '', matches}: Field): [number, number][] | undefined {
  const spans: [number, number][] = []
  for (const {indices} of text.matchAll(patternOf(pattern))) {
    if (indices?.[1]) spans.push(indices[1])
    if (spans.length === matches) return spans
  }
  return undefined
}

/** The field's first value. Undefined if the text has fewer than `field.matches` of them. */
export function valueIn(text: string, field: Field): string | undefined {
  const [first] = spansOf(text, field) ?? []
  return first && text.slice(...first)
}

export function withValue(text: string, field: Field, value: string): string | undefined {
  return spansOf(text, field)?.reduceRight(
    (result, [from, to]) => result.slice(0, from) + value + result.slice(to),
    text
  )
}

/** Completes a sentence that starts with the field's path. */
export function describeMissingField({pattern, matches}: Field): string {
  if (pattern === undefined) return 'is no submodule'
  return `does not hold ${pattern}${matches > 1 ? ` ${matches} times` : ''}`
}
