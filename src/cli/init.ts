/** `merge-train init`: shows the planned changes, asks, and writes them. */
import {realpathSync} from 'node:fs'
import {resolve} from 'node:path'
import {createInterface} from 'node:readline/promises'
import {InvalidArgumentError, type Command} from 'commander'
import {TrainError} from '../errors.js'
import type {FileChange, InitPlan} from '../setup/init/init.js'
import {describeAll} from '../setup/doctor/report.js'
import {someText} from './arguments.js'
import {examples, EXIT, print} from './output.js'

interface Options {
  repo: string
  yes?: boolean
  dryRun?: boolean
  uses?: string
  app?: boolean
  command?: string
}

const APP_STEPS = `Before you push, set up the App:
  1. Create a GitHub App with write access to actions, contents, issues, pull requests, commit statuses and workflows,
     and read access to checks. Install it on the repository.
  2. Create the environment "merge-train", and limit its deployment branches to the default branch.
  3. In that environment, set the variable MERGE_TRAIN_CLIENT_ID and the secret MERGE_TRAIN_PRIVATE_KEY.`
const NEXT =
  'Next: get these files onto the default branch, run "merge-train doctor", and comment "/train add" on a pull request.'

function address(value: string): string {
  if (/^[\w.-]+\/[\w.-]+@\w[\w./-]*$/.test(value)) return value
  throw new InvalidArgumentError('It must have the form OWNER/REPO@REF.')
}

export function registerInit(program: Command): void {
  program
    .command('init')
    .summary('set up the train in a repository')
    .description(
      "Write the policy and the train's workflows, and add workflow_dispatch to the workflows that check pull requests. It works offline, commits nothing, and never rewrites a policy."
    )
    .option('--repo <dir>', 'the checkout to set up', '.')
    .option('-y, --yes', 'write without asking')
    .option('--dry-run', 'show the changes, and write nothing')
    .option(
      '--uses <owner/repo@ref>',
      'where the workflow gets the actions; by default, where this program came from',
      address
    )
    .option('--app', 'act as a GitHub App, so that landings start your push workflows')
    .option('--command <command>', 'judge entries by this shell command, instead of by your workflows', someText)
    .addHelpText(
      'after',
      examples(
        'merge-train init --dry-run',
        'merge-train init --yes --uses OWNER/merge-train@v1',
        'merge-train init --command "make test"'
      )
    )
    .action(init)
}

function listed(changes: FileChange[]): string {
  return changes.map(({path, isNew, what}) => `  ${isNew ? 'create' : 'change'}  ${path}\n          ${what}`).join('\n')
}

function show({changes, findings}: InitPlan, heading: string): void {
  print(changes.length > 0 ? `${heading}\n${listed(changes)}` : 'The train is set up. Nothing to change.')
  if (findings.length > 0) print(`\nLeft to decide:\n\n${describeAll(findings)}`)
}

async function confirm(): Promise<boolean> {
  if (!process.stdin.isTTY) {
    const message = 'Nothing was written, since there is no terminal to ask on.'
    throw new TrainError({code: 'not-confirmed', message, hint: 'Run it again with --yes.'})
  }
  const terminal = createInterface({input: process.stdin, output: process.stderr})
  // Ctrl-C and Ctrl-D reject the question.
  const answer = await terminal.question('\nWrite these files? [y/N] ').catch(() => '')
  terminal.close()
  return /^y(es)?$/i.test(answer.trim())
}

async function init(options: Options): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const setup = await import(/* webpackMode: "eager" */ '../setup/index.js')
  const checkout = await setup.openCheckout(resolve(options.repo))
  // The program is dist/cli/index.js of its package.
  const source = await setup.findOwnSource(resolve(realpathSync(process.argv[1] ?? '.'), '../../..'))
  const plan = await setup.planInit(checkout, {...options, source})
  if (options.dryRun || plan.changes.length === 0) return show(plan, 'Would write:')
  if (!options.yes) {
    show(plan, 'To write:')
    if (!(await confirm())) {
      process.exitCode = EXIT.badResult
      return print('Nothing was written.')
    }
  }
  setup.writeChanges(checkout, plan.changes)
  if (options.yes) show(plan, 'Wrote:')
  if (plan.needsApp) print(`\n${APP_STEPS}`)
  const isBlocked = plan.findings.some(({level}) => level === 'error' || level === 'danger')
  print(`\n${isBlocked ? 'DO NOT PUSH YET: first settle what is marked "error" or "WARNING" above.' : NEXT}`)
}
