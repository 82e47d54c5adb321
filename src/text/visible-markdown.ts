/** Takes out of a description what GitHub does not show: HTML comments, and link definitions that nothing refers to. */
import MarkdownIt, {type Token} from 'markdown-it'

const LEXER = new MarkdownIt({html: true})
/** A browser takes `<?x>` and `<!x>` for comments too. */
const COMMENT_START = /<(?:!--(?!-?>)|\?|!\[CDATA\[|![a-z])/gi
const COMMENT = /<!--[^]*?(?:-->|$)|<[^>]*>?/y
/** Stands where something was taken out, until it is known whether that leaves its line empty. */
const GAP = '\0'
/** Characters for private use, between which each start of a comment gets a number. The lexer gives no positions within a line. */
const TAG = /\uE000(\d+)\uE001/g

const SHOWN_AS_TYPED = ['text', 'code_inline', 'code_block', 'fence']

const flatten = (tokens: readonly Token[]): Token[] => tokens.flatMap(each => [each, ...flatten(each.children ?? [])])

/** Of the text's starts of a comment, counted from 0, those that a reader sees: in code, escaped or never closed. */
function findShownStarts(text: string): Set<number> {
  let count = 0
  const tagged = text.replace(/[\uE000\uE001]/g, '?').replace(COMMENT_START, start => `${start}\uE000${count++}\uE001`)
  const shown = flatten(LEXER.parse(tagged, {})).filter(({type}) => SHOWN_AS_TYPED.includes(type))
  return new Set(shown.flatMap(({content}) => [...content.matchAll(TAG)].map(([, index]) => Number(index))))
}

function withoutComments(text: string): string {
  const shown = findShownStarts(text)
  let [kept, from] = ['', 0]
  for (const [count, {index}] of [...text.matchAll(COMMENT_START)].entries()) {
    if (index < from || shown.has(count)) continue
    COMMENT.lastIndex = index
    kept += text.slice(from, index) + GAP
    from = index + (COMMENT.exec(text)?.[0].length ?? 0)
  }
  return kept + text.slice(from)
}

/** `[//]: # (text)` is the other way to write a comment. A definition yields no token, so its lines are in no block. */
function withoutUnusedDefinitions(text: string): string {
  const tokens = flatten(LEXER.parse(text, {}))
  const lines = text.split('\n')
  const isShown = lines.map(() => false)
  for (const {map, nesting, type} of tokens)
    if (map && (nesting === 0 || type === 'table_open' || type === 'heading_open')) isShown.fill(true, ...map)
  const shown = lines
    .filter((_, row) => isShown[row])
    .join('\n')
    .toLowerCase()
  let isUnused = false
  const kept = lines.map((line, row) => {
    const label = /^[\s>*+\d.)-]*(\[[^\]]*\]):/.exec(line)?.[1]
    if (isShown[row] || line.trim() === '') isUnused = false
    else if (label) isUnused = !shown.includes(label.toLowerCase())
    return isUnused ? GAP : line
  })
  return kept.join('\n')
}

/** The rest stays as it was typed, with `\n` for its line ends. */
export function visibleMarkdown(body: string): string {
  const text = body.replace(/\r\n?/g, '\n').replaceAll(GAP, '')
  const kept: string[] = []
  let followsGap = false
  for (const line of withoutComments(withoutUnusedDefinitions(text)).split('\n')) {
    const rest = line.includes(GAP) ? line.replaceAll(GAP, '').trimEnd() : line
    const isBlank = rest.trim() === ''
    followsGap = isBlank && (followsGap || rest !== line)
    const isSpare = isBlank && (rest !== line || (followsGap && !kept.at(-1)?.trim()))
    if (!isSpare) kept.push(rest)
  }
  return kept.join('\n').trim()
}
