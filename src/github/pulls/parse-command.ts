export type Command =
  /** `set` names the upstream pull requests for which this is the go-ahead. */
  | {verb: 'add' | 'retry'; sha?: string; priority: boolean; fixesBase: boolean; set?: string}
  | {verb: 'freeze'; reason: string}
  | {verb: 'remove' | 'status' | 'unfreeze' | 'help'}
  /** `word` is the first that was not understood. */
  | {verb: 'unknown'; word: string}

function parseAdd(verb: 'add' | 'retry', words: string[]): Command {
  const command: Command = {verb, sha: undefined, priority: false, fixesBase: false}
  for (const word of words
    .join(' ')
    .replace(/((?:--|[–—]-?)set) /gi, '$1=')
    .split(' ')
    .filter(Boolean)) {
    // Phones turn two hyphens into a dash, and people put a commit in backticks or paste its address.
    const plain = word.toLowerCase().replace(/^[–—]-?/, '--')
    const sha = /^`?(?:https?:\/\/\S+\/)?([0-9a-f]{7,40})`?$/.exec(plain)?.[1]
    if (plain === '--priority') command.priority = true
    else if (plain === '--fixes-base') command.fixesBase = true
    else if (/^--set=[0-9a-f]{20}$/.test(plain)) command.set = plain.slice('--set='.length)
    else if (sha && !command.sha) command.sha = sha
    else return {verb: 'unknown', word}
  }
  return command
}

/** Reads what follows `/train`. */
export function parseCommand(text: string): Command {
  const [first = '', ...words] = text
    .trim()
    .replace(/^\/train\b\s*/i, '')
    .split(/\s+/)
  const verb = first.toLowerCase() || 'help'
  if (verb === 'add' || verb === 'retry') return parseAdd(verb, words)
  if (verb === 'freeze') return {verb, reason: words.join(' ').slice(0, 200)}
  const isPlain = verb === 'remove' || verb === 'status' || verb === 'unfreeze' || verb === 'help'
  return isPlain ? {verb} : {verb: 'unknown', word: first}
}

/** The lines of a Markdown text that are not quoted, in code or hidden. */
export function proseLines(body: string): string[] {
  const lines: string[] = []
  const visible = body.replace(/<!--[^]*?(-->|$)/g, '').replace(/<(blockquote|pre|code)\b[^]*?(<\/\1>|$)/gi, '')
  let fence: string | undefined
  let isQuote = false
  for (const line of visible.split(/\r\n?|\n/)) {
    const marks = /^\s*(?:[-*+] +|\d+\. +)?(`{3,}|~{3,})/.exec(line)?.[1]
    if (fence) {
      if (marks?.startsWith(fence) && line.trim() === marks) fence = undefined
    } else if (marks && !line.slice(line.indexOf(marks) + marks.length).includes('`')) {
      fence = marks
    } else {
      // A quotation runs on until a blank line, with or without further marks.
      isQuote = /^\s*>/.test(line) || (isQuote && line.trim() !== '')
      if (!isQuote) lines.push(line)
    }
  }
  return lines
}

/** The first command in a comment. It starts a line of prose. */
export function commandIn(body: string): Command | undefined {
  const line = proseLines(body).find(each => /^[ \u00A0]{0,3}\/train(\s|$)/i.test(each))
  return line === undefined ? undefined : parseCommand(line)
}
