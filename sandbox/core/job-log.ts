/** Writes a job's log as GitHub's runner does. */
import type {Step} from './model.js'

export interface LoggedJob {
  steps: readonly Step[]
  /** What was printed. It goes under the first step that failed, or else under the last. */
  log: string
  atMs: number
  secrets?: readonly string[]
}

const OWN_STEPS = ['Set up job', 'Complete job']
const COMMAND = /^\s*::(error|warning|notice|group|endgroup|debug|add-mask)(?: .*?)?::(.*)/
const ESCAPES: Record<string, string> = {'%0A': '\n', '%0D': '\r', '%25': '%'}

/** A command's properties, such as an annotation's file and title, are not logged. */
function logged(line: string): string[] {
  const [, command, data = ''] = COMMAND.exec(line) ?? []
  if (!command) return [line]
  if (command === 'debug' || command === 'add-mask') return []
  return [`##[${command}]${data.replace(/%(0A|0D|25)/g, code => ESCAPES[code] ?? code)}`]
}

function stepLines({name, conclusion}: Step, output: string): string[] {
  const script = name.replace(/^Run /, '')
  return [
    ...[`##[group]Run ${script}`, `\x1b[36;1m${script}\x1b[0m`, 'shell: /usr/bin/bash -e {0}', '##[endgroup]'],
    ...(output ? output.replace(/\r?\n$/, '').split(/\r\n?|\n/) : []).flatMap(logged),
    ...(conclusion === 'failure' ? ['##[error]Process completed with exit code 1.'] : []),
    ...(conclusion === 'cancelled' ? ['##[error]The operation was canceled.'] : [])
  ]
}

/** A message of several lines has a time only before the first. */
export function writeJobLog({steps, log, atMs, secrets = []}: LoggedJob): Buffer {
  const ran = steps.filter(({name, conclusion}) => conclusion !== 'skipped' && !OWN_STEPS.includes(name))
  const speaker = ran.find(({conclusion}) => conclusion === 'failure') ?? ran.at(-1)
  const messages = [
    ...["Current runner version: '2.330.0'", '##[group]GITHUB_TOKEN Permissions', 'Metadata: read', '##[endgroup]'],
    ...ran.flatMap(step => stepLines(step, step === speaker ? log : '')),
    ...['Post job cleanup.', '[command]/usr/bin/git version', 'git version 2.52.0', 'Cleaning up orphan processes']
  ]
  const time = new Date(atMs).toISOString().replace('Z', '0000Z')
  const text = messages.map(message => `${time} ${message}\n`).join('')
  return Buffer.from(`\uFEFF${secrets.filter(Boolean).reduce((all, secret) => all.replaceAll(secret, '***'), text)}`)
}
