/** Reads what failed from a gate run's log file. */
import {readFile} from 'node:fs/promises'
import {readOutput, type LogFailure} from '../logs/index.js'
import type {CommandGate} from '../policy/policy.js'

/** Only what the last command printed counts: the lines before it name the branches. Undefined if the file is gone. */
export async function readLogFailure(path: string, {setup, command}: CommandGate): Promise<LogFailure | undefined> {
  const log = await readFile(path).catch(() => undefined)
  if (!log) return undefined
  const starts = [setup ?? command, command].map(each => {
    const line = Buffer.from(`$ ${each}\n`)
    const at = log.indexOf(line)
    return at < 0 ? 0 : at + line.length
  })
  return readOutput(log.subarray(Math.max(...starts)))
}
