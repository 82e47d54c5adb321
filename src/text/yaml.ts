/** Reads YAML that anyone may have written, in a time that grows no faster than its length. */
import {isAlias, isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument} from 'yaml'
import type {Document, Node, SchemaOptions, YAMLMap} from 'yaml'
import {messageOf} from '../errors.js'

/** `values` counts what an alias stands for each time that it is used. */
const LIMITS = {depth: 100, aliases: 1000, values: 200_000}

export interface YamlFault {
  message: string
  offset: number
  /** The text may be valid YAML, and is only too much of it. */
  isLimit?: boolean
}

export interface YamlReading {
  document: Document
  lineCounter: LineCounter
  /** Absent if there are faults. */
  value?: unknown
  faults: YamlFault[]
}

const offsetOf = (node: unknown): number => (isNode(node) ? node.range?.[0] : undefined) ?? 0

function childrenOf(node: Node): unknown[] {
  if (!isMap(node) && !isSeq(node)) return []
  return node.items.flatMap((item: unknown) => (isPair(item) ? [item.key, item.value] : [item]))
}

function repeatedKeys({items}: YAMLMap): YamlFault[] {
  const seen = new Set<unknown>()
  return items.flatMap(({key}) =>
    !isScalar(key) || seen.size < seen.add(key.value).size
      ? []
      : [{message: 'Map keys must be unique', offset: offsetOf(key)}]
  )
}

/** Takes the place of the library's checks of keys and aliases, whose time grows with the square of their number. */
function inspect(document: Document): YamlFault[] {
  const repeats: YamlFault[][] = []
  const anchored = new Map<string, {values: number}>()
  let [values, aliases] = [0, 0]
  let excess: YamlFault | undefined
  const refuse = (node: Node, what: string, limit: number): void => {
    excess ??= {
      message: `It has more than ${limit.toLocaleString('en')} ${what}`,
      offset: offsetOf(node),
      isLimit: true
    }
  }
  const walk = (node: unknown, depth: number): void => {
    if (!isNode(node) || excess) return
    const before = values
    // Endless until the walk leaves the node, so that an alias inside its own anchor is refused.
    const size = {values: Infinity}
    if (node.anchor) anchored.set(node.anchor, size)
    values += isAlias(node) ? (anchored.get(node.source)?.values ?? 1) : 1
    if (isAlias(node) && ++aliases > LIMITS.aliases) refuse(node, 'aliases', LIMITS.aliases)
    if (values > LIMITS.values) refuse(node, 'values once its aliases are written out', LIMITS.values)
    if (depth > LIMITS.depth) refuse(node, 'levels of nesting', LIMITS.depth)
    if (isMap(node)) repeats.push(repeatedKeys(node))
    for (const child of childrenOf(node)) walk(child, depth + 1)
    size.values = values - before
  }
  walk(document.contents, 0)
  return excess ? [excess] : repeats.flat()
}

/** Never throws. The caller bounds the length of the text. */
export function readYaml(text: string, options: Pick<SchemaOptions, 'schema'> = {}): YamlReading {
  const lineCounter = new LineCounter()
  const document = parseDocument(text, {
    ...options,
    lineCounter,
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'error'
  })
  const found = inspect(document)
  const errors = document.errors.map(({message, pos: [offset]}) => ({message, offset}))
  const faults = found[0]?.isLimit ? found : [...errors, ...found].sort((a, b) => a.offset - b.offset)
  if (faults.length > 0) return {document, lineCounter, faults}
  try {
    return {document, lineCounter, faults, value: document.toJS({maxAliasCount: -1})}
  } catch (error) {
    // An alias without its anchor is found only here.
    const offset = Math.max(0, text.search(/(?<=[\s[,])\*\S/))
    return {document, lineCounter, faults: [{message: messageOf(error), offset}]}
  }
}
