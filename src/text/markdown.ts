/** Reads a comment or description as GitHub renders it, and returns the lines that are not quoted, code or hidden. */
import MarkdownIt, {type Token} from 'markdown-it'

export interface ProseLine {
  /** What a reader sees. Code spans, struck-out text and `_emphasis_` keep their marks. */
  text: string
  /** Like `text`, but with each link's address in place of its label. */
  withAddresses: string
  /** The line with its inline markup. It starts with the marker of a list item, heading or table row, if it has one. */
  markdown: string
  isListItem: boolean
  /** A blank line comes before it. */
  startsBlock: boolean
  /** It is visible, but may be meant as a quotation or code: it is in an alert, or after a tag that is never closed. */
  mayBeQuoted: boolean
}

const NESTING_MAX = 100
const ADDRESS_CHARS_MAX = 300
/** The content of these elements is no prose. */
const QUOTING_TAG = /^(blockquote|pre|code)$/
const LINE_BREAKING_TAG = /^(blockquote|br|d[dlt]|details|div|h[1-6r]|li|[ou]l|p|pre|summary|table|t[dhr])$/
const ALERT = /^\[!(note|tip|important|warning|caution)\]/i

function createLexer(disabledRules: string[]): InstanceType<typeof MarkdownIt> {
  const lexer = new MarkdownIt({html: true, maxNesting: NESTING_MAX}).disable(['text_join', ...disabledRules])
  // Addresses stay as typed. They are cut short because one definition can be referred to thousands of times.
  lexer.normalizeLink = address => address.slice(0, ADDRESS_CHARS_MAX)
  return lexer
}

const DOCUMENT = createLexer([])
/** The first lexer returns a block of HTML as one token. This one splits that into tags and text. */
const HTML_BLOCK = createLexer(['html_block', 'code', 'reference', 'table'])

/** The start of a line, an HTML tag, or a token of inline Markdown. */
type Piece =
  | {kind: 'line'; marker: string; isListItem: boolean; startsBlock: boolean; mayBeQuoted: boolean}
  | {kind: 'tag'; name: string; closes: boolean; source: string}
  | {kind: 'inline'; token: Token}

const NEXT_LINE = {kind: 'line', marker: '', isListItem: false, startsBlock: false, mayBeQuoted: false} as const

function inlinePieces(token: Token, mayBeQuoted: boolean): Piece[] {
  if (token.type === 'softbreak' || token.type === 'hardbreak') return [{...NEXT_LINE, mayBeQuoted}]
  if (token.type !== 'html_inline') return [{kind: 'inline', token}]
  // An HTML comment has no name, and is dropped.
  const [, slash, name] = /^<(\/?)([a-z][\w-]*)/i.exec(token.content) ?? []
  return name ? [{kind: 'tag', name: name.toLowerCase(), closes: slash === '/', source: token.content}] : []
}

const endsInComment = (html: string): boolean => html.lastIndexOf('<!--') > html.lastIndexOf('-->')

