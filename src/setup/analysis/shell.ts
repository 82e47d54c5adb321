/** Splits shell scripts into commands and fills in their variables, well enough to recognise well-known tools. */

export interface Command {
  /** A command or a pipeline, without comments and without text that it only prints. */
  text: string
  /** `text` with the values of the variables that are known. */
  expanded: string
}

/** Bounds the work on scripts such as `A=$A$A`, repeated. */
const VALUE_LENGTH_MAX = 1000
const QUOTED_OR_COMMENT = /"[^"]*"|'[^'\n]*'|(?<=^|\s)(#.*)/g
const PIPELINE = /(?:"[^"]*"|'[^'\n]*'|(?<!\|)\|(?!\|)|[^\n;&|])+/g
const KEYWORD = /^(?:(?:if|then|elif|else|do|export|local|!)\s+)+/
const PRINT = /^(?:echo|printf)\b(?:"[^"]*"|'[^']*'|\$\([^)]*\)|[^|])*/
const ASSIGNMENT = /^(\w+)=(.*)/s
const EXPORT_TO_LATER_STEPS = /^echo ["']?([\w-]+)=(.*?)>>\s*"?\$\{?GITHUB_(?:ENV|OUTPUT)/
const VARIABLE = /\$(\w+)|\$\{(\w+)(?::?-([^}]*)|[^}]*)\}|\$\{\{\s*(?:env|steps\.[\w-]+\.outputs)\.([\w-]+)\s*\}\}/g

/** A variable or an expression whose value is unknown becomes `?`, and so does its fallback, which may go unused. */
export function expand(text: string, variables: ReadonlyMap<string, string>): string {
  const valueOf = (_: string, bare?: string, braced?: string, fallback?: string, context?: string): string => {
    const value = variables.get(bare ?? braced ?? context ?? '') ?? '?'
    return value === '' ? (fallback ?? '') : value
  }
  return text.replace(VARIABLE, valueOf).replace(/\$\{\{.*?\}\}/g, '?')
}

/** The commands of a script, in order. What the script assigns, or hands to later steps, is added to `variables`. */
export function readScript(script: string, variables: Map<string, string>): Command[] {
  const code = script
    .replace(/\\\r?\n/g, ' ')
    .replace(QUOTED_OR_COMMENT, (whole, comment?: string) => (comment ? '' : whole))
    .replace(/\$\{\{.*?\}\}/g, whole => (/[|&]/.test(whole) ? '?' : whole))
  return (code.match(PIPELINE) ?? []).map(pipeline => {
    const command = pipeline.trim().replace(KEYWORD, '')
    const text = command.replace(PRINT, printed => printed.match(/\$\([^)]*\)/g)?.join(' ') ?? '')
    const expanded = expand(text, variables)
    const [, name, value = ''] = ASSIGNMENT.exec(command) ?? EXPORT_TO_LATER_STEPS.exec(command) ?? []
    if (name) variables.set(name, expand(value, variables).trim().slice(0, VALUE_LENGTH_MAX))
    return {text, expanded}
  })
}
