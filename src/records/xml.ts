/** Parses XML reports into elements that are easy to query. */
import {XMLParser} from 'fast-xml-parser'
import {checkNodes, LIMITS} from './limits.js'
import {UnreadableReportError} from './report.js'
import {findXmlError} from './well-formed.js'

/** The parser's ordered form: one key is the element's name and holds its children, and `:@` holds its attributes. */
type Node = Record<string, unknown>

/**
 * Captured output is often most of a report, and is never read. If it has no angle bracket, it is dropped before
 * parsing.
 */
const CAPTURED_OUTPUT = /<(system-(?:out|err))>[^<>]*<\/\1>/g

/** A view of one parsed element. Names are in lower case, and have no namespace prefix. */
export class Element {
  readonly name: string
  private readonly nodes: Node[]
  private readonly attributes: Record<string, string | undefined> | undefined

  constructor(node: Node) {
    const key = Object.keys(node).find(name => name !== ':@') ?? ''
    this.name = key.slice(key.indexOf(':') + 1).toLowerCase()
    this.nodes = node[key] as Node[]
    this.attributes = node[':@'] as Record<string, string> | undefined
  }

  attribute(name: string): string | undefined {
    const value = this.attributes?.[`@_${name}`]
    return value && unescape(value)
  }

  /** A total from a header, or 0. */
  count(name: string): number {
    return Math.max(0, Number(this.attribute(name)) || 0)
  }

  /** Child elements. Comments are among them, under the name `#comment`. */
  children(name?: string): Element[] {
    const all = this.nodes.filter(node => !('#text' in node || '#cdata' in node)).map(node => new Element(node))
    return name === undefined ? all : all.filter(child => child.name === name)
  }

  /** The first element at this path of names. */
  find(name: string, ...rest: string[]): Element | undefined {
    const [child] = this.children(name)
    return rest[0] === undefined ? child : child?.find(rest[0], ...rest.slice(1))
  }

  text(): string {
    const raw = (node?: Node): string => (node?.['#text'] as string | undefined) ?? ''
    return this.nodes
      .map(node => ('#cdata' in node ? raw((node['#cdata'] as Node[])[0]) : unescape(raw(node))))
      .join('')
  }
}

/** Parses a whole document. On its own, the parser accepts a truncated one, which can turn red into green. */
export function parseXml(text: string): Element {
  checkNodes(text, '<', 'tags')
  const fault = findXmlError(text, prologueLength(text))
  if (fault) throw new UnreadableReportError(`The XML is cut short or damaged. ${fault}`)
  const parser = new XMLParser({
    preserveOrder: true,
    ignoreAttributes: false,
    ignoreDeclaration: true,
    ignorePiTags: true,
    parseTagValue: false,
    processEntities: false,
    cdataPropName: '#cdata',
    commentPropName: '#comment',
    maxNestedTags: LIMITS.depth,
    stopNodes: ['*.system-out', '*.system-err'],
    jPath: false
  })
  const document = new Element({document: parser.parse(text.replace(CAPTURED_OUTPUT, ' ')) as Node[]})
  const [root, ...others] = document.children().filter(child => child.name !== '#comment')
  if (!root || others.length > 0) throw new UnreadableReportError('The file does not hold exactly one XML document.')
  return root
}

/** The name of the root element, if the text goes far enough to show all of it. */
export function rootName(text: string): string | undefined {
  const start = prologueLength(text)
  return /^<(?:[\w.-]+:)?([\w.-]+)[\s/>]/.exec(text.slice(start, start + 500))?.[1]?.toLowerCase()
}

function prologueLength(text: string): number {
  const prologue = /\s+|<\?[^]*?\?>|<!--[^]*?-->|<!DOCTYPE[^>[]*(?:\[[^]*?\]\s*)?>/iy
  let end = 0
  while (prologue.test(text)) end = prologue.lastIndex
  return end
}

/** No runner declares entities, and one that is left unexpanded could hide a failure. */
export function refuseEntities(text: string): void {
  const subset = text.slice(0, prologueLength(text))
  if (subset.includes('<!ENTITY')) throw new UnreadableReportError('The XML declares entities, which are not expanded.')
}

/** Whatever can yield `&` is decoded last and in one pass, so that nothing is decoded twice. */
function unescape(text: string): string {
  if (!text.includes('&')) return text
  const named = text.replaceAll('&quot;', '"').replaceAll('&apos;', "'").replaceAll('&lt;', '<').replaceAll('&gt;', '>')
  if (!named.includes('&#')) return named.replaceAll('&amp;', '&')
  return named.replace(/&(?:amp|#(\d{1,8}|x[\da-fA-F]{1,8}));/g, (whole, code?: string) => {
    if (code === undefined) return '&'
    const point = Number(`0${code}`)
    return point <= 0x10ffff ? String.fromCodePoint(point) : whole
  })
}
