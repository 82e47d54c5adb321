/** Takes the markup out of HTML, with all that a browser would not show. */

const ENTITIES: Record<string, string> = {'&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;'}

/** A comment, a tag, or `<?x>` and the like, which count as comments. One that never ends takes the rest of the text. */
const MARKUP = /<!--(?:-?>|[^]*?(?:--!?>|$))|<(\/?)([a-z][^\s/>]*)(?:=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*>?|<[!?/][^>]*>?/gi
/** Elements whose content is removed, or is shown only where the element is not understood. */
const HIDING =
  /^(script|style|template|title|textarea|xmp|plaintext|iframe|no(script|embed|frames)|svg|math|video|audio|object|rp)$/
/** Elements that set their text apart from its neighbours. */
const PARTING = /^(br|hr|p|div|li|d[dt]|t[dhr]|h[1-6]|summary|details|blockquote|pre)$/
/** These stand where markup was, until it is known what is left of the line. The second keeps words apart. */
const [GAP, BREAK] = ['\0', '\v']

export const escapeHtml = (text: string): string => text.replace(/[&<>"]/g, character => ENTITIES[character] ?? '')

function withGaps(html: string): string {
  const hiding: string[] = []
  let [kept, from] = ['', 0]
  for (const {0: markup, 1: slash, 2: tag = '', index} of html.matchAll(MARKUP)) {
    const name = tag.toLowerCase()
    if (hiding.length === 0) kept += html.slice(from, index) + (PARTING.test(name) ? BREAK : GAP)
    if (!slash && HIDING.test(name)) hiding.push(name)
    else if (slash && hiding.at(-1) === name) hiding.pop()
    from = index + markup.length
  }
  return hiding.length === 0 ? kept + html.slice(from) : kept
}

/** A line that held only markup goes with it. Entities stay. */
export function withoutHtml(html: string): string {
  const kept: string[] = []
  let followsGap = false
  for (const line of withGaps(html.replaceAll(GAP, '').replaceAll(BREAK, '')).split('\n')) {
    const parts = line.replaceAll(GAP, '').split(BREAK).filter(Boolean)
    const rest = parts[0] === line ? line : parts.join(' ').trimEnd()
    const isBlank = rest.trim() === ''
    followsGap = isBlank && (followsGap || rest !== line)
    const isSpare = isBlank && (rest !== line || (followsGap && !kept.at(-1)?.trim()))
    if (!isSpare) kept.push(rest)
  }
  return kept.join('\n')
}
