/** `merge-train doctor`: its flags, output and exit status. */
import {appendFileSync} from 'node:fs'
import {resolve} from 'node:path'
import type {Command} from 'commander'
import {messageOf, TrainError} from '../errors.js'
import type {Finding, Level} from '../setup/analysis/diagnostic.js'
import {asMarkdown, describeAll, inOrder, tally} from '../setup/doctor/report.js'
import {githubEnvironment} from './environment.js'
import {examples, EXIT, print, printJson} from './output.js'

interface Options {
  repo: string
  base?: string
  offline?: boolean
  json?: boolean
  summary?: string
}

export function registerDoctor(program: Command): void {
  program
    .command('doctor')
    .summary("check a repository's setup")
    .description(
      "Check the policy and the workflows in a checkout. With a token in GITHUB_TOKEN or GH_TOKEN, also check the repository's settings, at GITHUB_API_URL if that is set. Exits with 1 if it finds an error; warnings do not count."
    )
    .option('--repo <dir>', 'the checkout to examine', '.')
    .option('--base <branch>', 'the branch that entries land on; by default, the default branch')
    .option('--offline', 'ask GitHub nothing')
    .option('--json', 'print the findings as JSON')
    .option('--summary <file>', 'also append the findings to a file, as Markdown')
    .addHelpText('after', examples('merge-train doctor --offline', 'GH_TOKEN=$(gh auth token) merge-train doctor'))
    .action(doctor)
}

function asJson(findings: Finding[]): object {
  const of = (...levels: Level[]): object[] =>
    findings
      .filter(({level}) => levels.includes(level))
      .map(({level, ...rest}) => ({...rest, ...(level === 'danger' && {urgent: true})}))
  const errors = of('error')
  return {
    ok: errors.length === 0,
    errors,
    warnings: of('danger', 'warning'),
    notes: of('note'),
    unchecked: of('unchecked')
  }
}

function appendSummary(path: string, findings: Finding[]): void {
  try {
    appendFileSync(path, asMarkdown(findings))
  } catch (error) {
    const message = `${path} could not be written: ${messageOf(error)}`
    throw new TrainError({code: 'write-failed', message, hint: 'Name another file with --summary.'})
  }
}

async function doctor(options: Options): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const {examine, openCheckout} = await import(/* webpackMode: "eager" */ '../setup/index.js')
  const findings = inOrder(
    await examine(await openCheckout(resolve(options.repo)), {
      base: options.base,
      offline: options.offline,
      ...githubEnvironment()
    })
  )
  // Write the summary before printing. If that fails, the error is the only JSON document on standard output.
  if (options.summary) appendSummary(options.summary, findings)
  if (options.json) printJson(asJson(findings))
  else print([describeAll(findings), tally(findings)].filter(Boolean).join('\n\n'))
  if (findings.some(({level}) => level === 'error')) process.exitCode = EXIT.badResult
}
