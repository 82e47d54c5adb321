/** Exit statuses, and printing that is safe for untrusted text. */

/** A command sets `process.exitCode` and returns. `process.exit` would cut off output that is still in a pipe. */
export const EXIT = {done: 0, badResult: 1, badUsage: 2, busy: 75} as const

/** Control characters other than newline and tab, and the marks that reorder or break a line. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu

/** Escapes the characters that a terminal would act on. It uses JSON's escapes, so JSON output stays valid. */
export function printable(text: string): string {
  return text.replace(UNSAFE, character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`)
}

/** One line of JSON. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value))
}

/** Progress and errors go to standard error, which leaves standard output to the result. */
export function printError(text: string): void {
  process.stderr.write(`${printable(text)}\n`)
}

/**
 * A reader such as `head` may leave early, and a terminal may be closed. The command still finishes, and its exit
 * status still counts.
 */
export function tolerateClosedPipes(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error
    })
  }
}

/** The closing section of a command's `--help`. */
export function examples(...commands: string[]): string {
  return `\nExamples:\n${commands.map(command => `  ${command}`).join('\n')}`
}
