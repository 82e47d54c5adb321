/** Reads and writes a version or commit in a text. A policy's pattern is literal text, never a regular expression. */
import type {Field} from '../../policy/policy.js'

/** Three numbers, and whatever is attached to them. */
const FULL_VERSION = String.raw`\d{1,9}\.\d{1,9}\.\d\w{0,40}`
/** Such as `1.0-SNAPSHOT` and `2.0rc1`. The words are listed, since `GPL-3.0-only` is no version. */
const SHORT_PRE_RELEASE = String.raw`\d{1,9}\.\d{1,9}[-.~]?(?:SNAPSHOT|snapshot|alpha|beta|dev|pre|preview|rc|RC|[abM](?=\d))\d{0,20}`

const VALUES: Record<string, string> = {
  // Match pre-releases too. If one were skipped, the next match could be a dependency's version, not the project's.
  '{version}': String.raw`(?<![\d.])((?:${FULL_VERSION}|${SHORT_PRE_RELEASE})(?:[-+.~]\w+){0,20})(?!\w)`,
  '{commit}': '(?<![0-9a-f])([0-9a-f]{40})(?![0-9a-f])'
}

const PLACEHOLDER = /(\{version\}|\{commit\})/

/** Keeps a pattern from starting inside a longer key, such as `rust-version`, `minversion` or `java.version`. */
function startOf(before: string): string {
  if (!/^\w/.test(before)) return ''
  // A word that the value is glued to, as in `v{version}`, is no key, and may follow a name: `app-v1.2.3`.
  if (/^\w+$/.test(before)) return String.raw`(?<![A-Za-z\d])`
  // A key can have a namespace, as in `helm.sh/version: `. A name such as `app:` or `lib#` may end an address.
  const joiners = /^[\w.-]+["']?\s*(?:=|:\s)/.test(before) ? '[./:-]' : '[.-]'
  // Marks that follow no word join nothing, as in `--version=` and `.version = `.
  return String.raw`(?<!\w${joiners}{0,2})`
}

/** White space in a pattern matches any white space or none, so that reformatting the file does not break it. */
export function patternOf(pattern: string): RegExp {
  const parts = pattern.trim().split(PLACEHOLDER)
  const [before = '', placeholder] = parts
  const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/\s+/g, '\\s*')
  const end = /\w$/.test(parts.at(-1) ?? '') ? String.raw`(?![\w-])` : ''
  const source = parts.map(part => (part === placeholder ? VALUES[part] : literal(part))).join('')
  return new RegExp(`${startOf(before)}${source}${end}`, 'dg')
}

/** How many values the field has. A lock file can name one commit twice in one address, and so can a pattern. */
export function placeCountOf({pattern = '', matches}: Field): number {
  return matches * Math.max(1, pattern.split('{commit}').length - 1)
}

/** The offsets of every value that fits the pattern. The field's own places are the first of them. */
function spansIn(text: string, {pattern = ''}: Field): [from: number, to: number][] {
  return [...text.matchAll(patternOf(pattern))].flatMap(
    ({indices}) => indices?.slice(1).filter(span => span !== undefined) ?? []
  )
}

/** Every value that fits the pattern, from the top. */
export function valuesIn(text: string, field: Field): string[] {
  return spansIn(text, field).map(span => text.slice(...span))
}

/** Those of `values` that are in the field's own places. Undefined if there are too few. */
export function ownValues(values: readonly string[], field: Field): string[] | undefined {
  return values.length < placeCountOf(field) ? undefined : values.slice(0, placeCountOf(field))
}

/** The field's first value. Undefined if the text has too few of them. */
export function valueIn(text: string, field: Field): string | undefined {
  return ownValues(valuesIn(text, field), field)?.[0]
}

/** Which of the text's runs of 40 hexadecimal digits are the places of a pin, counted from 1. */
export function positionsAmongCommits(text: string, field: Field): number[] {
  const starts = [...text.matchAll(/[0-9a-f]{40}/g)].map(({index}) => index)
  return spansIn(text, field)
    .slice(0, placeCountOf(field))
    .map(([from]) => starts.indexOf(from) + 1)
}

/** Writes one value to each of the field's places, in order. */
export function withValues(text: string, field: Field, values: readonly string[]): string | undefined {
  const spans = spansIn(text, field).slice(0, placeCountOf(field))
  if (spans.length < placeCountOf(field)) return undefined
  return spans.reduceRight(
    (result, [from, to], index) => result.slice(0, from) + values[index] + result.slice(to),
    text
  )
}

/**
 * Whether a change has made some other value the first that fits, by adding a dependency above the field or by taking
 * the field away. An edit of the field itself leaves one fewer of the old value, and one more of the new.
 */
export function isDisplaced(before: readonly string[], after: readonly string[]): boolean {
  const [was, is] = [before[0], after[0]]
  if (was === undefined || is === undefined || was === is) return false
  const gain = (value: string): number =>
    after.filter(each => each === value).length - before.filter(each => each === value).length
  return gain(was) >= 0 || gain(is) <= 0
}

/** Completes a sentence that starts with the path of a field whose place holds `found`. */
export function describeForeignValue(found: string, current: string): string {
  return `holds ${found} where ${current} is expected`
}

/** Completes a sentence that starts with the field's path. */
export function describeMissingField({pattern, matches}: Field): string {
  if (pattern === undefined) return 'is no submodule'
  return `does not hold ${pattern}${matches > 1 ? ` ${matches} times` : ''}`
}
