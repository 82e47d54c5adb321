/** Removes colours and other terminal escape sequences. */
import ansiRegex from 'ansi-regex'

// Node's `stripVTControlCharacters` takes quadratic time on some input, and pull requests write this text.
const ANSI = ansiRegex()

export const stripAnsi = (text: string): string => text.replace(ANSI, '')
