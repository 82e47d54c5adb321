/** Sets one value in a YAML text, and leaves every other character as it is. */
import {isDeepStrictEqual} from 'node:util'
import {isMap, isNode, isScalar, parseDocument, type Document, type Pair, type ParsedNode} from 'yaml'
import {eventsOf} from '../../workflow/parse.js'
import {yamlText} from '../templates/yaml.js'

export type Path = (string | number)[]
export type Value = string | null | {[key: string]: Value}

const parsed = (text: string): Document.Parsed => parseDocument(text, {schema: 'core'})
const splice = (text: string, from: number, to: number, insert: string): string =>
  text.slice(0, from) + insert + text.slice(to)
const columnOf = (text: string, offset: number): number => offset - text.lastIndexOf('\n', offset - 1) - 1

function flow(value: Value): string {
  if (typeof value === 'string') return value.includes("'") ? JSON.stringify(value) : yamlText(value)
  const entries = Object.entries(value ?? {}).map(([key, inner]) => `${key}: ${flow(inner)}`)
  return `{${entries.join(', ')}}`
}

/** Outside brackets, an expression needs no quotes. */
const plain = (value: string): string => (/^\$\{\{[^#:]*\}\}$/.test(value) ? value : flow(value))

/** The entries of a map, each after a line break. */
function block(value: Value, column: number): string {
  if (typeof value === 'string') return ` ${plain(value)}`
  const line = ([key, inner]: [string, Value]): string => `\n${' '.repeat(column)}${key}:${block(inner, column + 2)}`
  return Object.entries(value ?? {})
    .map(line)
    .join('')
}

const nested = (keys: Path, value: Value): Value => keys.reduceRight<Value>((inner, key) => ({[key]: inner}), value)

/** The end of the line on which a node ends. */
function endOfLine(text: string, node: ParsedNode): number {
  const end = text.indexOf('\n', text.slice(0, node.range[1]).trimEnd().length)
  return end < 0 ? text.length : end
}

function lastLeafOf(node: ParsedNode): ParsedNode {
  const last: unknown = 'items' in node && !node.flow ? node.items.at(-1) : undefined
  const {key, value} = (isNode(last) ? {value: last} : (last ?? {})) as Partial<Pair<ParsedNode, ParsedNode>>
  const inner = value && value.range[0] < value.range[1] ? value : key
  return inner ? lastLeafOf(inner) : node
}

function written(text: string, path: Path, value: Value): string | undefined {
  const document = parsed(text)
  const depth = path.findIndex((_, index) => !document.hasIn(path.slice(0, index + 1)))
  const [known, rest] = depth < 0 ? [path, value] : [path.slice(0, depth), nested(path.slice(depth), value)]
  const node = document.getIn(known, true) as ParsedNode | undefined
  const parent = document.getIn(known.slice(0, -1), true)
  if (depth >= 0 && isMap(node)) {
    const [start] = node.range
    const entries = flow(rest).slice(1, -1)
    if (node.flow) return splice(text, start + 1, start + 1, node.items.length > 0 ? `${entries}, ` : entries)
    const end = endOfLine(text, lastLeafOf(node))
    return splice(text, end, end, block(rest, columnOf(text, start)))
  }
  if (!node || !isMap(parent)) return undefined
  const [start, end] = node.range
  if (parent.flow) return splice(text, start, end, flow(rest))
  const key = parent.items.find(pair => isScalar(pair.key) && pair.key.value === known.at(-1))?.key as ParsedNode
  const afterColon = text.indexOf(':', key.range[1]) + 1
  const oldEnd = start === end ? afterColon : text.slice(0, end).trimEnd().length
  const added = block(rest, columnOf(text, key.range[0]) + 2)
  if (typeof rest === 'string') return splice(text, afterColon, oldEnd, added)
  // A comment on the old value's last line stays with the key.
  const lineEnd = `${text}\n`.indexOf('\n', oldEnd)
  return splice(text, afterColon, lineEnd, text.slice(oldEnd, lineEnd) + added)
}

/** An empty map reads as null, since a trigger may be written either way. */
function meaningOf(value: unknown): unknown {
  const text = JSON.stringify(value, (_, inner: unknown) => (isDeepStrictEqual(inner, {}) ? null : inner))
  return JSON.parse(text) as unknown
}

function withValue(whole: unknown, [key, ...rest]: Path, value: Value): unknown {
  if (key === undefined) return value
  if (Array.isArray(whole))
    return whole.map((item: unknown, index) => (index === key ? withValue(item, rest, value) : item))
  const map = (whole ?? {}) as Record<string, unknown>
  return {...map, [key]: withValue(map[key], rest, value)}
}

/** Undefined unless the result reads as the same document with that one change. Line ends must be LF. */
export function setValue(text: string, path: Path, value: Value): string | undefined {
  const result = written(text, path, value)
  if (result === undefined) return undefined
  const after = parsed(result)
  const wanted = withValue(parsed(text).toJS(), path, value)
  return after.errors.length === 0 && isDeepStrictEqual(meaningOf(after.toJS()), meaningOf(wanted)) ? result : undefined
}

/** Rewrites a workflow's `on` as a map if it is one event or a list, since only then can a trigger have settings. */
export function withTriggersAsMap(text: string): string | undefined {
  const document = parsed(text)
  if (isMap(document.get('on'))) return text
  return setValue(text, ['on'], eventsOf((document.toJS() as {on?: unknown}).on) as Value)
}
