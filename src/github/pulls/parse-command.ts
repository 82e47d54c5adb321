/** Finds the `/train` command in a comment, and parses its arguments. */
import {proseLines} from '../../text/markdown.js'

export type Command =
  /** `set` is the id of the set of upstream pull requests that this command approves. */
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

/** The first command in a comment. It must start a line, with no markup before it. */
export function commandIn(body: string): Command | undefined {
  // Most comments have no command, and need not be lexed.
  if (!/\/train/i.test(body)) return undefined
  const line = proseLines(body).find(({markdown, mayBeQuoted}) => !mayBeQuoted && /^\s*\/train(\s|$)/i.test(markdown))
  return line && parseCommand(line.markdown)
}
