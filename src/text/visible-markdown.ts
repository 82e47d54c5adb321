/** Reduces a description to what GitHub shows of it. It is written anew from what is shown, so a new way to hide text adds nothing. */
import MarkdownIt, {type StateBlock, type Token} from 'markdown-it'
import {escapeHtml, withoutHtml} from './visible-html.js'

/** What is nested deeper is left out. The lexer sets no limit on emphasis. */
const DEPTH_MAX = 100
const FOOTNOTE = /^\[\^([^\]\s]+)\]:/
/** GitHub shows a picture in place of such a block. */
const DRAWN = /^(mermaid|math|geojson|topojson|stl)$/i
const LANGUAGE = /^[\w+#.-]{1,20}$/
/** The scheme of an address that GitHub makes no link of. */
const UNLINKED = /^(?!https?:|mailto:)[^/?#]*:/i
/** Characters without a glyph, but for those that shape their neighbours, as in an emoji. */
const INVISIBLE = /(?![\t\n\u200C\u200D]|\uFE0F)[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu

/** A footnote goes on to the end of its paragraph, and through all that is indented below it. */
function footnoteRule(state: StateBlock, start: number, end: number, isSilent: boolean): boolean {
  const lineAt = (row: number): string => state.getLines(row, row + 1, Infinity, false)
  const isIndented = (row: number): boolean => (state.sCount[row] ?? 0) - state.blkIndent >= 4
  const label = isIndented(start) ? undefined : FOOTNOTE.exec(lineAt(start))?.[1]
  if (label === undefined || isSilent) return label !== undefined
  const continues = (row: number): boolean =>
    state.isEmpty(row) || isIndented(row) || (!state.isEmpty(row - 1) && !FOOTNOTE.test(lineAt(row)))
  for (state.line = start + 1; state.line < end && continues(state.line);) state.line++
  const token = state.push('footnote', '', 0)
  token.info = label.toLowerCase()
  token.content = state.getLines(start, state.line, state.blkIndent + 4, false).replace(FOOTNOTE, '')
  return true
}

// Without `text_join`, an escape or an entity keeps the form in which it was typed.
const LEXER = new MarkdownIt({html: true}).disable('text_join')
LEXER.validateLink = () => true
LEXER.block.ruler.before('table', 'footnote', footnoteRule, {alt: ['paragraph', 'reference', 'blockquote', 'list']})

interface Node {
  token: Token
  children: Node[]
}

function treeOf(tokens: readonly Token[]): Node[] {
  const open: Node[][] = [[]]
  for (const token of tokens) {
    const node = {token, children: token.children ? treeOf(token.children) : []}
    if (token.nesting < 0) open.pop()
    else if (open.length < DEPTH_MAX) open.at(-1)?.push(node)
    if (token.nesting > 0) open.push(node.children)
  }
  return open[0] ?? []
}

const flatten = (nodes: readonly Node[]): Token[] => nodes.flatMap(({token, children}) => [token, ...flatten(children)])
const hanging = (first: string, rest: string, text: string): string => first + text.replace(/\n(?=.)/g, `\n${rest}`)

/** The address is kept, since a reader can point at it. It is percent-encoded, so it spells no command. */
function link(token: Token, text: string): string {
  if (token.markup === 'autolink') return `&lt;${text}&gt;`
  const address = String(token.attrGet('href') ?? '')
  const isShown = /[^\s*_~]/.test(withoutHtml(text).replace(INVISIBLE, ''))
  return isShown && !UNLINKED.test(address) ? `[${text}](${escapeHtml(address)})` : text
}

function fence({markup, info, content}: Token): string {
  const [language = ''] = info.trim().split(/\s/)
  if (DRAWN.test(language)) return ''
  return `${markup}${LANGUAGE.test(language) ? language : ''}\n${escapeHtml(content.replace(/(?<=.)$/, '\n'))}${markup}`
}

/** Markdown, in which text is escaped for HTML and the author's own HTML is not. */
function write({token, children}: Node): string {
  const {type, markup, content, info} = token
  const inner = (between = ''): string => children.map(write).filter(Boolean).join(between)
  switch (type) {
    case 'text':
      return escapeHtml(content)
    case 'text_special':
      return escapeHtml(markup)
    case 'html_inline':
    case 'html_block':
      return content.trimEnd()
    case 'softbreak':
    case 'hardbreak':
      return '\n'
    case 'code_inline':
      return markup + escapeHtml(/^`|`$/.test(content) ? ` ${content} ` : content) + markup
    case 'em_open':
    case 'strong_open':
    case 's_open':
      return markup + inner() + markup
    case 'link_open':
      return link(token, inner())
    case 'inline':
    case 'paragraph_open':
    case 'th_open':
    case 'td_open':
      return inner()
    case 'heading_open':
      return `${'#'.repeat(Number(token.tag.slice(1)))} ${inner()}`
    case 'hr':
      return markup
    case 'fence':
      return fence(token)
    case 'code_block':
      return hanging('    ', '    ', escapeHtml(content.trimEnd()))
    case 'blockquote_open':
      return inner('\n\n').replace(/^(?=[^])/gm, '&gt; ')
    case 'list_item_open':
      return hanging(`${info}${markup} `, ' '.repeat(info.length + 2), inner('\n'))
    case 'tr_open':
      return `| ${children.map(write).join(' | ')} |`
    case 'thead_open':
      return `${inner()}\n|${' - |'.repeat(children[0]?.children.length ?? 0)}`
    case 'bullet_list_open':
    case 'ordered_list_open':
    case 'table_open':
    case 'tbody_open':
      return inner('\n')
    default:
      return ''
  }
}

const withoutLayout = (text: string): string => text.replace(/[\s!-/:-@[-`{-~]/g, '')

/** A block that hides nothing stays as it was typed. */
function writeBlock(block: Node, lines: readonly string[]): string {
  const written = write(block)
  const typed = escapeHtml(lines.slice(...(block.token.map ?? [0, 0])).join('\n')).trimEnd()
  const hasHtml = flatten([block]).some(({type}) => type.startsWith('html_'))
  return !hasHtml && withoutLayout(typed) === withoutLayout(written) ? typed : written
}

function read(source: string): {text: string; tokens: Token[]} {
  const blocks = treeOf(LEXER.parse(source, {}))
  const lines = source.split('\n')
  const written = blocks.map(block => ({text: writeBlock(block, lines), rows: block.token.map ?? [0, 0]}))
  const joined = written
    .filter(({text}) => text !== '')
    .map(
      ({text, rows}, index, all) => (rows[0] === all[index - 1]?.rows[1] && lines[rows[0] - 1] ? '\n' : '\n\n') + text
    )
  // One block may open a comment or an element that hides those after it.
  const text = withoutHtml(joined.join('')).replace(/&#?\w+;/g, entity => LEXER.utils.unescapeAll(entity))
  return {text: text.replace(INVISIBLE, '').trim(), tokens: flatten(blocks)}
}

/** The result has `\n` for its line ends. */
export function visibleMarkdown(body: string): string {
  const {text, tokens} = read(body.replace(/\r\n?/g, '\n'))
  const marksIn = (shown: string): Set<string> => new Set(shown.toLowerCase().match(/(?<=\[\^)[^[\]\s]+(?=\])/g))
  const prose = marksIn(tokens.flatMap(({type, content}) => (type === 'text' ? content : [])).join('\n'))
  const used = marksIn(text)
  // Only a footnote that the text refers to is shown, and only the first of its name.
  const footnotes = tokens
    .filter(({type, info}) => type === 'footnote' && prose.has(info) && used.delete(info))
    .map(({info, content}) => hanging(`[^${info}]: `, '    ', read(content.trimStart()).text))
  return [text, ...footnotes].join('\n\n')
}
