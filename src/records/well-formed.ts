/** Checks that an XML report is complete, which the parser does not. */

const NAME = String.raw`[^\s<>/="'!?]+`
const ATTRIBUTE = String.raw`\s+${NAME}\s*=\s*(?:"[^"]*"|'[^']*')`
const OPENING_TAG = String.raw`<(${NAME})(?:${ATTRIBUTE})*\s*(/?)>`
const CLOSING_TAG = String.raw`</(${NAME})\s*>`
const COMMENT = String.raw`<!--[^]*?-->|<\?[^]*?\?>`
const CDATA = String.raw`<!\[CDATA\[[^]*?\]\]>`

/**
 * Checks that the text from `start` is one whole element, with every tag complete and closed in order, and only
 * comments after it. Returns what is wrong, if anything.
 *
 * fast-xml-parser's own validator is deprecated, accepts some second roots, and takes half as long as the parse.
 * Characters that XML forbids are let through, since runners copy them from the output of tests.
 */
export function findXmlError(text: string, start: number): string | undefined {
  const markup = new RegExp([OPENING_TAG, CLOSING_TAG, COMMENT, CDATA].join('|'), 'y')
  const open: string[] = []
  let end = start
  do {
    const at = text.indexOf('<', end)
    if (at < 0) return `It ends before <${open.at(-1)}> is closed.`
    markup.lastIndex = at
    const match = markup.exec(text)
    if (!match) return `Line ${lineAt(text, at)} has markup that is incomplete or malformed.`
    const [, opened, selfClosing, closed] = match
    if (opened && !selfClosing) open.push(opened)
    if (closed && closed !== open.pop()) return `Line ${lineAt(text, at)} closes <${closed}> out of turn.`
    end = markup.lastIndex
  } while (open.length > 0)
  const trailer = new RegExp(String.raw`\s+|${COMMENT}`, 'y')
  trailer.lastIndex = end
  // A second declaration is the start of a second report, even if that one is cut short.
  while (!text.startsWith('<?xml ', end) && trailer.test(text)) end = trailer.lastIndex
  return end < text.length ? `Line ${lineAt(text, end)} goes on after the end of the document.` : undefined
}

function lineAt(text: string, offset: number): number {
  let line = 1
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) line++
  return line
}
