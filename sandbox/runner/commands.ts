export interface Command {
  name: string
  properties: Record<string, string>
  message: string
  /** `##[name]`, which counts anywhere in a line. */
  legacy: boolean
}

const KNOWN = (
  'add-mask add-matcher add-path debug echo endgroup error group notice remove-matcher save-state set-env set-output ' +
  'stop-commands warning'
).split(' ')

function unescape(text: string): string {
  return text.replace(/%(0D|0A|3A|2C|3B|5D|25)/g, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)))
}

function parseLine(line: string, known: (name: string) => boolean): Command | undefined {
  for (const [pattern, separator] of [[/^\s*::(.*?)::(.*)$/s, ','] as const, [/##\[(.*?)\](.*)$/s, ';'] as const]) {
    const [, head, message = ''] = pattern.exec(line) ?? []
    const [name = '', ...rest] = head?.split(' ') ?? []
    if (!known(name)) continue
    const pairs = rest
      .join(' ')
      .split(separator)
      .filter(pair => pair.includes('='))
    const properties = pairs.map(
      pair => [pair.slice(0, pair.indexOf('=')).trim(), unescape(pair.slice(pair.indexOf('=') + 1))] as const
    )
    const text = message.replace(/%(0D|0A|25)/g, unescape)
    return {
      name: name.toLowerCase(),
      properties: Object.fromEntries(properties),
      message: text,
      legacy: separator === ';'
    }
  }
  return undefined
}

/** The commands that a real runner would obey in these lines. */
export function parseCommands(lines: string[]): Command[] {
  const commands: Command[] = []
  let resumeToken: string | undefined
  for (const line of lines) {
    const command = parseLine(line, name =>
      resumeToken === undefined ? KNOWN.includes(name.toLowerCase()) : name === resumeToken
    )
    if (!command) continue
    if (resumeToken === undefined) commands.push(command)
    resumeToken = resumeToken === undefined && command.name === 'stop-commands' ? command.message : undefined
  }
  return commands
}

/** Reads `GITHUB_OUTPUT`, `GITHUB_ENV` or `GITHUB_STATE`. Nothing, if a runner would reject the file. */
export function parseVariables(text: string): Record<string, string> | undefined {
  const variables: Record<string, string> = {}
  const lines = text.split('\n')
  for (let at = 0; at < lines.length; at++) {
    if (lines[at] === '') continue
    const [, name, operator, value = ''] = /^(.+?)(=|<<)(.*)$/s.exec(lines[at] ?? '') ?? []
    const end = operator === '<<' ? lines.indexOf(value, at + 1) : at
    if (name === undefined || end < 0) return undefined
    variables[name] = operator === '=' ? value : lines.slice(at + 1, end).join('\n')
    at = end
  }
  return variables
}