/** Flattens a document, and leaves out its quotations, code blocks and HTML comments. */
function* piecesOf(source: string, lexer = DOCUMENT, isInAlert = false): Generator<Piece> {
  const lines = source.split(/\r\n?|\n/)
  const tokens = lexer.parse(source, {})
  const quotes: ('alert' | 'quotation')[] = []
  let [row, isInComment] = [0, false]
  for (const [index, token] of tokens.entries()) {
    row = token.map?.[0] ?? row
    if (token.type === 'blockquote_open')
      quotes.push(ALERT.test(tokens[index + 2]?.content ?? '') ? 'alert' : 'quotation')
    if (token.type === 'blockquote_close') quotes.pop()
    if (quotes.includes('quotation')) continue
    const mayBeQuoted = isInAlert || quotes.length > 0
    if (isInComment) {
      isInComment = !token.content.includes('-->')
    } else if (token.type === 'html_block') {
      isInComment = endsInComment(token.content)
      const visible = token.content.replace(/<!(?=--)[^]*?(-->|$)/g, '')
      yield* piecesOf(visible, HTML_BLOCK, mayBeQuoted)
    } else if (token.type === 'inline') {
      const isListItem = tokens[index - 2]?.type === 'list_item_open'
      const marker = /^\s*([-*+#|]|\d+[.)])?/.exec(lines[row] ?? '')?.[1] ?? ''
      yield {kind: 'line', marker, isListItem, startsBlock: !lines[row - 1]?.trim(), mayBeQuoted}
      for (const child of token.children ?? []) yield* inlinePieces(child, mayBeQuoted)
    } else if (token.type === 'list_item_open' && token.level >= NESTING_MAX - 1) {
      // The lexer skips what is nested this deep, up to the end of the document. A reader still sees it.
      for (const line of lines.slice(row, token.map?.[1])) {
        yield {...NEXT_LINE, mayBeQuoted: true}
        yield {kind: 'inline', token: {...token, type: 'text', content: line} as Token}
      }
    }
  }
}

/** The opening and closing tags of quoting elements that have a partner. */
function pairedTags(pieces: readonly Piece[]): Set<Piece> {
  const paired = new Set<Piece>()
  const open: Record<string, Piece[]> = {}
  for (const piece of pieces) {
    if (piece.kind !== 'tag' || !QUOTING_TAG.test(piece.name)) continue
    const stack = (open[piece.name] ??= [])
    const partner = piece.closes ? stack.pop() : undefined
    if (partner) paired.add(partner).add(piece)
    if (!piece.closes) stack.push(piece)
  }
  return paired
}

/** What a piece adds to a line. `address` is set where a link opens, and is empty where it closes. */
interface Fragment {
  text: string
  markdown: string
  address?: string
}

function tagFragment({name, source}: Extract<Piece, {kind: 'tag'}>): Fragment {
  const address = name === 'a' ? (/\shref\s*=\s*["']?([^\s"'>]+)/i.exec(source)?.[1] ?? '') : undefined
  return {text: /^(del|s|strike)$/.test(name) ? '~~' : '', markdown: source, address}
}

/** `openAddress` is the address of the link that the token is in, if any. */
function inlineFragment(token: Token, openAddress: string): Fragment {
  const {type, content, markup} = token
  if (type === 'text') return {text: content, markdown: content}
  if (type === 'text_special') return {text: content, markdown: markup}
  if (type === 'code_inline') return {text: `\`${content}\``, markdown: markup + content + markup}
  if (type === 'image') return {text: '', markdown: `![${content}]`}
  if (type === 'link_open')
    return {text: '', markdown: markup ? '<' : '[', address: String(token.attrGet('href') ?? '')}
  if (type === 'link_close') return {text: '', markdown: markup ? '>' : `](${openAddress})`, address: ''}
  // Underscores stay, because they can be part of a repository's name.
  return {text: markup.replaceAll('*', ''), markdown: markup}
}

export function proseLines(body: string): ProseLine[] {
  const pieces = [...piecesOf(body)]
  const paired = pairedTags(pieces)
  const lines: (ProseLine & {isQuoted?: boolean})[] = []
  let [quoteDepth, isAfterUnclosedTag, openAddress] = [0, false, '']
  const startLine = ({marker, isListItem, startsBlock, mayBeQuoted}: Extract<Piece, {kind: 'line'}>): void => {
    openAddress = ''
    const markdown = marker && `${marker} `
    lines.push({
      text: '',
      withAddresses: '',
      markdown,
      isListItem,
      startsBlock,
      mayBeQuoted: mayBeQuoted || isAfterUnclosedTag
    })
  }
  for (const piece of pieces) {
    if (piece.kind === 'line') startLine(piece)
    const line = lines.at(-1)
    if (!line || piece.kind === 'line') continue
    const {text, markdown, address} =
      piece.kind === 'tag' ? tagFragment(piece) : inlineFragment(piece.token, openAddress)
    // A line is prose or not by where its first word is, so `Depends-On: <code>#1</code>` counts.
    if (text.trim()) line.isQuoted ??= quoteDepth > 0
    openAddress = address ?? openAddress
    line.text += text
    line.withAddresses += address ? ` ${address} ` : openAddress ? '' : text
    line.markdown += markdown
    if (piece.kind !== 'tag') continue
    if (paired.has(piece)) quoteDepth += piece.closes ? -1 : 1
    else if (QUOTING_TAG.test(piece.name) && !piece.closes) isAfterUnclosedTag = true
    if (LINE_BREAKING_TAG.test(piece.name)) {
      const isListItem = piece.name === 'li' && !piece.closes
      startLine({...NEXT_LINE, marker: piece.source, isListItem, mayBeQuoted: line.mayBeQuoted})
    }
  }
  return lines.filter(({isQuoted, withAddresses}) => !isQuoted && withAddresses.trim())
}

/**
 * The parts of a document that are code, hidden or quoted only because earlier markup runs on: those after a fence or a
 * comment that does not end, and the unmarked lines right under a quotation. Their author most likely meant prose.
 */
export function runOnParts(body: string): string[] {
  const lines = body.split(/\r\n?|\n/)
  const parts: string[] = []
  let quoteDepth = 0
  for (const {type, content, markup, map} of DOCUMENT.parse(body, {})) {
    const [from, to] = map ?? [0, 0]
    if (type === 'blockquote_open') quoteDepth++
    if (type === 'blockquote_close') quoteDepth--
    if (quoteDepth > 0) {
      const following = type === 'inline' ? lines.slice(from + 1, to) : []
      parts.push(following.filter(line => !/^\s*>/.test(line)).join('\n'))
    } else if (type === 'fence' && (to - from === 1 || !lines[to - 1]?.trim().startsWith(markup))) {
      // A mistyped closing fence must not open another block.
      parts.push(content.replace(/^ *(?:`{3,}|~{3,}) *$/gm, ''))
    } else if (type === 'html_block' && endsInComment(content)) {
      const rest = [content.slice(content.lastIndexOf('<!--') + '<!--'.length), ...lines.slice(to)].join('\n')
      parts.push(rest.replace(/^[^]*?-->/, ''))
      break
    }
  }
  return parts.filter(Boolean)
}
